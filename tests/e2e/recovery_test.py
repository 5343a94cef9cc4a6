"""kill -9 of each program, at rest and in the middle of its work."""

import os
import random
import re
import signal
import sqlite3
import subprocess
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from census import cpu_seconds
from harness import IMAGES, assert_refused, eventually

PROGRAMS = ["etcd", "scheduler", "api", "node1"]
CGROUPS = ["machine*/*qemu*", "*/machine*/*qemu*"]


def holdings(cluster):
    """How many of each thing that a guest needs there are, by the kernel and the disk."""
    census, state = cluster.census(), cluster.home / "cluster/nodes/node1"
    nft = ["ip", "netns", "exec", *census.namespaces, "nft", "list map inet paddock guests"]
    with closing(sqlite3.connect(f"file:{state}/private/node.db?mode=ro", uri=True)) as records:
        disks = [row[0] for row in records.execute("SELECT id FROM disks")]
    cluster.disks_seen = getattr(cluster, "disks_seen", set()) | set(disks)
    cgroups = (p for glob in CGROUPS for p in Path("/sys/fs/cgroup").glob(glob))
    return {
        "guests": len(census.guests),
        "taps": len(census.taps),
        "rules": subprocess.check_output(nft).count(b"jump"),
        "disks": len(os.listdir(state / "disks")),
        "records": len(disks),
        "channels": len(os.listdir(state / "private/channels")),
        "logs": len(os.listdir(state / "libvirt/log/qemu")),
        "folders": len(list((state / "libvirt/lib/qemu").glob("domain-*"))),
        "cgroups": len({p.name for p in cgroups if any(d in p.name for d in cluster.disks_seen)}),
    }


def assert_holds_only(cluster, count):
    deadline = time.monotonic() + 60
    while set((found := holdings(cluster)).values()) != {count}:
        assert time.monotonic() < deadline, f"expected {count} of each: {found}"
        time.sleep(0.2)


def memory_limits(cluster):
    (disk,) = os.listdir(cluster.home / "cluster/nodes/node1/disks")
    groups = (p for glob in CGROUPS for p in Path("/sys/fs/cgroup").glob(glob) if disk in p.name)
    files = (group / name for group in groups for name in ("memory.max", "memory.limit_in_bytes"))
    return list(filter(Path.exists, files))


def names_in(cluster):
    return sorted(sandbox["name"] for sandbox in cluster.json("list"))


def test_sandboxes_and_their_processes_outlive_each_program(new_cluster):
    local = new_cluster("--pool", "0")
    names = [f"s{n}" for n in range(5)]
    for name in names:
        local.sh(name, f"echo {name} > unsynced; sleep 3000 >&- 2>&- & echo $! > pid")
    guests = sorted(local.census().guests)
    for program in PROGRAMS:
        local.kill(program)
        local.up()
        eventually(lambda: names_in(local) == names, "the list")
        for name in names:
            assert local.sh(name, "kill -0 $(cat pid) && cat unsynced") == f"{name}\n"
        assert sorted(local.census().guests) == guests
    for name in names:
        eventually(lambda: local.cli("destroy", "--name", name).returncode == 0, "the destroy")
    assert_holds_only(local, 0)


# In CI, tests/cluster kills the others under load.
@pytest.mark.parametrize(
    "program", ["node1", *(pytest.param(other, marks=pytest.mark.long) for other in PROGRAMS[:3])]
)
def test_a_kill_amid_creates_and_destroys_loses_and_leaks_nothing(new_cluster, program):
    local = new_cluster("--pool", "0")
    dice = random.Random(program)
    created, destroyed, doubtful = set(), set(), set()
    stop = threading.Event()

    def churn(worker):
        for number in range(1000):
            name = f"w{worker}-{number}"
            if stop.wait(0.02):
                return
            doubtful.add(name)
            if local.cli("run", "--name", name, "--cmd", f"echo {name} > note").returncode:
                continue
            if number % 4 == 0:
                created.add(name)
            elif local.cli("destroy", "--name", name).returncode == 0:
                destroyed.add(name)
            local.cli("run", "--ephemeral", "--cmd", "true")

    workers = [threading.Thread(target=churn, args=(n,)) for n in range(2)]
    for worker in workers:
        worker.start()
    try:
        for _ in range(8 if program == "node1" else 3):
            time.sleep(dice.uniform(0.3, 1.2))
            holdings(local)
            local.kill(program)
            local.up()
        eventually(lambda: created and destroyed, "some work to succeed")
    finally:
        stop.set()
        for worker in workers:
            worker.join()

    eventually(lambda: local.cli("run", "--ephemeral", "--cmd", "true").returncode == 0)
    eventually(lambda: "" not in names_in(local), "ephemeral sandboxes to end")
    listed = names_in(local)
    assert created <= set(listed) <= doubtful - destroyed
    for name in listed:
        assert local.sh(name, "cat note 2>&-; true") == f"{name}\n" or name not in created
    assert_holds_only(local, len(listed))
    for name in listed:
        local.ok("destroy", "--name", name)
    assert_holds_only(local, 0)


def test_a_node_killed_at_each_step_of_a_boot_leaves_nothing_of_it(new_cluster):
    local = new_cluster("--pool", "0")
    state = local.home / "cluster/nodes/node1"
    local.cli("run", "--name", "a", "--cmd", "echo b | sudo tee /proc/sysrq-trigger")
    eventually(lambda: not any((state / "libvirt/log/qemu").iterdir()), "the guest to be swept")
    (disk,) = (state / "disks").iterdir()
    for is_under_way in (
        lambda: disk.stat().st_uid,
        lambda: any((state / "libvirt/lib/qemu").glob("domain-*")),
    ):
        node, deadline = local.pid("node1"), time.monotonic() + 60
        worker = Path(f"/proc/{node}/task/{node}/children").read_text().split()[0]
        with local.spawn("run", "--name", "a", "--cmd", "true") as client:
            while not is_under_way():
                assert time.monotonic() < deadline
            os.kill(int(worker), signal.SIGSTOP)
            client.kill()
        local.kill("node1")
        local.up()
        # The uid will be another guest's.
        assert disk.stat().st_uid == 0 or local.census().guests
        eventually(lambda: holdings(local)["folders"] == len(local.census().guests), "its folder")


def test_a_node_killed_in_heavy_traffic_gets_its_guest_back(new_cluster):
    local = new_cluster("--pool", "0")
    for round in range(4):
        with open("/dev/zero", "rb") as zeros:
            echo = local.spawn("run", "--name", "a", "--", "cat", stdin=zeros)
        assert len(echo.stdout.read(1 << 20)) == 1 << 20
        local.kill("node1")
        assert b"files are safe" in echo.communicate()[1] and echo.returncode == 125
        local.up()
        assert local.sh("a", f"pgrep -x cat; echo {round}") == f"{round}\n"


def test_guests_that_died_with_the_host_boot_with_their_synced_files(new_cluster):
    local = new_cluster("--pool", "0")
    local.sh("a", "echo synced > note; sync note .")
    for program in PROGRAMS:
        local.kill(program)
    for guest in local.census().guests:
        os.kill(guest, signal.SIGKILL)
    # After a reboot, the guest's pid belongs to some other process.
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        for record in (local.home / "cluster/nodes/node1/libvirt/run/qemu").glob("*-*.*"):
            record.write_text(re.sub(rf"\b{guest}\b", str(bystander.pid), record.read_text()))
        local.up()
        assert bystander.poll() is None
    assert local.sh("a", "cat note") == "synced\n"
    assert_holds_only(local, 1)


def test_a_guest_that_was_booting_when_its_node_died_is_claimed_all_the_same(new_cluster):
    local = new_cluster("--pool", "0")
    identity = local.sh("a", "id -un; pwd; hostname")
    (most,) = map(Path.read_text, memory_limits(local))
    local.cli("run", "--name", "a", "--cmd", "sync; echo b | sudo tee /proc/sysrq-trigger")
    eventually(lambda: not local.census().guests, "the guest to stop")
    with local.spawn("run", "--name", "a", "--cmd", "true"):
        eventually(lambda: cpu_seconds(local.census().guests) > 0.5, "the boot to be under way")
        local.kill("node1")
    # As if it had died before it set the limit.
    (limit,) = memory_limits(local)
    limit.write_text("max" if limit.name == "memory.max" else "-1")
    local.up()
    assert local.sh("a", "id -un; pwd; hostname") == identity
    assert [limit.read_text() for limit in memory_limits(local)] == [most]


def test_a_thousand_stale_taps_do_not_hold_up_a_restart(new_cluster):
    local = new_cluster("--pool", "0")
    address = local.sh("a", "hostname -I")
    (namespace,) = local.census().namespaces
    local.kill("node1")
    stale = "".join(f"tuntap add tap{slot} mode tap vnet_hdr\n" for slot in range(1, 1001))
    subprocess.run(["ip", "-n", namespace, "-batch", "-"], input=stale.encode(), check=True)
    local.up()
    assert local.sh("b", "hostname -I") != address == local.sh("a", "hostname -I")
    left = len(local.census().taps)
    eventually(lambda: len(local.census().taps) < max(left, 3), "stale taps to go")


def test_a_missing_disk_is_reported_and_a_strange_one_is_kept(new_cluster):
    local = new_cluster("--pool", "0")
    local.cli("run", "--name", "a", "--cmd", "echo b | sudo tee /proc/sysrq-trigger")
    eventually(lambda: local.state("a") == "stopped")
    local.down()
    (disk,) = (local.home / "cluster/nodes/node1/disks").iterdir()
    moved = disk.rename(disk.with_name("strange"))
    # As a node leaves it that dies while a guest makes a memory image.
    unfinished = Path(tempfile.mkdtemp(dir=IMAGES / "memory"))
    os.chown(unfinished, 1, 1)
    local.up()
    assert not unfinished.exists()
    assert_refused(local.cli("run", "--name", "a", "--cmd", "true"), "gone", "destroy")
    local.ok("destroy", "--name", "a")
    assert moved.exists() and "disks/strange has no record" in local.log("node1")


def test_a_leader_that_is_cut_off_from_etcd_stops_vouching_for_routes(new_cluster):
    local = new_cluster("--pool", "0")
    local.ok("cluster", "set", "--node-lost", "6")
    local.kill("api")
    local.up()
    local.sh("a", "echo kept > /dev/shm/note")
    local.kill("etcd")
    eventually(lambda: local.cli("run", "--name", "a", "--cmd", "true").returncode == 125)
    local.up()
    assert local.sh("a", "cat /dev/shm/note") == "kept\n"
