"""--workspace and `sync`, as far as they need a real guest."""

import json
import signal

from harness import assert_refused, finish, read_line
from terminal import Terminal


def tree(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_a_sandbox_created_with_a_workspace_syncs_on_each_run(cluster, name, tmp_path):
    (tmp_path / ".gitignore").write_text("*.log\n")
    (tmp_path / "secret.log").write_text("mine")
    (tmp_path / "old").write_text("old")
    cluster.ok("create", "--name", name, "--workspace", tmp_path)
    assert cluster.ok("file", "read", f"{name}:old") == "old"

    (tmp_path / "new").write_text("new")
    line = "ls; mkdir d; cat new - >d/made; rm old; touch out.log; exit 3"
    result = cluster.cli("run", "--name", name, "--cmd", line, input=b" and stdin")
    assert (result.returncode, result.stdout) == (3, b"new\nold\n")
    assert result.stderr == b"paddock: ignored, and so left in the sandbox: out.log\n"
    expected = {".gitignore": "*.log\n", "secret.log": "mine", "new": "new"}
    assert tree(tmp_path) == expected | {"d/made": "new and stdin"}

    # A file that changes on both sides while the command runs.
    line = "echo theirs >new; echo ready; read go"
    with cluster.spawn("run", "--name", name, "--cmd", line, bufsize=0) as running:
        read_line(running.stdout)
        (tmp_path / "new").write_text("mine")
        running.stdin.write(b"\n")
        assert b"new changed on both sides: kept yours" in finish(running).stderr
    assert (tmp_path / "new").read_text() == "mine"
    assert (tmp_path / "new.paddock-conflict").read_text() == "theirs\n"

    with Terminal(cluster) as terminal:
        terminal.type(f"paddock shell --name {name} -- cp new typed\n")
        assert terminal.status() == 0
    assert (tmp_path / "typed").read_text() == "mine"

    # As after a rollback, the folder lacks the mark of the last sync.
    line = "cd /; sudo mv workspace was; sudo install -d -o user workspace"
    assert b"gone back in time" in cluster.cli("run", "--name", name, "--cmd", line).stderr
    assert cluster.sh(name, "cat typed") == (tmp_path / "typed").read_text() == "mine"

    other = cluster.cli("run", "--name", name, "--workspace", tmp_path / "d", "--", "true")
    assert_refused(other, "not run", f"workspace is {tmp_path}")


def test_sync_fetches_after_a_detach_or_a_disconnect(cluster, tmp_path):
    run = "run", "--workspace", tmp_path, "--cmd"
    started = cluster.cli(*run, "echo 1 >detached", "--detach", "--json")
    sandbox = json.loads(started.stdout)["sandbox"]["id"]
    try:
        assert f"paddock sync {sandbox}" in started.stderr.decode()
        cluster.ok("wait", json.loads(started.stdout)["process"])
        assert cluster.json("sync", cwd=tmp_path)["fetched"] == 1

        with cluster.spawn(*run, "echo 2 >cut; echo ready; sleep 100", bufsize=0) as running:
            read_line(running.stdout)
            running.send_signal(signal.SIGKILL)
        assert tree(tmp_path) == {"detached": "1\n"}
        assert cluster.ok("sync", sandbox).startswith("fetched 1,")

        late = cluster.cli(*run, "echo 3 >late; sleep 100", "--timeout", "4")
        assert late.returncode == 124
        cluster.ok("sync", sandbox)
        assert tree(tmp_path) == {"detached": "1\n", "cut": "2\n", "late": "3\n"}
    finally:
        cluster.ok("destroy", sandbox)


def test_an_ephemeral_sandbox_lasts_until_its_changes_are_fetched(cluster, tmp_path):
    (tmp_path / "in").write_text("text")
    run = "run", "--ephemeral", "--workspace", tmp_path, "--cmd", "cp in out"
    result = cluster.json(*run)
    assert (result["workspace"]["sent"], result["workspace"]["fetched"]) == (1, 1)
    assert tree(tmp_path) == {"in": "text", "out": "text"}
    assert_refused(cluster.cli("inspect", result["sandbox"]["id"]))
    assert_refused(cluster.cli(*run, "--detach"), "use --name")
