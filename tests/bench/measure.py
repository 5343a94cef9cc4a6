"""Timing whole commands, and reporting the figures."""

import json
import math
import os
import statistics
import time

from harness import PADDOCK


def time_command(argv, env):
    """Milliseconds from spawning it to reaping it. It must succeed."""
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1)]
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(argv[0], argv, env, file_actions=quiet), 0)
    elapsed = time.perf_counter() - started
    assert status == 0, f"{argv} failed"
    return elapsed * 1000


def time_paddock(cluster, *args):
    return time_command([PADDOCK, *args], cluster.env)


def compare(work, paddock, peer_name, peer, rounds):
    """One row. The two take turns, so both meet the same noise; the first round only warms up."""
    ours, theirs = zip(*[(paddock(), peer()) for _ in range(rounds + 1)][1:])
    return {
        "work": work,
        "median_ms": round(statistics.median(ours), 1),
        "p99_ms": round(p99(ours), 1),
        "peer": peer_name,
        "peer_median_ms": round(statistics.median(theirs), 1),
        "peer_p99_ms": round(p99(theirs), 1),
        "times_faster": round(statistics.median(theirs) / statistics.median(ours), 2),
        "runs": rounds,
    }


def p99(samples):
    return sorted(samples)[math.ceil(len(samples) * 0.99) - 1]


def accelerator_of(cluster):
    result = cluster.json("run", "--ephemeral", "--explain", "--cmd", "true")
    return result["isolation"]["accelerator"]


def target(work, against, measured, unit, goal):
    """A row of `tests/bench/run targets`."""
    return {"work": work, "against": against, "measured": measured, "unit": unit, "goal": goal}


def parse_with_names(parser, known, plural):
    """The command line, whose `names` are some of those known, or else all of them."""
    parser.add_argument("names", nargs="*", help=f"of: {' '.join(known)}")
    arguments = parser.parse_args()
    if not set(known) >= set(arguments.names):
        parser.error(f"the {plural} are {', '.join(known)}")
    arguments.names = arguments.names or list(known)
    return arguments


def report(bench, rows, **facts):
    table = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table)]
    for line in table:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip())
    print(json.dumps({"bench": bench, "cores": os.cpu_count(), **facts, "rows": rows}))
