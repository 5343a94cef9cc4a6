"""What the drivers of the front ends share. Each has a method for each step that it can take."""

import json
import resource
import shutil
import subprocess
import time
from collections.abc import Sized
from functools import cached_property
from pathlib import Path

from census import cpu_seconds
from harness import BIN, PADDOCK
from javascript import make_project


class Setting:
    def __init__(self, cluster, folder, stack):
        self.cluster, self.folder, self.stack = cluster, folder, stack
        self.url, self.token = cluster.url, cluster.token

    @cached_property
    def node_program(self):
        return shutil.copy(Path(__file__).with_name("fronts.js"), make_project(self.folder))


class Front:
    """One that this process drives. Steps act on the sandbox of its last `create` or `use`."""

    # The pid of a program that does part of the client's work.
    helper = None

    def helper_seconds(self):
        return cpu_seconds([self.helper]) if self.helper else 0

    def time(self, step, *arguments, expect=None):
        """The milliseconds that a step takes, and those of CPU that the client spends on it."""
        before = self.helper_seconds()
        wall, cpu, length = self.measure(step, *arguments)
        assert expect is None or length in (expect, "cut"), (self, step, length, expect)
        return wall * 1000, (cpu + self.helper_seconds() - before) * 1000

    def measure(self, step, *arguments):
        def spent():
            return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        cpu, wall = spent(), time.perf_counter()
        got = getattr(self, step)(*arguments)
        if step == "create":
            self.run("true")
        wall, cpu = time.perf_counter() - wall, spent() - cpu
        return wall, cpu, len(got) if isinstance(got, Sized) else None


def ask(process, request):
    """One JSON line each way."""
    process.stdin.write(json.dumps(request).encode() + b"\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())


class InNode(Front):
    """One of fronts.js, which times itself."""

    def __init__(self, name, setting):
        env = setting.cluster.env | setting.cluster.json("env") | {"PADDOCK": str(PADDOCK)}
        env["PATH"] = f"{BIN}:{env['PATH']}"
        if name == "e2b":
            env |= setting.cluster.json("env", "--e2b")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started = subprocess.Popen(["node", setting.node_program, name], env=env, **pipes)
        self.process = setting.stack.enter_context(started)

    def measure(self, *step):
        *figures, self.helper = ask(self.process, step)
        return figures
