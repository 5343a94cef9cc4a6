"""A workspace whose sandbox goes back in time."""


def test_a_rollback_never_overwrites_or_deletes_newer_local_files(tenant, tmp_path):
    def write(**files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)

    write(synced="old", unsynced="old")
    tenant.ok("create", "--name", "a", "--workspace", tmp_path)
    tenant.ok("snapshot", "create", "old", "--name", "a")
    write(synced="newer", added="mine")
    tenant.sh("a", "printf output >made")
    write(unsynced="newest")

    mine = {"synced": "newer", "unsynced": "newest", "added": "mine", "made": "output"}
    tenant.ok("snapshot", "rollback", "old")
    result = tenant.cli("run", "--name", "a", "--", "cat", *mine)
    assert b"gone back in time" in result.stderr
    assert result.stdout.decode() == "".join(mine.values())
    assert {name: (tmp_path / name).read_text() for name in mine} == mine
    assert (tmp_path / "synced.paddock-conflict").read_text() == "old"
