"""A sandbox's files, through the API, `run --write --read`, `file` and `cp`."""

import base64
import json
import os
import random
import signal

import pytest

from harness import assert_refused, eventually, finish, read_line
from outside import Client, fetch
from terminal import Terminal

KIB = 1 << 10


@pytest.fixture
def folder(cluster, box, request):
    """A path in the shared sandbox that nothing has yet."""
    return f"/tmp/{request.node.name[-40:]}"


@pytest.fixture(scope="module")
def api(cluster):
    return Client(cluster.url, cluster.token)


def test_curl_is_enough_for_a_small_file(cluster, box, folder):
    url, key = f"{cluster.url}/paddock.v1.FileService", f"Authorization: Bearer {cluster.token}"

    def call(method, **body):
        body = json.dumps({"sandbox": box, "path": f"{folder}/é.txt"} | body)
        reply = fetch(f"{url}/{method}", "-H", key, "--json", body)
        return reply.status, json.loads(reply.body)

    assert call("ReadFile")[0] == 404
    assert call("WriteFile", text="one\n", mode=0o600)[1]["uid"] == 1000
    assert call("WriteFile", text="two\n", append=True)[1]["size"] == "8"
    assert call("ReadFile")[1]["text"] == "one\ntwo\n"
    assert call("ReadFile", offset=4, length=2)[1]["text"] == "tw"
    assert call("WriteFile", data="AP8=")[1]["mode"] == 0o600
    assert call("ReadFile")[1]["data"] == "AP8="
    assert call("ReadFile", path=folder)[0] == 400
    assert call("ReadFile", path="/etc/shadow")[0] == 403


def test_run_writes_before_the_command_and_reads_after_it(cluster, box, folder):
    out = "/mnt/user-data/outputs/made"
    line = f"cat a/b/c.txt >{out}; touch a/b/d && rm -r a"
    assert cluster.sh(box, line, "--write", "a/b/c.txt=x=1", "--read", out) == "x=1"

    options = "--json", "--workdir", "/tmp", "--read", "absent", "--read", out
    result = cluster.cli("run", "--name", box, *options, "--cmd", "echo kept")
    reply = json.loads(result.stdout)
    assert (result.returncode, reply["exit_code"], reply["stdout"]) == (125, 0, "kept\n")
    assert "/tmp/absent: No such file" in reply["files"][0]["error"]
    assert reply["files"][1]["text"] == "x=1"

    run = "run", "--name", box, "--cmd", "echo ran"
    assert_refused(cluster.cli(*run, "--write", "/etc/x=1"), "not run", "Permission denied")
    assert_refused(cluster.cli(*run, "--write", "x"), "PATH=CONTENT")
    assert_refused(cluster.cli(*run, "--read", "x", "--detach"), "detach")


def test_a_write_has_the_users_rights_and_keeps_mode_owner_and_link(cluster, box, folder):
    def write(path, *options):
        return cluster.cli("file", "write", f"{box}:{folder}/{path}", *options, input=b"new\n")

    cluster.sh(
        box,
        f"mkdir {folder}; cd {folder}; touch f locked; chmod 750 f; chmod 444 locked;"
        "ln -s f link; mkfifo pipe",
    )
    assert write("link", "--user", "root").returncode == 0
    assert write("link", "--append").returncode == 0
    assert write("roots/f", "--user", "root", "--mode", "600").returncode == 0
    assert_refused(write("roots/g"), "Permission denied")
    assert_refused(write("locked"), "Permission denied")
    assert_refused(write("pipe"), "cannot write")
    assert_refused(write("f", "--user", "nobody-here"), "nobody-here")
    assert_refused(cluster.cli("file", "read", f"{box}:{folder}/pipe"), "pipe")
    # The guest's own descriptors are not the user's to borrow.
    assert_refused(cluster.cli("file", "list", f"{box}:/proc/self/root/"), "link")
    assert cluster.sh(box, f"cd {folder}; cat link; stat -c '%U %a %F' f link roots roots/f") == (
        "new\nnew\nuser 750 regular file\nuser 777 symbolic link\nroot 755 directory\n"
        "root 600 regular file\n"
    )


def test_make_list_move_and_remove(cluster, api, box, folder):
    def file(command, path, *args):
        return cluster.cli("file", command, f"{box}:{folder}{path}", *args)

    assert file("mkdir", "/a/b").returncode == file("mkdir", "/a/b").returncode == 0
    cluster.sh(box, f"cd {folder}/a; touch 1 2 3; ln -s /etc link")
    listed = json.loads(file("list", "/a", "--json").stdout)
    assert [(entry["name"], entry["type"]) for entry in listed][2:] == [
        ("3", "file"),
        ("b", "folder"),
        ("link", "link"),
    ]
    page, names = {"nextPageToken": ""}, []
    while "nextPageToken" in page:
        where = {"sandbox": box, "path": f"{folder}/a", "pageToken": page["nextPageToken"]}
        page = api("ListFiles", pageSize=2, **where)
        names += [entry["name"] for entry in page["files"]]
    assert sorted(names) == [entry["name"] for entry in listed]
    assert b"link -> /etc" in file("stat", "/a/link").stdout
    assert json.loads(file("stat", "/a/link", "--follow", "--json").stdout)["type"] == "folder"

    assert_refused(file("move", "/a/1", f"{folder}/a/2"), "exists")
    assert file("move", "/a/1", f"{folder}/a/2", "--replace").returncode == 0
    assert file("move", "/a", f"{box}:{folder}/c/d").returncode == 0
    assert_refused(file("remove", "/c"), "not empty")
    assert_refused(cluster.cli("file", "remove", f"{box}:", "--recursive"), "empty")
    assert file("remove", "/c", "--recursive", "--user", "root").returncode == 0
    assert cluster.sh(box, f"ls -A {folder}; ls /etc/passwd") == "/etc/passwd\n"


def test_a_watch_follows_new_folders_and_ends_with_its_own(cluster, box, folder):
    def until(last):
        lines = []
        while lines[-1:] != [last]:
            lines.append(" ".join(read_line(watch.stdout).split()))
            assert lines[-1], lines
        return lines

    cluster.ok("file", "mkdir", f"{box}:{folder}")
    with cluster.spawn("file", "watch", f"{box}:{folder}", "--recursive", bufsize=0) as watch:
        try:
            assert "watching" in read_line(watch.stderr)
            cluster.sh(box, f"mkdir -p {folder}/a/b")
            assert until("created a/b/")[0] == "created a/"
            cluster.ok("file", "move", f"{box}:{folder}/a", f"{folder}/c")
            assert until("moved-to c/")[-2] == "moved-from a/"
            cluster.ok("file", "write", f"{box}:{folder}/c/b/f", input=b"x")
            assert until("written c/b/f") == ["written c/b/f"]
            cluster.ok("file", "remove", f"{box}:{folder}", "--recursive")
            until("removed c/")
            assert b"was moved or removed" in finish(watch).stderr
        finally:
            watch.kill()


def test_a_tree_keeps_its_modes_and_links_both_ways(cluster, box, folder, tmp_path):
    script = """
        mkdir -p tree/d/empty; cd tree; echo 'echo ran' >run; chmod 755 run; echo x >$'d/\\xe9'
        ln -s d to-folder; ln -s nowhere dangling
        git init -q --template=; git add .; git -c user.name=a -c user.email=a@b commit -qm a
        chmod 500 d/empty"""
    assert cluster.shell(script, cwd=tmp_path).returncode == 0
    copied = cluster.json("cp", tmp_path / "tree", f"{box}:{folder}/")
    assert copied["path"] == f"{folder}/tree"
    line = f"cd {folder}/tree; git status --short; ./run; find . ! -user user"
    assert cluster.sh(box, line) == "ran\n"

    back = cluster.cli("cp", f"{box}:{folder}/tree", tmp_path / "back")
    assert (back.returncode, back.stderr.count(b"left out .git")) == (0, 1)
    assert not (tmp_path / "back/.git").exists()
    cluster.ok("cp", f"{box}:{folder}/tree/.git", tmp_path / "back")
    assert (tmp_path / "back/.git/HEAD").exists()
    cluster.ok("cp", f"{box}:{folder}/tree/d/.", tmp_path / "back/d")
    describe = "find . -path ./.git -prune -o -printf '%p %y %m %l\\n' -type f -printf '%T@\\n'"
    script = f"diff <(cd tree; {describe} | sort) <(cd back; {describe} | sort)"
    assert cluster.shell(script, cwd=tmp_path).stdout == b""


def test_each_size_comes_back_whole(cluster, api, box, folder, tmp_path):
    sizes = 0, 20_000, 128 * KIB + 1, 1024 * KIB, 4096 * KIB + 1
    sent = {str(size): random.Random(size).randbytes(size) for size in sizes}
    (tmp_path / "in").mkdir()
    for name, data in sent.items():
        (tmp_path / "in" / name).write_bytes(data)
    assert cluster.json("cp", tmp_path / "in", f"{box}:{folder}")["bytes"] == sum(sizes)
    with Terminal(cluster) as terminal:
        terminal.type(f"paddock cp {box}:{folder} {tmp_path}/out\n")
        terminal.expect(rf"\] \d+/{sum(sizes) // KIB} KiB, copying")
        assert terminal.status() == 0
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == sent

    middle, large = (f"{folder}/{size}" for size in (sizes[2], sizes[4]))
    reply = api("ReadFile", sandbox=box, path=middle)
    assert base64.b64decode(reply["data"]) == sent[str(sizes[2])]
    code, message = api.outcome("ReadFile", sandbox=box, path=large)
    assert (code, "over 4 MiB" in message) == ("RESOURCE_EXHAUSTED", True)
    part = cluster.cli("file", "read", f"{box}:{large}", "--offset", "3000001")
    assert part.stdout == sent[str(sizes[4])][3000001:]


def test_a_write_that_is_cut_off_leaves_the_old_file_and_nothing_else(cluster, box, folder):
    def names():
        return [entry["name"] for entry in cluster.json("file", "list", f"{box}:{folder}")]

    cluster.ok("cp", "-", f"{box}:{folder}/f", input=b"old")
    with cluster.spawn("cp", "-", f"{box}:{folder}/f") as writer:
        writer.stdin.write(bytes(1500 * KIB))
        writer.stdin.flush()
        eventually(lambda: len(names()) == 2, "the write to start")
        writer.send_signal(signal.SIGKILL)
        writer.wait()
    eventually(lambda: names() == ["f"], "the unfinished file to go")
    assert cluster.ok("cp", f"{box}:{folder}/f", "-") == "old"


def test_a_link_is_resolved_in_the_guest_alone(cluster, box, folder, tmp_path):
    marker = tmp_path / "marker"
    marker.write_text("host")
    cluster.sh(box, f"mkdir {folder}; ln -s {marker} {folder}/link")
    assert_refused(cluster.cli("file", "read", f"{box}:{folder}/link"), "No such file")
    cluster.ok("file", "write", f"{box}:{folder}/link", "--user", "root", input=b"guest")
    assert cluster.ok("file", "read", f"{box}:{marker}") == "guest"

    cluster.ok("cp", f"{box}:{folder}", tmp_path / "out")
    assert os.readlink(tmp_path / "out/link") == str(marker)
    assert_refused(cluster.cli("cp", f"{box}:{folder}/link", tmp_path / "out"), "a link")
    assert marker.read_text() == "host"


@pytest.mark.parametrize(
    "args, part",
    [
        (["cp", "a"], "a source and a destination"),
        (["cp", "a", "./b:c"], "exactly one"),
        (["cp", "a:b", "c:d"], "exactly one"),
        (["file", "read", "path"], "NAME:PATH"),
        (["file", "write", "a:b", "--mode", "rwx"], "octal"),
        (["sync", "--workspace", "/nowhere"], "No such file"),
    ],
)
def test_mistakes(no_cluster, args, part):
    assert_refused(no_cluster.cli(*args), part)
