"""What keeps tenants apart at the API: scopes, roles, the end of keys, and limits."""

import json
import time

import pytest

from harness import eventually
from outside import ApiServer, Client, Refusal, documented_roles, fetch, public_methods

ROLES = ["read-only", "member", "admin", "operator"]
NOTHING = {
    "tenant": "nobody-at-all",
    "key": "key-" + "0" * 16,
    "id": "sb-" + "0" * 20,
    "name": "unheard-of",
    "word": "unsaid",
    "node": "no-such-node",
    "process": "pr-" + "0" * 24,
}
# What differs between any two calls, whoever makes them.
INCIDENTAL = {"id", "createdAt", "durationMs", "cursor", "time", "start", "end", "node"}
INCIDENTAL |= {"process", "certificate", "fingerprint"}


def probes(of):
    """For each method, the requests that point at something which `of` names."""
    sandboxes = [{"sandbox": of["id"]}, {"sandbox": of["name"]}]
    runs = [target | {"cmd": "ls"} for target in [*sandboxes, {"session": of["word"]}]]
    labelled = {"labels": {"team": of["word"]}}
    tenant = {"tenant": of["tenant"]}
    files = [target | {"path": "private"} for target in sandboxes]
    node = {"node": of["node"]}
    process = {"process": of["process"]}
    return {
        "Run": runs,
        "RunStream": [{"start": run} for run in runs],
        "CreateSandbox": [{"name": of["name"]}, {"idempotencyKey": of["word"]}],
        "GetSandbox": sandboxes,
        "ListSandboxes": [{}, labelled, node],
        "UpdateSandbox": [target | {"labels": {"taken": "yes"}} for target in sandboxes],
        "DestroySandbox": sandboxes,
        "DestroySandboxes": [labelled],
        "WatchEvents": [*sandboxes, labelled],
        "ExplainSandbox": sandboxes,
        "RunCode": [target | {"code": "1"} for target in sandboxes],
        "StreamCode": [target | {"code": "1"} for target in sandboxes],
        "CreateContext": sandboxes,
        "ListContexts": sandboxes,
        "InterruptContext": sandboxes,
        "RestartContext": sandboxes,
        "DeleteContext": sandboxes,
        "GetMetrics": sandboxes,
        "ListMetrics": [{}, labelled, node, {"sandboxes": [of["id"], of["name"]]}],
        "CreateSnapshot": sandboxes,
        "RollBackSandbox": [target | {"snapshot": of["name"]} for target in sandboxes],
        "ForkSandbox": sandboxes,
        "GetSnapshot": [{"name": of["name"]}],
        "ListSnapshots": sandboxes,
        "DeleteSnapshot": [{"name": of["name"]}],
        "PruneSnapshots": [target | {"keep": 0} for target in sandboxes],
        "ReadFile": files,
        "WriteFile": files,
        "StatFile": files,
        "RemoveFile": files,
        "MakeFolder": files,
        "WatchFiles": files,
        "CreateWatcher": files,
        "PollWatcher": sandboxes,
        "RemoveWatcher": sandboxes,
        "DownloadFiles": files,
        "UploadFiles": files,
        "MoveFile": [file | {"destination": "moved"} for file in files],
        "ListFiles": sandboxes,
        "ScanFolders": sandboxes,
        "PauseSandbox": sandboxes,
        "ResumeSandbox": sandboxes,
        "ListProcesses": sandboxes,
        "ListCommands": sandboxes,
        "GetProcess": [process, {"process": of["id"] + ":1"}, {"process": of["name"] + "/tag"}],
        "WaitProcess": [process],
        "ReadLogs": [process, process | {"follow": True}],
        "CancelProcess": [process],
        "SignalProcess": [process | {"signal": 9}],
        "SendInput": [process | {"closeStdin": True}],
        "StreamInput": [process | {"closeStdin": True}],
        "ConnectPort": [target | {"port": 80} for target in sandboxes],
        "SetNetwork": [target | {"policy": {"mode": "NETWORK_MODE_FULL"}} for target in sandboxes],
        "GetNetwork": sandboxes,
        "GetNetworkLog": sandboxes,
        "SetProfile": [{"profile": of["name"]}],
        "ListProfiles": [{}],
        "DeleteProfile": [{"name": of["name"]}],
        "GetTenantNetwork": [tenant],
        "UpdateTenantNetwork": [tenant],
        "CheckPolicy": [target | {"code": "ls"} for target in sandboxes],
        "GetTenantPolicy": [tenant],
        "SetTenantPolicy": [tenant],
        "ServeTools": [target | {"tools": [{"name": "f"}]} for target in sandboxes],
        "GetClusterNetwork": [{}],
        "UpdateClusterNetwork": [{}],
        "ListTemplates": [{}],
        "BuildTemplate": [{"name": of["name"]}],
        "ImportTemplate": [{"name": of["name"], "image": "unlisted.test/app"}],
        "UploadTemplate": [{"start": {"name": of["name"]}}],
        "DeleteTemplate": [{"name": of["name"]}, {"name": of["name"], "published": True}],
        "SetRegistryLogin": [{"registry": of["name"]}],
        "DeleteRegistryLogin": [{"registry": of["name"]}],
        "ListRegistryLogins": [{}],
        "GetTemplateRules": [{}],
        "UpdateTemplateRules": [{}],
        "WhoAmI": [{}],
        "CreateTenant": [{"name": of["tenant"]}],
        "GetTenant": [tenant],
        "ListTenants": [{}],
        "UpdateTenant": [tenant | {"defaultSettings": {"cpus": 2}}, tenant | {"suspended": True}],
        "DeleteTenant": [tenant | {"confirm": True}],
        "CreateKey": [tenant],
        "ListKeys": [tenant],
        "RevokeKey": [{"id": of["key"]}],
        "GetUsage": [tenant, {"allTenants": True}],
        "CreateVolume": [{"name": of["name"], "sizeMib": 1}],
        "ListVolumes": [{}],
        "SyncVolume": [{"name": of["name"]}],
        "DeleteVolume": [{"name": of["name"]}],
        "AddGrant": [{"name": of["name"], "value": "mine"}],
        "ListGrants": [{}],
        "RemoveGrant": [{"name": of["name"]}],
        "ListGrantProviders": [{}],
        "GetAuthority": [{}],
        "RotateAuthority": [{}],
        "ListAudit": [tenant, {"sandbox": of["id"], "types": ["AUDIT_TYPE_COMMAND"]}],
        "VerifyAudit": [{}],
        "GetAuditSettings": [{}],
        "UpdateAuditSettings": [{}],
        "ListNodes": [{}],
        "GetNode": [node],
        "UpdateNode": [node | {"dedicatedTo": of["tenant"]}],
        "DrainNode": [node | {"destroy": True}],
        "RemoveNode": [node | {"force": True}],
        "GetCluster": [{}],
        "UpdateCluster": [{}],
        "GetLatency": [{}],
        "CreateNodeToken": [{"name": of["node"]}],
        "EnrolNode": [{"name": of["node"]}],
        "BackUpCluster": [{}],
        "RestoreCluster": [{}],
        "ConfirmRestore": [{}],
        "ListStranded": [{"qemu": "99.1", "tenant": of["tenant"]}],
        "RevokeNodeTokens": [{}],
    }


@pytest.fixture(scope="module")
def operator(cluster):
    return Client(cluster.url, cluster.token)


@pytest.fixture
def admin(operator):
    with operator.new_tenant() as client:
        yield client


@pytest.fixture(scope="module")
def second_server(cluster):
    with ApiServer(cluster, tenant_calls_max=3) as server:
        yield f"http://{server.address}"


@pytest.fixture(scope="module")
def victim(operator):
    """A tenant's admin, and the names of what it holds. The API server has cached its routes."""
    with operator.new_tenant() as owner:
        word, name = "secret-word", "secret-name"
        made = owner("CreateSandbox", name=name, labels={"team": word}, idempotencyKey=word)
        for target in {"sandbox": name}, {"sandbox": made["id"]}, {"session": word}:
            owner("Run", cmd="touch private", **target)
        owner("CreateVolume", name=name)
        owner("AddGrant", name=name, value="theirs", provider="openai")
        owner("SetRegistryLogin", registry=name, user=word, password=word)
        held = {"id": made["id"], "name": name, "word": word, "node": made["node"]}
        held["process"] = owner("Run", sandbox=name, cmd="sleep 999", detach=True)["process"]
        yield owner, held | {"tenant": owner.tenant, "key": owner.id}


def essence(value):
    if isinstance(value, dict):
        return {key: essence(part) for key, part in value.items() if key not in INCIDENTAL}
    return [essence(part) for part in value] if isinstance(value, list) else value


def answers(admin, method, of):
    """The outcome of each probe, with the names that it gave replaced by their kinds."""
    for request in probes(of)[method]:
        text = json.dumps(essence(list(admin.outcome(method, **request))))
        for kind, word in of.items():
            text = text.replace(word, kind) if word in json.dumps(request) else text
        for sandbox in admin("ListSandboxes").get("sandboxes", []):
            admin("DestroySandbox", sandbox=sandbox["id"])
        yield text


@pytest.mark.parametrize("method", public_methods())
def test_another_tenants_things_get_the_answer_of_things_that_do_not_exist(admin, victim, method):
    owner, theirs = victim

    def holdings():
        listings = "ListSandboxes", "ListKeys", "GetTenant", "ListGrants", "GetAuthority"
        return [owner(listing) for listing in listings]

    before = holdings()
    foreign = list(answers(admin, method, theirs))
    assert foreign == list(answers(admin, method, NOTHING))
    assert not [word for word in theirs.values() if f'"{word}"' in "".join(foreign)]
    assert holdings() == before
    assert "endedAt" not in owner("GetProcess", process=theirs["process"])


@pytest.mark.parametrize("role", ROLES)
def test_each_role_may_call_what_the_manual_says_and_no_more(operator, admin, role):
    client = operator.new_key(role, tenant=admin.tenant)
    needs = documented_roles()
    assert sorted(needs) == sorted(public_methods())
    for method, needed in needs.items():
        code, detail = client.outcome(method)
        if needed == "node token":
            assert code in ("UNAUTHENTICATED", "INVALID_ARGUMENT"), method
        elif ROLES.index(role) < ROLES.index(needed):
            assert (method, code) == (method, "PERMISSION_DENIED")
        else:
            assert code in ("OK", "INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION"), detail


@pytest.mark.parametrize("key", [None, "hello", "pdk_" + "0" * 48])
def test_no_method_is_open_to_strangers(cluster, key):
    stranger = Client(cluster.url, key)
    codes = {method: stranger.outcome(method)[0] for method in public_methods()}
    assert codes == dict.fromkeys(public_methods(), "UNAUTHENTICATED")


def test_a_route_cached_for_one_member_is_no_use_to_another(admin):
    ann, bob = admin.new_key("member", name="ann"), admin.new_key("member", name="bob")
    sandbox = ann("Run", sandbox="hers", cmd="touch private")["sandbox"]["id"]
    assert admin("Run", sandbox=sandbox, cmd="ls")["stdout"] == "private\n"
    assert bob.outcome("Run", sandbox=sandbox, cmd="ls")[0] == "NOT_FOUND"
    assert bob.outcome("ExplainSandbox", sandbox="hers")[0] == "NOT_FOUND"
    assert "private" not in str(bob.outcome("Run", sandbox="hers", cmd="ls"))


def test_a_cached_route_hides_neither_a_change_nor_an_expiry(admin, second_server):
    elsewhere = Client(second_server, admin.key)
    run = {"sandbox": "web", "labels": {"v": "1"}, "cmd": "true"}
    for _ in range(2):
        assert elsewhere("Run", **run)["sandbox"]["labels"] == {"v": "1"}
    admin("UpdateSandbox", sandbox="web", labels={"v": "2"}, timers={"maxLifetimeSeconds": 5})
    eventually(lambda: elsewhere.outcome("Run", **run)[0] == "FAILED_PRECONDITION", patience=2)
    eventually(lambda: "expired" in str(elsewhere.outcome("Run", sandbox="web", cmd="true")))


def revoke(operator, member):
    operator("RevokeKey", id=member.id)


def suspend(operator, member):
    operator("UpdateTenant", tenant=member.tenant, suspended=True)


def delete(operator, member):
    operator("DeleteTenant", tenant=member.tenant, confirm=True)


def expire(operator, member):
    """It takes only time."""


@pytest.mark.parametrize("end", [revoke, suspend, delete, expire])
def test_the_end_of_a_key_ends_its_streams_on_every_server(operator, admin, second_server, end):
    admin("Run", sandbox="warm", cmd="true")
    member = admin.new_key("admin", expiresInSeconds=5 if end is expire else 0)
    elsewhere = Client(second_server, member.key)
    start = {"sandbox": "warm", "cmd": "echo $$ >pid; echo; exec sleep 999", "timeoutSeconds": 0}
    with elsewhere.open("RunStream", start=start) as run, member.open("WatchEvents") as watch:
        assert [*next(run), *next(run)] == ["started", "output"]
        assert next(watch)["type"] == "EVENT_TYPE_WATCHING"
        end(operator, member)
        for stream in run, watch:
            with pytest.raises(Refusal) as refusal:
                list(stream)
            assert refusal.value.code == "UNAUTHENTICATED"
    for client in member, elsewhere:
        assert client.outcome("WhoAmI")[0] in ("UNAUTHENTICATED", "PERMISSION_DENIED")
    if end is not delete:
        operator("UpdateTenant", tenant=member.tenant, suspended=False)
        gone = {"sandbox": "warm", "cmd": "kill -0 $(cat pid)"}
        eventually(lambda: admin("Run", **gone).get("exitCode"), "the command to die")


def test_a_key_can_revoke_itself_and_hear_that_it_did(admin):
    assert admin("RevokeKey", id=admin.id)["id"] == admin.id
    assert admin.outcome("WhoAmI")[0] == "UNAUTHENTICATED"


def test_a_tenant_over_its_rate_is_told_to_wait_and_others_are_not(operator, admin):
    operator("UpdateTenant", tenant=admin.tenant, quotas={"requestsPerSecond": 2})
    url = admin.url + public_methods()["WhoAmI"].path
    options = ["--json", "{}", "-H", f"Authorization: Bearer {admin.key}"]
    began = time.monotonic()
    replies = [fetch(url, *options) for _ in range(30)]
    refused = [reply for reply in replies if reply.status == 429]
    assert 2 <= len(replies) - len(refused) <= 3 + 2 * (time.monotonic() - began)
    assert refused[0].retry_after == "1"
    assert json.loads(refused[0].body)["message"].startswith("rate limit: ")
    assert operator.outcome("WhoAmI")[0] == "OK"
    eventually(lambda: fetch(url, *options).status == 200)


def test_one_tenant_cannot_hold_all_of_a_servers_calls(operator, admin, second_server):
    greedy = Client(second_server, admin.key)
    with greedy.open("WatchEvents") as a, greedy.open("WatchEvents") as b:
        with greedy.open("WatchEvents") as c:
            assert {next(watch)["type"] for watch in (a, b, c)} == {"EVENT_TYPE_WATCHING"}
            code, message = greedy.outcome("WhoAmI")
            assert (code, "3 calls open" in message) == ("RESOURCE_EXHAUSTED", True)
            assert Client(second_server, operator.key).outcome("WhoAmI")[0] == "OK"
        eventually(lambda: greedy.outcome("WhoAmI")[0] == "OK")


def test_a_flood_waits_only_while_a_quieter_tenant_is_about(cluster, operator, admin, tmp_path):
    # At one call a second, this takes ten minutes to pay for.
    (large := tmp_path / "large").write_text("{}" + " " * 10_000_000)
    with ApiServer(cluster, tenant_pace=1) as server:

        def call(client, body="{}", deadline_ms=100_000):
            headers = [f"Authorization: Bearer {client.key}", f"Connect-Timeout-Ms: {deadline_ms}"]
            url = f"http://{server.address}/paddock.v1.TenantService/WhoAmI"
            return fetch(url, "--json", body, "-H", headers[0], "-H", headers[1]).status

        assert [call(admin, f"@{large}"), call(admin)] == [200, 200]
        assert [call(operator), call(admin, f"@{large}")] == [200, 200]
        assert [call(admin, deadline_ms=100), call(operator)] == [504, 200]


def test_a_watcher_sees_its_own_tenants_events_and_can_resume(operator, admin):
    with admin.open("WatchEvents") as watch:
        watching = next(watch)
        operator("Run", cmd="true")
        mine = admin("CreateSandbox")["id"]
        created = next(watch)
    assert (created["type"], created["sandboxId"]) == ("EVENT_TYPE_CREATED", mine)
    with admin.open("WatchEvents", cursor=watching["cursor"]) as watch:
        assert (next(watch)["type"], next(watch)) == ("EVENT_TYPE_WATCHING", created)


def test_a_waiting_create_is_given_up_when_its_client_goes(operator, admin):
    operator("UpdateTenant", tenant=admin.tenant, quotas={"sandboxes": 1})
    admin("CreateSandbox", name="first")
    with admin.open("CreateSandbox", name="abandoned", waitSeconds=3600):
        eventually(lambda: operator("GetCluster").get("waiting"), "the create to wait")
    eventually(lambda: not operator("GetCluster").get("waiting"), "the create to be given up")
    with admin.open("Run", cmd="echo at last", waitSeconds=3600) as run:
        eventually(lambda: operator("GetCluster").get("waiting"), "the run to wait")
        admin("DestroySandbox", sandbox="first")
        assert next(run)["stdout"] == "at last\n"


def test_commands_and_watchers_outlast_the_scheduler(new_cluster):
    cluster = new_cluster()
    client = Client(cluster.url, cluster.token)
    sandbox = client("Run", sandbox="web", settings={"cpus": 1}, cmd="true")["sandbox"]["id"]
    with client.open("WatchEvents") as watch:
        next(watch)
        cluster.kill("scheduler")
        code, message = client.outcome("CreateSandbox")
        assert (code, "try again" in message) == ("UNAVAILABLE", True)
        for target in "web", sandbox:
            assert client("Run", sandbox=target, cmd="echo hi")["stdout"] == "hi\n"
        with client.open("DestroySandbox", sandbox="web") as destroying:
            cluster.up()
            assert next(destroying)["id"] == sandbox
        assert next(watch)["type"] == "EVENT_TYPE_GAP"
        client("CreateSandbox", name="after")
        assert any(event.get("name") == "after" for event in watch)
