"""The steps of raw.py, through the Python SDK."""

import importlib
import os
import re
import sys
from pathlib import Path

from clients.front import Front
from clients.raw import pages, pieces
from harness import BIN, ROOT


class PythonSdk(Front):
    def __init__(self, setting):
        sys.path.insert(0, str(ROOT / "api/sdk/python/src"))
        # It leaves workspaces to the CLI.
        os.environ["PATH"] = f"{BIN}:{os.environ['PATH']}"
        os.environ["XDG_STATE_HOME"] = setting.cluster.env["XDG_STATE_HOME"]
        self.sdk = importlib.import_module("paddock")
        self.client = self.sdk.Client(setting.url, setting.token)

    def create(self):
        self.sandbox = self.client.create()

    def use(self, sandbox):
        self.sandbox = self.client.get(sandbox)

    def destroy(self):
        self.sandbox.destroy()

    def once(self, line):
        return self.client.run(line).stdout

    def run(self, line):
        return self.sandbox.run(line).stdout

    def stream(self, line):
        return self.sandbox.run(line).stdout_bytes

    def feed(self, line, text):
        return self.sandbox.run(line, stdin=text).stdout

    def terminal(self, line):
        return self.sandbox.run(line, terminal=(24, 80)).stdout_bytes

    def detach(self, line):
        self.sandbox.start(line).wait()

    def logs(self, process):
        return b"".join(chunk.data for chunk in self.client.process(process).logs())

    def code(self, code):
        return self.sandbox.run_code(code).stdout

    def write(self, path, text):
        self.sandbox.files.write(path, text)

    def read(self, path):
        return self.sandbox.files.read(path)

    def list(self, path):
        return self.sandbox.files.list(path)

    def upload(self, local, path):
        self.sandbox.files.upload(local, path)

    def download(self, path, local):
        self.sandbox.files.download(path, local)

    def sync(self, local):
        self.client.get(self.sandbox.id, workspace=local).sync()

    def restore(self, snapshot, name):
        self.client.create(name, snapshot=snapshot)

    def mount(self, volume, name):
        self.client.create(name, volumes={volume: "/mnt/data"})

    def fork(self, count, labels):
        return self.sandbox.fork(count, labels=labels)

    def allow(self, names):
        self.sandbox.set_network(allow=names)

    def connect(self, port, line):
        with self.client.api.connect_port(sandbox=self.sandbox.id, port=port) as link:
            link.send(self.sdk.pb.PortData(data=line.encode(), end=True))
            link.end()
            return b"".join(reply.data for reply in link)

    def adopt(self, archive, name):
        pb = self.sdk.pb
        with self.client.api.upload_template(start=pb.ImportTemplateRequest(name=name)) as upload:
            for piece in pieces(Path(archive).read_bytes()):
                upload.send(pb.UploadTemplateInput(data=piece))
            upload.end()
            return list(upload)

    def method(self, name):
        return getattr(self.client.api, re.sub(r"\B([A-Z])", r"_\1", name).lower())

    def call(self, method, fields, words):
        self.method(method)(**fields)

    def listing(self, method, fields, words, items):
        return pages(self.method(method), fields, items)
