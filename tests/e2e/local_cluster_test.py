"""up, down, env and doctor."""

import json
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from census import Census
from harness import PADDOCK, UP_PATIENCE, assert_refused

PROGRAMS = ["etcd", "scheduler", "api", "node1"]
USER = pwd.getpwnam("daemon")


def restarted(before, after):
    return [program for program, pid in after["pids"].items() if before["pids"].get(program) != pid]


def as_user(cluster, user):
    """Options for Cluster.cli. The build folder may be out of that user's reach."""
    program = shutil.copy(PADDOCK, cluster.scratch)
    return {"program": program, "user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def test_down_leaves_nothing_and_up_finds_the_files_again(new_cluster):
    local = new_cluster(folder="a long home, with 'spaces' & é " + "x" * 120)
    url, token = local.url, local.token
    local.sh("kept", "echo not synced >file")
    held = local.census()
    assert held.programs and held.guests and held.taps

    for _ in range(2):
        local.down()
        assert local.census() == Census()
    assert_refused(local.cli("list"), "no cluster is running")

    local.up()
    assert (local.url, local.token) == (url, token)
    assert local.sh("kept", "cat file") == "not synced\n"


def test_down_cleans_up_after_programs_that_were_killed(new_cluster):
    local = new_cluster()
    local.sh("kept", "echo kept >file")
    for program in PROGRAMS:
        local.kill(program)
    assert_refused(local.cli("list"), "not running", "sudo paddock up")
    local.down()
    assert local.census() == Census()
    local.up()
    assert local.sh("kept", "cat file") == "kept\n"


def test_down_without_a_cluster_makes_nothing(no_cluster):
    assert no_cluster.json("down") == {"running": False}
    assert not no_cluster.home.exists()


def test_up_restarts_only_what_is_dead_or_changed(new_cluster):
    local = new_cluster("--pool", "0")
    local.sh("kept", "echo kept >/dev/shm/in-memory")
    state = local.up()

    def up(*options):
        nonlocal state
        before, state = state, local.up(*options)
        return restarted(before, state)

    assert up() == []
    for program in PROGRAMS:
        os.kill(local.pid(program), 9)
        assert up() == [program]
    assert up("--memory", "1G") == ["node1"]
    assert up("--memory", "1024") == up() == []
    assert_refused(local.cli("create", "--memory", "768"), "memory")
    assert up("--overcommit", "2") == ["node1"]
    local.ok("create")
    local.ok("create")
    assert local.sh("kept", "cat /dev/shm/in-memory") == "kept\n"


def test_nodes_share_the_memory_and_come_and_go(new_cluster):
    local = new_cluster("--nodes", "2", "--memory", "1400M")
    homes = {local.json("create", "--name", name)["node"]: name for name in "ab"}
    assert sorted(homes) == ["node1", "node2"]
    assert_refused(local.cli("create"), "memory")
    local.sh(homes["node2"], "echo kept >file")

    assert list(local.up("--nodes", "1")["pids"]) == PROGRAMS
    assert local.cli("run", "--name", homes["node2"], "--", "true").returncode == 125
    local.up("--nodes", "2")
    assert local.sh(homes["node2"], "cat file") == "kept\n"


def test_a_port_that_was_taken_meanwhile_is_replaced(new_cluster):
    local = new_cluster()
    port = urlsplit(local.url).port
    local.down()
    with socket.create_server(("127.0.0.1", port)):
        assert urlsplit(local.up()["url"]).port != port
        assert local.json("list") == []


def test_ups_at_the_same_time_start_one_cluster(no_cluster):
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(lambda _: no_cluster.up(), range(3)))
    assert results[0] == results[1] == results[2]


def test_a_stale_pid_is_not_mistaken_for_a_program(new_cluster):
    local = new_cluster()
    stamp = local.home / "cluster" / "run" / "api.stamp"
    dead = local.pid("api")
    local.kill("api")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        stamp.write_text(stamp.read_text().replace(str(dead), str(bystander.pid), 1))
        local.down()
        assert bystander.poll() is None


def test_a_program_that_cannot_start_has_its_log_shown(new_cluster):
    local = new_cluster()
    local.down()
    data = local.home / "cluster" / "etcd" / "member"
    shutil.rmtree(data)
    data.write_text("not a folder")
    result = local.cli("up")
    assert_refused(result, "etcd ended as it started", "logs/etcd.log")
    assert local.log("etcd").splitlines()[-1] in result.stderr.decode()


def test_a_program_is_found_when_its_pid_is_shorter_than_the_last(new_cluster):
    local = new_cluster("--pool", "0")
    local.kill("api")
    for path in (local.home / "cluster" / "run").glob("api.*"):
        path.write_text("9999" + path.read_text())
    pids = local.up()["pids"]
    assert pids["api"] == local.pid("api")
    assert local.up()["pids"] == pids


def test_two_homes_side_by_side(cluster, box, new_cluster):
    other = new_cluster()
    assert other.json("list") == []
    other.sh(box, "touch only-here")
    assert_refused(other.cli("list", env={"PADDOCK_TOKEN": cluster.token}), "key")
    other.down()
    assert "only-here" not in cluster.sh(box, "ls")


def test_emulation_is_said_plainly(no_cluster):
    result = no_cluster.cli("up", "--accelerator", "emulation", timeout=UP_PATIENCE)
    assert result.stdout.decode() == f"Paddock is up at {no_cluster.url}\n"
    assert b"emulated" in result.stderr
    assert b"not a security boundary" in result.stderr


def test_guests_start_under_the_limits_that_sudo_sets(no_cluster):
    kept = "--preserve-env=PADDOCK_HOME,PADDOCK_IMAGES"
    no_cluster.ok(kept, PADDOCK, "up", program="sudo", timeout=UP_PATIENCE)
    assert no_cluster.ok("run", "--ephemeral", "--", "echo", "hi") == "hi\n"


def test_the_invoking_user_needs_no_sudo_and_others_get_nothing(no_cluster):
    local = no_cluster
    local.home.mkdir()
    os.chown(local.home, USER.pw_uid, USER.pw_gid)
    marker = local.scratch / "marker"
    marker.write_text("untouched")
    (local.home / "client").symlink_to(marker)
    local.ok("up", env={"SUDO_UID": str(USER.pw_uid)}, timeout=UP_PATIENCE)
    assert (marker.read_text(), marker.stat().st_uid) == ("untouched", 0)
    local.up()

    owner = as_user(local, USER)
    assert local.sh("mine", "echo hi", **owner) == "hi\n"
    assert local.json("doctor", **owner)["ok"]
    assert_refused(local.cli("list", **as_user(local, pwd.getpwnam("bin"))), "another user")
    readable = local.cli(
        local.home / "cluster", "-type", "f", "-readable", **owner | {"program": "find"}, cwd="/"
    )
    kinds = {Path(path).suffix or Path(path).name for path in readable.stdout.decode().splitlines()}
    assert kinds == {"plan", ".pid", ".stamp"}
    for program in ("scheduler", "api"):
        assert Path(f"/proc/{local.pid(program)}/status").read_text().count("Uid:\t65534\t") == 1


def test_a_cluster_folder_that_is_not_roots_is_refused(no_cluster):
    folder = no_cluster.home / "cluster"
    folder.mkdir(parents=True)
    os.chown(folder, USER.pw_uid, USER.pw_gid)
    assert_refused(no_cluster.cli("up"), "only root can change")
    folder.rmdir()
    folder.symlink_to(no_cluster.scratch)
    assert_refused(no_cluster.cli("up"), "only root can change")
    folder.unlink()


def test_without_root_up_goes_through_sudo_with_its_settings(no_cluster):
    sudo = no_cluster.scratch / "sudo"
    sudo.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    sudo.chmod(0o755)
    user = as_user(no_cluster, USER)
    env = {"PATH": str(no_cluster.scratch), "PADDOCK_IMAGES": "/some images"}
    assert no_cluster.ok("up", "--nodes", "2", env=env, **user).splitlines() == [
        f"PADDOCK_HOME={no_cluster.home}",
        "PADDOCK_IMAGES=/some images",
        user["program"],
        *["up", "--nodes", "2"],
    ]
    sudo.unlink()
    assert_refused(no_cluster.cli("up", env=env, **user), "needs root")


def test_etcd_admits_only_its_own_client(cluster):
    folder = cluster.home / "cluster"
    config = json.loads((folder / "config" / "etcd.conf").read_text().partition("\n")[2])

    def health(identity):
        context = ssl.create_default_context(cafile=folder / "identities" / "etcd" / "ca.crt")
        if identity:
            files = folder / "identities" / identity
            context.load_cert_chain(files / "tls.crt", files / "tls.key")
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        url = config["listen-client-urls"] + "/health"
        return json.load(urllib.request.build_opener(*handlers).open(url))["health"]

    assert health("etcd-client") == "true"
    for identity in (None, "node1", "api"):
        with pytest.raises(OSError):
            health(identity)


def test_env_lets_other_clients_in(cluster, box):
    script = 'eval "$(paddock env)"; PADDOCK_HOME=$PADDOCK_HOME/none paddock list'
    assert box in cluster.shell(script).stdout.decode()
    status, reply = cluster.api("GetSandbox", {"sandbox": box})
    assert (status, reply["name"]) == (200, box)


def diagnose(cluster, **options):
    result = cluster.cli("doctor", "--json", **options)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 125)
    return {check["name"]: check for check in report["checks"]}


def failures(checks):
    return {name: check["detail"] for name, check in checks.items() if check["status"] == "failed"}


def test_doctor_finds_a_dead_program(new_cluster):
    local = new_cluster()
    checks = diagnose(local)
    assert failures(checks) == {}
    assert {"qemu", "libvirt", "kvm", "template", "connection", *PROGRAMS} <= set(checks)
    assert f"running as pid {local.pid('api')}" in local.ok("doctor")
    local.kill("node1")
    assert list(failures(diagnose(local))) == ["node1"]
    assert "paddock up" in failures(diagnose(local))["node1"]


def test_doctor_before_the_first_up(no_cluster):
    found = failures(diagnose(no_cluster, env={"PADDOCK_IMAGES": str(no_cluster.scratch)}))
    assert sorted(found) == ["connection", "template"]
    assert all("paddock up" in remedy for remedy in found.values())


def test_doctor_checks_only_the_connection_to_a_remote_cluster(cluster, no_cluster):
    remote = {"PADDOCK_URL": cluster.url, "PADDOCK_TOKEN": cluster.token}
    assert [check["status"] for check in diagnose(no_cluster, env=remote).values()] == ["ok"]
    bad_key = diagnose(no_cluster, env=remote | {"PADDOCK_TOKEN": "pdk_" + "0" * 48})
    assert "key" in failures(bad_key)["connection"]
