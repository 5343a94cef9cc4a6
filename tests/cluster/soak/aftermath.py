"""What must be true of the whole cluster once every tenant has gone."""

import re
import time
from collections import Counter

from harness import eventually
from rig import NODES
from soak import baseline
from soak.faults import ask
from soak.tenant import PATIENCE

# Saved states stay in a node's cache for 5 minutes, and are then dropped within one more.
CACHE_PATIENCE = 420
# Longer than a node takes to give back what it has freed.
TRIM_SECONDS = 6


def await_none(soak, wrongs, patience):
    """Waits until wrongs() gives nothing, or else reports what it last gave."""
    deadline = time.monotonic() + patience
    while (left := wrongs()) and time.monotonic() < deadline:
        time.sleep(1)
    for wrong in left:
        soak.object(wrong)


def take_baseline(soak):
    def holdings():
        return [f"the warm-up left {held}" for held in [soak.rig.holdings()] if any(held)]

    await_none(soak, holdings, PATIENCE)
    time.sleep(TRIM_SECONDS if soak.minutes else 0)
    return baseline.measure(soak.rig)


def return_to(soak, before):
    rig, after = soak.rig, Counter()

    def excess():
        for node in NODES:
            # They are kept for the operator, who deletes them.
            for disk in ask(rig, "NodeService/GetNode", node=node).get("fencedDisks", []):
                (rig.state_folder(node) / disk).unlink(missing_ok=True)
        after.clear()
        after.update(baseline.measure(rig))
        return baseline.excess(before, after, is_long=soak.minutes > 0)

    await_none(soak, excess, CACHE_PATIENCE if soak.minutes else PATIENCE)
    return after


def check_audit(soak):
    page = {"nextPageToken": ""}
    while "nextPageToken" in page:
        token = page["nextPageToken"]
        page = eventually(lambda: ask(soak.rig, "AuditService/VerifyAudit", pageToken=token))
        for chain in page.get("chains", []):
            soak.count("audit entries verified", int(chain.get("entries", 0)))
            for fault in chain.get("faults", []):
                soak.object(f"audit chain {chain['name']}: {fault}")
    if not soak.counts["audit entries verified"]:
        soak.object("the audit log is empty")


def check_logs(soak):
    """The CLI and the front ends give no codes, so their worst failures show only here."""
    codes = "data_loss|internal" if soak.minutes else "data_loss"
    for program, start in soak.log_starts.items():
        for line in soak.rig.log(program)[start:].splitlines():
            if re.search(f"GLib-CRITICAL|code=({codes})", line):
                soak.object(f"{program} logged {line}")


def check_store(soak):
    """With no grace period, all that the tenants stored must go."""
    rig = soak.rig

    def content():
        # A deletion starts a sweep.
        rig.ask("TenantService/CreateTenant", name="sweeper")
        rig.ask("TenantService/DeleteTenant", tenant="sweeper", confirm=True)
        time.sleep(1)
        # A killed writer's draft starts with a dot, and waits a day. Everyone's space has a mark.
        objects = rig.store_folder.glob("content/*/*/*/[!.]*")
        kinds = Counter(path.parent.name for path in objects) - Counter(sweeps=1)
        return [f"the store still has {number} of its {kind}" for kind, number in kinds.items()]

    with rig.nodes_set(store_grace_seconds=0):
        await_none(soak, content, PATIENCE)


def figures(soak, before, after):
    def listed(counts):
        return ", ".join(f"{name} {number}" for name, number in sorted(counts.items()))

    yield f"Soak with seed {soak.seed}: {listed(soak.counts)}"
    yield f"Steps that succeeded: {listed(soak.succeeded)}"
    yield f"Steps that were broken off: {listed(soak.broken)}"
    yield f"Faults: {listed(soak.suffered)}"
    yield f"Held after the warm-up: {listed(baseline.totals(before))}"
    yield f"Held at the end: {listed(baseline.totals(after))}"
    for key in sorted(after):
        if soak.minutes and key[0] == baseline.MEMORY:
            yield f"{key[2]} of {key[1]}: {before[key]} KiB, and then {after[key]} KiB"
