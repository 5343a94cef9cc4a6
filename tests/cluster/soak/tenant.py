"""One tenant: its ways to call, which tell a failure that faults explain from one that is wrong."""

import http.client
import itertools
import json
import random
import time
from datetime import datetime

from fleet import state_of
from rig import APIS, CUT_OFF
from soak.model import Place, Span

HOME = "home"
VOLUME = "work"
MOST_SANDBOXES = 4
# Only there to turn a hang into a failure.
PATIENCE = 300
# A busy machine can break a link, and so take a node's room away. These need no fault.
BROKEN_OFF = {"unavailable", "aborted", "resource_exhausted", CUT_OFF}
# Prints a place's files as NAME:CONTENT.
LISTING = "mkdir -p {0} && cd {0} && grep -r '' | cat"


class Failed(Exception):
    """A call was not acknowledged. The code is Connect's, where the way that it came has one."""

    def __init__(self, what, message, code=CUT_OFF):
        super().__init__(f"{what}: {code}: {message}")
        self.code = code


class Tenant:
    def __init__(self, soak, name):
        self.soak, self.rig, self.name = soak, soak.rig, name
        self.dice = random.Random(f"{soak.seed} {name}")
        self.numbers = itertools.count()
        self.folder = self.rig.scratch / name
        self.folder.mkdir()
        self.api = APIS[0]
        # What it has been promised.
        self.home, self.volume = Place(), Place()
        self.snapshot = self.secret = self.allowed = None
        self.commands, self.logs, self.keys, self.profiles = [], {}, {}, {}

    def word(self):
        return f"{self.name}-{next(self.numbers)}"

    def call(self, method, key=None, **body):
        self.soak.count("calls")
        code, reply = self.rig.ask(method, key or self.key, self.api, PATIENCE, **body)
        if code != "ok":
            raise Failed(method, reply["message"], code)
        return reply

    def refused(self, code, method, **body):
        """The message with which the call must be refused."""
        try:
            reply = self.call(method, **body)
        except Failed as failure:
            if failure.code != code:
                raise
            return str(failure)
        raise AssertionError(f"{method} was not refused, and gave {reply}")

    def run(self, line, sandbox=HOME, **more):
        """The reply, if the command ran to its own end. With no sandbox, it is ephemeral."""
        more = {"timeoutSeconds": PATIENCE} | more
        reply = self.call("SandboxService/Run", sandbox=sandbox, cmd=line, **more)
        if reply.get("reason") in ("END_REASON_LOST", "END_REASON_CANCELLED"):
            raise Failed(line, reply["reason"])
        return reply

    def sh(self, line, sandbox=HOME, **more):
        reply = self.run(line, sandbox, **more)
        assert not reply.get("exitCode"), (line, reply["exitCode"], reply.get("stderr"))
        return reply.get("stdout", "")

    def create(self, **body):
        return self.call("SandboxService/CreateSandbox", **body)["id"]

    def describe(self, sandbox=HOME):
        return self.call("SandboxService/GetSandbox", sandbox=sandbox)

    @property
    def url(self):
        return f"https://{self.rig.machine(self.api)}:{self.rig.port}"

    @property
    def user(self):
        return self.rig.using(PADDOCK_URL=self.url, PADDOCK_TOKEN=self.key)

    def cli(self, *args, **options):
        self.soak.count("calls")
        result = self.user.cli(*args, timeout=PATIENCE, **options)
        if result.returncode:
            raise Failed(f"paddock {args[0]}", result.stderr.decode().strip())
        return result.stdout.decode()

    def send(self, verb, path, headers, body=None):
        """Gives a front end's headers and text."""
        self.soak.count("calls")
        if isinstance(body, dict):
            body, headers = json.dumps(body), headers | {"Content-Type": "application/json"}
        try:
            response, text = self.rig.send(self.api, verb, path, headers, body, PATIENCE)
        except TimeoutError:
            raise
        except (OSError, http.client.HTTPException) as error:
            raise Failed(path, repr(error)) from None
        if response.status >= 300:
            code = CUT_OFF if response.status in (429, 502, 503) else str(response.status)
            raise Failed(path, text.decode(), code)
        return response.headers, text.decode()

    def notice_losses(self):
        """The first use after a loss must be one that can be told of it."""
        if recovery := self.describe().get("recovery"):
            lost_at = datetime.fromisoformat(recovery["lostAt"]).timestamp()
            if lost_at not in self.home.losses:
                self.home.losses.add(lost_at)
                self.soak.count("sandboxes that went back to a save")
            if recovery.get("news"):
                self.call("PauseService/ResumeSandbox", sandbox=HOME)

    def compare(self, place, folder, sandbox=HOME, instant=None, **more):
        """Reads a place's files there, and reports each that is not as it must be."""
        instant = instant or Span(time.time())
        lines = self.sh(LISTING.format(folder), sandbox, **more).splitlines()
        self.notice_losses()
        found = {}
        for word, _, content in (line.partition(":") for line in lines):
            found[word] = found.get(word, "") + content
        self.soak.count("comparisons of a write", len(place.owed(instant)))
        for wrong in place.wrongs(found, instant):
            self.soak.object(f"{folder} of {self.name}: {wrong}", f"as read in {sandbox!r}")

    def tidy(self):
        """Removes what the last step made, whether or not that was acknowledged."""
        sandboxes = self.call("SandboxService/ListSandboxes").get("sandboxes", [])
        assert sum(state_of(one) != "lost" for one in sandboxes) <= MOST_SANDBOXES, sandboxes
        for sandbox in sandboxes:
            if sandbox.get("name") != HOME:
                self.ensure("not_found", "SandboxService/DestroySandbox", sandbox=sandbox["id"])
        for snapshot in self.call("SnapshotService/ListSnapshots").get("snapshots", []):
            if self.snapshot and snapshot["name"] != self.snapshot[0]:
                self.ensure("not_found", "SnapshotService/DeleteSnapshot", name=snapshot["name"])

    def ensure(self, done_already, method, **body):
        try:
            self.call(method, **body)
        except Failed as failure:
            if failure.code != done_already:
                raise
