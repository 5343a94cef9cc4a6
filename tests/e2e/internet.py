"""A small Internet with no route out: a DNS server, and hosts that record all that they see.

    site = internet.host("a.test").web()     # HTTP on 80 and HTTPS on 443, under internet.ca
    online.sh(name, "curl http://a.test/x")
    assert [request.path for request in site.requests] == ["/x"]

Tests share it, so each gives its hosts names of its own.
"""

import http.server
import itertools
import os
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import tempfile
import threading
from collections import namedtuple
from pathlib import Path

from harness import Cluster
from network import Network, ip

NODE = "198.51.100.1"
ROUTER = "198.51.100.2"
DNS = "203.0.113.254"
# The first is kept for documentation, and counts as public.
PUBLIC, PRIVATE = "203.0.113", "10.99.0"

A, CNAME, TXT = 1, 5, 16
Alias = namedtuple("Alias", "target")
Request = namedtuple("Request", "method path headers")


class Page(http.server.BaseHTTPRequestHandler):
    """Answers "HOST PATH". Handlers that derive from it have their requests recorded too."""

    protocol_version = "HTTP/1.1"

    def parse_request(self):
        parsed = super().parse_request()
        if parsed:
            self.server.host.requests.append(Request(self.command, self.path, self.headers))
        return parsed

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for key, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(key.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.reply(f"{self.headers['Host']} {self.path}\n".encode())

    def log_message(self, *message):
        pass


class TcpServer(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    block_on_close = False
    request_queue_size = 1024
    tls = None

    def process_request(self, request, peer):
        self.host.connections.append(self.server_address[1])
        super().process_request(request, peer)

    def finish_request(self, request, peer):
        request.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
        try:
            with self.tls.wrap_socket(request, server_side=True) if self.tls else request as ready:
                self.RequestHandlerClass(ready, peer, self)
        except OSError:
            # Tests cut connections on purpose.
            pass


class Host:
    """`connections` has the port of each TCP connection, and `datagrams` the bytes of each."""

    def __init__(self, internet, address, names):
        self.internet, self.address, self.names = internet, address, names
        self.connections, self.datagrams, self.requests = [], [], []

    def saw_nothing(self):
        return not self.connections and not self.datagrams

    def listen(self, kind, port, handler, tls=None):
        with self.internet.network.living_on(ROUTER):
            server = kind((self.address, port), handler)
        server.host, server.tls = self, tls
        self.internet.servers.append(server)
        # It ends with the process, so it need never wake to look for a stop.
        threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
        return self

    def tls(self, *names):
        """A server's context, with a certificate for these names or else the host's own."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.internet.issue(names or self.names))
        return context

    def http(self, handler=Page, port=80, tls=None):
        return self.listen(TcpServer, port, handler, tls)

    def web(self, handler=Page):
        return self.http(handler).http(handler, 443, self.tls())

    def tcp(self, port, serve, tls=None):
        """serve(connection) has a thread of its own."""
        return self.listen(TcpServer, port, lambda connection, *_: serve(connection), tls)

    def udp(self, port, answer=lambda datagram: datagram):
        def handle(request, peer, server):
            self.datagrams.append(request[0])
            request[1].sendto(answer(request[0]), peer)

        return self.listen(socketserver.UDPServer, port, handle)


def wire_name(name):
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


class Internet:
    """`names` gives each an address, an Alias, or a function that is called for every query.

    `queries` has the name of each query that the DNS server got. TTLs are 1 s.
    """

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="paddock-net-", dir="/var/tmp"))
        self.folder.chmod(0o755)
        self.network = Network(self.folder.name)
        self.names, self.texts, self.queries, self.servers = {}, {}, [], []
        self.numbers = itertools.count(1)
        self.ca = self.folder / "ca.pem"

    def __enter__(self):
        node, router = (self.network.path(machine).name for machine in (NODE, ROUTER))
        for machine in (NODE, ROUTER):
            self.network.add_machine(machine)
        for subnet in (PUBLIC, PRIVATE):
            ip("-n", router, "route", "add", "local", f"{subnet}.0/24", "dev", "lo")
            ip("-n", node, "route", "add", f"{subnet}.0/24", "via", ROUTER)
        self.openssl("ca", "-subj", "/CN=Test CA", "-addext", "keyUsage=critical,keyCertSign")
        Host(self, DNS, ()).udp(53, self.answer).tcp(53, self.answer_stream)
        return self

    def __exit__(self, *exception):
        for server in self.servers:
            server.socket.close()
        self.network.close()
        shutil.rmtree(self.folder)

    def host(self, *names, private=False):
        """A new address, to which these names lead. Nothing listens there yet."""
        address = f"{PRIVATE if private else PUBLIC}.{next(self.numbers)}"
        self.names.update(dict.fromkeys(names, address))
        return Host(self, address, names)

    def openssl(self, stem, *options):
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        files = ["-keyout", f"{stem}.key", "-out", f"{stem}.pem"]
        subprocess.run(
            [*new.split(), *files, *options], cwd=self.folder, capture_output=True, check=True
        )

    def issue(self, names):
        """The path of a file with a new key and its certificate."""
        stem = os.urandom(8).hex()
        extensions = [
            "basicConstraints=CA:FALSE",
            "subjectAltName=" + ",".join(f"DNS:{name}" for name in names),
        ]
        options = ["-subj", f"/CN={names[0]}", "-CA", "ca.pem", "-CAkey", "ca.key"]
        self.openssl(stem, *options, *(part for one in extensions for part in ("-addext", one)))
        both = self.folder / stem
        both.write_text(both.with_suffix(".pem").read_text() + both.with_suffix(".key").read_text())
        return both

    def records(self, name, kind):
        value = self.names[name]
        if isinstance(value, Alias):
            return [(name, CNAME, wire_name(value.target)), *self.records(value.target, kind)]
        if kind == TXT:
            return [(name, TXT, bytes([len(text)]) + text) for text in self.texts.get(name, ())]
        addresses = (value() if callable(value) else value).split() if kind == A else ()
        return [(name, A, socket.inet_aton(address)) for address in addresses]

    def answer(self, query, room=512):
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1:at + 1 + size].decode().lower())
            at += 1 + size
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, at + 1)
        self.queries.append(name)
        records = self.records(name, kind) if name in self.names else []
        body = b"".join(
            wire_name(owner) + struct.pack("!HHIH", type, 1, 1, len(data)) + data
            for owner, type, data in records
        )
        flags = 0x8180 if name in self.names else 0x8183
        if at + 5 + len(body) > room:
            flags, records, body = flags | 0x200, [], b""
        header = query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0)
        return header + query[12:at + 5] + body

    def answer_stream(self, connection):
        while size := connection.recv(2, socket.MSG_WAITALL):
            query = connection.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL)
            answer = self.answer(query, 0xFFFF)
            connection.sendall(len(answer).to_bytes(2, "big") + answer)

    def on_node(self):
        """A block in which this thread, and what it starts, is on the node's machine."""
        return self.network.living_on(NODE)


class OnlineCluster(Cluster):
    """A cluster on the Internet's node machine, from which no real host can be reached."""

    def __init__(self, internet):
        super().__init__()
        self.internet = internet

    def cli(self, *args, **options):
        with self.internet.on_node():
            return super().cli(*args, **options)

    def spawn(self, *args, **options):
        with self.internet.on_node():
            return super().spawn(*args, **options)

    def api(self, *args, **options):
        with self.internet.on_node():
            return super().api(*args, **options)
