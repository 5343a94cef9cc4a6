"""A template's first use, with a real build, and with programs dying in the middle of a pull."""

import contextlib
import json
import select
import socket
import socketserver
import threading

import pytest

from harness import PATIENCE, UP_PATIENCE, assert_refused, eventually, fields, finish, read_line
from images import Image, Registry, file, shell_layer, tar


class Gate(socketserver.ThreadingTCPServer):
    """Stands before a registry, and holds its clients until it is opened."""

    daemon_threads = True

    def __init__(self, registry):
        super().__init__(("127.0.0.1", 0), None)
        self.registry, self.host = registry, f"127.0.0.1:{self.server_address[1]}"
        self.opened, self.arrivals = threading.Event(), []

    def finish_request(self, client, address):
        self.arrivals.append(client)
        self.opened.wait()
        onward = socket.create_connection(self.registry.host.split(":"))
        with onward, contextlib.suppress(ConnectionError):
            other = {client: onward, onward: client}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def gate():
    with Registry() as registry, Gate(registry) as started:
        registry.push("app:1", Image(shell_layer(), tar(file("motto", "pulled\n"))))
        started.image = f"{started.host}/app:1"
        threading.Thread(target=started.serve_forever).start()
        yield started
        started.opened.set()
        started.shutdown()


def begin_pull(cluster, gate):
    cluster.ok("template", "rules", "--allow", gate.host)
    run = cluster.spawn("run", "--template", gate.image, "--", "cat", "/motto", bufsize=0)
    assert gate.image in read_line(run.stderr)
    eventually(lambda: gate.arrivals, "the pull to begin")
    return run


def state_of(cluster, name):
    listed = json.loads(cluster.ok("template", "list", "--json"))
    return {each["name"]: each["state"] for each in listed}.get(name)


def test_a_pull_goes_on_without_its_client(cluster, gate):
    run = begin_pull(cluster, gate)
    run.kill()
    finish(run)
    assert state_of(cluster, gate.image) == "building"
    gate.opened.set()
    eventually(lambda: state_of(cluster, gate.image) == "ready", "the import to end")


def test_a_new_leader_joins_the_pull(new_cluster, gate):
    cluster = new_cluster("--pool", "0")
    run = begin_pull(cluster, gate)
    cluster.kill("scheduler")
    cluster.up()
    eventually(lambda: cluster.log("scheduler").count("making a template") == 2, "a second order")
    gate.opened.set()
    assert finish(run).stdout == b"pulled\n"
    assert len(gate.registry.pulls("manifests")) == 1


def test_another_node_takes_over_and_the_first_then_has_it_too(new_cluster, gate):
    cluster = new_cluster("--nodes", "2", "--pool", "0")
    run = begin_pull(cluster, gate)
    maker = cluster.log("scheduler").partition("making a template")[2].split('"')[0].split()[-1]
    cluster.kill(maker)
    # The node's importer dies a moment after it.
    hangup = select.poll()
    hangup.register(gate.arrivals[0], select.POLLRDHUP)
    assert hangup.poll(PATIENCE * 1000), "the pull outlived its node"
    gate.opened.set()
    assert finish(run).stdout == b"pulled\n"

    cluster.up()
    cluster.ok("node", "set", maker, "--label", "died=yes")
    there = ["--ephemeral", "--node-label", "died=yes", "--template", gate.image]
    assert cluster.ok("run", *there, "--", "cat", "/motto") == "pulled\n"
    assert len(gate.registry.pulls("manifests")) == 1


def test_with_no_node_left_the_client_is_told(new_cluster, gate):
    cluster = new_cluster("--pool", "0")
    run = begin_pull(cluster, gate)
    cluster.kill("node1")
    assert_refused(finish(run), gate.image, "no node")


def test_auto_builds_what_a_command_needs_and_a_deleted_build_still_boots(new_cluster):
    cluster = new_cluster("--pool", "0")
    first = cluster.cli("run", "--explain", "--", "node", "-p", "6 * 7", timeout=UP_PATIENCE)
    assert first.stdout == b"42\n", first.stderr
    assert b"paddock: template node: building it" in first.stderr
    assert fields(first.stderr.decode())["Template"] == "node (the command runs node)"

    cluster.ok("template", "delete", "node", "--published")
    assert state_of(cluster, "node") == "unbuilt"
    cluster.down()
    cluster.up()
    assert cluster.ok("run", "--cmd", "ls /usr/bin/node") == "/usr/bin/node\n"
