"""A sync of a large workspace in which nothing has changed, beside rsync's check of a local copy.

Usage: workspace_bench.py [FILES]
"""

import sys
from functools import partial

from harness import Cluster
from measure import accelerator_of, compare, report, time_command, time_paddock

FILES = int(sys.argv[1]) if sys.argv[1:] else 50_000
ROUNDS = 20

with Cluster() as local:
    local.up("--pool", "0")
    project = local.scratch / "project"
    for number in range(FILES):
        path = project / f"package-{number // 1000}/module-{number // 20}/file-{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n")
    (project / ".gitignore").write_text("__pycache__/\n*.pyc\n/build\n.env\n")
    (project / ".env").write_text("ignored")
    assert local.shell("git init -q && git add .", cwd=project).returncode == 0
    local.ok("create", "--name", "live", "--template", "base")
    first_ms = time_paddock(local, "sync", "--name", "live", "--workspace", project)

    words = ["rsync", "-a", "--exclude=/.git", f"{project}/", local.scratch / "copy"]
    rsync = partial(time_command, words, local.env)
    ours = partial(time_paddock, local)
    rows = [
        compare(work, partial(ours, *args), "rsync -a", rsync, ROUNDS)
        for work, args in [
            ("sync", ["sync", "--name", "live"]),
            ("run true, with both its syncs", ["run", "--name", "live", "--", "true"]),
        ]
    ]
    facts = {"files": FILES, "first_sync_s": round(first_ms / 1000, 1)}
    report("workspace", rows, accelerator=accelerator_of(local), **facts)
