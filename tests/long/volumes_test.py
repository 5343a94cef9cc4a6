"""Volumes across two nodes, and through each kind of failure."""

import contextlib
import json

import pytest

from harness import Cluster, assert_refused, eventually


@pytest.fixture(scope="module")
def pair():
    with Cluster() as made:
        made.up("--nodes", "2", "--node-label", "node1:n=1", "--node-label", "node2:n=2")
        yield made


@pytest.fixture
def volume(pair, request):
    return pair.ok("volume", "create", request.node.name[5:25], "--size", "256M").strip()


def listed(on, name):
    return next(one for one in json.loads(on.ok("volume", "list", "--json")) if one["name"] == name)


def once(on, volume, line, *options):
    return on.cli("run", "--ephemeral", "--volume", f"{volume}:/workspace", "--cmd", line, *options)


def read(on, volume, *options):
    result = once(on, volume, "cat note", *options)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode().split()


def hold(on, volume, line):
    """Creates a writer with the volume's name, and gives its node."""
    on.sh(volume, line, "--volume", f"{volume}:/workspace")
    return on.json("inspect", volume)["node"]


@contextlib.contextmanager
def broken_store(on):
    content = on.home / "cluster/store/content"
    away = content.rename(content.with_name("away"))
    content.touch()
    try:
        yield
    finally:
        content.unlink()
        away.rename(content)


def test_writers_take_turns_on_either_node_and_only_changes_are_stored(pair, volume):
    assert once(pair, volume, "head -c 32M /dev/urandom > big; md5sum big > sum").returncode == 0
    for turn in range(12):
        result = once(pair, volume, f"echo {turn} >> note", "--node-label", f"n={turn % 2 + 1}")
        assert result.returncode == 0, result.stderr
    assert read(pair, volume) == [str(turn) for turn in range(12)]
    assert once(pair, volume, "md5sum -c sum").returncode == 0
    assert 32 << 20 < listed(pair, volume)["stored_bytes"] < 48 << 20


def test_parallel_jobs_wait_for_their_turn(pair, volume, tmp_path):
    jobs = tmp_path / "jobs.jsonl"
    lines = [json.dumps({"cmd": f"sleep 1; echo {n} >> note"}) for n in range(4)]
    jobs.write_text("\n".join(lines))
    pair.ok("batch", jobs, "--parallel", "4", "--volume", f"{volume}:/workspace")
    assert sorted(read(pair, volume)) == list("0123")


def test_eight_volumes_nest_and_take_a_workspace_and_outputs(pair, tmp_path):
    paths = ["/workspace", "/workspace/in ner", "/mnt/user-data/outputs"]
    paths += [f"/v/{letter}" for letter in "abcde"]
    options = []
    for number, path in enumerate(paths):
        pair.ok("volume", "create", f"v{number}", "--size", "64M")
        options += ["--volume", f"v{number}:{path}"]
    (tmp_path / "sent").write_text("sent\n")
    line = "cp sent 'in ner/note'; cp sent /v/e/note; cp sent /mnt/user-data/outputs/note"
    pair.ok("run", "--ephemeral", *options, "--workspace", tmp_path, "--cmd", line, cwd=tmp_path)
    assert once(pair, "v0", "cat sent; ls 'in ner'").stdout == b"sent\n"
    assert [read(pair, name) for name in ("v1", "v2", "v7")] == [["sent"]] * 3


def test_a_failing_store_loses_nothing_even_if_the_node_restarts(pair, volume):
    assert once(pair, volume, "echo one > note", "--node-label", "n=1").returncode == 0
    with broken_store(pair):
        result = once(pair, volume, "echo two >> note", "--node-label", "n=1")
        assert_refused(result, "ended with status 0", "not saved yet")
        assert listed(pair, volume)["writer"]
        pair.kill("node1")
        pair.up()
    assert read(pair, volume, "--node-label", "n=2") == ["one", "two"]

    hold(pair, volume, "echo three >> note")
    with broken_store(pair):
        assert_refused(pair.cli("volume", "sync", volume), "not saved yet")
        pair.sh(volume, "echo four >> note")
        assert_refused(pair.cli("destroy", volume), "not saved yet")
    assert read(pair, volume) == ["one", "two", "three", "four"]


def test_a_crash_a_restart_and_a_shutdown_keep_it(pair, volume):
    node = hold(pair, volume, "echo one > note; sync")
    pair.cli("run", "--name", volume, "--cmd", "echo b | sudo tee /proc/sysrq-trigger")
    eventually(lambda: pair.state(volume) == "stopped")
    pair.ok("volume", "sync", volume)
    pair.sh(volume, "echo two >> note")
    pair.kill(node)
    pair.kill("scheduler")
    pair.up()
    pair.sh(volume, "echo three >> note")
    pair.down()
    pair.up()
    pair.ok("destroy", volume)
    assert read(pair, volume) == ["one", "two", "three"]


def test_it_goes_back_with_its_writer_and_a_restore_outlives_it(pair, volume):
    hold(pair, volume, "echo one > note")
    pair.ok("snapshot", "create", "early", "--name", volume)
    pair.sh(volume, "echo undone >> note")
    assert_refused(pair.cli("snapshot", "rollback", "early"), "--disk-only", "--with-volumes")
    pair.ok("snapshot", "rollback", "early", "--disk-only")
    assert pair.sh(volume, "cat note") == "one\nundone\n"
    pair.ok("snapshot", "rollback", "early", "--with-volumes")
    pair.sh(volume, "echo two >> note")
    pair.ok("destroy", volume)
    assert read(pair, volume) == ["one", "two"]

    refused = pair.cli("create", "--template", "early", "--volume", f"{volume}:/workspace")
    assert_refused(refused, "the snapshot comes with")
    pair.ok("volume", "delete", volume)
    for options in [], ["--disk-only"]:
        line = ("--cmd", "cat note")
        assert pair.ok("run", "--ephemeral", "--template", "early", *options, *line) == "one\n"


def test_a_snapshot_without_volumes_takes_one(pair, volume):
    pair.ok("create", "--name", "plain", "--hardened")
    pair.ok("snapshot", "create", "bare", "--name", "plain")
    pair.ok("destroy", "plain")
    for options in ["--disk-only"], []:
        mount = ("--template", "bare", "--volume", f"{volume}:/new/place", *options)
        pair.ok("run", "--ephemeral", *mount, "--cmd", "echo line >> /new/place/note")
    assert read(pair, volume) == ["line", "line"]


def test_files_pass_from_one_user_to_the_next(pair, volume):
    assert once(pair, volume, "mkdir d; touch d/f; sudo chown -R 7:7 .").returncode == 0
    assert once(pair, volume, "stat -c %U:%G . d/f").stdout == b"user:user\n" * 2


def test_a_file_system_that_its_writer_has_wiped_is_reported(pair, volume):
    line = "sync; sudo dd if=/dev/zero of=/dev/sda bs=1M count=1"
    assert once(pair, volume, line, "--workdir", "/").returncode == 0
    assert_refused(once(pair, volume, "true"), f"volume {volume}", "damaged")
    pair.ok("volume", "delete", volume)


def test_a_drain_takes_it_along(pair, volume):
    node = hold(pair, volume, "echo one > note")
    pair.ok("node", "drain", node)
    pair.ok("node", "uncordon", node)
    assert hold(pair, volume, "echo two >> note") != node
    pair.ok("destroy", volume)
    assert read(pair, volume) == ["one", "two"]


def test_a_lost_node_costs_only_what_was_not_saved(pair, volume):
    node = hold(pair, volume, "echo one > note")
    pair.ok("snapshot", "create", "before", "--name", volume)
    pair.sh(volume, "echo two >> note; sync")
    eventually(lambda: "saved_at" in listed(pair, volume), "the periodic save")
    pair.sh(volume, "echo unsaved >> note; sync")
    pair.kill(node)
    pair.ok("node", "remove", node, "--force")
    assert pair.sh(volume, "echo three >> note; cat note") == "one\ntwo\nthree\n"
    pair.ok("destroy", volume)
    assert read(pair, volume) == ["one", "two", "three"]
