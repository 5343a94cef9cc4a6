"""Finds what a cluster holds on the host, by asking the kernel rather than Paddock."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Census:
    """Census() is a host with nothing left on it."""

    programs: list = field(default_factory=list)  # pids
    guests: list = field(default_factory=list)  # pids of QEMUs
    namespaces: list = field(default_factory=list)  # names for `ip -n`
    taps: list = field(default_factory=list)
    mounts: list = field(default_factory=list)  # lines of the host's own mountinfo


def ignoring_the_departed(look, paths):
    """Yields look(path), but for processes and descriptors that went away meanwhile."""
    for path in paths:
        try:
            yield look(path)
        except OSError:
            continue


def taps_in(namespace):
    command = ["ip", "-n", namespace, "-json", "link", "show", "type", "tun"]
    links = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return [link["ifname"] for link in links if link]


class CensusTaker:
    """mark is a folder name that lies on the path of this cluster's home and of no other."""

    def __init__(self, mark):
        self.mark = f"/{mark}/"
        # A namespace can be told from others only while a node has it open, so it is remembered.
        self.namespaces = set()

    def look_at(self, process):
        """The process's name if it is this cluster's. Nodes and guests mount from the home."""
        texts = ((process / name).read_text(errors="replace") for name in ("cmdline", "mountinfo"))
        if not any(self.mark in text for text in texts):
            return process, None
        held = set(ignoring_the_departed(identify, (process / "fd").iterdir()))
        for namespace in Path("/run/netns").glob("*"):
            if held.intersection(ignoring_the_departed(identify, [namespace])):
                self.namespaces.add(namespace)
        return process, (process / "comm").read_text()

    def take(self):
        found = Census()
        for process, name in ignoring_the_departed(self.look_at, Path("/proc").glob("[0-9]*")):
            if name:
                kind = found.guests if name.startswith("qemu") else found.programs
                kind.append(int(process.name))
        found.namespaces = sorted(path.name for path in self.namespaces if path.exists())
        found.taps = [tap for namespace in found.namespaces for tap in taps_in(namespace)]
        mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
        found.mounts = [line for line in mounts if self.mark in line]
        return found


def identify(path):
    status = os.stat(path)
    return status.st_dev, status.st_ino


def cpu_seconds(pids):
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(ignoring_the_departed(lambda path: int(path.read_text().split()[0]), threads)) / 1e9
