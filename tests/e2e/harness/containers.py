"""A Lambda image made of this machine's own files, so that `sam local invoke` pulls nothing."""

import re
import shutil
import tarfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from .processes import run, serving
from .settings import SAM_BUILD, SOCAT


def pack_root(archive: Path) -> None:
    # SAM adds its emulator with a shell, mv and chmod.
    programs = {f"/bin/{name}": shutil.which(name) or name for name in ("sh", "mv", "chmod")}
    programs[str(SOCAT)] = str(SOCAT)
    linked = run("ldd", *programs.values(), SAM_BUILD / "Registrar/bootstrap")
    libraries = {path: path for path in re.findall(r"(/\S+) \(0x", linked)}
    with tarfile.open(archive, "w", dereference=True) as tar:
        # Lambda has one, and the worker writes each copy there first.
        tmp = tarfile.TarInfo("/tmp")
        tmp.type, tmp.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(tmp)
        for inside, source in (programs | libraries).items():
            tar.add(source, str(Path(inside).parent.resolve() / Path(inside).name) if ".." in inside else inside)


@contextmanager
def lambda_sandbox(folder: Path, moto: str) -> Iterator[list[str]]:
    """Yields the options for `sam local invoke`.

    A container cannot reach the host's loopback. So moto is relayed through a Unix socket to a second
    container on a private network, and no other port of the host is opened.
    """
    name = f"registrar-e2e-{uuid.uuid4().hex[:8]}"
    root, socket = folder / "root.tar", folder / "moto.sock"
    pack_root(root)
    with ExitStack() as cleanup:
        outside = [str(SOCAT), f"UNIX-LISTEN:{socket.name},fork", f"TCP:{urlsplit(moto).netloc}"]
        cleanup.enter_context(serving(outside, folder / "relay.log", socket.exists))
        run("docker", "network", "create", "--internal", name)
        cleanup.callback(run, "docker", "network", "rm", name)
        cleanup.callback(remove_images, name)

        label = f"--change=LABEL suite={name}"
        run("docker", "import", label, root, f"{name}-relay")
        inside = [str(SOCAT), "TCP-LISTEN:80,fork", "UNIX-CONNECT:/moto.sock"]
        run(
            "docker",
            "run",
            "-d",
            "--name",
            name,
            "--network",
            name,
            "-v",
            f"{socket}:/moto.sock",
            f"{name}-relay",
            *inside,
        )
        cleanup.callback(run, "docker", "rm", "-f", name)

        address = run(
            "docker", "inspect", "-f", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", name
        ).strip()
        variables = f"--change=ENV PATH=/bin AWS_ENDPOINT_URL=http://{address} AWS_EC2_METADATA_DISABLED=true"
        run("docker", "import", label, variables, root, name)
        yield [
            "--docker-network",
            name,
            "--invoke-image",
            name,
            "--skip-pull-image",
            "--layer-cache-basedir",
            str(folder),
        ]


def remove_images(name: str) -> None:
    """Ours, and those that SAM built on them."""
    images = run("docker", "images", "-q", "--filter", f"label=suite={name}").split()
    if images:
        run("docker", "rmi", "-f", *dict.fromkeys(images))
