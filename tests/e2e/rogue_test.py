"""A paddock-guest that lies, floods and stalls harms only its own sandbox."""

import subprocess

import pytest

from harness import assert_refused
from rogue import rogue_cluster

REMEDY = "destroy the sandbox"


@pytest.fixture(scope="module")
def rogue():
    with rogue_cluster() as made:
        yield made


def test_false_answers_to_a_command_are_refused(rogue):
    with rogue.liar() as name:
        for lie in ("nothing garbage empty chatter absurd wrong_event huge_offset huge_fd "
                    "huge_status reset bad_key").split():
            assert_refused(rogue.lie(name, lie), "the sandbox", REMEDY)
        for lie in ("rate_limit", "stale_route"):
            assert_refused(rogue.lie(name, lie), "the guest says")
        late = rogue.lie(name, "after_exit")
        assert (late.returncode, late.stdout) == (3, b"")
        flood = rogue.lie(name, "endless_output", "--timeout", "0.2", stdout=subprocess.DEVNULL)
        assert flood.returncode == 124
        assert rogue.lie(name, "drip").stdout == b"slowly\n"


@pytest.mark.parametrize("lie", ["bad_frame", "endless_message"])
def test_a_guest_that_breaks_its_channel_is_stopped(rogue, lie):
    with rogue.liar() as name:
        assert_refused(rogue.lie(name, lie), "broke the rules", "boots on its next use")


def test_a_download_stays_in_its_place_and_ends(rogue, tmp_path):
    with rogue.liar() as name:
        for lie, words in [
            ("climb", REMEDY), ("climb_by_link", "up/escaped"), ("absurd", REMEDY),
            ("endless_file", "--max-size"), ("endless_tree", "--max-size"),
        ]:
            rogue.arm(name, lie, "DownloadFiles")
            assert_refused(rogue.cli("cp", f"{name}:.", tmp_path / lie, "--max-size", "2M"), words)
        assert sorted(path.name for path in tmp_path.iterdir()) == [
            "climb", "climb_by_link", "endless_tree"
        ]


def test_false_figures_are_held_to_its_size(rogue):
    with rogue.liar() as name:
        rogue.arm(name, "absurd", "Measure")
        figures = rogue.json("metrics", "--name", name)
        assert figures["samples"][-1]["memory_used_bytes"] == figures["memory_bytes"]


def test_a_guest_that_only_floods_and_hears_nothing_loses_its_command(rogue):
    with rogue.liar() as name:
        assert rogue.lie(name, "unasked", "--timeout", "0.1").returncode == 124
