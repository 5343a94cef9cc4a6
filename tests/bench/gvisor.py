"""The peer: gVisor's runsc, with no network, over the same files as Paddock's base template."""

import itertools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import IMAGES
from measure import time_command


class Gvisor:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="paddock-bench-", dir="/var/tmp"))
        self.runsc = ["runsc", f"--root={self.folder}/state", "--network=none"]
        # runsc takes a name for a prefix of others, so all have one length.
        self.names = (f"{self.folder.name}-{number:06}" for number in itertools.count())
        self.started = []
        image = IMAGES / "templates/base/root.erofs"
        subprocess.check_call(["fsck.erofs", f"--extract={self.folder}/root", image])
        self.version = subprocess.check_output(["runsc", "--version"], text=True).split()[2]
        return self

    def __exit__(self, *exception):
        # Side by side, because each waits for its processes to be reaped.
        deletions = [subprocess.Popen([*self.runsc, "delete", "--force", n]) for n in self.started]
        for deletion in deletions:
            deletion.wait()
        # With no network, newer versions keep an empty namespace mounted there.
        subprocess.run(["umount", self.folder / "state/null-netns"], capture_output=True)
        shutil.rmtree(self.folder)

    def bundle(self, argv):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        subprocess.check_call(["runsc", "spec", "--bundle", folder, "--", *argv])
        config = json.loads((folder / "config.json").read_text())
        config["root"]["path"] = str(self.folder / "root")
        (folder / "config.json").write_text(json.dumps(config))
        return str(folder)

    def runner(self, *argv):
        """A function that times one fresh sandbox, from its start to its removal."""
        command = [*self.runsc, "run", "--bundle", self.bundle(argv)]
        return lambda: time_command([*command, next(self.names)], os.environ)

    def start_idle(self):
        self.started.append(next(self.names))
        command = [*self.runsc, "run", "--detach", "--bundle", self.bundle(["sleep", "infinity"])]
        time_command([*command, self.started[-1]], os.environ)
        return self.started[-1]

    def time_exec(self, name, *argv):
        return time_command([*self.runsc, "exec", name, *argv], os.environ)
