"""A sandbox with no processes gives up its guest, and nobody can tell."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from census import cpu_seconds
from harness import Cluster, assert_refused, eventually
from outside import fetch, settings_of

OPTIONS = ("--doze", "1", "--pool", "0", "--memory", "1G")
ROUNDS = 12  # more than a disk has layers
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


def await_log(local, words):
    eventually(lambda: words in local.log("node1"), words)


def test_it_stays_awake_if_the_node_could_not_load_its_memory(local):
    local.sh("old", "(setsid sleep 1000 >/dev/null 2>&1 &)")
    before = local.sh("old", f"echo kept >/dev/shm/note; {IN_MEMORY}")
    local.kill("node1")
    # As if the node had been given another kind of CPU since the guest started.
    for note in local.home.glob("**/nodes/node1/drives/*/note"):
        note.write_bytes(note.read_bytes().replace(b"x86-64-v", b"x86-32-v"))
    local.up(*OPTIONS)
    local.sh("old", "pkill -x sleep")
    await_log(local, "stays awake: the node has changed")
    assert local.sh("old", IN_MEMORY) == before


@pytest.mark.long
def test_it_stays_awake_while_its_copy_would_turn_a_new_sandbox_away(local):
    # The node proper is the first child of the process that reaps for it.
    node = subprocess.check_output(["pgrep", "-oP", str(local.pid("node1"))], text=True).strip()
    inside = ["nsenter", "--mount", "--target", node]
    cache = "/run/paddock/view/state/vault/parts"
    subprocess.check_call([*inside, "mount", "-t", "tmpfs", "-o", "size=3g", "small", cache])
    try:
        local.sh("box", "echo kept >/dev/shm/note")
        await_log(local, "stays awake: the node's disk lacks")
    finally:
        subprocess.check_call([*inside, "umount", "--lazy", cache])
    await_dozing(local, 1)
    assert local.sh("box", "cat /dev/shm/note") == "kept\n"


@pytest.mark.long
@pytest.mark.parametrize("how", ["doze", "shutdown"])
def test_a_guest_that_was_booting_when_its_node_died_is_hardened_before_it_is_saved(local, how):
    mounts = "cut -d' ' -f2,4 /proc/mounts | cut -d, -f1 | sort"
    local.ok("create", "--name", "hard", "--hardened")
    before = local.sh("hard", f"sync; (setsid sleep 1000 >/dev/null 2>&1 &); {mounts}")
    [guest] = local.census().guests
    os.kill(guest, signal.SIGKILL)
    eventually(lambda: local.state("hard") == "stopped" and not local.census().guests)
    with local.spawn("run", "--name", "hard", "--cmd", "true"):
        eventually(lambda: cpu_seconds(local.census().guests) > 0.5, "the boot to be under way")
        local.kill("node1")
    if how == "doze":
        local.up(*OPTIONS)
        await_dozing(local, 1)
    else:
        local.up(*OPTIONS[2:])
        local.settle()
        local.down()
        local.up(*OPTIONS)
        eventually(lambda: local.state("hard") == "paused")
    assert local.sh("hard", mounts) == before


@pytest.mark.long
def test_many_wakes_lose_nothing_and_leave_nothing(local):
    local.sh("source", "echo source >note", "--cpus", "0.5")
    local.ok("snapshot", "create", "first", "--name", "source")
    local.ok("snapshot", "restore", "first", "--as", "box")
    local.ok("destroy", "--name", "source")
    local.ok("snapshot", "delete", "first")
    expected = "source\n"
    for round in range(ROUNDS):
        assert local.sh("box", f"cat note; echo {round} >>note") == expected
        expected += f"{round}\n"
        await_dozing(local, 1)
    [state] = local.home.glob("**/nodes/node1")
    assert len(list(state.glob("vault/held/*"))) == len(list(state.glob("drives/*"))) == 1
    fork = local.ok("fork", "--name", "box").strip()
    local.ok("destroy", "--name", "box")
    assert local.ok("run", fork, "--cmd", "cat note") == expected
    await_dozing(local, 1)
    local.ok("destroy", fork)
    eventually(lambda: not [*state.glob("vault/held/*"), *state.glob("drives/*")])
