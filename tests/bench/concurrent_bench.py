"""Many commands in one sandbox at once, beside the same one at a time. Takes [COUNT]."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Cluster
from measure import accelerator_of, report

COUNT = int(sys.argv[1]) if sys.argv[1:] else 200


def command(n):
    return ["run", "--name", "busy", "--cmd", f"seq {n} {n + 999}; echo {n} >&2; exit {n % 100}"]


def is_right(n, status, result):
    expected = "".join(f"{line}\n" for line in range(n, n + 1000)), f"{n}\n"
    return (status, result.stdout.decode(), result.stderr.decode()) == (n % 100, *expected)


def attached(n):
    result = local.cli(*command(n))
    return is_right(n, result.returncode, result)


def detached(n):
    process = local.ok(*command(n), "--detach").strip()
    return is_right(n, local.cli("wait", process).returncode, local.cli("logs", process))


def run_all(one, width):
    started = time.perf_counter()
    with ThreadPoolExecutor(width) as pool:
        right = sum(pool.map(one, range(COUNT)))
    return right, (time.perf_counter() - started) * 1000


with Cluster() as local:
    local.up("--pool", "0")
    local.sh("busy", "seq 1")
    rows = []
    for kind in attached, detached:
        (_, serial_ms), (right, together_ms) = run_all(kind, 1), run_all(kind, COUNT)
        rows.append(
            {
                "work": f"{COUNT} {kind.__name__}",
                "right": right,
                "at_once_ms": round(together_ms),
                "one_at_a_time_ms": round(serial_ms),
                "times_faster": round(serial_ms / together_ms, 2),
            }
        )
    report("concurrent", rows, accelerator=accelerator_of(local))
    assert all(row["right"] == COUNT for row in rows)
