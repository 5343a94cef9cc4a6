"""What callers saw, and whether one truthful cluster could have shown it to them.

A call takes effect at some moment between its start and its end. One that failed without saying
that nothing happened may have taken effect too. So every check blames only what is certain.
"""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field

# After these, nothing has changed.
REFUSALS = {"already_exists", "not_found", "resource_exhausted"}


@dataclass(frozen=True)
class Seen:
    id: str
    name: str
    born: float  # by the same clock as the calls


@dataclass
class Call:
    """`verb` is create, run, destroy or list. A run creates the name if it is absent."""

    tenant: str
    verb: str
    name: str
    start: float
    end: float
    code: str = "ok"
    seen: list = field(default_factory=list)  # the living sandboxes in the reply
    destroyed: str = ""  # an id, if the reply gave one
    wrote: str = ""  # the word that a run added to a file in the sandbox
    read: list = None  # the words then in that file, if the command ran to its end
    note: str = ""


@dataclass
class Life:
    """All that the history says about one sandbox."""

    tenant: str
    sandbox: Seen
    sightings: list = field(default_factory=list)
    destroys: list = field(default_factory=list)  # every call that may have ended it

    @property
    def acknowledged(self):
        """When a caller was first promised it. One that was only listed may yet fail to start."""
        return min((call.end for call in self.sightings if call.verb != "list"), default=math.inf)

    @property
    def threatened(self):
        return min((call.start for call in self.destroys), default=math.inf)

    @property
    def span(self):
        """It surely existed throughout this time, which may be empty."""
        until = max(call.start for call in self.sightings)
        if self.acknowledged < self.threatened:
            until = max(until, self.threatened)
        return min(call.end for call in self.sightings), until


def may_have_destroyed(call, life):
    if (call.verb, call.tenant, call.name) != ("destroy", life.tenant, life.sandbox.name):
        return False
    if call.destroyed:
        return call.destroyed == life.sandbox.id
    return call.code not in REFUSALS and call.end >= life.sandbox.born


def lives_in(calls):
    lives = {}
    for call in calls:
        for seen in call.seen:
            lives.setdefault(seen.id, Life(call.tenant, seen)).sightings.append(call)
    for life in lives.values():
        life.destroys = [call for call in calls if may_have_destroyed(call, life)]
    return list(lives.values())


def shows_absent(call, life):
    if call.tenant != life.tenant or any(seen.id == life.sandbox.id for seen in call.seen):
        return False
    if call.verb == "list":
        return call.code == "ok"
    return call.name == life.sandbox.name and call.code in ("ok", "not_found")


def lost_creates(life, calls):
    since, until = life.acknowledged, life.threatened
    for call in calls:
        if since < call.start and call.end < until and shows_absent(call, life):
            yield f"lost: {life.sandbox} was acknowledged and not destroyed, yet {call}"


def returns_from_the_dead(life):
    gone = min((call.end for call in life.destroys if call.destroyed), default=math.inf)
    for call in life.sightings:
        if call.start > gone:
            yield f"back: {life.sandbox} was destroyed by {gone}, yet {call}"


def wrong_files(life, calls):
    runs = [call for call in life.sightings if call.read is not None]
    foreign = {call.wrote for call in calls if call.seen and call not in life.sightings}
    for call in runs:
        earlier = {run.wrote for run in runs if run.end < call.start}
        if not earlier <= set(call.read) or foreign.intersection(call.read):
            yield f"files: {life.sandbox} should have {earlier} and no other's, yet {call}"
        if len(set(call.read)) < len(call.read):
            yield f"twice: a command ran again in {call}"


def crowds(lives, calls, most):
    """Groups of more than `most` of these sandboxes that surely existed at one moment."""
    spans = {life.sandbox: life.span for life in lives}
    at_once = [
        [sandbox for sandbox, (since, until) in spans.items() if since <= moment < until]
        for moment, _ in spans.values()
    ]
    listed = [[seen for seen in call.seen if seen in spans] for call in calls]
    return [group for group in at_once + listed if len(group) > most]


def violations(calls, quotas):
    """quotas gives the most sandboxes that each tenant may have."""
    lives = lives_in(calls)
    by_name, by_tenant = defaultdict(list), defaultdict(list)
    found = []
    for life in lives:
        by_name[life.tenant, life.sandbox.name].append(life)
        by_tenant[life.tenant].append(life)
        found += itertools.chain(
            lost_creates(life, calls), returns_from_the_dead(life), wrong_files(life, calls)
        )
    for namesakes in by_name.values():
        found += [f"double: {group}" for group in crowds(namesakes, calls, 1)]
    for tenant, own in by_tenant.items():
        found += [f"quota: {tenant} had {group}" for group in crowds(own, calls, quotas[tenant])]
    return found
