"""Writes the report. Templates escape everything, and the pages run no script but their own."""

import json
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np

from blender_server.geometry.raster import rasterize
from bw_gym.analysis import runs
from bw_gym.analysis.runs import Outcome
from bw_gym.trajectories import Step, Trajectory
from bw_reward import UnusableSubmission, media
from bw_reward.store import json_bytes, write_whole

MARKER = "report.json"

_HERE = Path(__file__).parent
_VIEW = 320
_TOP = 8


def prepare(output: Path) -> None:
    """Makes the folder ready, or raises `ValueError` if it holds anything but an earlier report."""
    if output.exists() and any(output.iterdir()) and not (output / MARKER).exists():
        raise ValueError(f"{output} holds other files. Name a new folder, or that of an earlier report.")
    write_whole(output / MARKER, json_bytes({"format": "bw-gym-report", "version": 1}))
    for name in ("report.css", "report.js"):
        shutil.copyfile(_HERE / name, output / name)


def write_episode(trajectory: Trajectory, outcome: Outcome, output: Path, sandbox: bool = True) -> None:
    """Writes one episode's page and pictures."""
    folder = output / "episodes" / trajectory.id
    folder.mkdir(parents=True, exist_ok=True)

    def save(name: str, picture: np.ndarray, longer: int = 768) -> str:
        (folder / f"{name}.jpg").write_bytes(media.encode_image(media.shrink(picture, longer), "JPEG"))
        return f"{name}.jpg"

    frames: dict[int, str] = {}
    steps = []
    for step in trajectory.steps:
        if step.frame_blob and step.frame_blob.offset not in frames and (frame := step.frame) is not None:
            frames[step.frame_blob.offset] = save(f"frame-{step.index}", frame)
        pictures = [save(f"image-{step.index}-{n}", picture) for n, picture in enumerate(step.images)]
        frame_name = step.frame_blob and frames[step.frame_blob.offset]
        steps.append({"step": step, "frame": frame_name, "images": pictures, "code": _code(step)})
    record = trajectory.header["task"]
    references = [
        save(f"reference-{number}-{n}", picture)
        for number, name in enumerate(record["references"][:8])
        for n, picture in enumerate(
            media.read_pictures(name, trajectory.input_file(record["files"][name]), 4)
        )
    ]
    views, traced = _views(trajectory, sandbox)
    last = trajectory.steps[-1].frame if trajectory.steps else None
    cover = next(iter(views.values()), last)
    save("thumbnail", np.full((8, 8, 3), 60, np.uint8) if cover is None else cover, 96)
    shown = {name: save(f"view-{number}", picture) for number, (name, picture) in enumerate(views.items())}
    values = {"steps": steps, "references": references, "views": shown, "traced": traced}
    _write(
        folder / "index.html", "episode.html", root="../../", episode=trajectory, outcome=outcome, **values
    )


def write_overview(outcomes: Sequence[Outcome], output: Path, title: str) -> Path:
    """Writes the first page, and returns its path."""
    scores = [score for _, score in runs.scored(outcomes)]
    _write(
        output / "index.html",
        "overview.html",
        root="",
        title=title,
        outcomes=outcomes,
        mean=runs.Estimate.of(scores) if scores else None,
        judges=sorted({each.judge for each in outcomes if each.judge}),
        groups={field: runs.scores_by(outcomes, field) for field in ("task", "category")},
        costs={name: runs.costs(outcomes, name)[:_TOP] for name in ("kinds", "criteria")},
        most_calls=max([1, *(each.tool_calls for each in outcomes)]),
    )
    return output / "index.html"


def _views(trajectory: Trajectory, sandbox: bool) -> tuple[dict[str, np.ndarray], bool]:
    """The eight views, and whether they are Cycles'. A report never starts a render."""
    if not trajectory.has_evidence:
        return {}, False
    try:
        with trajectory.evidence(sandbox=sandbox) as evidence:
            cameras = evidence.cameras
            stored = [evidence.store.get(f"views/{evidence.profile}/{camera.name}.png") for camera in cameras]
            if all(stored):
                return {
                    c.name: media.read_image(png) for c, png in zip(cameras, stored, strict=True) if png
                }, True
            drawables = [item.drawable for item in evidence.scene.bodies]
            return {
                camera.name: rasterize(drawables, camera.view, _VIEW).shade() for camera in cameras
            }, False
    except UnusableSubmission:
        return {}, False


def _code(step: Step) -> str:
    if step.tool == "execute_blender_code":
        return str(step.arguments.get("code"))
    return json.dumps(step.arguments if step.tool else step.action, ensure_ascii=False, indent=1)[:20_000]


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_HERE / "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["segment"] = lambda name: quote(name, safe="")
    return environment


def _write(path: Path, template: str, **values: Any) -> None:
    write_whole(path, _templates().get_template(template).render(**values).encode(errors="replace"))
