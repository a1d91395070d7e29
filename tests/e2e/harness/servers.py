"""moto and Trino on loopback. Run as a module, it keeps both up for several runs of pytest."""

import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests

from .processes import free_port, serving
from .settings import JAVA, REGION, TOOLS, confine_to

TRINO_HOME = TOOLS / "trino/opt/trino-server"


def page(url: str) -> str:
    try:
        return requests.get(url, timeout=30).text
    except requests.RequestException:
        return ""


@contextmanager
def moto(folder: Path) -> Iterator[str]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    confine_to(url)
    command = [sys.executable, str(Path(__file__).with_name("moto_server.py")), "-H", "127.0.0.1", "-p", str(port)]
    with serving(command, folder / "moto.log", lambda: "ListAllMyBuckets" in page(url)):
        yield url


def write_properties(path: Path, properties: dict[str, str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


def write_catalogs(folder: Path, aws: str) -> None:
    shared = {
        "hive.metastore.glue.region": REGION,
        "hive.metastore.glue.endpoint-url": aws,
        "hive.metastore.glue.aws-access-key": "testing",
        "hive.metastore.glue.aws-secret-key": "testing",
        "hive.metastore.glue.max-error-retries": "1",
        "fs.hadoop.enabled": "false",
        "fs.native-s3.enabled": "true",
        "s3.endpoint": aws,
        "s3.region": REGION,
        "s3.path-style-access": "true",
        "s3.aws-access-key": "testing",
        "s3.aws-secret-key": "testing",
    }
    connectors = {
        # Athena reads subfolders too.
        "hive": {
            "hive.metastore": "glue",
            "hive.recursive-directories": "true",
            "hive.non-managed-table-writes-enabled": "true",
            "hive.collect-column-statistics-on-write": "false",
            "hive.table-statistics-enabled": "false",
        },
        "iceberg": {"iceberg.catalog.type": "glue"},
        "delta_lake": {"hive.metastore": "glue", "delta.metadata.cache-ttl": "0s"},
    }
    (folder / "plugin").mkdir()
    for name, own in connectors.items():
        write_properties(folder / f"etc/catalog/{name}.properties", {"connector.name": name, **shared, **own})
        plugin = name.replace("_", "-")
        (folder / "plugin" / plugin).symlink_to(TRINO_HOME / "plugin" / plugin)


@contextmanager
def trino(folder: Path, aws: str) -> Iterator[str]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    write_catalogs(folder, aws)
    write_properties(
        folder / "etc/config.properties",
        {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "node.external-address": "127.0.0.1",
            "http-server.http.port": str(port),
            "http-server.log.enabled": "false",
            "discovery.uri": url,
            "web-ui.enabled": "false",
            "plugin.dir": "plugin",
        },
    )
    command = [
        str(JAVA),
        *("-Xmx2G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256M"),
        *("-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC"),
        *("-Dconfig=etc/config.properties", "-cp", f"{TRINO_HOME}/lib/*", "io.trino.server.TrinoServer"),
    ]
    with serving(command, folder / "trino.log", lambda: '"starting":false' in page(f"{url}/v1/info")):
        yield url


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory() as home, moto(Path(home)) as aws, trino(Path(home), aws) as engine:
        print(f"--moto={aws} --trino={engine}", flush=True)
        signal.pause()
