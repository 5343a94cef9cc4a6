"""A cluster whose guests run tests/rogue in place of paddock-guest, and so lie when asked to."""

import contextlib
import itertools
import os
import re
import shutil
from pathlib import Path

from harness import BIN, ROOT, UP_PATIENCE, Cluster, eventually

# Far above what they need, and far below what a flood would bring.
GROWTH_MAX_MIB = 200
numbers = itertools.count(1)


class RogueCluster(Cluster):
    def start(self):
        """A node looks for the guest's program beside its own, so it gets a tree of its own."""
        tree = self.scratch / "build"
        shutil.copytree(BIN, tree / "bin")
        shutil.copytree(BIN.parent / "share/paddock", tree / "share/paddock")
        shutil.copy(ROOT / "build/tests/rogue/guest.cpio", tree / "share/paddock")
        self.ok("up", "--overcommit", "4", program=tree / "bin/paddock", timeout=UP_PATIENCE)
        self.census()
        self.neighbour = self.using(PADDOCK_TOKEN=self.ok("tenant", "create", "other").strip())
        self.neighbour.sh("neighbour", "echo fine >kept")
        parent = self.pid("node1")
        node = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()[0]
        self.watched = [Path(f"/proc/{pid}") for pid in (node, self.pid("api"))]
        for program in self.watched:
            (program / "clear_refs").write_text("5")
        self.at_first = self.weigh()

    def weigh(self):
        """For the node and the API server: the most memory so far in MiB, and the descriptors."""
        return [
            (int(re.search(r"VmHWM:\s+(\d+)", (one / "status").read_text())[1]) >> 10,
             len(os.listdir(one / "fd")))
            for one in self.watched
        ]

    def check_neighbour(self):
        assert self.neighbour.sh("neighbour", "cat kept") == "fine\n"
        for (now, _), (before, _) in zip(self.weigh(), self.at_first):
            assert now < before + GROWTH_MAX_MIB

    def check_descriptors(self):
        """Each warm guest holds a few, and the pool grows with demand."""
        (_, node), (_, api) = self.at_first

        def are_back():
            (_, node_now), (_, api_now) = self.weigh()
            return api_now <= api + 4 and node_now <= node + 6 * len(self.census().guests)

        eventually(are_back, "descriptors to close")

    @contextlib.contextmanager
    def liar(self, *options):
        """The name of a new sandbox. Whatever it has done, it harms no other, and can be ended."""
        name = f"liar-{next(numbers)}"
        self.ok("create", "--name", name, *options)
        try:
            yield name
            self.check_neighbour()
        finally:
            self.ok("destroy", "--name", name)
        assert name not in self.names()

    def lie(self, name, lie, *options, **more):
        return self.cli("run", "--name", name, "--cmd", f"lie {lie}", *options, **more)

    def arm(self, name, lie, *methods):
        self.sh(name, " ".join(["lie", lie, *methods]))


@contextlib.contextmanager
def rogue_cluster():
    with RogueCluster() as made:
        made.start()
        yield made
        made.check_descriptors()
