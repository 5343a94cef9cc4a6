"""A guest's connections, across a fork and a pause."""

from harness import eventually

# It reports each line that it reads, and how the connection ends.
HOLD = "exec bash -c 'cat </dev/tcp/echo.saved.test/7000 >seen 2>&1; echo ended >>seen'"
AFRESH = "bash -c 'head -n1 </dev/tcp/echo.saved.test/7000'"


def test_a_connection_stays_the_source_s_and_is_reset_in_every_copy(online, internet, new_tenant):
    connections = []

    def greet(connection):
        connections.append(connection)
        connection.sendall(b"hello\n")
        connection.recv(1)

    def seen(sandbox):
        return admin.ok("run", sandbox, "--cmd", "cat seen || true")

    internet.host("echo.saved.test").tcp(7000, greet)
    admin = new_tenant(on=online)
    source = admin.json("create", "--name", "source", "--allow", "echo.saved.test:7000")["id"]
    admin.ok("run", source, "--detach", "--cmd", HOLD)
    eventually(lambda: seen(source) == "hello\n")

    (fork,) = admin.ok("fork", source).split()
    connections[0].sendall(b"only once\n")
    eventually(lambda: seen(source) == "hello\nonly once\n")
    eventually(lambda: "ended" in seen(fork))
    assert "reset by peer" in seen(fork) and "only once" not in seen(fork)
    assert admin.ok("run", fork, "--cmd", AFRESH) == "hello\n"

    admin.ok("pause", source)
    eventually(lambda: "ended" in seen(source))
    assert admin.ok("run", source, "--cmd", AFRESH) == "hello\n"
