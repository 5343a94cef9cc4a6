"""Snapshots and forks, as their users see them."""

import json
import subprocess
from contextlib import contextmanager

from harness import assert_refused, finish, read_line

# It lives only in memory, and counts the signals that it gets.
COUNTER = """echo $$ >pid; n=0; trap 'n=$((n+1)); echo $n >/dev/shm/count' USR1
while :; do sleep 999 & wait; done"""
COUNT = """rm -f /dev/shm/count; kill -USR1 $(cat pid)
until [ -s /dev/shm/count ]; do sleep 0.02; done; cat /dev/shm/count"""


def start_counter(user, sandbox):
    user.ok("run", "--name", sandbox, "--detach", "--cmd", COUNTER)
    user.sh(sandbox, "until pgrep -x sleep >/dev/null; do :; done")


def listed(user, *options):
    return [each["name"] for each in json.loads(user.ok("snapshot", "list", "--json", *options))]


def test_a_snapshot_is_restored_rolled_back_to_and_outlives_its_sandbox(tenant, new_tenant):
    source = tenant.ok("create", "--name", "a", "--env", "KEPT=yes", "--label", "team=red").strip()
    start_counter(tenant, "a")
    assert tenant.sh("a", f"echo one >f; {COUNT}") == "1\n"
    assert tenant.ok("snapshot", "create", "first", "--name", "a", "--note", "é\x1b") == "first\n"
    assert tenant.ok("file", "read", "a:f") == "one\n"
    assert tenant.sh("a", f"{COUNT}; echo two >f") == "2\n"
    files = tenant.ok("snapshot", "create", "--name", source, "--disk-only").strip()

    heading, first, second = tenant.ok("snapshot", "list").splitlines()
    assert heading.split() == "NAME SANDBOX HOLDS SIZE UNSHARED CREATED NOTE".split()
    assert first.split()[:3] == ["first", "a", "memory+disk"] and "MiB" in first
    assert "é" in first and "\x1b" not in first
    assert second.split()[:3] == [files, "a", "disk"]
    stranger = new_tenant()
    assert listed(stranger) == []
    assert_refused(stranger.cli("snapshot", "restore", "first"), "there is no snapshot first")

    attached = tenant.spawn("run", "--name", "a", "--cmd", "echo up; exec sleep 999", bufsize=0)
    assert read_line(attached.stdout) == "up\n"
    assert tenant.ok("snapshot", "rollback", "first") == f"{source}\n"
    assert finish(attached).returncode == 125
    assert tenant.ok("file", "read", "a:f") == "one\n"
    assert tenant.sh("a", f"{COUNT}; echo three >f") == "2\n"
    tenant.ok("snapshot", "create", "child", "--name", "a")

    tenant.ok("destroy", "a")
    assert tenant.ok("snapshot", "prune", "--keep", "2", "--dry-run") == "first\n"
    assert tenant.ok("snapshot", "prune", "--keep", "2") == "first\n"
    assert listed(tenant, "--name", "a") == [files, "child"]
    assert_refused(tenant.cli("snapshot", "rollback", "child"), "is gone", "restore child")
    restored = json.loads(tenant.ok("snapshot", "restore", "child", "--as", "b", "--json"))
    assert restored["labels"] == {"team": "red"} and restored["settings"]["snapshot"] == "child"
    seen = tenant.sh("b", f"{COUNT}; cat f; echo $KEPT; hostname", "--template", "child")
    assert seen.split() == ["3", "three", "yes", restored["id"]]

    refusal = tenant.cli("create", "--template", "child", "--memory", "1G")
    assert_refused(refusal, "memory 512 MiB, not 1024 MiB", "--disk-only")
    assert_refused(tenant.cli("create", "--template", "child", "--hardened"), "no hardening")
    job = json.dumps({"cmd": "cat f; pgrep -c sleep", "template": files}).encode()
    assert json.loads(tenant.cli("batch", "/dev/stdin", input=job).stdout)["stdout"] == "two\n0\n"

    assert int(tenant.json("usage")[0]["stored_bytes"]) > 0
    trail = tenant.ok("audit", "show", "--type", "lifecycle")
    assert all(word in trail for word in ("CreateSnapshot", "RollBackSandbox", "PruneSnapshots"))


def test_forks_are_independent_and_all_or_none(new_tenant):
    user = new_tenant("--quota-sandboxes", "9")
    source = user.ok("create", "--name", "a").strip()
    start_counter(user, "a")
    assert_refused(user.cli("fork", "--name", "a", "--count", "9"), "only 8 of 9", "quota")
    assert user.names() == ["a"]

    result = user.cli("fork", "--name", "a", "--count", "9", "--partial", "--label", "copy=1")
    ids = result.stdout.decode().splitlines()
    assert len(set(ids)) == 8 and b"made only 8 of 9" in result.stderr
    line = f"head -c16 /dev/urandom | od -An -tx1; cat /etc/machine-id; hostname; {COUNT}"
    line += "; echo x >>f; cat f"
    runs = [user.spawn("run", each, "--cmd", line) for each in [source, *ids]]
    results = [finish(run) for run in runs]
    assert [result.stderr for result in results] == [b""] * 9
    *own, counts, files = zip(*(result.stdout.splitlines() for result in results))
    assert [len(set(values)) for values in own] == [9, 9, 9]
    assert (set(counts), set(files)) == ({b"1"}, {b"x"})
    assert listed(user) == []
    assert sorted(user.ok("destroy", "--label", "copy=1").split()) == sorted(ids)


@contextmanager
def full(cluster, folder):
    """Puts a file system with no room over a folder, for the node alone."""
    inside = ["nsenter", "--mount", "--target", str(cluster.pid("node1"))]
    subprocess.run([*inside, "mount", "-t", "tmpfs", "-o", "size=4k", "full", folder], check=True)
    try:
        yield
    finally:
        subprocess.run([*inside, "umount", "--lazy", folder], check=True)


def test_a_full_store_a_quota_and_damage_lose_nothing(cluster, tenant):
    def stored():
        patterns = "store/content/*/*/pieces/*", "nodes/node1/vault/parts/*"
        return [set((cluster.home / "cluster").glob(pattern)) for pattern in patterns]

    tenant.ok("create", "--name", "a")
    start_counter(tenant, "a")
    tenant.sh("a", "echo sound >f")
    tenant.ok("snapshot", "create", "sound", "--name", "a")
    pieces, parts = stored()
    tenant.sh("a", "echo later >f")
    tenant.ok("snapshot", "create", "harmed", "--name", "a")
    new_pieces, new_parts = (now - before for now, before in zip(stored(), (pieces, parts)))

    with full(cluster, min(new_pieces).parent):
        assert_refused(tenant.cli("snapshot", "create", "x", "--name", "a"), "not made", "space")
    cluster.ok("tenant", "set", tenant.name, "--quota-storage", "1M")
    assert_refused(tenant.cli("snapshot", "create", "x", "--name", "a"), "quota on storage")
    assert "of 1 MiB" in tenant.ok("usage")
    assert listed(tenant) == ["sound", "harmed"]
    assert tenant.sh("a", COUNT) == "1\n"

    for piece in new_pieces:
        content = bytearray(piece.read_bytes())
        content[len(content) // 2] ^= 1
        piece.write_bytes(content)
    for part in new_parts:
        part.unlink(missing_ok=True)
    assert_refused(tenant.cli("snapshot", "restore", "harmed", "--as", "b"), "damaged")
    assert_refused(tenant.cli("snapshot", "rollback", "harmed"), "damaged")
    assert tenant.names() == ["a"]
    assert tenant.sh("a", f"{COUNT}; cat f") == "2\nlater\n"
    assert tenant.ok("snapshot", "delete", "harmed") == "harmed\n"
    assert tenant.ok("run", "--ephemeral", "--template", "sound", "--cmd", "cat f") == "sound\n"
