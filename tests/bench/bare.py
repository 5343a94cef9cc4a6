"""A guest's serial line with nothing of Paddock's on it: the floor for every call and transfer."""

import socket
import statistics
import time

from harness import Cluster, eventually

BLOCK = 64 << 10
ROUND_TRIPS = 2000

# The port opens only once, so this borrows it from paddock-guest, which it freezes.
TAKE_OVER = """
import ctypes, os, pathlib, subprocess, sys, time
blocks, trips = sys.argv[1:]
number = next(int(fd.name) for fd in pathlib.Path("/proc/1/fd").iterdir()
              if "vport" in os.readlink(fd))
pidfd_getfd = 438
port = ctypes.CDLL(None).syscall(pidfd_getfd, os.pidfd_open(1), number, 0)
freezer = pathlib.Path("/sys/fs/cgroup/frozen")
freezer.mkdir()
if os.fork():
    sys.exit()
time.sleep(1)
(freezer / "cgroup.procs").write_text("1")
(freezer / "cgroup.freeze").write_text("1")
os.set_blocking(port, True)
while True:
    try:
        if os.read(port, 1) == b"!":
            break
    except OSError:
        pass
    time.sleep(0.01)
subprocess.run(stdin=port, stdout=port, shell=True, args=f'''
    echo; dd bs=1 count={trips} status=none
    dd if=/dev/zero bs=64k count={blocks} status=none
    dd of=/dev/null bs=64k count={blocks} iflag=fullblock status=none; echo''')
"""


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure_line(size):
    """The median round trip in ms, and the MB/s of `size` bytes out of the guest and into it."""
    blocks = size // BLOCK
    with Cluster() as local, socket.socket(socket.AF_UNIX) as line:
        local.up("--pool", "0")
        local.ok("create", "--name", "bare")
        program = ("sudo", "python3", "-c", TAKE_OVER, str(blocks), str(ROUND_TRIPS))
        local.ok("run", "--name", "bare", "--", *program)
        time.sleep(2)
        local.kill("node1")
        (path,) = (local.home / "cluster/nodes/node1/private/channels").iterdir()
        eventually(lambda: line.connect_ex(str(path)) == 0, "the guest's line")
        line.settimeout(120)

        def echo(byte=b"."):
            line.sendall(byte)
            line.recv(1)

        def receive():
            room, left = bytearray(1 << 20), blocks * BLOCK
            while left:
                left -= line.recv_into(room, min(left, len(room)))

        def send():
            block = bytes(BLOCK)
            for _ in range(blocks):
                line.sendall(block)
            line.recv(1)

        echo(b"!")
        figures = {
            "round_trip_ms": statistics.median(timed(echo) for _ in range(ROUND_TRIPS)) * 1000,
            "out_mb_s": size / timed(receive) / 1e6,
            "in_mb_s": size / timed(send) / 1e6,
        }
    return {name: round(figure, 3) for name, figure in figures.items()}
