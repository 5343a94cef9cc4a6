"""Steps that set and meet a tenant's rules, and read what the cluster knows of it."""

from soak.tenant import HOME, MOST_SANDBOXES

POLICY = """
name: careful
rules: [{name: quiet, condition: {field: code, operator: contains, value: shout}, action: deny}]
"""
PROFILES_KEPT = 100


def policy(tenant, word):
    bound = tenant.create(settings={"policy": POLICY, "hardened": True})
    assert tenant.sh(f"echo {word}", bound) == f"{word}\n"
    assert "quiet" in tenant.refused(
        "permission_denied", "SandboxService/Run", sandbox=bound, cmd="echo shout"
    )


def keys(tenant, word):
    made = tenant.call("TenantService/CreateKey", name=word, role="ROLE_MEMBER")
    # A member sees only what is its own.
    tenant.refused("not_found", "SandboxService/GetSandbox", key=made["secret"], sandbox=HOME)
    revoked = len(tenant.keys) % 2 == 0
    if revoked:
        tenant.call("TenantService/RevokeKey", id=made["key"]["id"])
    tenant.keys[made["secret"]] = not revoked


def profiles(tenant, word):
    tenant.call("NetworkService/SetProfile", profile=word, allow=[f"{word}.soak.test"])
    tenant.profiles[word] = [f"{word}.soak.test"]
    if len(tenant.profiles) > PROFILES_KEPT:
        oldest = next(iter(tenant.profiles))
        del tenant.profiles[oldest]
        tenant.call("NetworkService/DeleteProfile", name=oldest)


def quota(tenant, word):
    too_many = {"sandbox": HOME, "count": MOST_SANDBOXES}
    tenant.refused("resource_exhausted", "SnapshotService/ForkSandbox", **too_many)


def reports(tenant, word):
    assert tenant.call("AuditService/ListAudit", pageSize=20).keys() - {"nextPageToken"} == {
        "entries"
    }
    tenant.call("TenantService/GetUsage")
    tenant.call("MetricsService/GetMetrics", sandbox=HOME)
    tenant.call("NetworkService/GetNetworkLog", sandbox=HOME)
    tenant.call("ProcessService/ListProcesses", sandbox=HOME, all=True)
    updated = tenant.call("SandboxService/UpdateSandbox", sandbox=HOME, labels={"last": word})
    assert updated["labels"] == {"last": word}


STEPS = [policy, keys, profiles, quota, reports]
