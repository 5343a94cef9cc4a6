"""`paddock forward`, to real servers in a sandbox that has no network."""

import contextlib
import hashlib
import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PATIENCE, assert_refused, finish, read_line

# 7001 greets, then answers with the hash of all that it was sent. 7002, on IPv6 alone, resets.
SERVERS = """
import hashlib, os, socket, struct, threading
def digest(peer):
    peer.sendall(b"hello\\n")
    peer.sendall(hashlib.md5(peer.makefile("rb").read()).hexdigest().encode())
def reset(peer):
    peer.sendall(peer.recv(1))
    peer.recv(1)
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
def serve(listener, talk):
    def one(peer):
        with peer:
            talk(peer)
    while True:
        threading.Thread(target=one, args=listener.accept()[:1]).start()
first = socket.create_server(("127.0.0.1", 7001), backlog=200)
second = socket.create_server(("::1", 7002), family=socket.AF_INET6)
if not os.fork():
    threading.Thread(target=serve, args=(second, reset)).start()
    serve(first, digest)
"""


@contextlib.contextmanager
def forwarding(cluster, *args):
    with cluster.spawn("forward", *args, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def connect(address):
    host, port = address.strip().split(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def digest_from(address, data):
    with connect(address) as peer, peer.makefile("rb") as replies:
        assert replies.readline() == b"hello\n"
        peer.sendall(data)
        peer.shutdown(socket.SHUT_WR)
        return replies.read().decode()


def test_connections_pass_whole_until_the_sandbox_is_gone(cluster, name):
    cluster.ok("run", "--name", name, "--", "python3", "-c", SERVERS)
    with forwarding(cluster, "--name", name, "0:7001,0:7002,0:7003") as process:
        hashing, resetting, closed = (read_line(process.stdout) for _ in range(3))
        assert hashing.startswith("127.0.0.1:") and "forwarding" in read_line(process.stderr)

        sent = [random.Random(size).randbytes(size) for size in [*range(120), 5 << 20]]
        with ThreadPoolExecutor(len(sent)) as pool:
            digests = list(pool.map(digest_from, [hashing] * len(sent), sent))
        assert digests == [hashlib.md5(data).hexdigest() for data in sent]

        with connect(resetting) as peer:
            peer.sendall(b"a")
            assert peer.recv(1) == b"a"
            peer.sendall(b"b")
            pytest.raises(ConnectionResetError, peer.recv, 1)

        connect(closed).close()
        assert "nothing answers on port 7003 in the sandbox" in read_line(process.stderr)

        with connect(hashing) as peer:
            assert peer.recv(6) == b"hello\n"
            cluster.ok("destroy", "--name", name)
            pytest.raises(ConnectionResetError, peer.recv, 1)
        connect(hashing).close()
        assert_refused(finish(process), "no sandbox")


def test_a_reader_may_not_connect(cluster, box):
    reader = cluster.with_key("--role", "read-only")
    with forwarding(reader, "--json", box, "0:22") as process:
        line = json.loads(read_line(process.stdout))
        assert line["port"] == 22
        connect(line["address"]).close()
        assert_refused(finish(process), "member")


def test_bad_ports_are_refused(cluster, box):
    for ports in ("0", "70000", "http", "1:2:3", "0:80,", ":80"):
        assert_refused(cluster.cli("forward", "--name", box, ports), "port")
    assert_refused(cluster.cli("forward", "--name", box), "no port")
    assert_refused(cluster.cli("forward", "--name", "nobody", "0:80"), "nobody")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cluster.cli("forward", "--name", box, str(port))
    assert_refused(result, "Address already in use", f"0:{port}")
