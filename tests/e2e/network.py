"""Machines as network namespaces, joined by a bridge in one more. None has a route out."""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

SUBNET = "10.77.0"
CLONE_NEWNET = 0x40000000


def ip(*args):
    subprocess.check_call(["ip", *args])


def enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


class Network:
    """A machine is known by its address."""

    def __init__(self, mark):
        self.mark = mark
        self.made = []
        self.switch = self.add_namespace("switch")
        ip("-n", self.switch, "link", "add", "name", "lan", "up", "type", "bridge")

    def close(self):
        for name in self.made:
            ip("netns", "delete", name)

    def add_namespace(self, machine):
        name = self.path(machine).name
        ip("netns", "add", name)
        self.made.append(name)
        ip("-n", name, "link", "set", "lo", "up")
        return name

    def add_machine(self, address):
        name = self.add_namespace(address)
        port = f"port{len(self.made)}"
        ends = ["name", port, "up", "master", "lan", "type", "veth", "peer", "eth0", "netns", name]
        ip("-n", self.switch, "link", "add", *ends)
        ip("-n", name, "address", "add", f"{address}/24", "dev", "eth0")
        ip("-n", name, "link", "set", "eth0", "up")

    def path(self, machine):
        return Path(f"/run/netns/{self.mark}-{machine}")

    def prefix(self, machine):
        """To run a command there. `ip netns exec` would hide the cgroups that a node needs."""
        return ["nsenter", f"--net={self.path(machine)}"]

    @contextmanager
    def living_on(self, machine):
        """Moves this thread there, with the threads and processes that it starts meanwhile."""
        with open("/proc/thread-self/ns/net") as home, open(self.path(machine)) as there:
            enter(there)
            try:
                yield
            finally:
                enter(home)

    def nft(self, machine, script):
        subprocess.run([*self.prefix(machine), "nft", "-f-"], input=script, text=True, check=True)

    def forward_to_loopback(self, machine, port):
        setting = "net.ipv4.conf.eth0.route_localnet=1"
        subprocess.check_call([*self.prefix(machine), "sysctl", "--quiet", setting])
        self.nft(
            machine,
            f"""table ip door {{
                chain inward {{
                    type nat hook prerouting priority dstnat
                    tcp dport {port} dnat to 127.0.0.1
                }}
            }}""",
        )

    def cut(self, machine, served, called):
        """Silently drops the connections to its `served` ports, and to others' `called` ones."""

        def chain(hook, ours, theirs):
            rules = [f"tcp {ours} {port} drop" for port in served]
            rules += [f"tcp {theirs} {port} drop" for port in called]
            return f"chain {hook} {{ type filter hook {hook} priority 0; {'; '.join(rules)}; }}"

        chains = chain("input", "dport", "sport"), chain("output", "sport", "dport")
        self.nft(machine, "table ip cut {{\n{}\n{}\n}}".format(*chains))

    def mend(self, machine):
        self.nft(machine, "delete table ip cut")
