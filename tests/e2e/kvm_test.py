"""The real KVM path, inside an emulated machine whose CPU offers nested virtualization."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import BIN, IMAGES

LIBS = Path("/usr/lib/x86_64-linux-gnu")
TOOLS = "bash etcd flock grep mke2fs qemu-img qemu-system-x86_64 realpath rm sha256sum".split()
DATA = ["/usr/share/libvirt", "/usr/share/qemu", "/usr/share/seabios", "/etc/passwd", "/etc/group"]
MODULES = "virtio_pci virtio_blk kvm_amd tun nf_tables nft_reject_inet".split()
MODULES += "nft_limit nft_log nfnetlink_log nft_tproxy".split()

INIT = """#!/busybox sh
for module in /modules/*; do /busybox insmod $module 2>&-; done
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 /dev/vda /root
exec /busybox switch_root /root /busybox sh /main
"""

MAIN = """
/busybox --install -s /applets
export PATH=/paddock/bin:/usr/bin:/usr/sbin:/applets PADDOCK_IMAGES=/cache
mount -t devtmpfs dev /dev; mount -t proc proc /proc; mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup; mount -t tmpfs -o mode=755 run /run
echo +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
ln -s /applets/env /usr/bin/env; ln -s /proc/self/fd /dev/fd; ip link set lo up
paddock up --accelerator kvm --pool 0 &&
paddock run --name a --explain --cmd 'python3 -c "print(\\"answer\\", 6 * 7)"
    sudo dmesg | grep -o "Hypervisor detected.*"; grep -m1 -o avx2 /proc/cpuinfo
    echo memory >/dev/shm/kept; echo disk >kept' </dev/null &&
copy=$(paddock fork --name a --idle-timeout 2) &&
paddock run $copy --cmd 'echo forked $(cat /dev/shm/kept kept)' </dev/null &&
# Idling pauses it without storing the template, which would take a third of this test.
timeout 200 sh -c 'until grep -q "is paused" /var/lib/paddock/local/cluster/logs/node1.log
    do sleep 0.5; done' &&
paddock run $copy --cmd 'echo resumed $(cat /dev/shm/kept kept)' </dev/null
echo "status $?"
cat /var/lib/paddock/local/cluster/logs/node1.log
poweroff -f
"""


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def copy_into(root, source, target=None):
    target = root / str(target or source).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    # cp complains of links to firmware that is not installed.
    subprocess.run(["cp", "-RLT", source, target], stderr=subprocess.DEVNULL)
    assert target.exists()


def make_initrd(work):
    """The same kernel as the guests', with the modules that a host needs."""
    depends = output_of("apt-cache", "depends", "linux-image-cloud-amd64")
    output_of("apt-get", "download", re.search(r"Depends: (linux-image\S+)", depends)[1], cwd=work)
    output_of("dpkg-deb", "-x", *work.glob("*.deb"), work / "package")
    (modules,) = work.glob("package/**/lib/modules/*")
    base, tree = modules.parents[2], work / "initrd"
    output_of("depmod", "-b", base, modules.name)
    needed = output_of("modprobe", "-C/dev/null", "-Da", "-d", base, "-S", modules.name, *MODULES)
    for folder in ("dev", "root", "modules"):
        (tree / folder).mkdir(parents=True)
    for order, path in enumerate(dict.fromkeys(re.findall(r"insmod (\S+)", needed))):
        (tree / f"modules/{order:02}").write_bytes(subprocess.check_output(["xz", "-dcf", path]))
    copy_into(tree, shutil.which("busybox"), "busybox")
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    output_of("sh", "-c", "find . | cpio --quiet -o -H newc > ../initrd.cpio", cwd=tree)
    return *work.glob("package/boot/vmlinuz-*"), work / "initrd.cpio"


def make_root(work):
    """This build and the programs that it runs, with their libraries, and the template."""
    root = work / "root"
    for folder in "applets cache/templates dev proc run sys tmp usr/sbin var/lib".split():
        (root / folder).mkdir(parents=True)
    for folder in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / folder).mkdir(exist_ok=True)
        (root / folder).symlink_to(f"usr/{folder}")
    programs = [*map(shutil.which, TOOLS), *LIBS.glob("libvirt/connection-driver/*qemu.so")]
    programs += LIBS.glob("libvirt/lock-driver/*.so")
    linked = subprocess.run(["ldd", *programs, *BIN.iterdir()], capture_output=True, text=True)
    for path in {*programs, *DATA, *re.findall(r"\s(/\S+) \(0x", linked.stdout)}:
        copy_into(root, path)
    copy_into(root, BIN, "paddock/bin")
    copy_into(root, BIN.parent / "share", "paddock/share")
    copy_into(root, shutil.which("busybox"), "busybox")
    for link in ("kernel", "templates/base"):
        folder = (IMAGES / link).resolve()
        copy_into(root / "cache", folder, folder.relative_to(IMAGES.resolve()))
        (root / "cache" / link).symlink_to(os.readlink(IMAGES / link))
    (root / "main").write_text(MAIN)
    output_of("mke2fs", "-q", "-t", "ext4", "-d", root, work / "root.ext4", "8G")
    return work / "root.ext4"


def test_a_node_runs_forks_and_resumes_a_guest_under_kvm(no_cluster):
    work = no_cluster.scratch
    kernel, initrd = make_initrd(work)
    machine = "-M q35,accel=tcg -cpu EPYC,+svm,+npt,check=off -m 3G -nodefaults -display none"
    console = output_of(
        "qemu-system-x86_64", *machine.split(), "-serial", "stdio", "-no-reboot",
        "-drive", f"file={make_root(work)},format=raw,if=virtio,cache=unsafe",
        "-kernel", kernel, "-initrd", initrd,
        "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check",
        stdin=subprocess.DEVNULL, errors="replace", timeout=600,
    )
    ran = r"Accelerator: +kvm", "answer 42", "Hypervisor detected: KVM", "avx2"
    for expected in (*ran, "forked memory disk", "resumed memory disk", "status 0"):
        assert re.search(expected, console), console
