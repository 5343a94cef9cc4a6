"""The firewall and the gateway against a client that does as it likes. Servers confirm denials."""

import base64
import contextlib
import hashlib
import itertools
import os
import signal
import socket
import ssl
import struct
import threading
from pathlib import Path

import pytest

from harness import eventually
from internet import DNS, NODE, TXT, Alias, Page
from stand import FULL, NONE, RESOLVER, Stand, gateway_of, hello, vector

zones = itertools.count()


@pytest.fixture(scope="module")
def stand(internet):
    with Stand(internet) as made:
        yield made


@pytest.fixture
def zone():
    return f"zone{next(zones)}.test"


def get(host, path="/", more=""):
    return f"GET {path} HTTP/1.1\r\nHost: {host}\r\n{more}\r\n".encode()


def read_until(connection, end):
    data = b""
    while not data.endswith(end):
        part = connection.recv(1)
        assert part, data
        data += part
    return data


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))


def fetch(connection, host, path="/", more=""):
    connection.sendall(get(host, path, more))
    read_until(connection, f"\r\n\r\n{host} {path}\n".encode())


def secure(connection, internet, name):
    return ssl.create_default_context(cafile=internet.ca).wrap_socket(
        connection, server_hostname=name
    )


def assert_reset(client, host, port, data=b""):
    with pytest.raises(ConnectionError), client.connect(host, port) as connection:
        connection.sendall(data)
        print(connection.recv(100))


def assert_cut(connection):
    with pytest.raises(ConnectionError), connection:
        read_all(connection)


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def greet(connection):
    connection.sendall(b"220 ready\r\n")
    echo(connection)


def assert_echoes(connection, data=b"hello"):
    connection.sendall(data)
    assert read_until(connection, data) == data


def greeted(client, host, port):
    connection = client.connect(host, port)
    assert read_until(connection, b"\n") == b"220 ready\r\n"
    return connection


def test_only_allowed_names_resolve_and_no_other_query_leaves(stand, internet, zone):
    allowed = [f"x.a.{zone}", f"y.x.a.{zone}"]
    others = [f"a.{zone}", f"xa.{zone}", f"a.{zone}.b.{zone}", f"no.a.{zone}"]
    internet.host(*allowed, *others)
    client = stand.client(f"*.a.{zone}", deny=[f"no.a.{zone}"])
    assert all(client.resolve(name.upper()) for name in allowed)
    assert not any(client.resolve(name) for name in [*others, f"missing.a.{zone}"])
    # A dot inside a label does not make a name end as the rule does.
    smuggled = client.query(f"x-a.{zone}").replace(b"x-a", b"x.a")
    assert client.datagram(RESOLVER, 53, smuggled)[3] & 0xF == 3
    with pytest.raises(OSError, match="No route"):
        client.datagram(DNS, 53, client.query(allowed[0]))
    assert_reset(client, DNS, 53)
    client.set()
    assert not client.resolve(f"data.b.{zone}") and not client.resolve(allowed[0])

    assert [name for name in internet.queries if zone in name] == [*allowed, f"missing.a.{zone}"]
    client.told(protocol="dns", name=f"data.b.{zone}", allowed=False, reason="allowlist")
    client.told(protocol="dns", name=f"no.a.{zone}", reason="deny list")
    client.told(protocol="udp", address=DNS, port=53, allowed=False)


def test_other_records_pass_for_allowed_names_and_large_ones_by_tcp(stand, internet, zone):
    internet.host(zone)
    internet.texts[zone] = [bytes([letter]) * 200 for letter in b"abcd"]
    client = stand.client(zone)
    assert client.datagram(RESOLVER, 53, client.query(zone, TXT))[2] & 2, "it is not truncated"
    with client.connect(RESOLVER, 53) as connection:
        connection.sendall(vector(2, client.query(zone, TXT)))
        assert b"a" * 200 in read_until(connection, b"d" * 200)
    asked = len(internet.queries)
    for ipv6_or_service in (28, 65):
        answer = client.datagram(RESOLVER, 53, client.query(zone, ipv6_or_service))
        assert (answer[3] & 0xF, answer[7]) == (0, 0)
    assert len(internet.queries) == asked


def test_an_alias_works_but_not_its_target_or_other_ports(stand, internet, zone):
    site = internet.host(f"cdn.{zone}").http().tcp(22, greet)
    internet.names[f"a.{zone}"] = Alias(f"cdn.{zone}")
    client = stand.client(f"a.{zone}")
    assert not client.resolve(f"cdn.{zone}")
    assert_reset(client, f"a.{zone}", 80, get(f"cdn.{zone}"))
    assert_reset(client, f"a.{zone}", 22)
    with pytest.raises(ConnectionRefusedError):
        client.connect(site.address, 22)
    assert site.saw_nothing()
    with client.connect(f"a.{zone}", 80) as connection:
        fetch(connection, f"a.{zone}")
    client.told(name=f"a.{zone}", port=22, allowed=False)
    client.told(address=site.address, port=22, reason="not on the allowlist")


def test_of_names_that_share_a_server_only_the_allowed_one_passes(stand, internet, zone):
    a, b = f"a.{zone}", f"b.{zone}"
    site, decoy = internet.host(a, b).web(), internet.host(f"decoy.{zone}").web()
    client = stand.client(a)
    for address in (a, site.address):
        assert_reset(client, address, 80, get(b))
        assert_reset(client, address, 80, get(site.address))
        assert_reset(client, address, 443, hello(b))
        assert_reset(client, address, 443, hello())
    assert site.saw_nothing()
    # Whatever address the guest gives, the gateway dials the name's own.
    for address in (a, site.address, decoy.address):
        with secure(client.connect(address, 443), internet, a) as connection:
            fetch(connection, a)
    with client.connect(decoy.address, 80) as connection:
        fetch(connection, a, "/first")
        connection.sendall(get(b, "/second"))
        assert_cut(connection)
    assert [request.path for request in site.requests] == ["/", "/", "/", "/first"]
    assert decoy.saw_nothing()
    client.told(protocol="tls", name=a, address=site.address, port=443, allowed=True)
    client.told(protocol="http", name=b, allowed=False)


def test_odd_openings_are_no_way_round(stand, internet, zone):
    a, b = f"a.{zone}", f"b.{zone}"
    site = internet.host(a, b).web()
    client = stand.client(a)
    for opening in (
        hello(a, b),
        hello(a, extension=b"\xfe\x0d" + vector(2, bytes(40))),
        b"\x80\x2e\x01\x03\x01" + bytes(43),
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        get(a, f"http://{b}/"),
        get(a, more=f"Host: {b}\r\n"),
    ):
        for port in (80, 443):
            assert_reset(client, a, port, opening)
    assert site.saw_nothing()
    client.told(protocol="tls", name=a, reason="ECH")


class Socket(Page):
    def do_GET(self):
        if self.path != "/socket":
            return super().do_GET()
        self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n")
        echo(self.connection)


def test_only_the_server_can_end_http(stand, internet, zone):
    site = internet.host(zone).http(Socket)
    client = stand.client(zone)
    upgrade = "Connection: Upgrade\r\nUpgrade: {}\r\n".format
    with client.connect(zone, 80) as connection:
        fetch(connection, zone, "/h2", upgrade("h2c"))
        connection.sendall(get(zone, "/socket", upgrade("websocket")))
        assert b" 101 " in read_until(connection, b"\r\n\r\n")
        assert_echoes(connection, b"\x81\x02hi")
    with client.connect(zone, 80) as connection:
        connection.sendall(get(zone, "/plain", upgrade("websocket")) + get(f"b.{zone}", "/behind"))
        assert_cut(connection)
    offered = [(request.path, request.headers["Upgrade"]) for request in site.requests]
    assert offered == [("/h2", None), ("/socket", "websocket"), ("/plain", "websocket")]


def test_a_server_may_ask_for_a_second_hello(stand, internet, zone):
    site = internet.host(zone)
    choosy = site.tls()
    choosy.set_ecdh_curve("secp384r1")
    site.http(Page, 443, choosy)
    with secure(stand.client(zone).connect(zone, 443), internet, zone) as connection:
        fetch(connection, zone)


def test_other_ports_work_for_allowed_names_whoever_speaks_first(stand, internet, zone):
    a, b = f"a.{zone}", f"b.{zone}"
    site = internet.host(a, b).tcp(25, greet).http(Page, 8080)
    client = stand.client(f"{a}:25", f"{a}:8080", b)
    with greeted(client, a, 25) as connection:
        assert_echoes(connection, b"no line end")
    with client.connect(site.address, 8080) as connection:
        fetch(connection, a)
    assert_reset(client, b, 25)
    assert_reset(client, a, 80, get(a))
    assert_reset(client, a, 8080, get(b))
    assert_reset(client, site.address, 26)
    assert site.connections.count(25) == len(site.requests) == 1


def test_large_transfers_arrive_whole_in_both_directions_after_a_half_close(stand, internet, zone):
    data = os.urandom(1 << 20) * 24

    def digest_then_send(connection):
        connection.sendall(hashlib.sha256(read_all(connection)).digest() + data)

    class Upload(Page):
        def do_POST(self):
            self.reply(hashlib.sha256(self.rfile.read(len(data))).hexdigest().encode())

    internet.host(zone).tcp(9, digest_then_send).http(Upload)
    client = stand.client(f"{zone}:9", zone, bytes_per_second=1 << 40)
    with client.connect(zone, 9) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        assert read_all(connection) == hashlib.sha256(data).digest() + data
    with client.connect(zone, 80) as connection:
        head = get(zone, more=f"Content-Length: {len(data)}\r\n").replace(b"GET", b"POST")
        connection.sendall(head + data)
        read_until(connection, hashlib.sha256(data).hexdigest().encode())
        fetch(connection, zone)


def test_addresses_and_ranges(stand, internet, zone):
    inside, denied = (internet.host(f"{name}.{zone}").tcp(22, greet).http() for name in "ab")
    client = stand.client("203.0.113.0/24", deny=[denied.address, f"no.{zone}"])
    greeted(client, inside.address, 22).close()
    with client.connect(inside.address, 80) as connection:
        fetch(connection, f"any.{zone}")
    assert_reset(client, inside.address, 80, get(f"no.{zone}"))
    assert_reset(client, denied.address, 22)
    client.set(f"{inside.address}:80", f"b.{zone}", deny=[denied.address])
    assert_reset(client, inside.address, 22)
    assert_reset(client, f"b.{zone}", 80, get(f"b.{zone}"))
    assert denied.saw_nothing() and inside.connections == [22, 80]
    assert not client.resolve(f"a.{zone}")


def test_a_name_that_leads_to_a_shut_range_is_refused_whenever_it_does(stand, internet, zone):
    public, private = internet.host(zone).http(), internet.host(private=True).http()
    internet.names[f"now.{zone}"] = private.address
    client = stand.client(zone, f"now.{zone}")
    assert_reset(client, f"now.{zone}", 80, get(f"now.{zone}"))
    cached = client.resolve(zone)
    with client.connect(cached, 80) as early:
        fetch(early, zone)
        internet.names[zone] = private.address

        def is_refused():
            with contextlib.suppress(ConnectionError), client.connect(cached, 80) as connection:
                return fetch(connection, zone)
            return True

        eventually(is_refused, "the TTL to pass")
        # Neither an open connection nor a cached address ends with the TTL.
        fetch(early, zone)
    assert private.saw_nothing()
    client.told(name=zone, address=private.address, reason="private")
    internet.names[zone] = f"{private.address} {public.address}"
    eventually(lambda: not is_refused())
    assert private.saw_nothing()
    client.set(f"now.{zone}", reachable=["10.99.0.0/24"])
    with client.connect(f"now.{zone}", 80) as connection:
        fetch(connection, f"now.{zone}")


def test_full_carries_tcp_and_udp_but_not_to_what_is_shut(stand, internet, zone):
    site = internet.host(zone).tcp(22, greet).udp(443)
    private = internet.host(f"in.{zone}", private=True).tcp(22, greet).udp(443)
    machine = internet.host().tcp(22, greet).udp(443)
    stand.configure(cluster_addresses=[machine.address])
    client, other = stand.client(mode=FULL, deny=[f"no.{zone}"]), stand.client(mode=FULL)
    assert client.resolve(zone) == site.address
    assert client.resolve(f"in.{zone}") != private.address and not client.resolve(f"no.{zone}")
    greeted(client, zone, 22).close()
    for data in (b"", b"small", os.urandom(5000)):
        assert client.datagram(site.address, 443, data) == data
    with pytest.raises(ConnectionRefusedError):
        client.datagram(site.address, 444, b"nobody")

    with internet.on_node():
        on_node = socket.create_server((NODE, 22))
    with on_node, other.socket() as neighbour:
        neighbour.bind(("", 22))
        neighbour.listen()
        client.set(mode=FULL, reachable=["198.51.100.0/24", "203.0.113.0/24"])
        shut = [private.address, client.resolve(f"in.{zone}"), machine.address, NODE]
        for address in (*shut, other.address, client.node):
            assert_reset(client, address, 22)
            with pytest.raises(OSError, match="No route"):
                client.datagram(address, 443, b"hello")
        for listener in (on_node, neighbour):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()
    assert private.saw_nothing() and machine.saw_nothing()
    client.told(address=NODE, protocol="udp", reason="address of the node")
    client.told(address=other.address, protocol="tcp", reason="a sandbox")

    client.set(mode=FULL, reachable=[machine.address])
    assert_reset(client, machine.address, 22)
    client.set(mode=FULL, reachable=[f"{machine.address}:22"])
    greeted(client, machine.address, 22).close()
    stand.configure()


def test_udp_and_icmp_are_refused_at_once_with_a_reason(stand, internet, zone):
    site = internet.host(zone).udp(443).tcp(22, greet)
    ping = struct.pack("!BBHHH", 8, 0, 0xF7FF, 0, 0)
    for mode, reason in ((NONE, "no network"), (2, "mode full")):
        client = stand.client(zone, site.address, mode=mode)
        with pytest.raises(OSError, match="No route"):
            client.datagram(site.address, 443, b"quic")
        with client.socket(socket.SOCK_RAW, socket.IPPROTO_ICMP) as raw:
            raw.sendto(ping, (site.address, 0))
            assert raw.recv(100)[20:22] == bytes([3, 13])
        client.told(protocol="udp", port=443, reason=reason)
        client.told(protocol="icmp", address=site.address, allowed=False)
    client.set(mode=NONE)
    with pytest.raises(OSError, match="No route"):
        client.resolve(zone)
    client.told(protocol="dns", name=zone, reason="no network")
    assert site.saw_nothing() and zone not in internet.queries


def test_a_guest_cannot_borrow_anothers_policy(stand, internet, zone):
    site = internet.host(zone).udp(7)
    thief, owner = stand.client(zone), stand.client(mode=FULL)
    with thief.socket(socket.SOCK_DGRAM) as udp:
        udp.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
        udp.bind((owner.address, 0))
        udp.sendto(b"stolen", (site.address, 7))
    owner.datagram(site.address, 7, b"own")
    assert site.datagrams == [b"own"]


def test_a_change_cuts_what_it_no_longer_allows_and_nothing_else(stand, internet, zone):
    a, b = f"a.{zone}", f"b.{zone}"
    ended = threading.Event()

    def pour(connection):
        with contextlib.suppress(ConnectionError):
            while True:
                connection.sendall(bytes(1 << 16))
        ended.set()

    internet.host(a).tcp(9, pour)
    site = internet.host(b).tcp(22, greet).udp(7)
    client = stand.client(mode=FULL)
    kept, bare = greeted(client, b, 22), greeted(client, internet.host().tcp(22, greet).address, 22)
    with client.socket(socket.SOCK_DGRAM) as udp:
        udp.connect((site.address, 7))
        assert_echoes(udp, b"1")
        client.set(f"{a}:9", f"{b}:22")
        udp.send(b"2")
        with pytest.raises(OSError, match="No route"):
            udp.recv(1)
    assert_cut(bare)
    download = client.connect(a, 9)
    assert download.recv(1)
    client.set(f"{b}:22")
    assert_cut(download)
    assert ended.wait(20) and site.datagrams == [b"1"]
    client.told(name=a, port=9, reason="cut: not on the allowlist")
    assert_echoes(kept)

    # The slot's next sandbox inherits nothing, even with the same policy.
    stand.apply(client.slot, "sb-next", f"{b}:22")
    assert_cut(kept)
    with pytest.raises(RuntimeError):
        stand.apply(client.slot, "sb-next", "not an entry")
    with pytest.raises(ConnectionRefusedError):
        client.connect(site.address, 443)


def test_connections_and_bandwidth_are_limited_for_each_sandbox(stand, internet, zone):
    internet.host(zone).tcp(22, greet)
    client, other = (stand.client(f"{zone}:22", connections_max=2) for _ in range(2))
    with greeted(client, zone, 22) as first, greeted(client, zone, 22):
        assert_reset(client, zone, 22)
        client.told(name=zone, reason="as many connections")

        # At this rate the bytes need an hour.
        client.set(f"{zone}:22", bytes_per_second=20)
        first.sendall(bytes(1 << 16))
        with greeted(other, zone, 22) as unhindered:
            assert_echoes(unhindered, b"x" * 500 + b"y")
        first.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            assert len(first.recv(1 << 16)) <= 1 << 13
    client.set(mode=NONE)


def test_stalled_connections_hold_up_nobody_and_lose_nothing(stand, internet, zone):
    data = os.urandom(1 << 20)
    internet.host(zone).tcp(9, lambda connection: connection.sendall(data)).tcp(22, greet)
    slow, other = stand.client(f"{zone}:9"), stand.client(f"{zone}:22")
    address = slow.resolve(zone)
    stalled = [slow.connect(address, 9) for _ in range(100)]
    with greeted(other, zone, 22) as connection:
        assert_echoes(connection)
    for connection in reversed(stalled):
        with connection:
            assert read_all(connection) == data


def test_urgent_data_does_not_wedge_a_connection(stand, internet, zone):
    internet.host(zone).tcp(23, greet)
    with greeted(stand.client(f"{zone}:23"), zone, 23) as connection:
        assert_echoes(connection, b"before\n")
        connection.send(b"!", socket.MSG_OOB)
        assert_echoes(connection, b"after")


def test_a_flood_of_refusals_is_told_of_within_bounds(stand, zone):
    flooder, quiet = stand.client(zone), stand.client(zone)
    for number in range(900):
        assert not flooder.resolve(f"n{number}.{zone}")
    quiet.resolve(f"one.{zone}")
    quiet.told(name=f"one.{zone}")

    def counts():
        return [1 + event.repeats for event in stand.events if event.sandbox == flooder.sandbox]

    eventually(lambda: sum(counts()) == 900, "each refusal to be counted")
    assert max(counts()) > 1


def test_the_upstream_proxy_gets_the_checked_address_or_else_is_trusted(stand, internet, zone):
    site = internet.host(zone).tcp(22, greet).udp(7)
    internet.host(f"in.{zone}", private=True)
    heads = []

    def tunnel(connection):
        heads.append(read_until(connection, b"\r\n\r\n").decode())
        if ":23 " in heads[-1]:
            return connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
        connection.sendall(b"HTTP/1.1 200 Connected\r\n\r\n220 ready\r\n")
        echo(connection)

    internet.host(f"proxy.{zone}", private=True).tcp(3128, tunnel)
    url = f"http://me:p%40ss@proxy.{zone}:3128"
    client = stand.client(mode=FULL)
    stand.configure(upstream_proxy=url)
    with greeted(client, zone, 22) as connection:
        assert_echoes(connection)
    assert_reset(client, zone, 23)
    client.told(port=23, reason="proxy: it answered 403")
    with pytest.raises(OSError, match="No route"):
        client.datagram(site.address, 7, b"direct")
    stand.configure(upstream_proxy=url, proxy_resolves=True)
    greeted(client, f"unknown.{zone}", 22).close()
    assert_reset(client, f"in.{zone}", 22)
    stand.configure()
    targets = [f"{site.address}:22", f"{site.address}:23", f"unknown.{zone}:22"]
    assert [head.split()[1] for head in heads] == targets and site.saw_nothing()
    assert f"Proxy-Authorization: Basic {base64.b64encode(b'me:p@ss').decode()}\r\n" in heads[0]


def test_the_gateway_is_confined(stand):
    process = Path(f"/proc/{gateway_of(stand.process.pid)}")
    status = dict(line.split(":\t") for line in (process / "status").read_text().splitlines())
    assert "0" not in (status["Uid"] + " " + status["Gid"] + " " + status["Groups"]).split()
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    assert {path.name for path in (process / "root").iterdir()} <= {"dev", "etc", "run", "usr"}
    assert (process / "environ").stat().st_uid == 0, "it can be traced, or dump its memory"


def test_nothing_passes_while_the_gateway_is_dead_and_all_does_after(stand, internet, zone):
    site = internet.host(zone).tcp(22, greet)
    client = stand.client(f"{zone}:22")
    cached = client.resolve(zone)
    connection = greeted(client, cached, 22)
    # While the node is stopped, it starts no new gateway.
    stand.process.send_signal(signal.SIGSTOP)
    try:
        os.kill(gateway_of(stand.process.pid), signal.SIGKILL)
        assert_cut(connection)
        assert_reset(client, cached, 22)
        assert_reset(client, site.address, 22)
        assert site.connections == [22]
    finally:
        stand.process.send_signal(signal.SIGCONT)

    def is_back():
        with contextlib.suppress(ConnectionError), greeted(client, cached, 22):
            return True

    eventually(is_back, "a new gateway")
