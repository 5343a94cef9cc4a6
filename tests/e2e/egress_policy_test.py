"""Choosing, changing and bounding what a sandbox reaches, and installing packages."""

import json
import threading

import pytest

from harness import PATIENCE, assert_refused, eventually, fields, finish, read_line
from package_hosts import Index


def hold_open(connection):
    connection.sendall(b"hello\n")
    connection.recv(1)


def start_listening(admin, sandbox, host, port):
    """A command that has connected, and ends only when its connection does."""
    line = f"exec cat </dev/tcp/{host}/{port}"
    listener = admin.spawn("run", "--name", sandbox, "--", "bash", "-c", line, bufsize=0)
    assert read_line(listener.stdout) == "hello\n"
    return listener


def reached(admin, sandbox, *hosts):
    """Those of the hosts that answer on port 80."""
    line = 'for host; do (printf "GET / HTTP/1.0\\r\\nHost: $host\\r\\n\\r\\n" >&0; read -r) \
        <>/dev/tcp/$host/80 && echo $host; done; true'
    return admin.ok("run", "--name", sandbox, "--", "bash", "-c", line, "-", *hosts).split()


@pytest.fixture
def admin(online, request):
    """The admin of a new tenant, whose `name` is the tenant's."""
    name = request.node.name[:60]
    made = online.using(PADDOCK_TOKEN=online.ok("tenant", "create", name).strip())
    made.name = name
    yield made
    online.ok("tenant", "delete", name, "--yes")


def test_a_live_policy_is_changed_shown_and_logged(admin, internet):
    first = internet.host("first.set.test").http().tcp(7000, hold_open)
    second = internet.host("second.set.test").http()
    hosts = (*first.names, *second.names)
    admin.ok("network", "profile", "set", "one", "--allow", "First.set.test:*")
    isolation = admin.json("create", "--name", "box", "--profile", "one", "--explain")["isolation"]
    assert isolation["network_mode"] == "allowlist"
    assert isolation["network"]["allow"] == ["first.set.test:*"]
    assert reached(admin, "box", *hosts) == ["first.set.test"]
    assert second.saw_nothing()

    listener = start_listening(admin, "box", "first.set.test", 7000)
    assert_refused(admin.cli("network", "set", "box", "--allow", "a.test", "--allow", "a/b"), "a/b")
    admin.ok("network", "set", "box", "--deny", "second.set.test")
    assert listener.poll() is None
    shown = fields(admin.ok("network", "set", "--name", "box", "--allow", "*.set.test"))
    assert shown == {"Network": "allowlist", "Allow": "*.set.test"}
    assert b"reset" in finish(listener).stderr
    assert reached(admin, "box", *hosts) == list(hosts)
    stale = admin.cli("run", "--name", "box", "--profile", "one", "--", "true")
    assert_refused(stale, "paddock network set")

    refusals = json.loads(admin.ok("network", "log", "box", "--refused", "--json"))
    assert not any(one["allowed"] for one in refusals)
    assert [refusals[0][key] for key in ("protocol", "name", "reason")] == [
        "dns",
        "second.set.test",
        "not on the allowlist",
    ]
    assert "allowed   http      second.set.test:80" in admin.ok("network", "log", "box")
    with admin.spawn("network", "log", "box", "--refused", "--follow", bufsize=0) as follower:
        try:
            assert reached(admin, "box", "later.test") == []
            eventually(lambda: "later.test" in read_line(follower.stdout), "the new refusal")
        finally:
            follower.kill()
    eventually(
        lambda: "not on the allowlist" in admin.ok("audit", "show", "--type", "egress"),
        "the refusal to reach the audit log",
    )


def test_an_operators_bounds_reach_live_sandboxes(online, admin, internet):
    public = internet.host("public.cap.test").http().tcp(7000, hold_open)
    private = internet.host("private.cap.test", private=True).http()
    hosts = (*public.names, *private.names)
    admin.ok("create", "--name", "box", "--network", "full")
    assert reached(admin, "box", *hosts) == ["public.cap.test"]
    assert private.saw_nothing()

    # Any address could be that of a machine whose name does not resolve.
    connections = len(public.connections)
    try:
        lost = online.cli("cluster", "network", "--machine", "lost.test")
        assert_refused(lost, "saved, but on node1", "lost.test")
        assert reached(admin, "box", public.address) == []
        assert "cannot resolve the cluster's machine" in admin.ok("network", "log", "box")
        online.ok("cluster", "network", "--machine", public.address)
        assert reached(admin, "box", *hosts) == []
    finally:
        online.ok("cluster", "network", "--machine", "none")
    assert len(public.connections) == connections

    listener = start_listening(admin, "box", "public.cap.test", 7000)
    bounds = ["--ceiling", "private.cap.test", "--reachable", f"{private.address}:80"]
    assert_refused(admin.cli("tenant", "network", admin.name, *bounds), "operator")
    online.ok("tenant", "network", admin.name, *bounds)
    assert b"reset" in finish(listener).stderr
    assert reached(admin, "box", *hosts) == ["private.cap.test"]
    assert fields(admin.ok("network", "show", "box"))["Ceiling"] == "private.cap.test"
    assert_refused(admin.cli("create", "--allow", "public.cap.test"), "outside the tenant's")
    assert_refused(admin.cli("run", "--name", "box", "--package", "a", "--", "true"), "ceiling")


def test_each_job_of_a_batch_has_its_own_network(admin, internet):
    internet.host("usual.job.test", "other.job.test")
    line = "getent hosts usual.job.test other.job.test | grep -o '[a-z]*.job.test'"
    jobs = [{"id": "usual"}, {"id": "other", "allow": ["other.job.test"]}]
    text = "".join(json.dumps(job | {"cmd": line}) + "\n" for job in jobs).encode()

    results = admin.ok("batch", "/dev/stdin", "--allow", "usual.job.test", input=text)
    found = {result["id"]: result["stdout"] for result in map(json.loads, results.splitlines())}
    assert found == {"usual": "usual.job.test\n", "other": "other.job.test\n"}
    bad = text + b'{"cmd": "true", "network": "full", "deny": ["a/b"]}'
    assert_refused(admin.cli("batch", "/dev/stdin", input=bad), "3", "has no path")


def test_a_package_is_installed_with_only_its_registry_open(online, admin, internet, request):
    asked, go_on = threading.Event(), threading.Event()

    class SlowIndex(Index):
        def do_GET(self):
            asked.set()
            go_on.wait(PATIENCE)
            super().do_GET()

    mirror = internet.host("mirror.pip.test").web(SlowIndex)
    internet.host("own.pip.test").http().tcp(7000, hold_open)
    online.ok("cluster", "network", "--mirror", "pypi=https://mirror.pip.test/simple")
    request.addfinalizer(lambda: online.ok("cluster", "network", "--mirror", "none"))
    admin.ok("create", "--name", "box", "--allow", "own.pip.test:*")
    listener = start_listening(admin, "box", "own.pip.test", 7000)

    probe = "curl -s http://mirror.pip.test/ || echo shut"
    run = ["run", "--name", "box", "--cmd"]
    installer = admin.spawn(*run, f"{probe}; python3 -c 'import tiny'", "--package", "tiny>=1")
    assert asked.wait(PATIENCE)
    assert b"reset" in finish(listener).stderr
    bystander = admin.spawn(*run, probe)
    go_on.set()

    assert finish(installer).stdout == b"shut\ntiny is installed\n"
    assert finish(bystander).stdout == b"shut\n"
    assert set(mirror.connections) == {443}
    assert reached(admin, "box", "own.pip.test") == ["own.pip.test"]
    admin.ok("network", "set", "box", "--allow", "pypi")
    assert admin.sh("box", "sudo printenv PIP_INDEX_URL") == "https://mirror.pip.test/simple\n"
