"""Grants, across a snapshot."""

from services import Service, new_secret, sent

CALL = 'curl -sS -H "Authorization: Bearer $PADDOCK_GRANT_KEPT" https://api.kept.test/echo | tee'


def test_a_secret_is_in_no_snapshot_and_a_restore_still_has_its_grant(online, internet, new_tenant):
    admin, secret = new_tenant(on=online), new_secret()
    api = internet.host("api.kept.test").web(Service)
    admin.ok("grant", "add", "kept", "--domain", "api.kept.test", input=secret.encode())
    # The server sends the header back, and the guest keeps it in memory and on disk.
    masked = admin.sh("agent", f"{CALL} /dev/shm/reply reply", "--grant", "kept")
    cache = online.home / "cluster/nodes/node1/vault/parts"
    earlier = set(cache.glob("*"))
    admin.ok("snapshot", "create", "used", "--name", "agent")

    # The node's cache has the snapshot's parts in the clear.
    parts = [part.read_bytes() for part in set(cache.glob("*")) - earlier]
    assert sum(masked.encode() in part for part in parts) >= 2
    assert not any(secret.encode() in part for part in parts)
    admin.ok("snapshot", "restore", "used", "--as", "copy")
    assert admin.sh("copy", CALL) == masked
    assert sent(api) == [f"Bearer {secret}"] * 2
