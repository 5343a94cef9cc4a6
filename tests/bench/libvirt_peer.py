"""The peer: a sandbox's own guest under libvirt's save and restore. snapshot/save.c has more."""

import subprocess

from harness import BIN, IMAGES


def start_peer(folder, accelerator, kind):
    program = BIN.parent / "tests/bench/snapshot/bench-save"
    archive = BIN.parent / "share/paddock/guest.cpio"
    argv = [program, folder, IMAGES, archive, accelerator, kind]
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def time_peer(peer, ending="save"):
    """The milliseconds of a save or a kill, and of a restore of the last save."""
    print(ending, file=peer.stdin, flush=True)
    ended, restored = map(float, peer.stdout.readline().split())
    return ended, restored
