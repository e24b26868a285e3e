import pytest
from typer.testing import CliRunner

from blender_server import SetupError
from bw_gym import checkup
from bw_gym.cli import app


def doctor(*options):
    result = CliRunner().invoke(app, ["doctor", "--device", "cpu", *options])
    return result.exit_code, " ".join(result.output.split())


def test_a_sound_machine_passes_and_no_model_is_called(serve):
    server = serve(lambda _: "unused")
    code, text = doctor("--judge", "openai:scripted", "--judge-base-url", server.url)
    assert code == 0 and not server.requests
    for finding in (
        "ok Blender 4.2.",
        "ok Sandbox",
        "ok Render device Cycles renders on CPU",
        "serves scripted",
    ):
        assert finding in text


@pytest.fixture
def no_blender(monkeypatch):
    def refuse(**_):
        raise SetupError("Run `apt-get install libgl1`.")

    monkeypatch.setattr(checkup, "Session", refuse)


def test_each_fault_comes_with_its_remedy(serve, no_blender, monkeypatch):
    for name in ("BW_JUDGE_BASE_URL", "BW_JUDGE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    server = serve(lambda _: "unused")
    code, text = doctor("--judge", "openai:other", "--judge-base-url", server.url)
    assert code == 1 and "FAIL Blender Run `apt-get install libgl1`" in text and "skipped Sandbox" in text
    assert "Name one of: scripted" in text
    assert "Set OPENAI_API_KEY" in doctor("--judge", "openai:any")[1]
    server.close()
    assert "Check that the server runs" in doctor("--judge", "openai:any", "--judge-base-url", server.url)[1]


def test_a_sandbox_that_does_not_confine_is_found_out(monkeypatch):
    real = checkup.Session
    monkeypatch.setattr(checkup, "Session", lambda **options: real(**options | {"sandbox": False}))
    code, text = doctor()
    assert code == 1 and "FAIL Sandbox" in text and "read outside its workspace" in text
