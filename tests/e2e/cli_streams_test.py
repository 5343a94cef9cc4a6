"""Standard input, output and error: exact bytes, through descriptors of every kind."""

import os
import random
import re
import socket
import time
from pathlib import Path

from harness import PATIENCE, eventually
from terminal import Terminal

MIB = 1 << 20


def noise(size):
    return random.Random(1).randbytes(size)


def test_every_byte_passes_unchanged_and_the_streams_stay_apart(cluster, box):
    data = bytes(range(256)) * 3
    line = "cat >/tmp/all; cat /tmp/all; tail -c 300 /tmp/all >&2"
    result = cluster.cli("run", "--name", box, "--cmd", line, input=data)
    assert (result.stdout, result.stderr) == (data, data[-300:])


def test_much_input_comes_back_whole(cluster, box):
    data = noise(64 * MIB)
    result = cluster.cli("run", "--name", box, "--timeout", "0", "--", "cat", input=data)
    assert result.returncode == 0
    assert (result.stdout == data) is True


def test_much_input_that_nothing_reads_does_no_harm(cluster, box):
    cluster.ok("run", "--name", box, "--", "true", input=bytes(64 * MIB))
    assert cluster.sh(box, "echo fine") == "fine\n"


def test_no_input_ends_at_once(cluster, box):
    assert cluster.sh(box, "cat") == ""
    assert cluster.sh(box, "cat", input=b"") == ""


def test_input_that_is_held_open_does_not_hold_the_command(cluster, box):
    with cluster.spawn("run", "--name", box, "--", "echo", "hi") as run:
        assert (run.wait(PATIENCE), run.stdout.read()) == (0, b"hi\n")


def test_input_and_output_flow_while_the_command_runs(cluster, box):
    with cluster.spawn("run", "--name", box, "--", "cat", bufsize=0) as run:
        for line in (b"one\n", b"two\n"):
            run.stdin.write(line)
            assert run.stdout.readline() == line
    assert run.returncode == 0


def test_a_slow_reader_gets_everything(cluster, box):
    line = r"head -c 20000000 /dev/zero | tr '\0' x"
    with cluster.spawn("run", "--name", box, "--timeout", "0", "--cmd", line) as run:
        count = 0
        while chunk := run.stdout.read(MIB):
            count += chunk.count(b"x")
            time.sleep(0.05)
    assert (count, run.returncode) == (20_000_000, 0)


def test_memory_stays_flat_under_endless_input_and_output(cluster, box):
    with open("/dev/zero") as endless:
        with cluster.spawn("run", "--name", box, "--", "cat", stdin=endless) as run:
            for _ in range(48):
                assert len(run.stdout.read(MIB)) == MIB
            time.sleep(1)
            peak_kib = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text())
            run.kill()
    assert int(peak_kib[1]) < 24 * 1024


def test_regular_files(cluster, box, tmp_path):
    data = noise(MIB + 1)
    (tmp_path / "in").write_bytes(data)
    (tmp_path / "out").write_bytes(b"kept")
    line = f"paddock run --name {box} --cmd 'cat; echo e >&2' <in >>out 2>err"
    assert cluster.shell(line, cwd=tmp_path).returncode == 0
    assert (tmp_path / "out").read_bytes() == b"kept" + data
    assert (tmp_path / "err").read_bytes() == b"e\n"


def test_one_socket_for_all_three(cluster, box):
    ours, theirs = socket.socketpair()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with ours, cluster.spawn("run", "--name", box, "--", "tac", **streams):
        theirs.close()
        ours.sendall(b"1\n2\n")
        ours.shutdown(socket.SHUT_WR)
        assert ours.makefile("rb").read() == b"2\n1\n"


def test_closed_descriptors_act_as_dev_null(cluster, box):
    run = f"paddock run --name {box} --cmd 'cat; echo out; echo err >&2; exit 3'"
    assert cluster.shell(f"{run} <&- >&- 2>&-").returncode == 3
    assert cluster.shell(f"{run} 0>/dev/null").stdout == b"out\n"


def test_the_flags_of_shared_descriptors_are_left_alone(cluster, box):
    for blocking in (True, False):
        (stdin, feed), (drain, stdout) = os.pipe(), os.pipe()
        os.set_blocking(stdin, blocking)
        os.set_blocking(stdout, blocking)
        line = f"head -c {MIB} /dev/zero; cat"
        with cluster.spawn("run", "--name", box, "--cmd", line, stdin=stdin, stdout=stdout) as run:
            with open(drain, "rb") as output:
                assert output.read(MIB) == bytes(MIB)
                assert os.get_blocking(stdin) == os.get_blocking(stdout) == blocking
                os.close(feed)
        assert run.returncode == 0
        os.close(stdin)
        os.close(stdout)


def test_a_reader_that_leaves_ends_the_command(cluster, box):
    line = f"paddock run --name {box} --timeout 0 -- yes left | head -1; echo ${{PIPESTATUS[0]}}"
    result = cluster.shell(line)
    assert (result.stdout, result.stderr) == (b"left\n141\n", b"")
    eventually(lambda: cluster.sh(box, "pgrep -fx 'yes left' | wc -l") == "0\n", "the end of yes")


def test_streams_that_fail_are_reported(cluster, box):
    full = cluster.shell(f"paddock run --name {box} -- echo hi >/dev/full")
    assert (full.returncode, b"standard output: No space left" in full.stderr) == (125, True)
    folder = cluster.shell(f"paddock run --name {box} -- cat </")
    assert (folder.returncode, b"standard input: Is a directory" in folder.stderr) == (125, True)


def test_a_terminal_gives_lines_and_its_end(cluster, box):
    with Terminal(cluster) as terminal:
        terminal.type(f"paddock run --name {box} -- tr a-z A-Z\n")
        terminal.expect("reused sandbox")
        terminal.type("quiet\n\x04")
        terminal.expect("QUIET")
        assert terminal.status() == 0


def test_a_background_job_is_not_stopped_by_typing(cluster, box):
    with Terminal(cluster) as terminal:
        line = "echo $((6 * 7)); sleep 1; exit 5"
        terminal.type(f"paddock run --name {box} --cmd '{line}' & wait $!; echo status=$?\n")
        terminal.expect("42\r\n")
        terminal.type("echo typed $((1 + 1))\n")
        assert terminal.expect(r"status=(\d+)")[1] == "5"
        terminal.expect("typed 2")
