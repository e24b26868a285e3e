"""Spares a file that is opened only to be rendered the evaluation of its viewport.

Blender evaluates the window's scene when it loads a file and around each render, which together costs more than
the render's own evaluation. So the window is given a blank scene, and the context is pointed at the real one.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy

from blender_server.worker import fluids, simulation

_blank: bpy.types.Scene | None = None
_for_good = ExitStack()


@contextmanager
def loading(only_to_render: bool) -> Iterator[None]:
    """Goes round the loading of a file. After one that is `only_to_render`, none can be saved or loaded."""
    real: dict[str, Any] = {}

    @bpy.app.handlers.persistent
    def swap(*_: object) -> None:
        global _blank
        window = bpy.context.window_manager.windows[0]
        if only_to_render and not _needs_viewport(window.scene):
            real.update(scene=window.scene, view_layer=window.view_layer)
            window.scene = _blank = bpy.data.scenes.new("bw-gym blank")

    bpy.app.handlers.load_post.append(swap)
    try:
        yield
    finally:
        bpy.app.handlers.load_post.remove(swap)
    if real:
        _for_good.enter_context(bpy.context.temp_override(**real))


def render(layer: str) -> None:
    """Renders one view layer of the context's scene."""
    if _blank is None:
        bpy.ops.render.render(layer=layer)
        return
    scene = bpy.context.scene
    _blank.frame_set(scene.frame_current)  # The operator gives the scene that it renders the context's frame.
    with bpy.context.temp_override(scene=_blank, view_layer=_blank.view_layers[0]):
        bpy.ops.render.render(scene=scene.name, layer=layer)


def scenes() -> list[bpy.types.Scene]:
    """The file's own scenes."""
    return [scene for scene in bpy.data.scenes if scene != _blank]


def _needs_viewport(scene: bpy.types.Scene) -> bool:
    """Only the viewport steps a simulation, and applies the keys of what a render leaves out."""
    data = bpy.data
    hidden_keys = data.actions and any(each.hide_render for each in (*data.objects, *data.collections))
    # A linked scene cannot be asked for by name, which another may share.
    return bool(hidden_keys or fluids.domains() or simulation.is_simulated(scene) or scene.library)
