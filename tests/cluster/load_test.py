"""Each kind of program is killed, stopped and partitioned under load; then the history is checked.

Set PADDOCK_SEED for other calls in another order.
"""

import os
import time
from collections import Counter

import pytest

from harness import eventually
from history import REFUSALS, violations
from load import MOST, Load, enrol_tenants
from rig import APIS, CUT_OFF, Rig

SEED = os.environ.get("PADDOCK_SEED", "1")
EXPECTED = REFUSALS | {"ok", "unavailable", "aborted", CUT_OFF}
# Who is harmed, and for how many seconds: enough for the others to notice and act.
VICTIMS = {
    "etcd leader": (lambda rig: rig.etcd_roles()[0], 2),
    "etcd follower": (lambda rig: rig.etcd_roles()[1], 1.5),
    "leading scheduler": (Rig.leader, 4.5),
    "standby scheduler": (Rig.standby, 1),
    "API server": (lambda rig: "api2", 5.5),
    "node": (lambda rig: busiest_node(rig), 5.5),
}
# Names and quotas rest on these two. The soak harms the others too.
USUAL_VICTIMS = ("etcd leader", "leading scheduler")
# A death is noticed at once, unless the dead held a lease.
KILLED_SECONDS = 1


def busiest_node(rig):
    nodes = rig.must("NodeService/ListNodes")["nodes"]
    return max(nodes, key=lambda node: node.get("used", {}).get("sandboxes", 0))["name"]


@pytest.fixture(scope="module")
def keys(whole_rig):
    return enrol_tenants(whole_rig)


def harm(rig, load, victim):
    choose, seconds = VICTIMS[victim]
    leads = victim == "leading scheduler"
    faults = [(rig.killed, seconds if leads else KILLED_SECONDS)]
    faults += [(rig.stopped, seconds), (rig.partitioned, seconds)]
    faults += [(rig.cut_from_etcd, seconds)] if leads else []
    for fault, duration in faults:
        well = time.time()
        eventually(lambda: load.has_changed_since(well), "the load to get through")
        with fault(choose(rig)):
            time.sleep(duration)
        rig.await_health()


@pytest.mark.parametrize(
    "victim",
    [pytest.param(one, marks=() if one in USUAL_VICTIMS else pytest.mark.long) for one in VICTIMS],
)
def test_the_history_is_sound_and_nothing_leaks(rig, keys, victim):
    load = Load(rig, keys, f"{SEED} {victim}")
    try:
        with load.running():
            harm(rig, load, victim)
        # Whatever is listed now must work, and be all that the cluster holds.
        left = [(tenant, one) for tenant, key in keys.items() for one in rig.sandboxes(key)]
        last = len(load.calls)
        for tenant, sandbox in left:
            load.call(tenant, APIS[1], "run", sandbox["name"])
        for tenant in keys:
            load.call(tenant, APIS[0], "list")

        print(Counter(f"{call.verb} {call.code}" for call in load.calls))
        assert violations(load.calls, dict.fromkeys(keys, MOST)) == []
        assert [call for call in load.calls if call.code not in EXPECTED] == []
        assert [call for call in load.calls[last:] if call.code != "ok"] == []
        rig.await_holdings(len(left))
        assert rig.stored_ids() == {sandbox["id"] for _, sandbox in left}
    except AssertionError:
        print(*load.calls, sep="\n")
        raise
    finally:
        for key in keys.values():
            rig.destroy_all(key)
