"""Volumes, with real guests."""

import json

import pytest

from harness import assert_refused


def listed(user, name):
    volumes = json.loads(user.ok("volume", "list", "--json"))
    return next(one for one in volumes if one["name"] == name)


def once(user, volume, line, *options):
    """The stdout of a shell line in an ephemeral sandbox."""
    return user.ok("run", "--ephemeral", "--volume", volume, "--cmd", line, *options)


@pytest.fixture
def user(tenant):
    assert tenant.ok("volume", "create", "data", "--size", "64M") == "data\n"
    return tenant


def test_each_sandbox_sees_the_last_one_s_writes_and_a_copy_keeps_its_own(user, tmp_path):
    line = "ls -A; stat -c %U .; echo one > note; exit 3"
    first = user.cli("run", "--ephemeral", "--volume", "data:/workspace", "--cmd", line)
    assert (first.returncode, first.stdout) == (3, b"user\n"), first.stderr

    user.ok("create", "--name", "holder", "--volume", "data:/home/user/.cache/pip")
    user.sh("holder", "touch ~/.cache/beside; echo two >> ~/.cache/pip/note")
    assert_refused(user.cli("create", "--volume", "data:/data"), "held by sandbox holder")
    assert_refused(user.cli("volume", "delete", "data"), "held by sandbox holder")
    shown = user.ok("inspect", "holder", "--explain")
    assert "data:/home/user/.cache/pip" in shown and ".cache/pip (volume data)" in shown

    user.ok("volume", "sync", "data")
    line = "echo mine >> note; cat note; cp /bin/true .; chmod +x true; ./true || echo refused"
    hardened = ("--hardened", "--workdir", "/srv/data")
    assert once(user, "data:/srv/data:private", line, *hardened) == "one\ntwo\nmine\nrefused\n"

    volume = listed(user, "data")
    assert (volume["writer"], volume["size_mib"]) == ("holder", 64)
    assert 0 < volume["stored_bytes"] < 16 << 20

    user.sh("holder", "echo three >> ~/.cache/pip/note")
    user.ok("destroy", "holder")
    jobs = tmp_path / "jobs.jsonl"
    jobs.write_text(json.dumps({"cmd": "cat /d/note", "volumes": ["data:/d:private"]}))
    assert json.loads(user.ok("batch", jobs))["stdout"] == "one\ntwo\nthree\n"
    assert user.ok("volume", "delete", "data") == "data\n"
    assert_refused(user.cli("create", "--volume", "data:/data"), "paddock volume create data")


def test_a_volume_goes_with_its_sandbox_and_a_fork_gets_a_copy(user):
    user.ok("create", "--name", "source", "--volume", "data:/workspace")
    user.sh("source", "echo one > note")
    fork = user.ok("fork", "--name", "source", "--count", "1").strip()
    user.sh("source", "echo two >> note")
    user.ok("pause", "source")
    assert_refused(user.cli("create", "--volume", "data:/data"), "held by sandbox source")
    assert user.sh(fork, "echo fork >> note; cat note") == "one\nfork\n"
    user.ok("destroy", fork)

    user.sh("source", "echo three >> note")
    user.ok("pause", "source")
    user.ok("destroy", "source")
    assert once(user, "data:/d", "cat /d/note") == "one\ntwo\nthree\n"


@pytest.mark.parametrize(
    "text, remedy",
    [
        ("data", "NAME:PATH"),
        ("data:/data:ro", "NAME:PATH:private"),
        ("./src:/src", "--workspace"),
        ("data:/proc/x", "choose another path"),
    ],
)
def test_a_mistaken_option_names_the_remedy(cluster, text, remedy):
    assert_refused(cluster.cli("create", "--volume", text), remedy)
