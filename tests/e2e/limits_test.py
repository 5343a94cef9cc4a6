"""A command that takes all it can hurts only its own sandbox, which still answers."""

# Every process forks for ever, and none of them sleeps.
FORK_BOMB = "perl -e 'fork while 1' >/dev/null 2>&1 &"


def test_a_fork_bomb_leaves_room_for_the_command_that_ends_it(cluster, box, name):
    cluster.sh(name, FORK_BOMB)
    at_its_limit = "until grep -qs '^max [1-9]' /sys/fs/cgroup/commands/*/pids.events; do :; done"
    cluster.sh(name, at_its_limit, "--timeout", "0")
    assert cluster.sh(box, "echo fine") == "fine\n"
    assert cluster.sh(name, "seq 3 | sort -r | head -n 1; kill -9 -1") == "3\n"


def test_each_place_in_memory_fills_up_before_the_memory_does(cluster, name):
    fill = "for at in /dev/shm /run /dev; do cat /dev/zero >$at/big; done"
    result = cluster.cli("run", "--name", name, "--", "sudo", "sh", "-c", fill)
    assert result.stderr.count(b"No space left") == 3
    assert cluster.sh(name, "sudo rm /dev/shm/big /run/big /dev/big; echo freed") == "freed\n"
