"""What the benchmarks share: timing, tables, memory, and the two baselines."""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Both baselines render Cycles at 1 sample and 256 px, with no denoiser, and write the picture uncompressed.
_RENDER = """
import bpy, json, os, sys, time
def render():
    scene = bpy.context.scene
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.resolution_x = scene.render.resolution_y = 256
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    scene.render.image_settings.file_format, scene.render.filepath = "BMP", os.path.abspath("frame.bmp")
    return lambda: bpy.ops.render.render(write_still=True)
"""
_WARM = """
answers = os.fdopen(int(sys.argv[1]), "w", buffering=1)
bpy.ops.wm.read_homefile(use_empty=True)
bpy.context.scene.world = bpy.data.worlds.new("World"); bpy.context.scene.world.use_nodes = True
frame = render()
for line in sys.stdin:
    began = time.perf_counter()
    exec(json.loads(line), {"bpy": bpy})
    own = time.perf_counter() - began
    frame()
    print(own, file=answers)
os._exit(0)
"""
_COLD = """
bpy.ops.wm.open_mainfile(filepath=os.path.abspath("scene.blend"))
exec(sys.argv[1], {"bpy": bpy})
bpy.ops.wm.save_mainfile()
if bpy.context.scene.camera:
    render()()
os._exit(0)
"""


def code(source):
    return {"name": "execute_blender_code", "arguments": {"code": source}}


def step(env, action):
    """Takes a step that must succeed."""
    obs, _, _, _, info = env.step(code(action) if isinstance(action, str) else action)
    assert not info["error"], obs["result"]
    return obs, info


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def mean_seconds(work, repeats):
    """The mean, since the occasional checkpoint is part of the cost."""
    return statistics.mean(seconds(work) for _ in range(repeats))


def median_seconds(work, repeats):
    return statistics.median(seconds(work) for _ in range(repeats))


def table(columns, rows):
    """Prints Markdown, row by row."""
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def ms(value):
    return f"{1000 * value:,.{1 if value < 0.1 else 0}f} ms"


def machine():
    model = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line)
    print(
        f"{model.split(':')[1].strip()}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}"
    )


def megabytes(pid, *fields):
    """The sum of fields of a process's `smaps_rollup`, such as Private_Dirty."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.split(":")[0] in fields) * 1024 / 1e6


def start_blender():
    """The seconds that a process takes to import bpy."""
    command = [sys.executable, "-c", "import bpy, os; os._exit(0)"]
    return median_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 5)


class WarmBlender:
    """One unconfined Blender that stays open, runs code, and renders a frame with persistent data."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory()
        read, write = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-c", _RENDER + _WARM, str(write)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[write],
            cwd=self.folder.name,
            text=True,
        )
        os.close(write)
        self._answers = os.fdopen(read)

    def step(self, source):
        """Returns the seconds that the code itself took."""
        print(json.dumps(source), file=self._process.stdin, flush=True)
        return float(self._answers.readline())

    def save(self):
        self.step(
            "import os; bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath('scene.blend'), copy=True)"
        )

    def cold_step(self, source):
        """The same step in a new Blender, which opens the saved scene, saves it again and renders."""
        command = [sys.executable, "-c", _RENDER + _COLD, source]
        subprocess.run(command, cwd=self.folder.name, check=True, capture_output=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
        self.folder.cleanup()
