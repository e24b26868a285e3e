"""The tools. Each function's docstring and annotations are what the policy is told about it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from blender_server import Fault
from blender_server.limits import MAX_RESULT_CHARS
from bw_gym import viewing

if TYPE_CHECKING:
    from bw_gym.episode import Episode

_MAX_PICTURES = 16
_MAX_RENDER_PIXELS = 2048**2 * 4


@dataclass
class Reply:
    """What a tool gives back.

    Attributes:
        text: Its output.
        images: Its pictures, as RGB at full size.
        fault: The error that ended it, if it has output too. Otherwise a tool raises it.
        submits: Whether it ends the episode.
    """

    text: str = ""
    images: list[np.ndarray] = field(default_factory=list)
    fault: Fault | None = None
    submits: bool = False


Side = Literal["camera", "three_quarter", "front", "right", "back", "left", "top"]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]
Triple = Annotated[list[Number], Field(min_length=3, max_length=3)]
Name = Annotated[str, Field(min_length=1, max_length=256, description="An object's exact name.")]
Frame = Annotated[int, Field(ge=-1_000_000, le=1_000_000)]
Frames = Annotated[list[Frame], Field(max_length=_MAX_PICTURES)]
Position = Annotated[Triple, Field(description="World X, Y and Z in metres.")]
Rotation = Annotated[Triple, Field(description="XYZ Euler angles in degrees.")]


def execute_blender_code(
    episode: "Episode", code: Annotated[str, Field(max_length=1_000_000, description="Python source.")]
) -> Reply:
    """Runs Python in Blender 4.2 and returns what it prints.

    Each call has a fresh namespace with `bpy`; import bmesh, mathutils or numpy as needed. The working folder
    holds the task's files in inputs/; put deliverables in exports/. There is no network and no shell. After an
    exception, the changes made before it stay.
    """
    return episode.edit("execute", code=code.removeprefix("\ufeff"))


def get_scene_info(
    episode: "Episode", offset: Annotated[int, Field(ge=0, le=10**9, description="Objects to skip.")] = 0
) -> Reply:
    """Lists the scene's objects and materials as JSON. A large scene comes in pages."""
    return _text(episode.query("scene_info", offset=offset))


def get_object_info(episode: "Episode", object_name: Name) -> Reply:
    """Describes one object as JSON: transform, world bounds, mesh, materials, modifiers, bones and children."""
    return _text(episode.query("object_info", object_name=object_name))


def get_viewport_screenshot(
    episode: "Episode",
    max_size: Annotated[int, Field(ge=16, le=2048, description="The longer side in pixels.")] = 800,
    view: Annotated[Side, Field(description="The scene camera, or a view fitted to the scene.")] = "camera",
) -> Reply:
    """Draws the scene at once, with shapes and base colours only. Use `render` to see light and materials."""
    match picture := episode.query("screenshot", view=view, size=max_size):
        case np.ndarray(shape=(height, width, 3), dtype=np.uint8) if (
            0 < min(height, width) <= max(height, width) <= max_size
        ):
            return Reply(f"Solid view: {view}, {width} x {height}.", [picture])
    raise Fault("crash", "Blender sent a picture that cannot be read.")


def render(
    episode: "Episode",
    views: Annotated[
        list[Side | Annotated[list[Number], Field(min_length=6, max_length=6)]],
        Field(
            min_length=1,
            max_length=_MAX_PICTURES,
            description="Named views, or [eye x, y, z, target x, y, z] for a camera of your own.",
        ),
    ] = ["camera"],
    frames: Annotated[Frames, Field(description="Frames to render; by default the current one.")] = [],
    size: Annotated[int, Field(ge=16, le=2048, description="The longer side in pixels.")] = 512,
    samples: Annotated[int, Field(ge=1, le=1024, description="Samples per pixel, before denoising.")] = 8,
) -> Reply:
    """Renders each view at each frame with Cycles, under the scene's own lights. It changes and saves nothing."""
    count = len(views) * max(len(frames), 1)
    if count > _MAX_PICTURES or count * size**2 > _MAX_RENDER_PIXELS:
        raise Fault(
            "invalid_action", f"One call renders at most {_MAX_PICTURES} pictures, or four of 2048 pixels."
        )
    shots = [(view, frame) for frame in frames or [None] for view in views]  # type: ignore[list-item]
    labels = [f"{view}" + ("" if frame is None else f" at frame {frame}") for view, frame in shots]
    fitted = "camera" in views and '"camera":null' in episode.session.sight.scene
    note = " The scene has no camera, so a fitted view stands in." if fitted else ""
    return Reply(f"Rendered: {'; '.join(labels)}.{note}", viewing.render(episode, shots, size, samples))


def measure(
    episode: "Episode",
    object_names: Annotated[list[Name], Field(min_length=1, max_length=20)],
    frame: Annotated[Frame | None, Field(description="By default the current one.")] = None,
) -> Reply:
    """Measures objects as evaluated, in metres: world size and bounds, what each touches, and the gaps between.

    An empty stands for all of its children.
    """
    if frame is None:
        return _text(episode.query("measure", names=object_names))
    with episode.session.clone() as copy:
        return _text(copy.call("measure", timeout=episode.step_timeout, names=object_names, frame=frame))


def view_file(
    episode: "Episode",
    path: Annotated[str, Field(max_length=4096, description="A file or a folder, such as inputs/spec.md.")],
    offset: Annotated[
        int,
        Field(
            ge=0,
            le=2**62,
            description="Text and folders: where to go on from. Video: the first of consecutive frames.",
        ),
    ] = 0,
    frames: Annotated[int, Field(ge=1, le=_MAX_PICTURES, description="For a video: how many frames.")] = 8,
) -> Reply:
    """Shows a file of the working folder: text, a picture, or evenly spaced frames of a video. Lists a folder."""
    return Reply(*viewing.view_file(episode.session.workspace, path, offset, frames))


def submit(episode: "Episode") -> Reply:
    """Saves the scene as exports/final.blend and ends the episode. It is then judged."""
    return Reply("Submitted.", submits=True)


def add_primitive(
    episode: "Episode",
    shape: Literal["cube", "sphere", "cylinder", "cone", "plane"],
    name: Annotated[
        str, Field(max_length=63, pattern=r"^[^\x00]*$", description="The new object's name.")
    ] = "",
    location: Annotated[Triple, Field(description="Its centre: world X, Y and Z in metres.")] = [0, 0, 0],
    size: Annotated[Triple, Field(description="Its full size along its own X, Y and Z in metres.")] = [
        1,
        1,
        1,
    ],
    rotation: Rotation = [0, 0, 0],
) -> Reply:
    """Adds a mesh primitive. Cylinders and cones stand along their own Z."""
    return episode.edit(
        "add_primitive", shape=shape, name=name, location=location, size=size, rotation=rotation
    )


def set_transform(
    episode: "Episode",
    object_name: Name,
    location: Position | None = None,
    rotation: Rotation | None = None,
    scale: Annotated[Triple, Field(description="Factors along its own axes.")] | None = None,
) -> Reply:
    """Sets an object's location, rotation or scale in the world. What is not given stays."""
    return episode.edit(
        "set_transform", object_name=object_name, location=location, rotation=rotation, scale=scale
    )


def set_material(
    episode: "Episode",
    object_name: Name,
    color: Annotated[list[Share], Field(min_length=3, max_length=3, description="Linear RGB from 0 to 1.")],
    metallic: Share = 0.0,
    roughness: Share = 0.5,
) -> Reply:
    """Gives the whole of an object a new material."""
    return episode.edit(
        "set_material", object_name=object_name, color=color, metallic=metallic, roughness=roughness
    )


def delete_object(episode: "Episode", object_name: Name) -> Reply:
    """Deletes an object. Its children stay where they are."""
    return episode.edit("delete_object", object_name=object_name)


def _text(value: Any) -> Reply:
    if not isinstance(value, str) or len(value) > MAX_RESULT_CHARS:
        raise Fault("crash", "Blender sent a reply that cannot be read.")
    return Reply(value)


ALL: tuple[Any, ...] = (
    execute_blender_code,
    get_scene_info,
    get_object_info,
    get_viewport_screenshot,
    render,
    measure,
    view_file,
    submit,
    add_primitive,
    set_transform,
    set_material,
    delete_object,
)
