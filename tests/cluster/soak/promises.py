"""How a tenant begins, and the last look at all that it was promised."""

import time

from soak.model import Span
from soak.reaching import GRANT, add_grant
from soak.saving import MOUNT, mounting, restore_snapshot, take_snapshot
from soak.tenant import HOME, MOST_SANDBOXES, VOLUME, Failed
from soak.working import NOTES


def move_in(tenant, word):
    """It may be tried again. With a snapshot, the loss of a node does not end its sandbox."""
    operator = {"key": tenant.rig.env["PADDOCK_TOKEN"]}
    limits = {"quotas": {"sandboxes": MOST_SANDBOXES}}
    tenant.ensure(
        "already_exists", "TenantService/CreateTenant", name=tenant.name, **limits, **operator
    )
    made = tenant.call("TenantService/CreateKey", tenant=tenant.name, role="ROLE_ADMIN", **operator)
    tenant.key = made["secret"]
    add_grant(tenant)
    tenant.ensure("already_exists", "VolumeService/CreateVolume", name=VOLUME, sizeMib=64)
    tenant.create(name=HOME, settings={"grants": [GRANT]}, idempotencyKey=HOME)
    tenant.sh(f"mkdir -p {NOTES}")
    take_snapshot(tenant, word)


def check_files(tenant, word):
    tenant.compare(tenant.home, NOTES)
    # As its writer, which it can be only if no hold on it was left behind.
    tenant.compare(tenant.volume, f"{MOUNT}/notes", "", **mounting(), waitSeconds=60)
    restore_snapshot(tenant)


def check_logs(tenant, word):
    """Records of commands stay on their nodes, so the loss of one excuses those from before."""
    for process, (began, text) in tenant.logs.items():
        if all(loss < began for loss in tenant.home.losses):
            assert tenant.cli("logs", process) == text, process


def check_records(tenant, word):
    for key, works in tenant.keys.items():
        if works:
            tenant.call("TenantService/WhoAmI", key=key)
        else:
            tenant.refused("unauthenticated", "TenantService/WhoAmI", key=key)
    listed = tenant.call("NetworkService/ListProfiles")["profiles"]
    found = {profile["profile"]: profile.get("allow") for profile in listed}
    assert {name: found.get(name) for name in tenant.profiles} == tenant.profiles


def check_audit(tenant, word):
    missing, page = set(tenant.commands), {"nextPageToken": ""}
    while missing and "nextPageToken" in page:
        wanted = {"types": ["AUDIT_TYPE_COMMAND"], "pageToken": page["nextPageToken"]}
        page = tenant.call("AuditService/ListAudit", **wanted)
        assert not page.get("damaged")
        missing -= {word for entry in page.get("entries", []) for word in str(entry).split()}
    # They may still be in a spool.
    if missing:
        raise Failed("the audit log lacks these commands", missing)


def move_out(tenant, word):
    operator = {"key": tenant.rig.env["PADDOCK_TOKEN"], "confirm": True}
    tenant.ensure("not_found", "TenantService/DeleteTenant", tenant=tenant.name, **operator)


def count_promises(tenant):
    places = tenant.home, tenant.volume
    files = sum(len(place.owed(Span(time.time()))) for place in places)
    return files + sum(map(len, (tenant.commands, tenant.logs, tenant.keys, tenant.profiles)))


CHECKS = [check_files, check_logs, check_records, check_audit]
