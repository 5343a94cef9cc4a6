"""Container images as templates: what a guest sees of them, and what a bad one cannot do."""

import base64
import gzip
import json
import os
import struct
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import assert_refused, fields
from images import (
    BUSYBOX,
    Image,
    Index,
    Registry,
    digest_of,
    file,
    folder,
    hardlink,
    shell_layer,
    symlink,
    tar,
)

# Version 2, effective, with CAP_NET_RAW permitted.
NET_RAW = struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0)
# An e with its accent apart, and a byte that is no UTF-8.
ODD_NAME = "cafe\u0301 \udcff" + "x" * 150
# As among the certificates of most images.
ACCENTED = "Főtanúsítvány.crt"


@pytest.fixture
def allow(cluster):
    hosts = []

    def add(host):
        cluster.ok("template", "rules", "--allow", host)
        hosts.append(host)

    yield add
    for host in hosts:
        cluster.ok("template", "rules", "--disallow", host)


@pytest.fixture
def registry(allow):
    with Registry() as running:
        allow(running.host)
        yield running


@pytest.fixture
def serve():
    """serve(answer) starts a server, whose answer(path, headers) gives status, headers and body."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def handle(self):
                # A pull tries TLS first.
                if self.rfile.peek(1).startswith(b"G"):
                    super().handle()

            def do_GET(self):
                self.server.seen.append((self.path, self.headers["Authorization"]))
                status, headers, body = answer(self.path, self.headers)
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *words):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def content_of(image, path):
    return 200, {}, image.blobs.get(path.rpartition("/")[2], image.body)


def children_of(*pids):
    return subprocess.check_output(["pgrep", "-P", ",".join(map(str, pids))], text=True).split()


def stored_pieces(cluster):
    return set(cluster.home.glob("cluster/store/content/*/*/pieces/*"))


def test_a_guest_sees_what_unpacking_the_layers_would_give(tenant, registry):
    busybox = BUSYBOX.read_bytes()
    lower = tar(
        file("gone"),
        file("emptied/old"),
        file("remade/old"),
        file("becomes-file/old"),
        folder("private", 0o2750, uid=3000000000, gid=1234),
        folder("mnt", 0o700),
        folder("usr/lib"),
        symlink("lib", "usr/lib"),
        file("run/app/stale"),
        folder("./"),
        file("low", "from below\n", 0o604, uid=7),
        file(f"certs/{ACCENTED}", "trusted\n"),
        symlink("cert", f"certs/{ACCENTED}"),
    )
    upper = tar(
        file(".wh.gone"),
        file("emptied/new"),
        file("emptied/.wh..wh..opq"),
        file(".wh.remade"),
        file("remade/new"),
        file("becomes-file", "plain\n"),
        file("private/note"),
        file("lib/through-link"),
        file("../../outside", "inside\n"),
        file("one", "shared\n", 0o4755, mtime=1234567890),
        hardlink("two", "one"),
        hardlink("high", "low"),
        hardlink("higher", "low"),
        file("twice", "first\n"),
        file("twice", "second\n"),
        file(f"odd/{ODD_NAME}"),
        file("capable/grep", busybox, 0o755, xattrs={"security.capability": NET_RAW}),
    )
    counted = [tar(file(f"many/{n}"), file("last", f"{n}\n")) for n in range(123)]
    layers = [shell_layer(), lower, tar(), upper, *counted]
    settings = {"Env": ["FOO=a", "BAR=a", "BAZ=a"], "User": "app:", "WorkingDir": "/home/app"}
    image = Image(*layers, **settings)
    # So that a hard link leads into a layer that is not being converted.
    tenant.ok("template", "import", registry.push("rich:0", Image(*layers[:2])))
    reference = registry.push("rich:1", Index(Image(tar(), architecture="arm64"), image))

    tenant.ok("create", "--name", "rich", "--template", reference, "--env=BAR=b", "--env=BAZ=b")
    facts = {
        "echo $FOO $BAR $BAZ $(id -un) $PWD $HOME": "a b c app /home/app /home/app",
        "test -e gone || ls emptied remade | xargs": "emptied: new remade: new",
        "cat becomes-file outside twice last | xargs": "plain inside second 122",
        "stat -c '%a %u %g' private": "2750 3000000000 1234",
        "readlink lib; ls usr/lib": "usr/lib\nthrough-link",
        "stat -c '%a %h %Y' two; test one -ef two": "4755 2 1234567890",
        "cat high cert | xargs; stat -c '%a %u %h' higher": "from below trusted\n604 7 2",
        "ls many | wc -l": "123",
        "echo odd/* | base64 -w0; echo": base64.b64encode(
            f"odd/{ODD_NAME}\n".encode(errors="surrogateescape")
        ).decode(),
        "capable/grep CapEff /proc/self/status": "CapEff:\t0000000000002000",
        "find run/app; grep -c localhost etc/hosts": "run/app\n2",
        "touch tmp/a workspace/a mnt/user-data/outputs/a; stat -c %a tmp": "1777",
    }
    first, *rest = facts
    script = "\n".join(["set -e", first, "cd /", *rest])
    assert tenant.sh("rich", script, "--env", "BAZ=c") == "\n".join(facts.values()) + "\n"


def test_an_image_needs_no_shell_and_no_users(tenant, tmp_path):
    program = tar(file("app/stat", BUSYBOX.read_bytes(), 0o755), file("tmp", "not a folder"))
    image = Image(program, program, User="4242:77", Env=["PATH=/app"])
    archive = image.docker_archive(tmp_path / "bare.tar").read_bytes()
    tenant.ok("template", "import", "-", "--name", "bare", input=gzip.compress(archive, 1))

    run = ("run", "--name", "bare", "--template", "bare")
    shown = tenant.ok(*run, "--", "stat", "-Lc", "%u:%g %a", "/proc/self", ".", "/tmp")
    assert shown.splitlines() == ["4242:77 555", "4242:77 755", "0:0 1777"]
    result = tenant.cli(*run, "--cmd", "true")
    assert (result.returncode, b"/bin/sh" in result.stderr) == (127, True)

    (tmp_path / "project").mkdir()
    (tmp_path / "project/in").write_text("text")
    files = "--workspace", tmp_path / "project", "--write", "out=made", "--read", "in"
    assert tenant.ok(*run, *files, "--", "stat", "-c", "%u", "in", "out") == "4242\n4242\ntext"
    assert (tmp_path / "project/out").read_text() == "made"


def test_a_shared_layer_is_pulled_and_stored_once(cluster, tenant, new_tenant, registry, tmp_path):
    base = tar(folder("srv", 0o700, uid=7), file("srv/base", tenant.name))
    own = [tar(file("srv/own", f"{tenant.name} {n}")) for n in range(3)]
    before = stored_pieces(cluster)
    digests = [
        tenant.json("template", "import", registry.push(f"app:{n}", Image(base, layer)))["digest"]
        for n, layer in enumerate(own)
    ]
    assert len(registry.pulls(list(Image(base).blobs)[1])) == 1
    # A piece for each of the four layers, and for each of their two different outlines.
    assert len(stored_pieces(cluster) - before) == 6

    # Made from nothing, in another packing and for another tenant, it comes out the same.
    archive = Image(base, own[2], compression="zstd").oci_archive(tmp_path / "same.tar")
    assert new_tenant().json("template", "import", archive)["digest"] == digests[2]
    # That tenant has its own copy, under its own key.
    assert len(stored_pieces(cluster) - before) == 10


def test_naming_a_layer_neither_gets_it_nor_spoils_it(tenant, new_tenant, tmp_path):
    secret = tar(file("secret", tenant.name))
    true = Image(secret).oci_archive(tmp_path / "true.tar")
    false = Image(tar(file("other")), diff_ids=[digest_of(secret)]).oci_archive(tmp_path / "f.tar")
    other = new_tenant()

    assert_refused(other.cli("template", "import", false), "does not match its digest")
    tenant.ok("template", "import", true)
    assert_refused(other.cli("template", "import", false), "does not match its digest")


def test_a_docker_archive_may_have_an_empty_index(tenant, tmp_path):
    archive = Image(tar(file("a", tenant.name))).docker_archive(tmp_path / "untagged.tar")
    expected = tenant.json("template", "import", archive)["digest"]
    index = tar(file("index.json", '{"schemaVersion": 2, "manifests": null}'))
    archive.write_bytes(index[:1024] + archive.read_bytes())
    assert tenant.json("template", "import", archive)["digest"] == expected


def test_a_pull_goes_only_where_it_is_allowed(tenant, allow, serve):
    image = Image(tar(file("a", tenant.name)))
    storage = serve(lambda path, headers: content_of(image, urlsplit(path).path))
    signature = "Credential=a%2Fb&Signature=c~d%2B%3D_+"
    tokens = serve(lambda path, headers: (200, {}, json.dumps({"token": "ticket"}).encode()))

    def answer(path, headers):
        if headers["Authorization"] != "Bearer ticket":
            challenge = f'Bearer realm="http://{tokens.host}/token",service="a b",scope="all"'
            return 401, {"WWW-Authenticate": challenge}, b""
        if "/blobs/" in path:
            return 307, {"Location": f"http://{storage.host}{path}?{signature}"}, b""
        return content_of(image, path)

    front = serve(answer)
    pull = ("template", "import", f"{front.host}/team/app:1")
    allow(front.host)
    tenant.ok("template", "login", front.host, "--user", "me", input=b"secret")
    for server in (tokens, storage):
        assert_refused(tenant.cli(*pull), server.host, "not an allowed registry")
        assert server.seen == []
        allow(server.host)
    tenant.ok(*pull)

    path, authorization = tokens.seen[-1]
    asked = parse_qs(urlsplit(path).query)
    assert asked == {"service": ["a b"], "scope": ["repository:team/app:pull"]}
    assert authorization == "Basic " + base64.b64encode(b"me:secret").decode()
    fetched = [(urlsplit(path).query, login) for path, login in storage.seen]
    assert fetched == [(signature, None)] * 2


def test_what_a_registry_sends_is_checked(tenant, allow, serve):
    image = Image(tar(file("a", tenant.name)))
    layer = list(image.blobs)[1]
    size = len(image.blobs[layer])
    host = serve(lambda path, headers: content_of(image, path)).host
    allow(host)

    busy = serve(lambda path, headers: (429, {}, b"")).host
    allow(busy)
    assert_refused(tenant.cli("template", "import", f"{busy}/app:1"), "how often", "login")
    pinned = tenant.cli("template", "import", f"{host}/app@{digest_of(b'another')}")
    assert_refused(pinned, "does not match its digest")
    for sent, complaint in ((size, "does not match its digest"), (size + 1, "more than")):
        image.blobs[layer] = bytes(sent)
        assert_refused(tenant.cli("template", "import", f"{host}/app:1"), complaint)


def test_an_image_is_read_without_privilege_or_sight_of_the_host(cluster, tenant, allow, serve):
    image = Image(tar(file("a", tenant.name)))
    seen = {}

    def answer(path, headers):
        node = children_of(cluster.pid("node1"))
        for pid in children_of(*node):
            process = Path("/proc", pid)
            with suppress(OSError):
                status = fields((process / "status").read_text().replace("\t", " "))
                if status["Name"] == "paddock-import":
                    seen.update(status, root=sorted(os.listdir(process / "root")))
        return content_of(image, path)

    host = serve(answer).host
    allow(host)
    tenant.ok("template", "import", f"{host}/app:1")
    assert all(int(uid) > 65535 for uid in seen["Uid"].split())
    assert (int(seen["CapPrm"], 16), seen["NoNewPrivs"], seen["NSpid"].split()[-1]) == (0, "1", "1")
    assert seen["root"] == ["etc", "lib", "lib64", "usr", "work"]


def test_a_bad_image_is_refused_with_the_reason_and_leaves_nothing(cluster, tenant, tmp_path):
    one = tar(file("a", "x" * 2000))
    cases = {
        "linux/amd64": Image(one, architecture="arm64"),
        "at most 127": Image(*[one] * 128),
        "holds no files": Image(tar()),
        "not a whole tar": Image(b"just words, " * 100),
        "hard link to b": Image(tar(hardlink("a", "b"))),
        "ENV is over": Image(one, Env=[f"{name}={'x' * 70000}" for name in "AB"]),
        "USER is over": Image(one, User="u" * 257),
        "xattr that Linux": Image(tar(file("a", xattrs={"user.a": b"x" * 70000}))),
        "form a loop": Image(tar(symlink("a", "a"), file("a/b"))),
    }
    for complaint, image in cases.items():
        archive = image.oci_archive(tmp_path / "bad.tar")
        assert_refused(tenant.cli("template", "import", archive), complaint)
    for data, complaint in ((one, "docker save"), (one[:1000], "not a whole tar")):
        assert_refused(tenant.cli("template", "import", "-", "--name=a", input=data), complaint)
    assert list((cluster.home / "cluster/nodes/node1/private/imports").iterdir()) == []
