"""Finds what a cluster holds on the host, by asking the kernel rather than Paddock."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Census:
    """Census() is a host with nothing left on it."""

    programs: list = field(default_factory=list)  # pids
    guests: list = field(default_factory=list)  # pids of QEMUs
    taps: list = field(default_factory=list)
    mounts: list = field(default_factory=list)


def mentions(process, home):
    """Whether its arguments or its open files lie in the home."""
    if os.fsencode(home) in (process / "cmdline").read_bytes():
        return True
    return any(os.path.realpath(fd).startswith(home) for fd in (process / "fd").iterdir())


def mounts_in(home):
    """Yields (mount point, type) for what is mounted in the home, or from it."""
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        fields = [re.sub(r"\\(\d{3})", lambda m: chr(int(m[1], 8)), f) for f in line.split()]
        source, point, kind = fields[3], fields[4], fields[fields.index("-") + 1]
        if point.startswith(home) or (source != "/" and home in source + "/"):
            yield point, kind


def taps_in(namespace):
    command = ["nsenter", f"--net={namespace}", "ip", "-json", "link", "show", "type", "tun"]
    links = json.loads(subprocess.run(command, capture_output=True).stdout or "[]")
    return [link["ifname"] for link in links if link]


def take(home):
    home = f"{home}/"
    found = Census()
    namespaces = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if int(process.name) == os.getpid() or not mentions(process, home):
                continue
            is_guest = (process / "comm").read_text().startswith("qemu")
            (found.guests if is_guest else found.programs).append(int(process.name))
            for path in [process / "ns" / "net", *(process / "fd").iterdir()]:
                if os.readlink(path).startswith("net:"):
                    namespaces[path.stat().st_ino] = path
        except (FileNotFoundError, ProcessLookupError, PermissionError):
            continue
    for point, kind in mounts_in(home):
        found.mounts.append(point)
        if kind == "nsfs":
            namespaces[os.stat(point).st_ino] = point
    namespaces.pop(os.stat("/proc/self/ns/net").st_ino, None)
    found.taps = [tap for namespace in namespaces.values() for tap in taps_in(namespace)]
    return found
