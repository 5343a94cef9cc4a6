"""Creates, commands and files through each front end, beside the raw API.

Usage: tests/bench/run clients [--scale 0.1] [FRONT_END...]
"""

import argparse
import math
import random
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from clients.front import Setting
from clients.fronts import FRONTS
from clients.raw import RawApi, RawLogin
from harness import Cluster
from measure import accelerator_of, parse_with_names, report

SMALL, LARGE = 1024, 1 << 20
# MCP gives a model a file in parts, of which this fits in one.
PART = 24 << 10


def write(size):
    """Text, since some front ends carry nothing else."""
    return "write", f"/workspace/{size}", ("x" * 63 + "\n") * (size // 64)


def read(size):
    return "read", f"/workspace/{size}"


# A title, what each front end is told, the length of what comes back, and how often.
WORK = [
    ("true", ("run", "true"), 0, 100),
    ("1 MiB of output", ("run", f"cat /workspace/{LARGE}"), LARGE, 20),
    ("write 1 KiB", write(SMALL), None, 100),
    ("read 1 KiB", read(SMALL), SMALL, 100),
    ("read 24 KiB", read(PART), PART, 50),
    ("write 1 MiB", write(LARGE), None, 20),
    ("read 1 MiB", read(LARGE), LARGE, 20),
]
CREATES = 5
ALLOWED_MS, ALLOWED_SHARE = 2, 0.2


def rows_of(title, samples):
    """From each front end's (wall, client's CPU) times."""
    for name, pairs in samples.items():
        raw = samples["raw-login" if name in ("e2b", "raw-login") else "raw"]
        raw_ms = statistics.median(wall for wall, _ in raw)
        allowed = max(ALLOWED_MS, raw_ms * ALLOWED_SHARE)
        wall, cpu = map(statistics.median, zip(*pairs))
        over = wall - raw_ms
        excuse = "less client" if over - cpu <= allowed else "NO"
        yield {
            "work": title,
            "front_end": name,
            "median_ms": round(wall, 2),
            "over_raw_ms": round(over, 2),
            "client_cpu_ms": round(cpu, 2),
            "within": "yes" if over <= allowed else excuse,
            "runs": len(pairs),
        }


def take_turns(fronts, rounds, measure):
    """So all meet the same noise. The first fifth only warms up, as a JIT needs."""
    rounds = math.ceil(rounds)
    warming = math.ceil(rounds / 5)
    samples = {name: [] for name in fronts}
    shuffler = random.Random(1)
    for _ in range(warming + rounds):
        # Each is slowed by what the one before it left to do.
        for name in shuffler.sample(list(fronts), len(fronts)):
            samples[name].append(measure(fronts[name]))
    return {name: pairs[warming:] for name, pairs in samples.items()}


def main(scale, chosen):
    with Cluster() as local, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        local.up("--overcommit", "8")
        setting = Setting(local, Path(folder), stack)
        fronts = {"raw": RawApi(setting)} | {name: FRONTS[name](setting) for name in chosen}
        if "e2b" in fronts:
            fronts["raw-login"] = RawLogin(setting)

        def create(front):
            local.settle()
            times = front.time("create")
            front.time("destroy")
            return times

        rows = list(rows_of("create, true", take_turns(fronts, CREATES * scale, create)))
        for front in fronts.values():
            front.time("create")
            for size in (SMALL, PART, LARGE):
                front.time(*write(size))
        local.settle()
        for title, step, length, rounds in WORK:
            able = {
                name: front for name, front in fronts.items()
                if not (name.startswith("mcp") and step == read(LARGE))
            }
            samples = take_turns(able, rounds * scale, lambda it: it.time(*step, expect=length))
            rows += rows_of(title, samples)
        report("clients", rows, accelerator=accelerator_of(local))


parser = argparse.ArgumentParser()
parser.add_argument("--scale", type=float, default=1, help="a share of the usual rounds")
arguments = parse_with_names(parser, FRONTS, "front ends")
main(arguments.scale, arguments.names)
