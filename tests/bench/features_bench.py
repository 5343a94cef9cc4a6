"""Every feature through the raw API, the CLI and both SDKs, on new inputs of three sizes.

Usage: tests/bench/run features [--seed N] [--seconds 0.5] [FEATURE...]
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from clients.front import Setting
from clients.fronts import FRONTS
from clients.raw import RawApi
from features.catalog import FEATURES
from features.stage import Stage
from harness import Cluster
from measure import accelerator_of, parse_with_names, report

ROUNDS_MAX = 30
# About what starting a program costs. Without it the quickest calls would fill the ranking.
GRACE_MS = 3
GAPS_SHOWN = 10


def try_once(stage, front, feature, size):
    for step in feature.trial(stage, *[size] if size else []):
        front.time("use", step.sandbox or stage.id)
        wall_ms, _ = front.time(*step.words, expect=step.expect)
    return wall_ms


def medians(stage, fronts, feature, size, seconds):
    """The fronts take turns, so all meet the same noise, until the time is spent."""
    samples = {name: [] for name in fronts if feature.raw or name != "raw"}
    if size == feature.sizes[0]:
        try_once(stage, fronts["cli"], feature, size)
    end = time.monotonic() + seconds
    for _ in range(ROUNDS_MAX):
        for name in stage.random.sample(list(samples), len(samples)):
            samples[name].append(try_once(stage, fronts[name], feature, size))
        if time.monotonic() > end:
            break
    return {name: statistics.median(each) for name, each in samples.items()}, len(samples["cli"])


def measure(stage, fronts, name, seconds, gaps):
    """Gives its rows, and adds to gaps each ratio that would best be 1."""
    feature, before = FEATURES[name], None
    for size in feature.sizes:
        times, runs = medians(stage, fronts, feature, size, seconds)
        base_name, base = next(iter(times.items()))
        amount = f"{size:,} {feature.unit}" if size else ""
        work = f"{name} {amount}".strip()
        row = {"feature": name, "size": amount}
        row |= {f"{front}_ms": round(times[front], 1) if front in times else "" for front in fronts}
        for front in list(fronts)[1:]:
            row[f"{front}_x"] = round(times[front] / base, 1)
            gaps.append((times[front] / (base + GRACE_MS), f"{work}: {front} over {base_name}"))
        row["of_usual_x"] = ""
        if size and size == feature.sizes[-1]:
            growth, front = max((times[front] / before[front], front) for front in times)
            row["of_usual_x"] = round(growth, 1)
            gaps.append((growth / 10, f"{work}: {front} over ten times its usual"))
        before = times
        yield row | {"runs": runs}


def main(seed, seconds, chosen):
    print(f"seed {seed}", file=sys.stderr)
    rows, gaps = [], []
    with Cluster() as local, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        local.up("--overcommit", "8")
        setting = Setting(local, Path(folder), stack)
        fronts = {"raw": RawApi(setting)}
        fronts |= {name: FRONTS[name](setting) for name in ("cli", "python", "typescript")}
        stage = Stage(setting, seed)
        accelerator = accelerator_of(local)
        for name in chosen:
            print(name, end=" ", file=sys.stderr, flush=True)
            local.settle()
            rows += measure(stage, fronts, name, seconds, gaps)
    print(file=sys.stderr)
    worst = [{"times": round(ratio, 1), "gap": what} for ratio, what in sorted(gaps, reverse=True)]
    report("features", rows, accelerator=accelerator, seed=seed)
    report("worst gaps", worst[:GAPS_SHOWN])


parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=random.getrandbits(32))
parser.add_argument("--seconds", type=float, default=0.5, help="for each row, at least")
arguments = parse_with_names(parser, FEATURES, "features")
# In their own order, since the last ones leave much behind.
chosen = [name for name in FEATURES if name in arguments.names]
main(arguments.seed, arguments.seconds, chosen)
