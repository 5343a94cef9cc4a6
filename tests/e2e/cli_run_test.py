"""What `paddock run` runs, and how it reports the end."""

import base64
import json
import re
import signal

import pytest

from harness import PATIENCE, assert_refused, eventually
from terminal import Terminal

MIB = 1 << 20


def is_running(cluster, sandbox, command):
    return cluster.cli("run", "--name", sandbox, "--", "pgrep", "-fx", command).returncode == 0


def test_python_runs_as_the_user_in_the_workspace(cluster, box):
    code = "import getpass, os; print(getpass.getuser(), os.getcwd(), os.environ['LANG'])"
    result = cluster.cli("run", "--name", box, "--", "python3", "-c", code)
    assert (result.stdout, result.stderr) == (b"user /workspace C.UTF-8\n", b"")
    assert cluster.sh(box, "sudo id -u") == "0\n"


def test_arguments_arrive_as_they_were_typed(cluster, box):
    words = ["", "a b", "$HOME", "'\"\\", "*", "--help", "--", "--json", "é€\n"]
    output = cluster.ok("run", "--name", box, "--", "printf", "[%s]", *words, env={"LC_ALL": "C"})
    assert output == "".join(f"[{word}]" for word in words)


def test_env_takes_values_and_passes_local_ones(cluster, box):
    options = ["--env", "A=x=é y", "--env=B", "--env", "C=1", "--env", "C="]
    line = 'echo "$A|$B|${C-unset}|${D-unset}"'
    assert cluster.sh(box, line, *options, env={"B": "b", "D": "d"}) == "x=é y|b||unset\n"


def test_a_missing_workdir_is_refused(cluster, box):
    assert_refused(cluster.cli("run", "--name", box, "--workdir", "/no", "--", "true"), "/no")


@pytest.mark.parametrize(
    "command, status",
    [
        (["--cmd", "exit 1"], 1),
        (["--cmd", "exit 255"], 255),
        (["--cmd", "kill -KILL $$"], 137),
        (["--cmd", "kill -SEGV $$"], 139),
        (["--cmd", "nonesuch"], 127),
        (["--", "nonesuch"], 127),
        (["--", "/etc/passwd"], 126),
    ],
)
def test_the_exit_status_is_the_commands(cluster, box, command, status):
    assert cluster.cli("run", "--name", box, *command).returncode == status


def test_a_timeout_kills_the_tree_and_names_the_remedy(cluster, box):
    line = "echo early; setsid sleep 301 & sleep 302; echo late"
    result = cluster.cli("run", "--name", box, "--timeout", "3.5", "--cmd", line)
    assert (result.returncode, result.stdout) == (124, b"early\n")
    assert b"timed out after 3.5 s" in result.stderr
    assert b"--timeout" in result.stderr
    assert not is_running(cluster, box, "sleep 30[12]")


def test_exit_124_is_not_called_a_timeout(cluster, box):
    result = cluster.cli("run", "--name", box, "--timeout", "0", "--cmd", "sleep 0.2; exit 124")
    assert (result.returncode, result.stderr) == (124, b"")


def test_a_background_process_neither_holds_the_command_nor_dies(cluster, name):
    assert cluster.sh(name, "sleep 303 & echo hi") == "hi\n"
    eventually(lambda: is_running(cluster, name, "sleep 303"), "the sleep")

    writer = "(head -c 1000000 /dev/zero && sleep 0.5 && echo more && touch done) & echo hi >&2"
    assert cluster.cli("run", "--name", name, "--cmd", writer).stderr == b"hi\n"
    eventually(lambda: cluster.sh(name, "ls") == "done\n", "the writer")


def test_json_is_one_object_and_keeps_the_status(cluster, box):
    line = r"printf '\342\202'; sleep 0.3; printf '\254'; cat >&2; exit 3"
    result = cluster.cli("run", "--name", box, "--json", "--cmd", line, input=b"in")
    assert (result.returncode, result.stderr, result.stdout.count(b"\n")) == (3, b"", 1)
    reply = json.loads(result.stdout)
    expected = {"exit_code": 3, "reason": "exit", "stdout": "€", "stderr": "in", "created": False}
    assert expected.items() <= reply.items()
    assert reply["duration_ms"] >= 300
    assert reply["sandbox"]["name"] == box


def test_json_keeps_bytes_that_are_not_text(cluster, box):
    reply = cluster.json("run", "--name", box, "--cmd", r"printf 'a\0\377'")
    assert reply["stdout"] == "a\ufffd\ufffd"
    assert base64.b64decode(reply["stdout_bytes"]) == b"a\0\xff"


def test_json_flags_only_output_that_was_cut(cluster, box):
    line = f"yes | head -c {MIB}; yes | head -c {MIB + 1} >&2"
    reply = cluster.json("run", "--name", box, "--cmd", line)
    assert (len(reply["stdout"]), reply["stdout_truncated"]) == (MIB, False)
    assert (len(reply["stderr"]), reply["stderr_truncated"]) == (MIB, True)


def test_json_marks_a_timeout(cluster, box):
    result = cluster.cli("run", "--name", box, "--json", "--timeout", "0.2", "--", "sleep", "30")
    assert (result.returncode, json.loads(result.stdout)["reason"]) == (124, "timeout")


def test_explain_reports_the_isolation_beside_the_output(cluster, box):
    result = cluster.cli("run", "--name", box, "--explain", "--timeout", "7", "--cmd", "echo hi")
    isolation = cluster.json("run", "--name", box, "--explain", "--", "true")["isolation"]
    report = result.stderr.decode()
    assert result.stdout == b"hi\n"
    assert f"{isolation['accelerator']} ({isolation['accelerator_reason']})" in report
    assert ("not a security boundary" in report) == (isolation["accelerator"] == "emulation")
    for row in ("Node: +node1", "Limits: +1 vCPU, 512 MiB", "Network: +none", "Timeout: +7 s"):
        assert re.search(f"^{row}", report, re.M)
    assert isolation["writable_paths"] and isolation["network_rules"]
    for text in isolation["writable_paths"] + isolation["network_rules"]:
        assert text in report


def test_ctrl_c_ends_the_command(cluster, box):
    with Terminal(cluster) as terminal:
        terminal.type(f"paddock run --name {box} --cmd 'echo $((6 * 7)); exec sleep 304'\n")
        terminal.expect("42\r\n")
        terminal.type("\x03")
        assert terminal.status() == 130
    assert not is_running(cluster, box, "sleep 304")


@pytest.mark.parametrize("name_of_signal", ["INT", "TERM", "HUP"])
def test_a_signal_reaches_the_commands_handler(cluster, box, name_of_signal):
    line = f"trap 'echo caught; exit 7' {name_of_signal}; echo; while :; do sleep 0.1; done"
    with cluster.spawn("run", "--name", box, "--cmd", line) as run:
        run.stdout.readline()
        run.send_signal(signal.Signals[f"SIG{name_of_signal}"])
        assert (run.stdout.read(), run.wait(PATIENCE)) == (b"caught\n", 7)


@pytest.mark.parametrize("presses", [1, 2])
def test_a_command_that_ignores_ctrl_c_is_killed(cluster, box, presses):
    line = "trap 'echo no' INT; setsid sleep 305 & echo; while :; do sleep 0.1; done"
    with cluster.spawn("run", "--name", box, "--timeout", "0", "--cmd", line) as run:
        for _ in range(presses):
            run.stdout.readline()
            run.send_signal(signal.SIGINT)
        assert run.wait(PATIENCE) == 130
    eventually(lambda: not is_running(cluster, box, "sleep 305"), "the end of the tree")


def test_ctrl_c_works_while_input_and_output_are_both_stuck(cluster, box):
    with open("/dev/zero") as endless:
        with cluster.spawn("run", "--name", box, "--", "yes", "stuck", stdin=endless) as run:
            run.stdout.readline()
            run.send_signal(signal.SIGINT)
            assert run.wait(PATIENCE) == 130
    eventually(lambda: not is_running(cluster, box, "yes stuck"), "the end of yes")


def test_json_is_still_printed_after_hanging_up(cluster, box):
    line = "trap '' TERM; echo so far; sleep 306"
    with cluster.spawn("run", "--name", box, "--json", "--cmd", line) as run:
        eventually(lambda: is_running(cluster, box, "sleep 306"), "the sleep")
        run.terminate()
        reply = json.load(run.stdout)
    assert (run.returncode, reply["exit_code"], reply["stdout"]) == (143, 143, "so far\n")


def test_nohup_shields_the_command(cluster, box):
    def ignore_hup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with cluster.spawn("run", "--name", box, "--cmd", "echo; cat", preexec_fn=ignore_hup) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGHUP)
        assert (run.communicate(b"alive", PATIENCE)[0], run.returncode) == (b"alive", 0)


def test_destroying_the_sandbox_ends_its_command_with_an_error(cluster, name):
    with cluster.spawn("run", "--name", name, "--cmd", "echo; sleep 999") as run:
        run.stdout.readline()
        cluster.ok("destroy", "--name", name)
        assert run.wait(PATIENCE) == 125
        assert run.stderr.read().startswith(b"paddock: ")
