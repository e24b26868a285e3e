"""Installs as users do, outside the checkout. Each case downloads Blender, so they are opt-in.

As root the demo runs as `nobody`, who must be able to read the interpreter. `BW_TEST_PYTHON` names it: with
3.12 or later this also tests `bw-gym setup`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON = os.environ.get("BW_TEST_PYTHON", "/usr/bin/python3")
UV = [sys.executable, "-m", "uv"]
PEEK = """
import gymnasium as gym, bw_envs
env = gym.make("bw_gym:BlenderWorld-v0")
env.reset()
code = f"open({bw_envs.__path__[0] + '/families/caster_stool.py'!r}).read()"
print(env.step({"name": "execute_blender_code", "arguments": {"code": code}})[0]["result"])
"""


@pytest.mark.optin
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installation(source):
    with tempfile.TemporaryDirectory() as name:
        home, target = Path(name), f"git+{ROOT.as_uri()}"
        if source == "wheel":
            subprocess.run([*UV, "build", "-q", "--wheel", "--out-dir", home, ROOT], check=True)
            (target,) = home.glob("*.whl")
        programs = home / "venv" / "bin"
        subprocess.run([*UV, "venv", "-q", "--no-project", "--python", PYTHON, programs.parent], check=True)
        subprocess.run([*UV, "pip", "install", "-q", "--python", programs / "python", target], check=True)
        settings = {"PATH": os.environ["PATH"], "HOME": name, "XDG_DATA_HOME": str(home / "data")}
        if not list(programs.parent.glob("lib/*/site-packages/bpy")):
            setup = [programs / "bw-gym", "setup", "--python", "/usr/bin/python3.11"]
            subprocess.run(setup, check=True, env=os.environ | {"XDG_DATA_HOME": settings["XDG_DATA_HOME"]})
        project = home / "project"
        (project / "envs").mkdir(parents=True)
        for own in ("envs/__init__.py", "reward.py"):
            (project / own).write_text("raise SystemExit('the wrong module')")
        options = {"cwd": project, "env": settings, "text": True}
        if os.geteuid() == 0:
            for folder in (home, project):
                shutil.chown(folder, "nobody")
            options |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
        assert "Score 100.0" in subprocess.check_output([programs / "bw-gym", "demo"], **options)
        assert (project / "bw-demo" / "caster_stool-1" / "report" / "index.html").is_file()
        assert "PermissionError" in subprocess.check_output([programs / "python", "-c", PEEK], **options)
