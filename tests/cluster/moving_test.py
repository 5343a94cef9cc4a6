"""Sandboxes whose node is lost, with and without something in the store."""

import subprocess

from harness import eventually
from rig import APIS, NODES


def test_it_comes_back_elsewhere_and_the_late_copy_is_fenced(rig):
    made = rig.must("SandboxService/CreateSandbox", name="web")
    old = made["node"]
    sleeper = rig.output("web", "echo stored > note; sleep 600 > /dev/null 2>&1 & echo $!").strip()
    rig.must("PauseService/PauseSandbox", sandbox="web")
    for api in APIS:
        rig.output("web", "echo later > note; sync", api=api)
    rig.set_node_lost_seconds(6)

    def only_the_new_copy_answers():
        for api in APIS:
            assert rig.output("web", f"kill -0 {sleeper} && cat note", api=api) == "stored\n"

    # API servers can still reach it, and have its route.
    with rig.cut(old, [], [rig.port + 1]):
        eventually(lambda: rig.state("web") == "paused")
        first = rig.cli("run", "--name", "web", "--cmd", "cat note")
        assert first.stdout == b"stored\n"
        assert f"before node {old} was lost" in first.stderr.decode()
        assert rig.cli("run", "--name", "web", "--cmd", "true").stderr == b""
        assert len(rig.census().guests) == 2
        only_the_new_copy_answers()

    def fenced():
        only_the_new_copy_answers()
        disks = rig.must("NodeService/GetNode", node=old).get("fencedDisks", [])
        return [disk for disk in disks if made["id"] in disk]

    (disk,) = eventually(fenced, "the late copy to be fenced")
    rig.await_holdings(1)
    read = ["debugfs", "-c", "-R", "cat upper/workspace/note", rig.state_folder(old) / disk]
    assert subprocess.check_output(read, text=True) == "later\n"


def test_a_pause_that_only_its_node_had_is_finally_lost(rig):
    rig.create("web", NODES[0])
    with rig.killed(NODES[0]):
        rig.shut_down(NODES[0])
        rig.set_node_lost_seconds(6)
        eventually(lambda: rig.state("web") == "lost")
        code, refusal = rig.ask("PauseService/ResumeSandbox", sandbox="web")
        assert code == "failed_precondition" and "is lost" in refusal["message"]
    eventually(lambda: rig.holdings() == (0, 0, 0, 1), "nothing but its record to be left")
    assert rig.state("web") == "lost"
