import asyncio
import base64
import json
import os
import sys
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters, stdio_client

from bw_envs import load_task
from bw_gym import toolbox
from bw_reward import media


@asynccontextmanager
async def connected(*options):
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    arguments = ["-m", "bw_gym.cli", "mcp", "--task", "gallery_plinth", *map(str, options)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=environment)
    async with stdio_client(server, sys.__stderr__) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield session


def test_the_real_client_plays_a_task_to_a_perfect_score(tmp_path):
    task = load_task("gallery_plinth", 4)

    async def play():
        async with connected(
            "--seed", 4, "--output", tmp_path / "out", "--log-dir", tmp_path / "log"
        ) as session:
            listed = {tool.name: tool.input_schema for tool in (await session.list_tools()).tools}
            assert listed.pop("get_task") and listed == {
                n: tool.schema for n, tool in toolbox.table().items()
            }
            assert task.brief in (await session.call_tool("get_task")).content[0].text
            failed = await session.call_tool("execute_blender_code", {"code": "print('凳'); 1 / 0"})
            assert failed.is_error and "凳" in failed.content[0].text
            assert (await session.call_tool("teleport")).is_error
            for action in task.solution[:-1]:
                assert not (await session.call_tool(action["name"], action["arguments"])).is_error
            shot = await session.call_tool("get_viewport_screenshot", {"max_size": 64, "user_prompt": "look"})
            picture = media.read_image(base64.b64decode(shot.content[-1].data))
            assert max(picture.shape) == 64 and picture.std() > 5
            ending = (await session.call_tool("submit")).content[0].text
            assert "Score 100.0" in ending and "Perfect" in ending
            late = await session.call_tool("get_scene_info")
            assert late.is_error and "has ended" in late.content[0].text

    asyncio.run(play())
    (saved,) = (tmp_path / "out").iterdir()
    assert json.loads((saved / "grade.json").read_bytes())["grade"]["perfect"]
    assert (saved / "submission" / "final.blend").stat().st_size and any((tmp_path / "log").iterdir())


def test_a_judge_that_fails_gives_no_score_and_keeps_the_work(tmp_path, serve):
    judge = ["--judge", "openai:scripted", "--judge-base-url", serve(lambda _: 401).url]

    async def play():
        async with connected("--output", tmp_path, *judge) as session:
            return await session.call_tool("submit")

    ending = asyncio.run(play())
    assert ending.is_error and "no score" in ending.content[0].text and "kept in" in ending.content[0].text


def test_work_that_was_not_submitted_is_saved_unjudged(tmp_path):
    async def play():
        async with connected("--output", tmp_path) as session:
            await session.call_tool("add_primitive", {"shape": "cube"})

    asyncio.run(play())
    (saved,) = tmp_path.iterdir()
    assert json.loads((saved / "grade.json").read_bytes())["grade"] is None
    assert (saved / "submission" / "final.blend").stat().st_size
