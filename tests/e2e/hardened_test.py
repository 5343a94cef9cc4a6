"""What a hardened sandbox lets its commands do."""

import pytest

from harness import assert_refused, fields
from images import Image, folder, shell_layer, tar
from outside import Client, Refusal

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


def test_a_file_call_gets_roots_access_only_elsewhere(cluster, hard, box):
    api = Client(cluster.url, cluster.token)
    assert "root:" in str(api("ReadFile", sandbox=box, user="+", path="/etc/shadow"))
    for sandbox, user in ((box, ""), (hard, "+"), (hard, "+root")):
        with pytest.raises(Refusal, match="(?i)permission denied|has no root"):
            api("ReadFile", sandbox=sandbox, user=user, path="/etc/shadow")


def test_only_three_folders_can_change(cluster, hard):
    allowed = [f"echo x >{path}/f" for path in (".", "/tmp", "/mnt/user-data/outputs", "~")]
    allowed.append("mkdir a b && touch a/f && ln a/f b/f && mv a b")
    closed = ("/home/user", "/var/tmp", "/run", "/run/lock", "/dev", "/etc")
    barred = [f"touch {path}/f" for path in closed]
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
    program = ("python3", "-u", "-c", ATTEMPTS)
    result = cluster.cli("run", "--name", hard, "--timeout", "0", "--", *program)
    assert result.stdout.split() == [b"ENOSYS", b"ENOSPC", b"255"]


def test_a_list_of_ones_own_holds_after_a_stop(cluster, name):
    programs = ("--program", "sh", "--program", "/usr/bin/curl")
    cluster.ok("create", "--name", name, *programs)
    cluster.ok("pause", name)
    cluster.ok("resume", name, "--disk-only")
    barred = ["ls", "echo x >/var/tmp/f"]
    assert refused_lines(cluster, name, "curl --version", *barred) == barred
    assert_refused(cluster.cli("run", "--name", name, "--program", "sh", "--cmd", ":"), "list")
    assert cluster.cli("shell", "--name", name, input=b"exit 4\n").returncode == 4


def test_an_image_whose_user_is_root_is_hardened_and_still_of_use(tenant, tmp_path):
    open_to_all = tar(folder("var/lib/paddock/ensured", 0o777), folder("run/app", uid=1000))
    archive = Image(shell_layer(), open_to_all, WorkingDir="/app").oci_archive(tmp_path / "image")
    tenant.ok("template", "import", archive, "--name", "rooted")
    tenant.ok("create", "--name", "hard", "--template", "rooted", "--hardened")
    code = ("--ensure", "echo once >>/tmp/log", "--language", "shell")
    for _ in range(2):
        assert tenant.sh("hard", "echo $(id -u) $PWD $(cat ~/log)", *code) == "1000 /app once\n"
    barred = [f"touch {path}/f" for path in (".", "/var/lib/paddock/ensured", "/run/app")]
    assert refused_lines(tenant, "hard", "touch /workspace/f", *barred) == barred
    assert_refused(tenant.cli("cp", archive, "hard:copy"), "Read-only", "--workdir /workspace")


def test_it_is_never_weaker_than_was_asked(cluster, box):
    assert_refused(cluster.cli("run", "--name", box, "--hardened", "--cmd", ":"), "no hardening")
    for program, reason in (("nothing", "has no program"), ("bin/sh", "absolute path")):
        assert_refused(cluster.cli("run", "--ephemeral", "--program", program, "--", "sh"), reason)
