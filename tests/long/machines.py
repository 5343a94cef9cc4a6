"""Debian 13 machines with systemd and nested KVM, emulated by QEMU, with no way out."""

import base64
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

from debian import System, cached, output_of
from harness import IMAGES, ROOT, eventually

PATIENCE = 1800
SYSTEM = """
cloud-init curl dbus iproute2 linux-image-cloud-amd64 qemu-guest-agent systemd-sysv
openssh-server sudo udev
""".split()


def dependencies():
    """What Paddock's packages would fetch, since a machine reaches no mirror."""
    control = (ROOT / "deploy/debian/control").read_text()
    depends = ",".join(re.findall(r"^Depends:(.*(?:\n .*)*)", control, re.MULTILINE))
    names = {entry.split()[0] for entry in depends.split(",") if entry.strip()}
    libraries = re.findall(r"^lib\S+-dev", (ROOT / "deploy/packages.txt").read_text(), re.MULTILINE)
    return sorted({name for name in names if not name.startswith(("$", "paddock"))}), libraries


def image():
    """A folder with a kernel, an initrd and a root that has all but Paddock's own packages."""
    programs, libraries = dependencies()
    links = {link: os.readlink(IMAGES / link) for link in ("kernel", "templates/base")}

    def make(folder):
        folder.mkdir()
        system = System.clean(13, folder / "root")
        system.install(*SYSTEM, *programs, *libraries)
        system.run("""
            rm /usr/sbin/policy-rc.d /etc/resolv.conf /etc/hostname; : >/etc/machine-id
            echo '127.0.0.1 localhost' >/etc/hosts
            echo '/dev/vda / ext4 defaults 0 0' >/etc/fstab
            systemctl enable systemd-networkd
            systemctl mask etcd apt-daily.timer apt-daily-upgrade.timer e2scrub_reap
            apt-get clean; rm -r /var/lib/apt/lists/*""")
        for link, target in links.items():
            made = (IMAGES / link).resolve()
            images = system.path("/var/lib/paddock/images")
            shutil.copytree(made, images / made.relative_to(IMAGES.resolve()))
            (images / link).parent.mkdir(exist_ok=True)
            (images / link).symlink_to(target)
        shutil.copy(system.path("/vmlinuz").resolve(), folder / "kernel")
        shutil.copy(system.path("/initrd.img").resolve(), folder / "initrd")
        output_of("mke2fs", "-q", "-t", "ext4", "-d", system.folder, folder / "root.ext4", "20G")
        output_of("rm", "-r", "--one-file-system", system.folder)

    digest = hashlib.sha256(repr((SYSTEM, programs, libraries, links)).encode()).hexdigest()
    return cached(f"machine-{digest[:16]}", make)


def disk_of(folder, path):
    output_of("mke2fs", "-q", "-t", "ext4", "-d", folder, path, "1G")
    return path


class Machine:
    """`options` are more for QEMU. Without a cloud-init seed among them, that stays off."""

    def __init__(self, folder, packages, *options, prefix=()):
        self.folder, self.image, self.process = Path(folder), image(), None
        self.prefix = prefix
        self.folder.mkdir()
        root = self.folder / "root.qcow2"
        output_of("qemu-img", "create", "-fqcow2", "-Fraw", "-b", self.image / "root.ext4", root)
        self.options = [
            "-drive", f"id=root,file={root},if=none,cache=unsafe",
            "-drive", f"id=more,file={disk_of(packages, self.folder / 'more')},format=raw,if=none",
            "-device", "virtio-blk,drive=root", "-device", "virtio-blk,drive=more",
            *options,
        ]

    def start(self):
        """The packages are in /packages."""
        line = "console=ttyS0 root=/dev/vda rw quiet panic=-1 mitigations=off no_timer_check"
        line += " systemd.mount-extra=/dev/vdb:/packages:ext4:ro"
        line += " systemd.default_timeout_start_sec=900 systemd.default_device_timeout_sec=900"
        self.process = subprocess.Popen([
            *self.prefix,
            "qemu-system-x86_64", "-M", "q35,accel=tcg", "-cpu", "EPYC,+svm,+npt,check=off",
            "-m", "3G", "-nodefaults", "-display", "none", "-no-reboot",
            "-kernel", self.image / "kernel", "-initrd", self.image / "initrd", "-append", line,
            "-serial", f"file:{self.folder}/console", "-device", "virtio-rng",
            "-chardev", "socket,id=agent,path=agent,server=on,wait=off", "-device", "virtio-serial",
            "-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0", *self.options,
        ], cwd=self.folder, stdin=subprocess.DEVNULL)
        self.agent = socket.socket(socket.AF_UNIX)
        self.agent.settimeout(PATIENCE)
        eventually(lambda: self.agent.connect_ex(str(self.folder / "agent")) == 0, "QEMU to start")
        self.replies = self.agent.makefile()
        return self

    def ask(self, command, **arguments):
        self.agent.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        reply = json.loads(self.replies.readline())
        assert "return" in reply, reply
        return reply["return"]

    def run(self, script):
        """As root, once it has booted. Gives what the script printed."""
        words = ["-euo", "pipefail", "-c", f"exec 2>&1; export HOME=/root\n{script}"]
        pid = self.ask("guest-exec", path="/bin/bash", arg=words, **{"capture-output": True})["pid"]
        for _ in range(PATIENCE * 2):
            if (state := self.ask("guest-exec-status", pid=pid))["exited"]:
                output = base64.b64decode(state.get("out-data", "")).decode(errors="replace")
                assert state.get("exitcode") == 0, output
                return output
            time.sleep(0.5)
        raise AssertionError(f"it did not end: {script}")

    def power_off(self):
        self.run("systemd-run --on-active=1 --timer-property=AccuracySec=1ms systemctl poweroff")
        self.process.wait(PATIENCE)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
