"""`bw-gym demo`."""

import itertools
import shutil
import time
from pathlib import Path
from typing import Annotated

import typer

from bw_gym.cli.options import Sandbox

app = typer.Typer()


@app.command()
def demo(
    task: Annotated[str, typer.Option(help="A built-in family.")] = "caster_stool",
    seed: Annotated[int, typer.Option(min=0, help="Picks the variant.")] = 0,
    flaw: Annotated[str | None, typer.Option(help="Play this flawed solution instead.")] = None,
    output: Annotated[Path, typer.Option(help="Each run gets a new folder in here.")] = Path("bw-demo"),
    sandbox: Sandbox = True,
) -> None:
    """Build a task's solution in Blender, render it, score it and write a report. No API key is needed."""
    import gymnasium as gym

    from bw_envs import load_task
    from bw_gym.cli.logs import write_report
    from bw_gym.cli.output import console, plain, print_grade
    from bw_reward.media import encode_image

    chosen = load_task(task, seed)
    if flaw and flaw not in chosen.flawed:
        raise ValueError(f"{task} has no flaw {flaw!r}. It has {', '.join(chosen.flawed)}.")
    if not chosen.solution:
        raise ValueError(f"{task} has no solution to play.")
    *steps, submit = chosen.flawed[flaw] if flaw else chosen.solution
    steps.append({"name": "render", "arguments": {"size": 640, "samples": 8}})
    folders = (output / f"{chosen.name}-{number}" for number in itertools.count(1))
    folder = next(each for each in folders if not each.exists())
    with gym.make("BlenderWorld-v0", task=task, sandbox=sandbox, log_dir=folder / "log") as env:
        with console.status("Starting Blender"):
            obs, info = env.reset(seed=seed)
        console.print(plain(obs["brief"] + "\n"))
        for number, action in enumerate([*steps, submit], 1):
            code = action.get("arguments", {}).get("code")
            label = (
                f"{number}/{len(steps) + 1}  {code.splitlines()[-1][:48] + '...' if code else action['name']}"
            )
            began = time.perf_counter()
            with console.status(plain(label)):
                pictures = info["images"]
                obs, _, _, _, info = env.step(action)
            if info["error"]:
                raise ValueError(f"Step {number} failed: {obs['result']}")
            console.print(plain(f"{label:60}{1000 * (time.perf_counter() - began):8.0f} ms"))
    shutil.copytree(info["submission"], folder, dirs_exist_ok=True)
    (folder / "picture.png").write_bytes(encode_image(pictures[0]))
    console.print()
    print_grade(info["grade"])
    console.print(f"Saved {folder / 'final.blend'} and {folder / 'picture.png'}", soft_wrap=True)
    console.print(f"Open {write_report(folder / 'log', folder / 'report', sandbox)}", soft_wrap=True)
