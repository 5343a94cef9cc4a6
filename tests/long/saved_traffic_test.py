"""Snapshots of a guest whose channel is full in both directions."""

import subprocess


def test_each_of_twenty_copies_answers(cluster, name):
    cluster.ok("create", "--name", name)
    with open("/dev/zero", "rb") as zeros:
        flood = cluster.spawn(
            "run", "--name", name, "--timeout", "600", "--", "cat",
            stdin=zeros, stdout=subprocess.DEVNULL,
        )
    try:
        for _ in range(20):
            (fork,) = cluster.ok("fork", "--name", name).split()
            assert cluster.ok("run", fork, "--cmd", "echo here") == "here\n"
            cluster.ok("destroy", fork)
        assert flood.poll() is None
    finally:
        flood.kill()
        flood.wait()
