"""Rolls out on two Ray nodes, kills one, and prints what happened. test_rllib.py runs it in namespaces of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from ray.cluster_utils import Cluster

EPISODES = 24


def blenders(node):
    """The live zygotes and workers whose pool lies in a node's own temporary folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            command = (process / "cmdline").read_text()
        except OSError:
            continue
        if "blender_server.zygote" in command and str(folder / node) in command:
            found.append(process.name)
    return found


def survivors(node):
    deadline = time.monotonic() + 30
    while (left := blenders(node)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


def private(node):
    """Gives what starts next its own temporary, cache and working folders."""
    (folder / node).mkdir()
    os.chdir(folder / node)
    os.environ.update(dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME", "XDG_STATE_HOME"), str(folder / node)))


folder, example = Path(sys.argv[1]), sys.argv[2]
small = {"num_cpus": 1, "object_store_memory": 100 * 2**20}
private("head")
# A node's death is noticed in seconds instead of half a minute.
checks = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_failure_threshold": 3,
}
head = {"include_dashboard": False, "_system_config": checks}
cluster = Cluster(initialize_head=True, head_node_args=small | head)
private("second")
second = cluster.add_node(**small)
private("driver")
command = [sys.executable, example, "--address", cluster.address, "--episodes", str(EPISODES)]
report = {"before": [], "after": []}
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
    for line in driver.stdout:
        if line.startswith("variant"):
            report["after" if "killed" in report else "before"].append(line)
        elif line.startswith("{"):
            report["metrics"] = json.loads(line)
        if "killed" not in report and len(report["before"]) >= 4 and len(blenders("second")) >= 2:
            report["killed"] = blenders("second")
            cluster.remove_node(second, allow_graceful=False)
report |= {"exit": driver.returncode, "survivors": survivors("second") + survivors("head")}
# Ray may SIGKILL the dying node's zygote too. Its folder then goes when bw-gym next starts there.
next_start = [sys.executable, "-c", "from blender_server.pool import shared_pool; shared_pool()"]
subprocess.run(next_start, env=os.environ | {"TMPDIR": str(folder / "second")}, check=True)
report["folders"] = [str(path) for path in folder.glob("*/bw-gym-pool-*")]
cluster.shutdown()
(folder / "report.json").write_text(json.dumps(report))
