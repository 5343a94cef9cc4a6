"""Metrics, probes and logs, as Prometheus, a load balancer and an operator see them."""

import json
import re
import subprocess

import pytest

from harness import ROOT, eventually
from outside import Client, fetch, public_methods, settings_of

PROGRAMS = ["api", "scheduler", "node1"]
LINE = r'time=\S+Z level=(info|warning|error)( \w+=([\w.-]+|"([^"\\]|\\.)*"))+'


def monitor(cluster, program, path):
    return fetch(f"http://{settings_of(cluster, program)['metrics_listen']}{path}")


def figure(cluster, series):
    lines = monitor(cluster, "api", "/metrics").body.splitlines()
    return float(dict(line.rsplit(" ", 1) for line in lines).get(series, 0))


def call(cluster, request_id, method, key=None, **body):
    headers = ["-H", f"Authorization: Bearer {key or cluster.token}"]
    headers += ["-H", f"X-Request-Id: {request_id}"]
    reply = fetch(cluster.url + public_methods()[method].path, "--json", json.dumps(body), *headers)
    return json.loads(reply.body)


def lines_of(cluster, program, request_id):
    return [line for line in cluster.log(program).splitlines() if f"request={request_id} " in line]


@pytest.mark.parametrize("program", PROGRAMS)
def test_promtool_accepts_the_metrics_and_the_manual_lists_them(cluster, program):
    cluster.ok("run", "--", "true")
    text = monitor(cluster, program, "/metrics").body
    check = subprocess.run(["promtool", "check", "metrics"], input=text, text=True)
    assert check.returncode == 0
    names = re.findall(r"^# TYPE (\S+)", text, re.M)
    assert {"paddock_ready", "process_resident_memory_bytes"} < set(names)
    assert any(name.startswith(f"paddock_{program.rstrip('1')}_") for name in names)
    manual = (ROOT / "docs/observability.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_working_program_is_healthy_and_ready(cluster, program):
    statuses = [monitor(cluster, program, path).status for path in ("/healthz", "/readyz", "/")]
    assert statuses == [200, 200, 404]


def test_the_public_port_has_the_probes_but_not_the_metrics(cluster):
    paths = ["/healthz", "/readyz?from=balancer", "/metrics"]
    assert [fetch(cluster.url + path).status for path in paths] == [200, 200, 404]


def test_without_a_scheduler_a_program_is_healthy_but_says_why_it_is_not_ready(new_cluster):
    cluster = new_cluster()
    cluster.kill("scheduler")
    for program in "api", "node1":
        eventually(lambda: monitor(cluster, program, "/readyz").status == 503)
        assert "scheduler" in monitor(cluster, program, "/readyz").body
        assert monitor(cluster, program, "/healthz").status == 200
    assert figure(cluster, "paddock_api_link_up") == 0
    cluster.up()
    eventually(lambda: fetch(cluster.url + "/readyz").status == 200)


def test_calls_are_counted_and_timed(cluster):
    series = [
        'paddock_api_calls_total{method="GetSandbox",code="not_found"}',
        'paddock_api_call_duration_seconds_count{method="GetSandbox"}',
        "paddock_api_open_calls",
    ]
    client = Client(cluster.url, cluster.token)
    eventually(lambda: figure(cluster, "paddock_api_open_calls") == 0)
    before = [figure(cluster, one) for one in series]
    with client.open("WatchEvents") as watch:
        next(watch)
        client.outcome("GetSandbox", sandbox="absent")
        assert [figure(cluster, one) for one in series] == [number + 1 for number in before]
    eventually(lambda: figure(cluster, "paddock_api_open_calls") == 0)


def test_one_request_id_is_in_the_log_of_every_program(cluster, name):
    call(cluster, "trace-me", "Run", sandbox=name, cmd="true")
    for program in PROGRAMS:
        eventually(lambda: lines_of(cluster, program, "trace-me"), f"a line from {program}", 10)
        assert all(re.fullmatch(LINE, line) for line in lines_of(cluster, program, "trace-me"))
    me = call(cluster, "a-read", "WhoAmI")
    [line] = lines_of(cluster, "api", "trace-me")
    assert f'tenant={me["tenant"]} key={me["id"]} method=Run code=ok duration_ms=' in line
    assert lines_of(cluster, "api", "a-read") == []


def test_no_secret_and_no_command_reaches_a_log(cluster, box):
    made = call(cluster, "make-key", "CreateKey", role="ROLE_ADMIN")
    key, wrong = made["secret"], "pdk_" + "7" * 48
    call(cluster, "good-run", "Run", key, sandbox=box, cmd="echo hush", env={"A": "hush"})
    call(cluster, "bad-run", "Run", key, sandbox=box, cmd="true", env={"hush hush": ""})
    call(cluster, "bad-key", "Run", wrong)
    call(cluster, "revoke", "RevokeKey", id=made["key"]["id"])
    assert "code=invalid_argument" in lines_of(cluster, "api", "bad-run")[0]
    assert "code=unauthenticated" in lines_of(cluster, "api", "bad-key")[0]
    logs = "".join(cluster.log(program) for program in PROGRAMS)
    assert [word for word in (key, wrong, cluster.token, "hush") if word in logs] == []
