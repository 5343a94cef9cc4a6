"""E2B's API: its real clients, and by hand what they cannot show."""

import base64
import hashlib
import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

from e2b_clients import run_cases
from harness import PATIENCE, eventually
from outside import ApiServer


class Caller:
    """Someone with the variables of `paddock env --e2b`."""

    def __init__(self, cluster):
        self.variables = cluster.json("env", "--e2b")

    def send(self, method, path, headers, body=None):
        address = urlsplit(self.variables["E2B_API_URL"]).netloc
        connection = http.client.HTTPConnection(address, timeout=PATIENCE)
        try:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def rest(self, method, path, body=None, **headers):
        key = {"X-API-Key": self.variables["E2B_API_KEY"]}
        status, text = self.send(method, path, key | headers, body)
        return status, json.loads(text or "null")

    def create(self, route="/v2/sandboxes", **more):
        status, handle = self.rest("POST", route, {"templateID": "base"} | more)
        assert status == 201, handle
        return handle

    def read(self, handle):
        """The status of reading a file with a handle's token."""
        headers = {
            "E2b-Sandbox-Id": handle["sandboxID"],
            "X-Access-Token": handle["envdAccessToken"],
        }
        return self.send("GET", "/files?path=/etc/hostname", headers)[0]

    def read_signed(self, handle):
        digest = hashlib.sha256(f"/etc/hostname:read::{handle['envdAccessToken']}".encode())
        signature = "v1_" + base64.b64encode(digest.digest()).decode().rstrip("=")
        query = urlencode({"path": "/etc/hostname", "signature": signature})
        return self.send("GET", f"/files?{query}", {})[0]

    def visit(self, handle):
        """The status of a stranger's request for a port on which nothing listens."""
        host = f"8000-{handle['sandboxID']}.{self.variables['E2B_DOMAIN']}"
        return self.send("GET", "/", {"Host": host})[0]


def test_the_real_clients_work_by_environment_alone(tenant):
    run_cases(tenant)


def test_tokens_hold_on_any_server_until_their_key_is_revoked(cluster, tenant):
    admin, member = Caller(tenant), Caller(tenant.with_key("--name", "ann"))
    handle = member.create(network={"allowPublicTraffic": True})
    path = f"/sandboxes/{handle['sandboxID']}"
    key = member.variables["E2B_API_KEY"].removeprefix("e2b_")
    token = base64.b64decode(handle["envdAccessToken"])
    assert key.encode() not in token
    assert hashlib.sha256(f"pdk_{key}".encode()).hexdigest().encode() not in token
    assert member.read(handle | {"sandboxID": "0" * 20}) == 401

    # Others get the same answer as for an unknown id, and a reader changes nothing.
    for stranger in (Caller(cluster), Caller(tenant.with_key("--name", "bob"))):
        assert stranger.rest("POST", f"{path}/connect")[0] == 404
        assert stranger.rest("DELETE", path)[0] == 404
        assert stranger.rest("GET", "/v2/sandboxes") == (200, [])
    reader = Caller(tenant.with_key("--role", "read-only"))
    assert reader.rest("POST", f"{path}/connect")[0] == 403
    assert reader.read(reader.rest("GET", path)[1]) == 403

    status, admins = admin.rest("POST", f"{path}/connect")
    assert status == 200 and admins["envdAccessToken"] != handle["envdAccessToken"]
    with ApiServer(cluster) as other:
        visitor = Caller(tenant)
        visitor.variables["E2B_API_URL"] = f"http://{other.address}"

        def statuses(of):
            return [visitor.read_signed(of), visitor.read(of), visitor.visit(of)]

        assert statuses(handle) == [200, 200, 502]
        # Wrong signatures share their searches, and do not crowd out one of a key that is new.
        late = Caller(tenant.with_key("--role", "admin")).rest("POST", f"{path}/connect")[1]
        with ThreadPoolExecutor(41) as pool:
            signers = [{"envdAccessToken": "wrong"}] * 40 + [late]
            assert list(pool.map(visitor.read_signed, signers)) == [401] * 40 + [200]
        (ann,) = (each for each in tenant.json("key", "list") if each["name"] == "ann")
        tenant.ok("key", "revoke", ann["id"])
        eventually(lambda: statuses(handle) == [401, 401, 502], "the revocation")
        assert statuses(admins) == [200, 200, 502]
    eventually(lambda: "ConnectPort" in tenant.ok("audit", "show", "--json"), "the audit entry")


def test_the_tenants_defaults_and_quotas_hold(cluster, new_tenant):
    tenant = new_tenant("--quota-sandboxes", "2")
    caller = Caller(tenant)

    def network_of(handle):
        return tenant.json("network", "show", f"--name=sb-{handle['sandboxID']}")

    # The clients of the old route ask for the Internet unless they are told not to.
    old = caller.create("/sandboxes", allow_internet_access=True, timeout=600)
    assert network_of(old)["mode"] == "none"
    status, (copy, missing) = caller.rest(
        "POST", f"/sandboxes/{old['sandboxID']}/fork", {"count": 2}
    )
    assert (status, missing["error"]["code"]) == (201, 429)
    assert caller.rest("POST", "/v2/sandboxes", {"templateID": "base"})[0] == 429
    assert caller.rest("DELETE", f"/sandboxes/{copy['sandbox']['sandboxID']}") == (204, None)

    tenant.ok("network", "profile", "set", "usual", "--allow", "*.a.test")
    tenant.ok("tenant", "set", "--default-profile", "usual")
    rules = {"denyOut": ["b.a.test"], "allowPublicTraffic": True}
    order = {"templateID": "base", "network": rules}
    once, again = (
        caller.rest("POST", "/v2/sandboxes", order, **{"Idempotency-Key": "k"}) for _ in range(2)
    )
    assert once == again and once[0] == 201
    network = network_of(once[1])
    assert (network["allow"], network["deny"]) == (["*.a.test"], ["b.a.test"])

    # Strangers meet a limit of their own, before the tenant's.
    cluster.ok("tenant", "set", tenant.name, "--quota-rate", "7")
    host = {"Host": f"8000-{once[1]['sandboxID']}.localhost"}

    def burst():
        return "".join(caller.send("GET", "/", host)[1] for _ in range(30))

    eventually(lambda: "too much public" in burst(), "their limit")
    assert tenant.name not in caller.send("GET", "/", host)[1]
