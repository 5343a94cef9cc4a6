"""Nodes fall silent, are lost and are removed; keys are revoked; etcd is compacted."""

import json
import subprocess

from harness import BIN, PATIENCE, eventually
from rig import APIS, NODES

# A leader compacts once a minute.
COMPACTION_PATIENCE = 180


def test_a_silent_nodes_sandboxes_are_unreachable_and_come_back_whole(rig):
    made = rig.create("web", "node1")
    sleeper = rig.output("web", "echo kept > note; sleep 600 > /dev/null 2>&1 & echo $!").strip()
    with rig.partitioned("node1"):
        eventually(lambda: rig.state("web") == "unreachable")
        assert rig.node_states()["node1"] == "unreachable"
        code, refusal = rig.ask("SandboxService/Run", api="api2", sandbox="web", cmd="true")
        assert code == "unavailable" and "node1" in refusal["message"]
        assert rig.ask("SandboxService/CreateSandbox", name="web")[0] == "already_exists"
    eventually(lambda: rig.state("web") == "running")
    assert rig.output(made["id"], f"kill -0 {sleeper} && cat note") == "kept\n"


def test_a_revoked_key_stops_on_both_api_servers(rig):
    made = rig.must("TenantService/CreateKey", name="leaver")
    key = made["secret"]
    rig.create("web", "node1", key=key)
    commands = []
    for api in APIS:
        url = f"https://{rig.machine(api)}:{rig.port}"
        line = ("run", "--name", "web", "--cmd", "echo open; sleep 600")
        commands.append(rig.spawn(*line, env={"PADDOCK_URL": url, "PADDOCK_TOKEN": key}))
        assert commands[-1].stdout.readline() == b"open\n"
    rig.must("TenantService/RevokeKey", id=made["key"]["id"])
    for api, command in zip(APIS, commands):
        assert b"no longer works" in command.communicate(timeout=PATIENCE)[1]
        assert command.returncode == 125
        call = {"key": key, "api": api, "sandbox": "web", "cmd": "true"}
        assert rig.ask("SandboxService/Run", **call)[0] == "unauthenticated"


def test_a_removed_node_is_shut_out_until_it_joins_afresh(rig):
    made = rig.create("web", "node3")
    rig.output("web", "true")
    rig.must("NodeService/RemoveNode", node="node3", force=True)
    assert rig.state("web") == "lost"
    with rig.killed("node3"):
        refusals = rig.log("node3").count("has been removed")
    eventually(lambda: rig.log("node3").count("has been removed") > refusals, "its refusal")
    assert rig.node_states() == dict.fromkeys(NODES[:2], "ready")
    for api in APIS:
        call = {"api": api, "sandbox": made["id"], "cmd": "true"}
        assert rig.ask("SandboxService/Run", **call)[0] == "failed_precondition"
    rig.kill("node3")
    rig.join("node3")
    eventually(lambda: not rig.census().guests, "its copy to be fenced")


def test_a_node_emulates_only_when_told_to_and_behind_loopback(rig):
    settings = rig.node_config("node3").read_text()
    changed = rig.scratch / "changed.conf"
    line = [*rig.network.prefix(rig.machine("node3")), BIN / "paddock-node", "--config", changed]
    with rig.killed("node3"):
        for old, new in (("=emulation", "=auto"), ("=127.0.0.1", f"={rig.machine('node3')}")):
            changed.write_text(settings.replace(old, new))
            result = subprocess.run(line, capture_output=True, text=True, timeout=PATIENCE)
            assert result.returncode == 1 and "not a security boundary" in result.stderr


def test_a_lost_name_is_taken_again_and_the_late_copy_is_fenced(rig):
    old = rig.create("web", "node1")
    for api in APIS:
        rig.output("web", "echo the old copy > note; sync", api=api)
    rig.set_node_lost_seconds(6)

    def only_the_new_copy_answers():
        for api in APIS:
            assert rig.output("web", "cat note", api=api) == "new\n"
            call = {"api": api, "sandbox": old["id"], "cmd": "true"}
            assert rig.ask("SandboxService/Run", **call)[0] == "not_found"

    # API servers can still reach it, and have its route.
    with rig.cut("node1", [], [rig.port + 1]):
        eventually(lambda: rig.state("web") == "lost")
        code, refusal = rig.ask("SandboxService/Run", sandbox="web", cmd="true")
        assert code == "failed_precondition" and "lost" in refusal["message"]
        assert rig.create("web", "node2")["id"] != old["id"]
        rig.output("web", "echo new > note")
        assert len(rig.census().guests) == 2
        only_the_new_copy_answers()

    def fenced():
        only_the_new_copy_answers()
        return rig.must("NodeService/GetNode", node="node1").get("fencedDisks")

    (disk,) = eventually(fenced, "the late copy to be fenced")
    rig.await_holdings(1)
    only_the_new_copy_answers()
    read = ["debugfs", "-c", "-R", "cat upper/workspace/note", rig.state_folder("node1") / disk]
    assert subprocess.check_output(read, text=True) == "the old copy\n"


def test_etcd_is_compacted(rig):
    (pair,) = json.loads(rig.etcdctl("etcd1", "get", "/paddock/leader", "--write-out=json"))["kvs"]

    def is_forgotten():
        try:
            rig.etcdctl("etcd1", "get", "/paddock/leader", f"--rev={pair['create_revision'] - 1}")
        except subprocess.CalledProcessError as error:
            assert "has been compacted" in error.stderr
            return True
        return False

    eventually(is_forgotten, "earlier leaders' history to be dropped", COMPACTION_PATIENCE)
    rig.create("after", "node1")
