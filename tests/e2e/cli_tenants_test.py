"""Tenants, keys, quotas and usage, as an operator and a tenant's people manage them."""

import time

import pytest

from harness import assert_refused, eventually, fields, finish
from terminal import Terminal


def test_a_new_tenant_comes_with_an_admin_key(cluster, new_tenant):
    admin = new_tenant("--quota-sandboxes", "5", "--quota-memory", "1.5G", "--quota-rate", "500")
    who = admin.json("whoami")
    assert (who["tenant"], who["role"], who["url"]) == (admin.name, "admin", cluster.url)
    quotas = {"sandboxes": 5, "memory_mib": 1536, "requests_per_second": 500}
    assert admin.json("tenant", "show")["quotas"].items() >= quotas.items()
    shown = fields(cluster.ok("tenant", "show", admin.name))
    assert (shown["Sandboxes"], shown["Memory"]) == ("0 of 5", "0 MiB of 1536 MiB")
    assert admin.name in [each["name"] for each in cluster.json("tenant", "list")]
    assert_refused(cluster.cli("tenant", "create", admin.name), admin.name)
    assert_refused(admin.cli("tenant", "list"), "operator")


def test_a_tenant_without_a_key(cluster):
    assert cluster.ok("tenant", "create", "keyless", "--no-key") == "keyless\n"
    assert cluster.json("key", "list", "--tenant", "keyless") == []
    cluster.ok("tenant", "delete", "keyless", "--yes")
    made = cluster.json("tenant", "create", "keyless")
    assert cluster.using(PADDOCK_TOKEN=made["secret"]).json("whoami")["id"] == made["key"]["id"]
    cluster.ok("tenant", "delete", "keyless", "--yes")


def test_defaults_are_the_tenants_own_to_set_and_quotas_are_not(cluster, tenant):
    tenant.ok("tenant", "set", "--default-env", "A=1", "--default-idle-timeout", "2h")
    assert tenant.sh("a", "echo $A") == "1\n"
    assert tenant.json("inspect", "a")["timers"]["idle_timeout_seconds"] == 7200
    assert_refused(tenant.cli("tenant", "set", "--quota-cpus", "100"), "operator")
    tenant.ok("tenant", "set", "--reset-defaults")
    assert tenant.sh("b", "echo $A") == "\n"

    cluster.ok("tenant", "set", tenant.name, "--quota-sandboxes", "2", "--quota-cpus", "9")
    assert_refused(tenant.cli("create"), "quota on sandboxes is 2")
    lifted = cluster.json("tenant", "set", tenant.name, "--quota-sandboxes", "0")
    assert lifted["quotas"]["cpus"] == 9
    tenant.ok("create")


@pytest.mark.parametrize(
    "quota, limit", [("sandboxes", "3"), ("cpus", "3.5"), ("memory", "1.5G"), ("disk", "13G")]
)
def test_a_quota_is_exact_under_concurrent_creates(new_tenant, quota, limit):
    admin = new_tenant(f"--quota-{quota}", limit)
    results = [finish(each) for each in [admin.spawn("create") for _ in range(20)]]
    made = [result.stdout.decode().strip() for result in results if result.returncode == 0]
    assert len(made) == 3
    assert {sandbox["id"] for sandbox in admin.json("list")} == set(made)
    for result in results:
        if result.returncode != 0:
            assert_refused(result, f"quota on {quota}")


def test_a_create_can_wait_at_the_quota(cluster, new_tenant):
    admin = new_tenant("--quota-sandboxes", "1")
    admin.ok("create", "--name", "first")
    assert_refused(admin.cli("create", "--wait", "1s"), "after waiting", "quota")
    waiting = admin.spawn("run", "--ephemeral", "--wait", "2m", "--cmd", "echo at last")
    eventually(lambda: cluster.json("cluster", "status")["waiting"] == 1, "the run to queue")
    admin.ok("destroy", "first")
    assert finish(waiting).stdout == b"at last\n"


def test_names_are_the_tenants_own(new_tenant):
    one, other = new_tenant(), new_tenant()
    one.sh("work", "echo secret > note")
    assert other.sh("work", "ls") == ""
    assert_refused(other.cli("inspect", one.json("inspect", "work")["id"]), "paddock list")


def test_roles(tenant):
    ann, bob = tenant.with_key("--name", "ann"), tenant.with_key("--name", "bob")
    reader = tenant.with_key("--role", "read-only")
    ann.ok("create", "--name", "hers")
    assert (ann.names(), bob.names(), reader.names()) == (["hers"], [], ["hers"])
    assert fields(reader.ok("inspect", "hers"))["Owner"] == "ann"
    assert_refused(reader.cli("destroy", "hers"), "member")
    assert_refused(ann.cli("key", "list"), "admin")
    assert_refused(tenant.cli("key", "create", "--role", "operator"), "operator")


def test_a_revoked_key_ends_with_its_open_command(tenant):
    member = tenant.with_key("--name", "leaver")
    key = member.json("whoami")["id"]
    listed = tenant.ok("key", "list")
    assert key in listed and member.env["PADDOCK_TOKEN"] not in listed
    running = member.spawn("run", "--ephemeral", "--timeout", "0", "--cmd", "echo up; sleep 999")
    assert running.stdout.readline() == b"up\n"
    assert tenant.ok("key", "revoke", key) == f"{key}\n"
    assert_refused(finish(running), "key")
    assert_refused(member.cli("whoami"), "key")
    assert key not in tenant.ok("key", "list")


def test_a_key_expires(tenant):
    assert "Expires" in fields(tenant.with_key("--expires", "90d").ok("whoami"))
    brief = tenant.with_key("--expires", "1s")
    eventually(lambda: brief.cli("whoami").returncode == 125, "the key to expire")


def test_suspension_keeps_the_sandboxes(cluster, tenant):
    tenant.sh("kept", "echo still > here")
    assert cluster.ok("tenant", "suspend", tenant.name) == f"{tenant.name} is suspended\n"
    assert_refused(tenant.cli("list"), "suspended")
    cluster.ok("tenant", "resume", tenant.name)
    eventually(lambda: tenant.cli("whoami").returncode == 0, "the key to work again")
    assert tenant.sh("kept", "cat here") == "still\n"


def test_delete_lists_what_it_would_destroy_and_asks(cluster, tenant):
    sandbox, key = tenant.ok("create").strip(), tenant.json("whoami")["id"]
    assert_refused(cluster.cli("tenant", "delete", tenant.name), sandbox, key, "--yes")
    preview = cluster.json("tenant", "delete", tenant.name, "--dry-run", "--yes")
    assert ([each["id"] for each in preview["sandboxes"]], preview["deleted"]) == ([sandbox], False)
    with Terminal(cluster) as terminal:
        for answer, status in (("y", 125), (tenant.name, 0)):
            assert tenant.state(sandbox) == "running"
            terminal.type(f"paddock tenant delete {tenant.name}\n")
            terminal.expect(f"(?s){sandbox}.*cannot be undone.*> ")
            terminal.type(f"{answer}\n")
            assert terminal.status() == status
    assert_refused(tenant.cli("list"), "key")
    assert_refused(cluster.cli("tenant", "show", tenant.name), tenant.name)


def test_usage_counts_running_time(cluster, tenant):
    began = time.monotonic()
    tenant.ok("run", "--ephemeral", "--", "sleep", "1")
    eventually(lambda: tenant.names() == [], "the sandbox to end")
    elapsed = time.monotonic() - began
    [row] = tenant.json("usage", "--since", "1d")
    assert row["tenant"] == tenant.name
    assert 0.9 <= row["vcpu_seconds"] <= elapsed
    assert row["memory_gib_seconds"] == pytest.approx(row["vcpu_seconds"] / 2)
    for period in ("hour", "day", "month"):
        rows = cluster.json("usage", "--tenant", tenant.name, "--since", "1d", "--by", period)
        assert sum(each["vcpu_seconds"] for each in rows) == pytest.approx(row["vcpu_seconds"])
    assert tenant.name in cluster.ok("usage", "--all", "--since", row["start"])
    past = tenant.json("usage", "--since", "2020-01", "--until", "2020-02-01T12:00", "--by", "day")
    assert past == []
    assert_refused(tenant.cli("usage", "--all"), "operator")
