"""What each of 100 idle sandboxes takes from the whole host's memory, its kernel's included."""

import os
import re
import sys
import time
from pathlib import Path

from census import cpu_seconds
from gvisor import Gvisor
from harness import Cluster
from measure import accelerator_of, report

COUNT = 100
REST_SECONDS = 10


def available_mib():
    os.sync()
    time.sleep(REST_SECONDS)
    kib = int(re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[1])
    # Free pages on each CPU's own list are not in MemAvailable, and can be hundreds of MiB.
    pages = sum(map(int, re.findall(r"count: +(\d+)", Path("/proc/zoneinfo").read_text())))
    return (kib + 4 * pages) / 1024


def cost_of_each(start, use):
    """MiB for each sandbox when new, and again when each has run a command."""
    before = available_mib()
    sandboxes = [start() for _ in range(COUNT)]
    new = available_mib()
    for sandbox in sandboxes:
        use(sandbox)
    return [round((before - after) / COUNT, 1) for after in (new, available_mib())]


def idle_cores(cluster):
    census = cluster.census()
    before = cpu_seconds(census.guests + census.programs)
    time.sleep(REST_SECONDS)
    return round((cpu_seconds(census.guests + census.programs) - before) / REST_SECONDS, 3)


with Cluster() as local:
    # With no pool, so that spare guests are not counted as the sandboxes' own.
    local.up("--pool", "0", "--overcommit", "8")
    accelerator = accelerator_of(local)
    ours = cost_of_each(
        lambda: local.json("create")["id"], lambda id: local.ok("run", id, "--cmd", "true")
    )
    cores = idle_cores(local)
    print(f"Paddock: {ours} MiB, {cores} cores; now the peer", file=sys.stderr)
with Gvisor() as peer:
    theirs = cost_of_each(peer.start_idle, lambda name: peer.time_exec(name, "sh", "-c", "true"))

works = ("idle since created", "idle after a command")
rows = [{"work": w, "mib_each": a, "runsc_mib_each": b} for w, a, b in zip(works, ours, theirs)]
report("density", rows, accelerator=accelerator, runsc=peer.version, idle_cores=cores)
