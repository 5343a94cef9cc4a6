"""The checker itself, on made-up histories: it must object to each wrong, and to nothing else."""

from history import Call, Seen, violations

A, B = Seen("sb-a", "web", 0), Seen("sb-b", "web", 4)
C, D = Seen("sb-c", "db", 0), Seen("sb-d", "cache", 0)


def create(start, end, sandbox):
    return Call("acme", "create", sandbox.name, start, end, seen=[sandbox])


def run(start, end, sandbox, *words):
    files = {"wrote": words[-1], "read": words}
    return Call("acme", "run", sandbox.name, start, end, seen=[sandbox], **files)


def destroy(start, end, sandbox):
    return Call("acme", "destroy", sandbox.name, start, end, destroyed=sandbox.id)


def failed_destroy(start, end, code):
    return Call("acme", "destroy", "web", start, end, code)


def listing(start, end, *sandboxes):
    return Call("acme", "list", "", start, end, seen=list(sandboxes))


def wrongs(*calls):
    return {text.split(":")[0] for text in violations(calls, {"acme": 2})}


def test_a_name_may_be_used_again_even_before_its_destroy_is_answered():
    assert not wrongs(create(0, 1, A), destroy(2, 9, A), create(4, 5, B), listing(10, 11, B))


def test_a_create_that_vanishes_is_lost():
    assert wrongs(create(0, 1, A), listing(2, 3)) == {"lost"}
    assert wrongs(create(0, 1, A), failed_destroy(2, 3, "not_found")) == {"lost"}
    assert not wrongs(create(0, 3, A), listing(2, 4))


def test_a_sandbox_that_was_promised_to_nobody_may_vanish():
    assert not wrongs(listing(0, 1, A), listing(2, 3))


def test_an_unanswered_destroy_excuses_only_what_it_could_have_reached():
    assert not wrongs(create(0, 1, A), failed_destroy(2, 3, "unavailable"), listing(6, 7))
    assert not wrongs(create(0, 1, A), failed_destroy(2, 3, "unavailable"), listing(6, 7, A))
    assert wrongs(failed_destroy(2, 3, "unavailable"), create(4, 5, B), listing(6, 7)) == {"lost"}


def test_a_destroyed_sandbox_must_not_be_seen_again():
    assert wrongs(create(0, 1, A), destroy(2, 3, A), run(4, 5, A, "x")) == {"back"}
    assert not wrongs(create(0, 1, A), destroy(2, 4, A), run(3, 5, A, "x"))


def test_a_name_must_not_lead_to_two_sandboxes():
    assert wrongs(create(0, 6, A), create(4, 5, B)) == {"double"}
    assert wrongs(listing(4, 5, A, B)) == {"double"}


def test_a_quota_must_hold_at_every_moment():
    three = create(0, 1, A), create(0, 2, C), create(0, 3, D)
    assert wrongs(*three, destroy(4, 5, A)) == {"quota"}
    assert not wrongs(*three, destroy(2, 5, A))


def test_a_sandbox_has_its_own_files_and_each_command_runs_once():
    assert not wrongs(run(0, 1, A, "x"), run(2, 3, A, "x", "y"))
    assert wrongs(run(0, 1, A, "x"), run(2, 3, A, "y")) == {"files"}
    assert wrongs(run(0, 1, A, "x"), run(2, 3, C, "x", "y")) == {"files"}
    assert wrongs(run(0, 1, A, "x", "x")) == {"twice"}
