"""A command in a live sandbox, through the CLI, and the cluster's own share of one."""

import json
import socket
import statistics
import time
from datetime import datetime
from functools import partial
from urllib.parse import urlsplit

from gvisor import Gvisor
from harness import Cluster
from measure import accelerator_of, compare, report, target, time_paddock

WORK = [("true", 500), ("python3 -c 'print(1)'", 50), ("head -c 64M /dev/zero", 10)]
SHARE_ROUNDS = 500


def timed_runs(cluster):
    """Milliseconds and reply of each Run, from a client that does nothing while it is timed."""
    body = json.dumps({"sandbox": "live", "cmd": "true"})
    request = (
        "POST /paddock.v1.SandboxService/Run HTTP/1.1\r\nHost: bench\r\n"
        f"Authorization: Bearer {cluster.token}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    url = urlsplit(cluster.url)
    with socket.create_connection((url.hostname, url.port)) as link:
        for _ in range(SHARE_ROUNDS):
            started = time.perf_counter()
            link.sendall(request)
            reply = link.recv(1 << 16)
            yield (time.perf_counter() - started) * 1000, json.loads(reply.split(b"\r\n\r\n")[1])


def share_ms(cluster):
    """A call's time, less its own round trip to the guest, which the command's record holds."""

    def round_trip_ms(reply):
        record = cluster.json("wait", reply["process"])
        started, ended = (datetime.fromisoformat(record[key]) for key in ("started_at", "ended_at"))
        return (ended - started).total_seconds() * 1000

    runs = list(timed_runs(cluster))
    return round(statistics.median(whole - round_trip_ms(reply) for whole, reply in runs), 2)


with Cluster() as local:
    local.up("--pool", "0")
    local.ok("create", "--name", "live")
    with Gvisor() as peer:
        ours = partial(time_paddock, local, "run", "--name", "live", "--cmd")
        theirs = partial(peer.time_exec, peer.start_idle(), "sh", "-c")
        rows = [
            compare(line, partial(ours, line), "runsc exec", partial(theirs, line), rounds)
            for line, rounds in WORK
        ]
    times, share = rows[0]["times_faster"], share_ms(local)
    targets = [
        target("Command in a live sandbox, by CLI", "runsc exec", times, "x", "3 at least"),
        target("The cluster's share of a command", "its guest's", share, "ms more", "under 0.5"),
    ]
    report("exec", rows, accelerator=accelerator_of(local), runsc=peer.version, targets=targets)
