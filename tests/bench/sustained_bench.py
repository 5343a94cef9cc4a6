"""Fresh sandboxes a second, each with a command and its removal, once the pool is empty."""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from harness import Cluster
from libvirt_peer import start_peer, time_peer
from measure import accelerator_of, report, target, time_paddock

SECONDS = 6
TURNS = 3
# Enough to keep each core busy on both sides.
CLIENTS = 2 * os.cpu_count()


def rate(works):
    """How often a second the works are done in all, each in a loop of its own."""
    started = time.perf_counter()

    def repeat(work):
        count = 0
        while time.perf_counter() < started + SECONDS:
            work()
            count += 1
        return count

    with ThreadPoolExecutor(len(works)) as threads:
        return sum(threads.map(repeat, works)) / (time.perf_counter() - started)


def fresh_rate(cluster):
    works = [lambda: time_paddock(cluster, "run", "--ephemeral", "--cmd", "true")] * CLIENTS
    # The first spell empties the pool.
    rate(works)
    measured = rate(works)
    cluster.settle()
    return measured


def restore_rate(peers):
    return rate([lambda peer=peer: time_peer(peer, "kill") for peer in peers])


with Cluster() as local, ExitStack() as stack:
    local.up()
    accelerator = accelerator_of(local)
    peers = [
        stack.enter_context(start_peer(local.scratch / f"peer{number}", accelerator, "plain"))
        for number in range(CLIENTS)
    ]
    for peer in peers:
        time_peer(peer)
    turns = [(fresh_rate(local), restore_rate(peers)) for _ in range(TURNS)]

ours, theirs = map(statistics.median, zip(*turns))
work, times = "Sustained fresh sandboxes, pool exhausted", round(ours / theirs, 2)
row = {"work": work, "a_second": round(ours, 1), "libvirt": round(theirs, 1), "times_faster": times}
goal = target(work, "plain libvirt restore", times, "x", "4 at least")
report("sustained", [row], accelerator=accelerator, clients=CLIENTS, targets=[goal])
