"""The peer: Nomad from conda-forge, with one server whose Raft log is on disk.

It gets its best. Jobs have one allocation and come from many submitters. Its clients are killed
once they have registered, so no task takes CPU from the server. An allocation counts from the
moment that the server stamps it, which is before it is durable and before any client has seen it.
"""

import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from census import cpu_seconds
from harness import IMAGES, PATIENCE, eventually
from measure import p99

PROGRAM = IMAGES / "bench/nomad/bin/nomad"
PORT = 4646
CLIENTS = 4
SUBMITTERS = 16
SERVER = {"server": {"enabled": True, "bootstrap_expect": 1, "heartbeat_grace": "1h"}}
CLIENT = {
    "client": {
        "enabled": True,
        "servers": [f"127.0.0.1:{PORT + 1}"],
        "network_interface": "lo",
        "cpu_total_compute": 1_000_000,
        "memory_total_mb": 1_000_000,
        "options": {
            "fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
            "driver.allowlist": "raw_exec",
        },
    },
    "plugin": {"raw_exec": {"config": {"enabled": True}}},
}


def install():
    if not PROGRAM.exists():
        line = ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        try:
            subprocess.check_call(
                ["micromamba", *line, "--prefix", PROGRAM.parents[1], "nomad"], stdout=sys.stderr
            )
        except FileNotFoundError:
            sys.exit(f"Nomad comes from conda-forge: install micromamba, or put it at {PROGRAM}")


def measure(jobs):
    """Runs it in a network namespace that has only loopback, since Nomad likes to call out."""
    line = ["unshare", "--net", sys.executable, __file__, str(jobs)]
    return json.loads(subprocess.check_output(line))


def start_agent(stack, folder, number, role):
    port = PORT + 10 * number
    config = folder / f"{number}.json"
    shared = {
        "name": f"agent{number}",
        "data_dir": str(folder / str(number)),
        "bind_addr": "127.0.0.1",
        "advertise": dict.fromkeys(("http", "rpc", "serf"), "127.0.0.1"),
        "ports": {"http": port, "rpc": port + 1, "serf": port + 2},
        "log_level": "error",
        "disable_update_check": True,
        "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
    }
    config.write_text(json.dumps(shared | role))
    line = [PROGRAM, "agent", "-config", config]
    with open(folder / "log", "ab") as log:
        agent = stack.enter_context(subprocess.Popen(line, stdout=log, stderr=log))
    stack.callback(agent.kill)
    return agent


def connect():
    return closing(http.client.HTTPConnection("127.0.0.1", PORT, timeout=PATIENCE))


def get(path):
    """An empty list until the server can answer."""
    with connect() as server:
        try:
            server.request("GET", path)
        except ConnectionRefusedError:
            return []
        reply = server.getresponse()
        return json.load(reply) if reply.status == 200 else []


def job(name):
    task = {
        "Name": "task",
        "Driver": "raw_exec",
        "Config": {"command": "/bin/true"},
        "Resources": {"CPU": 1, "MemoryMB": 10},
        "LogConfig": {"MaxFiles": 1, "MaxFileSizeMB": 1},
    }
    group = {"Name": "group", "Count": 1, "EphemeralDisk": {"SizeMB": 10}, "Tasks": [task]}
    return json.dumps({"Job": {"ID": name, "Type": "batch", "TaskGroups": [group]}}).encode()


def submit(names):
    """When each job was sent, in nanoseconds since 1970."""
    sent = {}
    with connect() as server:
        for name in names:
            sent[name] = time.time_ns()
            server.request("POST", "/v1/jobs", job(name))
            reply = server.getresponse()
            text = reply.read()
            assert reply.status == 200, text
    return sent


def place(server, jobs):
    names = [f"job-{number}" for number in range(jobs)]
    shares = (names[first::SUBMITTERS] for first in range(SUBMITTERS))
    cpu_before = cpu_seconds([server.pid])
    with ThreadPoolExecutor(SUBMITTERS) as pool:
        sent = {name: at for share in pool.map(submit, shares) for name, at in share.items()}
    for last in sorted(sent, key=sent.get)[-SUBMITTERS:]:
        eventually(lambda: get(f"/v1/job/{last}/allocations"), "Nomad to place its jobs")
    cpu = cpu_seconds([server.pid]) - cpu_before
    eventually(lambda: len(get("/v1/allocations")) == jobs, "Nomad to place its jobs")
    placed = {one["JobID"]: one["CreateTime"] for one in get("/v1/allocations")}
    latencies = [(placed[name] - sent[name]) / 1e6 for name in names]
    return {
        "seconds": (max(placed.values()) - min(sent.values())) / 1e9,
        "median_ms": round(statistics.median(latencies), 1),
        "p99_ms": round(p99(latencies), 1),
        "cpu_seconds": {"scheduler1": cpu},
        "version": get("/v1/nodes")[0]["Version"],
    }


def ready_clients():
    nodes = (node for node in get("/v1/nodes") if node["Status"] == "ready")
    return sum(node["Drivers"].get("raw_exec", {}).get("Healthy", False) for node in nodes)


def main(jobs):
    subprocess.check_call(["ip", "link", "set", "lo", "up"])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        server = start_agent(stack, folder, 0, SERVER)
        eventually(lambda: get("/v1/status/leader"), "Nomad's server")
        with ExitStack() as clients:
            for number in range(CLIENTS):
                start_agent(clients, folder, number + 1, CLIENT)
            eventually(lambda: ready_clients() == CLIENTS, "Nomad's clients")
        print(json.dumps(place(server, jobs)))


if __name__ == "__main__":
    main(int(sys.argv[1]))
