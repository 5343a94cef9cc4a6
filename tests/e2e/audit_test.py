"""The audit log of a real cluster. Each kind of tampering and crash is in tests/unit/auditor."""

import json

from harness import assert_refused, eventually
from outside import ApiServer


def entries(user, *filters):
    return json.loads(user.ok("audit", "show", "--json", *filters))


def deeds(user, *filters):
    return [(entry["action"], entry["outcome"]) for entry in entries(user, *filters)]


def test_a_tenant_reads_what_it_did_and_nobody_else_does(cluster, tenant, new_tenant):
    line = "cat >/dev/null; exit 3 # \x1b[2J\n\u202eforged"
    result = tenant.cli("run", "--name=web", "--env=KEY=hunter2", "--cmd", line, input=b"hunter3")
    assert result.returncode == 3
    box = tenant.json("inspect", "web")["id"]
    tenant.ok("destroy", "web")
    reader = tenant.with_key("--role=read-only")
    assert_refused(reader.cli("create", "--name=no"), "role")
    assert_refused(reader.cli("audit", "show"), "admin")
    assert_refused(tenant.cli("audit", "verify"), "operator")

    eventually(lambda: ("ended", "ok") in deeds(tenant), "the node's entry")
    started, ended = sorted(
        entries(tenant, "--sandbox", box, "--type=command"), key=lambda entry: entry["writer"]
    )
    key = tenant.json("whoami")["id"]
    assert (started["actor"], started["target"], started["sandbox_name"]) == (key, line, "web")
    assert (ended["actor"], ended["writer"]) == (key, "node-node1")
    assert "reason=exit exit_code=3" in ended["detail"]
    lives = {("created", "ok"), ("destroyed", "ok"), ("DestroySandbox", "ok")}
    assert set(deeds(tenant, "web", "--type=lifecycle")) == lives
    assert deeds(tenant, "--limit=1") == [("CreateSandbox", "permission_denied")]
    assert deeds(tenant, "--until=1h") == []
    shown = tenant.ok("audit", "show")
    assert "KEY" in shown and "hunter" not in shown
    assert shown.isascii() and "\x1b" not in shown
    assert len(shown.splitlines()) == len(entries(tenant)) + 1
    stored = (path.read_bytes() for path in cluster.home.glob("cluster/store/audit/*/chains/*/*/*"))
    assert not any(b"hunter" in segment for segment in stored)

    other = new_tenant()
    assert deeds(other, "--sandbox", box) == []
    assert_refused(other.cli("audit", "show", "--tenant", tenant.name), "no tenant")
    cluster.ok("tenant", "delete", tenant.name, "--yes")
    heir = cluster.using(PADDOCK_TOKEN=cluster.ok("tenant", "create", tenant.name).strip())
    assert {action for action, _ in deeds(heir)} == {"CreateKey"}
    assert ("ended", "ok") in deeds(cluster, "--tenant", tenant.name)
    assert ("DeleteTenant", "ok") in deeds(cluster, "--type=operator", "--since=1h")


def test_a_chain_outlives_kill_9_and_verify_finds_a_cut(cluster, tenant):
    def refused_by(server, name):
        there = tenant.using(PADDOCK_URL=f"http://{server.address}")
        assert_refused(there.cli("destroy", name), "no sandbox")
        return there

    spool = cluster.scratch / "own-spool"
    with ApiServer(cluster, audit_spool=spool) as server:
        refused_by(server, "before")
        server.process.kill()
    with ApiServer(cluster, audit_spool=spool) as server:
        refused_by(server, "after")
    first, second = entries(cluster, "--tenant", tenant.name, "--type=lifecycle")
    assert (first["chain"], first["sequence"], second["sequence"]) == (second["chain"], 1, 2)
    cluster.ok("audit", "verify")

    segments = cluster.home.glob(f"cluster/store/audit/*/chains/{first['chain']}/*/*")
    last = max(segments, key=lambda path: path.name)
    aside = last.rename(cluster.scratch / "segment")
    try:
        result = cluster.cli("audit", "verify", "--json")
    finally:
        aside.rename(last)
    faults = {chain["name"]: chain["faults"] for chain in json.loads(result.stdout)}
    assert result.returncode == 1
    assert "missing" in faults.pop(first["chain"])[0]
    assert not any(faults.values())


def test_retention_is_a_setting(cluster):
    assert_refused(cluster.cli("audit", "retention", "5m"), "at least an hour")
    assert_refused(cluster.cli("audit", "retention", "0"), "forever")
    assert cluster.ok("audit", "retention", "forever") == "forever\n"
    assert cluster.ok("audit", "retention", "90d") == cluster.ok("audit", "retention") == "90d\n"
