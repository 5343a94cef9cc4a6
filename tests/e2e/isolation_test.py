"""What keeps a guest to itself, checked from the host's kernel and from inside."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from census import ignoring_the_departed
from harness import assert_refused, eventually

# Tries the node's end of the tap. The namespace that it is in has no route out.
PROBE = """
import socket, struct, subprocess, sys
route = open("/proc/net/route").read().splitlines()[1].split()
node = socket.inet_ntoa(struct.pack("<I", int(route[2], 16)))
for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.settimeout(float(sys.argv[1]))
        try:
            if sys.argv[2:]:
                probe.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
                probe.bind((sys.argv[2], 0))
            probe.connect((node, 7777))
            probe.send(b"hello")
            print(probe.recv(10))
        except OSError as error:
            print(type(error).__name__, error.errno)
"""

LISTENER = """
import select, socket, sys
tcp = socket.create_server(("", 7777))
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(("", 7777))
print("listening", flush=True)
ready = select.select([tcp, udp, sys.stdin], [], [], 300)[0]
print("nothing" if ready == [sys.stdin] else "reached")
"""


def isolation_of(cluster, name):
    return cluster.json("run", "--name", name, "--explain", "--cmd", "true")["isolation"]


def qemu_of(cluster, name):
    uid = isolation_of(cluster, name)["host_uid"]
    processes = [Path(f"/proc/{pid}") for pid in cluster.census().guests]
    owners = ignoring_the_departed(lambda path: (path, path.stat().st_uid), processes)
    (process,) = (path for path, owner in owners if owner == uid)
    return process


def status_of(process):
    return dict(line.split(":\t") for line in (process / "status").read_text().splitlines())


def cgroup_file(process, controller, v1_name, v2_name, above=0):
    """The nearest such file with a limit in it, from so many groups above the process's own."""
    groups = dict(line.split(":")[1:] for line in (process / "cgroup").read_text().splitlines())
    v1 = [key for key in groups if controller in key.split(",")]
    folder = Path("/sys/fs/cgroup", *v1, groups[v1[0] if v1 else ""].lstrip("/"))
    texts = (
        (path / (v1_name if v1 else v2_name)).read_text()
        for path in (folder, *folder.parents)[above:]
    )
    return int(next(text for text in texts if text[0].isdigit()).split()[0])


def test_each_guest_has_its_own_uid_and_no_privilege(cluster, box, name):
    first, second = qemu_of(cluster, box), qemu_of(cluster, name)
    assert first.stat().st_uid != second.stat().st_uid
    status = status_of(first)
    assert "0" not in (status["Uid"] + status["Gid"] + status["Groups"]).split()
    assert (int(status["CapEff"], 16), status["Seccomp"]) == (0, "2")
    uid = str(first.stat().st_uid)
    as_first = ["nsenter", "--mount", "--target", first.name, "--setuid", uid, "--setgid", uid]
    seen = subprocess.check_output([*as_first, "ls", "/proc"], text=True).split()
    assert first.name in seen and second.name not in seen


def test_qemu_can_write_only_its_own_disk(cluster, box, name):
    process = qemu_of(cluster, box)
    qemu_of(cluster, name)
    view = process / "root/run/paddock/view"
    disks = list(ignoring_the_departed(Path.stat, (view / "state/disks").iterdir()))
    assert len(disks) > 1 and all(disk.st_mode & 0o077 == 0 for disk in disks)
    assert [disk.st_uid for disk in disks].count(process.stat().st_uid) == 1

    (ram,) = {line for line in (process / "maps").read_text().splitlines() if line.endswith("/ram")}
    assert ram.split()[1] == "rw-p"
    shared = (process / "root" / ram.split()[-1].lstrip("/")).stat()
    assert (shared.st_uid, shared.st_mode & 0o222) == (0, 0)


def test_limits_are_in_the_guests_cgroup(cluster, name):
    cluster.ok("create", "--name", name, "--cpus", "0.5")
    isolation, process = isolation_of(cluster, name), qemu_of(cluster, name)
    memory = cgroup_file(process, "memory", "memory.limit_in_bytes", "memory.max")
    assert 512 < memory >> 20 == isolation["host_memory_limit_mib"] < 1024
    (vcpu,) = (task for task in (process / "task").iterdir() if "CPU" in status_of(task)["Name"])
    assert cgroup_file(vcpu, "cpu", "cpu.cfs_quota_us", "cpu.max") == 50000
    assert isolation["cpus"] == 0.5


def test_a_tenant_that_takes_the_cores_yields_them_to_others_until_it_stops(cluster, new_tenant):
    def weight(process):
        return cgroup_file(process, "cpu", "cpu.shares", "cpu.weight", above=1)

    quiet, loud = new_tenant(), new_tenant()
    names = [f"loud{number}" for number in range(os.cpu_count() // 4 + 1)]
    light, heavy = qemu_of(quiet, "quiet"), qemu_of(loud, names[0])
    loops = [loud.sh(name, "while :; do :; done", "--detach").strip() for name in names]
    eventually(lambda: weight(heavy) * 3 < weight(light), "the busy guest to weigh less")
    for loop in loops:
        loud.ok("cancel", loop)
    eventually(lambda: weight(heavy) == weight(light), "it to regain its weight")


def test_taps_and_qemu_are_in_a_namespace_with_no_uplink(cluster, box):
    (namespace,) = cluster.census().namespaces
    assert os.path.samefile(qemu_of(cluster, box) / "ns/net", f"/run/netns/{namespace}")
    listing = subprocess.check_output(["ip", "-n", namespace, "-json", "-d", "link", "show", "up"])
    links = json.loads(listing)
    assert {link["ifname"].rstrip("0123456789") for link in links if link} == {"tap"}
    assert {link["linkinfo"]["info_data"]["user"] for link in links if link} == {"root"}
    assert b"default" not in subprocess.check_output(["ip", "-n", namespace, "route"])
    rules = subprocess.check_output(["ip", "netns", "exec", namespace, "nft", "list", "ruleset"])
    assert b"policy drop" in rules and b"vmap @guests" in rules


def test_a_guest_is_refused_at_once_and_a_spoofer_hears_nothing(cluster, box):
    (namespace,) = cluster.census().namespaces
    command = ["ip", "netns", "exec", namespace, "/usr/bin/python3", "-c", LISTENER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as listener:
        assert listener.stdout.readline() == b"listening\n"
        honest = cluster.ok("run", "--name", box, "--", "sudo", "python3", "-c", PROBE, "60")
        spoofed = cluster.ok(
            "run", "--name", box, "--", "sudo", "python3", "-c", PROBE, "1", "100.64.9.9"
        )
        assert listener.communicate()[0] == b"nothing\n"
    assert honest.splitlines() == ["ConnectionRefusedError 111", "OSError 113"]
    assert spoofed.splitlines() == ["TimeoutError None"] * 2


def test_explain_reads_the_rules_back_from_the_kernel(new_cluster):
    local = new_cluster("--pool", "0")
    assert isolation_of(local, "a")["network_rules"][-1] == "anything else: drop"
    nft = ["ip", "netns", "exec", *local.census().namespaces, "nft"]
    subprocess.check_call([*nft, "chain inet paddock from_guests { policy accept; }"])
    assert isolation_of(local, "a")["network_rules"][-1] == "anything else: accept"


def test_clones_have_the_time_and_nothing_else_in_common(cluster):
    line = (
        "date +%s.%N; head -c16 /dev/urandom | od -An -tx1 | tr -d ' '; hostname;"
        "cat /etc/hostname /etc/machine-id /proc/sys/kernel/random/boot_id"
    )
    seen = []
    for _ in range(8):
        before = time.time()
        result = cluster.json("run", "--ephemeral", "--cmd", line)
        clock, noise, hostname, named, *ids = result["stdout"].split()
        assert before - 1 < float(clock) < time.time() + 1
        assert hostname == named == result["sandbox"]["id"]
        seen += [noise, hostname, *ids]
    assert len(set(seen)) == len(seen) == 32


def test_running_sandboxes_have_their_own_addresses(cluster, box, name):
    assert cluster.sh(box, "hostname -I").split() != cluster.sh(name, "hostname -I").split() != []


def test_the_first_process_is_paddock_guest_and_sudo_is_quiet(cluster, box):
    result = cluster.cli("run", "--name", box, "--cmd", "sudo grep -ac paddock-guest /proc/1/exe")
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_disk_has_the_size_asked_for_and_filling_it_hurts_nobody(cluster, box, name):
    cluster.ok("create", "--name", name, "--disk", "100M")
    result = cluster.cli("run", "--name", name, "--cmd", "cat /dev/zero > big")
    assert result.returncode == 1 and b"No space left" in result.stderr
    assert 80 << 20 < int(cluster.sh(name, "stat -c %s big")) < 100 << 20
    assert cluster.sh(box, "echo fine > /tmp/fine && cat /tmp/fine") == "fine\n"
    assert cluster.sh(name, "rm big && echo x > small && cat small") == "x\n"
    size = cluster.ok("run", "--ephemeral", "--disk", "6G", "--cmd", "df -m --output=size .")
    assert 5800 < int(size.split()[-1]) <= 6144


def test_a_memory_hog_dies_and_its_sandbox_does_not(cluster, name):
    hog = "x = [bytearray(b'x') * (1 << 24) for _ in range(100)]"
    cluster.sh(name, "echo kept > note")
    assert cluster.cli("run", "--name", name, "--", "python3", "-c", hog).returncode == 137
    assert cluster.sh(name, "cat note") == "kept\n"


def test_a_console_flood_reaches_no_file_on_the_host(cluster, name):
    cluster.sh(name, "true")
    logs = [cluster.home / "cluster/logs", cluster.home / "cluster/nodes/node1/libvirt"]
    cluster.sh(name, "head -c 300000 /dev/zero | sudo tee /dev/console >/dev/null")
    # Other guests' folders come and go meanwhile, which os.walk bears.
    paths = (Path(at, file) for top in logs for at, _, files in os.walk(top) for file in files)
    written = list(ignoring_the_departed(Path.read_bytes, filter(Path.is_file, paths)))
    assert written and not any(b"\0" * 100 in content for content in written)


def test_a_crashed_guest_boots_again_with_its_files(cluster, name):
    identity = cluster.sh(name, "echo kept > note; sync; cat /etc/machine-id")
    crash = cluster.cli("run", "--name", name, "--cmd", "sudo sh -c 'echo c >/proc/sysrq-trigger'")
    assert_refused(crash, "stopped while the command ran", "boots on its next use")
    eventually(lambda: cluster.json("inspect", "--name", name)["state"] == "stopped")
    assert cluster.sh(name, "cat note /etc/machine-id") == "kept\n" + identity
    assert cluster.json("inspect", "--name", name)["state"] == "running"


def test_the_timeout_holds_against_a_guest_that_will_not_keep_it(cluster, name):
    # Stops PID 1 by attaching to it.
    freeze = "import ctypes, time; ctypes.CDLL(None).ptrace(16, 1, 0, 0); time.sleep(600)"
    command = ["sudo", "python3", "-c", freeze]
    assert cluster.cli("run", "--name", name, "--timeout", "3", "--", *command).returncode == 124
    assert cluster.sh(name, "echo back") == "back\n"


@pytest.mark.long
def test_a_disk_with_no_block_or_inode_left_still_boots_and_can_be_freed(cluster, name):
    fill = "cat /dev/zero > big; sudo sh -c 'seq 9000 | xargs touch; cat /dev/zero >> big'; sync"
    reset = "echo b | sudo tee /proc/sysrq-trigger"
    cluster.cli("run", "--name", name, "--disk", "64M", "--cmd", f"exec 2>&-; {fill}; {reset}")
    assert cluster.sh(name, "rm big 1 2 && echo x > small && cat small") == "x\n"
