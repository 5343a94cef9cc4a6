"""Snapshots, resumes and forks through the CLI, beside libvirt's own save and restore.

Usage: tests/bench/run snapshot [CHANGE_MIB [FORKS [ROUNDS]]]
"""

import itertools
import re
import statistics
import sys
import time
from pathlib import Path

from harness import PADDOCK, Cluster
from libvirt_peer import start_peer, time_peer
from measure import accelerator_of, report, time_command, time_paddock
from outside import fetch, settings_of

GIVEN = [int(word) for word in sys.argv[1:]]
CHANGE_MIB, FORKS, ROUNDS = GIVEN + [1024, 32, 15][len(GIVEN):]
IN_USE_MIB = 200
NAMES = (f"n{number}" for number in itertools.count())


def row(work, figure, unit, peer="", peer_figure=None):
    return {
        "work": work,
        "figure": round(figure, 1),
        "unit": unit,
        "beside": peer,
        "its_figure": round(peer_figure, 1) if peer else "",
        "ratio": round(peer_figure / figure, 2) if peer else "",
    }


def create(cluster, *options):
    name = next(NAMES)
    cluster.ok("create", "--name", name, *options, timeout=600)
    cluster.sh(name, "true")
    return name


def snapshot(cluster, sandbox, *options):
    return time_paddock(cluster, "snapshot", "create", next(NAMES), "--name", sandbox, *options)


def fill(cluster, sandbox, path, mib):
    line = f"head -c {mib}M /dev/urandom >{path}"
    cluster.sh(sandbox, line, "--timeout", "900", timeout=900)


def stopped_ms(cluster):
    text = fetch(f"http://{settings_of(cluster, 'node1')['metrics_listen']}/metrics").body
    found = re.search(r"^paddock_node_capture_stopped_seconds_sum (\S+)", text, re.M)
    return float(found[1]) * 1000 if found else 0


def destroy_all(cluster):
    for sandbox in cluster.json("list"):
        cluster.ok("destroy", sandbox["id"])


def time_idle(cluster):
    """The time that a snapshot stops it, a fork and a resume."""
    sandbox = create(cluster)
    cluster.settle()
    before = stopped_ms(cluster)
    snapshot(cluster, sandbox)
    stopped = stopped_ms(cluster) - before

    cluster.settle()
    line = f"{PADDOCK} run $({PADDOCK} fork --name {sandbox}) --cmd true"
    fork = time_command(["sh", "-c", line], cluster.env)
    cluster.ok("pause", "--name", sandbox)
    time.sleep(0.5)
    cluster.settle()
    resume = time_paddock(cluster, "run", "--name", sandbox, "--cmd", "true")
    destroy_all(cluster)
    cluster.settle()
    return stopped, fork, resume


def idle_rows(cluster, accelerator, pool):
    """The sides take turns. The first round stores the template, and is left out."""
    with (
        start_peer(cluster.scratch / "plain", accelerator, "plain") as plain,
        start_peer(cluster.scratch / "tuned", accelerator, "tuned") as tuned,
    ):
        rounds = [
            (*time_idle(cluster), *time_peer(plain), *time_peer(tuned)) for _ in range(ROUNDS + 1)
        ]
    stopped, fork, resume, save, restore, _, quick = map(statistics.median, zip(*rounds[1:]))
    rows = [row(f"{pool}: an idle source is stopped", stopped, "ms", "virDomainSave", save)]
    for work, ours in ("resume", resume), ("fork", fork):
        for peer, theirs in ("virDomainRestore", restore), ("the same, tuned as Paddock is", quick):
            rows.append(row(f"{pool}: {work}, to a command's result", ours, "ms", peer, theirs))
    return rows


def stored_row(cluster):
    def stored():
        store = cluster.home / "cluster/store"
        return sum(path.stat().st_size for path in store.rglob("*") if path.is_file())

    sandbox = create(cluster)
    before = stored()
    snapshot(cluster, sandbox)
    return row("an idle sandbox in the store", (stored() - before) / 2**20, "MiB")


def change_rows(cluster, what, path, sizes, *options):
    """Each size of guest takes the whole change and a quarter of it, after a first snapshot."""

    def timed(size, mib):
        sandbox = create(cluster, f"--{what}", str(size))
        snapshot(cluster, sandbox, *options)
        fill(cluster, sandbox, path, mib)
        taken = snapshot(cluster, sandbox, *options)
        cluster.ok("destroy", "--name", sandbox)
        return taken

    small, large = sizes
    whole = timed(small, CHANGE_MIB)
    work = f"snapshot of {CHANGE_MIB} MiB of changed {what}, of {small} MiB"
    return [
        row(work, whole, "ms", "a quarter of the change", timed(small, CHANGE_MIB // 4)),
        row(work, whole, "ms", f"the same change, of {large} MiB", timed(large, CHANGE_MIB)),
    ]


def host_mib(pid):
    """Its share of each page that it maps, and its page tables."""
    text = Path(f"/proc/{pid}/smaps_rollup").read_text() + Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"^(?:Pss|VmPTE):\s+(\d+)", text, re.M))) / 1024


def fork_rows(cluster):
    def each(when):
        sizes = [host_mib(pid) for pid in set(cluster.census().guests) - others]
        assert len(sizes) == FORKS
        work = f"each of {FORKS} forks with {IN_USE_MIB} MiB in use, {when}"
        return row(work, statistics.mean(sizes), "MiB")

    sandbox = create(cluster)
    fill(cluster, sandbox, "/dev/shm/used", IN_USE_MIB)
    others = set(cluster.census().guests)
    forks = cluster.ok("fork", "--name", sandbox, "--count", str(FORKS), timeout=600).split()
    new = each("new")
    for fork in forks:
        cluster.ok("run", fork, "--cmd", "cat /dev/shm/used >/dev/null")
    return [new, each("having read it all")]


with Cluster() as local:
    local.up("--overcommit", "32")
    kind = accelerator_of(local)
    rows = idle_rows(local, kind, "pool filled")
    local.up("--pool", "0")
    rows += [*idle_rows(local, kind, "no pool"), stored_row(local)]
    rows += change_rows(local, "memory", "/dev/shm/change", (3 * CHANGE_MIB, 8 * CHANGE_MIB))
    rows += change_rows(local, "disk", "change", (4096, 32768), "--disk-only")
    rows += fork_rows(local)
    destroy_all(local)
    report("snapshot", rows, accelerator=kind)
