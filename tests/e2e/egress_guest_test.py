"""Real programs in real guests, with no proxy variables. Each denial is confirmed at the server."""

import json
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import eventually, finish, read_line
from internet import DNS, Page
from stand import gateway_of

# As root: each way out but the gateway's. It prints what became of each.
ESCAPES = """
import socket, struct, sys
address, resolver = sys.argv[1:]
def attempt(family, kind, to, data=b"x", protocol=0):
    with socket.socket(family, kind, protocol) as probe:
        probe.settimeout(60)
        try:
            probe.connect(to)
            probe.send(data)
            print(probe.recv(100))
        except OSError as error:
            print("refused" if error.errno else "ignored")
query = struct.pack("!6H", 7, 256, 1, 0, 0, 0) + b"\\6leaked\\4test\\0\\0\\1\\0\\1"
attempt(socket.AF_INET, socket.SOCK_STREAM, (address, 22))
attempt(socket.AF_INET, socket.SOCK_DGRAM, (address, 443))
attempt(socket.AF_INET, socket.SOCK_DGRAM, (resolver, 53), query)
attempt(socket.AF_INET, socket.SOCK_RAW, (address, 0), b"\\10\\0\\367\\377\\0\\0\\0\\0", 1)
attempt(socket.AF_INET6, socket.SOCK_STREAM, ("::ffff:" + address, 22))
attempt(socket.AF_INET6, socket.SOCK_STREAM, ("2001:db8::1", 443))
"""


@pytest.fixture
def guest(online):
    """A name for the test's sandbox."""
    yield "egress-guest"
    online.cli("destroy", "--name", "egress-guest")


def refusals(online, name):
    return json.loads(online.ok("network", "log", "--name", name, "--refused", "--json"))


def repository(folder):
    """A handler that serves a repository with one file, by git's plain protocol."""
    script = (
        "git init -q . && echo cloned >file && git add file && "
        "git -c user.name=test -c user.email=test@example.com commit -qm First && "
        "git update-server-info"
    )
    subprocess.run(script, shell=True, cwd=folder, check=True)

    class Repository(Page):
        def do_GET(self):
            file = folder / ".git" / urlsplit(self.path).path.removeprefix("/repo/")
            if not self.path.startswith("/repo/"):
                super().do_GET()
            else:
                self.reply(*((file.read_bytes(), 200) if file.is_file() else (b"", 404)))

    return Repository


def test_curl_git_and_python_reach_what_is_allowed_and_root_nothing_else(
    online, internet, guest, tmp_path
):
    site = internet.host("open.guest.test", "shut.guest.test").web(repository(tmp_path))
    site.tcp(25, lambda connection: connection.sendall(b"220 ready\n"))
    other = internet.host("other.guest.test").web().tcp(22, print).udp(443)
    online.ok("create", "--name", guest, "--allow", "open.guest.test", "--allow=open.guest.test:25")
    allowed = """
        ! env | grep -i _proxy &&
        curl -sS https://open.guest.test/a http://open.guest.test/b &&
        curl -sS --http2 http://open.guest.test/c &&
        git clone -q https://open.guest.test/repo && cat repo/file &&
        bash -c 'cat </dev/tcp/open.guest.test/25' &&
        python3 -c "import urllib.request as u; print(u.urlopen('https://open.guest.test').status)"
    """
    pages = [f"open.guest.test /{page}" for page in "abc"]
    assert online.sh(guest, allowed).splitlines() == [*pages, "cloned", "220 ready", "200"]

    connections = len(site.connections)
    denied = f"""
        for options in https://shut.guest.test http://other.guest.test http://{other.address} \
            '--resolve shut.guest.test:443:{site.address} https://shut.guest.test' \
            '-HHost:shut.guest.test http://open.guest.test' '-k https://{site.address}'
        do sudo curl -s $options && echo passed; done; true
    """
    assert online.sh(guest, denied) == ""
    escapes = online.ok("run", "--name", guest, "--", "sudo", "python3", "-c", ESCAPES,
                        other.address, DNS)
    assert escapes.splitlines() == ["refused"] * 6
    assert other.saw_nothing() and len(site.connections) == connections
    assert not {"shut.guest.test", "other.guest.test", "leaked.test"} & set(internet.queries)

    def is_logged():
        seen = {(one["protocol"], one["name"] or one["address"]) for one in refusals(online, guest)}
        by_name = {(protocol, "shut.guest.test") for protocol in ("dns", "tls", "http")}
        return seen >= by_name | {(protocol, other.address) for protocol in ("tcp", "udp", "icmp")}

    eventually(is_logged, "every refusal to be in the log", 20)
    rules = online.json("run", "--name", guest, "--explain", "--cmd", "true")["isolation"]
    assert "to_gateway: protocol tcp steer to the gateway and accept" in rules["network_rules"]
    assert not any("[" in rule for rule in rules["network_rules"])


def test_an_opened_loopback_does_not_lead_to_paddock(online, internet, guest):
    with internet.on_node():
        local = socket.create_server(("127.0.0.1", 0))
        listing = subprocess.check_output(["ss", "-Hltn", "src", "127.0.0.1"], text=True)
    port = local.getsockname()[1]
    own = {int(line.split()[3].split(":")[1]) for line in listing.splitlines()} - {port}
    assert urlsplit(online.url).port in own

    def greet():
        with local, local.accept()[0] as connection:
            connection.sendall(b"a local service\n")

    threading.Thread(target=greet, daemon=True).start()
    internet.names["loopback.guest.test"] = "127.0.0.1"
    online.ok("create", "--name", guest, "--allow", "loopback.guest.test:*")
    read = "for port; do cat </dev/tcp/loopback.guest.test/$port; done; true"
    command = ["run", "--name", guest, "--", "bash", "-c", read, "-"]
    assert online.ok(*command, str(port)) == ""
    online.ok("cluster", "network", "--reachable", "127.0.0.0/8")
    try:
        assert online.ok(*command, *map(str, [port, *own])) == "a local service\n"
    finally:
        online.ok("cluster", "network", "--reachable", "none")
    eventually(
        lambda: own == {one["port"] for one in refusals(online, guest) if "own" in one["reason"]}
    )


def test_a_download_ends_with_its_gateway_and_the_network_comes_back(online, internet, guest):
    class Endless(Page):
        def do_GET(self):
            if self.path != "/endless":
                return super().do_GET()
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nbegun\n")
            self.rfile.read()

    internet.host("endless.guest.test").web(Endless)
    online.ok("create", "--name", guest, "--network", "full")
    url = "http://endless.guest.test"
    download = online.spawn("run", "--name", guest, "--cmd", f"curl -sN {url}/endless", bufsize=0)
    assert read_line(download.stdout) == "begun\n"
    reaper = online.pid("node1")
    (node, *_) = Path(f"/proc/{reaper}/task/{reaper}/children").read_text().split()
    os.kill(gateway_of(node), signal.SIGKILL)
    # A body that ends with its connection must not pass for a whole one.
    assert finish(download).returncode == 56
    eventually(lambda: online.cli("run", "--name", guest, "--", "curl", url).returncode == 0)

    # The guest outlives its node, and its policy comes back.
    online.kill("node1")
    online.up("--overcommit", "4")
    eventually(lambda: online.cli("run", "--name", guest, "--", "curl", url).returncode == 0)
