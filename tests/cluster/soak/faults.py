"""The faults. Each is a block, which is entered only once the cluster has been seen to suffer."""

import os
import signal
import subprocess
from contextlib import contextmanager
from functools import partial

from fleet import state_of
from harness import BIN, eventually
from rig import APIS, ETCD, NODES, SCHEDULERS, Rig, on
from soak.baseline import family_of
from soak.tenant import HOME, PATIENCE

# These are never killed, so that what they leak adds up. The others' ends would hide it.
SPARED = (SCHEDULERS[0], APIS[0], NODES[0])


def ask(rig, method, **body):
    """An empty reply, if the call fails."""
    code, reply = rig.ask(method, patience=PATIENCE, **body)
    return reply if code == "ok" else {}


def status(rig):
    return ask(rig, "NodeService/GetCluster")


def node_state(rig, node):
    return state_of(ask(rig, "NodeService/GetNode", node=node))


def busiest(rig, nodes):
    listed = eventually(lambda: ask(rig, "NodeService/ListNodes"))["nodes"]
    loads = {node["name"]: node.get("used", {}).get("sandboxes", 0) for node in listed}
    return max(nodes, key=loads.get)


@contextmanager
def harm_etcd(harm, rig, dice):
    def status_of(member):
        try:
            return rig.etcd_status(member)
        except subprocess.CalledProcessError:
            return {}

    def leader():
        for member in ETCD:
            own = status_of(member)
            if "leader" in own and own["leader"] == own["header"]["member_id"]:
                return member, own["leader"]

    victim, its_id = eventually(leader, "a member to lead")
    other = next(member for member in ETCD if member != victim)
    with harm(rig, victim):
        eventually(lambda: status_of(other).get("leader", its_id) != its_id, "another to lead")
        yield


@contextmanager
def harm_scheduler(harm, rig, dice):
    before = eventually(lambda: status(rig))
    victim = next(name for name in SCHEDULERS if rig.machine(name) in before["leader"])
    leads = harm is not Rig.killed or victim not in SPARED
    with harm(rig, victim if leads else SCHEDULERS[1]):
        if leads:
            eventually(lambda: int(status(rig).get("term", 0)) > int(before["term"]), "a new term")
        yield


@contextmanager
def harm_api(harm, rig, dice):
    with harm(rig, APIS[1]):
        eventually(lambda: status(rig).get("apiServers") == 1, "the API server to be missed")
        yield


@contextmanager
def harm_node(harm, rig, dice):
    victim = dice.choice(NODES[1:] if harm is Rig.killed else NODES)
    with harm(rig, victim):
        eventually(lambda: node_state(rig, victim) == "unreachable", "the node to be missed")
        yield


@contextmanager
def kill_gateway(rig, dice):
    node = rig.processes[busiest(rig, NODES)].pid

    def gateways():
        return {pid for pid, name in family_of(node) if name == "paddock-gateway"}

    (old,) = eventually(gateways, "a gateway")
    os.kill(old, signal.SIGKILL)
    eventually(lambda: gateways() - {old}, "another gateway")
    yield


@contextmanager
def fill_node(rig, dice):
    victim = busiest(rig, NODES)

    def refuses():
        rig.disks.fill(victim)
        code, reply = rig.ask("SandboxService/Run", patience=PATIENCE, cmd=":", settings=on(victim))
        return code == "resource_exhausted"

    with rig.disks.full(victim):
        eventually(refuses, "the node to refuse a sandbox")
        yield


@contextmanager
def fill_store(rig, dice):
    check = [BIN / "paddock-node", "--check-store", rig.store_folder]

    def refuses():
        rig.disks.fill("store")
        return b"No space" in subprocess.run(check, capture_output=True).stderr

    with rig.disks.full("store"):
        eventually(refuses, "the store to be full")
        yield


@contextmanager
def drain_node(rig, dice):
    node = busiest(rig, NODES)

    def is_empty():
        code, reply = rig.ask("NodeService/DrainNode", patience=PATIENCE, node=node)
        # What a step has tied to this node cannot leave it.
        return code == "ok" and all(one.get("name") != HOME for one in reply.get("residents", []))

    try:
        eventually(is_empty, "the tenants' sandboxes to move", PATIENCE)
        yield
    finally:
        eventually(lambda: ask(rig, "NodeService/UpdateNode", node=node, cordoned=False))


@contextmanager
def lose_node(rig, dice):
    """API servers still reach it meanwhile."""
    victim = busiest(rig, NODES)
    try:
        eventually(lambda: ask(rig, "NodeService/UpdateCluster", nodeLostSeconds=6))
        with rig.cut(victim, [], [rig.port + 1]):
            eventually(lambda: node_state(rig, victim) == "lost", "the node to be lost")
            yield
    finally:
        eventually(lambda: ask(rig, "NodeService/UpdateCluster", nodeLostSeconds=300))


def harming(harm):
    blocks = {"etcd": harm_etcd, "scheduler": harm_scheduler, "API": harm_api, "node": harm_node}
    return {f"{victim} {harm.__name__}": partial(block, harm) for victim, block in blocks.items()}


FAULTS = {
    **harming(Rig.killed),
    **harming(Rig.partitioned),
    "gateway killed": kill_gateway,
    "node's disk full": fill_node,
    "store full": fill_store,
    "node drained": drain_node,
    "node lost": lose_node,
}
# The short form has no time for these.
FURTHER_FAULTS = harming(Rig.stopped)
