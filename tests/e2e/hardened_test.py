"""What a hardened sandbox lets its commands do."""

import pytest

from harness import assert_refused, eventually, fields

LOADER = "/lib64/ld-linux-x86-64.so.2"

# What an interpreter on the list might try, and then how many processes it can have.
ATTEMPTS = """
import ctypes, errno, os
libc = ctypes.CDLL(None, use_errno=True)
def outcome(result):
    return errno.errorcode[ctypes.get_errno()] if result < 0 else "done"
print(outcome(libc.memfd_create(b"x", 0)), outcome(libc.unshare(0x10000000)))
children = []
try:
    while len(children) < 400:
        children.append(os.posix_spawn("/bin/sleep", ["sleep", "300"], {}))
except BlockingIOError:
    print(len(children))
os.killpg(0, 9)
"""


@pytest.fixture(scope="module")
def hard(cluster):
    cluster.ok("create", "--name", "hard", "--hardened")
    yield "hard"
    cluster.ok("destroy", "--name", "hard")


def refused_lines(cluster, sandbox, *lines):
    """Those of the shell lines that fail."""
    script = "".join(f"({line}) >/dev/null 2>&1 || echo {n}\n" for n, line in enumerate(lines))
    return [lines[int(number)] for number in cluster.sh(sandbox, script).split()]


def test_there_is_no_privilege_to_have(cluster, hard):
    status = fields(cluster.sh(hard, "tr '\\t' ' ' </proc/self/status"))
    assert {int(status[f"Cap{kind}"], 16) for kind in ("Eff", "Prm", "Bnd", "Amb")} == {0}
    assert (status["NoNewPrivs"], status["Uid"].split()[0]) == ("1", "1000")
    for user in ("root", "0", "user:root", "user:disk"):
        result = cluster.cli("run", "--name", hard, "--user", user, "--cmd", "id")
        assert_refused(result, "hardened sandbox has no root")


def test_only_three_folders_can_change(cluster, hard):
    allowed = [f"echo x >{folder}/f" for folder in (".", "/tmp", "/mnt/user-data/outputs", "~")]
    allowed.append("mkdir a b && touch a/f && ln a/f b/f && mv a b")
    barred = [f"touch {folder}/f" for folder in ("/home/user", "/var/tmp", "/run", "/dev", "/etc")]
    assert refused_lines(cluster, hard, *allowed, *barred) == barred
    result = cluster.json("run", "--name", hard, "--explain", "--cmd", "touch /var/tmp/f || true")
    assert "Read-only file system" in result["stderr"]
    assert result["isolation"]["writable_paths"][:2] == ["/workspace", "/tmp"]


def test_a_program_that_is_not_listed_cannot_be_run_by_any_path(cluster, hard):
    barred = [
        "sudo -n true",
        "curl --version",
        "/usr/lib/git-core/git --version",
        f"{LOADER} /usr/bin/curl --version",
        f"{LOADER} /usr/lib/git-core/git --version",
        "ln -s /usr/bin/curl linked && ./linked --version",
        *(f"cp /bin/true {to} && {to}" for to in ("./c", "/tmp/c", "/dev/shm/c")),
    ]
    assert refused_lines(cluster, hard, "ls | sort | wc -l", *barred) == barred
    result = cluster.cli("run", "--name", hard, "--", "curl", "--version")
    assert result.returncode == 126 and b"not among this hardened" in result.stderr


def test_an_interpreter_gains_nothing_and_has_256_processes(cluster, hard):
    result = cluster.cli("run", "--name", hard, "--", "python3", "-u", "-c", ATTEMPTS)
    assert result.stdout.split() == [b"ENOSYS", b"ENOSPC", b"255"]


def test_a_list_of_ones_own_holds_after_a_stop(cluster, name):
    programs = ("--program", "sh", "--program", "/usr/bin/curl")
    cluster.ok("create", "--name", name, *programs, "--idle-timeout", "1")
    eventually(lambda: cluster.state(name) == "stopped")
    barred = ["ls", "echo x >/var/tmp/f"]
    assert refused_lines(cluster, name, "curl --version", *barred) == barred
    assert_refused(cluster.cli("run", "--name", name, "--program", "sh", "--cmd", ":"), "list")


def test_it_is_never_weaker_than_was_asked(cluster, box):
    assert_refused(cluster.cli("run", "--name", box, "--hardened", "--cmd", ":"), "no hardening")
    for program, reason in (("nothing", "has no program"), ("bin/sh", "absolute path")):
        assert_refused(cluster.cli("run", "--ephemeral", "--program", program, "--", "sh"), reason)
