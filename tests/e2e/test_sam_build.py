"""What `sam build` asks Cargo for. Cargo itself is replaced by a script that notes its arguments."""

import os
import re
import shlex
import shutil

import pytest

from harness.processes import run
from harness.settings import ROOT, SAM

CARGO = """#!/bin/sh
[ "$1" = lambda ] || exit 1
echo "$@" >> builds.txt
mkdir -p target/lambda/registrar-lambda && touch target/lambda/registrar-lambda/bootstrap
"""
DEPLOYING = (ROOT / "docs/deploying.md").read_text()


@pytest.fixture
def build(tmp_path):
    """Runs a command in a copy of the project, and returns the builds that it started."""
    for name in ("template.yaml", "Cargo.toml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "config", tmp_path / "config")
    (tmp_path / "bin").mkdir()
    for name in ("cargo", "cargo-lambda"):
        (tmp_path / "bin" / name).write_text(CARGO)
        (tmp_path / "bin" / name).chmod(0o755)

    def build(command):
        (tmp_path / "builds.txt").write_text("")
        environment = {**os.environ, "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
        run(SAM, *shlex.split(command)[1:], cwd=tmp_path, env=environment)
        return (tmp_path / "builds.txt").read_text().splitlines()

    return build


def test_both_functions_come_from_one_build(build):
    assert build("sam build") == ["lambda build --release --bin registrar-lambda"]


def test_a_build_for_graviton_is_remembered(build):
    [documented] = re.findall(r"^sam build .*arm64.*", DEPLOYING, re.MULTILINE)
    assert build(documented) == build("sam build") == ["lambda build --release --arm64 --bin registrar-lambda"]


def test_the_sam_under_test_is_no_older_than_the_documented_minimum():
    [minimum] = re.findall(r"SAM CLI 1\.(\d+) or later", DEPLOYING)
    [tested] = re.findall(r"version 1\.(\d+)", run(SAM, "--version"))
    assert int(minimum) <= int(tested)
