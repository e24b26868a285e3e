"""The demo, the examples, and the code in the docs run as they stand."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import bw_gym
from bw_envs.families import BUILT_IN
from bw_reward import media
from judging import command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_demo(tmp_path):
    printed = command("demo", "--output", tmp_path).output
    folder = tmp_path / "caster_stool-1"
    assert "Score 100.0" in printed and "leg_length" in printed
    assert (folder / "final.blend").stat().st_size and (folder / "report" / "index.html").is_file()
    assert media.read_image(folder / "picture.png").std() > 20


def test_wrong_input_ends_with_a_message_and_no_traceback():
    result = subprocess.run(
        [sys.executable, "-m", "bw_gym.cli", "demo", "--task", "stool"], capture_output=True, text=True
    )
    assert (
        result.returncode == 1
        and result.stderr.startswith("bw-gym: Unknown task")
        and "Traceback" not in result.stderr
    )


@pytest.mark.parametrize(
    ("name", "expected"), [("quickstart", "FAIL ball_rests"), ("own_family", "solution 1.0")]
)
def test_examples(name, expected):
    assert expected in subprocess.check_output([sys.executable, ROOT / "examples" / f"{name}.py"], text=True)


def test_the_code_in_the_docs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for page in ("README.md", "docs/env.md", "docs/reward.md", "docs/trajectories.md"):
        for source in blocks(page, "python"):
            exec(source, {})
            assert capsys.readouterr().out, page
    (tmp_path / "other-log").symlink_to("log")
    for page in ("docs/analysis.md", "docs/reward-models.md"):
        for line in "".join(blocks(page, "bash")).splitlines():
            assert command(*shlex.split(line, comments=True)[1:]).exit_code == 0, line


def test_links_lead_somewhere_and_the_tables_are_whole():
    for page in PAGES:
        for target, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                anchor
            )
    assert all(f"`{name}`" in (ROOT / "docs/families.md").read_text() for name in BUILT_IN)
    assert all(
        f"| `{each['function']['name']}`" in (ROOT / "docs/env.md").read_text()
        for each in bw_gym.tool_schemas()
    )
