"""What the cluster holds, by the word of the kernel and of etcd, as counts of named things."""

import json
import math
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from census import ignoring_the_departed
from network import SUBNET
from rig import ETCD, NODES

# Ids, digests and numbers, which make no other kind of thing.
VARYING = re.compile(r"[0-9a-f]{8,}|\d+")
# As /proc/net/tcp spells them.
ESTABLISHED, LAN = "01", bytes(map(int, SUBNET.split(".")))[::-1].hex().upper()
MEMORY = "memory KiB"
KINDS = "processes", "taps", "rules", "descriptors", "files", "keys", "threads", MEMORY
# What no idle program needs, however high the warm-up has left it.
MEMORY_MOST = 64 << 10
# They empty by the clock.
CACHES = r"vault/parts/N|private/merged/N-N"
# By how much each may pass its baseline. All else may not.
ALLOWANCES = [
    # Memory that has been freed, and that malloc keeps.
    (MEMORY, r"paddock-node", 12 << 10),
    (MEMORY, r".*", 8 << 10),
    # These are pooled, or made at first use and kept.
    ("threads", r".*", 4),
    ("descriptors", r"link", 6),
    ("descriptors", r".*/images/memory/N", 2),
    ("files", r"fenced|private/(merged|blanks|packed|imports)", 1),
    ("files", r"private/(blanks|packed)/[^/]*|cache/[^/]*", 2),
    ("keys", r".*/audit_anchor/.*", 1),
    # One for each tap's name, and those are used again.
    ("rules", r"element of \w+_rate", 16),
    # Usage outlives its tenant, by the hour.
    ("keys", r"paddock/state/usage/.*", 24),
]
# More for the short form, whose warm-up does not do everything on every node.
LESS_WARM = {MEMORY: 12 << 10, "descriptors": 2}


def family_of(pid):
    """The pid and name of a process, and of all that descend from it."""

    def look(process):
        children = [path.read_text() for path in process.glob("task/*/children")]
        return (process / "comm").read_text().strip(), " ".join(children).split()

    for name, children in ignoring_the_departed(look, [Path(f"/proc/{pid}")]):
        yield pid, name
        for child in children:
            yield from family_of(int(child))


def descriptors(pid):
    """A link is an open connection to another of the cluster's machines."""
    tables = ignoring_the_departed(Path.read_text, [Path(f"/proc/{pid}/net/tcp")])
    rows = [line.split() for table in tables for line in table.splitlines()]
    by_target = {f"socket:[{row[9]}]": row for row in rows}

    def describe(descriptor):
        target = os.readlink(descriptor)
        if row := by_target.get(target):
            is_link = row[3] == ESTABLISHED and row[2][2:8] == LAN
            return "link" if is_link else f"TCP socket in state {row[3]}"
        if target.startswith("socket:"):
            return os.getxattr(descriptor, "system.sockprotoname")[:-1].decode() + " socket"
        return VARYING.sub("N", target)

    return ignoring_the_departed(describe, Path(f"/proc/{pid}/fd").glob("*"))


def status(pid, field):
    found = ignoring_the_departed(Path.read_text, [Path(f"/proc/{pid}/status")])
    return sum(int(value) for text in found for value in re.findall(rf"{field}:\s+(\d+)", text))


def firewall(namespace):
    command = ["nsenter", f"--net=/run/netns/{namespace}", "nft", "--json", "list ruleset"]
    for item in json.loads(subprocess.check_output(command))["nftables"]:
        ((kind, thing),) = item.items()
        yield kind
        yield from (f"element of {thing['name']}" for _ in thing.get("elem", []))


def files_in(folder):
    return [
        VARYING.sub("N", os.path.relpath(os.path.join(parent, name), folder))
        for parent, folders, files in os.walk(folder)
        for name in folders + files
    ]


def measure(rig):
    """Counts by (kind, whose, which)."""
    held = Counter()

    def add(kind, whose, things):
        held.update((kind, whose, thing) for thing in things)

    for program in rig.processes.keys() - set(ETCD):
        for pid, name in family_of(rig.processes[program].pid):
            add("processes", program, [name])
            if name.startswith("paddock"):
                add("descriptors", program, descriptors(pid))
                held["threads", program, name] += status(pid, "Threads")
                held[MEMORY, program, name] += status(pid, "RssAnon")
    census = rig.census()
    add("processes", "host", ["guest"] * len(census.guests))
    add("taps", "host", ["tap"] * len(census.taps))
    for namespace in census.namespaces:
        add("rules", namespace, firewall(namespace))
    for node in NODES:
        add("files", node, files_in(rig.state_folder(node)))
    add("keys", "etcd", (VARYING.sub("N", key) for key in rig.stored_ids("/")))
    return held


def totals(held):
    return {kind: sum(count for key, count in held.items() if key[0] == kind) for kind in KINDS}


def excess(before, after, is_long):
    def most(kind, whose, which):
        if kind == "files" and re.fullmatch(CACHES, which):
            return 0 if is_long else math.inf
        extra = (more for of, name, more in ALLOWANCES if of == kind and re.fullmatch(name, which))
        allowed = before[kind, whose, which] + next(extra, 0)
        allowed += 0 if is_long else LESS_WARM.get(kind, 0)
        return min(allowed, MEMORY_MOST) if kind == MEMORY else allowed

    return [
        f"{key[0]} of {key[1]}: {key[2]} went from {before[key]} to {count}"
        for key, count in sorted(after.items())
        if count > most(*key)
    ]
