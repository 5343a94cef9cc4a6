"""Steps that make connections: out to test hosts, in to a port, and across to a companion."""

import socket
from contextlib import contextmanager
from types import SimpleNamespace

from companions import SERVER, ask
from harness import read_line
from internet import DNS, PUBLIC, ROUTER, Internet
from network import SUBNET, ip
from rig import NODES, on
from services import new_secret
from soak.tenant import HOME, PATIENCE, Failed

GRANT, GRANTED_HOST = "api", "api.soak.test"
LISTENING = "until bash -c 'exec 3<>/dev/tcp/127.0.0.1/7000' 2>/dev/null; do sleep 0.2; done"


@contextmanager
def hosts_beside(rig):
    """Joins the test Internet's switch to the rig's. Neither has a route out."""
    with Internet() as internet:
        far = internet.network
        ends = "name", "uplink", "up", "master", "lan", "type", "veth", "peer", "downlink"
        ip("-n", rig.network.switch, "link", "add", *ends, "netns", far.switch)
        ip("-n", far.switch, "link", "set", "downlink", "up", "master", "lan")
        ip("-n", far.path(ROUTER).name, "route", "add", f"{SUBNET}.0/24", "dev", "eth0")
        for node in NODES:
            way = f"{PUBLIC}.0/24", "via", ROUTER, "dev", "eth0", "onlink"
            ip("-n", rig.network.path(rig.machine(node)).name, "route", "replace", *way)
        network = {"dns": [DNS], "extraCas": internet.ca.read_text()}
        rig.must("NetworkService/UpdateClusterNetwork", network=network)
        plain, granted = internet.host().http(), internet.host(GRANTED_HOST).web()
        yield SimpleNamespace(names=internet.names, plain=plain, granted=granted)
        rig.must("NetworkService/UpdateClusterNetwork", clear=["dns", "extra_cas"])


def fetch(tenant, url):
    reply = tenant.run(f"curl -sSf --max-time 100 {url}")
    if reply.get("exitCode"):
        raise Failed(url, reply.get("stderr"))
    return reply["stdout"]


def egress(tenant, word):
    """Each policy allows a new name, and so shuts the last."""
    hosts, name, shut = tenant.soak.hosts, f"{word}.soak.test", tenant.allowed or "never.soak.test"
    hosts.names.update(dict.fromkeys((name, shut), hosts.plain.address))
    tenant.call("NetworkService/SetNetwork", sandbox=HOME, policy={"allow": [name]})
    tenant.allowed = name
    assert fetch(tenant, f"http://{name}/") == f"{name} /\n"
    refusal = tenant.run(f"curl -sSf --max-time 100 http://{shut}/{word}")
    if f"/{word}" in (request.path for request in hosts.plain.requests):
        tenant.soak.object(f"{shut} was reached after it had been shut", refusal)


def add_grant(tenant):
    secret = new_secret()
    made = tenant.call("GrantService/AddGrant", name=GRANT, value=secret, domains=[GRANTED_HOST])
    if made.get("pendingSandboxes"):
        raise Failed("AddGrant", "a node is cut off")
    tenant.secret = secret


def grant(tenant, word):
    add_grant(tenant)
    fetch(tenant, f"https://{GRANTED_HOST}/{word}")
    seen = [one for one in tenant.soak.hosts.granted.requests if one.path == f"/{word}"]
    assert [one.headers["Authorization"] for one in seen] == [f"Bearer {tenant.secret}"]


def serve(tenant, sandbox):
    process = tenant.run(SERVER, sandbox, detach=True, env={"WHO": "echo"})["process"]
    tenant.sh(LISTENING, sandbox)
    return process


def port(tenant, word):
    # One that a broken step has left may still have the port, and answers as well.
    server = serve(tenant, HOME)
    with tenant.user.spawn("forward", "--name", HOME, "0:7000", bufsize=0) as forwarder:
        try:
            host, number = read_line(forwarder.stdout).split(":")
            with socket.create_connection((host, int(number)), PATIENCE) as peer:
                peer.sendall(word.encode())
                peer.shutdown(socket.SHUT_WR)
                answer = peer.makefile().read()
        except (ValueError, OSError) as error:
            raise Failed("forward", repr(error)) from None
        finally:
            forwarder.kill()
    assert answer == f"echo {word}"
    tenant.call("ProcessService/CancelProcess", process=server)


def companion(tenant, word):
    tie = {"of": HOME, "host": word, "ports": [7000]}
    serve(tenant, tenant.create(companion=tie, settings=on(tenant.dice.choice(NODES))))
    answer = tenant.sh(ask(f"{word}.paddock.internal"))
    if answer == "shut\n":
        raise Failed("companion", "the connection failed")
    assert answer == "echo hi\n"


STEPS = [egress, grant, port, companion]
