"""What each idle sandbox takes from the whole host's memory, its kernel's included.

Usage: tests/bench/run density [COUNT]. The usual 500 need 18 GiB.
"""

import os
import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from census import cpu_seconds
from gvisor import Gvisor
from harness import Cluster, eventually
from measure import accelerator_of, report, target, time_paddock

COUNT = int(sys.argv[1]) if sys.argv[1:] else 500
REST_SECONDS = 8
WAKINGS = 15
DOZE_SECONDS = 60
# With no pool, so that spare guests are not counted as the sandboxes' own.
OPTIONS = ("--pool", "0", "--overcommit", "100")


def available_mib():
    os.sync()
    time.sleep(REST_SECONDS)
    kib = int(re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[1])
    # Free pages on each CPU's own list are not in MemAvailable, and can be hundreds of MiB.
    pages = sum(map(int, re.findall(r"count: +(\d+)", Path("/proc/zoneinfo").read_text())))
    return (kib + 4 * pages) / 1024


def each_of(work, items):
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return list(threads.map(work, items))


def mib_each(before):
    return round((before - available_mib()) / COUNT, 1)


def idle_cores(cluster):
    census = cluster.census()
    before = cpu_seconds(census.guests + census.programs)
    time.sleep(REST_SECONDS)
    return round((cpu_seconds(census.guests + census.programs) - before) / REST_SECONDS, 3)


with Cluster() as local:
    # Or the first would doze before the last is made.
    local.up(*OPTIONS, "--doze", "0")
    accelerator = accelerator_of(local)
    before = available_mib()
    ids = each_of(lambda _: local.ok("create", "--label", "idle=1").strip(), range(COUNT))
    ours = [(mib_each(before), idle_cores(local))]
    each_of(lambda id: local.ok("run", id, "--cmd", "true"), ids)
    ours.append((mib_each(before), idle_cores(local)))
    local.up(*OPTIONS, "--doze", str(DOZE_SECONDS))
    time.sleep(DOZE_SECONDS)
    eventually(lambda: time.sleep(2) or not local.census().guests, "all to doze", patience=900)
    ours.append((mib_each(before), idle_cores(local)))
    assert [sandbox["state"] for sandbox in local.json("list")] == ["running"] * COUNT
    wakings = [time_paddock(local, "run", id, "--cmd", "true") for id in ids[:WAKINGS]]
    local.ok("destroy", "--label", "idle=1", timeout=900)
    print(f"Paddock's MiB and cores: {ours}; now the peer", file=sys.stderr)
with Gvisor() as peer:
    before = available_mib()
    names = [peer.start_idle() for _ in range(COUNT)]
    new = mib_each(before)
    each_of(lambda name: peer.time_exec(name, "sh", "-c", "true"), names)
    used = mib_each(before)

works = ("awake, since created", "awake, after a command", "dozing, after a command")
rows = [
    {"work": work, "mib_each": mib, "runsc_mib_each": theirs, "cores_in_all": cores}
    for work, (mib, cores), theirs in zip(works, ours, (new, used, used))
]
targets = [
    goal
    for row in rows[1:]
    for goal in (
        target(f"Memory of each of {COUNT} idle: {row['work']}", f"runsc: {used} MiB",
               row["mib_each"], "MiB", "20 at most"),
        target(f"CPU of {COUNT} idle: {row['work']}", "",
               row["cores_in_all"], "cores", "under 0.25"),
    )
]
facts = {"count": COUNT, "waking_ms": round(statistics.median(wakings)), "runsc": peer.version}
report("density", rows, accelerator=accelerator, targets=targets, **facts)
