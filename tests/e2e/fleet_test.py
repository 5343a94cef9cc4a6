"""Separate programs made into one cluster: init, join, renewal, failover, backup and restore."""

import re
import signal
import ssl
import stat
import subprocess
import time
from pathlib import Path

import pytest

from fleet import Fleet, state_of
from harness import assert_refused, eventually


@pytest.fixture
def fleet():
    with Fleet(1) as one:
        one.start_all()
        yield one


@pytest.fixture
def triple():
    with Fleet(3) as three:
        three.start_all()
        yield three


def openssl(*args):
    return subprocess.run(["openssl", *args], capture_output=True, text=True)


def test_init_keeps_the_key_nowhere_and_never_overwrites():
    with Fleet(3, "--api-host", "paddock.test") as made:
        files = {path: path.read_bytes() for path in made.folder.rglob("*") if path.is_file()}
        identities = made.files("api2") / "identities"

        def verifies(name, *options):
            line = ["-x509_strict", "-CAfile", made.folder / "ca.crt", *options]
            return openssl("verify", *line, identities / name / "tls.crt").returncode == 0

        assert made.env["PADDOCK_URL"] == f"https://paddock.test:{made.port}"
        assert verifies("api", "-verify_hostname", "paddock.test", "-verify_ip", "127.0.0.2")
        assert not verifies("etcd-client")
        assert not any(made.env["PADDOCK_TOKEN"].encode() in data for data in files.values())
        modes = {stat.S_IMODE(path.stat().st_mode) for path in files if path.suffix == ".key"}
        assert modes == {0o600}
        assert_refused(made.cli("cluster", "init", made.folder, "--control", "a"), "not empty")
        assert all(path.read_bytes() == data for path, data in files.items())


@pytest.mark.parametrize("host", ["../up", "a,b", "a:7443", "0.0.0.0", "", "a\n"])
def test_init_refuses_what_is_not_a_host(no_cluster, host):
    folder = no_cluster.scratch / "fleet"
    assert_refused(no_cluster.cli("cluster", "init", folder, "--control", host), "--control")
    assert not folder.exists()


def test_a_node_joins_serves_and_can_run_the_same_command_again(fleet):
    token = fleet.node_token()
    fleet.join("n1", token)
    fleet.sh("work", "echo kept > note")
    assert "# Mine." in fleet.node_config("n1").read_text()
    assert token not in Path(f"/proc/{fleet.processes['n1'].pid}/cmdline").read_text()

    fleet.kill("n1")
    eventually(lambda: fleet.node_states() == {"n1": "unreachable"})
    fleet.join("n1", token)
    assert fleet.sh("work", "cat note") == "kept\n"
    assert "used up" in fleet.refused_join("n2", token, "--name", "n2")
    assert "another machine is" in fleet.refused_join("n2", fleet.node_token(), "--name", "n1")
    assert fleet.node_states() == {"n1": "ready"}


def test_bad_tokens_and_options_enrol_nothing(fleet):
    brief = fleet.node_token("--expires", "1s")
    named = fleet.node_token("--name", "only")
    time.sleep(1.1)
    assert "expired" in fleet.refused_join("n1", brief, "--name", "n1")
    assert "only for a node called only" in fleet.refused_join("n1", named, "--name", "other")
    assert "not a whole node token" in fleet.refused_join("n1", named[:-20])
    assert "cannot name a node" in fleet.refused_join("n1", named, "--name", "a.b")
    assert "will not do" in fleet.refused_join("n1", named, "--listen", "0.0.0.0:7447")
    assert fleet.node_states() == {}


def test_a_removed_node_is_shut_out_and_its_name_can_join_afresh(fleet):
    fleet.join("n1")
    fleet.call("NodeService/RemoveNode", node="n1")
    eventually(lambda: "has been removed from the cluster" in fleet.log("n1"))
    fleet.join("successor", name="n1")
    address = fleet.call("NodeService/GetNode", node="n1")["address"]
    assert address in fleet.node_config("successor").read_text()

    fleet.call("NodeService/RemoveNode", node="n1")
    key = fleet.node_config("n1").parent / "node-identity" / "tls.key"
    old_key = key.read_text()
    fleet.kill("n1")
    fleet.join("n1")
    assert key.read_text() != old_key
    assert fleet.ok("run", "--", "echo", "back") == "back\n"


def test_certificates_are_renewed_and_used_without_a_restart():
    life = 9
    with Fleet(2, "--certificate-hours", str(life / 3600 * 3)) as fleet:
        for scheduler in ("scheduler1", "scheduler2"):
            config = fleet.files(scheduler) / "scheduler.conf"
            config.write_text(re.sub("(?<=_hours=).*", str(life / 3600), config.read_text()))
        fleet.start_all()
        fleet.join("n1")
        node = fleet.node_config("n1").parent / "node-identity"
        identities = fleet.files("api1") / "identities"
        folders = (node, identities / "api", identities / "scheduler")
        saved = [folder / "tls.crt" for folder in folders]
        first = [fleet.scratch / f"first-{n}.crt" for n in range(len(saved))]
        for copy, certificate in zip(first, saved):
            copy.write_text(certificate.read_text())
        served = ssl.get_server_certificate(("127.0.0.1", fleet.port))

        for copy in first:
            eventually(lambda: openssl("x509", "-checkend", "0", "-in", copy).returncode == 1)
        assert ssl.get_server_certificate(("127.0.0.1", fleet.port)) != served
        for certificate in saved:
            assert openssl("x509", "-checkend", "0", "-in", certificate).returncode == 0
        # Every link is made anew: first by the diallers that renewed, then to such listeners.
        # The same one leads again at once. Another would wait out half of a certificate's last 6 s.
        leader = fleet.leader()
        for program in ("scheduler1", "scheduler2"):
            fleet.kill(program)
        fleet.start(leader)
        fleet.await_leader()
        fleet.await_node("n1")
        assert fleet.ok("run", "--", "echo", "dialled") == "dialled\n"
        renewals = fleet.log(leader).count("renewed the certificate")
        eventually(lambda: fleet.log(leader).count("renewed the certificate") > renewals + 4)
        fleet.kill("api1")
        fleet.start("api1")
        fleet.await_leader()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_standby_takes_over(triple, fault):
    before = triple.status()
    old = triple.leader()
    triple.signal(old, fault)
    triple.call("TenantService/CreateTenant", name="during")
    assert triple.leader() != old
    assert int(triple.status()["term"]) > int(before["term"])


def test_no_one_etcd_member_is_needed(triple):
    for member in ("etcd1", "etcd2", "etcd3"):
        triple.signal(member, signal.SIGSTOP)
        eventually(lambda: triple.cli("node", "token").returncode == 0, "a change")
        triple.signal(member, signal.SIGCONT)


def test_a_backup_brings_a_lost_cluster_back_to_its_living_nodes(triple):
    backup = triple.scratch / "cluster.backup"
    triple.join("n1")
    triple.call("TenantService/CreateTenant", name="acme")
    acme = triple.call("TenantService/CreateKey", tenant="acme")["secret"]
    triple.sh("kept", "echo here > note")
    triple.ok("create", "--name", "gone")
    backup.write_text("an older one, which all could read")
    triple.ok("cluster", "backup", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert_refused(triple.cli("cluster", "restore", backup), "has sandboxes")
    triple.ok("destroy", "--name", "gone")
    late = triple.ok("create", "--name", "late").strip()
    before = triple.status()

    triple.lose_etcd()
    assert triple.status()["id"] != before["id"]
    triple.ok("cluster", "restore", backup)
    after = triple.status()
    assert after["id"] == before["id"] and int(after["term"]) > int(before["term"])
    triple.await_node("n1")
    assert triple.sh("kept", "cat note") == "here\n"
    assert triple.ok("list", env={"PADDOCK_TOKEN": acme})
    assert state_of(triple.json("inspect", "--name", "gone")) == "lost"
    eventually(lambda: late in triple.ok("list"), "the later one to be adopted")

    triple.ok("create", "--name", "since")
    triple.ok("cluster", "restore", backup)
    triple.kill(triple.leader())
    assert triple.sh("since", "echo still") == "still\n"


def test_a_restore_of_many_pages_is_finished_by_running_it_again(fleet):
    # ControlRecords of version 1: an expired token, and a restore that is not finished.
    token, unfinished = b"\x08\x01\x12\x00", b"\x08\x01\x1a\x00"
    backup = fleet.scratch / "cluster.backup"
    for first in range(0, 5000, 100):
        fleet.store({f"control/token/{n}": token for n in range(first, first + 100)})
    saved = fleet.json("cluster", "backup", backup)
    assert saved["records"] > 5000

    fleet.lose_etcd()
    fleet.kill("scheduler1")
    fleet.store({"control/restore": unfinished, "control/token/stray": token})
    fleet.start("scheduler1")
    eventually(lambda: b"is being restored" in fleet.cli("list").stderr)
    fleet.ok("cluster", "restore", backup)
    again = fleet.json("cluster", "backup", backup)
    assert again["cluster_id"] == saved["cluster_id"]
    # Not by the count of all records, since audit anchors are added at any time.
    tokens = re.findall(rb"control/token/(\w+)", backup.read_bytes())
    assert sorted(tokens) == sorted(b"%d" % n for n in range(5000))


def test_a_damaged_or_foreign_backup_changes_nothing(fleet):
    backup = fleet.scratch / "cluster.backup"
    fleet.ok("cluster", "backup", backup)
    whole = backup.read_bytes()
    fleet.call("TenantService/CreateTenant", name="later")
    with Fleet(1) as other:
        other.start_all()
        assert_refused(other.cli("cluster", "restore", backup), "another certificate authority")
    for data, reason in [
        (whole[:-1], "cut short"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged"),
        (b"", "is not from"),
        (whole.replace(b"paddock-backup 1", b"paddock-backup 2"), "version"),
    ]:
        backup.write_bytes(data)
        assert_refused(fleet.cli("cluster", "restore", backup), reason)
    fleet.call("TenantService/GetTenant", tenant="later")
