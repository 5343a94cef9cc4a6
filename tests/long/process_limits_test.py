"""Floods of output, limits, a long wait, and code for Node.js, whose template is slow to build."""

import re
from pathlib import Path

from harness import UP_PATIENCE, assert_refused, eventually
from outside import Client

MIB = 1 << 20


def peak_bytes(cluster, program):
    """Of the process, or of the child that works under it."""
    pid = cluster.pid(program)
    pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    states = [Path(f"/proc/{each}/status").read_text() for each in pids]
    ours = [state for state in states if "Name:\tpaddock-" in state]
    return max(int(re.search(r"VmHWM:\s*(\d+)", state)[1]) for state in ours) * 1024


def test_ten_seconds_of_yes_leave_memory_and_disk_bounded(new_cluster):
    local = new_cluster("--pool", "0")
    local.sh("a", "true")
    before = {program: peak_bytes(local, program) for program in ("node1", "api")}
    process = local.sh("a", "yes", "--detach", "--timeout", "10").strip()
    with open("/dev/null", "wb") as nowhere:
        attached = local.cli("run", "--name", "a", "--timeout", "10", "--", "yes", stdout=nowhere)
    assert (attached.returncode, local.cli("wait", process).returncode) == (124, 124)

    for record, kept in zip(local.json("ps", "--all")[1:], (16 * MIB, MIB), strict=True):
        assert record["output_bytes"] - record["first_offset"] == kept
        assert record["output_truncated"]
    assert sum(file.stat().st_size for file in local.home.rglob("processes.db*")) < 40 * MIB
    for program, peak in before.items():
        assert peak_bytes(local, program) - peak < 32 * MIB


def test_a_sandbox_has_a_limit_of_detached_commands(cluster, name):
    processes = [cluster.sh(name, "exec sleep 999", "--detach").strip() for _ in range(256)]
    assert_refused(cluster.cli("run", "--name", name, "--detach", "--", "true"), "256 detached")
    cluster.ok("cancel", processes[0])
    assert cluster.ok("logs", "-f", cluster.sh(name, "echo room", "--detach").strip()) == "room\n"


def test_an_ephemeral_sandbox_ends_when_its_shell_is_deserted(cluster):
    api = Client(cluster.url, cluster.token)
    run = api("Run", cmd="cat", detach=True, terminal={"rows": 24, "columns": 80})
    assert api("WaitProcess", process=run["process"])["reason"] == "END_REASON_LOST"
    eventually(lambda: api.outcome("GetSandbox", sandbox=run["sandbox"]["id"])[0] == "NOT_FOUND")


def test_node_code_finds_its_neighbours_and_its_input(cluster, name):
    run = ["run", "--name", name, "--language", "node", "--cmd"]
    cluster.ok(*run, "require('fs').writeFileSync('near.js', 'exports.n = 6')", timeout=UP_PATIENCE)
    code = """#!/usr/bin/env node
        const fs = require('fs'), path = 'unused';
        if (require.main === module) import('./near.js').then(near =>
            console.log(`${near.n * require('./near').n} ${fs.readFileSync(0)}`));"""
    assert cluster.ok(*run, code, input=b"in") == "36 in\n"
    assert cluster.cli(*run, "throw new Error('no')").returncode == 1
