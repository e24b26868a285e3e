"""The cost and the likeness of `fast` evidence against `paper`, and the share of it that planning takes.

python benchmarks/evidence.py [--views 1 7] [--scenes interior landscape] [--keep DIR]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from bw_reward import Assignment, Criterion, Evidence
from bw_reward.profiles import VIEW_COUNT

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from judged_scenes import SCENES, build

TASK = Assignment(name="benchmark", brief="Any scene.", criteria=(Criterion("R01", "It exists."),))


def processor_seconds(pid=None):
    """The CPU time of a process and of all its descendants, living or ended."""
    process = Path(f"/proc/{pid or os.getpid()}")
    ticks = sum(map(int, (process / "stat").read_bytes().rpartition(b")")[2].split()[11:15]))
    children = [child for task in process.glob("task/*/children") for child in task.read_text().split()]
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(processor_seconds, children))


def cost(work):
    began = processor_seconds()
    return work(), processor_seconds() - began


def ssim(one, two, side):
    """The mean structural similarity of two pictures' luma at one size, over 7 x 7 windows."""
    x, y = (
        np.asarray(Image.fromarray(each).convert("L").resize((side, side), Image.Resampling.LANCZOS), float)
        for each in (one, two)
    )

    def mean(values):
        return np.lib.stride_tricks.sliding_window_view(values, (7, 7)).mean(axis=(2, 3))

    a, b = mean(x), mean(y)
    spread, together = (mean(x * x) - a * a + mean(y * y) - b * b) * 49 / 48, (mean(x * y) - a * b) * 49 / 48
    c1, c2 = 2.55**2, 7.65**2
    return float(((2 * a * b + c1) * (2 * together + c2) / ((a * a + b * b + c1) * (spread + c2))).mean())


def measure(name, folder, numbers):
    with Evidence(build(folder / name, SCENES[name]), TASK, folder=folder / f"{name}-evidence") as fast:
        scene, reading = cost(lambda: fast.scene)
        cameras, planning = cost(lambda: fast.cameras)
        _, measuring = cost(lambda: (fast.facts, fast.delivered))
        cheap = [cost(lambda camera=camera: fast.studio.view(camera)) for camera in cameras]
    with Evidence.open(fast.folder, profile="paper") as paper:
        dear = {n: cost(lambda n=n: paper.studio.view(cameras[n])) for n in (each - 1 for each in numbers)}
    shared = reading + planning + measuring
    fast_total = shared + sum(seconds for _, seconds in cheap)
    # Views that are not rendered at paper quality are taken to cost as many times more as those that are.
    factor = sum(seconds for _, seconds in dear.values()) / sum(cheap[n][1] for n in dear)
    paper_total = shared + factor * (fast_total - shared)
    print(f"{name}: {len(scene.objects)} objects, {scene.triangle_count} triangles")
    print(f"  CPU s: fast {fast_total:.1f}, paper {paper_total:.0f}; ratio {paper_total / fast_total:.1f}")
    print(f"  planning {planning:.2f} s, {planning / fast_total:.1%} of fast; facts {measuring:.2f} s")
    for n, (view, seconds) in dear.items():
        pair = cheap[n][0].picture, view.picture
        small, large = (ssim(*pair, len(picture)) for picture in pair)
        print(
            f"  {view.camera.name}: CPU s {cheap[n][1]:.2f} against {seconds:.1f}; "
            f"SSIM {small:.3f} at the fast size, {large:.3f} at the paper size",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    every = range(1, VIEW_COUNT + 1)
    parser.add_argument("--views", type=int, nargs="+", default=every, choices=every, help="at paper quality")
    parser.add_argument("--scenes", nargs="+", default=["interior", "landscape"], choices=list(SCENES))
    parser.add_argument("--keep", type=Path, help="a new folder for the evidence, to look at")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with Evidence(build(Path(scratch, "warm"), SCENES["no_camera"]), TASK) as warm:
            warm.cameras  # noqa: B018  (Loads Blender and the kernels, which a process does once.)
        for name in options.scenes:
            measure(name, options.keep or Path(scratch), options.views)


if __name__ == "__main__":
    main()
