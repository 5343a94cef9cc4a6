"""Every way into an API server under a memory cap, each with far more than the cap."""

import gzip
import json
import re
import select
import time

import grpc
import pytest

from harness import PATIENCE, eventually
from outside import ApiServer, fetch
from siege import MIB, Http2, besieged, doors, e2b_sandbox, envelope, field, half_send

NO_TIMEOUT = b"\x41" + bytes(8)
NO_SUCH_KEY = {"authorization": "Bearer pdk_" + "0" * 48, "x-api-key": "e2b_" + "0" * 48}


@pytest.fixture
def target(cluster, new_tenant):
    with besieged(cluster, new_tenant()) as made, made.siege():
        yield made


@pytest.mark.parametrize("door", "json proto stream grpc reflection agentbox mcp".split())
def test_large_messages_that_never_end(target, tenant, door):
    client = half_send(target, doors(tenant)[door])
    assert 0 < len(client.windows) < 100


def test_the_same_without_a_key(target, tenant):
    for path, headers, _ in doors(tenant).values():
        for _ in range(20):
            Http2(target, path, headers | NO_SUCH_KEY).pour(b" " * 250000)
        target.check()


@pytest.mark.parametrize("filler", [0, 30000])
def test_more_calls_than_it_has_places_for(target, tenant, filler):
    path, headers, _ = doors(tenant)["e2b"]
    for _ in range(200):
        Http2(target, path, headers | NO_SUCH_KEY | {"x-filler": "x" * filler})


@pytest.mark.parametrize("start", [
    b"GET /healthz HTTP/1.1\r\n\r\n",
    b"POST /mcp HTTP/1.1\r\nx-filler: " + b"x" * 30000,
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0",
    b"",
], ids=["idle", "half a head", "idle http2", "mute"])
@pytest.mark.parametrize("bound_mib", [256, 2048])
def test_more_connections_than_it_has_places_for(cluster, new_tenant, start, bound_mib):
    with besieged(cluster, new_tenant(), bound_mib) as target, target.siege():
        for _ in range(5000):
            target.connect().sendall(start)


def test_headers_that_drip_are_cut_off(target):
    dripping = target.connect()
    dripping.sendall(b"POST /mcp HTTP/1.1\r\nx-filler: ")
    deadline = time.monotonic() + PATIENCE
    while not select.select([dripping], [], [], 0.5)[0]:
        assert time.monotonic() < deadline
        dripping.sendall(b"x")
    assert dripping.recv(100) == b""


def test_a_body_that_drips_is_cut_off(target, tenant):
    path, headers, _ = doors(tenant)["e2b"]
    client = Http2(target, path, headers, streams=1, window=MIB)
    eventually(lambda: client.pour(b" ").listen(0.5) and client.answers, "an answer")
    assert b"deadline" in client.answers


def test_pages_that_are_never_read(target):
    for _ in range(30):
        Http2(target, "/console/xterm/xterm.js", {}, "GET").await_answers()
    target.check()
    for _ in range(300):
        target.connect().sendall(b"GET /console/xterm/xterm.js HTTP/1.1\r\n\r\n" * 100)


def test_replies_that_are_never_read(target, tenant):
    # In JSON, each of these bytes takes six.
    tenant.sh("loud", "head -c 1500000 /dev/zero | tr '\\0' '\\1' >large")
    _, headers, _ = doors(tenant)["json"]
    request = json.dumps({"sandbox": "loud", "path": "large"}).encode()
    client = Http2(target, "/paddock.v1.FileService/ReadFile", headers)
    client.pour(request, end=True).await_answers()


def test_small_messages_that_decode_to_much(target, tenant):
    tenant.ok("create", "--name", "loud")
    path, headers, _ = doors(tenant)["mcp"]
    call = {"name": "run_command", "arguments": {"command": "sleep 100"}, "more": [{}] * 49000}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    Http2(target, path, headers).pour(json.dumps(message).encode(), end=True).await_answers()


def test_nesting_and_compression_over_grpc(target, tenant):
    nested = b""
    for _ in range(5000):
        nested = field(3, nested)
    options = [("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(target.server.address, options) as channel:
        for door in "grpc", "reflection", "agentbox":
            path, headers, _ = doors(tenant)[door]
            for message, compression, words in [
                (field(100, b"") * 200000, None, "100000 values"),
                (bytes(11 * MIB), None, "over 10 MiB"),
                (bytes(100 * MIB), grpc.Compression.Gzip, "turn compression off"),
                # No type holds itself, so this is taken for a wrong one, without going deep.
                (nested, None, "UTF-8" if door == "reflection" else "not a valid"),
            ]:
                with pytest.raises(grpc.RpcError) as refusal:
                    channel.unary_unary(path)(
                        message, PATIENCE, [("authorization", headers["authorization"])],
                        compression=compression,
                    )
                assert words in refusal.value.details(), door


def test_envd(target, tenant):
    headers = e2b_sandbox(target, tenant)
    interpreter = headers | {"e2b-sandbox-port": "49999", "content-type": "application/json"}
    start = headers | {"content-type": "application/connect+json"}
    assert "32 levels" in target.post("/execute", interpreter, b"[" * MIB)[1]
    assert "32 levels" in target.post("/process.Process/Start", start, envelope(b"[" * MIB))[1]
    assert len(half_send(target, ("/execute", interpreter, False)).windows) < 100
    target.check()
    assert len(half_send(target, ("/process.Process/Start", start, True)).windows) < 100
    target.check()
    # It is inflated a piece at a time, as the sandbox takes it.
    packed = headers | {"content-type": "application/octet-stream", "content-encoding": "gzip"}
    bomb = gzip.compress(bytes(500 * MIB), 1)
    status, answer = target.post("/files?path=/dev/shm/big", packed, bomb)
    assert status == 507, answer


def test_input_that_a_sandbox_never_reads_does_not_pile_up_on_its_node(cluster, new_tenant):
    # With a lower bound, the API server would end the calls first.
    with besieged(cluster, new_tenant(), 2048) as target, target.siege():
        send_until_refused(target, new_tenant())


def send_until_refused(target, tenant):
    tenant.ok("create", "--name", "loud")
    path, headers, _ = doors(tenant)["stream"]
    start = field(1, field(1, b"loud") + field(4, b"sleep 999") + NO_TIMEOUT)
    # These fill its pipe, and use up the call's credit.
    body = b"".join(map(envelope, [start, field(2, bytes(1200000)), field(2, bytes(300000))]))
    headers = headers | {"content-type": "application/connect+proto"}

    def send(size):
        client = Http2(target, path, headers, streams=1, window=MIB, duplex=True)
        return client.pour(body + envelope(field(2, bytes(size))))

    def is_refused(client):
        client.listen(0)
        return b"input unread on their node" in client.answers

    clients = []
    while not any([is_refused(client) for client in clients]):
        assert len(clients) < 60
        clients.append(send(9 * MIB))
    # There is still room for messages of the size that the SDKs upload.
    uploads, last = [send(2 * MIB) for _ in range(6)], send(9 * MIB)
    eventually(lambda: is_refused(last), "another large message to be refused")
    assert not any(map(is_refused, uploads))


SERVER = """
import socket
listener, held = socket.create_server(("", 8000), backlog=500), []
while True:
    held.append(listener.accept()[0])
    held[-1].setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 400000)
    held[-1].setblocking(False)
    held[-1].send(b"HTTP/1.1 200 OK\\r\\n\\r\\n" + bytes(800000))
"""


def test_a_port_where_neither_end_reads(target, tenant):
    headers = e2b_sandbox(target, tenant) | {"e2b-sandbox-port": "8000"}
    sandbox = tenant.json("list")[0]["id"]
    tenant.ok("run", sandbox, "--detach", "--", "python3", "-c", SERVER)
    eventually(lambda: "1F40" in tenant.ok("run", sandbox, "--", "cat", "/proc/net/tcp"))
    for _ in range(4):
        Http2(target, "/", headers, streams=25).pour(bytes(MIB), patience=2).await_answers()


def test_a_public_ports_own_failures_are_no_refusals(cluster, tenant):
    with ApiServer(cluster, tenant_pace=1) as server:
        url = f"http://{server.address}"
        key = "x-api-key: " + tenant.json("env", "--e2b")["E2B_API_KEY"]
        order = json.dumps({"templateID": "base", "network": {"allowPublicTraffic": True}})
        made = fetch(f"{url}/v2/sandboxes", "-H", key, "--json", order)
        public = ["-H", "e2b-sandbox-id: " + json.loads(made.body)["sandboxID"],
                  "-H", "e2b-sandbox-port: 8000"]
        sandbox = tenant.json("list")[0]["id"]
        tenant.ok("run", sandbox, "--detach", "--", "python3", "-m", "http.server", "8000")
        eventually(lambda: "1F40" in tenant.ok("run", sandbox, "--", "cat", "/proc/net/tcp"))
        metrics = "http://" + re.search(r'serving metrics on (\S+)"', server.log)[1] + "/metrics"
        none_held = 'paddock_api_paced_total{what="refusal"} 0\n'

        assert [fetch(f"{url}/absent", *public).status for _ in range(3)] == [404] * 3
        assert none_held in fetch(metrics).body
        assert [fetch(f"{url}/absent").status for _ in range(2)] == [404] * 2
        assert none_held not in fetch(metrics).body
