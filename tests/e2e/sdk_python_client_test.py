"""How the Python SDK is generated and installed, and how it finds and talks to a cluster."""

import inspect
import json
import os
import random
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from datetime import datetime, timezone

import pytest
from google.protobuf.descriptor import FieldDescriptor

import paddock
from api_tls_test import public_certificate
from harness import PATIENCE, ROOT
from outside import ApiServer, public_methods
from paddock import aio, codec, errors, pb, trees
from python_sdk import Relay, environment_of

SDK = ROOT / "api/sdk/python"
# The CLI and the TypeScript SDK are held to the same table.
DOWNLOADS = json.loads((ROOT / "tests/e2e/downloads.json").read_text())


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, timeout=PATIENCE, **options)


def test_the_committed_stubs_are_those_of_the_protos():
    output_of(sys.executable, "-m", "proto.sdk", "--check", cwd=ROOT)
    paths = {f"/paddock.v1.{it.path}" for it in vars(pb.Methods).values() if hasattr(it, "path")}
    assert paths == {it.path for it in public_methods().values() if "/paddock.v1." in it.path}


def any_value(field, chance):
    if field.enum_type:
        return chance.choice(field.enum_type.values).number
    return chance.choice({
        FieldDescriptor.CPPTYPE_STRING:
            [b"", b"\0\xff" * 99] if field.type == field.TYPE_BYTES else ["", "é\U0001F40E" * 30],
        FieldDescriptor.CPPTYPE_BOOL: [False, True],
        FieldDescriptor.CPPTYPE_DOUBLE: [0, -1.5, 1e300],
        FieldDescriptor.CPPTYPE_INT32: [0, -1, -1 << 31, (1 << 31) - 1],
        FieldDescriptor.CPPTYPE_INT64: [0, 128, -1 << 63],
        FieldDescriptor.CPPTYPE_UINT32: [0, 127, (1 << 32) - 1],
        FieldDescriptor.CPPTYPE_UINT64: [0, 1 << 35, (1 << 64) - 1],
    }[field.cpp_type])


def fill(message, chance):
    message.SetInParent()
    if message.DESCRIPTOR.name == "Timestamp":
        return message.FromMicroseconds(chance.randrange(1 << 52))
    for field in message.DESCRIPTOR.fields:
        value, many = getattr(message, field.name), field.label == field.LABEL_REPEATED
        for _ in range(chance.randrange(3 if many else 2)):
            if field.message_type and field.message_type.GetOptions().map_entry:
                value[chance.choice(["", "k", "é"])] = chance.choice(["", "v"])
            elif field.message_type:
                fill(value.add() if many else value, chance)
            elif many:
                value.append(any_value(field, chance))
            else:
                setattr(message, field.name, any_value(field, chance))


def test_the_codec_agrees_with_protobuf_on_every_message_and_survives_damage():
    chance = random.Random(7)
    methods = [it for it in public_methods().values() if "/paddock.v1." in it.path]
    for kind in [kind for it in methods for kind in (it.request, it.reply)] * 4:
        theirs, ours = kind(), getattr(pb, kind.DESCRIPTOR.name)
        fill(theirs, chance)
        packed = theirs.SerializeToString()
        # With a field that only a newer server knows.
        message = codec.decode(ours, packed + b"\xfa\x7f\x01x")
        assert kind.FromString(b"".join(codec.encode(message))) == theirs

        damaged = packed[:chance.randrange(len(packed) + 1)] + chance.randbytes(3)
        try:
            assert isinstance(codec.decode(ours, damaged), ours)
        except ValueError:
            pass
    made = pb.Sandbox(state="paused", created_at=datetime(2001, 2, 3, tzinfo=timezone.utc))
    assert codec.decode(pb.Sandbox, b"".join(codec.encode(made))) == made
    assert (made.name, made.labels, made.settings, made.kind) == ("", {}, None, "unspecified")


@pytest.mark.parametrize("key, complaint", [
    (b"\x0a\x02k", "cut short"),
    (b"\x20\x80", "cut short"),
    (b"\xfa\x7f\x02x", "cut short"),
    (b"\x08\x01", "another type"),
    (b"\x20" + b"\x80" * 10 + b"\0", "too long"),
])
def test_a_damaged_entry_is_not_made_whole_from_the_next(key, complaint):
    with pytest.raises(ValueError, match=complaint):
        codec.decode(pb.ListKeysResponse, bytes([0x0a, len(key)]) + key + b"\x0a\0")


@pytest.mark.parametrize("fields, complaint", [
    ({"settings": pb.Settings(memory_mib=-1)}, "settings: memory_mib: -1 is not from 0"),
    ({"settings": pb.Settings(network=pb.NetworkPolicy(mode="all"))}, "none, allowlist, full"),
    ({"argv": "ls"}, "argv: expected list, not str"),
    ({"env": {"PORT": 80}}, "env: expected str, not int"),
    ({"cmd": "\udc80"}, "cmd: .*surrogate"),
    ({"write": [pb.FileContent(text="a", data=b"b")]}, "not both"),
])
def test_a_wrong_field_is_named(fields, complaint):
    with pytest.raises(paddock.InvalidArgumentError, match=complaint):
        codec.encode(pb.RunRequest(**fields))


def as_landed(path, within):
    name = path.relative_to(within)
    if path.is_symlink():
        return f"{name}>{os.readlink(path)}"
    return f"{name}/" if path.is_dir() else f"{name}={path.read_text()}"


def item_of(kind, path, data="evil", more=""):
    kind = "unspecified" if kind == "piece" else kind
    fields = {"path": path.encode(), "data": data.encode(), "more": bool(more), "mode": 0o6777}
    return pb.TreeItem(type=kind, **fields)


@pytest.mark.parametrize("case", DOWNLOADS, ids=lambda case: case["is"])
def test_what_a_guest_sends_stays_in_its_place(case, tmp_path):
    into, marker = tmp_path / "in", tmp_path / "marker"
    into.mkdir()
    marker.write_text("kept")
    if "link" in case:
        (into / "top").symlink_to(case["link"])
    landing = trees.Landing((item_of(*it) for it in case["items"]), None)
    outcome = nullcontext() if "lands" in case else pytest.raises(paddock.TransferError)
    with outcome, trees.local_failures():
        landing.write(str(into), "top")
    assert (sorted(tmp_path.iterdir()), marker.read_text()) == ([into, marker], "kept")
    landed = list(into.rglob("*"))
    assert not [it for it in landed if it.lstat().st_mode & 0o7000 or ".paddock" in it.name]
    if "lands" in case:
        assert sorted(as_landed(it, into) for it in landed) == case["lands"]


def test_an_error_cannot_steer_a_terminal():
    assert str(errors.error_of("internal", "a\x1b[2J\n")) == "a\ufffd[2J\n"


@pytest.mark.parametrize("name", ["Client", "Sandbox", "Files", "Process"])
def test_each_method_has_its_async_form(name):
    blocking, awaiting = getattr(paddock, name), getattr(aio, f"Async{name}")
    for method in (method for method in dir(blocking) if not method.startswith("_")):
        waits = inspect.iscoroutinefunction(getattr(awaiting, method))
        assert waits == (method not in ("as_user", "process")), method


def test_it_installs_from_a_wheel_and_from_git_and_runs_its_readme(cluster, tmp_path):
    source, pip = tmp_path / "source", [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir"]
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    shutil.copytree(SDK, source / "api/sdk/python")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    for words in ["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]:
        output_of("git", *words, cwd=source)
    output_of(*pip, "wheel", *offline, source / "api/sdk/python", cwd=tmp_path)
    packages = {
        "wheel": next(tmp_path.glob("*.whl")),
        "git": f"git+file://{source}#subdirectory=api/sdk/python",
    }
    for name, package in packages.items():
        target = ["--target", tmp_path / name, "--no-compile"]
        output_of(*pip, "install", *offline, *target, package, stderr=subprocess.DEVNULL)
    shutil.rmtree(source)

    output_of("diff", "-r", "wheel/paddock", "git/paddock", cwd=tmp_path)
    assert (tmp_path / "git/paddock/py.typed").exists()
    example = re.search(r"```python\n(.*?)```", (SDK / "README.md").read_text(), re.S)[1]
    # -S leaves out every package but the standard library.
    env = cluster.env | {"PYTHONPATH": str(tmp_path / "git")}
    printed = output_of(sys.executable, "-S", "-c", example, cwd=tmp_path, env=env)
    assert printed == "42\nhello, Paddock\n"


def test_it_finds_the_cluster_by_the_rules_of_the_cli(cluster, no_cluster, box, tmp_path):
    def refused(kind, complaint, *arguments, **variables):
        with environment_of(user, **variables), pytest.raises(kind, match=complaint):
            paddock.Client(*arguments).list()

    files, url, token = public_certificate(tmp_path), cluster.url, cluster.token
    user = no_cluster.using(PADDOCK_HOME="")
    refused(paddock.UnavailableError, "paddock up", PADDOCK_HOME=str(no_cluster.home))
    with environment_of(no_cluster):
        assert not paddock.is_enabled()
        assert "no cluster is running" in paddock.SandboxProvider().unavailable_reason

    with ApiServer(cluster, tls_certificate=files.chain, tls_key=files.key) as server:
        secure = f"https://{server.address}"
        user.ok("login", secure, "--name", "far", "--ca", files.ca, input=token.encode())
        by_url = {"PADDOCK_URL": secure, "PADDOCK_TOKEN": token}
        for variables in {}, {"PADDOCK_CLUSTER": "far"}, by_url | {"PADDOCK_CA": str(files.ca)}:
            with environment_of(user, **variables):
                sandbox = paddock.Client().get(box)
                assert sandbox.files.download("/etc/passwd", tmp_path).files == 1
        both_ways = os.urandom(3 << 19)
        assert sandbox.run(["cat"], stdin=both_ways).stdout_bytes == both_ways
        with environment_of(user, PADDOCK_HOME=str(cluster.home)):
            assert (paddock.Client().url, paddock.Client(cluster="far").url) == (url, secure)
        refused(paddock.UnauthenticatedError, "not trusted.*PADDOCK_CA", **by_url)

    elsewhere = {"PADDOCK_HOME": str(no_cluster.home)}
    refused(paddock.UnauthenticatedError, "no key for", url, **by_url | elsewhere)
    refused(paddock.UnauthenticatedError, "key", url, "wrong", **elsewhere)
    refused(paddock.UnauthenticatedError, "character", url, "a\r\nb: c", **elsewhere)
    refused(paddock.UnavailableError, "cannot reach", **by_url | elsewhere)
    refused(paddock.InvalidArgumentError, "saved cluster far", PADDOCK_TOKEN=token)
    refused(paddock.InvalidArgumentError, "unset one", PADDOCK_CLUSTER="far", **by_url)
    refused(paddock.NotFoundError, "paddock login", PADDOCK_CLUSTER="near")
    with environment_of(no_cluster):
        for bad, complaint in ("http://far.test", "unencrypted"), ("far.test:1", "form"):
            with pytest.raises(paddock.InvalidArgumentError, match=complaint):
                paddock.Client(bad, token)


def test_connections_are_kept_and_only_safe_calls_are_repeated(cluster, tenant):
    key = tenant.env["PADDOCK_TOKEN"]
    with environment_of(tenant), Relay(cluster.url) as relay:
        client = paddock.Client(relay.url, key)
        relay.replies_to_lose = 1
        with client.create() as sandbox:
            assert [it.id for it in client.list()] == [sandbox.id]
            sandbox.files.write("a", "b")
            assert sandbox.run("cat a").stdout_bytes == sandbox.files.read("a")
            assert not sandbox.files.exists("c")
            assert relay.connections == 2

            relay.replies_to_lose = 2
            assert sandbox.files.read("a") == b"b"
            relay.replies_to_lose = 1
            with pytest.raises(paddock.UnavailableError):
                sandbox.files.write("a", "+", append=True)
            assert sandbox.files.read("a") == b"b+"

            process = sandbox.start(["cat"], stdin="one", keep_stdin=True)
            logs, direct = process.logs(follow=True), paddock.Client(timeout=0.2)
            assert next(logs).data == b"one"
            with pytest.raises(paddock.DeadlineExceededError):
                direct.process(process.id).wait()
            relay.replies_to_lose = 1
            paddock.Client().process(process.id).send("two", close=True)
            assert ([chunk.data for chunk in logs], relay.replies_to_lose) == ([b"two"], 0)
            # The answer to the destroy.
            relay.replies_to_lose = 1
        assert (client.list(), relay.replies_to_lose) == ([], 0)


def test_a_rate_limit_is_waited_out(new_tenant):
    with environment_of(new_tenant("--quota-rate", "2")):
        hasty = paddock.Client(retry_seconds=0)
        with pytest.raises(paddock.RateLimitError):
            for _ in range(10000):
                hasty.list()
        with pytest.raises(paddock.NotFoundError):
            paddock.Client().api.destroy_sandbox(sandbox="absent")
