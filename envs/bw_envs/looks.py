"""Named materials: how the solutions build each, and how widely the checks read its name."""

import colorsys
from dataclasses import dataclass
from typing import Any

import numpy as np

from blender_server.geometry.model import to_linear
from blender_server.lazy import lazy

Span = tuple[float, float]


@dataclass(frozen=True)
class Look:
    """A material as a brief names it.

    Attributes:
        name: In English.
        zh: In Chinese.
        hex: Its base colour in sRGB.
        hue: The hues that pass for it, in degrees; the span may wrap past 360.
        saturation: The same for saturation in sRGB, from 0 to 1.
        value: The same for value.
        grain: Whether the solutions give it a wood grain.
    """

    name: str
    zh: str
    hex: str
    hue: Span = (0, 360)
    saturation: Span = (0.3, 1.0)
    value: Span = (0.2, 1.0)
    metallic: float = 0.0
    roughness: float = 0.45
    transmission: float = 0.0
    emission: float = 0.0
    grain: bool = False

    @property
    def srgb(self) -> np.ndarray:
        """Its colour for display, from 0 to 1."""
        return np.array(list(bytes.fromhex(self.hex[1:]))) / 255

    @lazy
    def linear(self) -> list[float]:
        """Its colour as Blender takes it."""
        return to_linear(self.srgb).round(4).tolist()

    def miss(self, srgb: np.ndarray) -> float:
        """How far a colour lies outside what passes for this one: 0 inside, about 1 for another colour."""
        hue, saturation, value = colorsys.rgb_to_hsv(*srgb)
        middle, reach = sum(self.hue) / 2, (self.hue[1] - self.hue[0]) / 2
        off = abs((360 * hue - middle + 180) % 360 - 180) - reach
        spans = ((saturation, self.saturation), (value, self.value))
        return max(0, off / 60, *(max(low - x, x - high) / 0.35 for x, (low, high) in spans))

    def for_kit(self) -> dict[str, Any]:
        """The arguments of the kit's `material`."""
        extras = ("metallic", "transmission", "emission", "grain")
        given = {name: getattr(self, name) for name in extras if getattr(self, name)}
        return {"name": self.name.capitalize(), "color": self.linear, "roughness": self.roughness} | given


_GREY = (0.0, 0.25)
_WOOD: dict[str, Any] = {"hue": (5, 52), "saturation": (0.12, 0.92), "value": (0.12, 1.0), "grain": True}

OAK = Look("oak", "橡木", "#c0925a", **_WOOD)
WALNUT = Look("walnut", "胡桃木", "#6b4429", **_WOOD)
BEECH = Look("beech", "榉木", "#d7ab78", **_WOOD)
WOODS = (OAK, WALNUT, BEECH)

BRASS = Look("brass", "黄铜", "#e0b85c", (28, 62), (0.2, 1.0), (0.45, 1.0), metallic=1.0, roughness=0.28)
STEEL = Look("steel", "钢", "#c4c7cc", saturation=_GREY, value=(0.3, 1.0), metallic=1.0, roughness=0.35)

RED = Look("red", "红色", "#c8322b", (-22, 16), roughness=0.4)
ORANGE = Look("orange", "橙色", "#ee7d1f", (12, 42), (0.4, 1.0), (0.55, 1.0))
YELLOW = Look("yellow", "黄色", "#f0c52e", (38, 68), value=(0.55, 1.0))
GREEN = Look("green", "绿色", "#3f8a45", (75, 168), (0.22, 1.0), (0.12, 1.0))
BLUE = Look("blue", "蓝色", "#2f62b8", (188, 252))
PURPLE = Look("purple", "紫色", "#7d47a8", (252, 315), (0.25, 1.0))
COLOURS = (RED, YELLOW, GREEN, BLUE, PURPLE)

BROWN = Look("brown", "棕色", "#80522e", (5, 48), (0.25, 0.95), (0.12, 0.82), roughness=0.8)
WHITE = Look("white", "白色", "#f1efe9", saturation=_GREY, value=(0.75, 1.0), roughness=0.6)
GREY = Look("grey", "灰色", "#8a8c8f", saturation=_GREY, value=(0.3, 0.82), roughness=0.75)
BLACK = Look("black", "黑色", "#1e1e21", saturation=(0, 1), value=(0.0, 0.3), roughness=0.55)
