"""Grants with real package managers, in every kind of guest, and through restarts."""

import hashlib
import io
import json
import os
import re
import signal
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness import BIN, IMAGES, UP_PATIENCE, eventually
from images import Image, file, shell_layer, tar
from internet import DNS, OnlineCluster, Page
from services import Service, files_with, new_secret, sent

SECRET = new_secret()
BEARER = f"Bearer {SECRET}"
REGISTRY = "https://registry.long.test"
API = "https://api.long.test"


def tarball(folder, files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, text in files.items():
            info, data = file(f"{folder}/{name}", text)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def wheel():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("hello.py", "")
        about = "Metadata-Version: 2.1\nName: hello\nVersion: 1"
        archive.writestr("hello-1.dist-info/METADATA", about)
        archive.writestr("hello-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("hello-1.dist-info/RECORD", "")
    return out.getvalue()


class Registry(Page):
    """The package `hello`, for pip, npm and cargo, to those who show the secret."""

    package = {"name": "hello", "version": "1.0.0"}
    crate = tarball(
        "hello-1.0.0", {"Cargo.toml": '[package]\nname="hello"\nversion="1.0.0"', "src/lib.rs": ""}
    )
    released = {"1.0.0": package | {"dist": {"tarball": f"{REGISTRY}/hello.tgz"}}}
    listed = {"name": "hello", "vers": "1.0.0", "deps": [], "features": {}}
    pages = {
        "/simple/hello/": b'<!DOCTYPE html><a href="/hello-1-py3-none-any.whl">hello</a>',
        "/hello-1-py3-none-any.whl": wheel(),
        "/hello": {"name": "hello", "dist-tags": {"latest": "1.0.0"}, "versions": released},
        "/hello.tgz": tarball("package", {"package.json": json.dumps(package)}),
        "/config.json": {"dl": f"{REGISTRY}/crates"},
        "/he/ll/hello": listed | {"cksum": hashlib.sha256(crate).hexdigest()},
        "/crates/hello/1.0.0/download": crate,
    }

    def do_GET(self):
        page = self.pages.get(self.path) if self.headers["Authorization"] == BEARER else None
        body = json.dumps(page).encode() if isinstance(page, dict) else page
        self.reply(body or b"", 200 if body else 404, Content_Type="text/html")


def add_grant(cluster):
    domains = "--domain", "api.long.test", "--domain", "registry.long.test"
    cluster.ok("grant", "add", "long", *domains, input=SECRET.encode())


@pytest.fixture(scope="module")
def sites(internet):
    internet.host("registry.long.test").web(Registry)
    return internet.host("api.long.test").web(Service), internet.host("plain.long.test").web()


@pytest.fixture
def api(sites):
    sites[0].requests.clear()
    return sites[0]


@pytest.fixture(scope="module")
def own(internet, sites):
    with OnlineCluster(internet) as cluster:
        cluster.up("--overcommit", "4", "--dns", DNS)
        cluster.ok("cluster", "network", "--extra-ca", internet.ca)
        add_grant(cluster)
        yield cluster


@pytest.fixture
def sh(own):
    """Runs a script in a sandbox with the grant, which lasts for the test."""

    def run(script, *options):
        settings = "--grant=long", "--allow=plain.long.test", f"--timeout={UP_PATIENCE}"
        return own.sh("long", f"set -e\n{script}", *settings, *options, timeout=UP_PATIENCE)

    yield run
    own.cli("destroy", "--name", "long")


def gateway_of(cluster):
    def command(pid):
        return Path(f"/proc/{pid}/comm").read_text().strip()

    family = [cluster.pid("node1")]
    for pid in family:
        for task in Path(f"/proc/{pid}/task").iterdir():
            family += map(int, (task / "children").read_text().split())
    return next((pid for pid in family if command(pid) == "paddock-gateway"), None)


PIP = f"""
pip install -q --index-url {REGISTRY}/simple --target mine hello
sudo pip install -q --index-url {REGISTRY}/simple --target roots hello
ls -d */hello.py | cut -d/ -f1
"""
NPM = f"""
mkdir mine roots; options='--registry {REGISTRY} --no-audit --no-update-notifier hello'
npm install --prefix mine $options >&2; sudo npm install --prefix roots $options >&2
ls -d */node_modules/hello | cut -d/ -f1
"""
CARGO = f"""
cargo init -q --name app; echo 'hello = {{ version = "1", registry = "mock" }}' >>Cargo.toml
mkdir .cargo; echo 'registries.mock.index = "sparse+{REGISTRY}/"' >.cargo/config.toml
# Older releases ask for these two before they use a sparse index.
printf '[unstable]\\nsparse-registry = true' >>.cargo/config.toml
env RUSTC_BOOTSTRAP=1 cargo fetch && echo mine; sudo env RUSTC_BOOTSTRAP=1 cargo fetch && echo roots
"""


@pytest.mark.parametrize(
    "template, script", [("base", PIP), ("node", NPM), ("rust", CARGO)], ids=["pip", "npm", "cargo"]
)
def test_a_private_registry_serves_root_and_others_with_no_flags(sh, template, script):
    # The cluster's own network has no way to apt's mirrors.
    subprocess.check_call([BIN / "paddock-image", "ensure", IMAGES, template])
    assert sh(script, "--template", template).split() == ["mine", "roots"]


PYTHON = """
import socket, ssl, urllib.request
from pip._vendor import requests

strict = ssl.create_default_context()
strict.verify_flags |= ssl.VERIFY_X509_STRICT
for name in "api", "plain":
    url = f"https://{name}.long.test/"
    print(urllib.request.urlopen(url, context=strict).status, requests.get(url).status_code)
print(len(strict.get_ca_certs()) > 100)

with strict.wrap_socket(socket.socket(), server_hostname="api.long.test") as peer:
    peer.connect(("api.long.test", 443))
    peer.sendall(b"GET /socket HTTP/1.1\\r\\nHost: api.long.test\\r\\nConnection: Upgrade\\r\\n"
                 b"Upgrade: websocket\\r\\nSec-WebSocket-Key: a2V5\\r\\n\\r\\n")
    print(peer.recv().split()[1].decode())
    for word in b"one", b"two":
        peer.sendall(b"\\x81\\x83\\0\\0\\0\\0" + word)
        print(peer.recv()[2:].decode())
"""


@pytest.mark.parametrize("options", [(), ("--hardened",)], ids=["usual", "hardened"])
def test_one_process_verifies_both_kinds_of_name_across_a_rotation(own, sh, api, options):
    script = f"python3 - <<'END'\n{PYTHON}\nEND"
    for _ in range(2):
        assert sh(script, *options).split() == ["200"] * 4 + ["True", "101", "one", "two"]
        assert sent(api) == [BEARER] * 3
        assert own.json("ca", "show")["certificate"] in sh("cat /etc/ssl/certs/ca-certificates.crt")
        old = own.json("ca", "show")["certificate"]
        own.ok("ca", "rotate")
        assert old not in sh("cat /etc/ssl/certs/ca-certificates.crt $SSL_CERT_FILE")


def test_an_image_with_no_roots_gets_the_hosts_and_keeps_its_own(own, sh, internet, tmp_path):
    private = internet.issue(["private.test"]).with_suffix(".pem").read_text()
    image = Image(shell_layer(), tar(file("own.pem", private)), Env=["PIP_CERT=/own.pem"])
    own.ok("template", "import", image.oci_archive(tmp_path / "bare.tar"))
    bundle = sh("cat $PIP_CERT", "--template=bare")
    assert own.json("ca", "show")["certificate"] in bundle and private in bundle
    assert bundle.count("BEGIN CERTIFICATE") > 100


def test_a_large_upload_leaves_the_gateways_memory_flat(own, sh):
    def peak_kib():
        status = Path(f"/proc/{gateway_of(own)}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1])

    size = 256 << 20
    sh(f"curl -sS {API}")
    before = peak_kib()
    digest = sh(f"head -c {size} /dev/zero | curl -sS -X POST -T - {API}")
    assert digest.strip() == hashlib.md5(bytes(size)).hexdigest()
    assert peak_kib() - before < 8 << 10


def test_a_secret_comes_back_after_each_kind_of_restart(own, sh, api):
    fetch = f"curl -sS --retry 20 --retry-all-errors --retry-delay 1 -o /dev/null {API}"
    sh(fetch)
    os.kill(gateway_of(own), signal.SIGKILL)
    sh(fetch)
    for program in "node1", "scheduler":
        own.kill(program)
        own.up()
        sh(fetch)
    own.down()
    own.up()
    own.ok("ca", "rotate")
    sh(f"env -i {fetch}; sudo update-ca-certificates; env -i {fetch}")
    assert sent(api) == [BEARER] * 6
    assert not files_with(own.home / "cluster", SECRET)


def test_authorities_are_gone_from_a_guest_that_is_no_longer_given_them(own, sh, internet):
    show = "cat /etc/ssl/certs/ca-certificates.crt /run/paddock/*.crt; env"
    extra = Path(internet.ca).read_text()
    tenants = own.json("ca", "show")["certificate"]
    before = sh(f"sync; {show}")
    assert extra in before and tenants in before and "paddock-grant-long" in before
    own.ok("snapshot", "create", "trusting", "--name=long")
    own.ok("create", "--name=bare", "--template=trusting")
    own.ok("create", "--name=booted", "--template=trusting", "--disk-only")
    own.ok("create", "--name=heir", "--template=trusting", "--grant=long")
    bare, heir = own.sh("bare", show) + own.sh("booted", show), own.sh("heir", show)
    assert extra not in bare and tenants not in bare and "paddock-grant-long" not in bare
    assert heir.count(extra) == heir.count(tenants) == 3 and "paddock-grant-long" in heir
    for name in "bare", "booted", "heir":
        own.ok("destroy", name)

    own.ok("create", "--name=plain", "--allow=plain.long.test")
    assert extra in own.sh("plain", show)
    own.down()
    own.up()
    own.ok("network", "set", "--name=plain", "--network=none")
    after = own.sh("plain", show)
    own.ok("destroy", "plain")
    assert extra not in after and after.count("BEGIN CERTIFICATE") > 100


def test_a_background_process_gets_a_new_ca_with_no_command_run(own, sh, api):
    sh(f"for n in $(seq 600); do curl -s {API}/$n || :; sleep 1; done >/dev/null &")
    own.ok("ca", "rotate")
    api.requests.clear()
    eventually(lambda: len(api.requests) > 1, "requests under the new CA")


def test_a_backup_holds_the_secret_sealed_and_usable(own, sh, api, tmp_path):
    authority = own.ok("ca", "show")
    own.ok("cluster", "backup", tmp_path / "backup")
    assert not files_with(tmp_path, SECRET) and not files_with(tmp_path, "PRIVATE KEY")
    own.ok("grant", "remove", "long")
    own.ok("ca", "rotate")
    own.ok("cluster", "restore", tmp_path / "backup")
    eventually(lambda: own.cli("run", "--ephemeral", "--", "true").returncode == 0, "the node")
    sh(f"curl -sS {API}")
    assert sent(api) == [BEARER] and own.ok("ca", "show") == authority
