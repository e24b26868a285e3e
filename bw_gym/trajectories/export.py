"""Episodes in formats that other tools read."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from bw_gym.toolbox import tool_schemas
from bw_gym.trajectories.reader import Step, Trajectory
from bw_reward import media
from bw_reward.store import json_bytes, replacing, write_whole


def write_lines(path: Path, rows: Iterable[dict[str, Any]]) -> int:
    """Writes JSON Lines in UTF-8, and returns how many. A lone surrogate becomes a question mark."""
    count = 0
    with replacing(path) as partial, open(partial, "w", encoding="utf-8", errors="replace") as file:
        for row in rows:
            count += 1
            # A reader that splits on every kind of line end must not find one within a row.
            text = json.dumps(row, ensure_ascii=False)
            print(text.translate({0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}), file=file)
    return count


def as_row(trajectory: Trajectory) -> dict[str, Any]:
    """An episode as one row: flat columns for analysis, then its steps and its verdicts."""
    grade, about = trajectory.grade, trajectory.about
    scores = ("score", "rubric", "dimension", "perfect", "judge", "profile", "criteria", "dimensions")
    fields = {"index", "tool", "arguments", "result", "error", "seconds", "messages", "usage"}
    return {
        "episode": trajectory.id,
        "task": about.name,
        **about.model_dump(exclude={"name"}),
        "status": trajectory.status,
        "reward": trajectory.result.get("reward"),
        **{name: getattr(grade, name, None) for name in scores},
        "tool_calls": len(trajectory.actions),
        "errors": sum(bool(step.error) for step in trajectory.actions),
        "output_tokens": trajectory.output_tokens,
        "steps": [
            step.model_dump(include=fields) | ({} if step.tool else {"action": repr(step.action)})
            for step in trajectory.actions
        ],
    }


def write_atif(trajectory: Trajectory, folder: Path) -> Path:
    """Writes `trajectory.json` in Harbor's ATIF 1.7 with its pictures, and returns its path."""
    started = datetime.fromisoformat(trajectory.header["started"])

    def content(step: Step, text: str) -> list[dict[str, Any]]:
        parts: list[dict[str, Any]] = [{"type": "text", "text": text}]
        frame = step.frame
        for number, picture in enumerate([*step.images, *([] if frame is None else [frame])]):
            name = f"images/{step.index}-{number}.png"
            write_whole(folder / name, media.encode_image(picture))
            parts.append({"type": "image", "source": {"media_type": "image/png", "path": name}})
        return parts

    steps: list[dict[str, Any]] = []
    for number, step in enumerate(trajectory.steps, 1):
        entry = {"step_id": number, "timestamp": (started + timedelta(seconds=step.time)).isoformat()}
        if number == 1:
            steps.append(entry | {"source": "user", "message": content(step, trajectory.about.brief)})
            continue
        call = {"tool_call_id": f"call_{step.index}", "function_name": step.tool or "invalid_action"}
        entry |= {
            "source": "agent",
            "message": step.said(),
            "tool_calls": [
                call | {"arguments": step.arguments if step.tool else {"action": repr(step.action)}}
            ],
            "observation": {
                "results": [{"source_call_id": call["tool_call_id"], "content": content(step, step.result)}]
            },
            "extra": {"error": step.error, "seconds": step.seconds},
        }
        if thought := step.said("reasoning_content") or step.said("reasoning"):
            entry["reasoning_content"] = thought
        if step.usage:
            tokens = step.usage.get("input_tokens", 0), step.usage.get("output_tokens", 0)
            entry["metrics"] = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
        steps.append(entry)
    row = as_row(trajectory)
    document = {
        "schema_version": "ATIF-v1.7",
        "session_id": trajectory.id,
        "agent": {
            "name": "bw-gym",
            "version": trajectory.header.get("versions", {}).get("bw-gym", "unknown"),
            "model_name": next((step.model for step in trajectory.steps if step.model), None),
            "tool_definitions": tool_schemas(),
        },
        "steps": steps,
        "final_metrics": {"total_steps": len(steps), "total_completion_tokens": trajectory.output_tokens},
        "extra": {name: value for name, value in row.items() if name not in ("steps", "brief")},
    }
    write_whole(folder / "trajectory.json", json_bytes(document))
    return folder / "trajectory.json"
