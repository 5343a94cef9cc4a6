"""The built-in templates and a Debian-like image, with their real tools."""

import os

import pytest

from harness import IMAGES, UP_PATIENCE
from images import Image, debian_layer, file, tar

SLOW = ("--timeout", str(UP_PATIENCE))

WHEEL = r"""
mkdir -p hello-1.dist-info; echo 'def main(): print("from a wheel")' >hello.py
cd hello-1.dist-info; touch RECORD
printf 'Metadata-Version: 2.1\nName: hello\nVersion: 1\n' >METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >WHEEL
printf '[console_scripts]\nhello = hello:main\n' >entry_points.txt
cd ..; python -m zipfile -c hello-1-py3-none-any.whl hello.py hello-1.dist-info
pip install hello-1-py3-none-any.whl >&2; cd /; hello
"""
PYTHON = """
echo '#include <Python.h>' | gcc $(python3-config --includes) -fsyntax-only -xc -
echo 'def test(): pass' >a_test.py; pytest -q | grep -o '1 passed'
"""
NODE = r"""
echo '{"name": "hello", "version": "1.0.0", "bin": "hello.js"}' >package.json
printf '#!/usr/bin/env node\nconsole.log("from npm")\n' >hello.js
npm install -g "./$(npm pack)" >&2; cd /; hello
"""
GO = """
go mod init hello
echo 'package main; import "os"; func main() { os.Stdout.WriteString("go") }' >a.go
go install; cd /; hello; echo
"""
RUST = "cargo init --name hello; cargo install --offline --debug --path .; cd /; hello"


@pytest.mark.parametrize(
    "template, script, expected",
    [
        ("base", WHEEL, "from a wheel"),
        ("python", PYTHON, "1 passed"),
        ("node", NODE, "from npm"),
        ("go", GO, "go"),
        ("rust", RUST, "Hello, world!"),
    ],
    ids=["base", "python", "node", "go", "rust"],
)
def test_a_program_installs_with_no_sudo(cluster, name, template, script, expected):
    options = ("--template", template, *SLOW)
    assert cluster.sh(name, f"set -e\n{script}", *options, timeout=UP_PATIENCE) == expected + "\n"


def test_a_layer_built_anew_is_for_new_sandboxes_and_leaves_the_kernel(cluster, name):
    def digest(sandbox):
        cluster.sh(sandbox, "pytest --version", "--template=python", *SLOW, timeout=UP_PATIENCE)
        return cluster.json("inspect", "--name", sandbox)["template_digest"]

    old, kernel = digest(name), (IMAGES / "kernel").lstat()
    cluster.ok("template", "build", "python", "--anew", timeout=UP_PATIENCE)
    assert digest(name) == old != digest(f"{name}-new")
    assert (IMAGES / "kernel").lstat().st_mtime_ns == kernel.st_mtime_ns


def test_a_debian_image_is_whole_in_every_way_that_it_starts(new_cluster, tmp_path):
    local = new_cluster("--pool", "0")
    unique = tar(file("unique", os.urandom(16)))
    image = Image(debian_layer(), unique, compression="zstd", User="user")
    local.ok("template", "import", image.oci_archive(tmp_path / "debian.tar"))
    survey = (
        "cd /usr; sudo find . ! -type d -printf '%p %m %U %G %n %s %Ts %l\\n' | LC_ALL=C sort |"
        " md5sum; cat bin/* 2>/dev/null | md5sum; python3 -c 'import ssl'"
    )
    expected = local.sh("base", survey, *SLOW)
    assert local.sh("kept", f"echo mine >note; {survey}", "--template=debian", *SLOW) == expected

    made = local.log("node1").count("making a memory image")
    for _ in range(3):
        assert local.log("node1").count("making a memory image") == made
        local.ok("run", "--ephemeral", "--template=debian", "--", "true")
    assert local.log("node1").count("making a memory image") == made + 1
    assert local.sh("clone", survey, "--template=debian", *SLOW) == expected

    # A stopped sandbox needs only what its node has kept.
    local.down()
    (local.home / "cluster/store").rename(local.home / "cluster/store.away")
    local.up()
    assert local.sh("kept", "cat note") == "mine\n"
