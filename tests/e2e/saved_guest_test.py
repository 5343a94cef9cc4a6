"""What a guest finds when it is forked or resumed, and what a crash does to a capture."""

import os
import signal
import time

from harness import PATIENCE, eventually, finish

IDENTITY = "cat /proc/sys/kernel/random/uuid /proc/sys/kernel/hostname /etc/machine-id"


def test_hardened_forks_differ_and_a_resumed_guest_is_itself_on_time(tenant):
    tenant.ok("create", "--name", "one", "--hardened")
    first = tenant.sh("one", IDENTITY).splitlines()
    forks = tenant.ok("fork", "--name", "one", "--count", "3").split()
    found = [tenant.ok("run", fork, "--cmd", IDENTITY).splitlines() for fork in forks]
    assert [len(set(facts)) for facts in zip(first, *found)] == [4, 4, 4]
    assert [facts[1] for facts in found] == forks
    assert b"Read-only" in tenant.cli("run", forks[0], "--cmd", "echo >/var/tmp/x").stderr

    tenant.ok("pause", "--name", "one")
    time.sleep(2)
    asked = time.time()
    now, *again = tenant.sh("one", f"date +%s.%N; {IDENTITY}").splitlines()
    assert asked - 0.5 < float(now) < time.time() + 0.5
    assert again[1:3] == first[1:3]


def test_a_node_that_dies_while_a_guest_is_suspended_leaves_it_running(new_cluster):
    local = new_cluster("--pool", "0")
    local.sh("one", "echo old >file; head -c 40M /dev/zero >/dev/shm/used")
    local.ok("run", "--name", "one", "--detach", "--cmd", "while sleep 0.1; do echo >>/tmp/t; done")
    (folder,) = (local.home / "cluster/nodes/node1/drives").iterdir()

    def begin(snapshot):
        """Pages past the first 16 MiB are written while the guest is suspended."""
        deadline = time.monotonic() + PATIENCE
        while True:
            capture = local.spawn("snapshot", "create", snapshot, "--name", "one")
            while capture.poll() is None:
                assert time.monotonic() < deadline
                if size_of(folder / "scratch-pages"):
                    return capture
            # On a busy host, it can all be over between two looks.
            assert finish(capture).returncode == 0
            local.ok("snapshot", "delete", snapshot)

    # The guest's clock stands still too, for as long as a capture takes.
    (qemu,) = local.census().guests
    slow = begin("earlier")
    os.kill(int(qemu), signal.SIGSTOP)
    time.sleep(1.5)
    os.kill(int(qemu), signal.SIGCONT)
    assert finish(slow).returncode == 0
    asked = time.time()
    assert float(local.sh("one", "date +%s.%N; echo new >file")) > asked - 0.75

    doomed = begin("doomed")
    local.kill("node1")
    local.up()
    finish(doomed)
    eventually(lambda: not list(folder.glob("scratch-*")), "the half-made copy to go")

    ticks = local.sh("one", "wc -l </tmp/t")
    eventually(lambda: local.sh("one", "wc -l </tmp/t") != ticks, "its process to run")
    local.ok("snapshot", "create", "later", "--name", "one")
    from_disk = "echo 3 | sudo tee /proc/sys/vm/drop_caches >/dev/null; cat file"
    for snapshot, text in ("earlier", "old\n"), ("later", "new\n"):
        local.ok("snapshot", "restore", snapshot, "--as", f"from-{snapshot}")
        assert local.sh(f"from-{snapshot}", from_disk) == text
    for name in local.names():
        local.ok("destroy", "--name", name)


def size_of(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
