"""Placements a second: the real scheduler and a syncing etcd, under simulated nodes.

A placement counts when its create is answered, which is once it is durable and its node has
accepted it. At the end, etcd and the nodes must hold exactly the sandboxes that were counted.
"""

import argparse
import sys
import time

import nomad
from harness import BIN, eventually
from measure import report
from simulated import SimulatedFleet

# Nodes, live sandboxes, creates in a timed run, and Nomad's jobs.
FULL = (5000, 500_000, 50_000, 2000)
QUICK = (500, 30_000, 10_000, 300)
CALLERS = 1000
IDLE_SECONDS = 5
PROGRAMS = {
    "scheduler": ["scheduler1"],
    "standby": ["scheduler2"],
    "etcd": ["etcd1"],
    "api": ["api1"],
    "load": ["nodes", "creates"],
}


def row(work, count, result):
    """The last columns are microseconds of CPU for each placement."""
    spent = result["cpu_seconds"]
    return {
        "work": work,
        "per_s": round(count / result["seconds"]),
        "median_ms": result["median_ms"],
        "p99_ms": result["p99_ms"],
        "runs": count,
    } | {
        f"{column}_us": round(sum(spent.get(name, 0) for name in names) / count * 1e6)
        for column, names in PROGRAMS.items()
    }


def timed(fleet, work, count, callers=CALLERS, public=False):
    figures = row(work, count, fleet.create(count, callers, public))
    print(figures, file=sys.stderr)
    return figures


def idle_cores(fleet):
    before = fleet.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    spent = fleet.cpu_since(before)
    return {
        "idle_leader_cores": round(spent["scheduler1"] / IDLE_SECONDS, 3),
        "idle_standby_cores": round(spent["scheduler2"] / IDLE_SECONDS, 3),
    }


def take_over(fleet, nodes):
    """From kill -9 of the leader until a create succeeds, and until every node is back."""
    began = time.monotonic()
    fleet.kill("scheduler1")
    create = ("create", "--name", "after-takeover")
    eventually(lambda: fleet.cli(*create).returncode == 0, "a create")
    served = time.monotonic()
    fleet.created += 1
    eventually(lambda: fleet.status().get("nodesReady") == nodes, "every node")
    return {
        "takeover_s": round(served - began, 2),
        "all_nodes_back_s": round(time.monotonic() - began, 2),
    }


def measure(fleet, nodes, live, run):
    fleet.start("etcd1")
    for program in ("scheduler1", "scheduler2", "api1"):
        fleet.run(program, BIN / f"paddock-{program[:-1]}")
    bare = fleet.resident_bytes("scheduler1")
    fleet.start_nodes(nodes)
    facts = idle_cores(fleet)
    empty = fleet.resident_bytes("scheduler1")
    rows = [
        timed(fleet, "one caller", run // 50, callers=1),
        timed(fleet, "over nng", run),
        timed(fleet, "public API", run, public=True),
    ]
    timed(fleet, "filling", live - fleet.created)
    facts["bytes_per_node"] = (empty - bare) // nodes
    facts["bytes_per_sandbox"] = (fleet.resident_bytes("scheduler1") - empty) // live
    facts["etcd_bytes_per_sandbox"] = fleet.etcd_bytes() // live
    facts["etcd_resident_mib"] = fleet.resident_bytes("etcd1") >> 20
    rows.append(timed(fleet, f"over nng, {live} live", run))
    facts |= take_over(fleet, nodes)
    print(facts, file=sys.stderr)
    facts["standby_load_s"] = round(fleet.run("scheduler1", BIN / "paddock-scheduler"), 1)
    assert fleet.status()["used"]["sandboxes"] == fleet.created
    assert fleet.stored_sandboxes() == fleet.stop_nodes() == fleet.created
    return rows, facts


def main():
    parser = argparse.ArgumentParser("tests/bench/run placement", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="500 nodes and 30,000 sandboxes")
    parser.add_argument("--tls", action="store_true", help="TLS on the links; slow to connect")
    options = parser.parse_args()
    nodes, live, run, jobs = QUICK if options.quick else FULL

    nomad.install()
    with SimulatedFleet(options.tls) as fleet:
        rows, facts = measure(fleet, nodes, live, run)
    peer = nomad.measure(jobs)
    rows.append(row(f"Nomad {peer['version']}", jobs, peer))
    _, direct, public, loaded, theirs = (one["per_s"] for one in rows)
    report(
        "placement",
        rows,
        placements_per_s=direct,
        api_placements_per_s=public,
        loaded_placements_per_s=loaded,
        loaded_share=round(loaded / direct, 2),
        nomad_per_s=theirs,
        times_nomad=round(direct / theirs, 1),
        simulated_nodes=nodes,
        live_sandboxes=live,
        link_tls=options.tls,
        **facts,
    )


if __name__ == "__main__":
    main()
