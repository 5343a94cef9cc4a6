"""A quiet tenant's calls, alone and while another tenant floods the API, under default limits.

Usage: tests/bench/run flood [--seconds 5] [FLOOD...]
"""

import argparse
import base64
import json
import os
import re
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from types import SimpleNamespace

from clients.raw import Connect
from harness import Cluster
from measure import accelerator_of, p99, parse_with_names, report, target
from outside import fetch, public_methods

GOAL = 2
PAUSE_SECONDS = 0.004
# For the flood to connect, and for a flood of creates to fill the node.
RAMP_SECONDS = 2
QUIET = {
    "command": ("Run", {"cmd": "true"}),
    "stat": ("StatFile", {"path": "/etc/passwd"}),
    "get": ("GetSandbox", {}),
}


def flood(method, body, options, key=None):
    return SimpleNamespace(method=method, body=body, options=options.split(), key=key)


def large(size):
    return {"sandbox": "loud", "path": "f", "data": base64.b64encode(os.urandom(size)).decode()}


GET = ("GetSandbox", {"sandbox": "loud"})
BAD_KEY = "pdk_" + "0" * 48
FLOODS = {
    "connections": flood(*GET, "--h1 -c 500"),
    "streams": flood(*GET, "-c 10 -m 100"),
    "too-many-streams": flood(*GET, "-c 100 -m 100"),
    "reconnecting": flood(*GET, "--h1 -c 100 -H connection:close"),
    "bad-key": flood(*GET, "-c 10 -m 100", BAD_KEY),
    "bad-key-reconnecting": flood(*GET, "--h1 -c 100 -H connection:close", BAD_KEY),
    "stats": flood("StatFile", {"sandbox": "loud", "path": "/etc/passwd"}, "-c 4 -m 100"),
    "commands": flood("Run", {"sandbox": "loud", "cmd": "true"}, "-c 1 -m 32"),
    "large-bodies": flood("WriteFile", large(1 << 20), "-c 4 -m 4"),
    "huge-bodies": flood("WriteFile", large(7 << 20), "--h1 -c 4"),
    "fresh-sandboxes": flood("Run", {"cmd": "true"}, "-c 1 -m 32"),
    "busy-sandboxes": flood("Run", {"cmd": "timeout 3 yes >/dev/null"}, "-c 1 -m 32"),
    "creates": flood("CreateSandbox", {"labels": {"flood": "yes"}}, "-c 10 -m 100"),
}
# These keep guests busy, which compete for the host's cores and not for the API server.
GUESTS_WORK = {"commands", "fresh-sandboxes", "busy-sandboxes"}


def go_quietly(api, seconds, samples):
    """Adds each kind of call's milliseconds to its list."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for kind, (method, fields) in QUIET.items():
            started = time.perf_counter()
            api.call(method, sandbox="quiet", **fields)
            samples[kind].append((time.perf_counter() - started) * 1000)
            time.sleep(PAUSE_SECONDS)
    return samples


def start_flood(loud, kind):
    body = loud.scratch / "body.json"
    body.write_text(json.dumps(kind.body))
    words = [
        "h2load", *kind.options, "--duration", "1h", "--data", body,
        "-H", "content-type: application/json",
        "-H", f"authorization: Bearer {kind.key or loud.env['PADDOCK_TOKEN']}",
        loud.url + public_methods()[kind.method].path,
    ]
    return subprocess.Popen(words, stdout=subprocess.DEVNULL)


def count_calls(metrics_url):
    """Those served and those refused. h2load cannot tell them apart over HTTP/1."""
    counts = [0, 0]
    pattern = r'^paddock_api_calls_total{.*code="(\w+)".*} (\S+)'
    for code, count in re.findall(pattern, fetch(metrics_url).body, re.M):
        counts[code != "ok"] += 0 if code == "canceled" else int(float(count))
    return counts


def under_flood(api, loud, kind, seconds, metrics_url):
    """The quiet tenant's times, and how many of the flood's calls were served and refused."""
    with start_flood(loud, kind) as generator, ExitStack() as stack:
        # h2load that is reconnecting may not stop at the end of its duration.
        stack.callback(generator.kill)
        go_quietly(api, RAMP_SECONDS, defaultdict(list))
        before = count_calls(metrics_url)
        samples = go_quietly(api, seconds, defaultdict(list))
        served, refused = (now - then for now, then in zip(count_calls(metrics_url), before))
        assert generator.poll() is None, "the flood ended early"
    served -= sum(map(len, samples.values()))
    loud.ok("destroy", "--label", "flood=yes")
    return samples, {"served_a_s": round(served / seconds, 1), "refused_a_s": refused // seconds}


def row_of(name, samples, alone, counts):
    ours, base = (p99(sum(each.values(), [])) for each in (samples, alone))
    return {
        "flood": name,
        **counts,
        **{f"{kind}_p99_ms": round(p99(times), 2) for kind, times in samples.items()},
        "p99_ms": round(ours, 2),
        "times_alone": round(ours / base, 2),
    }


def target_of(what, worst):
    work = f"A quiet tenant's p99 while another floods {what} ({worst['flood']})"
    return target(work, "its p99 alone", worst["times_alone"], "x", f"within {GOAL}x")


def main(seconds, chosen):
    with Cluster() as local:
        metrics_url = local.up("--memory", "4G")["metrics"]["api"]
        quiet, loud = (
            local.using(PADDOCK_TOKEN=local.ok("tenant", "create", name).strip())
            for name in ("quiet", "loud")
        )
        quiet.ok("create", "--name", "quiet")
        loud.ok("create", "--name", "loud")
        accelerator = accelerator_of(local)
        api = Connect(local.url, quiet.env["PADDOCK_TOKEN"])
        go_quietly(api, 1, defaultdict(list))
        alone, flooded = defaultdict(list), {}
        for name in chosen:
            # A spell alone before each, so that both meet the same noise.
            local.settle()
            go_quietly(api, max(seconds / len(chosen), seconds / 4), alone)
            flooded[name] = under_flood(api, loud, FLOODS[name], seconds, metrics_url)
    rows = [row_of(name, samples, alone, counts) for name, (samples, counts) in flooded.items()]
    targets = [
        target_of(what, max(group, key=lambda row: row["times_alone"]))
        for what, busy in (("the API", False), ("its own guests", True))
        if (group := [row for row in rows if (row["flood"] in GUESTS_WORK) == busy])
    ]
    rows.insert(0, row_of("none", alone, alone, {"served_a_s": 0, "refused_a_s": 0}))
    report("flood", rows, accelerator=accelerator, targets=targets)


parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=int, default=5, help="for each flood")
arguments = parse_with_names(parser, FLOODS, "floods")
main(arguments.seconds, arguments.names)
