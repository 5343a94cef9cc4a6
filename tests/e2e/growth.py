"""How much memory each program takes on while a command of the CLI runs."""

import re
import subprocess
import time
from pathlib import Path


def mib(status, field):
    return int(re.search(rf"^{field}:\s+(\d+)", status, re.M)[1]) / 1024


def measure(cluster, sandbox, *args):
    """The seconds that it took, and each program's growth in MiB. The CLI's is its whole size."""
    parent = cluster.pid("node1")
    node = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()[0]
    programs = {"api": Path(f"/proc/{cluster.pid('api')}"), "node": Path(f"/proc/{node}")}
    reset = "echo 5 >/proc/1/clear_refs; cat /proc/1/status"
    before = {"guest": mib(cluster.sh(sandbox, reset, "--user", "root"), "VmRSS"), "cli": 0}
    for name, program in programs.items():
        (program / "clear_refs").write_text("5")
        before[name] = mib((program / "status").read_text(), "VmRSS")

    peaks = {}
    started = time.perf_counter()
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": None}
    with cluster.spawn(*args, **quiet) as cli:
        # A process that has ended has no memory to report.
        while "VmHWM" in (status := Path(f"/proc/{cli.pid}/status").read_text()):
            peaks["cli"] = mib(status, "VmHWM")
            time.sleep(0.01)
    seconds = time.perf_counter() - started
    assert cli.returncode == 0

    for name, program in programs.items():
        peaks[name] = mib((program / "status").read_text(), "VmHWM")
    peaks["guest"] = mib(cluster.sh(sandbox, "cat /proc/1/status"), "VmHWM")
    return seconds, {name: round(peaks[name] - before[name], 1) for name in sorted(peaks)}
