"""A command in a live sandbox, through the CLI."""

from functools import partial

from gvisor import Gvisor
from harness import Cluster
from measure import accelerator_of, compare, report, time_paddock

WORK = [("true", 500), ("python3 -c 'print(1)'", 50), ("head -c 64M /dev/zero", 10)]

with Cluster() as local:
    local.up("--pool", "0")
    local.ok("create", "--name", "live")
    with Gvisor() as peer:
        ours = partial(time_paddock, local, "run", "--name", "live", "--cmd")
        theirs = partial(peer.time_exec, peer.start_idle(), "sh", "-c")
        rows = [
            compare(line, partial(ours, line), "runsc exec", partial(theirs, line), rounds)
            for line, rounds in WORK
        ]
    report("exec", rows, accelerator=accelerator_of(local), runsc=peer.version)
