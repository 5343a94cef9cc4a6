import pytest

from fixtures import *  # noqa: F401,F403

# They take longest, so they start first.
FIRST = ["egress", "kvm", "saved", "recovery", "pool", "fleet", "isolation"]


def group_of(item):
    """A group's tests share a worker, and so its clusters."""
    file = item.path.stem.removesuffix("_test")
    topic = file.partition("_")[0]
    return topic if topic in ("egress", "saved") else file


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    items.sort(key=lambda item: [*FIRST, group_of(item)].index(group_of(item)))
