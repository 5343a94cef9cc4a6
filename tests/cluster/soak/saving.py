"""Steps that save a sandbox, copy it, or keep something beyond it."""

import os
import re
import signal
import time
from pathlib import Path

from fleet import state_of
from harness import eventually
from images import Image, file, shell_layer, tar
from rig import NODES, on
from soak.model import Span
from soak.tenant import HOME, PATIENCE, VOLUME, Failed
from soak.working import NOTES, note

MOUNT = "/mnt/work"


def pause(tenant, word):
    tenant.sh(f"echo {word} > /dev/shm/memory")
    with tenant.home.saving():
        assert state_of(tenant.call("PauseService/PauseSandbox", sandbox=HOME)) == "paused"
    if tenant.dice.random() < 0.5:
        tenant.call("PauseService/ResumeSandbox", sandbox=HOME)
    assert tenant.sh("cat /dev/shm/memory") == f"{word}\n"
    tenant.compare(tenant.home, NOTES)


def take_snapshot(tenant, word):
    with tenant.home.saving() as instant:
        tenant.call("SnapshotService/CreateSnapshot", sandbox=HOME, name=word)
    tenant.snapshot = word, instant


def restore_snapshot(tenant):
    name, instant = tenant.snapshot
    copy = tenant.create(settings={"snapshot": name} | on(tenant.dice.choice(NODES)))
    tenant.compare(tenant.home, NOTES, copy, instant)
    return copy


def snapshot(tenant, word):
    take_snapshot(tenant, word)
    with tenant.home.writing(word):
        tenant.sh(note(word))
    restore_snapshot(tenant)


def rollback(tenant, word):
    name, instant = tenant.snapshot
    copy = restore_snapshot(tenant)
    tenant.sh(note(word), copy)
    tenant.call("SnapshotService/RollBackSandbox", sandbox=copy, snapshot=name)
    tenant.compare(tenant.home, NOTES, copy, instant)


def fork(tenant, word):
    instant = Span(time.time())
    first, second = tenant.call("SnapshotService/ForkSandbox", sandbox=HOME, count=2)["ids"]
    tenant.sh(note(word), first)
    tenant.compare(tenant.home, NOTES, second, instant)


def mounting(**more):
    return {"settings": {"volumes": [{"name": VOLUME, "path": MOUNT, **more}]}}


def read_volume(tenant):
    tenant.compare(tenant.volume, f"{MOUNT}/notes", "", **mounting(privateCopy=True))


def volume(tenant, word):
    """Both ways end with a save, which not even the loss of a node may undo."""
    line, writer = note(word, f"{MOUNT}/notes"), mounting() | {"waitSeconds": 60}
    with tenant.volume.writing(word):
        if tenant.dice.random() < 0.5:
            tenant.sh(line, "", **writer)
        else:
            holder = tenant.create(**writer)
            tenant.sh(line, holder)
            tenant.call("VolumeService/SyncVolume", name=VOLUME)
            # Had its node been lost, the sync would have had no writer to ask.
            tenant.sh("true", holder)
    read_volume(tenant)


def image(tenant, word):
    """Always the same one on one node, since each that a node has not seen costs a boot."""
    layers = shell_layer(), tar(file("said", "imported"))
    archive = Image(*layers).oci_archive(tenant.folder / "image.tar")
    tenant.cli("template", "import", archive, "--name", word)
    assert tenant.sh("cat /said", "", settings={"template": word} | on(NODES[1])) == "imported"
    tenant.call("TemplateService/DeleteTemplate", name=word)


def timers(tenant, word):
    idler = tenant.create(timers={"idleTimeoutSeconds": 1})
    leased = tenant.create(lease={"seconds": 1})

    def are_over():
        time.sleep(0.5)
        listed = tenant.call("SandboxService/ListSandboxes")["sandboxes"]
        states = {sandbox["id"]: state_of(sandbox) for sandbox in listed}
        if "unreachable" in states.values() or states[idler] in ("lost", "stopped"):
            raise Failed("timers", states)
        return leased not in states and states[idler] == "paused"

    eventually(are_over, "the timers", PATIENCE)
    assert tenant.sh(f"echo {word}", idler) == f"{word}\n"


def crash(tenant, word):
    """What was synced outlasts a guest whose QEMU is killed, and its cgroups do not."""
    victim = tenant.create()
    # With a process, it does not doze.
    tenant.sh(f"{note(word)} && sync && (sleep 600 >/dev/null 2>&1 &)", victim)
    isolation = tenant.call("SandboxService/ExplainSandbox", sandbox=victim)
    try:
        guests = tenant.rig.census().guests
        (guest,) = (pid for pid in guests if owner_of(pid) == isolation.get("hostUid"))
        group = re.search(r"[^/]+\.libvirt-qemu", Path(f"/proc/{guest}/cgroup").read_text())[0]
        os.kill(guest, signal.SIGKILL)
    except (ValueError, TypeError, OSError):
        raise Failed("crash", "the guest has moved") from None

    def is_cleared():
        folders = f"machine/{group}", f"*/machine/{group}"
        return not any(any(Path("/sys/fs/cgroup").glob(folder)) for folder in folders)

    eventually(is_cleared, "the guest's cgroups to go", PATIENCE)
    assert tenant.sh(f"cat {NOTES}/{word}", victim) == f"{word}\n"


def owner_of(pid):
    try:
        return os.stat(f"/proc/{pid}").st_uid
    except FileNotFoundError:
        return -1


STEPS = [pause, snapshot, rollback, fork, volume, image, timers, crash]
