"""Servers that want a secret, for the tests of grants."""

import base64
import hashlib
import os
import subprocess
import threading

from harness import PATIENCE
from internet import Page

WEBSOCKET_KEY_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def new_secret():
    return "sk-" + os.urandom(16).hex()


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def sent(site, header="Authorization"):
    """That header of each request since the last look."""
    values = [request.headers[header] for request in site.requests]
    site.requests.clear()
    return values


def files_with(folder, text):
    """Sparse disks are gigabytes long, so holes are passed over."""
    found = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            at = 0
            try:
                while True:
                    start = file.seek(at, os.SEEK_DATA)
                    at = os.lseek(file.fileno(), start, os.SEEK_HOLE)
                    if text.encode() in os.pread(file.fileno(), at - start, start):
                        found.append(path)
            except OSError:
                # There is no more data.
                pass
    return found


class Service(Page):
    """/echo, /away, /events and /socket, and a POST's digest."""

    next_event = threading.Semaphore(0)

    def pieces(self):
        left = int(self.headers["Content-Length"] or 0)
        while left and (piece := self.rfile.read(min(left, 1 << 20))):
            left -= len(piece)
            yield piece
        while self.headers["Transfer-Encoding"]:
            size = int(self.rfile.readline(), 16)
            yield self.rfile.read(size + 2)[:size]
            if not size:
                return

    def do_POST(self):
        digest = hashlib.md5()
        for piece in self.pieces():
            digest.update(piece)
        self.reply(digest.hexdigest().encode() + b"\n")

    def do_GET(self):
        getattr(self, "get_" + self.path.strip("/"), super().do_GET)()

    def get_echo(self):
        self.reply(self.headers["Authorization"].encode(), Echo=self.headers["Authorization"])

    def get_away(self):
        self.reply(b"", 302, Location=f"https://{self.headers['Elsewhere']}/landed")

    def get_events(self):
        """Each is sent only when the test asks for it."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for number in range(10):
            self.wfile.write(b"8\r\ndata: %d\n\r\n" % number)
            assert self.next_event.acquire(timeout=PATIENCE)

    def get_socket(self):
        """Echoes short frames."""
        proof = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_KEY_SUFFIX).encode())
        accept = base64.b64encode(proof.digest()).decode()
        self.reply(b"", 101, Connection="Upgrade", Upgrade="websocket", Sec_WebSocket_Accept=accept)
        while head := self.rfile.read(6):
            data = bytes(b ^ head[2 + i % 4] for i, b in enumerate(self.rfile.read(head[1] & 127)))
            self.wfile.write(bytes([head[0], len(data)]) + data)


def git_server(folder, authorization):
    """A handler that serves the empty repository /repo.git to requests with that header."""
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder / "repo.git"], check=True)

    class Git(Service):
        def do_GET(self):
            body = b"".join(self.pieces())
            if self.headers["Authorization"] != authorization:
                return self.reply(b"", 401, WWW_Authenticate='Basic realm="git"')
            path, _, query = self.path.partition("?")
            request = {
                "GIT_PROJECT_ROOT": folder,
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "anyone",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers["Content-Type"] or "",
            }
            answer = subprocess.check_output(["git", "http-backend"], input=body, env=request)
            head, _, content = answer.partition(b"\r\n\r\n")
            self.reply(content, **dict(line.split(": ", 1) for line in head.decode().split("\r\n")))

        do_POST = do_GET

    return Git
