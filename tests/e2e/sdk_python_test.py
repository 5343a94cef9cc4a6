"""The Python SDK's three styles, against a real cluster."""

import asyncio
import io
import os
import random
import signal
import threading

import pytest

import paddock
from harness import PATIENCE, eventually
from python_sdk import Relay, environment_of

BLOB = random.Random(1).randbytes(5 << 20)
POLICY = """
name: careful
defaults: {max_cpu: 0.9}
tool_allowlist: [add, fail, shout]
rules:
  - name: no-sockets
    condition: {field: code, operator: contains, value: socket}
    action: deny
    message: sockets are not for agents
  - {name: only-ann, condition: {field: agent_id, operator: ne, value: ann}, action: deny}
  - {name: too-dear, condition: {field: cost, operator: gt, value: 9}, action: deny}
"""


@pytest.fixture
def client(cluster):
    with environment_of(cluster), paddock.Client() as made:
        yield made


@pytest.fixture
def shared(client, box, request):
    """The shared sandbox, in which `folder` is this test's own."""
    sandbox = client.get(box)
    sandbox.folder = sandbox.files.mkdir(f"/tmp/{request.node.name}").path
    yield sandbox
    sandbox.files.remove(sandbox.folder, recursive=True)


def test_exec_runs_code_in_a_guest_that_ends_with_it(tenant):
    with environment_of(tenant):
        assert paddock.is_enabled()
        code = "import os; print(os.environ['WORD']); open('mark', 'w'); [][0]"
        failed = paddock.sandbox.exec(code, env_vars={"WORD": "héllo"})
        assert (failed.ok, failed.exit_code, failed.output) == (False, 1, "héllo\n")
        assert "IndexError" in failed.stderr and failed.duration_ms > 0

        slow = asyncio.run(paddock.exec_async("ls; sleep 600", language="shell", timeout=0.5))
        assert (slow.exit_code, slow.timed_out, slow.stdout) == (124, True, "")
        with pytest.raises(paddock.InvalidArgumentError, match="language"):
            paddock.exec("STOP RUN", language="cobol")
    eventually(lambda: not tenant.names(), "the guests to end")
    with environment_of(tenant.with_key("--name", "reader", "--role", "read-only")):
        assert not paddock.is_enabled()


def test_a_command_has_its_input_output_and_status(shared):
    line = r"pwd; echo $A; cat; printf '\377' >&2; exit 3"
    result = shared.run(line, stdin="in", env={"A": "b c"}, workdir=shared.folder)
    assert (result.stdout, result.exit_code) == (f"{shared.folder}\nb c\nin", 3)
    assert (result.stderr, result.stderr_bytes) == ("\ufffd", b"\xff")
    with pytest.raises(paddock.CommandError, match="status 3") as raised:
        result.check()
    assert raised.value.result is result

    assert shared.run(["id", "-u"], user="root").check().stdout == "0\n"
    assert shared.run("stty size", terminal=(11, 22)).stdout == "11 22\r\n"
    assert shared.run(["cat"], stdin=BLOB[:3 << 19]).stdout_bytes == BLOB[:3 << 19]
    cut = shared.run(["seq", "9999"], max_output=4)
    assert (cut.stdout, cut.truncated, cut.ok) == ("1\n2\n", True, True)
    assert shared.run(["head", "-c", "2"], stdin=iter(lambda: b"y" * 4096, None)).stdout == "yy"

    def broken():
        yield b"half"
        raise KeyError("of the caller")

    with pytest.raises(KeyError, match="of the caller"):
        shared.run("cat >/dev/null && touch whole", stdin=broken(), workdir=shared.folder)
    assert not shared.files.exists(f"{shared.folder}/whole")


def test_output_streams_while_the_command_runs_and_hanging_up_kills_it(shared):
    heard, go_on = [], threading.Event()

    def answers():
        assert go_on.wait(PATIENCE)
        yield "go\n"

    line = r"printf 'a\303'; read word; printf '\251'; echo $word >&2"
    with shared.stream(line, stdin=answers(), on_stdout=heard.append) as execution:
        assert next(execution) == paddock.Output(1, b"a\xc3", "a")
        go_on.set()
        assert (execution.wait().stdout, execution.wait().stderr) == ("aé", "go\n")
    assert heard == ["a", "é"]

    with shared.stream("echo up; sleep 600") as execution:
        next(execution)
    assert execution.process.wait(PATIENCE).reason == "cancelled"
    with pytest.raises(paddock.CanceledError):
        execution.wait()


def test_a_started_process_is_fed_read_and_ended(client, shared):
    process = shared.start(["cat"], stdin="one\n", keep_stdin=True)
    assert process.id in [each.id for each in shared.processes()]
    with process.logs(follow=True) as logs:
        assert next(logs).data == b"one\n"
        assert (process.wait(0).state, process.wait(0.01).exit_code) == ("running", None)
        client.process(process.id).send(b"two\n", close=True)
        assert [chunk.data for chunk in logs] == [b"two\n"]
    assert process.wait().exit_code == 0
    assert b"".join(chunk.data for chunk in process.logs(tail=1)) == b"two\n"

    signalled, cancelled = shared.start(["sleep", "600"]), shared.start(["sleep", "600"])
    signalled.signal(signal.SIGKILL)
    cancelled.cancel()
    assert (signalled.wait().exit_code, cancelled.wait().reason) == (137, "cancelled")


def test_a_port_carries_a_request_before_its_server_has_said_anything(client, shared):
    serve = "$|=1; $s=IO::Socket::INET->new(LocalPort=>8123, Listen=>1); print 1; $c=$s->accept;"
    server = shared.start(["perl", "-MIO::Socket::INET", "-e", serve + "print $c uc <$c>"])
    with server.logs(follow=True) as logs:
        assert next(logs).data == b"1"
    with client.api.connect_port(sandbox=shared.id, port=8123) as link:
        link.send(paddock.pb.PortData(data=b"hello", end=True))
        assert b"".join(reply.data for reply in link) == b"HELLO"


def test_files_of_any_size_go_in_and_out(shared, tmp_path):
    files, top = shared.files, shared.folder
    with files.watch(top) as changes:
        files.write(f"{top}/a", "é", mode=0o600)
        assert next(changes).path == "a"
    files.write(f"{top}/a", io.BytesIO(b"\0more"), append=True)
    assert (files.read_text(f"{top}/a"), files.stat(f"{top}/a").mode) == ("é\0more", 0o600)

    assert not files.exists(f"{top}/a/below")
    files.write(f"{top}/deep/big", BLOB)
    assert files.read(f"{top}/deep/big") == BLOB
    assert files.read(f"{top}/deep/big", offset=7, length=5) == BLOB[7:12]
    with pytest.raises(paddock.ResourceExhaustedError, match="max_bytes"):
        files.read(f"{top}/deep/big", max_bytes=10)
    with pytest.raises(ZeroDivisionError):
        files.write(f"{top}/a", (bytes(1 // n) for n in (1, 0)))
    files.write(f"{top}/empty", iter([]))
    assert [files.read(f"{top}/{name}") for name in ("a", "empty")] == ["é\0more".encode(), b""]

    with pytest.raises(paddock.AlreadyExistsError):
        files.move(f"{top}/a", f"{top}/empty")
    with pytest.raises(paddock.FailedPreconditionError, match="folder"):
        files.read(top)
    with pytest.raises(paddock.PermissionDeniedError):
        files.write("/etc/refused", iter([BLOB]))
    files.remove(f"{top}/deep", recursive=True)
    with pytest.raises(paddock.NotFoundError):
        files.read(f"{top}/deep/big")

    (tmp_path / "in:put").write_text("local")
    assert files.as_user("root").upload(tmp_path / "in:put", top).files == 1
    assert [(it.name, it.uid == 0) for it in files.list(top)] == [
        ("a", False), ("empty", False), ("in:put", True)]


def test_trees_are_copied_with_no_program(client, shared, tmp_path):
    files, source, back = shared.files, tmp_path / "tree", tmp_path / "back"
    os.environ["PATH"] = "/nowhere"
    for folder in "sub/.git/hooks", "empty":
        (source / folder).mkdir(parents=True)
    (source / "sub/.git/hooks/post-merge").write_text("harm")
    (source / "sub/\udcff").write_bytes(BLOB[:1 << 20])
    (source / "run").touch(0o755)
    os.utime(source / "run", (0, 1000))
    (source / "link").symlink_to("/etc")
    os.mkfifo(source / "pipe")

    sent = files.upload(source, shared.folder)
    assert (sent.path, sent.files, sent.skipped) == (f"{shared.folder}/tree", 4, 1)
    fetched = files.download(sent.path, back)
    assert (fetched.files, fetched.skipped, os.listdir(back / "sub")) == (3, 1, ["\udcff"])
    assert sorted(os.listdir(back)) == ["empty", "link", "run", "sub"]
    assert (back / "sub/\udcff").read_bytes() == BLOB[:1 << 20]
    assert (os.readlink(back / "link"), os.access(back / "run", os.X_OK)) == ("/etc", True)
    files.download(f"{sent.path}/run", f"{back}/new/")
    assert (back / "new/run").stat().st_mtime == 1000

    with pytest.raises(paddock.ResourceExhaustedError, match="1000 bytes"):
        files.download(f"{sent.path}/sub/.", back / "empty", max_bytes=1000)
    assert os.listdir(back / "empty") == []
    with pytest.raises(paddock.TransferError, match="No such file"):
        files.upload(tmp_path / "absent")
    with pytest.raises(paddock.TransferError, match="PATH.*upload"):
        client.get(shared.id, workspace=source).sync()


def test_a_workspace_keeps_local_edits_and_takes_no_escapes(client, tmp_path):
    folder, outside = tmp_path / "project", tmp_path / "outside"
    for made in folder, outside:
        made.mkdir()
    (folder / "notes").write_text("first")
    (folder / ".gitignore").write_text("secret\n")
    (folder / "secret").write_text("stays here")

    with client.create(workspace=folder) as sandbox:
        line = f"ls; ln -s {outside} way; mkdir -p .git/hooks; touch .git/hooks/post-merge made"
        assert sandbox.run(line).stdout == "notes\n"
        assert sorted(os.listdir(folder)) == [".gitignore", "made", "notes", "secret", "way"]

        line = "rm way; mkdir way; touch way/escaped; echo theirs >notes; echo written"
        with pytest.warns(paddock.WorkspaceWarning, match="notes"):
            sandbox.run(line, on_stdout=lambda text: (folder / "notes").write_text("mine"))
        assert (folder / "notes.paddock-conflict").read_text() == "theirs\n"
        assert (sandbox.run("cat notes").stdout, os.listdir(outside)) == ("mine", [])

        sandbox.files.write("last", "fetched at the end")
        folder.rename(tmp_path / "moved")
        with pytest.raises(paddock.TransferError, match="is kept"):
            sandbox.destroy()
        (tmp_path / "moved").rename(folder)
    assert (folder / "last").read_text() == "fetched at the end"
    with pytest.raises(paddock.NotFoundError):
        sandbox.files.exists("last")


def test_a_sandbox_is_saved_forked_and_paused(tenant):
    with environment_of(tenant), paddock.Client() as client:
        with client.create("source", labels={"job": "a"}, env={"K": "v"}, idle_timeout=0) as source:
            with pytest.raises(paddock.AlreadyExistsError):
                client.create("source")
            source.files.write("state", "saved")
            saved = source.snapshot("kept", note="why")
            source.files.write("state", "later")
            with source.fork(labels={"job": "b"})[0] as copy:
                assert copy.run("echo $K; cat state").stdout == "v\nlater"
                assert [it.id for it in client.list(labels={"job": "b"})] == [copy.id]
            source.roll_back(saved)
            assert source.pause().state == "paused"
            with client.get("source") as same:
                assert same.files.read_text("state") == "saved"
            assert source.update(labels={"x": "y"}, remove_labels="job").labels == {"x": "y"}
            assert source.set_network(allow="a.test").allow == ["a.test"]
            assert source.metrics().memory_bytes == 512 << 20
        assert (client.list(), [it.note for it in client.snapshots()]) == ([], ["why"])
        client.delete_snapshot("kept")


def test_code_keeps_its_variables(shared):
    context, heard = shared.create_context(workdir=shared.folder), []
    first = shared.run_code("x = 6; print('set')", context=context, on_stdout=heard.append)
    assert (first.ok, first.text, first.stdout, "".join(heard)) == (True, None, "set\n", "set\n")
    failed = shared.run_code("x / 0", context=context)
    assert (failed.outcome, failed.error.name) == ("error", "ZeroDivisionError")
    looping = "print('looping', flush=True)\nwhile True: pass"
    stopped = shared.run_code(
        looping, context=context, on_stdout=lambda text: shared.interrupt(context))
    assert stopped.outcome == "interrupted"
    assert shared.run_code("x * 7", context=context).text == "42"
    shared.delete_context(context)
    assert context not in [each.id for each in shared.contexts()]


def test_a_provider_keeps_sessions_under_a_policy_with_tools(tenant, tmp_path):
    def fail():
        raise LookupError("no such row")

    async def shout(text):
        return text.upper()

    (tmp_path / "policy.yaml").write_text(POLICY)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/given").write_text("from the host")
    tools = {"add": lambda a, b: a + b, "fail": fail, "shout": shout, "hidden": os.getpid}
    config = paddock.SandboxConfig(input_dir=tmp_path / "in", output_dir=tmp_path / "out")
    code = """
open('/mnt/user-data/outputs/loud', 'w').write(shout(open('input/given').read()))
print(add(1, b=2), open('/proc/self/status').read().count('NoNewPrivs:\\t1'))
for call in 'fail()', 'hidden()':
    try: eval(call)
    except Exception as error: print(error)
"""
    provider = paddock.SandboxProvider(tools=tools, runtime=paddock.IsolationRuntime.AUTO)
    with environment_of(tenant), provider:
        assert (provider.is_available(), provider.unavailable_reason) == (True, None)
        policy = paddock.PolicyDocument.from_yaml(tmp_path / "policy.yaml")
        handle = asyncio.run(provider.create_session_async("ann", policy, config))
        session = handle.agent_id, handle.session_id
        assert provider.client.get(handle.session_id).info().settings.cpus == 0.9
        saved = provider.save_state(*session, "step one")
        ran = asyncio.run(provider.execute_code_async(*session, code))
        assert (ran.status, ran.result.success, ran.result.stderr) == ("completed", True, "")
        added, failed, hidden = ran.result.stdout.splitlines()
        assert added == "3 1" and "no such row" in failed and "hidden" in hidden
        assert (tmp_path / "out/loud").read_text() == "FROM THE HOST"

        with pytest.raises(PermissionError, match="no-sockets.*not for agents"):
            provider.execute_code(*session, "import socket")
        with pytest.raises(paddock.PolicyDeniedError, match="too-dear"):
            provider.execute_code(*session, "1", context={"cost": 10})
        assert provider.client.check_policy(policy, code="socket").rule == "no-sockets"
        with pytest.raises(paddock.NotFoundError, match="no session"):
            provider.execute_code("bob", session[1], "1")

        provider.restore_state(*session, "step one")
        assert provider.client.get(session[1]).files.list("/mnt/user-data/outputs") == []
        assert (provider.list_checkpoints("ann"), provider.list_checkpoints("bob")) == ([saved], [])
        provider.delete_checkpoint("ann", "step one")
        with pytest.raises(paddock.NotFoundError, match="no state"):
            provider.restore_state(*session, "step one")
    assert (provider.get_session_status(*session), tenant.names()) == ("destroyed", [])


def test_a_fresh_guest_calls_a_tool(client):
    def double(word):
        return [word, word]

    assert paddock.exec("print(double('a'))", tools=[double]).stdout == "['a', 'a']\n"


def test_asyncio_runs_calls_side_by_side_and_cancels_them(shared):
    async def story():
        async with paddock.AsyncClient() as client:
            sandbox = await client.get(shared.id)
            up, loop = asyncio.Event(), asyncio.get_running_loop()
            await sandbox.run(["mkfifo", "pipe"], workdir=shared.folder)
            lines = "cat pipe", "echo met >pipe"
            both = await asyncio.gather(*(sandbox.run(it, workdir=shared.folder) for it in lines))
            assert both[0].stdout == "met\n"

            def listener(text):
                assert asyncio.get_running_loop() is loop
                up.set()

            task = asyncio.create_task(sandbox.run("echo up; sleep 601", on_stdout=listener))
            await asyncio.wait_for(up.wait(), PATIENCE)
            [running] = [it for it in await sandbox.processes() if "601" in it.command]
            task.cancel()
            assert (await client.process(running.id).wait(PATIENCE)).reason == "cancelled"

            async with await sandbox.stream(["echo", "streamed"]) as execution:
                assert [output.text async for output in execution] == ["streamed\n"]
            start = paddock.pb.RunRequest(sandbox=sandbox.id, argv=["cat"])
            async with await client.api.run_stream(start=start) as call:
                await call.send(paddock.pb.RunInput(stdin=b"raw"))
                await call.end()
                assert [it.output.data async for it in call if it.output] == [b"raw"]
            with pytest.raises(paddock.NotFoundError):
                await client.api.get_sandbox(sandbox="absent")

    asyncio.run(story())


def test_a_create_that_is_given_up_leaves_no_sandbox(tenant):
    async def cancel_a_create():
        task = asyncio.create_task(paddock.AsyncClient().create(wait=600))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    with environment_of(tenant), paddock.Client().api.watch_events() as events:
        patience = threading.Timer(PATIENCE, events.close)
        patience.daemon = True
        patience.start()
        asyncio.run(cancel_a_create())
        assert "destroyed" in (event.type for event in events)
        with Relay(tenant.url) as relay:
            relay.silent_connection = 1
            with pytest.raises(paddock.DeadlineExceededError):
                paddock.Client(relay.url, tenant.env["PADDOCK_TOKEN"], timeout=0.2).create()
            assert "destroyed" in (event.type for event in events)
    assert tenant.names() == []
