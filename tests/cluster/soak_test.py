"""Tenants use every feature amid faults. Afterwards nothing is lost, and nothing is left.

PADDOCK_SEED chooses other steps and faults, and PADDOCK_SOAK_MINUTES a longer run.
"""

import os

from soak import aftermath
from soak.reaching import hosts_beside
from soak.run import Soak

SEED = os.environ.get("PADDOCK_SEED", "1")
MINUTES = float(os.environ.get("PADDOCK_SOAK_MINUTES", "0"))
# With time to wait for them, pools fill and drain, the cache is trimmed and the store swept.
LONG_SETTINGS = {"pool_max": 1, "saved_cache_mib": 0, "store_grace_seconds": 300}


def test_a_soak_loses_nothing_and_leaks_nothing(rig):
    settings = {"doze_seconds": 3} | (LONG_SETTINGS if MINUTES else {})
    with rig.nodes_set(**settings), hosts_beside(rig) as hosts:
        soak = Soak(rig, hosts, SEED, MINUTES)
        soak.say(f"seed {SEED}")
        soak.warm_up()
        before = aftermath.take_baseline(soak)
        soak.endure()
        after = aftermath.return_to(soak, before)
        aftermath.check_audit(soak)
        aftermath.check_logs(soak)
    aftermath.check_store(soak)
    print(*aftermath.figures(soak, before, after), sep="\n")
    assert not soak.wrongs, "\n".join(f"{wrong} {detail}" for wrong, detail in soak.wrongs.items())
