"""The steps of raw.py, through the CLI."""

import socket
import subprocess
from functools import cache, partial

from clients.front import Front


def options(name, values):
    return [word for value in values for word in (name, value)]


class Cli(Front):
    def __init__(self, setting):
        self.setting = setting
        # Given a timeout, Python waits for a process by sleeping and polling.
        self.ok = partial(setting.cluster.ok, timeout=None)

    def create(self):
        self.use(self.ok("create").strip())

    def use(self, sandbox):
        self.id = sandbox

    def destroy(self):
        self.ok("destroy", self.id)

    def once(self, line):
        return self.ok("run", "--ephemeral", "--cmd", line)

    def run(self, line):
        return self.ok("run", self.id, "--cmd", line)

    stream = run

    def feed(self, line, text):
        return self.ok("run", self.id, "--cmd", line, input=text.encode())

    def terminal(self, line):
        return self.ok("shell", self.id, "--cmd", line)

    def detach(self, line):
        self.ok("wait", self.ok("run", self.id, "--detach", "--cmd", line).strip())

    def logs(self, process):
        return self.ok("logs", process)

    def code(self, code):
        return self.ok("code", "run", self.id, "--cmd", code)

    def write(self, path, text):
        self.ok("file", "write", f"{self.id}:{path}", input=text.encode())

    def read(self, path):
        return self.ok("file", "read", f"{self.id}:{path}")

    def list(self, path):
        return self.listing(None, None, ["file", "list", f"{self.id}:{path}"], None)

    def upload(self, local, path):
        self.ok("cp", local, f"{self.id}:{path}")

    def download(self, path, local):
        self.ok("cp", f"{self.id}:{path}", local)

    def sync(self, local):
        self.ok("sync", self.id, "--workspace", local)

    def restore(self, snapshot, name):
        self.ok("snapshot", "restore", snapshot, "--as", name)

    def mount(self, volume, name):
        self.ok("create", "--name", name, "--volume", f"{volume}:/mnt/data")

    def fork(self, count, labels):
        pairs = options("--label", map("=".join, labels.items()))
        return self.ok("fork", self.id, "--count", str(count), *pairs).split()

    def allow(self, names):
        self.ok("network", "set", self.id, *options("--allow", names))

    @cache
    def forwarded(self, sandbox, port):
        words = "forward", sandbox, f"0:{port}"
        started = self.setting.cluster.spawn(*words, stderr=subprocess.DEVNULL)
        self.setting.stack.enter_context(started)
        self.setting.stack.callback(started.terminate)
        return tuple(started.stdout.readline().decode().strip().split(":"))

    def connect(self, port, line):
        with socket.create_connection(self.forwarded(self.id, port)) as link:
            link.sendall(line.encode())
            link.shutdown(socket.SHUT_WR)
            return link.makefile("rb").read()

    def adopt(self, archive, name):
        self.ok("template", "import", archive, "--name", name)

    def call(self, method, fields, words):
        self.ok(*words, input=fields.get("value", "").encode())

    def listing(self, method, fields, words, items):
        return self.ok(*words).splitlines()[1:]
