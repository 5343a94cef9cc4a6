"""paddock batch: checking, running, waiting, retrying and resuming."""

import json
import signal
from pathlib import Path

import pytest

from harness import assert_refused, eventually, fields, finish
from terminal import Terminal


class Files:
    def __init__(self, folder):
        self.jobs, self.output = folder / "jobs.jsonl", folder / "results.jsonl"
        self.command = ("batch", self.jobs, "--output", self.output)

    def write(self, *jobs):
        self.jobs.write_text("".join(json.dumps(job) + "\n" for job in jobs))

    def lines(self):
        return self.output.read_text().splitlines() if self.output.exists() else []

    def results(self):
        by_id = {result["id"]: result for result in map(json.loads, self.lines())}
        assert len(by_id) == len(self.lines())
        return by_id


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.mark.parametrize(
    "line, part",
    [
        ('{"cmd": "true"', "column"),
        ('[{"cmd": "true"}]', "one line"),
        ("{}", "exactly one of cmd"),
        ('{"cmd": "true", "argv": ["true"]}', "exactly one of cmd"),
        ('{"cmd": "true", "cmd": "false"}', "duplicate"),
        ('{"command": "true"}', 'unknown field "command"; a job has: id cmd'),
        ('{"argv": "true"}', "argv: expected an array"),
        ('{"cmd": "true", "id": "first"}', 'line 1 has the id "first" too'),
        ('{"cmd": "true", "id": []}', "id: expected"),
        ('{"cmd": "true", "env": {"A B": "1"}}', "not a variable name"),
        ('{"cmd": "true", "memory": "lots"}', 'memory: "lots"'),
        ('{"cmd": "true", "memory": 1}', "too little"),
        ('{"cmd": "true", "timeout": -1}', 'timeout: "-1"'),
        ('{"cmd": "true", "labels": {"a b": "c"}}', "is not a key"),
        ('{"cmd": "true", "stdin": "a", "stdin_base64": "YQ=="}', "keep one"),
    ],
)
def test_a_bad_line_is_found_before_any_cluster_is_needed(no_cluster, files, line, part):
    files.jobs.write_text(f'{{"id": "first", "cmd": "true"}}\n\n{line}\n')
    assert_refused(no_cluster.cli(*files.command), "jobs.jsonl:3: ", part)
    assert not files.output.exists()


def test_an_endless_line_is_refused(no_cluster):
    assert_refused(no_cluster.cli("batch", "/dev/zero"), "/dev/zero:1: the line is over")


def test_each_job_has_a_fresh_sandbox_and_its_own_result(tenant, files):
    files.write(
        {"id": "env", "cmd": "touch mark; echo $A$B; pwd", "env": {"B": "2"}, "workdir": "/tmp"},
        {"id": 2, "argv": ["cat"], "stdin": "caf\u00e9\n", "memory": "512M", "cpus": 1},
        {"id": "bytes", "argv": ["cat"], "stdin_base64": "/wA="},
        {"id": "fails", "cmd": "ls /tmp/mark 2>/dev/null; echo oops >&2; exit 125"},
        {"id": "slow", "cmd": "sleep 50", "timeout": 0.2},
    )
    result = tenant.cli("batch", files.jobs, "--parallel", "2", "--env", "A=1", "--env", "B=0")
    assert result.returncode == 1
    assert b"5 jobs: 3 succeeded, 2 failed" in result.stderr
    files.output.write_bytes(result.stdout)
    results = files.results()
    assert results["env"]["stdout"] == "12\n/tmp\n"
    assert (results["2"]["stdout"], results["2"]["line"]) == ("caf\u00e9\n", 2)
    assert results["bytes"]["stdout_bytes"] == "/wA="
    assert results["fails"].items() >= {"exit_code": 125, "stdout": "", "stderr": "oops\n"}.items()
    assert (results["slow"]["exit_code"], results["slow"]["reason"]) == (124, "timeout")
    assert {each["attempts"] for each in results.values()} == {1}
    assert len({each["sandbox_id"] for each in results.values()}) == 5
    eventually(lambda: tenant.names() == [], "the sandboxes to go")


def test_it_waits_at_the_quota_and_at_the_rate_limit(new_tenant, files):
    admin = new_tenant("--quota-sandboxes", "1", "--quota-rate", "2")
    admin.ok("set", admin.ok("create").strip(), "--max-lifetime", "4s")
    files.write(*[{"cmd": "true"}] * 5)
    result = admin.cli(*files.command, "--parallel", "5", "--retries", "0", "--json")
    assert (result.returncode, json.loads(result.stdout)["succeeded"]) == (0, 5)
    assert b"quota on sandboxes" in result.stderr and b"rate limit" in result.stderr
    assert len(files.results()) == 5


def test_a_job_that_can_never_fit_does_not_wait_and_is_run_on_resuming(cluster, new_tenant, files):
    admin = new_tenant("--quota-disk", "1G")
    files.write({"id": "big", "cmd": "true"}, {"id": "odd", "cmd": "true", "template": "absent"})
    assert admin.cli(*files.command, "--retries", "1").returncode == 125
    assert files.results()["big"]["error"]["code"] == "resource_exhausted"
    cluster.ok("tenant", "set", admin.name, "--quota-disk", "0")
    assert admin.cli(*files.command).returncode == 125
    results = files.results()
    assert results["big"]["exit_code"] == 0
    assert (results["odd"]["error"]["code"], results["odd"]["attempts"]) == ("not_found", 1)


def test_paddocks_own_failure_is_retried_a_bounded_number_of_times(tenant, files):
    files.write({"id": "victim", "cmd": "sleep 100", "timeout": 0, "labels": {"job": "victim"}})
    process = tenant.spawn(*files.command, "--retries", "1", "--label", "run=7")
    for _ in range(2):
        [sandbox] = eventually(lambda: tenant.json("list", "--state", "running"), "a try")
        assert sandbox["labels"] == {"job": "victim", "run": "7"}
        tenant.ok("destroy", sandbox["id"])
    assert_refused(finish(process), "will be tried again", "1 could not be run")
    assert files.results()["victim"]["attempts"] == 2


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_it_resumes_after_an_interruption(tenant, files, number, status):
    files.write({"cmd": "exit 3"}, {"cmd": "true"}, {"cmd": "sleep $NAP"}, {"cmd": "true"})
    process = tenant.spawn(*files.command, "--parallel", "1", "--env", "NAP=50")
    eventually(lambda: len(files.lines()) == 2, "two results")
    assert_refused(tenant.cli(*files.command), "another batch is writing")
    process.send_signal(number)
    assert finish(process).returncode == status
    eventually(lambda: tenant.names() == [], "the sandbox to go")
    before = files.lines()
    with files.output.open("a") as torn:
        torn.write(before[0][:40])
    result = tenant.cli(*files.command, "--env", "NAP=0", "--json")
    summary = {"jobs": 4, "succeeded": 3, "failed": 1, "not_run": 0, "left": 0, "resumed": 2}
    assert (result.returncode, json.loads(result.stdout)) == (1, summary)
    assert files.lines()[:2] == before
    assert sorted(each["line"] for each in files.results().values()) == [1, 2, 3, 4]


def test_files_that_were_edited_between_runs(tenant, files):
    named, plain = {"id": "a", "cmd": "echo a"}, {"cmd": "echo b", "timeout": 9}
    files.write(named, plain)
    tenant.ok(*files.command)
    before = files.results()

    respelled = [{"cmd": "echo new"}, {"timeout": 9, "cmd": "echo b"}, named]
    files.jobs.write_text("\ufeff\r\n" + "\r\n \r\n".join(map(json.dumps, respelled)))
    files.output.write_text("\ufeff" + "\r\n\r\n".join(files.lines()))
    tenant.ok(*files.command)
    after = files.results()
    assert [after[key]["stdout"] for key in after if key not in before] == ["new\n"]
    assert after.items() >= before.items()

    files.write(named | {"cmd": "echo changed"})
    assert_refused(tenant.cli(*files.command), 'job "a" has changed')
    files.write(named)
    assert b"keeps 2 results" in tenant.cli(*files.command).stderr
    assert files.results() == after


@pytest.mark.parametrize("text", ['{"cmd": "true"}', "my notes", "my notes\n"])
def test_another_file_is_not_taken_for_results(cluster, files, text):
    files.write({"cmd": "true"})
    files.output.write_text(text)
    assert_refused(cluster.cli(*files.command), "give another --output")
    assert files.output.read_text() == text


def test_a_revoked_key_stops_the_batch_and_fails_no_job(tenant, files):
    member = tenant.with_key()
    files.write(*[{"cmd": "sleep 50"}] * 3)
    process = member.spawn(*files.command, "--parallel", "1")
    eventually(lambda: tenant.names("--state", "running"), "a job to start")
    tenant.ok("key", "revoke", member.json("whoami")["id"])
    assert_refused(finish(process), "3 left", "key")
    assert files.lines() == []


@pytest.mark.long
def test_memory_does_not_grow_with_the_outputs(tenant, files):
    loud = {"cmd": "yes abcdefghi | head -c 1000000 | tee /dev/stderr"}
    files.write(*[loud] * 20, {"cmd": "sleep 50", "labels": {"job": "last"}})
    for _ in ("running", "resuming"):
        process = tenant.spawn(*files.command, "--parallel", "1")
        eventually(lambda: tenant.names("--label", "job=last"), "the last job")
        peak = fields(Path(f"/proc/{process.pid}/status").read_text().replace("\t", " "))["VmHWM"]
        process.terminate()
        assert b"20 succeeded" in finish(process).stderr
        assert int(peak.removesuffix("kB")) << 10 < files.output.stat().st_size * 0.6
        eventually(lambda: tenant.names() == [], "its sandbox to go")


def test_a_terminal_gets_a_progress_bar(tenant, files):
    files.write({"cmd": "true"}, {"cmd": "sleep 50"})
    with Terminal(tenant) as terminal:
        terminal.type(f"paddock batch {files.jobs} --output {files.output}\n")
        terminal.expect(r"\[#{10}\.{10}\] 1/2 1 running")
        terminal.type("\x03")
        terminal.expect(r"\r\x1b\[Kpaddock: 2 jobs: 1 succeeded, .* 1 left")
        assert terminal.status() == 130
