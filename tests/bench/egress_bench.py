"""The gateway beside Squid and a direct connection, with a plain client in the guest's place.

Usage: tests/bench/run egress [MIB [SANDBOXES]]
"""

import contextlib
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import time

from census import cpu_seconds
from harness import eventually
from internet import DNS, NODE, ROUTER, Internet
from measure import p99, report
from network import ip
from stand import NONE, Stand, gateway_of, hello

MIB, SANDBOXES = map(int, sys.argv[1:] + ["2048", "1000"][len(sys.argv) - 1:])
CONNECTIONS, TRANSFERS, CHANGES = 2000, 5, 500
NAME, PEER, SQUID_PORT = "bench.test", "198.51.100.3", 3128
# Nothing is decrypted on any path, so the two ends need only begin as TLS does.
HELLO, ANSWER = hello(NAME), b"\x16\3\3\0\x26" + bytes(38)
POLICY = [NAME, *(f"*.site{number}.test" for number in range(19))]

SQUID_SETTINGS = f"""
http_port {NODE}:{SQUID_PORT}
dns_nameservers {DNS}
acl allowed dstdomain -n {NAME}
http_access allow allowed
cache deny all
access_log none
cache_log /dev/null
pid_filename none
pinger_enable off
visible_hostname bench
shutdown_lifetime 0 seconds
"""


def serve(listener):
    """After the answer, sends as many MiB as the client asks for."""
    block = os.memfd_create("block")
    os.write(block, os.urandom(1 << 20))
    while True:
        with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
            connection.recv(len(HELLO), socket.MSG_WAITALL)
            connection.sendall(ANSWER)
            for _ in range(int.from_bytes(connection.recv(4), "big")):
                sent = 0
                while sent < 1 << 20:
                    sent += os.sendfile(connection.fileno(), block, sent, (1 << 20) - sent)


class Path:
    def __init__(self, inside, to, tunnel=False):
        self.inside, self.to, self.tunnel = inside, to, tunnel

    def open(self):
        """A connection on which the server has answered, and the milliseconds that that took."""
        with self.inside():
            connection = socket.socket()
        connection.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
        started = time.perf_counter()
        connection.connect(self.to)
        if self.tunnel:
            connection.sendall(f"CONNECT {NAME}:443 HTTP/1.1\r\nHost: {NAME}\r\n\r\n".encode())
            assert b" 200 " in connection.recv(1000)
        connection.sendall(HELLO)
        assert connection.recv(len(ANSWER), socket.MSG_WAITALL) == ANSWER
        return connection, (time.perf_counter() - started) * 1000

    def connect_ms(self):
        connection, took = self.open()
        connection.close()
        return took

    def mib_per_second(self):
        buffer, received = bytearray(1 << 20), 0
        with self.open()[0] as connection:
            started = time.perf_counter()
            connection.sendall(MIB.to_bytes(4, "big"))
            while count := connection.recv_into(buffer):
                received += count
            assert received == MIB << 20
            return MIB / (time.perf_counter() - started)


@contextlib.contextmanager
def squid(internet):
    settings = internet.folder / "squid.conf"
    settings.write_text(SQUID_SETTINGS)

    def listens():
        with internet.on_node(), socket.socket() as probe:
            return probe.connect_ex((NODE, SQUID_PORT)) == 0

    command = ["squid", "-N", "-n", f"bench{os.getpid()}", "-f", settings]
    with subprocess.Popen([*internet.network.prefix(NODE), *command]) as process:
        try:
            eventually(listens, "Squid")
            yield process
        finally:
            process.terminate()


def in_turns(measure, paths, rounds):
    """Each path's samples. The first round only warms up."""
    return zip(*[[measure(path) for path in paths] for _ in range(rounds + 1)][1:])


def row(work, ours, direct="-", peer="-", **ratios):
    verdict = ", ".join(f"{key} {value:.2f}" for key, value in ratios.items())
    return {"work": work, "gateway": ours, "direct": direct, "squid": peer, "ratios": verdict}


def traffic_rows(paths, *relays):
    samples = list(in_turns(Path.connect_ms, paths, CONNECTIONS))
    medians, tails = ([round(pick(one), 3) for one in samples] for pick in (statistics.median, p99))
    before = [cpu_seconds([pid]) for pid in relays]
    ours, direct, peer = (
        round(statistics.median(one)) for one in in_turns(Path.mib_per_second, paths, TRANSFERS)
    )
    gib = MIB * (TRANSFERS + 1) / 1024
    cpu = [round((cpu_seconds([pid]) - was) / gib, 3) for pid, was in zip(relays, before)]
    return [
        row("new connection, median ms", *medians, added_ms=medians[0] - medians[1]),
        row("new connection, p99 ms", *tails),
        row("download, MiB/s", ours, direct, peer, of_direct=ours / direct, of_squid=ours / peer),
        row("CPU seconds a GiB", cpu[0], peer=cpu[1], of_squid=cpu[0] / cpu[1]),
    ]


def apply_ms(stand):
    """From no network to an allowlist, which changes both the firewall and the gateway."""
    stand.apply(0, "sb-0", mode=NONE)
    return stand.apply(0, "sb-0", *POLICY) / 1000


def policy_rows(internet, lonely):
    with Stand(internet) as crowded:
        for slot in range(SANDBOXES):
            crowded.apply(slot, f"sb-{slot}", *POLICY)
        alone, among = map(statistics.median, in_turns(apply_ms, [lonely, crowded], CHANGES))
    return [
        row("policy, 1 sandbox, median ms", round(alone, 3)),
        row(f"policy, {SANDBOXES} sandboxes, median ms", round(among, 3), of_one=among / alone),
    ]


def main():
    with Internet() as internet, Stand(internet) as stand, squid(internet) as peer:
        version = subprocess.check_output(["squid", "-v"], text=True).split()[3]
        address, network = internet.host(NAME).address, internet.network
        with network.living_on(ROUTER):
            listener = socket.create_server((address, 443))
        listener.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
        server = multiprocessing.get_context("spawn").Process(target=serve, args=(listener,))
        server.daemon = True
        server.start()
        network.add_machine(PEER)
        ip("-n", network.path(PEER).name, "route", "add", address, "via", ROUTER)
        client = stand.client(*POLICY, bytes_per_second=1 << 40)
        paths = [
            Path(client.inside, (client.resolve(NAME), 443)),
            Path(lambda: network.living_on(PEER), (address, 443)),
            Path(lambda: network.living_on(PEER), (NODE, SQUID_PORT), tunnel=True),
        ]
        rows = traffic_rows(paths, gateway_of(stand.process.pid), peer.pid)
        report("egress", rows + policy_rows(internet, stand), squid=version)


if __name__ == "__main__":
    main()
