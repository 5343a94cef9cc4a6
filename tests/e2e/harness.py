"""Drives a local cluster as a user does: through the CLI and the public API."""

import copy
import http.client
import json
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from census import CensusTaker, cpu_seconds

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build" / "bin"
PADDOCK = BIN / "paddock"
IMAGES = Path(os.environ.get("PADDOCK_IMAGES", "/var/lib/paddock/images"))
# Only there to turn a hang into a failure.
PATIENCE = 120
# The first `up` may have to build the template.
UP_PATIENCE = 600


def eventually(condition, what="the condition", patience=PATIENCE):
    """Waits until condition() is true, and returns it."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < patience, f"waited in vain for {what}"
        # Most conditions start a program, so a wait of over 3 s asks less and less often.
        time.sleep(min(max(0.05, (waited - 3) / 10), 0.5))
    return result


def assert_refused(result, *parts):
    """Paddock itself failed: status 125, nothing on stdout, and a message with these parts."""
    message = result.stderr.decode()
    assert (result.returncode, result.stdout) == (125, b""), message
    assert message.splitlines()[-1].startswith("paddock: ")
    for part in parts:
        assert part in message


def finish(process):
    """The result of a process from Cluster.spawn, as Cluster.cli gives it."""
    output = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


def read_line(pipe):
    """The next line of an unbuffered pipe."""
    assert select.select([pipe], [], [], PATIENCE)[0], "waited in vain for a line"
    return pipe.readline().decode()


def fields(text):
    """The `Label: value` rows of a description."""
    return dict(re.findall(r"^(\w[^:\n]*): +(.*)$", text, re.M))


class Cluster:
    """A PADDOCK_HOME of its own, with the machine's templates."""

    def __init__(self, folder="home"):
        self.scratch = Path(tempfile.mkdtemp(prefix="paddock-test-", dir="/var/tmp"))
        self.scratch.chmod(0o755)
        self.home = self.scratch / folder
        self.census_taker = CensusTaker(self.scratch.name)
        foreign = ("PADDOCK_URL", "PADDOCK_TOKEN", "PADDOCK_CLUSTER", "PADDOCK_CA", "SUDO_UID")
        self.env = {key: value for key, value in os.environ.items() if key not in foreign}
        self.env["PADDOCK_HOME"] = str(self.home)
        self.env["XDG_CONFIG_HOME"] = str(self.scratch / "config")
        self.env["XDG_STATE_HOME"] = str(self.scratch / "state")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.down()
        logs = b"".join(path.read_bytes() for path in self.home.glob("cluster/logs/*.log"))
        shutil.rmtree(self.scratch)
        assert not (found := re.findall(rb"GLib-CRITICAL.*", logs)), found[:5]

    def cli(self, *args, env=None, timeout=PATIENCE, program=PADDOCK, **options):
        """Runs paddock to its end. Output is bytes; options are those of subprocess.run."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if "input" not in options:
            streams["stdin"] = subprocess.DEVNULL
        return subprocess.run(
            [program, *args], env=self.env | (env or {}), timeout=timeout, **streams | options
        )

    def spawn(self, *args, env=None, **options):
        """Starts paddock with pipes for its three streams; options are those of Popen."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([PADDOCK, *args], env=self.env | (env or {}), **streams | options)

    def shell(self, script, **options):
        """Runs a bash script on the host, with this cluster's paddock on its PATH."""
        path = {"PATH": f"{BIN}:{self.env['PATH']}"}
        return self.cli("-c", script, program="bash", env=path, **options)

    def ok(self, *args, **options):
        """Runs paddock, which must succeed, and returns its stdout as text."""
        result = self.cli(*args, **options)
        assert result.returncode == 0, result.stderr.decode(errors="replace")
        return result.stdout.decode()

    def json(self, command, *args, **options):
        return json.loads(self.ok(command, "--json", *args, **options))

    def sh(self, sandbox, line, *args, **options):
        """The stdout of a shell line, which must succeed, in the sandbox of that name."""
        return self.ok("run", "--name", sandbox, "--cmd", line, *args, **options)

    def using(self, **variables):
        """The same cluster for someone whose environment has these."""
        other = copy.copy(self)
        other.env = self.env | variables
        return other

    def with_key(self, *options):
        """The same cluster for the holder of a new key."""
        return self.using(PADDOCK_TOKEN=self.ok("key", "create", *options).strip())

    def names(self, *options):
        return [sandbox["name"] for sandbox in self.json("list", *options)]

    def state(self, sandbox):
        return self.json("inspect", sandbox)["state"]

    def up(self, *options):
        # Tests count guests, and one that dozed meanwhile would upset them.
        options = options if "--doze" in options else (*options, "--doze", "0")
        state = self.json("up", *options, timeout=UP_PATIENCE)
        # While the nodes run, a census learns which namespaces are theirs.
        self.census()
        return state

    def down(self):
        self.ok("down")

    @property
    def url(self):
        return self.json("env")["PADDOCK_URL"]

    @property
    def token(self):
        return self.json("env")["PADDOCK_TOKEN"]

    def api(self, method, body, token=None):
        """Calls a SandboxService method as Connect JSON. Returns the HTTP status and the reply."""
        headers = {
            "Content-Type": "application/json",
            "Authorization": f"Bearer {token or self.token}",
        }
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE)
        try:
            path = f"/paddock.v1.SandboxService/{method}"
            connection.request("POST", path, json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, json.load(response)
        finally:
            connection.close()

    def pid(self, program):
        """program is "etcd", "scheduler", "api", "node1" and so on."""
        return int((self.home / "cluster" / "run" / f"{program}.pid").read_text())

    def kill(self, program):
        """kill -9, then waits until it is gone. `up` starts it again."""
        process = os.pidfd_open(self.pid(program))
        try:
            signal.pidfd_send_signal(process, signal.SIGKILL)
            assert select.select([process], [], [], PATIENCE)[0]
        finally:
            os.close(process)

    def log(self, program):
        return (self.home / "cluster" / "logs" / f"{program}.log").read_text(errors="replace")

    def census(self):
        """What this cluster holds on the host."""
        return self.census_taker.take()

    def settle(self):
        """Waits until its programs and guests are all but idle, as they are with pools filled."""

        def is_quiet():
            census = self.census()
            pids = census.programs + census.guests
            before = cpu_seconds(pids)
            time.sleep(0.15)
            return abs(cpu_seconds(pids) - before) < 0.002 * len(pids) and self.census() == census

        eventually(is_quiet, "the cluster to go quiet")
