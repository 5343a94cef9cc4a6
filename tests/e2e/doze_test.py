"""A sandbox with no processes gives up its guest, and nobody can tell."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from census import cpu_seconds
from harness import Cluster, assert_refused, eventually
from outside import fetch, settings_of

OPTIONS = ("--doze", "1", "--pool", "0", "--memory", "1G")
IN_MEMORY = "cat /dev/shm/note /proc/sys/kernel/random/boot_id; hostname"


@pytest.fixture(scope="module")
def drowsy():
    with Cluster() as local:
        local.up(*OPTIONS)
        yield local


@pytest.fixture
def local(drowsy):
    yield drowsy
    for sandbox in drowsy.json("list"):
        drowsy.ok("destroy", sandbox["id"])


def await_dozing(local, count, awake=0):
    url = f"http://{settings_of(local, 'node1')['metrics_listen']}/metrics"
    line = f"paddock_node_dozing_sandboxes {count}"
    eventually(lambda: line in fetch(url).body.splitlines() and len(local.census().guests) == awake)


def is_left_in_peace(qemu):
    """Whether it was not run at all for a while, which a ticking device would prevent."""
    before = cpu_seconds([qemu])
    time.sleep(0.2)
    return cpu_seconds([qemu]) == before


def test_it_stays_running_keeps_its_room_and_wakes_as_it_was(local):
    before = local.sh("quiet", f"echo kept >/dev/shm/note; echo file >note; {IN_MEMORY}")
    local.sh("busy", "(setsid sleep 1000 >/dev/null 2>&1 &)")
    await_dozing(local, 1, awake=1)
    eventually(lambda: is_left_in_peace(*local.census().guests), "an idle guest to rest")
    assert local.state("quiet") == "running"
    assert {row["name"] for row in local.json("top")["sandboxes"]} == {"quiet", "busy"}
    assert_refused(local.cli("create", "--name", "third"))

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: local.sh("quiet", IN_MEMORY), range(4))) == {before}
    local.ok("destroy", "--name", "busy")
    await_dozing(local, 1)
    local.kill("node1")
    local.up(*OPTIONS)
    assert local.state("quiet") == "running"
    assert local.json("inspect", "--name", "quiet", "--explain")["isolation"]["host_uid"]
    await_dozing(local, 1)
    fork = local.ok("fork", "--name", "quiet").strip()
    assert local.ok("run", fork, "--cmd", "cat /dev/shm/note note") == "kept\nfile\n"
    assert local.sh("quiet", IN_MEMORY) == before
    assert "is paused" not in local.log("node1")


def test_it_is_paused_on_request_by_its_idle_timeout_and_at_a_shutdown(local):
    before = local.sh("box", f"echo kept >/dev/shm/note; {IN_MEMORY}")

    def time_out():
        local.ok("set", "--name", "box", "--idle-timeout", "1s")
        eventually(lambda: local.state("box") == "paused")
        local.ok("set", "--name", "box", "--idle-timeout", "never")

    def shut_down():
        local.down()
        local.up(*OPTIONS)

    for pause in (lambda: local.ok("pause", "--name", "box"), time_out, shut_down):
        await_dozing(local, 1)
        pause()
        eventually(lambda: local.state("box") == "paused")
        await_dozing(local, 0)
        assert local.sh("box", IN_MEMORY) == before
