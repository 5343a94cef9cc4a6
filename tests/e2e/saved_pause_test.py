"""Pausing and waking sandboxes, on one node and across two."""

import json
import shutil
import time
from contextlib import contextmanager

import pytest

from harness import Cluster, assert_refused, eventually, fields, finish, read_line

# It counts in a variable, so only the same process can carry on.
COUNTER = 'n=0; while read line; do n=$((n + 1)); echo "$n $line"; done'


def start_counter(cluster, sandbox, *options):
    return cluster.sh(sandbox, COUNTER, "--detach", "--keep-stdin", *options).strip()


def count(cluster, process, word):
    """Feeds the counter a line, and gives its whole log once it has answered."""
    cluster.ok("input", process, input=f"{word}\n".encode())
    eventually(lambda: word in cluster.ok("logs", process), "the counter's answer")
    return cluster.ok("logs", process).splitlines()


def node_of(cluster, sandbox):
    return cluster.json("inspect", sandbox)["node"]


def test_a_pause_ends_open_calls_clearly_and_everything_else_goes_on(cluster, name):
    counter = start_counter(cluster, name)
    timed = cluster.sh(name, "sleep 600", "--detach", "--timeout", "300").strip()
    follower = cluster.spawn("logs", "--follow", counter, bufsize=0)
    count(cluster, counter, "before")
    assert read_line(follower.stdout) == "1 before\n"
    foreground = cluster.spawn("run", "--name", name, "--cmd", "echo up; sleep 601", bufsize=0)
    assert read_line(foreground.stdout) == "up\n"
    used = cluster.json("node", "show", "node1")["used"]["memory_mib"]

    paused = cluster.json("pause", "--name", name)
    assert paused["state"] == "paused" and paused["stored_at"] and paused["expires_at"]
    assert cluster.json("node", "show", "node1")["used"]["memory_mib"] == used - 512
    assert_refused(finish(follower), "was paused", "attach again")
    assert_refused(finish(foreground), "was paused while the command ran")
    # To look is not to use.
    assert timed in cluster.ok("ps", "--name", name)
    assert cluster.ok("logs", counter) == "1 before\n"
    assert cluster.json("inspect", name, "--explain")["isolation"]["host_uid"] == 0
    cluster.ok("network", "set", "--name", name, "--allow", "example.test")
    time.sleep(3)
    assert cluster.state(name) == "paused"

    began = time.time()
    first = cluster.json("run", "--name", name, "--explain", "--cmd", "date +%s.%N")
    assert began - 1 < float(first["stdout"]) < time.time() + 1
    assert first["isolation"]["network_mode"] == "allowlist"
    assert count(cluster, counter, "after") == ["1 before", "2 after"]
    eventually(lambda: "601" not in cluster.sh(name, "cat /proc/[0-9]*/cmdline; :"), "its end")

    cluster.ok("pause", name)
    assert cluster.ok("resume", name) == paused["id"] + "\n"
    assert count(cluster, counter, "again")[-1] == "3 again"
    cluster.sh(name, "echo kept > note")
    cluster.ok("pause", name)
    cluster.ok("resume", name, "--disk-only")
    assert cluster.sh(name, "cat note") == "kept\n"
    assert json.loads(cluster.cli("wait", "--json", timed).stdout)["reason"] == "lost"


def test_a_destroy_beats_a_resume_and_retention_is_the_tenants(tenant):
    tenant.ok("create", "--name", "doomed")
    tenant.ok("pause", "doomed")
    resuming = tenant.spawn("resume", "doomed")
    tenant.ok("destroy", "doomed")
    finish(resuming)
    shown = tenant.json("tenant", "show")
    assert (tenant.names(), shown["holdings"]["sandboxes"], shown["stored_bytes"]) == ([], 0, 0)

    tenant.ok("create", "--name", "idler", "--idle-timeout", "1")
    eventually(lambda: tenant.json("inspect", "idler").get("stored_at"), "its pause to be stored")
    assert fields(tenant.ok("tenant", "set", "--paused-max-age", "1"))["Paused"] == "kept for 1s"
    eventually(lambda: tenant.state("idler") == "expired")
    assert_refused(tenant.cli("resume", "idler"), "paused for longer")


@pytest.fixture(scope="module")
def pair():
    with Cluster() as made:
        made.up("--nodes", "2", "--pool", "0", "--overcommit", "4")
        yield made


@contextmanager
def broken(folder):
    folder.mkdir(exist_ok=True)
    away = folder.rename(folder.with_name("away"))
    folder.touch()
    try:
        yield
    finally:
        folder.unlink()
        away.rename(folder)


def test_it_follows_a_drain_and_outlives_its_node_and_the_cluster(pair):
    counter = start_counter(pair, "web")
    first = node_of(pair, "web")
    (second,) = {"node1", "node2"} - {first}
    with broken(pair.home / "cluster/store/content"):
        assert_refused(pair.cli("pause", "web"), "is as it was")
    assert count(pair, counter, "one") == ["1 one"]

    follower = pair.spawn("logs", "--follow", counter, bufsize=0)
    assert read_line(follower.stdout) == "1 one\n"
    assert pair.ok("node", "drain", first) == f"{first} is drained\n"
    assert (pair.state("web"), node_of(pair, "web")) == ("running", second)
    assert count(pair, counter, "two") == ["1 one", "2 two"]
    assert read_line(follower.stdout) == "2 two\n", finish(follower).stderr
    follower.kill()
    finish(follower)

    pair.ok("node", "uncordon", first)
    pair.ok("pause", "web")
    pair.kill(second)
    eventually(lambda: pair.json("node", "show", second)["state"] == "unreachable")
    assert count(pair, counter, "three")[-1] == "3 three"
    assert node_of(pair, "web") == first

    pair.down()
    pair.up()
    assert pair.state("web") == "paused"
    assert count(pair, counter, "four") == ["1 one", "2 two", "3 three", "4 four"]
    assert len(pair.census().guests) == 1 and not pair.json("inspect", "web").get("recovery")


def test_paused_sandboxes_outlast_a_restart_and_a_corrupt_one_is_never_booted(pair):
    counter = start_counter(pair, "web")
    home = node_of(pair, "web")
    pair.ok("pause", "web")
    pair.kill(home)
    pair.up()
    assert count(pair, counter, "one") == ["1 one"]

    pair.sh("web", "head -c 100000 /dev/urandom > fresh")
    store = pair.home / "cluster/store/content"
    before = set(store.glob("*/*/pieces/**/*"))
    pair.ok("pause", "web")
    for piece in set(store.glob("*/*/pieces/**/*")) - before:
        if piece.is_file():
            piece.write_bytes(piece.read_bytes()[::-1])
    pair.down()
    shutil.rmtree(pair.home / "cluster/nodes" / home / "vault/parts")
    pair.up()
    assert_refused(pair.cli("resume", "web"), "damaged")
    assert pair.state("web") == "paused"
    pair.ok("destroy", "web")
    eventually(lambda: not pair.census().guests, "every guest to go")


def test_one_that_cannot_be_paused_runs_on_and_a_drain_takes_a_stopped_ones_files(pair):
    pair.sh("web", "echo kept > note; echo alive > /dev/shm/note; sync")
    home = node_of(pair, "web")
    with broken(pair.home / "cluster/nodes" / home / "vault/parts"):
        pair.ok("set", "web", "--idle-timeout", "1")
        eventually(lambda: "could not be paused, so it runs on" in pair.log(home))
        pair.ok("set", "web", "--idle-timeout", "never")
        assert pair.sh("web", "cat /dev/shm/note") == "alive\n"
    pair.cli("run", "--name", "web", "--cmd", "echo b | sudo tee /proc/sysrq-trigger")
    eventually(lambda: pair.state("web") == "stopped")
    pair.ok("node", "drain", home)
    assert (pair.state("web"), node_of(pair, "web")) == ("stopped", "")
    assert pair.sh("web", "cat note") == "kept\n" and node_of(pair, "web") != home
