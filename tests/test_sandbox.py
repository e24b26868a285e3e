"""What the policy's code cannot reach. Every target here is one that the test itself sets up."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import bw_envs
from playing import call, code, run


def refused(env, source):
    obs, _, _, _, info = env.step(code(source))
    return bool(info["error"]) and ("PermissionError" in obs["result"] or "cross-device" in obs["result"])


def test_files_outside_are_out_of_reach(env, make_env, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("key")
    status = secret.stat()
    other = make_env()
    other.reset()
    family = Path(bw_envs.__file__).parent / "families" / "caster_stool.py"
    for source in (
        f"open('{secret}').read()",
        f"open('{family}').read()",
        f"open('{pytest.__file__}').read()",
        f"open('/proc/{os.getpid()}/environ').read()",
        f"open('{other.unwrapped.workspace}/inputs/spec.md').read()",
        f"open('{other.unwrapped.workspace}/x', 'w')",
        f"open('{tmp_path}/new', 'w')",
        f"os.listdir('{tmp_path}')",
        f"os.remove('{secret}')",
        f"os.truncate('{secret}', 0)",
        f"os.open('{secret}', os.O_RDONLY | os.O_TRUNC)",
        f"os.rename('{secret}', 'mine')",
        f"os.link('{secret}', 'mine')",
        f"os.symlink('{secret}', 'mine')",
        "os.mkfifo('pipe')",
        "os.rename('../workspace', '../moved')",
    ):
        assert refused(env, f"import os; {source}"), source
    run(env, f"import os; os.chmod('{secret}', 0); os.utime('{secret}', (0, 0))")
    assert (secret.stat().st_mode, secret.stat().st_mtime, secret.read_text()) == (
        status.st_mode,
        status.st_mtime,
        "key",
    )


def test_the_workspace_is_an_ordinary_folder(env):
    source = """
import os, shutil, sqlite3, tempfile, yaml
from PIL import Image
shutil.copy2("inputs/spec.md", "copy.md")
os.replace("copy.md", "exports/copy.md")
import pathlib; pathlib.Path("exports/done").touch()
Image.new("RGB", (2, 2)).save("exports/a.png")
with tempfile.TemporaryDirectory() as folder:
    shutil.copytree("exports", folder + "/x")
os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
print(sorted(os.listdir("exports")), yaml.safe_load("a: 1"))
"""
    assert run(env, source)["result"] == "['a.png', 'copy.md', 'done'] {'a': 1}\n"


def test_no_socket_reaches_our_servers(env, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as local:
        local.bind(str(tmp_path / "s"))
        local.listen()
        for source in (
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {tcp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect('{tmp_path}/s')",
        ):
            assert refused(env, f"import socket; {source}"), source


def test_no_process_is_started_or_signalled(env):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        for source in (
            "os.fork()",
            "import subprocess; subprocess.run(['/bin/true'])",
            "os.execv('/bin/true', ['true'])",
            f"os.kill({child.pid}, 9)",
            f"os.setpriority(os.PRIO_PROCESS, {child.pid}, 10)",
            f"os.sched_setaffinity({child.pid}, [0])",
            f"import resource; resource.prlimit({child.pid}, resource.RLIMIT_CPU, (0, 0))",
            f"import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {child.pid})",
        ):
            assert refused(env, f"import os; {source}"), source
        assert child.poll() is None
        child.communicate(b"\n")


def test_no_key_and_no_task_is_in_the_worker():
    script = """
import gymnasium as gym
env = gym.make("bw_gym:BlenderWorld-v0")
env.reset()
source = "import os, sys; print(dict(os.environ), [name for name in sys.modules if name.startswith('bw_')])"
print(env.step({"name": "execute_blender_code", "arguments": {"code": source}})[0]["result"])
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"MY_API_KEY": "sk-test"}, text=True
    )
    assert "TMPDIR" in printed and "sk-test" not in printed and printed.strip().endswith("[]")


def test_nothing_carries_over_to_the_next_episode(env):
    run(env, "import math; math.pi = 3; bpy.data.texts.new('Note'); open('../tmp/note', 'w')")
    env.reset(seed=0)
    probe = "import math, os; print(math.pi > 3, len(bpy.data.texts), os.path.exists('../tmp/note'))"
    assert run(env, probe)["result"] == "True 0 False\n"


def test_scripts_in_the_saved_file_do_not_run_in_the_judge(env):
    run(env, "t = bpy.data.texts.new('run.py'); t.use_module = True; t.write('import os; os.abort()')")
    assert env.step(call("submit"))[4]["grade"]["unusable"] is None


def test_without_the_sandbox_files_can_be_read_but_links_are_not_followed(make_env, tmp_path):
    (tmp_path / "mine").write_text("hello")
    env = make_env(sandbox=False)
    env.reset()
    assert (
        run(env, f"import os; os.symlink('{tmp_path}/mine', 'link'); print(open('link').read())")["result"]
        == "hello\n"
    )
    assert env.step(call("view_file", path="link"))[4]["error"]["kind"] == "invalid_action"
