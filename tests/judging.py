"""Scripted judges, small datasets, and profiles whose renders cost next to nothing."""

import base64
import hashlib
import json
import re
import uuid
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from bw_gym.cli import app
from bw_reward import DIMENSIONS, Assignment, Criterion, media
from bw_reward.cache import Cache
from bw_reward.profiles import PROFILES

TINY = {name: replace(profile, size=32, samples=1, denoise="none") for name, profile in PROFILES.items()}
ROLES = {
    "You describe": "describe",
    "You decide": "criteria",
    "You rate": "ratings",
    "You inspect": "inspect",
    "You place": "plan",
    "You check": "check",
    "You write": "draft",
    "You review": "review",
    "You revise": "revise",
}
CUBE = 'add("cube", "Box", (0, 0, 0.5), (1, 1, 1), paint((0.8, 0.1, 0.1)))\nsky((1, 1, 1))\n'

BRIEFS = {
    "text": "We are photographing a catalogue for a lighting showroom and need a desk lamp as an editable Blender "
    "project. It has a weighted round base 200 mm across, a steel stem, a horizontal arm and a conical red shade, "
    "and stands 420 mm tall; the full dimensions are in the attached specification, which prevails wherever it "
    "differs from this note. Keep the parts as separate, sensibly named objects so that our retoucher can recolour "
    "them, light it softly from the front left against a neutral ground, and deliver final.blend and a 4K still.",
    "image": "请根据参考图复原这盏台灯，用于电商详情页。底座、灯杆、横臂与灯罩须为可单独编辑的物体，"
    "比例、朝向与配色以参考图为准；"
    "灯杆为拉丝金属，灯罩为红色烤漆，各部件之间不得悬空或穿插。"
    "请设置与参考图一致的相机和柔和布光，交付 final.blend 及一张成品渲染图。",
    "video": "Recreate the motion in the reference clip: the lamp slides from left to right at an even pace while "
    "the camera stays still. Drive it with keyframes that we can retime, keep the base on the ground throughout, "
    "and deliver final.blend together with an H.264 preview of the whole shot at 24 frames per second.",
}
ITEMS = [
    {
        "id": "R01",
        "criterion": "The base, stem, arm and shade exist as separate editable meshes, the base is 200 mm across "
        "within 5%, and every part is joined to the next with no gap above 2 mm.",
        "pass_condition": "SECRET-PASS: all four parts are found, and each measurement is within its tolerance.",
        "fail_condition": "A part is missing or fused, or any measurement is outside its tolerance.",
        "score_values": [0, 1],
        "importance": "major",
        "importance_weight": 3,
        "evidence_type": "scene_summary",
        "category": "geometry",
    },
    {
        "id": "R02",
        "criterion": "灯罩为红色且呈圆锥形，开口朝下，在主视角中轮廓完整、无遮挡，并与金属灯杆形成清晰的材质对比。",
        "pass_condition": "至少一个视角清楚地显示上述全部特征。",
        "fail_condition": "颜色、形状或朝向任一不符。",
        "score_values": [0, 1],
        "importance_weight": 2,
        "evidence_type": "render",
    },
    {"id": "R03", "criterion": "The light is soft.", "importance_weight": 1, "evidence_type": "either"},
]
TASK = Assignment(
    name="lamp",
    brief="BRIEF: a desk lamp.",
    criteria=(Criterion("R01", "It is joined up."), Criterion("R02", "It is red.", 1, "render")),
)


@pytest.fixture(autouse=True)
def tiny_profiles(monkeypatch):
    """Also empties the cache of replies, since a port may be used again."""
    for name, profile in TINY.items():
        monkeypatch.setitem(PROFILES, name, profile)
    monkeypatch.setattr("bw_reward.models.chat._cache", Cache(uuid.uuid4().hex))
    for name in ("BW_JUDGE_BASE_URL", "BW_JUDGE_API_KEY"):
        monkeypatch.delenv(name, raising=False)


def role(body):
    return next(name for start, name in ROLES.items() if body["messages"][0]["content"].startswith(start))


def asked(server, name):
    return [body for body in server.requests if role(body) == name]


def _parts(body):
    contents = [message["content"] for message in body["messages"]]
    return [p for c in contents for p in ([{"type": "text", "text": c}] if isinstance(c, str) else c)]


def text_of(body):
    return "\n".join(part["text"] for part in _parts(body) if part["type"] == "text")


def pictures_of(body):
    """Each picture by its label."""
    parts = _parts(body)
    return {
        parts[n - 1]["text"]: media.read_image(base64.b64decode(part["image_url"]["url"].partition(",")[2]))
        for n, part in enumerate(parts)
        if part["type"] == "image_url"
    }


def verdicts(body, failing=(), sources=("sizes",)):
    criteria = json.loads(re.search(r"<criteria>(.*)</criteria>", text_of(body), re.DOTALL)[1])
    found = [
        {"id": each["id"], "evidence": "seen", "sources": sources, "passed": each["id"] not in failing}
        for each in criteria
    ]
    return json.dumps({"verdicts": found})


def ratings(score=8):
    return json.dumps({"ratings": [{"id": name, "reason": "fine", "score": score} for name in DIMENSIONS]})


def fair_judge(body):
    """Passes all but R03, rates everything 8, and moves no camera."""
    if role(body) in ("criteria", "inspect"):
        return verdicts(body, failing=["R03"])
    return {"describe": "A red thing.", "ratings": ratings(), "plan": '{"moves": []}'}[role(body)]


def photo(seed, size=(160, 120)):
    """A picture with structure, as a photograph has."""
    blobs = np.random.default_rng(seed).integers(0, 255, (9, 12, 3), np.uint8)
    return np.array(Image.fromarray(blobs).resize(size, Image.Resampling.BICUBIC))


def brightening(count=12):
    return media.encode_video((np.full((48, 64, 3), 20 * n + 20, np.uint8) for n in range(count)), 24)


def write_dataset(folder, layout="flat"):
    """Writes a text, an image and a video task, as bw_0001 to bw_0003."""
    resources = {
        "text": {"attachments": {"attachments/spec.md": "底座直径 200 mm\n".encode()}},
        "image": {
            "reference_images": {"references/image_01.jpg": media.encode_image(photo(1), "JPEG")},
            "rubric_reference_images": {"supplemental/hidden.png": media.encode_image(photo(2, (80, 60)))},
        },
        "video": {"reference_videos": {"references/video_01.mp4": brightening()}},
    }
    for number, (modality, brief) in enumerate(BRIEFS.items(), 1):
        name = f"bw_{number:04}"
        root, home = folder / name / "tests/dataset" if layout == "harbor" else folder, f"tasks/{name}"
        record = {"task_id": name, "modality": modality, "query": brief, "rubric_file": f"{home}/rubric.json"}
        record |= {"rubric_count": len(ITEMS), "metadata": {"language": "en"}, "a_later_key": 1}
        files = {"rubric.json": json.dumps({"task_id": name, "prompt": brief, "rubrics": ITEMS}).encode()}
        for kind, contents in resources[modality].items():
            files |= contents
            record[kind] = [
                {
                    "path": f"{home}/{path}",
                    "task_relative_path": path,
                    "sha256": hashlib.sha256(data).hexdigest(),
                }
                for path, data in contents.items()
            ]
        line = json.dumps(record, ensure_ascii=False) + "\n"
        for path, data in (files | {"task.json": line.encode(), "query.txt": brief.encode()}).items():
            (root / home / path).parent.mkdir(parents=True, exist_ok=True)
            (root / home / path).write_bytes(data)
        with open(root / "dataset.jsonl", "a") as index:
            index.write(line)
    return folder


def command(*arguments):
    """Runs `bw-gym` in this process. Bad input comes out as the `ValueError` that it is."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})
