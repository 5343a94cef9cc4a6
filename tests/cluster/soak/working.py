"""Steps that work in a tenant's sandbox. Each is given the tenant, and a word that is new."""

import base64
import shutil
import time

from harness import eventually
from repositories import SMALL, Repository
from soak.tenant import HOME, PATIENCE, Failed

NOTES = "/workspace/notes"


def note(word, folder=NOTES):
    """It appends, so that a command which ran twice would show."""
    return f"mkdir -p {folder} && echo {word} >> {folder}/{word}"


def command(tenant, word):
    with tenant.home.writing(word):
        tenant.sh(note(word))
    tenant.commands.append(word)
    tenant.compare(tenant.home, NOTES)


def stream(tenant, word):
    data = base64.encodebytes(tenant.dice.randbytes(100_000))
    with tenant.home.writing(word):
        echoed = tenant.cli("run", "--name", HOME, "--cmd", f"cat; {note(word)}", input=data)
    assert echoed == data.decode()


def detached(tenant, word):
    began = time.time()
    line = f"for n in 1 2 3 4; do echo $n; sleep 0.2; done; {note(word)}"
    with tenant.home.writing(word):
        process = tenant.run(line, detach=True)["process"]
        ended = tenant.call("ProcessService/WaitProcess", process=process, timeoutSeconds=PATIENCE)
        if ended["reason"] == "END_REASON_LOST":
            raise Failed(line, ended["reason"], "lost")
        assert ended["exitCode"] == 0, ended
    tenant.logs[process] = began, "1\n2\n3\n4\n"
    assert tenant.cli("logs", process) == tenant.logs[process][1]


def terminal(tenant, word):
    line = "read said; echo $said $(stty size)"
    process = tenant.run(line, detach=True, terminal={"rows": 30, "columns": 90})["process"]
    typed = base64.b64encode(f"{word}\n".encode()).decode()
    tenant.call("ProcessService/SendInput", process=process, stdin=typed)
    shown = tenant.cli("logs", "--follow", process)
    assert f"{word} 30 90" in shown, shown


def files(tenant, word):
    draft = {"sandbox": HOME, "path": f"/workspace/drafts/{word}"}
    made = tenant.call("FileService/CreateWatcher", sandbox=HOME, path=NOTES)
    watch = {"sandbox": HOME, "watcher": made["id"]}
    try:
        tenant.call("FileService/WriteFile", text=word, **draft)
        with tenant.home.writing(word):
            tenant.call("FileService/MoveFile", destination=f"{NOTES}/{word}", **draft)
        eventually(lambda: word in str(tenant.call("FileService/PollWatcher", **watch)), "an event")
    finally:
        tenant.call("FileService/RemoveWatcher", **watch)
    read = tenant.call("FileService/ReadFile", sandbox=HOME, path=f"{NOTES}/{word}")
    assert read["text"] == word


def transfer(tenant, word):
    sent, fetched = tenant.folder / "sent", tenant.folder / "fetched"
    sent.write_bytes(tenant.dice.randbytes(300_000))
    tenant.cli("cp", sent, f"{HOME}:/workspace/large")
    tenant.cli("cp", f"{HOME}:/workspace/large", fetched)
    assert fetched.read_bytes() == sent.read_bytes()


def workspace(tenant, word):
    folder = tenant.folder / word
    folder.mkdir()
    (folder / "in").write_text(word)
    tenant.cli("run", "--ephemeral", "--workspace", folder, "--cmd", "mv in out")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"out": word}
    shutil.rmtree(folder)


def task(tenant, word):
    repository = Repository(tenant.user, tenant.folder / word, {"in": word})
    tenant.cli("run", "--task", word, *SMALL, "--cmd", "cp in out", cwd=repository.folder)
    assert repository.git("show", f"paddock/{word}:out") == word
    shutil.rmtree(repository.folder)


def code(tenant, word):
    context = {"sandbox": HOME, "context": word}

    def value_of(text):
        reply = tenant.call("CodeService/RunCode", code=text, timeoutSeconds=PATIENCE, **context)
        assert reply["ended"]["outcome"] == "CODE_OUTCOME_OK", reply
        return [result["text"] for result in reply.get("results", [])]

    for old in tenant.call("CodeService/ListContexts", sandbox=HOME).get("contexts", []):
        tenant.call("CodeService/DeleteContext", sandbox=HOME, context=old["id"])
    tenant.call("CodeService/CreateContext", sandbox=HOME, language="python", id=word)
    with tenant.home.writing(word):
        value_of(f"word = '{word}'; print(word, file=open('{NOTES}/{word}', 'a'), flush=True)")
    assert value_of("word") == [repr(word)]
    tenant.call("CodeService/DeleteContext", **context)


def host_tool(tenant, word):
    rules = tenant.folder / "rules.yaml"
    rules.write_text("tools: {greet: {program: [echo, hello], allow: [{operands: ['.+']}]}}")
    said = tenant.cli("run", "--name", HOME, "--host-rules", rules, "--", "greet", word)
    assert said == f"hello {word}\n"


STEPS = [command, stream, detached, terminal, files, transfer, workspace, task, code, host_tool]
