"""One episode as a Model Context Protocol server on standard input and output."""

import asyncio
import base64
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from blender_server import ServerError, workspace
from bw_gym import chat, toolbox
from bw_gym.narrator import INSTRUCTIONS, Narrator
from bw_gym.threaded import AsyncEnv
from bw_reward import media
from bw_reward.store import json_bytes, write_whole

_GET_TASK = types.Tool(
    name="get_task",
    description="Shows the brief, the input files and the reference pictures. Call it first. It uses no step.",
    input_schema={"type": "object", "properties": {}},
)


class EpisodeServer:
    """Serves the env's tools, and `get_task`, for one episode.

    Args:
        seed: Picks the variant.
        output: The submission and its `grade.json` are saved in a new folder in here.
        **options: Those of `BlenderWorldEnv`.
    """

    def __init__(self, seed: int, output: Path, **options: Any) -> None:
        self._env = AsyncEnv(**options)
        self._output = output.resolve()
        self._output.mkdir(parents=True, exist_ok=True)
        self._narrator = Narrator()
        self._ending: str | None = None
        # Clients give up on a server that is slow to greet them, so Blender starts meanwhile.
        self._task = self._env.start(lambda: self._narrator.tell(*self._env.env.reset(seed=seed)))

    async def serve(self) -> None:
        """Answers the client until it leaves."""
        server: Server[Any] = Server(
            "bw-gym",
            instructions=f"{INSTRUCTIONS} Begin with `get_task`.",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        async with self._env:
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
            await self._env.call(self._save_unfinished)

    async def _list_tools(self, *_: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(name=name, description=tool.description, input_schema=tool.schema)
            for name, tool in toolbox.table().items()
        ]
        return types.ListToolsResult(tools=[_GET_TASK, *tools])

    async def _call_tool(self, _: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            task = await asyncio.shield(asyncio.wrap_future(self._task))
        except (ServerError, ValueError) as error:
            return _result(f"The episode could not be started. {error}", failed=True)
        if call.name == _GET_TASK.name:
            return _result(*task)
        return await self._env.call(self._step, {"name": call.name, "arguments": call.arguments})

    def _step(self, action: dict[str, Any]) -> types.CallToolResult:
        if self._ending:
            return _result(f"The episode has ended. {self._ending}", failed=True)
        obs, _, terminated, _, info = self._env.env.step(action)
        if not terminated:
            return _result(*self._narrator.tell(obs, info), failed=bool(info["error"]))
        if info.get("unscored"):
            self._ending = f"It has no score. {info['unscored_reason']}"
            return _result(f"The episode has ended. {self._ending}", failed=True)
        grade = info["grade"]
        self._ending = (
            f"Score {grade['score']:.1f} (rubric {grade['rubric']:.1f}, dimension {grade['dimension']:.1f})"
            f"{', Perfect' if grade['perfect'] else ''}, by the {grade['judge']} judge."
        )
        self._ending += f" The work is saved in {self._save(grade)}."
        return _result(f"{obs['result']}\nThe episode has ended. {self._ending}".strip())

    def _save_unfinished(self) -> None:
        """Keeps the work of an agent that leaves without submitting. No judge is paid for it."""
        if not self._ending and not self._task.exception() and (episode := self._env.unwrapped.episode).steps:
            episode.query("deliver")
            self._save(None)

    def _save(self, grade: dict[str, Any] | None) -> Path:
        episode = self._env.unwrapped.episode
        submission = episode.submission
        folder = Path(tempfile.mkdtemp(prefix=f"{Path(episode.task.name).name}-", dir=self._output))
        workspace.mirror(submission, workspace.scan(submission), folder / "submission")
        record = {"version": 1, "task": episode.task.name, "variant": episode.variant, "grade": grade}
        write_whole(folder / "grade.json", json_bytes(record))
        return folder


def _result(text: str, pictures: Sequence[chat.Picture] = (), failed: bool = False) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    for label, picture in pictures:
        data = base64.b64encode(media.encode_image(picture)).decode()
        content += [types.TextContent(text=label), types.ImageContent(data=data, mime_type="image/png")]
    return types.CallToolResult(content=content, is_error=failed)
