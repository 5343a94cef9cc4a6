"""Three etcd members, two schedulers, two API servers and three real nodes, and ways to harm them.

It is set up as docs/cluster.md says, with TLS on every link. The test is a client on a machine of
its own.
"""

import http.client
import json
import os
import signal
import ssl
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from disks import Disks
from fleet import Fleet, state_of
from harness import BIN, eventually
from network import SUBNET, Network

ETCD = ("etcd1", "etcd2", "etcd3")
SCHEDULERS = ("scheduler1", "scheduler2")
APIS = ("api1", "api2")
NODES = ("node1", "node2", "node3")
CLIENT = f"{SUBNET}.100"
NODE_PORT = 7447
# Longer than any fault, so that a call ends by Paddock's doing.
CALL_PATIENCE = 60
# The code of a call that got no answer.
CUT_OFF = "cut_off"


class Rig(Fleet):
    def __init__(self):
        self.undo = ExitStack()
        self.disks = Disks()
        self.undo.callback(self.disks.close)
        self.store_folder = self.disks.folder / "store" / "objects"
        super().__init__(len(ETCD), "--store", self.store_folder, subnet=SUBNET)
        self.trust = ssl.create_default_context(cafile=self.env["PADDOCK_CA"])

    def build(self):
        for disk in ("store", *NODES):
            self.disks.add(disk)
        self.network = Network(self.scratch.name)
        self.undo.callback(self.network.close)
        for address in (*self.hosts, *map(self.machine, NODES), CLIENT):
            self.network.add_machine(address)
        self.undo.enter_context(self.network.living_on(CLIENT))
        self.start(*ETCD, *SCHEDULERS, *APIS)
        self.await_leader()
        for node in NODES:
            self.network.forward_to_loopback(self.machine(node), NODE_PORT)
            self.launch(node, *self.join_line(node, self.node_token(), "--name", node))
        self.await_health()
        # A node's first sandbox waits for a boot, which would upset a test's timers.
        for node in NODES:
            self.must("SandboxService/Run", cmd="true", settings=on(node))

    def down(self):
        with self.undo:
            super().down()

    def machine(self, program):
        return f"{SUBNET}.{int(program[-1]) + (10 if program in NODES else 0)}"

    def launch(self, name, *argv):
        super().launch(name, *self.network.prefix(self.machine(name)), *argv)

    def node_settings(self, node):
        """Emulation is allowed only behind loopback. With no pools, each guest is a sandbox's."""
        return {
            "listen": f"127.0.0.1:{NODE_PORT}",
            "advertise": f"{self.machine(node)}:{NODE_PORT}",
            "accelerator": "emulation",
            "store": self.store_folder,
            "labels": f"name={node}",
            "overcommit": 8,
            "pool_min": 0,
            "pool_max": 0,
        }

    def start(self, *programs):
        for program in programs:
            if program in NODES:
                self.launch(program, BIN / "paddock-node", "--config", self.node_config(program))
            else:
                super().start(program)

    def send(self, api, verb, path, headers, body=None, patience=CALL_PATIENCE):
        """One HTTP request. Returns the response and its body."""
        connection = http.client.HTTPSConnection(
            self.machine(api), self.port, timeout=patience, context=self.trust
        )
        with closing(connection):
            connection.request(verb, path, body, headers)
            response = connection.getresponse()
            return response, response.read()

    def ask(self, method, key=None, api=APIS[0], patience=CALL_PATIENCE, **body):
        """Calls a method once, as Connect JSON. Returns its code, such as "ok", and its reply."""
        headers = {
            "Content-Type": "application/json",
            "Authorization": f"Bearer {key or self.env['PADDOCK_TOKEN']}",
        }
        path = f"/paddock.v1.{method}"
        try:
            response, text = self.send(api, "POST", path, headers, json.dumps(body), patience)
        except TimeoutError:
            raise
        except (OSError, http.client.HTTPException) as error:
            return CUT_OFF, {"message": repr(error)}
        reply = json.loads(text)
        return "ok" if response.status == 200 else reply["code"], reply

    def must(self, method, **options):
        code, reply = self.ask(method, **options)
        assert code == "ok", reply
        return reply

    def create(self, name, node, **options):
        return self.must("SandboxService/CreateSandbox", name=name, settings=on(node), **options)

    def output(self, sandbox, line, **options):
        reply = self.must("SandboxService/Run", sandbox=sandbox, cmd=line, **options)
        assert "exitCode" not in reply or reply["exitCode"] == 0, reply
        return reply.get("stdout", "")

    def state(self, sandbox):
        return state_of(self.must("SandboxService/GetSandbox", sandbox=sandbox))

    def set_node_lost_seconds(self, seconds):
        self.must("NodeService/UpdateCluster", nodeLostSeconds=seconds)

    def await_health(self):
        """Until a leader that can write has every node, and both API servers follow it."""

        def is_well(api):
            code, status = self.ask("NodeService/UpdateCluster", api=api)
            linked = status.get("nodesReady"), status.get("apiServers")
            return code == "ok" and linked == (len(NODES), len(APIS))

        for name, process in self.processes.items():
            assert process.poll() is None, self.log(name)[-2000:]
        eventually(lambda: all(map(is_well, APIS)), "the cluster to be whole")

    def standby(self):
        leader = self.leader()
        return next(name for name in SCHEDULERS if name != leader)

    def etcd_status(self, member):
        (report,) = json.loads(self.etcdctl(member, "endpoint", "status", "--write-out=json"))
        return report["Status"]

    def etcd_roles(self):
        """The leader, then the followers."""

        def follows(member):
            status = self.etcd_status(member)
            return status.get("leader") != status["header"]["member_id"]

        return sorted(ETCD, key=follows)

    def stored_ids(self, prefix="/paddock/state/sandbox/"):
        keys = self.etcdctl(ETCD[0], "get", "--prefix", "--keys-only", prefix).split()
        return {key.removeprefix(prefix) for key in keys}

    def state_folder(self, node):
        """A census knows a guest by the cluster's name in the path of what it mounts."""
        return self.disks.folder / node / self.scratch.name / "state"

    def holdings(self):
        """How many guests, taps and disks the nodes have, and how many records etcd has."""
        census = self.census()
        disks = [disk for node in NODES for disk in self.state_folder(node).glob("disks/*")]
        return len(census.guests), len(census.taps), len(disks), len(self.stored_ids())

    def await_holdings(self, sandboxes):
        try:
            eventually(lambda: set(self.holdings()) == {sandboxes}, patience=30)
        except AssertionError:
            raise AssertionError(f"{sandboxes} sandboxes hold {self.holdings()}") from None

    def sandboxes(self, key=None):
        return self.must("SandboxService/ListSandboxes", key=key).get("sandboxes", [])

    def destroy_all(self, key=None):
        for sandbox in self.sandboxes(key):
            self.must("SandboxService/DestroySandbox", key=key, sandbox=sandbox["id"])

    @contextmanager
    def killed(self, *programs):
        for program in programs:
            self.kill(program)
        try:
            yield
        finally:
            self.start(*programs)

    @contextmanager
    def nodes_set(self, **settings):
        """Restarts the nodes with other settings, and afterwards with their own."""

        def restart(texts):
            with self.killed(*NODES):
                for node, text in texts.items():
                    self.node_config(node).write_text(text)
            self.await_health()

        def changed(text):
            kept = [row for row in text.splitlines() if row.split("=")[0].strip() not in settings]
            return "\n".join([*kept, *(f"{key}={value}" for key, value in settings.items()), ""])

        own = {node: self.node_config(node).read_text() for node in NODES}
        restart({node: changed(text) for node, text in own.items()})
        try:
            yield
        finally:
            restart(own)

    @contextmanager
    def stopped(self, program):
        """A node is two processes. Its guests go on."""
        pid = self.processes[program].pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        family = [pid, int(children[0])] if program in NODES else [pid]
        for one in family:
            os.kill(one, signal.SIGSTOP)
        try:
            yield
        finally:
            for one in family:
                os.kill(one, signal.SIGCONT)

    @contextmanager
    def partitioned(self, program):
        """From the rest of the cluster. Clients still reach an API server."""
        scheduler, etcd, peer = self.port + 1, self.port + 2, self.port + 3
        served, called = {
            "etcd": ([etcd, peer], [peer]),
            "scheduler": ([scheduler], [etcd]),
            "api": ([], [scheduler, NODE_PORT]),
            "node": ([NODE_PORT], [scheduler]),
        }[program[:-1]]
        with self.cut(program, served, called):
            yield

    def cut_from_etcd(self, scheduler):
        """Its peers still hear it, so it can go on believing that it leads."""
        return self.cut(scheduler, [], [self.port + 2])

    @contextmanager
    def cut(self, program, served, called):
        self.network.cut(self.machine(program), served, called)
        try:
            yield
        finally:
            self.network.mend(self.machine(program))


def on(node):
    """The settings that place a sandbox there."""
    return {"nodeLabels": {"name": node}}
