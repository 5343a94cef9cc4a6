"""One cluster for every test. Each gets it whole and empty, and must leave nothing behind."""

import signal

import pytest

from rig import Rig

LOG_TAIL = 6000


def pytest_configure():
    # As after Ctrl-C, the fixtures then still take the cluster down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def whole_rig():
    with Rig() as made:
        made.build()
        yield made


@pytest.fixture
def rig(whole_rig):
    yield whole_rig
    # Shown only if the test failed.
    for program in whole_rig.processes:
        print(f"== {program}\n{whole_rig.log(program)[-LOG_TAIL:]}")
    whole_rig.await_health()
    whole_rig.set_node_lost_seconds(300)
    whole_rig.destroy_all()
    whole_rig.await_holdings(0)
    assert whole_rig.status().get("used", {}).get("sandboxes", 0) == 0
