"""What the last release made, opened by this build."""

import json
import subprocess

import pytest

from fleet import Fleet, state_of
from harness import BIN, ROOT, UP_PATIENCE, eventually

# The last commit of 0.3.0. A branch or a tag would not be in every clone.
RELEASE = "5c1fd818ed96991db5d6c9f3a7649e454eef8566"


@pytest.fixture(scope="module")
def released():
    """The folder of its programs, which is kept for the next run."""
    found = subprocess.run(["git", "-C", ROOT, "cat-file", "-e", RELEASE])
    assert found.returncode == 0, "this needs the whole history; run `git fetch --unshallow`"
    source = ROOT / "build/released" / RELEASE
    script = """
        [ -f CMakeLists.txt ] || git -C "$0" archive "$1" | tar -x
        cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1
        ninja -C build"""
    source.mkdir(parents=True, exist_ok=True)
    subprocess.run(["sh", "-ec", script, ROOT, RELEASE], cwd=source, check=True)
    return source / "build/bin"


class Upgraded(Fleet):
    """Runs the programs in `programs`, and has images of its own, since they hold the guest's."""

    def __init__(self, programs):
        self.programs = programs
        super().__init__(1, "--store", "/unset")
        self.store_folder = self.scratch / "store"
        for config in self.folder.glob("*/*.conf"):
            config.write_text(config.read_text().replace("/unset", str(self.store_folder)))

    def cli(self, *args, **options):
        return super().cli(*args, **{"program": self.programs / "paddock"} | options)

    def launch(self, name, program, *args):
        ours = program != "etcd"
        super().launch(name, self.programs / program.name if ours else program, *args)

    def node_settings(self, node):
        own = {"store": self.store_folder, "images": self.scratch / "images"}
        return super().node_settings(node) | own

    def restart(self, *programs):
        for program in programs:
            self.kill(program)
        for program in programs:
            if program == "n1":
                # Or its old link would pass for the new one.
                eventually(lambda: self.node_states() != {"n1": "ready"}, "it to be missed")
                self.launch(program, BIN / "paddock-node", "--config", self.node_config(program))
            else:
                self.start(program)


def test_a_fleet_of_the_last_release_is_upgraded_and_its_backup_restored(released):
    with Upgraded(released) as fleet:
        line = [released / "paddock-image", "ensure", fleet.scratch / "images", "base"]
        subprocess.run(line, check=True, timeout=2 * UP_PATIENCE)
        fleet.start_all()
        fleet.join("n1")
        fleet.ok("tenant", "create", "acme")
        acme = fleet.call("TenantService/CreateKey", tenant="acme")["secret"]
        fleet.ok("volume", "create", "data")
        fleet.ok("create", "--name", "running", "--volume", "data:/data")
        fleet.sh("running", "echo on-a-volume > /data/note")
        for name in ("running", "paused"):
            fleet.sh(name, f"echo {name} > note; sleep 9999 >/dev/null 2>&1 &")
        fleet.ok("snapshot", "create", "saved", "--name", "paused")
        fleet.ok("pause", "--name", "paused")
        backup = fleet.scratch / "old.backup"
        fleet.ok("cluster", "backup", backup)

        fleet.programs = BIN
        fleet.restart("scheduler1", "api1")
        fleet.await_leader()
        eventually(lambda: "link version" in fleet.log("n1") or state_of(
            fleet.call("NodeService/GetNode", node="n1")) == "ready", "a link or a clear refusal")
        fleet.restart("n1")
        eventually(lambda: fleet.node_states() == {"n1": "ready"}, "the node", UP_PATIENCE)

        def check():
            look = "cat note; cat /proc/*/comm | grep -x sleep"
            assert fleet.ok("whoami", env={"PADDOCK_TOKEN": acme})
            for name in ("running", "paused"):
                assert fleet.sh(name, look) == f"{name}\nsleep\n"
            assert fleet.ok("run", "--template", "saved", "--cmd", look) == "paused\nsleep\n"

        check()
        assert fleet.ok("list", program=released / "paddock")
        fleet.ok("audit", "verify")

        fleet.lose_etcd()
        fleet.ok("cluster", "restore", backup)
        fleet.await_node("n1")
        check()
        assert not json.loads(fleet.ok("cluster", "confirm-restore", "--json")).get("restore_held")
        fleet.ok("destroy", "--name", "running")
        note = ["--volume", "data:/data", "--", "cat", "/data/note"]
        assert fleet.ok("run", *note) == "on-a-volume\n"
