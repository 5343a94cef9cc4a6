"""A firewall and gateway with plain sockets in the guests' place: quick, and free to misbehave."""

import base64
import itertools
import os
import queue
import socket
import struct
import subprocess
import threading
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory

from harness import PATIENCE, ROOT, eventually
from internet import DNS, NODE, A, wire_name

RESOLVER = "100.64.0.1"
NONE, ALLOWLIST, FULL = 1, 2, 3


def message_types():
    files = descriptor_pb2.FileDescriptorSet.FromString(
        (ROOT / "build/proto/paddock.desc").read_bytes()
    )
    factory = message_factory.MessageFactory()
    for file in files.file:
        factory.pool.Add(file)
    found = factory.GetMessages(["paddock/cluster/v1/egress.proto"])
    return found["paddock.cluster.v1.GatewayOrder"], found["paddock.cluster.v1.EgressEvent"]


def vector(width, data):
    return len(data).to_bytes(width, "big") + data


def hello(*names, extension=b""):
    listed = (b"\0\0" + vector(2, vector(2, b"\0" + vector(2, name.encode()))) for name in names)
    body = b"\3\3" + bytes(32) + b"\0\0\2\x13\1\1\0" + vector(2, b"".join(listed) + extension)
    return b"\x16\3\1" + vector(2, b"\1" + vector(3, body))


def gateway_of(parent):
    """The pid of that process's gateway, or None."""
    lists = Path(f"/proc/{parent}/task").glob("*/children")
    for child in (pid for path in lists for pid in path.read_text().split()):
        if Path(f"/proc/{child}/comm").read_text() == "paddock-gateway\n":
            return int(child)


class Stand:
    """On the Internet's node machine. `events` has all that the gateway has told of."""

    def __init__(self, internet):
        self.network = internet.network
        self.Order, self.Event = message_types()
        self.events, self.answers, self.slots = [], queue.Queue(), itertools.count()
        mark = f"stand-{os.urandom(4).hex()}"
        self.namespace = f"paddock-{mark}"
        command = [*self.network.prefix(NODE), ROOT / "build/tests/stand/gateway-stand", mark]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        self.process = subprocess.Popen(command, **pipes)
        threading.Thread(target=self.listen, daemon=True).start()

    def __enter__(self):
        self.configure()
        return self

    def __exit__(self, *exception):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0

    def listen(self):
        for line in self.process.stdout:
            kind, rest = line.decode().rstrip("\n").split(" ", 1)
            if kind == "event":
                self.events.append(self.Event.FromString(base64.b64decode(rest)))
            else:
                self.answers.put(rest.split(" ", 1))
        self.answers.put((0, "the stand has ended"))

    def order(self, **order):
        """Returns the microseconds that it took."""
        self.process.stdin.write(base64.b64encode(self.Order(**order).SerializeToString()) + b"\n")
        self.process.stdin.flush()
        took, failure = self.answers.get(timeout=PATIENCE)
        if failure:
            raise RuntimeError(failure)
        return int(took)

    def configure(self, **settings):
        self.order(config={"dns": [DNS]} | settings)

    def apply(self, slot, sandbox, *allow, mode=ALLOWLIST, **more):
        egress = {"sandbox": sandbox, "mode": mode, "allow": allow} | more
        return self.order(slot={"number": slot, "egress": egress})

    def client(self, *allow, **policy):
        return Client(self, next(self.slots), *allow, **policy)


class Client:
    """A namespace on a veth that has the name and the addresses of a slot's tap."""

    def __init__(self, stand, slot, *allow, **policy):
        self.stand, self.slot, self.sandbox = stand, slot, f"sb-{slot}"
        self.machine = f"{stand.namespace}-{slot}"
        self.node, self.address = (
            socket.inet_ntoa(struct.pack("!I", 0x64400002 + 2 * slot + end)) for end in (0, 1)
        )
        self.set(*allow, **policy)
        own, tap = stand.network.add_namespace(self.machine), f"tap{slot}"
        # A tap takes long to delete.
        self.script(
            stand.namespace,
            f"link set {tap} down name old{slot}",
            f"link add {tap} up type veth peer eth0 netns {own}",
            f"address add {self.node}/31 dev {tap}",
        )
        self.script(
            own,
            f"address add {self.address}/31 dev eth0",
            "link set eth0 up",
            f"route add default via {self.node}",
        )

    @staticmethod
    def script(namespace, *lines):
        subprocess.run(["ip", "-n", namespace, "-b", "-"], input="\n".join(lines), text=True,
                       check=True)

    def set(self, *allow, **policy):
        self.stand.apply(self.slot, self.sandbox, *allow, **policy)

    def inside(self):
        return self.stand.network.living_on(self.machine)

    def socket(self, *kind):
        with self.inside():
            made = socket.socket(socket.AF_INET, *kind)
        made.settimeout(PATIENCE)
        return made

    def datagram(self, address, port, data):
        """The reply."""
        with self.socket(socket.SOCK_DGRAM) as udp:
            udp.connect((address, port))
            udp.send(data)
            return udp.recv(0xFFFF)

    @staticmethod
    def query(name, kind=A):
        header = struct.pack("!6H", 7, 0x100, 1, 0, 0, 0)
        return header + wire_name(name) + struct.pack("!HH", kind, 1)

    def resolve(self, name):
        """Its last address, or None if there is no such name."""
        answer = self.datagram(RESOLVER, 53, self.query(name))
        assert answer[3] & 0xF in (0, 3)
        return socket.inet_ntoa(answer[-4:]) if answer[7] else None

    def connect(self, host, port):
        address = host if host[0].isdigit() else self.resolve(host)
        connection = self.socket()
        connection.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
        try:
            connection.connect((address, port))
        except OSError:
            connection.close()
            raise
        return connection

    def told(self, **fields):
        """Waits for an event of this sandbox's. `reason` need only be a part of it."""
        part = fields.pop("reason", "")
        fields["sandbox"] = self.sandbox

        def find():
            same = (e for e in self.stand.events if all(getattr(e, k) == fields[k] for k in fields))
            return next((event for event in same if part in event.reason), None)

        return eventually(find, f"an event with {fields} and the reason {part!r}", 20)
