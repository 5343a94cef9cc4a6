"""The figures that Paddock is tuned toward, each beside its peer and its goal."""

import json
import subprocess
import sys
from pathlib import Path

from measure import report

BENCHMARKS = ["start", "exec", "sustained", "density", "flood"]


def targets_of(name):
    """Runs it, and passes on its tables."""
    program = Path(__file__).with_name(f"{name}_bench.py")
    print(f"== {name}", flush=True)
    for line in subprocess.check_output([sys.executable, program], text=True).splitlines():
        if line.startswith("{"):
            yield from json.loads(line).get("targets", [])
        else:
            print(line)


rows = [
    {
        "work": target["work"],
        "against": target["against"],
        "measured": f"{target['measured']} {target['unit']}".replace(" x", "x", 1),
        "goal": target["goal"],
    }
    for name in BENCHMARKS
    for target in targets_of(name)
]
print("== targets")
report("targets", rows)
