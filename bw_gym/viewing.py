"""What the `render` and `view_file` tools show."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from blender_server import Fault
from blender_server.errors import Interrupted
from bw_reward import files, media

if TYPE_CHECKING:
    from bw_gym.episode import Episode


def render(
    episode: "Episode", shots: Sequence[tuple[Any, int | None]], size: int, samples: int, square: bool = False
) -> list[np.ndarray]:
    """Renders (view, frame) pairs in a throwaway copy, so that the policy's scene is not touched."""
    from blender_server.geometry.view import look_at

    if any(not isinstance(view, str) and np.allclose(view[:3], view[3:]) for view, _ in shots):
        raise Fault("invalid_action", "A view's eye and target must differ.")
    options = {"size": size, "samples": samples, "square": square, "device": episode.settings.device}
    retries = 2
    while True:
        deadline = time.monotonic() + episode.step_timeout
        try:
            with episode.session.clone(only_to_render=True) as copy:
                pictures = []
                for view, frame in shots:
                    lens = view if isinstance(view, str) else look_at(view[:3], view[3:]).to_wire()
                    left = round(max(deadline - time.monotonic(), 0.1), 1)
                    pictures.append(
                        copy.call("render", timeout=left, view=lens, frame=frame, **options)["png"]
                    )
            return [media.read_image(bytes(picture)) for picture in pictures]
        except Interrupted:
            if not (retries := retries - 1):
                raise
        except (TypeError, LookupError, ValueError) as error:
            raise Fault("crash", "Blender sent a picture that cannot be read.") from error


def view_file(workspace: Path, path: str, offset: int, frames: int) -> tuple[str, list[np.ndarray]]:
    """The text and the pictures that stand for a file or a folder of a workspace."""
    try:
        file = Path(os.path.normpath(workspace / path.removeprefix("//")))
        if not file.is_relative_to(workspace) or file.resolve() != file:
            raise Fault("invalid_action", "Only files in the working folder can be viewed, and no links.")
        if file.is_dir():
            names = sorted(each.name + "/" * each.is_dir(follow_symlinks=False) for each in os.scandir(file))
            return files.page("\n".join(names) or "The folder is empty.", offset), []
        if not file.is_file():
            raise Fault(
                "invalid_action", f"There is no file {path!r}. View 'inputs' to list the task's files."
            )
        return files.show_file(path, file, offset, frames)
    except (OSError, ValueError) as error:
        raise Fault(
            "invalid_action", f"{path!r} cannot be viewed: {getattr(error, 'strerror', error)}."
        ) from error
