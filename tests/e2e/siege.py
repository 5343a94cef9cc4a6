"""A test's own API server under a real memory cap, and clients that ask too much of it."""

import contextlib
import http.client
import json
import os
import re
import resource
import select
import socket
import struct
from pathlib import Path

from harness import PATIENCE, eventually
from outside import ApiServer

MIB = 1 << 20
DATA, HEADERS, RESET, SETTINGS, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 8, 9
END_STREAM, ACK, END_HEADERS = 1, 1, 4
FRAME_MAX = 16384
STREAM_WINDOW = 512 << 10
STREAMS = 100


@contextlib.contextmanager
def memory_cgroup(name, cap_mib):
    """A folder in whichever version of cgroups has the memory controller."""
    own = re.search(r"^\d+:memory:/(.*)", Path("/proc/self/cgroup").read_text(), re.M)
    folder = Path("/sys/fs/cgroup", *(["memory", own[1]] if own else []), name)
    folder.mkdir()
    try:
        limit, swap = ("limit_in_bytes", "swappiness") if own else ("max", "swap.max")
        (folder / f"memory.{limit}").write_text(str(cap_mib * MIB))
        (folder / f"memory.{swap}").write_text("0")
        yield folder
    finally:
        folder.rmdir()


class Besieged:
    """The kernel kills the server if it passes the cap. `quiet` is another tenant's user."""

    def __init__(self, server, quiet):
        self.server = server
        self.host, port = server.address.split(":")
        self.port = int(port)
        self.quiet = quiet.using(PADDOCK_URL=f"http://{server.address}")
        self.quiet.ok("create", "--name", "quiet")
        self.check()
        self.descriptors = self.count_descriptors()
        self.held = []

    def count_descriptors(self):
        return len(os.listdir(f"/proc/{self.server.process.pid}/fd"))

    def connect(self):
        self.held.append(socket.socket())
        # What is never read would otherwise use up the whole machine's buffers.
        self.held[-1].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        self.held[-1].settimeout(PATIENCE)
        self.held[-1].connect((self.host, self.port))
        return self.held[-1]

    def post(self, path, headers, body):
        """The status and the text of the answer, over HTTP/1.1."""
        connection = http.client.HTTPConnection(self.server.address, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")

    def check(self):
        assert self.server.process.poll() is None, "the server was killed"
        assert self.quiet.sh("quiet", "echo fine") == "fine\n"

    @contextlib.contextmanager
    def siege(self):
        """The quiet tenant is served while all is still held, and its running command is spared."""
        with self.quiet.spawn("run", "--name", "quiet", "--timeout", "0", "--", "cat") as running:
            try:
                running.stdin.write(b"before\n")
                running.stdin.flush()
                assert running.stdout.readline() == b"before\n"
                yield
                self.check()
                assert running.communicate(b"after\n", PATIENCE) == (b"after\n", b"")
            finally:
                running.kill()
                while self.held:
                    self.held.pop().close()
        # It may keep a few more connections to the node.
        eventually(lambda: self.count_descriptors() < self.descriptors + 25, "descriptors to close")


@contextlib.contextmanager
def besieged(cluster, quiet, bound_mib=256):
    """The cap is half as much again as the server is told, as api.conf advises."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with memory_cgroup(cluster.scratch.name, bound_mib * 3 // 2) as cgroup:
        enter = ["sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "sh"]
        with ApiServer(cluster, enter, memory_mib=bound_mib, tenant_pace=0) as server:
            yield Besieged(server, quiet)
        assert server.process.returncode == 0 and "CRITICAL" not in server.log


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def literal(text):
    """A string as HPACK spells it out."""
    size = len(text)
    return (bytes([size]) if size < 127 else b"\x7f" + varint(size - 127)) + text.encode()


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def envelope(message, promised=None):
    return struct.pack(">BI", 0, promised or len(message)) + message


class Http2:
    """A client that opens all the streams it may, and gives the server no room to answer them."""

    def __init__(self, target, path, headers, method="POST", streams=STREAMS, window=0,
                 duplex=False):
        self.last_frames = (RESET,) if duplex else (HEADERS, RESET)
        self.socket = target.connect()
        self.windows = dict.fromkeys(range(1, 2 * streams, 2), STREAM_WINDOW)
        self.unread = b""
        self.answers = b""
        start = {":method": method, ":scheme": "http", ":path": path, ":authority": "paddock"}
        block = b"".join(b"\0" + literal(k) + literal(v) for k, v in (start | headers).items())
        first, rest = block[:FRAME_MAX], block[FRAME_MAX:]
        settings = frame(SETTINGS, 0, 0, struct.pack(">HI", 4, window)) + frame(SETTINGS, ACK, 0)
        self.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings)
        flags = END_STREAM if method == "GET" else 0
        self.send(b"".join(
            frame(HEADERS, flags, stream, first) + frame(CONTINUATION, END_HEADERS, stream, rest)
            for stream in self.windows
        ))

    def send(self, data):
        try:
            self.socket.sendall(data)
        except ConnectionError:
            self.windows.clear()

    def listen(self, seconds):
        """Takes in what has come. A stream that is answered or reset is given up."""
        if not select.select([self.socket], [], [], seconds)[0]:
            return False
        try:
            more = self.socket.recv(MIB)
        except ConnectionError:
            more = b""
        self.unread += more
        if not more:
            self.windows.clear()
        while len(self.unread) >= (end := 9 + int.from_bytes(self.unread[:3], "big")):
            kind, _, stream = struct.unpack(">BBI", self.unread[3:9])
            payload, self.unread = self.unread[9:end], self.unread[end:]
            if kind == WINDOW_UPDATE and stream in self.windows:
                self.windows[stream] += int.from_bytes(payload, "big")
            elif kind in self.last_frames:
                self.windows.pop(stream, None)
            elif kind == DATA:
                self.answers += payload
        return bool(more)

    def pour(self, body, end=False, patience=PATIENCE):
        """Sends it on each stream, or as much as the server takes before it falls silent."""
        sent = dict.fromkeys(self.windows, 0)
        while left := [one for one in self.windows if sent[one] < len(body)]:
            ready = [one for one in left if self.windows[one] >= FRAME_MAX]
            for stream in ready:
                if stream not in self.windows:
                    continue
                size = min(self.windows[stream] // FRAME_MAX * FRAME_MAX, len(body) - sent[stream])
                starts = range(sent[stream], sent[stream] + size, FRAME_MAX)
                self.windows[stream] -= size
                sent[stream] += size
                pieces = (body[at:at + FRAME_MAX] for at in starts)
                self.send(b"".join(frame(DATA, 0, stream, piece) for piece in pieces))
                self.listen(0)
            if not ready and not self.listen(patience):
                break
        if end:
            self.send(b"".join(frame(DATA, END_STREAM, stream) for stream in self.windows))
        return self

    def await_answers(self):
        while self.windows:
            assert self.listen(PATIENCE) or not self.windows, "waited in vain for an answer"


def doors(user):
    """For each way in that takes a message: its path, its headers, and whether it has envelopes."""
    key = {"authorization": f"Bearer {user.token}"}
    e2b_key = user.json("env", "--e2b")["E2B_API_KEY"]
    run = "/paddock.v1.SandboxService/Run"

    def door(path, kind, headers=key):
        enveloped = kind == "grpc" or kind.startswith("connect")
        return path, headers | {"content-type": f"application/{kind}"}, enveloped

    return {
        "json": door(run, "json"),
        "proto": door(run, "proto"),
        "stream": door(run + "Stream", "connect+json"),
        "grpc": door(run, "grpc"),
        "reflection": door("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", "grpc"),
        "agentbox": door("/sandbox.v1.SandboxService/Exec", "grpc"),
        "mcp": door("/mcp?name=loud", "json"),
        "e2b": door("/sandboxes", "json", {"x-api-key": e2b_key}),
    }


def half_send(target, door):
    """Messages that together are well over the cap, and of which none ends."""
    path, headers, enveloped = door
    body = b" " * (6 * MIB)
    client = Http2(target, path, headers, window=MIB)
    return client.pour(envelope(body, 8 * MIB) if enveloped else body)


def e2b_sandbox(target, user):
    """The headers that reach the envd and the ports of a new one."""
    path, headers, _ = doors(user)["e2b"]
    status, text = target.post("/v2" + path, headers, '{"templateID": "base"}')
    assert status == 201, text
    return headers_for(json.loads(text))


def headers_for(handle):
    return {
        "e2b-sandbox-id": handle["sandboxID"],
        "x-access-token": handle["envdAccessToken"],
        "e2b-traffic-access-token": handle["trafficAccessToken"],
    }
