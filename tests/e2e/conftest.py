import pytest

from fixtures import *  # noqa: F401,F403

# They take longest, so they start first. Two that mostly wait go beside kvm, which needs a core.
FIRST = "egress kvm pool fleet saved docs recovery isolation local_cluster e2b".split()
FIRST += "images sdk_python typescript terraform tasks store operations".split()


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
