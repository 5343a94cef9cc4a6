"""Small file calls and large transfers, beside the guest's bare serial line.

Usage: files_bench.py [MIB]
"""

import http.client
import json
import os
import statistics
import sys
import time
from urllib.parse import urlsplit

from bare import measure_line
from growth import measure
from harness import Cluster
from measure import accelerator_of, p99, report

MIB = int(sys.argv[1]) if sys.argv[1:] else 1024
CALLS = 500


def small_calls(local, bare_ms):
    connection = http.client.HTTPConnection(urlsplit(local.url).netloc)
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {local.token}"}

    def time_call(method, body, number):
        path = body.get("path", "d/small").format(number)
        # Headers and a body of bytes leave in one packet.
        packed = json.dumps(body | {"sandbox": "live", "path": path}).encode()
        started = time.perf_counter()
        connection.request("POST", f"/paddock.v1.FileService/{method}", packed, headers)
        response = connection.getresponse()
        assert (response.read(), response.status)[1] == 200
        return (time.perf_counter() - started) * 1000

    for work, method, body in [
        ("write 1 KiB, a new file", "WriteFile", {"path": "new/{}", "text": "x" * 1024}),
        ("write 1 KiB over a file", "WriteFile", {"text": "x" * 1024}),
        ("read 1 KiB", "ReadFile", {}),
        ("append", "WriteFile", {"text": "x", "append": True}),
        ("stat", "StatFile", {}),
        ("list", "ListFiles", {"path": "d"}),
    ]:
        samples = [time_call(method, body, number) for number in range(CALLS)]
        median = statistics.median(samples)
        yield {
            "work": work,
            "median_ms": round(median, 2),
            "p99_ms": round(p99(samples), 2),
            "bare_ms": bare_ms,
            "over_bare_ms": round(median - bare_ms, 2),
        }


def transfers(local, bare):
    big = local.scratch / "big"
    with big.open("wb") as file:
        for _ in range(MIB):
            file.write(os.urandom(1 << 20))
    zeros = f"dd if=/dev/zero bs=64k count={MIB * 16} status=none"
    for work, bare_rate, args in [
        ("in", bare["in_mb_s"], ["cp", big, "live:big"]),
        ("out", bare["out_mb_s"], ["cp", "live:big", local.scratch / "back"]),
        ("stdout", bare["out_mb_s"], ["run", "--name", "live", "--timeout", "0", "--cmd", zeros]),
    ]:
        os.sync()
        seconds, growth = measure(local, "live", *args)
        rate = (MIB << 20) / seconds / 1e6
        yield {
            "work": f"{MIB} MiB {work}",
            "mb_s": round(rate),
            "bare_mb_s": round(bare_rate),
            "of_bare": round(rate / bare_rate, 2),
            **{f"{program}_growth_mib": size for program, size in growth.items()},
        }


line = measure_line(MIB << 20)
with Cluster() as cluster:
    cluster.up("--pool", "0")
    accelerator = accelerator_of(cluster)
    cluster.ok("create", "--name", "live")
    cluster.settle()
    report("file calls", list(small_calls(cluster, line["round_trip_ms"])), accelerator=accelerator)
    report("transfers", list(transfers(cluster, line)), accelerator=accelerator)
