"""Makes the features' inputs from a seed, and sets the scene for them, through the raw API."""

import base64
import random
from contextlib import contextmanager
from functools import cache

from clients.raw import RawApi

FILES_A_FOLDER = 20


class Stage:
    def __init__(self, setting, seed):
        self.folder, self.cluster = setting.folder, setting.cluster
        self.random = random.Random(seed)
        self.raw = RawApi(setting)
        self.call = self.raw.api.call
        self.raw.create()
        # The one that features share, unless they need one of their own.
        self.id = self.raw.id
        self.made = {}

    def name(self):
        return f"n{self.random.getrandbits(48):012x}"

    def text(self, size):
        """Lines that do not compress."""
        return base64.encodebytes(self.random.randbytes(size * 3 // 4 + 3)).decode()[:size]

    def file(self, size):
        """The path of a new file in the shared sandbox, which replaces the last."""
        self.raw.write("input", self.text(size))
        return "/workspace/input"

    def tree(self, files):
        """A new local folder of source-sized files."""
        top = self.folder / self.name()
        for number in range(files):
            path = top / f"part-{number // FILES_A_FOLDER}" / self.name()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.text(self.random.randrange(100, 4000)))
        return str(top)

    @cache
    def guest_tree(self, files):
        path = f"/workspace/{self.name()}"
        self.raw.upload(self.tree(files), path)
        return path

    def sh(self, line, sandbox=None):
        result = self.call("Run", sandbox=sandbox or self.id, cmd=line)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    @contextmanager
    def sandbox(self, changed=0):
        """A new one, with a file of so many new bytes."""
        made = self.call("CreateSandbox").id
        for start in range(0, changed, 1 << 22):
            data = self.random.randbytes(min(changed - start, 1 << 22))
            self.call("WriteFile", sandbox=made, path="changed", data=data, append=True)
        yield made
        self.call("DestroySandbox", sandbox=made)

    def grow(self, kind, count, make):
        """Calls make until it has made so many of that kind."""
        while self.made.setdefault(kind, 0) < count:
            make()
            self.made[kind] += 1
