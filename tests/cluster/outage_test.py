"""Schedulers and etcd fail, and tenants' work goes on."""

import time
from contextlib import contextmanager

import pytest

from harness import PATIENCE, eventually
from rig import APIS, ETCD, NODES, SCHEDULERS

# Three times the promise; the benchmark holds it to the promise itself.
TAKEOVER_SECONDS = 15
IDLE_SECONDS = 8
NODE_LOST_SECONDS = 6
# Before a link's silence is noticed.
SILENCE_SECONDS = 5


@contextmanager
def etcd_down(rig):
    with rig.killed(*ETCD):
        yield IDLE_SECONDS + 1


@contextmanager
def schedulers_down(rig):
    with rig.killed(*SCHEDULERS):
        yield IDLE_SECONDS + 1


@contextmanager
def most_nodes_silent(rig):
    with rig.partitioned("node1"), rig.partitioned("node2"):
        yield SILENCE_SECONDS + NODE_LOST_SECONDS + 1
        assert rig.status()["timersHeld"]


@pytest.mark.parametrize("outage", [most_nodes_silent, etcd_down, schedulers_down])
def test_an_outage_makes_no_sandbox_idle_or_lost(rig, outage):
    rig.set_node_lost_seconds(NODE_LOST_SECONDS)
    for node in NODES:
        rig.create(node, node)
        rig.output(node, "echo alive > /dev/shm/note")
    for node in NODES:
        rig.output(node, "true")
        timers = {"idleTimeoutSeconds": IDLE_SECONDS}
        rig.must("SandboxService/UpdateSandbox", sandbox=node, timers=timers)
    with outage(rig) as seconds:
        time.sleep(seconds)
    rig.await_health()
    # A sandbox that had been stopped would boot again without it.
    for node in NODES:
        assert rig.output(node, "cat /dev/shm/note") == "alive\n"


def test_a_new_leader_answers_a_call_that_was_made_once(rig, capsys):
    before = rig.status()
    began = time.monotonic()
    with rig.killed(rig.leader()):
        made = rig.create("during", "node1")
        seconds = time.monotonic() - began
        after = rig.status()
    with capsys.disabled():
        print(f" (a create was answered {seconds:.1f} s after the leader's death) ", end="")
    assert seconds < TAKEOVER_SECONDS
    assert after["leader"] != before["leader"] and int(after["term"]) > int(before["term"])
    assert rig.stored_ids() == {made["id"]}


def test_a_deposed_leader_changes_nothing(rig):
    doomed = rig.create("web", "node1")
    old = rig.leader()
    resignations = rig.log(old).count("no longer leading")
    with rig.stopped(old):
        # This call is left in the old leader's socket, and then made again to the new one.
        assert rig.must("SandboxService/DestroySandbox", sandbox="web")["id"] == doomed["id"]
        heir = rig.create("web", "node1")
        rig.output("web", "echo mine > /dev/shm/note")
        records = rig.etcdctl("etcd1", "get", "--prefix", "/paddock/state/sandbox/", "-w=fields")
        term = rig.status()["term"]
    eventually(lambda: rig.log(old).count("no longer leading") > resignations, "it to notice")

    def pairs(text):
        return [line for line in text.splitlines() if line.startswith(('"Key"', '"ModRevision"'))]

    now = rig.etcdctl("etcd1", "get", "--prefix", "/paddock/state/sandbox/", "-w=fields")
    assert pairs(now) == pairs(records) and rig.stored_ids() == {heir["id"]}
    assert rig.status()["term"] == term
    assert rig.output("web", "cat /dev/shm/note") == "mine\n"
    rig.await_holdings(1)


@pytest.mark.parametrize("programs", [ETCD, SCHEDULERS], ids=["etcd", "schedulers"])
def test_commands_go_on_and_changes_can_be_retried(rig, programs):
    rig.create("work", "node1")
    for api in APIS:
        rig.output("work", "echo kept > /dev/shm/note", api=api)
    with rig.spawn("run", "--name", "work", "--", "cat") as command:

        def echoes(line):
            command.stdin.write(line)
            command.stdin.flush()
            return command.stdout.readline() == line

        assert echoes(b"before\n")
        with rig.killed(*programs):
            code, refusal = rig.ask("SandboxService/CreateSandbox", name="new")
            assert code == "unavailable" and "try again" in refusal["message"], refusal
            assert "etcd" in refusal["message"]
            assert echoes(b"during\n")
            for api in APIS:
                assert rig.output("work", "cat /dev/shm/note", api=api) == "kept\n"
        rig.await_health()
        assert command.communicate(b"after\n", PATIENCE)[0] == b"after\n"
        assert command.returncode == 0
    rig.must("SandboxService/CreateSandbox", name="new")
    rig.await_holdings(2)
