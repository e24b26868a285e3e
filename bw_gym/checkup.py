"""Tries each thing that the env needs of a machine."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from blender_server import Fault, ServerError
from blender_server.session import Session
from bw_reward import OpenAIJudge, make_judge, media
from bw_reward.profiles import check_settings

_SECONDS = 900.0  # A GPU's driver compiles Cycles at the first render.


class Finding(NamedTuple):
    """What a check found, with the remedy if it failed. `ok` is None if it could not be run."""

    name: str
    ok: bool | None
    text: str


def diagnose(judge: str = "local", judge_base_url: str | None = None, device: str = "auto") -> list[Finding]:
    """Checks Blender, the sandbox, the render device and the judge. It calls no model."""
    check_settings("fast", device)
    findings = [_attempt("Blender", _blender)]
    if findings[0].ok:
        findings.append(_attempt("Sandbox", _sandbox))
        findings.append(_attempt("Render device", lambda: _render(device, bool(findings[1].ok))))
    else:
        findings += [Finding(name, None, "It needs Blender.") for name in ("Sandbox", "Render device")]
    return [*findings, _attempt("Judge", lambda: _judge(judge, judge_base_url))]


def _attempt(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except (ServerError, Fault, OSError, ValueError) as error:
        return Finding(name, False, str(error))


def _blender() -> str:
    code = "import sys; print(bpy.app.version_string, 'on Python', sys.version.split()[0])"
    with closing(Session(sandbox=False)) as session:
        output, fault = session.edit("execute", timeout=_SECONDS, code=code)
    if fault:
        raise fault
    return output.strip()


def _sandbox() -> str:
    with tempfile.TemporaryDirectory() as folder, closing(Session()) as session:
        outside = Path(folder, "outside")
        outside.write_text("x")
        attempts = {
            "read outside its workspace": f"open({str(outside)!r}).read()",
            "write outside its workspace": f"open({str(outside)!r}, 'a').close()",
            "open a socket": "import socket; socket.socket().close()",
        }
        for deed, code in attempts.items():
            _, fault = session.edit("execute", timeout=_SECONDS, code=code)
            if not fault or "PermissionError" not in fault.message:
                raise ServerError(
                    f"A confined worker's attempt to {deed} was not refused ({fault or 'it worked'}). Use a "
                    "kernel with Landlock and seccomp, and until then run only code that you trust."
                )
    return "Landlock and seccomp refuse outside files and the network."


def _render(device: str, sandbox: bool) -> str:
    with closing(Session(sandbox=sandbox, gpu=device == "auto")) as session, session.clone() as copy:
        try:
            picture = copy.call("render", timeout=_SECONDS, view="front", size=32, samples=1, device=device)
        except Fault as fault:
            remedy = (
                "Update the NVIDIA driver, or use device='cpu'." if device == "auto" else "Reinstall bpy."
            )
            raise ServerError(f"Cycles failed: {fault} {remedy}") from fault
    media.read_image(picture["png"])
    if picture["device"] == "CPU" and device == "auto":
        return "Cycles renders on the CPU. It found no NVIDIA GPU; if there is one, check `nvidia-smi`."
    return f"Cycles renders on {picture['device']} with device={device!r}."


def _judge(name: str, base_url: str | None) -> str:
    import openai

    judge = make_judge(name, base_url=base_url)
    if not isinstance(judge, OpenAIJudge):
        return "The local judge needs no endpoint. To check a model judge, pass --judge openai:MODEL."
    endpoint = judge.roles["vision"]
    client = openai.OpenAI(base_url=endpoint.url, api_key=endpoint.key(), timeout=20, max_retries=1)
    where = client.base_url
    try:
        served = [model.id for model in client.models.list()]
    except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
        raise ValueError(f"{where} refuses the key ({error.status_code}). Set BW_JUDGE_API_KEY.") from error
    except (openai.OpenAIError, AttributeError, TypeError) as error:
        raise ValueError(
            f"{where} lists no models: {error} Check that the server runs, and that --judge-base-url ends as "
            "it expects, mostly in /v1."
        ) from error
    if endpoint.model not in served:
        raise ValueError(f"{where} does not list {endpoint.model!r}. Name one of: {', '.join(served[:10])}.")
    return f"{where} serves {endpoint.model}."
