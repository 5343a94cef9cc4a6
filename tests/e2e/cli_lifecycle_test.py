"""Labels, pages, idempotency keys, timers and events, through the CLI."""

import contextlib
import json
import signal
import time

from harness import assert_refused, eventually, fields, finish, read_line


def test_labels_select_and_can_be_changed(tenant):
    tenant.ok("create", "--name", "a", "--label", "team=x", "--label", "tier=1")
    tenant.sh("b", "true", "--label", "team=x")
    tenant.ok("create", "--name", "c")
    assert tenant.names("--label", "team=x") == ["a", "b"]
    assert tenant.names("--label", "team=x", "--label", "tier=1") == ["a"]
    assert tenant.names("--node", "node1", "--state", "running") == ["a", "b", "c"]
    assert tenant.names("--state", "stopped") == []
    assert "team=x,tier=1" in tenant.ok("list")
    assert_refused(tenant.cli("run", "--name", "b", "--label", "team=y", "--", "true"), "team")

    changed = tenant.json("set", "a", "--label", "note=a=b c", "--remove-label", "team")
    assert changed["labels"] == {"note": "a=b c", "tier": "1"}
    doomed = tenant.json("inspect", "b")["id"]
    assert tenant.ok("destroy", "--label", "team=x") == f"{doomed}\n"
    assert tenant.json("destroy", "--label", "team=x") == {"ids": []}
    assert tenant.names() == ["a", "c"]

    page = tenant.json("list", "--limit", "1")
    assert [each["name"] for each in page["sandboxes"]] == ["a"]
    assert page["next_page_token"] in tenant.cli("list", "--limit", "1").stderr.decode()
    tenant.ok("destroy", "a")
    assert tenant.names("--page-token", page["next_page_token"]) == ["c"]


def test_one_idempotency_key_many_times_at_once(tenant):
    processes = [tenant.spawn("create", "--idempotency-key", "once") for _ in range(8)]
    [(status, made)] = {(result.returncode, result.stdout) for result in map(finish, processes)}
    assert status == 0
    assert [sandbox["id"] for sandbox in tenant.json("list")] == [made.decode().strip()]
    assert_refused(tenant.cli("create", "--idempotency-key", "once", "--cpus", "2"), "another")


def test_idle_time_counts_from_the_last_command(tenant):
    # Longer than the limit, so the command would be cut off if it were not activity.
    line = "echo kept > note; sleep 5; echo done"
    assert tenant.sh("idler", line, "--idle-timeout", "2s") == "done\n"
    # This polls all the while.
    eventually(lambda: tenant.state("idler") == "paused", "the sandbox to pause")
    assert tenant.names("--state", "paused") == ["idler"]
    assert fields(tenant.ok("set", "idler", "--idle-timeout", "never"))["Idle timeout"] == "never"
    assert tenant.sh("idler", "cat note") == "kept\n"
    time.sleep(3)
    assert tenant.state("idler") == "running"
    tenant.ok("set", "idler", "--idle-timeout", "1")
    eventually(lambda: tenant.state("idler") == "paused", "the new limit to take effect")
    tenant.ok("destroy", "idler")
    assert tenant.json("tenant", "show")["holdings"]["sandboxes"] == 0


def test_an_expired_name_is_not_silently_empty(tenant):
    # Long enough to start in, on a busy host.
    tenant.ok("create", "--name", "spared", "--max-lifetime", "12s")
    tenant.ok("set", "spared", "--max-lifetime", "1d")
    busy = tenant.spawn("run", "--name", "brief", "--max-lifetime", "12s", "--", "sleep", "50")
    tenant.ok("create", "--name", "shortened")
    assert "Expires" in fields(tenant.ok("set", "shortened", "--max-lifetime", "1"))
    assert finish(busy).returncode == 125
    eventually(lambda: set(tenant.names("--state", "expired")) == {"brief", "shortened"})
    assert tenant.state("spared") == "running"
    assert tenant.json("tenant", "show")["holdings"]["sandboxes"] == 1

    assert_refused(tenant.cli("run", "--name", "brief", "--", "true"), "expired", "paddock create")
    tenant.ok("create", "--name", "brief")
    assert tenant.sh("brief", "echo anew") == "anew\n"
    tenant.ok("destroy", "shortened")
    assert tenant.names() == ["spared", "brief"]


def test_destroy_while_starting(tenant):
    # A size that no warm guest has, so the start takes seconds.
    creating = tenant.spawn("create", "--name", "slow", "--memory", "333M")
    eventually(lambda: tenant.names() == ["slow"], "the sandbox to be listed")
    tenant.ok("destroy", "slow")
    finish(creating)
    assert tenant.names() == []
    assert tenant.json("tenant", "show")["holdings"]["memory_mib"] == 0


@contextlib.contextmanager
def watching(user, *options):
    with user.spawn("events", *options, bufsize=0) as process:
        try:
            assert "watching" in read_line(process.stderr)
            yield process
        finally:
            process.kill()


def next_event(process, kind):
    """Passes over the changes of state that come before it."""
    while (event := json.loads(read_line(process.stdout)))["type"] != kind:
        assert event["type"] == "state_changed"
    return event


def test_events_by_label_by_name_and_from_a_cursor(tenant):
    with watching(tenant, "--json", "--label", "a=1") as labelled:
        with watching(tenant, "--name", "plain") as named:
            plain = tenant.ok("create", "--name", "plain").strip()
            tenant.ok("create", "--name", "marked", "--label", "a=1")
            tenant.ok("set", "marked", "--label", "b=2")
            tenant.ok("destroy", "marked")
            assert read_line(named.stdout).split()[1:3] == ["created", plain]
        events = [next_event(labelled, kind) for kind in ("created", "updated", "destroyed")]
    assert {event["name"] for event in events} == {"marked"}
    with watching(tenant, "--json", "--cursor", events[1]["cursor"]) as later:
        assert next_event(later, "destroyed") == events[2]


def test_events_go_on_after_a_dropped_connection(new_cluster):
    own = new_cluster("--pool", "0")
    own.ok("create", "--name", "a")
    with watching(own, "--json") as process:
        process.send_signal(signal.SIGSTOP)
        own.kill("api")
        own.up()
        own.ok("set", "a", "--label", "while=away")
        process.send_signal(signal.SIGCONT)
        assert next_event(process, "updated")["labels"] == {"while": "away"}
        assert "trying to resume" in read_line(process.stderr)
        own.kill("scheduler")
        own.up()
        next_event(process, "gap")
        own.ok("destroy", "a")
        assert next_event(process, "destroyed")["name"] == "a"
