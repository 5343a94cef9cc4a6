"""Steps that come in by another protocol."""

import json

import grpc

from agentbox import Agentbox
from outside import Client
from soak.tenant import HOME, PATIENCE, Failed
from soak.working import note


def e2b(tenant, word):
    key = {"X-API-Key": tenant.key.replace("pdk_", "e2b_")}
    wanted = {"templateID": "base", "timeout": 2 * PATIENCE}
    handle = json.loads(tenant.send("POST", "/v2/sandboxes", key, wanted)[1])
    inside = {"E2b-Sandbox-Id": handle["sandboxID"], "X-Access-Token": handle["envdAccessToken"]}
    raw = {"Content-Type": "application/octet-stream"}
    tenant.send("POST", "/files?path=note", inside | raw, word)
    assert tenant.send("GET", "/files?path=note", inside)[1] == word
    tenant.send("DELETE", f"/sandboxes/{handle['sandboxID']}", key)


def mcp(tenant, word):
    path, headers = f"/mcp?name={HOME}", {"Authorization": f"Bearer {tenant.key}"}

    def request(method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return tenant.send("POST", path, headers, message)

    greeting, _ = request("initialize", protocolVersion="2025-03-26")
    headers["Mcp-Session-Id"] = greeting["Mcp-Session-Id"]
    arguments = {"command": note(word), "timeout_seconds": PATIENCE}
    with tenant.home.writing(word):
        _, text = request("tools/call", name="run_command", arguments=arguments)
        if "[exit code 0]" not in text:
            raise Failed("run_command", text)
    tenant.send("DELETE", path, headers)


def agentbox(tenant, word):
    stub = Agentbox(tenant.url, tenant.key)
    stub.channel = Client(tenant.url, tenant.key, tenant.rig.env["PADDOCK_CA"]).channel
    try:
        session = stub.create(session_id=word, allowed_hosts=["localhost"])
        written = stub("WriteFile", session_id=session, path="note", content=word)
        ran = stub("Exec", session_id=session, command="cat note", timeout=PATIENCE)
        if not written.success or ran.exit_code:
            raise Failed("agentbox", written.error or ran.stderr)
        assert ran.stdout == word
        stub.destroy(session)
    except grpc.RpcError as error:
        raise Failed("agentbox", error.details(), error.code().name.lower()) from None
    finally:
        stub.channel.close()


STEPS = [e2b, mcp, agentbox]
