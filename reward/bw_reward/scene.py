"""A saved scene as a render would show it, read by a worker and checked before use."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from blender_server.geometry.model import Mesh, Part, Surface, enclose
from blender_server.geometry.raster import Drawable
from blender_server.geometry.view import View
from blender_server.lazy import lazy


@dataclass(frozen=True, eq=False)
class SceneObject:
    """One object of the scene.

    Attributes:
        facts: Its description, as `get_object_info` gives it. Its text is the policy's: treat it as data.
        rendered: Whether the render evaluates it. A light that is not gives no light.
        matrix: Its world matrix.
        parts: The geometry that the camera can see of it, instances included.
    """

    facts: dict[str, Any]
    rendered: bool
    matrix: np.ndarray
    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        """Its name."""
        return self.facts["name"]

    @property
    def type(self) -> str:
        """Its Blender type, such as MESH."""
        return self.facts["type"]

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
            objects = [
                SceneObject(
                    item["facts"],
                    item["rendered"],
                    item["matrix"].astype(float).reshape(4, 4),
                    tuple(_part(meshes[index], *rest) for index, *rest in item["parts"]),
                )
                for item in survey["objects"]
            ]
            camera = survey["camera"] and View.from_wire(survey["camera"])
            named: dict[str, SceneObject] = {}
            for item in objects:
                while item.name in named:  # A local object may be named just as a linked one is shown.
                    item.facts["name"] += "'"
                named[item.name] = item
            return Scene(named, camera, _surface(survey["world"]), dict(survey["settings"]))
        except (TypeError, LookupError, AttributeError) as error:
            raise ValueError(f"malformed survey: {error!r}") from error

    def ancestors(self, item: SceneObject) -> list[SceneObject]:
        """An object's parent, that one's parent, and so on."""
        found: dict[SceneObject, None] = {}
        while (parent := self.objects.get(item.facts.get("parent", ""))) and parent not in found:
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

    @property
    def triangle_count(self) -> int:
        """The triangles drawn, instances included."""
        return sum(part.triangle_count for part in self.parts)

    @property
    def lights(self) -> list[SceneObject]:
        """The lights that the render uses."""
        return [item for item in self.objects.values() if item.type == "LIGHT" and item.rendered]


def _surface(fields: list[Any]) -> Surface:
    name, color, *numbers, pattern = fields
    values = [*color, *numbers]
    if not math.isfinite(sum(values)):
        values = np.nan_to_num(values).tolist()
    red, green, blue, metallic, roughness, opacity, transmission, emission = map(float, values)
    return Surface(name, (red, green, blue), metallic, roughness, opacity, transmission, emission, pattern)


def _part(mesh: Mesh, surfaces: list[Any], matrices: np.ndarray, source: str) -> Part:
    if not surfaces or matrices.dtype != np.float32 or matrices.shape[1:] != (4, 4):
        raise ValueError("malformed survey: a part lacks surfaces or matrices")
    return Part(mesh, tuple(map(_surface, surfaces)), matrices, source)
