"""Takes tenants through the steps while faults come and go. What is wrong is gathered for the end.

With no minutes, it is the short form: each fault once.
"""

import itertools
import random
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import eventually
from rig import APIS
from soak import doors, governing, promises, reaching, saving, working
from soak.faults import FAULTS, FURTHER_FAULTS, lose_node
from soak.model import Span
from soak.tenant import BROKEN_OFF, PATIENCE, Failed, Tenant

STEPS = [step for part in (working, saving, reaching, governing, doors) for step in part.STEPS]
# They cost little and make most of the promises, so they come more often.
QUICK = [working.command, working.files, working.stream, working.detached, governing.profiles]
TENANTS = "ash", "birch", "cedar"
# The emulated guests share the machine with the cluster.
MEAN_PAUSE_SECONDS = 0.3
# For a step that has to succeed.
TRIES = 30


def together(work, tenants):
    """work(seat, tenant) runs for all at once."""
    with ThreadPoolExecutor(len(tenants)) as pool:
        list(pool.map(work, itertools.count(), tenants))


class Soak:
    def __init__(self, rig, hosts, seed, minutes):
        self.rig, self.hosts, self.seed, self.minutes = rig, hosts, seed, minutes
        self.faults = FAULTS | (FURTHER_FAULTS if minutes else {})
        self.log_starts = {program: len(rig.log(program)) for program in rig.processes}
        self.lock = threading.Lock()
        self.counts, self.succeeded, self.broken, self.suffered = (Counter() for _ in range(4))
        self.last_loss, self.wrongs = Span(0, 0), {}

    def say(self, text):
        print(f"{time.strftime('%T')} {text}\n", end="", flush=True)

    def count(self, what, number=1, among=None):
        with self.lock:
            (self.counts if among is None else among)[what] += number

    def object(self, wrong, detail=""):
        if wrong not in self.wrongs:
            self.wrongs[wrong] = detail
            self.say(f"WRONG: {wrong} {detail}")

    def is_excused(self, error, since):
        """Amid the loss of a node anything may be missing. Only the model says what must not be."""
        code = getattr(error, "code", None)
        # A starved machine can fail a call in any way, so only the long form minds which.
        if isinstance(error, Failed) and not self.minutes:
            return code != "data_loss"
        return code in BROKEN_OFF or (code != "internal" and self.last_loss.end > since)

    def take(self, tenant, step):
        """True if it succeeded, False if it was broken off, and None if it went wrong."""
        since, word = time.time(), tenant.word()
        tenant.api = tenant.dice.choice(APIS)
        try:
            if step not in (promises.move_in, promises.move_out):
                tenant.notice_losses()
                tenant.tidy()
            step(tenant, word)
        except Exception as error:
            if not self.is_excused(error, since):
                detail = "" if isinstance(error, Failed) else traceback.format_exc(-2)
                self.object(f"{step.__name__} {word}: {error!r}", detail)
                return None
            self.say(f"{step.__name__} {word} was broken off: {error}")
            self.count(step.__name__, among=self.broken)
            return False
        self.say(f"{step.__name__} {word} took {time.time() - since:.1f} s")
        if step in STEPS:
            self.count(step.__name__, among=self.succeeded)
        return True

    def insist(self, tenant, step):
        for _ in range(TRIES):
            if self.take(tenant, step) is not False:
                return
            time.sleep(1)
        self.object(f"{step.__name__} never succeeded for {tenant.name}")

    def hand(self, seat, deal, deck=STEPS):
        """Each deal gives every step to one of the tenants."""
        return random.Random(f"{self.seed} {deal}").sample(deck, len(deck))[seat::len(TENANTS)]

    def move_in(self, prefix):
        tenants = [Tenant(self, prefix + name) for name in TENANTS]
        together(lambda _, tenant: self.insist(tenant, promises.move_in), tenants)
        return tenants

    def warm_up(self):
        def work(seat, tenant):
            for deal in range(2 if self.minutes else 1):
                for step in self.hand(seat, f"warm {deal}"):
                    self.insist(tenant, step)
            self.insist(tenant, promises.move_out)

        together(work, self.move_in("warm-"))
        for tally in self.counts, self.succeeded, self.broken:
            tally.clear()

    def suffer(self, name, dice):
        longest, span, done = 10 if self.minutes else 1, Span(time.time()), self.succeeded.total()
        if self.faults[name] is lose_node:
            self.last_loss = span
        self.say(f"FAULT: {name}")
        try:
            with self.faults[name](self.rig, dice):
                time.sleep(dice.uniform(0, longest))
            self.rig.await_health()
            span.end = time.time()
            self.say(f"OVER: {name}")
            self.suffered[name] += 1
            time.sleep(dice.uniform(0, longest))
            eventually(lambda: self.succeeded.total() > done, "a step to succeed", PATIENCE)
        except Exception:
            span.end = time.time()
            self.object(f"the fault {name} did not go as it should", traceback.format_exc())

    def storm(self):
        """Every fault, and more until the time is up."""
        dice, end = random.Random(self.seed), time.time() + 60 * self.minutes
        for round in itertools.count():
            for name in dice.sample(list(self.faults), len(self.faults)):
                if round and time.time() > end:
                    return
                self.suffer(name, dice)

    def endure(self):
        tenants, calm = self.move_in(""), threading.Event()

        def work(seat, tenant):
            for deal in itertools.count():
                for step in self.hand(seat, deal, STEPS + 3 * QUICK):
                    if calm.wait(tenant.dice.expovariate(1 / MEAN_PAUSE_SECONDS)):
                        return
                    self.take(tenant, step)

        def finish(seat, tenant):
            for step in self.hand(seat, "last"):
                if self.minutes or not self.succeeded[step.__name__]:
                    self.insist(tenant, step)
            for check in promises.CHECKS:
                self.insist(tenant, check)
            self.count("acknowledged writes checked at the end", promises.count_promises(tenant))
            self.insist(tenant, promises.move_out)

        with ThreadPoolExecutor(1) as pool:
            load = pool.submit(together, work, tenants)
            try:
                self.storm()
            finally:
                calm.set()
        load.result()
        together(finish, tenants)
        least, happened = 1 + self.minutes // 15, self.succeeded + self.suffered
        for name in [*(step.__name__ for step in STEPS), *self.faults]:
            if happened[name] < least:
                self.object(f"{name} happened {happened[name]} times, and not {least:g}")
