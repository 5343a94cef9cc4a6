"""The rest of a rogue guest's lies: through each front end, and those that take minutes."""

import contextlib
import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from agentbox import Agentbox
from harness import PATIENCE, assert_refused, eventually, finish
from rogue import rogue_cluster
from siege import envelope, headers_for

ANY_METHOD = "nothing garbage empty absurd reset bad_key rate_limit stale_route".split()
FILES = ("StatFile ListFiles MakeFolder MoveFile RemoveFile WriteFile DownloadFiles UploadFiles "
         "ScanFolders WatchFiles CreateWatcher PollWatcher RemoveWatcher").split()
OTHERS = "Exec Collect Steer Evaluate ListContexts ConnectPort Measure".split()


@pytest.fixture(scope="module")
def rogue():
    with rogue_cluster() as made:
        yield made


@pytest.mark.parametrize("lie", ["huge_frame", "huge_credit", "own_call", "no_credit"])
def test_a_breach_stops_the_guest_and_it_boots_again(rogue, lie):
    with rogue.liar() as name:
        rogue.sh(name, "echo kept >file; sync")
        # Its output is not read meanwhile, so the guest gets no more credit.
        with rogue.spawn("run", "--name", name, "--cmd", f"lie {lie}") as command:
            eventually(lambda: rogue.state(name) == "stopped", "the guest to be stopped")
            result = finish(command)
        assert result.returncode == 125 and b"broke the rules" in result.stderr
        if lie == "no_credit":
            assert rogue.sh(name, "cat file") == "kept\n"


@pytest.mark.parametrize("lie", ANY_METHOD)
def test_the_cli_survives_any_reply(rogue, lie, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/file").write_text("mine")
    with rogue.liar() as name:
        rogue.arm(name, lie, *FILES, *OTHERS)
        there = f"{name}:file"
        for words in [
            *(["file", verb, there] for verb in "read write stat mkdir remove watch".split()),
            # An absurd page always has a next one, and that has a test of its own.
            *([] if lie == "absurd" else [["file", "list", there]]),
            ["file", "stat", there, "--json"], ["file", "move", there, "other"],
            ["cp", there, tmp_path / "out"], ["cp", tmp_path / "in", there],
            ["run", "--name", name, "--workspace", tmp_path / "in", "--", "true"],
            ["run", "--name", name, "--write", "a=b", "--", "true"],
            ["run", "--name", name, "--detach", "--", "true"],
            ["code", "run", "--name", name, "--cmd", "1"], ["code", "list", "--name", name],
            ["metrics", "--name", name], ["ps", "--name", name],
        ]:
            result = rogue.cli(*words)
            assert result.returncode in (0, 125), words
            assert result.returncode == 0 or b"paddock: " in result.stderr, words
            # A file's content is printed as it is.
            assert b"\x1b" not in result.stderr + (b"" if "read" in words else result.stdout), words
            assert b"CRITICAL" not in result.stderr, words
    assert [path.name for path in (tmp_path / "in").iterdir()] == ["file"]


def ask(cluster, method, path, headers, body=None):
    """The status and the body; for an answer that is broken off, 0."""
    connection = http.client.HTTPConnection(urlsplit(cluster.url).netloc, timeout=PATIENCE)
    with contextlib.closing(connection):
        connection.request(method, path, body, headers)
        try:
            response = connection.getresponse()
            return response.status, response.read()
        except (http.client.IncompleteRead, ConnectionError):
            return 0, b""


@contextlib.contextmanager
def e2b_liar(rogue):
    """Its id in Paddock, and the headers for its envd."""
    key = {"x-api-key": rogue.json("env", "--e2b")["E2B_API_KEY"]}
    handle = json.loads(ask(rogue, "POST", "/v2/sandboxes", key, '{"templateID": "base"}')[1])
    try:
        yield "sb-" + handle["sandboxID"][-20:], headers_for(handle)
        rogue.check_neighbour()
    finally:
        assert ask(rogue, "DELETE", f"/sandboxes/{handle['sandboxID']}", key)[0] == 204


@pytest.mark.parametrize("lie", ANY_METHOD)
def test_the_front_ends_survive_any_reply(rogue, lie):
    with e2b_liar(rogue) as (sandbox, headers):
        rogue.ok("run", sandbox, "--cmd", " ".join(["lie", lie, *FILES, *OTHERS]))
        unary = headers | {"content-type": "application/json"}
        stream = headers | {"content-type": "application/connect+json"}
        paths = json.dumps({"path": "/a", "source": "/a", "destination": "/b", "depth": 2}).encode()
        for call in [
            *(("POST", f"/filesystem.Filesystem/{method}", unary, paths)
              for method in "Stat MakeDir Move ListDir Remove CreateWatcher".split()),
            ("POST", "/filesystem.Filesystem/GetWatcherEvents", unary, b'{"watcherId": "a"}'),
            ("POST", "/filesystem.Filesystem/WatchDir", stream, envelope(paths)),
            ("POST", "/process.Process/Start", stream, envelope(b'{"process": {"cmd": "true"}}')),
            ("GET", "/files?path=/a", headers),
            ("POST", "/files?path=/a", headers | {"content-type": "application/octet-stream"}, "x"),
            ("POST", "/execute", unary | {"e2b-sandbox-port": "49999"}, b'{"code": "1"}'),
            ("GET", "/contexts", headers | {"e2b-sandbox-port": "49999"}),
            ("GET", "/", headers | {"e2b-sandbox-port": "8000"}),
        ]:
            status, body = ask(rogue, *call)
            # Each would make a client give up its key, or repeat what may have been done.
            assert status != 401 and b'"rate limit' not in body, call

    with rogue.liar() as name:
        rogue.arm(name, lie, *FILES, *OTHERS)
        headers = {"authorization": f"Bearer {rogue.token}", "content-type": "application/json"}
        for tool, arguments in [
            ("run_command", {"command": "true"}), ("run_code", {"code": "1"}),
            ("read_file", {"path": "a"}), ("write_file", {"path": "a", "content": "b"}),
            ("list_files", {}),
        ]:
            params = {"name": tool, "arguments": arguments}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            status, body = ask(rogue, "POST", f"/mcp?name={name}", headers, json.dumps(message))
            assert status == 200 and b'"result"' in body, tool

    box = Agentbox(rogue.url, rogue.token)
    session = box.create()
    box.sh(session, " ".join(["lie", lie, *FILES, *OTHERS]))
    assert box("Exec", session_id=session, command="true").exit_code != 0
    assert not box("ReadFile", session_id=session, path="/workspace/a").success
    assert box.destroy(session)


def test_listings_and_downloads_without_end_are_cut(rogue, tmp_path):
    with rogue.liar() as name:
        rogue.arm(name, "endless_pages", "ListFiles")
        assert_refused(rogue.cli("file", "list", f"{name}:."), "too long to list")
        rogue.arm(name, "endless_tree", "DownloadFiles")
        assert_refused(rogue.cli("cp", f"{name}:.", tmp_path), "8192 MiB", "more than its disks")
        rogue.arm(name, "endless_file", "DownloadFiles")
        read = rogue.cli("run", "--name", name, "--read", "file", "--", "true")
        assert_refused(read, "over 4 MiB")
        rogue.arm(name, "chatter", "StatFile")
        assert_refused(rogue.cli("file", "stat", f"{name}:."), "malformed")
    with e2b_liar(rogue) as (sandbox, headers):
        rogue.ok("run", sandbox, "--cmd", "lie endless_pages ListFiles")
        status, body = ask(rogue, "POST", "/filesystem.Filesystem/ListDir",
                           headers | {"content-type": "application/json"}, '{"path": "/"}')
        assert status == 400 and b"list a smaller folder" in body


def deaf_to_a_timeout(rogue, lie):
    with rogue.liar() as name:
        assert rogue.lie(name, lie, "--timeout", "1").returncode == 124
        eventually(lambda: rogue.state(name) == "stopped", "the guest to be stopped")


def deaf_to_a_cancel(rogue):
    with rogue.liar() as name:
        process = rogue.ok("run", "--name", name, "--detach", "--", "sleep", "1000").strip()
        rogue.arm(name, "deafness", "Steer")
        rogue.ok("cancel", process)
        assert rogue.cli("wait", process).returncode != 0
        eventually(lambda: rogue.state(name) == "stopped", "the guest to be stopped")


def silent_in_a_capture(rogue, method):
    with rogue.liar() as name:
        rogue.sh(name, "echo kept >file; sync")
        rogue.arm(name, "silence", method)
        rogue.ok("snapshot", "create", "--name", name, timeout=3 * PATIENCE)
        assert rogue.ok("file", "read", f"{name}:file") == "kept\n"


def silent_in_a_file_call(rogue):
    with rogue.liar() as name:
        rogue.arm(name, "silence", "WriteFile", "StatFile")
        waiting = rogue.spawn("file", "stat", f"{name}:.")
        written = rogue.cli("run", "--name", name, "--write", "a=b", "--", "true")
        assert_refused(written, "not run", "did not answer", "destroy the sandbox")
    assert_refused(finish(waiting), "destroyed")


def silent_to_a_claim(rogue):
    with rogue.liar() as name:
        rogue.arm(name, "silence", "Reclaim")
        forked = rogue.cli("fork", "--name", name, "--count", "1", timeout=5 * PATIENCE)
        assert_refused(forked, "did not answer")


def test_a_guest_that_stalls_holds_up_nothing_else(rogue):
    """They only wait, so they do that together."""
    stalls = [
        (silent_to_a_claim,), (silent_in_a_file_call,), (deaf_to_a_cancel,),
        *((deaf_to_a_timeout, lie) for lie in ("deafness", "half_frame")),
        *((silent_in_a_capture, one) for one in ("Flush", "HoldProcesses", "ReleaseProcesses")),
    ]
    with ThreadPoolExecutor(len(stalls)) as pool:
        for stall in [pool.submit(story, rogue, *more) for story, *more in stalls]:
            stall.result()
