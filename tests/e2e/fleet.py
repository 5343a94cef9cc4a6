"""A fleet set up by hand, as docs/cluster.md says, on loopback addresses."""

import json
import random
import shutil
import socket
import ssl
import subprocess
import urllib.request

from harness import BIN, IMAGES, PATIENCE, Cluster, eventually

CONTROL = ("etcd", "scheduler", "api")


def free_ports(count):
    """The first of that many free ports in a row, below those that the kernel hands out."""
    for first in random.sample(range(20000, 30000, count), 100):
        try:
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first
        except OSError:
            continue
    raise AssertionError("no ports are free")


def post(url, body, trust, **headers):
    headers["Content-Type"] = "application/json"
    direct = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
    )
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with direct.open(request, timeout=PATIENCE) as reply:
        return json.load(reply)


class Fleet(Cluster):
    """Programs are named like "etcd1", "scheduler2" and "api1"; nodes by their config files."""

    def __init__(self, machines, *options, subnet="127.0.0"):
        super().__init__()
        self.hosts = [f"{subnet}.{n + 1}" for n in range(machines)]
        self.folder = self.scratch / "fleet"
        self.port = free_ports(4)
        self.processes = {}
        self.nodes = set()
        control = [word for host in self.hosts for word in ("--control", host)]
        made = self.json(
            "cluster", "init", self.folder, *control, "--in-place", f"--port={self.port}", *options
        )
        self.env |= {
            "PADDOCK_URL": made["url"],
            "PADDOCK_TOKEN": made["key"],
            "PADDOCK_CA": made["ca"],
        }

    def json(self, *args, **options):
        return json.loads(self.ok(*args, "--json", **options))

    def call(self, method, **body):
        """Calls a method such as "NodeService/GetCluster", which must succeed."""
        url = f"{self.env['PADDOCK_URL']}/paddock.v1.{method}"
        trust = ssl.create_default_context(cafile=self.env["PADDOCK_CA"])
        return post(url, body, trust, Authorization=f"Bearer {self.env['PADDOCK_TOKEN']}")

    def store(self, records):
        """Writes records, at most 128, straight into etcd."""
        puts = ""
        for key, value in records.items():
            escaped = "".join(f"\\x{byte:02x}" for byte in value)
            puts += f'put /paddock/state/{key} "{escaped}"\n'
        self.etcdctl("etcd1", "txn", stdin=f"\n{puts}\n\n")

    def status(self):
        return self.call("NodeService/GetCluster")

    def launch(self, name, *argv):
        with open(self.scratch / f"{name}.log", "ab") as log:
            self.processes[name] = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def log(self, program):
        return (self.scratch / f"{program}.log").read_text(errors="replace")

    def files(self, program):
        return self.folder / self.hosts[int(program[-1]) - 1]

    def start(self, *programs):
        for program in programs:
            kind = program[:-1]
            config = self.files(program) / f"{kind}.conf"
            if kind == "etcd":
                self.launch(program, "etcd", "--config-file", config)
            else:
                self.launch(program, BIN / f"paddock-{kind}", "--config", config)

    def etcdctl(self, member, *args, stdin=""):
        identity = self.files(member) / "identities/etcd-client"
        line = [
            "etcdctl",
            f"--endpoints=https://{self.hosts[int(member[-1]) - 1]}:{self.port + 2}",
            f"--cacert={identity}/ca.crt",
            f"--cert={identity}/tls.crt",
            f"--key={identity}/tls.key",
            "--command-timeout=60s",
        ]
        env = {"PATH": self.env["PATH"]}  # with no proxy
        return subprocess.check_output(
            [*line, *args], input=stdin, env=env, stderr=subprocess.PIPE, text=True
        )

    def start_all(self):
        self.start(*(f"{kind}{n + 1}" for kind in CONTROL for n in range(len(self.hosts))))
        self.await_leader()

    def await_leader(self):
        eventually(lambda: self.cli("list").returncode == 0, "a leader")

    def leader(self):
        url = self.status()["leader"]
        return next(f"scheduler{n + 1}" for n, host in enumerate(self.hosts) if host in url)

    def signal(self, program, number):
        self.processes[program].send_signal(number)

    def kill(self, program):
        process = self.processes.pop(program)
        process.kill()
        process.wait(PATIENCE)

    def node_settings(self, node):
        return {"listen": f"127.0.0.1:{free_ports(1)}", "accelerator": "auto", "pool_min": 0}

    def state_folder(self, node):
        return self.scratch / node / "state"

    def node_config(self, node):
        config = self.scratch / node / "node.conf"
        if node not in self.nodes:
            config.parent.mkdir()
            settings = {"state": self.state_folder(node), "images": IMAGES}
            lines = (f"{k}={v}\n" for k, v in (settings | self.node_settings(node)).items())
            config.write_text("[node]\n# Mine.\n" + "".join(lines))
            self.nodes.add(node)
        return config

    def join_line(self, node, token, *options):
        return [BIN / "paddock-node", "--join", token, "--config", self.node_config(node), *options]

    def join(self, node, token=None, name=None):
        token = token or self.node_token()
        self.launch(node, *self.join_line(node, token, "--name", name or node))
        self.await_node(node, name)

    def await_node(self, node, name=None):
        def is_ready():
            assert self.processes[node].poll() is None, self.log(node)
            return self.node_states().get(name or node) == "ready"

        eventually(is_ready, f"{node} to be ready")

    def refused_join(self, node, token, *options):
        """Why the join failed, as it must."""
        result = subprocess.run(
            self.join_line(node, token, *options), capture_output=True, timeout=PATIENCE, text=True
        )
        assert result.returncode == 1, result.stderr
        return result.stderr

    def node_token(self, *options):
        return self.ok("node", "token", *options).strip()

    def node_states(self):
        nodes = self.call("NodeService/ListNodes").get("nodes", [])
        return {node["name"]: state_of(node) for node in nodes}

    def lose_etcd(self):
        """Starts the control machines again as if their disks were new."""
        for program in [name for name in self.processes if name.startswith(CONTROL[:2])]:
            self.kill(program)
        for host in self.hosts:
            shutil.rmtree(self.folder / host / "etcd")
        self.start(*(f"{kind}{n + 1}" for kind in CONTROL[:2] for n in range(len(self.hosts))))
        self.await_leader()

    def down(self):
        for program in list(self.processes):
            self.kill(program)
        for node in self.nodes:
            if self.state_folder(node).exists():
                self.shut_down(node)

    def shut_down(self, node):
        """Pauses what a node that no longer runs has left running."""
        line = [BIN / "paddock-node", "--config", self.node_config(node), "--shutdown"]
        subprocess.run(line, check=True, timeout=PATIENCE)


def state_of(thing):
    return thing.get("state", "").lower().rpartition("_")[2]
