"""create, list, inspect and destroy, and which sandbox a run gets."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import assert_refused, eventually
from terminal import Terminal


def ids(cluster):
    return [sandbox["id"] for sandbox in cluster.json("list")]


def test_a_sandbox_from_creation_to_destruction(cluster, name):
    sandbox = cluster.ok("create", "--name", name).removesuffix("\n")
    assert re.fullmatch("sb-[0-9a-f]{20}", sandbox)

    described = cluster.json("inspect", "--name", name)
    assert described == cluster.json("inspect", sandbox)
    assert described in cluster.json("list")
    assert (described["state"], described["kind"]) == ("running", "persistent")
    defaults = {"template": "base", "cpus": 1, "memory_mib": 512, "disk_mib": 4096}
    assert defaults.items() <= described["settings"].items()
    assert re.search(rf"^{sandbox} +{name} +persistent +running", cluster.ok("list"), re.M)
    assert re.search(r"^Memory: +512 MiB$", cluster.ok("inspect", sandbox), re.M)
    assert cluster.ok("run", sandbox, "--", "echo", "by id") == "by id\n"

    assert cluster.ok("destroy", "--name", name) == f"{sandbox}\n"
    assert sandbox not in ids(cluster)
    assert_refused(cluster.cli("inspect", "--name", name), name)
    assert_refused(cluster.cli("destroy", sandbox), sandbox)
    assert_refused(cluster.cli("run", sandbox, "--", "true"), sandbox)


def test_a_sandbox_needs_no_name(cluster):
    created = cluster.json("create")
    assert created["name"] == ""
    assert cluster.json("destroy", created["id"]) == {"id": created["id"]}


def test_a_name_is_taken_once(cluster, box):
    assert_refused(cluster.cli("create", "--name", box), box)


@pytest.mark.parametrize("bad", ["a b", "a/b", "-a", "x" * 64, "sb-" + "0" * 20, "\x1b[2J"])
def test_a_bad_name_is_refused(cluster, bad):
    result = cluster.cli("create", "--name", bad)
    assert_refused(result, "name")
    assert b"\x1b" not in result.stderr


def test_sizes_reach_the_guest(cluster, name):
    sizes = ["--cpus", "2", "--memory", "1GiB", "--disk", "0.5g", "--template", "base"]
    settings = cluster.json("create", "--name", name, *sizes)["settings"]
    assert (settings["cpus"], settings["memory_mib"], settings["disk_mib"]) == (2, 1024, 512)
    line = "nproc; free -m | awk '/Mem/ {print $2}'; df -m --output=size . | tail -1"
    cpus, memory, disk = map(int, cluster.sh(name, line).split())
    assert cpus == 2
    assert 900 < memory <= 1024
    assert 400 < disk <= 512


def test_a_setting_that_differs_is_refused(cluster, box):
    for same in ("512", "512M", "512mb", "0.5GiB", "524288K"):
        cluster.sh(box, "true", "--memory", same)
    assert_refused(cluster.cli("run", "--name", box, "--memory", "1G", "--", "true"), "memory")
    assert_refused(cluster.cli("run", "--name", box, "--cpus", "0.5", "--", "true"), "cpus")


def test_the_command_beats_the_sandbox_which_beats_the_template(cluster, name):
    settings = ["--env", "LANG=sandbox", "--env", "B=sandbox", "--workdir", "/tmp/made/here"]
    cluster.ok("create", "--name", name, *settings)
    line = "echo $LANG $B $PWD"
    assert cluster.sh(name, line) == "sandbox sandbox /tmp/made/here\n"
    assert cluster.sh(name, line, "--env", "B=run", "--workdir", "..") == "sandbox run /tmp/made\n"
    assert cluster.sh(name, line) == "sandbox sandbox /tmp/made/here\n"


def test_text_from_the_server_cannot_drive_a_terminal(cluster, name):
    value = "\x1b]0;title\x07\x9b\nState: forged"
    cluster.ok("create", "--name", name, "--env", f"A={value}")
    assert "A=\\x1b]0;title\\x07\\x9b\\x0aState: forged\n" in cluster.ok("inspect", "--name", name)
    assert cluster.ok("inspect", "--name", name, "--json").isascii()
    assert cluster.json("inspect", "--name", name)["settings"]["env"] == {"A": value}


def test_create_and_inspect_explain(cluster, name):
    created = cluster.cli("create", "--name", name, "--explain")
    assert re.fullmatch(rb"sb-\w+\n", created.stdout)
    assert b"Accelerator:" in created.stderr
    assert "Accelerator:" in cluster.ok("inspect", "--name", name, "--explain")
    assert cluster.json("inspect", "--name", name, "--explain")["isolation"]["node"] == "node1"
    assert "isolation" not in cluster.json("inspect", "--name", name)


def test_a_name_is_created_once_and_reached_each_time(cluster, name):
    def run(number):
        return cluster.json("run", "--name", name, "--cmd", f"touch {number}")

    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(run, range(4)))
    assert len({each["sandbox"]["id"] for each in runs}) == 1
    assert sum(each["created"] for each in runs) == 1
    assert cluster.sh(name, "ls").split() == ["0", "1", "2", "3"]


def test_a_plain_run_keeps_a_sandbox_for_each_folder_and_setting(cluster, tmp_path):
    def sandbox_for(folder, *options):
        result = cluster.json("run", *options, "--", "true", cwd=tmp_path / folder)
        assert result["sandbox"]["kind"] == "session"
        return result["sandbox"]["id"]

    (tmp_path / "a").mkdir()
    (tmp_path / "b").mkdir()
    (tmp_path / "link").symlink_to("a")
    first = sandbox_for("a")
    assert sandbox_for("a", "--env", "A=1", "--workdir", "/", "--timeout", "9") == first
    assert sandbox_for("link") == first
    distinct = {first, sandbox_for("b"), sandbox_for("a", "--disk", "1G")}
    assert len(distinct) == 3
    for sandbox in distinct:
        cluster.ok("destroy", sandbox)
    again = sandbox_for("a")
    assert again != first
    cluster.ok("destroy", again)


def test_only_a_terminal_is_told_of_creation_and_reuse(cluster, name, tmp_path):
    for news in ("created", "reused"):
        with Terminal(cluster, cwd=tmp_path) as terminal:
            terminal.type(f"paddock run -- true; paddock run --name {name} -- true\n")
            sandbox = terminal.expect(rf"paddock: {news} sandbox (sb-\w+) for this folder")[1]
            terminal.expect(f"paddock: {news} sandbox {name}")
    assert cluster.cli("run", "--", "true", cwd=tmp_path).stderr == b""
    cluster.ok("destroy", sandbox)


def test_an_ephemeral_sandbox_is_fresh_and_ends_with_its_command(cluster):
    for _ in range(2):
        result = cluster.json("run", "--ephemeral", "--cmd", "ls; touch left")
        assert (result["stdout"], result["sandbox"]["kind"]) == ("", "ephemeral")
        eventually(lambda: result["sandbox"]["id"] not in ids(cluster), "its end")


def test_an_ephemeral_sandbox_ends_when_its_client_is_killed(cluster):
    before = set(ids(cluster))
    with cluster.spawn("run", "--ephemeral", "--timeout", "0", "--cmd", "echo; sleep 999") as run:
        run.stdout.readline()
        (sandbox,) = set(ids(cluster)) - before
        run.kill()
    eventually(lambda: sandbox not in ids(cluster), "its end")


@pytest.mark.parametrize(
    "options, part",
    [
        (["--template", "nonesuch"], "nonesuch"),
        (["--memory", "1M"], "memory"),
        (["--memory", "100T"], "memory"),
        (["--disk", "1000T"], "disk"),
        (["--cpus", "5000"], "cpus"),
    ],
)
def test_a_sandbox_that_cannot_be_is_refused(cluster, name, options, part):
    assert_refused(cluster.cli("create", "--name", name, *options), part)
    assert_refused(cluster.cli("run", "--name", name, *options, "--", "true"), part)
    assert name not in [sandbox["name"] for sandbox in cluster.json("list")]


@pytest.mark.parametrize("args", [["list"], ["create"], ["run", "--", "true"]])
def test_a_bad_key_is_refused(cluster, args):
    assert_refused(cluster.cli(*args, env={"PADDOCK_TOKEN": "pdk_" + "0" * 48}), "key")


def test_a_full_node_refuses_until_there_is_room(new_cluster):
    small = new_cluster("--memory", "1300M")
    small.ok("create", "--name", "a")
    small.ok("create", "--name", "b")
    assert_refused(small.cli("create", "--name", "c"), "memory")
    assert_refused(small.cli("run", "--ephemeral", "--", "true"), "memory")
    small.ok("destroy", "--name", "a")
    assert small.sh("c", "echo room") == "room\n"
