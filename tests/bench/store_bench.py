"""Snapshots of new data, into a folder and into S3, beside a synced copy. Usage: store [MIB]"""

import subprocess
import sys

from harness import Cluster
from measure import accelerator_of, compare, report, time_command, time_paddock
from seaweed import Seaweed

MIB = int(sys.argv[1]) if sys.argv[1:] else 256
ROUNDS = 3


def measure(work, local):
    noise = local.scratch / "noise"
    subprocess.check_call(f"head -c {MIB}M /dev/urandom > {noise}", shell=True)

    def snapshot():
        local.sh("source", f"head -c {MIB}M /dev/urandom > noise; sync", "--timeout", "600")
        return time_paddock(local, "snapshot", "create", "--name", "source", "--disk-only")

    def copy():
        words = ["dd", f"if={noise}", f"of={noise}2", "bs=4M", "conv=fsync", "status=none"]
        return time_command(words, local.env)

    return compare(work, snapshot, "dd conv=fsync", copy, ROUNDS)


with Seaweed() as service, Cluster() as on_disk, Cluster() as on_s3:
    on_disk.up("--pool", "0")
    rows = [measure("into a folder", on_disk)]
    on_disk.down()
    on_s3.using(**service.env).up("--pool", "0", "--store", service.setting("bench"))
    rows.append(measure("into SeaweedFS", on_s3))
    report("store", rows, accelerator=accelerator_of(on_s3), mib=MIB)
