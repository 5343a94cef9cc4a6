"""Commands as processes: detaching, logs, ends, input, and the ways to prepare one."""

import json
import os
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from harness import PATIENCE, assert_refused, eventually, finish, read_line
from outside import Client

MIB = 1 << 20
LOG_MAX = 16 * MIB


def detach(cluster, sandbox, line, *options):
    return cluster.sh(sandbox, line, "--detach", *options).strip()


def end_of(cluster, process):
    """What `wait` says, which its status must agree with."""
    result = cluster.cli("wait", "--json", process)
    record = json.loads(result.stdout)
    assert result.returncode == record["exit_code"]
    return record["reason"], record["exit_code"]


def await_output(cluster, process, text):
    eventually(lambda: text in cluster.ok("logs", process), text)


def numbers(count):
    return "".join(f"{n}\n" for n in range(1, count + 1)).encode()


def test_a_detached_command_is_listed_fed_followed_and_waited_for(cluster, box):
    process = detach(cluster, box, "echo one; cat; echo oops >&2; exit 3", "--keep-stdin")
    assert re.search(f"^{process} +{box} +running .* echo one; cat", cluster.ok("ps"), re.M)
    assert cluster.ok("completion", "--", "logs", process[:-1]) == process + "\n"
    late = cluster.cli("wait", process, "--timeout", "0.1")
    assert late.returncode == 124 and b"still running" in late.stderr

    with cluster.spawn("logs", "--follow", process, bufsize=0) as follower:
        assert read_line(follower.stdout) == "one\n"
        cluster.ok("input", process, input=b"two\n")
        assert read_line(follower.stdout) == "two\n"
        cluster.ok("input", process, "--close", input=b"\xff\0\n")
        assert follower.communicate(timeout=PATIENCE) == (b"\xff\0\n", b"oops\n")
    assert end_of(cluster, process) == ("exit", 3)
    assert cluster.cli("logs", process, "--offset", "5").stdout == b"wo\n\xff\0\n"
    assert cluster.cli("logs", process, "--tail", "2").stdout == b"\xff\0\n"
    assert_refused(cluster.cli("logs", process, "--offset", "99"), "past the end")
    assert_refused(cluster.cli("input", process), "has ended")
    assert cluster.json("cancel", process)["reason"] == "exit"


def test_a_tag_or_a_pid_names_the_latest_that_runs(cluster, box):
    running = detach(cluster, box, "echo $$; exec cat", "--tag", "web", "--keep-stdin")
    ended = detach(cluster, box, "true", "--tag", "web")
    assert end_of(cluster, ended) == ("exit", 0)
    await_output(cluster, f"{box}/web", "\n")
    pid = int(cluster.ok("logs", f"{box}/web"))
    record = cluster.json("cancel", f"{box}:{pid}")
    assert (record["id"], record["pid"], record["tag"]) == (running, pid, "web")
    assert cluster.json("wait", f"{box}/web")["id"] == ended
    assert_refused(cluster.cli("logs", f"{box}/other"), "no process with that tag")
    assert_refused(cluster.cli("logs", f"{box}:0"), "SANDBOX:PID")
    assert_refused(cluster.cli("logs", "nobody/web"), "nobody")


def test_an_attached_command_has_a_record_too_and_can_be_cancelled(cluster, box):
    with cluster.spawn("run", "--name", box, "--", "sh", "-c", "echo up; sleep 310") as run:
        run.stdout.readline()
        (record,) = [each for each in cluster.json("ps", "--name", box) if not each["detached"]]
        assert record["command"] == "sh -c 'echo up; sleep 310'"
        cluster.ok("cancel", record["id"])
        assert (run.wait(PATIENCE), b"cancelled" in run.stderr.read()) == (143, True)
    assert cluster.ok("logs", record["id"]) == "up\n"
    assert record["id"] not in cluster.ok("ps", "--name", box)
    assert record["id"] in cluster.ok("ps", "--name", box, "--all")


def test_each_end_has_its_reason_and_takes_the_whole_tree(cluster, box):
    tree = "setsid sh -c 'trap \"\" TERM; echo early; sleep 311' & sleep 312; echo late"
    cancelled = detach(cluster, box, tree)
    timed_out = detach(cluster, box, tree, "--timeout", "5")
    signalled = detach(cluster, box, "echo early; exec sleep 313")
    killed = detach(cluster, box, "cat; kill -9 $$")
    for process in cancelled, signalled:
        await_output(cluster, process, "early")
    assert_refused(cluster.cli("input", signalled, input=b"x"), "--keep-stdin")
    assert_refused(cluster.cli("signal", signalled, "LOUD"), "not a signal")
    cluster.ok("signal", signalled, "sigusr1")
    assert cluster.json("cancel", cancelled)["state"] == "ended"

    ends = [end_of(cluster, process) for process in (cancelled, timed_out, signalled, killed)]
    assert ends == [("cancelled", 143), ("timeout", 124), ("signal", 138), ("signal", 137)]
    assert cluster.ok("logs", cancelled) == cluster.ok("logs", timed_out) == "early\n"
    assert cluster.sh(box, "pgrep -f '^sleep 31[123]' | wc -l") == "0\n"
    refused = cluster.cli("run", "--name", box, "--detach", "--workdir", "absent", "--", "true")
    assert_refused(refused, "workdir")


def test_records_outlast_their_sandbox_and_are_their_owners_alone(cluster, tenant, new_tenant):
    ann, bob = (tenant.with_key("--role", "member", "--name", name) for name in ("ann", "bob"))
    line = "fallocate -l 200M /dev/shm/a; dd if=/dev/zero bs=400M count=1; exit $?"
    hog = detach(ann, "hers", line)
    assert end_of(ann, hog) == ("out_of_memory", 137)
    assert end_of(ann, detach(ann, "hers", "kill -9 $$")) == ("signal", 137)
    process = detach(ann, "hers", "echo private; sleep 314")
    await_output(ann, process, "private")

    unknown = process[:-14] + "0" * 14
    for stranger in bob, new_tenant():
        for command in "logs", "wait", "cancel", "signal", "input":
            foreign = stranger.cli(command, process)
            assert_refused(foreign, "no such process")
            assert foreign.stderr == stranger.cli(command, unknown).stderr
    assert ann.json("ps", "--name", "hers")[-1]["state"] == "running"
    ann.ok("destroy", "--name", "hers")
    assert end_of(ann, process) == ("lost", 125)
    assert tenant.ok("logs", process) == "private\n"

    fleeting = ann.json("run", "--ephemeral", "--detach", "--cmd", "sleep 0.2; echo done")
    assert ann.ok("logs", "--follow", fleeting["process"]) == "done\n"
    eventually(lambda: not tenant.json("list"), "the ephemeral sandbox to end")

    cluster.ok("tenant", "delete", tenant.name, "--yes")
    key = eventually(lambda: cluster.cli("tenant", "create", tenant.name).stdout.decode().strip())
    assert_refused(cluster.using(PADDOCK_TOKEN=key).cli("logs", process), "no such process")


def test_a_follower_resumes_from_its_offset_and_a_stalled_one_holds_up_nobody(cluster, box):
    process = detach(cluster, box, "read go; seq 1000000", "--keep-stdin")
    with cluster.spawn("logs", "--follow", process) as stalled:
        with cluster.spawn("logs", "--follow", process) as first:
            cluster.ok("input", process, input=b"\n")
            start = first.stdout.read(1234567)
            first.kill()
        rest = cluster.cli("logs", "--follow", process, "--offset", str(len(start))).stdout
        assert (start + rest == numbers(1000000)) is True
        assert end_of(cluster, process) == ("exit", 0)
        assert (finish(stalled).stdout == start + rest) is True


def test_a_log_of_the_limit_is_whole_and_one_byte_more_is_cut(cluster, box):
    process = detach(cluster, box, f"head -c {LOG_MAX} /dev/zero; read go; echo", "--keep-stdin")
    api = Client(cluster.url, cluster.token)
    eventually(lambda: api("GetProcess", process=process).get("outputBytes") == str(LOG_MAX))
    assert "outputTruncated" not in api("GetProcess", process=process)
    api("SendInput", process=process, closeStdin=True)
    record = cluster.json("wait", process)
    assert (record["output_truncated"], record["first_offset"]) == (True, 1)
    kept = cluster.cli("logs", process)
    assert (len(kept.stdout), kept.stdout[-1:], b"was cut" in kept.stderr) == (LOG_MAX, b"\n", True)
    assert_refused(cluster.cli("logs", process, "--offset", "0"), "offset 0 has expired")


def ledger_of(cluster):
    (path,) = cluster.home.glob("cluster/nodes/*/private/processes.db")
    return closing(sqlite3.connect(path, timeout=PATIENCE))


def test_no_record_is_lost_while_the_ledger_cannot_be_written(cluster, box):
    process = detach(cluster, box, "read go; echo kept; exit 4", "--keep-stdin")
    with ledger_of(cluster) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        attached = cluster.json("run", "--name", box, "--cmd", "echo seen")
        assert attached["stdout"] == "seen\n"
        cluster.ok("input", process, "--close")
        assert end_of(cluster, process) == ("exit", 4)
        listed = cluster.json("ps", "--name", box, "--all")[-2:]
        ends = [(each["id"], each["exit_code"]) for each in listed]
        assert ends == [(process, 4), (attached["process"], 0)]
        assert_refused(cluster.cli("logs", attached["process"]), "check its disk")
        refused = cluster.cli("run", "--name", box, "--detach", "--", "true")
        assert_refused(refused, "check its disk")
    assert cluster.ok("logs", process) == "kept\n"
    assert cluster.json("wait", attached["process"])["output_truncated"]


def test_a_restart_of_the_node_loses_nothing_but_a_deleted_tenants_logs(new_cluster, new_tenant):
    local = new_cluster("--pool", "0")
    leaver = new_tenant(on=local)
    left = leaver.json("run", "--ephemeral", "--cmd", "echo private")["process"]
    assert leaver.ok("logs", left) == "private\n"
    local.ok("tenant", "delete", leaver.name, "--yes")
    line = "seq 1000; read go; seq 1001 300000; read go; exit 5"
    process = detach(local, "a", line, "--keep-stdin")
    quiet = detach(local, "a", "read go; sleep 0.5; echo unseen; exit 6", "--keep-stdin")
    attached = local.spawn("run", "--name", "a", "--cmd", "echo; sleep 315")
    attached.stdout.readline()
    doomed = local.json("ps")[-1]["id"]
    with local.spawn("logs", "--follow", process, bufsize=0) as follower:
        waiter = local.spawn("wait", process)
        for each in process, quiet:
            local.ok("input", each, input=b"\n")
        seen = b""
        while len(seen) < 100000:
            seen += os.read(follower.stdout.fileno(), 4096)
        local.kill("node1")
        local.up()
        local.ok("input", process, "--close")
        assert (seen + finish(follower).stdout == numbers(300000)) is True
    assert (finish(waiter).returncode, finish(attached).returncode) == (5, 125)
    assert (end_of(local, quiet), local.ok("logs", quiet)) == (("exit", 6), "unseen\n")
    assert end_of(local, doomed) == ("lost", 125)
    with ledger_of(local) as ledger:
        query = "SELECT 1 FROM chunks WHERE process = ?"
        eventually(lambda: not ledger.execute(query, [left]).fetchall(), "the log to be erased")


def test_two_hundred_commands_at_once_all_return_right(cluster, box):
    with ExitStack() as stack:
        line = "echo {0}; read word; echo $word >&2; exit {0}"
        commands = (("run", "--name", box, "--cmd", line.format(n)) for n in range(200))
        runs = [stack.enter_context(cluster.spawn(*command)) for command in commands]
        assert [int(run.stdout.readline()) for run in runs] == list(range(200))
        assert sum(not each["detached"] for each in cluster.json("ps", "--name", box)) == 200
        for n, run in enumerate(runs):
            run.stdin.write(b"w%d\n" % n)
            run.stdin.close()
        ends = [(run.stderr.read(), run.wait(PATIENCE)) for run in runs]
    assert ends == [(b"w%d\n" % n, n) for n in range(200)]


def test_ensure_runs_once_under_a_race_and_again_after_a_failure(cluster, name):
    once = ["--ensure", "sleep 0.5; echo a >>log", "--ensure", "echo noise; echo b >>log"]
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: cluster.sh(name, "cat log", *once), range(6))) == {"a\nb\n"}
    picky = ["run", "--name", name, "--ensure", "cat key || exit 7", "--cmd", "touch ran"]
    assert_refused(cluster.cli(*picky), "  cat: key: No such file or directory\n", "status 7")
    assert cluster.sh(name, "ls; touch key") == "log\n"
    cluster.ok(*picky)
    cluster.sh(name, "rm key")
    cluster.ok(*picky)
    blocking = "cd /var/lib/paddock; sudo rm -r ensured; sudo touch ensured"
    unmarked = cluster.cli("run", "--name", name, "--ensure", blocking, "--", "true")
    assert_refused(unmarked, "the line ran, but its mark cannot be left")


def test_code_is_taken_as_it_is_and_leaves_stdin_free(cluster, box, tmp_path):
    text = "it's \"$HOME\" `x` \\ €"
    cluster.sh(box, "mkdir -p /tmp/code; echo 'word = \"near\"' >/tmp/code/nearby.py")
    code = tmp_path / "code"
    lines = ["\ufeffimport nearby", "#" + "x" * MIB, f"print({text!r}, input(), nearby.word)"]
    code.write_bytes("\r\n".join(lines).encode())
    run = ["run", "--name", box, "--workdir", "/tmp/code", "--language"]
    assert cluster.ok(*run, "python", "--code-file", code, input=b"in\n") == f"{text} in near\n"
    shell = cluster.cli(*run, "shell", "--cmd", f"cat - <<'E'\n{text}\nE\ncat\nexit 9", input=b"in")
    assert (shell.stdout.decode(), shell.returncode) == (f"{text}\nin", 9)
    code.write_bytes("\ufeffif true; then\r\necho saved\r\nfi\r\n".encode())
    assert cluster.ok(*run, "shell", "--code-file", code) == "saved\n"
    assert_refused(cluster.cli(*run, "cobol", "--cmd", "x"), "python|shell|node")
    code.write_bytes(b"print(1)\0")
    assert_refused(cluster.cli(*run, "python", "--code-file", code), "not UTF-8")


def test_a_command_has_its_user_and_its_variables_win(cluster, name):
    cluster.ok("create", "--name", name, "--env", "LANG=sandbox", "--env", "B=sandbox")
    who = "echo $(id -un):$(id -gn) $HOME $PWD $LANG $B >/dev/stdout"
    assert cluster.sh(name, who) == "user:user /home/user /workspace sandbox sandbox\n"
    as_root = cluster.sh(name, who, "--user", "root", "--env", "B=run", "--ensure", "touch /proof")
    assert as_root == "root:root /root /workspace sandbox run\n"
    assert cluster.sh(name, "id -u; id -G; ls /proof", "--user", "4242:77") == "4242\n77\n/proof\n"
    assert_refused(cluster.cli("run", "--name", name, "--user", "nemo", "--", "id"), '"nemo"')
