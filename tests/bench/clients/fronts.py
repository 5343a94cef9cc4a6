"""Every front end by name, and the drivers of those that have only commands and files."""

import subprocess
from functools import partial

from agentbox import Agentbox
from clients.cli import Cli
from clients.front import Front, InNode, ask
from clients.python import PythonSdk


class Grpc(Front):
    """agentbox's service, through grpcio."""

    def __init__(self, setting):
        self.call = Agentbox(setting.url, setting.token)

    def create(self):
        self.id = self.call.create(allowed_hosts=["localhost"])

    def destroy(self):
        self.call.destroy(self.id)

    def run(self, line):
        return self.call.sh(self.id, line)

    def write(self, path, text):
        assert self.call("WriteFile", session_id=self.id, path=path, content=text).success

    def read(self, path):
        return self.call("ReadFile", session_id=self.id, path=path).content


class Proxy(Front):
    def __init__(self, setting):
        self.setting = setting

    def call(self, op, **fields):
        reply = ask(self.process, {"op": op, **fields})
        assert reply["op"] == op, reply
        return reply

    def create(self):
        started = self.setting.cluster.spawn("proxy", stderr=subprocess.DEVNULL)
        self.process, self.helper = self.setting.stack.enter_context(started), started.pid

    def destroy(self):
        self.call("destroy")
        self.process.wait()
        self.helper = None

    def run(self, line):
        return self.call("exec", cmd=line)["stdout"]

    def write(self, path, text):
        self.call("write", path=path, content=text)

    def read(self, path):
        return self.call("read", path=path)["content"]


FRONTS = {
    "cli": Cli,
    "python": PythonSdk,
    "proxy": Proxy,
    "agentbox": Grpc,
    **{name: partial(InNode, name) for name in ("typescript", "mcp-stdio", "mcp-http", "e2b")},
}
