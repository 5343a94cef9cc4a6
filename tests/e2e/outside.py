"""The public API as a stranger's gRPC client sees it, knowing only the protos."""

import configparser
import contextlib
import functools
import itertools
import queue
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from harness import BIN, PATIENCE, ROOT, eventually

numbers = itertools.count(1)


@functools.cache
def public_methods():
    """Every method of paddock.v1 by name, from protoc's descriptor set."""
    with tempfile.NamedTemporaryFile() as out:
        protos = (ROOT / "proto/paddock/v1").glob("*.proto")
        command = ["protoc", f"-I{ROOT}/proto", "--include_imports", f"-o{out.name}", *protos]
        subprocess.run(command, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    types = message_factory.MessageFactory(pool).GetMessages([file.name for file in files])
    return {
        method.name: SimpleNamespace(
            path=f"/{file.package}.{service.name}/{method.name}",
            request=types[method.input_type[1:]],
            reply=types[method.output_type[1:]],
            streams=method.server_streaming,
        )
        for file in files
        for service in file.service
        for method in service.method
    }


def documented_roles():
    """What docs/api.md says that each method needs."""
    text = (ROOT / "docs/api.md").read_text()
    return dict(re.findall(r"^\| `([A-Z]\w+)` \| ([a-z -]+) \|", text, re.M))


class Refusal(Exception):
    def __init__(self, error):
        self.code = error.code().name
        self.message = error.details()
        super().__init__(self.code, self.message)


class Call:
    """An iterator over replies. A stream's input stays open until the call is closed."""

    def __init__(self, channel, name, body, key):
        method = public_methods()[name]
        self.requests = queue.Queue()
        self.requests.put(json_format.ParseDict(body, method.request()))
        if not method.streams:
            self.requests.put(None)
        stub = channel.stream_stream(
            method.path, method.request.SerializeToString, method.reply.FromString
        )
        metadata = [("authorization", f"Bearer {key}")] if key else []
        self.replies = stub(iter(self.requests.get, None), metadata=metadata, timeout=PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.replies.cancel()
        self.requests.put(None)

    def __iter__(self):
        return self

    def __next__(self):
        try:
            return json_format.MessageToDict(next(self.replies))
        except grpc.RpcError as error:
            raise Refusal(error) from None


class Client:
    """One key at one server. Requests and replies are dicts, as in the JSON mapping."""

    def __init__(self, url, key, ca=None):
        self.url, self.key, self.ca = url, key, ca
        target, options = url.split("//")[1], [("grpc.enable_http_proxy", 0)]
        if ca:
            trust = grpc.ssl_channel_credentials(Path(ca).read_bytes())
            self.channel = grpc.secure_channel(target, trust, options)
        else:
            self.channel = grpc.insecure_channel(target, options)

    def open(self, method, /, **body):
        return Call(self.channel, method, body, self.key)

    def __call__(self, method, /, **body):
        """The first reply."""
        with self.open(method, **body) as call:
            return next(call)

    def outcome(self, method, /, **body):
        """("OK", the first reply), or the code and the message."""
        try:
            return "OK", self(method, **body)
        except Refusal as refusal:
            return refusal.code, refusal.message

    def new_key(self, role, **more):
        """A client with a new key, whose id is its `id`."""
        made = self("CreateKey", role="ROLE_" + role.upper().replace("-", "_"), **more)
        client = Client(self.url, made["secret"], self.ca)
        client.id, client.tenant = made["key"]["id"], made["key"]["tenant"]
        return client

    @contextlib.contextmanager
    def new_tenant(self, **more):
        """Gives the admin of a tenant that is deleted afterwards."""
        name = self("CreateTenant", name=f"outside-{next(numbers)}", **more)["name"]
        try:
            yield self.new_key("admin", tenant=name)
        finally:
            self.outcome("DeleteTenant", tenant=name, confirm=True)


def fetch(url, *options, prefix=()):
    """curl's exit status, and the response's status, HTTP version, Retry-After and body."""
    report = "%{stderr}%{response_code} %{http_version} %header{retry-after}"
    command = [*prefix, "curl", "-s", "--noproxy", "*", "-w", report, *options, url]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    status, version, retry_after = result.stderr.split(" ")
    return SimpleNamespace(
        exit=result.returncode,
        status=int(status),
        version=version,
        retry_after=retry_after,
        body=result.stdout,
    )


def settings_of(cluster, program):
    """The settings that one of the cluster's programs is running with."""
    words = Path(f"/proc/{cluster.pid(program)}/cmdline").read_text().split("\0")
    config = configparser.ConfigParser(interpolation=None)
    config.read(words[words.index("--config") + 1])
    return dict(config[config.sections()[0]])


class ApiServer:
    """One more paddock-api for a cluster. prefix is a command that ends by running it."""

    def __init__(self, cluster, prefix=(), **changes):
        config = cluster.scratch / f"api-{next(numbers)}.conf"
        self.log_path = config.with_suffix(".log")
        ports = {"listen": "127.0.0.1:0", "metrics_listen": "127.0.0.1:0"}
        settings = settings_of(cluster, "api") | ports | changes
        config.write_text("[api]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
        with self.log_path.open("w") as log:
            command = [*prefix, BIN / "paddock-api", "--config", config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait(PATIENCE)

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def address(self):
        def found():
            assert self.process.poll() is None, self.log
            return re.search(r'listening on (\S+)"', self.log)

        return eventually(found, "the API server to listen")[1]

    def failure(self):
        """Its log, once it has failed to start."""
        assert self.process.wait(PATIENCE) == 1
        return self.log
