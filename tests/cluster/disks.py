"""File systems for the nodes and the store, which can fill while the machine's does not."""

import errno
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

# Room for a sandbox of the default size and the node's reserve. The image is sparse.
SIZE = "8G"


class Disks:
    def __init__(self):
        # Not in the cluster's folder: a census would take all who see the mounts for its programs.
        self.folder = Path(tempfile.mkdtemp(prefix="paddock-disks-", dir="/var/tmp"))
        self.folder.chmod(0o755)

    def close(self):
        for mount in filter(os.path.ismount, self.folder.iterdir()):
            subprocess.check_call(["umount", "--lazy", mount])
        shutil.rmtree(self.folder)

    def add(self, name):
        mount, image = self.folder / name, self.folder / f"{name}.img"
        mount.mkdir()
        lazy = "lazy_itable_init=1,lazy_journal_init=1"
        subprocess.run(
            ["mkfs.ext4", "-q", "-m0", "-E", lazy, image, SIZE], stdout=subprocess.PIPE, check=True
        )
        subprocess.check_call(["mount", "-o", "loop,noinit_itable", image, mount])
        return mount

    def fill(self, name):
        """Takes all that is free there. Blocks are only allotted, so nothing is written."""
        with open(self.folder / name / "filler", "ab") as filler:
            size = 1 << 30
            while size >= 4096:
                try:
                    os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, size)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    size //= 8

    @contextmanager
    def full(self, name):
        try:
            self.fill(name)
            yield
        finally:
            (self.folder / name / "filler").unlink()
