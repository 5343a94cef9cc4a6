"""A fresh sandbox and its first result, through the CLI."""

from gvisor import Gvisor
from harness import Cluster, eventually
from measure import accelerator_of, compare, report, target, time_paddock

PYTHON = "python3 -c 'print(1)'"


def settled(cluster, contestant):
    """Neither side should be timed while Paddock refills its pool or takes a guest down."""

    def timed():
        cluster.settle()
        return contestant()

    return timed


def fresh(cluster, line):
    return settled(cluster, lambda: time_paddock(cluster, "run", "--ephemeral", "--cmd", line))


def pool_filled(cluster, gvisor, line, rounds):
    runsc = settled(cluster, gvisor.runner("sh", "-c", line))
    return compare(f"pool filled: {line}", fresh(cluster, line), "runsc run", runsc, rounds)


def pool_empty(cluster):
    def cold_boot():
        """A stopped sandbox boots the same kernel and template through libvirt."""
        cluster.cli("run", "--name", "cold", "--cmd", "sync; echo b | sudo tee /proc/sysrq-trigger")
        eventually(lambda: not cluster.census().guests)
        cluster.settle()
        return time_paddock(cluster, "run", "--name", "cold", "--cmd", "true")

    return compare("pool empty: true", fresh(cluster, "true"), "cold boot", cold_boot, 15)


with Cluster() as local:
    local.up()
    with Gvisor() as peer:
        rows = [pool_filled(local, peer, "true", 100), pool_filled(local, peer, PYTHON, 15)]
    local.up("--pool", "0")
    rows.append(pool_empty(local))
    times = rows[0]["times_faster"]
    goal = target("Fresh sandbox and first result, by CLI", "runsc run", times, "x", "5 at least")
    report("start", rows, accelerator=accelerator_of(local), runsc=peer.version, targets=[goal])
