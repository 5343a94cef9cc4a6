"""Warm pools, and what a node admits."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import IMAGES, PATIENCE, assert_refused, eventually


def test_the_pool_follows_demand_up_and_down(new_cluster):
    local = new_cluster("--pool", "1")
    eventually(lambda: len(local.census().guests) == 1, "the first warm guest")
    for _ in range(5):
        local.ok("run", "--ephemeral", "--cmd", "true")
    eventually(lambda: len(local.census().guests) == 5, "a pool as large as the demand")
    eventually(lambda: len(local.census().guests) == 1, "the pool to shrink")


def test_a_sandbox_gets_a_guest_that_was_already_running(new_cluster):
    local = new_cluster("--pool", "1")
    eventually(lambda: local.census().guests, "the warm guest")
    local.settle()
    (warm,) = local.census().guests
    local.ok("create", "--name", "a")
    local.ok("destroy", "--name", "a")
    eventually(lambda: warm not in local.census().guests, "the used guest to be gone")


def test_twenty_claims_on_a_pool_of_five_get_twenty_guests(new_cluster):
    local = new_cluster("--pool", "5", "--overcommit", "4")
    eventually(lambda: len(local.census().guests) == 5, "a full pool")

    def claim(number):
        line = f"echo {number} >> owners; cat owners"
        return local.json("run", "--name", f"s{number}", "--explain", "--cmd", line)

    with ThreadPoolExecutor(20) as threads:
        results = list(threads.map(claim, range(20)))
    assert [result["stdout"] for result in results] == [f"{n}\n" for n in range(20)]
    assert len({result["isolation"]["host_uid"] for result in results}) == 20


def test_a_rebuilt_template_is_used_at_once_and_old_sandboxes_keep_theirs(no_cluster):
    images = no_cluster.scratch / "images"
    subprocess.check_call(["cp", "-al", IMAGES, images])
    no_cluster.env["PADDOCK_IMAGES"] = str(images)
    no_cluster.up("--pool", "1")
    old = no_cluster.json("create", "--name", "old")["template_digest"]

    rebuilt = images / "roots/rebuilt"
    rebuilt.mkdir()
    (rebuilt / "root.erofs").hardlink_to(images / "roots" / old / "root.erofs")
    config = (images / "roots" / old / "config").read_text()
    (rebuilt / "config").write_text(config.replace("env = ", "env = BUILD=second "))
    subprocess.check_call(["ln", "-sfn", "../roots/rebuilt", images / "templates/base"])
    eventually(lambda: "making a memory image" in no_cluster.log("node1").split("ready")[-1])
    assert no_cluster.sh("new", "echo $BUILD") == "second\n"
    assert no_cluster.sh("old", "echo $BUILD") == "\n"


@pytest.fixture
def cramped(no_cluster):
    """A cluster whose node keeps its state on 1200 MiB, and a file there to take that up with."""
    folder = no_cluster.home / "cluster/nodes"
    folder.parent.mkdir(mode=0o700, parents=True)
    folder.mkdir()
    subprocess.check_call(["mount", "-t", "tmpfs", "-o", "size=1200M,mode=700", "small", folder])
    try:
        no_cluster.up("--pool", "0")
        no_cluster.sh("a", "echo kept > note", "--disk", "100M")
        yield no_cluster, folder / "filler"
    finally:
        no_cluster.down()
        subprocess.check_call(["umount", folder])


def test_a_node_short_of_disk_refuses_and_its_sandboxes_carry_on(cramped):
    local, filler = cramped
    subprocess.check_call(["fallocate", "-l", "200M", filler])
    assert_refused(local.cli("create", "--name", "b", "--disk", "100M"), "disk", "reserve")
    assert_refused(local.cli("snapshot", "create", "--name", "a"), "node's disk lacks")
    assert local.sh("a", "cat note") == "kept\n"


def test_a_full_host_disk_pauses_a_guest_and_loses_none_of_its_writes(cramped):
    local, filler = cramped
    room = shutil.disk_usage(filler.parent).free - (2 << 20)
    subprocess.check_call(["fallocate", "-l", str(room), filler])
    forget = "echo 3 | sudo tee /proc/sys/vm/drop_caches"
    line = f"seq 2000000 > big; sync; {forget}; seq 2000000 | cmp - big"
    writer = local.spawn("run", "--name", "a", "--timeout", "0", "--cmd", line)
    eventually(lambda: "disk is full" in local.log("node1"), "the guest to pause")
    filler.unlink()
    assert writer.communicate(timeout=PATIENCE) == (b"3\n", b"") and writer.returncode == 0
