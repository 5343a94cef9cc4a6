"""A real control plane, as `cluster init` sets it up, under simulated nodes."""

import configparser
import json
import re
import resource
import subprocess
import time
from pathlib import Path

from census import cpu_seconds
from fleet import Fleet
from harness import PATIENCE, ROOT, eventually

PROGRAMS = ROOT / "build/tests/bench/placement"
# Thousands of handshakes, or half a million records, on a busy machine.
LONG_PATIENCE = 1200
# nng looks at each of a process's waiting dialers whenever one is due. A real node has a few.
NODES_A_PROCESS = 500


class SimulatedFleet(Fleet):
    """One etcd member, one API server, and a leader and a standby, all on this machine."""

    def __init__(self, tls):
        super().__init__(1)
        self.identities = self.files("api1") / "identities"
        self.created = 0
        self.simulators = []
        scheme = "tls+tcp" if tls else "tcp"
        self.schedulers = [f"{scheme}://127.0.0.{n}:{self.port + 1}" for n in (1, 2)]
        both = " ".join(self.schedulers)
        store = self.scratch / "store"
        self.configure("api1", "api", schedulers=both, store=store)
        self.configure("scheduler1", "scheduler", listen=self.schedulers[0], store=store)
        self.configure("scheduler2", "scheduler", listen=self.schedulers[1], store=store)

    def files(self, program):
        return self.folder / self.hosts[0]

    def configure(self, program, group, **settings):
        """Lays settings over the file that `cluster init` wrote for that group, if there is one."""
        config = configparser.ConfigParser(interpolation=None)
        config.read(self.files(program) / f"{group}.conf")
        config.read_dict({group: settings})
        path = self.scratch / f"{program}.conf"
        with open(path, "w") as file:
            config.write(file)
        return path

    def await_ready(self, program):
        def is_ready():
            assert self.processes[program].poll() is None, self.log(program)[-2000:]
            return 'msg="ready"' in self.log(program)

        eventually(is_ready, program, LONG_PATIENCE)

    def run(self, program, executable):
        """Starts it, and returns the seconds until it was ready."""
        (self.scratch / f"{program}.log").unlink(missing_ok=True)
        began = time.monotonic()
        self.launch(program, executable, "--config", self.scratch / f"{program}.conf")
        self.await_ready(program)
        return time.monotonic() - began

    def start_nodes(self, count):
        shared = {
            "authority": self.folder / "_authorities/cluster-ca",
            "schedulers": " ".join(self.schedulers),
        }
        for first in range(0, count, NODES_A_PROCESS):
            name = f"nodes{first}"
            share = min(NODES_A_PROCESS, count - first)
            config = self.configure(name, "nodes", first=first, count=share, **shared)
            self.launch(name, PROGRAMS / "bench-nodes", "--config", config)
            self.simulators.append(name)
        for name in self.simulators:
            self.await_ready(name)

    def cpu_seconds(self):
        spent = {name: cpu_seconds([process.pid]) for name, process in self.processes.items()}
        return spent | {
            "nodes": sum(spent[name] for name in self.simulators),
            "creates": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]),
        }

    def cpu_since(self, before):
        return {name: seconds - before[name] for name, seconds in self.cpu_seconds().items()}

    def create(self, count, callers, public=False):
        """Returns seconds, median_ms, p99_ms, and cpu_seconds by program."""
        to = {"url": self.env["PADDOCK_URL"]} if public else {"schedulers": self.schedulers[0]}
        config = self.configure(
            "creates",
            "creates",
            identity=self.identities / "api",
            key=self.env["PADDOCK_TOKEN"],
            prefix=f"batch-{self.created}",
            count=count,
            callers=callers,
            **to,
        )
        before = self.cpu_seconds()
        line = [PROGRAMS / "bench-creates", "--config", config]
        result = subprocess.run(line, capture_output=True, text=True, timeout=LONG_PATIENCE)
        assert result.returncode == 0, result.stderr + self.log("scheduler1")[-2000:]
        self.created += count
        return json.loads(result.stdout) | {"cpu_seconds": self.cpu_since(before)}

    def resident_bytes(self, program):
        status = Path(f"/proc/{self.processes[program].pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+) kB", status)[1]) * 1024

    def etcd_bytes(self):
        return (self.files("etcd1") / "etcd/member/snap/db").stat().st_size

    def stored_sandboxes(self):
        line = ["get", "--prefix", "/paddock/state/sandbox/", "--limit=1", "--write-out=json"]
        return json.loads(self.etcdctl("etcd1", *line))["count"]

    def stop_nodes(self):
        """Returns how many sandboxes they held."""
        for name in self.simulators:
            self.processes[name].terminate()
            self.processes.pop(name).wait(PATIENCE)
        logs = map(self.log, self.simulators)
        return sum(int(re.search(r"holding (\d+) sandboxes", log)[1]) for log in logs)
