"""Files that take long to move, and a disk that they fill."""

import filecmp
import random
import signal

from growth import measure
from harness import assert_refused, eventually

MIB = 1 << 20


def test_a_gibibyte_goes_in_and_comes_back_with_flat_memory(cluster, name):
    sent, back = cluster.scratch / "sent", cluster.scratch / "back"
    block = random.Random(1).randbytes(MIB - 8)
    with sent.open("wb") as file:
        for number in range(1024):
            file.write(number.to_bytes(8) + block)
    cluster.ok("create", "--name", name)
    for args in (sent, f"{name}:big"), (f"{name}:big", back):
        _, growth = measure(cluster, name, "cp", *args)
        assert max(growth.values()) < 32, growth
    assert filecmp.cmp(sent, back, shallow=False)

    back.write_text("old")
    with cluster.spawn("cp", f"{name}:big", back) as copy:
        eventually(lambda: list(cluster.scratch.glob(".paddock-*")), "the copy to start")
        copy.send_signal(signal.SIGINT)
        assert copy.wait() == 130
    assert (back.read_text(), list(cluster.scratch.glob(".paddock-*"))) == ("old", [])


def test_a_file_that_does_not_fit_is_refused_and_leaves_the_old_one(cluster, name):
    cluster.ok("create", "--name", name, "--disk", "64M")
    cluster.ok("cp", "-", f"{name}:f", input=b"old")
    refused = cluster.cli("cp", "-", f"{name}:f", input=bytes(80 * MIB))
    assert_refused(refused, "No space left", "larger disk")
    assert cluster.sh(name, "ls -A; cat f") == "f\nold"
