"""The disk space of many images on one base, each run once. Usage: images [COUNT]"""

import os
import statistics
import subprocess
import sys
import time

from harness import IMAGES, Cluster
from images import Image, Registry, debian_layer, file, tar
from measure import accelerator_of, report

COUNT = int(sys.argv[1]) if sys.argv[1:] else 50
OWN_BYTES = 256 << 10


def mib_in(folder):
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) / 1024


def seconds_of(*args):
    started = time.perf_counter()
    local.ok(*args)
    return time.perf_counter() - started


base = debian_layer()
with Cluster() as local, Registry() as registry:
    # An image folder of its own, so that every new memory image is of this run.
    images = local.scratch / "images"
    subprocess.check_call(["cp", "-al", IMAGES, images])
    subprocess.check_call(["rm", "-rf", images / "memory"])
    local.env["PADDOCK_IMAGES"] = str(images)
    local.up("--pool", "0")
    local.ok("template", "rules", "--allow", registry.host)
    places = {
        "store_mib": local.home / "cluster/store",
        "node_cache_mib": local.home / "cluster/nodes/node1/cache",
        "memory_images_mib": images / "memory",
    }
    before = {name: mib_in(folder) for name, folder in places.items()}
    rows, imports = [], []
    for count in range(1, COUNT + 1):
        own = tar(file(f"opt/{count}", os.urandom(OWN_BYTES)))
        reference = registry.push(f"app:{count}", Image(base, own))
        imports.append(seconds_of("template", "import", reference))
        local.ok("run", "--ephemeral", "--template", reference, "--", "test", "-s", f"/opt/{count}")
        if count in (1, COUNT):
            used = {name: round(mib_in(place) - before[name], 1) for name, place in places.items()}
            rows.append({"images": count, **used, "total_mib": round(sum(used.values()), 1)})
            rows[-1]["times_one"] = round(rows[-1]["total_mib"] / rows[0]["total_mib"], 2)
            rows[-1]["median_import_s"] = round(statistics.median(imports), 2)
    report("images", rows, accelerator=accelerator_of(local), base_tar_mib=len(base) >> 20)
