"""The raw API: Connect with binary protobuf, on one kept connection."""

import http.client
import json
import struct
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from clients.front import Front
from outside import public_methods

ENVELOPE = struct.Struct(">BI")
END_OF_STREAM = 2
PIECE = 1 << 20
ITEMS_A_MESSAGE = 100


class Connect:
    def __init__(self, url, token):
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc)
        self.authorization = f"Bearer {token}"

    def post(self, method, content_type, body):
        headers = {"Content-Type": content_type, "Authorization": self.authorization}
        self.connection.request("POST", method.path, body, headers)
        response = self.connection.getresponse()
        assert response.status == 200, response.read()
        return response

    def call(self, name, /, **fields):
        method = public_methods()[name]
        body = method.request(**fields).SerializeToString()
        return method.reply.FromString(self.post(method, "application/proto", body).read())

    def stream(self, name, *requests):
        """Sends them all, and then gives the replies."""
        method = public_methods()[name]
        packed = [method.request(**fields).SerializeToString() for fields in requests]
        body = b"".join(ENVELOPE.pack(0, len(message)) + message for message in packed)
        response = self.post(method, "application/connect+proto", body)
        replies = []
        while (head := ENVELOPE.unpack(response.read(ENVELOPE.size)))[0] != END_OF_STREAM:
            replies.append(method.reply.FromString(response.read(head[1])))
        assert not (status := json.loads(response.read())), status
        return replies


def pieces(data, size=PIECE):
    return [data[at:at + size] for at in range(0, len(data), size)]


def pages(call, fields, items):
    found, token = [], ""
    while True:
        page = call(page_token=token, **fields)
        found += getattr(page, items)
        if not (token := page.next_page_token):
            return found


class RawApi(Front):
    """The steps, each by the fewest calls that can take it."""

    def __init__(self, setting):
        self.api = Connect(setting.url, setting.token)

    def create(self):
        self.use(self.api.call("CreateSandbox").id)

    def use(self, sandbox):
        self.id = sandbox

    def destroy(self):
        self.api.call("DestroySandbox", sandbox=self.id)

    def once(self, line):
        return self.api.call("Run", cmd=line).stdout

    def run(self, line):
        return self.api.call("Run", sandbox=self.id, cmd=line).stdout

    def stream(self, line, *more, **fields):
        start = {"start": {"sandbox": self.id, "cmd": line, **fields}}
        return b"".join(event.output.data for event in self.api.stream("RunStream", start, *more))

    def feed(self, line, text):
        return self.stream(line, *({"stdin": piece} for piece in pieces(text.encode())))

    def terminal(self, line):
        return self.stream(line, terminal={"rows": 24, "columns": 80})

    def detach(self, line):
        process = self.api.call("Run", sandbox=self.id, cmd=line, detach=True).process
        return self.api.call("WaitProcess", process=process)

    def logs(self, process):
        return b"".join(it.chunk.data for it in self.api.stream("ReadLogs", {"process": process}))

    def code(self, code):
        return self.api.call("RunCode", sandbox=self.id, code=code).stdout

    def write(self, path, text):
        self.api.call("WriteFile", sandbox=self.id, path=path, text=text)

    def fetch(self, path):
        parts = self.api.stream("DownloadFiles", {"sandbox": self.id, "path": path})
        return [item for part in parts for item in part.items]

    def read(self, path):
        return b"".join(item.data for item in self.fetch(path))

    def list(self, path):
        return self.listing("ListFiles", {"sandbox": self.id, "path": path}, None, "files")

    def upload(self, local, path):
        items = [{"type": "FILE_TYPE_FOLDER"}]
        for each in sorted(Path(local).rglob("*")):
            items.append({"path": bytes(each.relative_to(local)), "type": "FILE_TYPE_FOLDER"})
            if each.is_file():
                items[-1] |= {"type": "FILE_TYPE_FILE", "data": each.read_bytes()}
        parts = ({"items": part} for part in pieces(items, ITEMS_A_MESSAGE))
        self.api.stream("UploadFiles", {"sandbox": self.id, "path": path}, *parts)

    def download(self, path, local):
        for item in self.fetch(path):
            place = Path(local, item.path.decode())
            if item.size:
                place.write_bytes(item.data)
            else:
                place.mkdir()

    def sync(self, local):
        """It has no such call. A first sync sends what this does."""
        self.upload(local, "/workspace")

    def restore(self, snapshot, name):
        self.api.call("CreateSandbox", name=name, settings={"snapshot": snapshot})

    def mount(self, volume, name):
        volumes = [{"name": volume, "path": "/mnt/data"}]
        self.api.call("CreateSandbox", name=name, settings={"volumes": volumes})

    def fork(self, count, labels):
        return self.api.call("ForkSandbox", sandbox=self.id, count=count, labels=labels).ids

    def allow(self, names):
        self.api.call("SetNetwork", sandbox=self.id, policy={"allow": names})

    def connect(self, port, line):
        requests = {"sandbox": self.id, "port": port}, {"data": line.encode(), "end": True}
        return b"".join(reply.data for reply in self.api.stream("ConnectPort", *requests))

    def adopt(self, archive, name):
        data = ({"data": piece} for piece in pieces(Path(archive).read_bytes()))
        self.api.stream("UploadTemplate", {"start": {"name": name}}, *data)

    def call(self, method, fields, words):
        """One call with plain fields. The words are the CLI's for the same."""
        self.api.call(method, **fields)

    def listing(self, method, fields, words, items):
        return pages(partial(self.api.call, method), fields, items)


class RawLogin(RawApi):
    """E2B's client runs each command in a login shell, so that is what it is compared with."""

    def run(self, line):
        return self.api.call("Run", sandbox=self.id, argv=["/bin/bash", "-l", "-c", line]).stdout
