"""Tenants' callers racing on a few names through both API servers, with every call recorded."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime

from fleet import state_of
from history import Call, Seen
from rig import APIS

NAMES = ("ash", "birch", "cedar")
# Each kind of quota, set to allow that many sandboxes of the default size.
MOST = 2
QUOTAS = {
    "counted": {"sandboxes": MOST},
    "cpus": {"cpus": MOST},
    "memory": {"memoryMib": MOST * 512},
}
VERBS = {"create": 3, "run": 3, "destroy": 2, "list": 2}
METHODS = {"create": "CreateSandbox", "run": "Run", "destroy": "DestroySandbox"}
# The emulated guests share the machine with the cluster.
MEAN_PAUSE_SECONDS = 0.25


def enrol_tenants(rig):
    """Returns their keys."""
    for tenant, quotas in QUOTAS.items():
        rig.must("TenantService/CreateTenant", name=tenant, quotas=quotas)
    return {name: rig.must("TenantService/CreateKey", tenant=name)["secret"] for name in QUOTAS}


def living(sandboxes):
    return [
        Seen(one["id"], one["name"], datetime.fromisoformat(one["createdAt"]).timestamp())
        for one in sandboxes
        if state_of(one) not in ("lost", "expired")
    ]


class Load:
    def __init__(self, rig, keys, seed):
        self.rig, self.keys, self.seed = rig, keys, seed
        self.calls = []
        self.numbers = itertools.count()
        self.over = threading.Event()

    def call(self, tenant, api, verb, name=""):
        word = f"w{next(self.numbers)}"
        body = {
            "create": {"name": name},
            "run": {"sandbox": name, "cmd": f"echo {word} >> words; cat words"},
            "destroy": {"sandbox": name},
            "list": {},
        }[verb]
        method = "SandboxService/" + METHODS.get(verb, "ListSandboxes")
        start = time.time()
        code, reply = self.rig.ask(method, self.keys[tenant], api, **body)
        call = Call(tenant, verb, name, start, time.time(), code, note=api)
        if code != "ok":
            call.note += f": {reply['message']}"
        elif verb == "create":
            call.seen = living([reply])
        elif verb == "run":
            call.seen, call.wrote = living([reply["sandbox"]]), word
            call.read = None if reply.get("exitCode") else reply["stdout"].split()
        elif verb == "destroy":
            call.destroyed = reply.get("id", "")
        else:
            call.seen = living(reply.get("sandboxes", []))
        self.calls.append(call)

    def keep_calling(self, tenant, api):
        dice = random.Random(f"{self.seed} {tenant} {api}")
        while not self.over.wait(dice.expovariate(1 / MEAN_PAUSE_SECONDS)):
            (verb,) = dice.choices(list(VERBS), VERBS.values())
            self.call(tenant, api, verb, "" if verb == "list" else dice.choice(NAMES))

    @contextmanager
    def running(self):
        callers = list(itertools.product(self.keys, APIS))
        with ThreadPoolExecutor(len(callers)) as pool:
            futures = [pool.submit(self.keep_calling, *caller) for caller in callers]
            try:
                yield
            finally:
                self.over.set()
        for future in futures:
            future.result()

    def has_changed_since(self, moment):
        return any(
            call.start > moment and call.code == "ok" and call.verb in ("create", "destroy")
            for call in self.calls
        )
