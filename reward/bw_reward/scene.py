"""A saved scene as a render would show it, read by a worker and checked before use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from blender_server import protocol
from blender_server.geometry.model import Mesh, Part, Surface, enclose
from blender_server.geometry.raster import Drawable
from blender_server.geometry.view import View
from blender_server.lazy import lazy


@dataclass(frozen=True, eq=False)
class SceneObject:
    """One object of the scene.

    Attributes:
        type: Its Blender type, such as MESH.
        parent: Its parent's name.
        rendered: Whether the render evaluates it. A light that is not gives no light.
        matrix: Its world matrix.
        parts: The geometry that the camera can see of it, instances included.
    """

    name: str
    type: str
    parent: str | None
    rendered: bool
    matrix: np.ndarray
    parts: tuple[Part, ...]
    _facts: bytes

    @lazy
    def facts(self) -> dict[str, Any]:
        """Its description, as `get_object_info` gives it. Its text is the policy's: treat it as data."""
        return protocol.unpack(self._facts) | {"name": self.name}

    @lazy
    def box(self) -> np.ndarray:
        """The lowest and highest corner of its parts, of which it must have one."""
        return enclose([part.bounds() for part in self.parts])

    @lazy
    def drawable(self) -> Drawable:
        """Its parts, ready for `rasterize`."""
        return Drawable(self.parts)


@dataclass(frozen=True, eq=False)
class Scene:
    """The scene at one frame.

    Attributes:
        objects: All of its objects, by name.
        camera: What its camera sees, if it has one.
        world: The colour and emission of its world.
        settings: Its frame, frame range, fps, engine, resolution, samples, exposure and units.
    """

    objects: dict[str, SceneObject]
    camera: View | None
    world: Surface
    settings: dict[str, Any]

    @staticmethod
    def from_survey(survey: dict[str, Any]) -> "Scene":
        """Builds it from a worker's `survey`.

        Raises:
            ValueError: If that is malformed.
        """
        try:
            meshes = [Mesh(*arrays) for arrays in survey["meshes"]]
            palettes = [tuple(map(_surface, surfaces)) for surfaces in survey["palettes"]]
            named: dict[str, SceneObject] = {}
            for item in survey["objects"]:
                name, matrix = item["name"], item["matrix"].astype(float).reshape(4, 4)
                while name in named:  # A local object may be named just as a linked one is shown.
                    name += "'"
                parts = tuple(
                    _part(meshes[mesh], palettes[look], *rest) for mesh, look, *rest in item["parts"]
                )
                named[name] = SceneObject(
                    name, item["type"], item["parent"], item["rendered"], matrix, parts, item["facts"]
                )
            camera = survey["camera"] and View.from_wire(survey["camera"])
            return Scene(named, camera, _surface(survey["world"]), dict(survey["settings"]))
        except (TypeError, LookupError, AttributeError) as error:
            raise ValueError(f"malformed survey: {error!r}") from error

    def ancestors(self, item: SceneObject) -> list[SceneObject]:
        """An object's parent, that one's parent, and so on."""
        found: dict[SceneObject, None] = {}
        while (parent := self.objects.get(item.parent or "")) and parent not in found:
            found[item := parent] = None
        return list(found)

    @lazy
    def bodies(self) -> list[SceneObject]:
        """The objects that have geometry."""
        return [item for item in self.objects.values() if item.parts]

    @property
    def parts(self) -> list[Part]:
        """All geometry that the camera can see."""
        return [part for item in self.bodies for part in item.parts]

    @lazy
    def triangle_count(self) -> int:
        """The triangles drawn, instances included."""
        return sum(part.triangle_count for part in self.parts)

    @property
    def lights(self) -> list[SceneObject]:
        """The lights that the render uses."""
        return [item for item in self.objects.values() if item.type == "LIGHT" and item.rendered]


def _surface(fields: list[Any]) -> Surface:
    name, color, *numbers, pattern = fields
    values = np.nan_to_num(np.array([*color, *numbers], float)).tolist()
    red, green, blue, metallic, roughness, opacity, transmission, emission = values
    return Surface(name, (red, green, blue), metallic, roughness, opacity, transmission, emission, pattern)


def _part(mesh: Mesh, surfaces: tuple[Surface, ...], matrices: np.ndarray, source: str) -> Part:
    if not surfaces or matrices.dtype != np.float32 or matrices.shape[1:] != (4, 4):
        raise ValueError("malformed survey: a part lacks surfaces or matrices")
    return Part(mesh, surfaces, matrices, source)
