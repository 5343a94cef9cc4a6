"""
Each feature is a generator. It prepares one trial, yields the step to time (a method of the
drivers in clients/), and then checks and clears up. It is run for each trial.
"""

import shutil
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import images
from harness import eventually

FEATURES = {}
MB = 10**6
PORT = 8000
SERVER = f"""
import socket
with socket.create_server(("127.0.0.1", {PORT})) as server:
    open("/tmp/listening", "w").close()
    while True:
        with server.accept()[0] as link, open(link.recv(99), "rb") as file:
            link.sendfile(file)
"""


def feature(small=None, usual=None, unit="", raw=True):
    """With sizes, it is also timed at ten times the usual one."""

    def add(trial):
        sizes = [size for size in (small, usual, 10 * usual) if size] if usual else [None]
        name = trial.__name__.replace("_", "-")
        FEATURES[name] = SimpleNamespace(trial=trial, sizes=sizes, unit=unit, raw=raw)

    return add


def step(*words, expect=None, sandbox=None):
    return SimpleNamespace(words=words, expect=expect, sandbox=sandbox)


def call(method, fields, line):
    return step("call", method, fields, line.split())


def listing(method, fields, line, items, expect=None):
    return step("listing", method, fields, line.split(), items, expect=expect)


def count_files(stage, path, sandbox=None):
    return int(stage.sh(f"find {path} -type f | wc -l", sandbox))


@feature()
def create(stage):
    stage.cluster.settle()
    yield step("create")
    for sandbox in stage.call("ListSandboxes").sandboxes:
        if sandbox.id != stage.id and not sandbox.name:
            stage.call("DestroySandbox", sandbox=sandbox.id)


@feature()
def ephemeral(stage):
    stage.cluster.settle()
    yield step("once", f"echo {stage.name()}", expect=14)


@feature()
def destroy(stage):
    yield step("destroy", sandbox=stage.call("CreateSandbox").id)


@feature()
def inspect(stage):
    yield call("GetSandbox", {"sandbox": stage.id}, f"inspect {stage.id}")


@feature()
def label(stage):
    value = stage.name()
    fields = {"sandbox": stage.id, "labels": {"trial": value}}
    yield call("UpdateSandbox", fields, f"set {stage.id} --label trial={value}")


@feature()
def command(stage):
    yield step("run", f"echo {stage.name()}", expect=14)


@feature(1000, MB, "B")
def output(stage, size):
    yield step("stream", f"cat {stage.file(size)}", expect=size)


@feature(1000, MB, "B")
def stdin(stage, size):
    yield step("feed", "wc -c", stage.text(size), expect=len(f"{size}\n"))


@feature(1000, MB // 10, "B")
def terminal(stage, size):
    # A terminal would add to each line's end.
    stage.raw.write("input", stage.text(size).replace("\n", " "))
    yield step("terminal", "cat input", expect=size)


@feature(1000, MB, "B")
def detached(stage, size):
    yield step("detach", f"cat {stage.file(size)}")


@feature(1000, MB, "B")
def logs(stage, size):
    yield step("logs", stage.raw.detach(f"cat {stage.file(size)}").id, expect=size)


@feature()
def processes(stage):
    yield call("ListProcesses", {"sandbox": stage.id, "all": True}, f"ps {stage.id} --all")


@feature(1000, MB // 10, "B")
def code(stage, size):
    yield step("code", f"print(open('{stage.file(size)}').read(), end='')", expect=size)


@feature(1000, MB, "B")
def write(stage, size):
    path = stage.name()
    yield step("write", path, stage.text(size))
    assert stage.call("RemoveFile", sandbox=stage.id, path=path).size == size


@feature(1000, MB, "B")
def overwrite(stage, size):
    yield step("write", "again", stage.text(size))


@feature(1000, MB, "B")
def read(stage, size):
    yield step("read", stage.file(size), expect=size)


@feature()
def stat(stage):
    path = stage.file(100)
    yield call("StatFile", {"sandbox": stage.id, "path": path}, f"file stat {stage.id}:{path}")


@feature(10, 300, "files")
def list_files(stage, size):
    stage.sh(f"test -d {size} || (mkdir {size} && cd {size} && seq {size} | xargs touch)")
    yield step("list", str(size), expect=size)


@feature(10, 200, "files")
def copy_in(stage, size):
    local, path = stage.tree(size), stage.name()
    yield step("upload", local, path)
    assert count_files(stage, path) == size
    shutil.rmtree(local)


@feature(10, 200, "files")
def copy_out(stage, size):
    local = stage.folder / stage.name()
    yield step("download", stage.guest_tree(size), str(local))
    assert len(list(local.glob("*/*"))) == size
    shutil.rmtree(local)


@feature(10, 200, "files")
def first_sync(stage, size):
    with stage.sandbox() as sandbox:
        yield step("sync", stage.tree(size), sandbox=sandbox)
        assert count_files(stage, ".", sandbox) == size


@cache
def workspace(stage, size):
    local, sandbox = stage.tree(size), stage.call("CreateSandbox", name=stage.name()).id
    stage.cluster.ok("sync", sandbox, "--workspace", local)
    return local, sandbox


@feature(10, 200, "files", raw=False)
def later_sync(stage, size):
    local, sandbox = workspace(stage, size)
    text = stage.text(1000)
    Path(local, "changed").write_text(text)
    yield step("sync", local, sandbox=sandbox)
    assert stage.call("ReadFile", sandbox=sandbox, path="changed").text == text


@feature(1000, MB, "B")
def port(stage, size):
    def serve():
        stage.call("Run", sandbox=stage.id, argv=["python3", "-c", SERVER], detach=True)
        eventually(lambda: stage.sh("ls /tmp").count("listening"))

    stage.grow("server", 1, serve)
    yield step("connect", PORT, stage.file(size), expect=size)


@feature(1000, 3 * MB, "B")
def pause(stage, size):
    with stage.sandbox(size) as sandbox:
        yield call("PauseSandbox", {"sandbox": sandbox}, f"pause {sandbox}")


@feature(1000, 3 * MB, "B")
def resume(stage, size):
    with stage.sandbox(size) as sandbox:
        stage.call("PauseSandbox", sandbox=sandbox)
        yield call("ResumeSandbox", {"sandbox": sandbox}, f"resume {sandbox}")


@feature(1000, 3 * MB, "B")
def snapshot(stage, size):
    name = stage.name()
    with stage.sandbox(size) as sandbox:
        fields = {"sandbox": sandbox, "name": name}
        yield call("CreateSnapshot", fields, f"snapshot create {name} --name {sandbox}")
    stage.call("DeleteSnapshot", name=name)


@cache
def saved(stage, size):
    with stage.sandbox(size) as sandbox:
        return stage.call("CreateSnapshot", sandbox=sandbox, name=stage.name()).name


@feature(1000, 3 * MB, "B")
def restore(stage, size):
    name = stage.name()
    yield step("restore", saved(stage, size), name)
    assert stage.call("StatFile", sandbox=name, path="changed").size == size
    stage.call("DestroySandbox", sandbox=name)


@feature()
def rollback(stage):
    with stage.sandbox() as sandbox:
        name = stage.call("CreateSnapshot", sandbox=sandbox, name=stage.name()).name
        fields = {"sandbox": sandbox, "snapshot": name}
        yield call("RollBackSandbox", fields, f"snapshot rollback {name}")
    stage.call("DeleteSnapshot", name=name)


@feature(None, 1, "copies")
def fork(stage, size):
    labels = {"fork": stage.name()}
    with stage.sandbox() as sandbox:
        yield step("fork", size, labels, expect=size, sandbox=sandbox)
    stage.call("DestroySandboxes", labels=labels)


@feature()
def mount_volume(stage):
    name = stage.call("CreateVolume", name=stage.name()).name
    yield step("mount", name, name)
    stage.call("DestroySandbox", sandbox=name)


@cache
def mounted(stage):
    name = stage.call("CreateVolume", name=stage.name()).name
    stage.raw.mount(name, name)
    return name


@feature(1000, MB, "B")
def sync_volume(stage, size):
    name = mounted(stage)
    stage.call("WriteFile", sandbox=name, path="/mnt/data/file", text=stage.text(size))
    yield call("SyncVolume", {"name": name}, f"volume sync {name}")


@feature()
def create_volume(stage):
    name = stage.name()
    yield call("CreateVolume", {"name": name}, f"volume create {name}")
    stage.call("DeleteVolume", name=name)


@feature(1, 25, "names")
def network(stage, size):
    yield step("allow", [f"{stage.name()}.test" for _ in range(size)])


@feature()
def network_log(stage):
    yield call("GetNetworkLog", {"sandbox": stage.id}, f"network log {stage.id}")


@feature()
def grant(stage):
    name = stage.name()
    fields = {"name": name, "value": stage.name(), "domains": [f"{name}.test"]}
    yield call("AddGrant", fields, f"grant add {name} --domain {name}.test")
    stage.call("RemoveGrant", name=name)


@feature(1, 20, "rules")
def policy(stage, size):
    condition = "{field: code, operator: contains, value: %s}"
    rule = "- {name: %s, action: deny, condition: " + condition + "}\n"
    text = "rules:\n" + "".join(rule % (stage.name(), stage.name()) for _ in range(size))
    (path := stage.folder / "policy.yaml").write_text(text)
    yield call("CheckPolicy", {"policy": text, "code": "ls"}, f"policy check {path} --cmd ls")


@feature(1000, 3 * MB, "B")
def import_template(stage, size):
    layer = images.tar(images.file("data", stage.random.randbytes(size)))
    archive = images.Image(images.shell_layer(), layer).oci_archive(stage.folder / "image.tar")
    name = stage.name()
    yield step("adopt", str(archive), name)
    stage.call("DeleteTemplate", name=name)


@feature()
def list_templates(stage):
    yield listing("ListTemplates", {}, "template list", "templates")


@feature()
def create_key(stage):
    name = stage.name()
    yield call("CreateKey", {"name": name}, f"key create --name {name}")


@feature(None, 90, "keys")
def list_keys(stage, size):
    for _ in range(size - len(stage.call("ListKeys").keys)):
        stage.call("CreateKey", name=stage.name())
    yield call("ListKeys", {}, "key list")


@feature(10, 1000, "entries")
def audit(stage, size):
    stage.grow("audited", 1, lambda: stage.call("CreateSandbox", name="audited"))
    stage.grow("entries", size, lambda: stage.call("MakeFolder", sandbox="audited", path="made"))
    yield listing("ListAudit", {"sandbox": "audited"}, "audit show audited --all", "entries")


@feature()
def metrics(stage):
    yield call("ListMetrics", {}, "metrics")


@feature()
def usage(stage):
    yield call("GetUsage", {}, "usage")


@feature(1, 5, "sandboxes")
def list_sandboxes(stage, size):
    fields = {"labels": {"listed": "yes"}}
    stage.grow("listed", size, lambda: stage.call("CreateSandbox", name=stage.name(), **fields))
    yield listing("ListSandboxes", fields, "list --label listed=yes", "sandboxes", size)
