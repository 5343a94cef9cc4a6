"""The soak's model, on made-up writes: it must object to each wrong, and to nothing else."""

from soak.model import Place, Span

NOW = Span(100)


def place(**writes):
    made = Place()
    made.writes = writes
    return made


def wrongs(of, *words, instant=NOW):
    return list(of.wrongs({word: word for word in words}, instant))


def test_only_an_acknowledged_write_is_owed_and_only_once():
    home = place(a=Span(1, 2), doubtful=Span(3))
    assert wrongs(home, "a") == wrongs(home, "a", "doubtful") == []
    assert wrongs(home, "stray") == ["a is lost", "stray was not written there by then"]
    assert list(home.wrongs({"a": "aa"}, NOW)) == ["a holds 'aa'"]


def test_a_snapshot_has_what_came_before_it_and_nothing_later():
    home, taken = place(a=Span(1, 2), b=Span(5, 6)), Span(3, 4)
    assert wrongs(home, "a", instant=taken) == []
    assert wrongs(home, "b", instant=taken) == ["a is lost", "b was not written there by then"]


def test_a_lost_node_takes_only_what_came_after_the_last_acknowledged_save():
    home = place(saved=Span(1, 2), gone=Span(5, 6), later=Span(11, 12))
    home.saves, home.losses = [Span(3, 4), Span(7), Span(13, 14)], {10}
    assert wrongs(home) == ["saved is lost", "later is lost"]
