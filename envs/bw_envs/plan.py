"""A scene as a list of shapes and steps, and the actions that build it.

A solution, its alternative and its flaws are variations of one plan. The actions are ordinary bpy code: each
carries the functions of `kit/` that it calls.
"""

import ast
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from bw_envs.looks import Look
from bw_envs.task import Action

Triple = Sequence[float]


@dataclass(frozen=True)
class Shape:
    """One object.

    Attributes:
        part: The part that it belongs to, and is named after.
        kind: "box", "cylinder" or "sphere", which fill `size`; "lathe", which turns the (radius, z) `points`
            about Z; "prism", which draws the (x, z) `points` out along Y by `size[1]`; or "tube", which
            follows the (x, y, z) `points` with the diameter `size[0]`.
        at: Where its origin is: the middle of a box, a cylinder or a sphere.
        turn: Its XYZ Euler rotation in degrees.
        taper: A cylinder's diameter at the top, as a share of that at the bottom.
        bevel: The width of its bevel. By default it suits the size.
        extra: Whether it adds to the piece before it, instead of being a piece of its own.
    """

    part: str
    kind: str
    size: Triple
    at: Triple
    look: Look
    turn: Triple = (0, 0, 0)
    points: Sequence[Sequence[float]] = ()
    taper: float = 1.0
    bevel: float | None = None
    extra: bool = False


class Step:
    """A call of one of the kit's functions.

    Args:
        function: Its name.
        otherwise: What the alternative solution does instead, if anything else.
        **arguments: Its arguments.
    """

    def __init__(self, function: str, /, otherwise: "Step | None" = None, **arguments: Any) -> None:
        self.function = function
        self.otherwise = otherwise
        self.arguments = arguments

    def but(self, **arguments: Any) -> "Step":
        """The same call with other arguments."""
        return Step(self.function, **self.arguments | arguments)

    def __str__(self) -> str:
        return f"{self.function}({', '.join(f'{k}={_literal(v)!r}' for k, v in self.arguments.items())})"


Plan = list[Shape | Step]


def box(part: str, size: Triple, at: Triple, look: Look, **options: Any) -> Shape:
    """A box whose underside is centred on `at`."""
    return Shape(part, "box", size, (at[0], at[1], at[2] + size[2] / 2), look, **options)


def cylinder(part: str, diameter: float, height: float, at: Triple, look: Look, **options: Any) -> Shape:
    """An upright cylinder whose underside is centred on `at`."""
    return replace(box(part, (diameter, diameter, height), at, look, **options), kind="cylinder")


def ball(part: str, diameter: float | Triple, at: Triple, look: Look, **options: Any) -> Shape:
    """A sphere, or an ellipsoid, centred on `at`."""
    size = diameter if isinstance(diameter, Sequence) else (diameter,) * 3
    return Shape(part, "sphere", size, at, look, **options)


def rod(part: str, diameter: float, start: Triple, end: Triple, look: Look, **options: Any) -> Shape:
    """A cylinder from one point to another."""
    x, y, z = (b - a for a, b in zip(start, end, strict=True))
    turn = 0, math.degrees(math.atan2(math.hypot(x, y), z)), math.degrees(math.atan2(y, x))
    middle = [(a + b) / 2 for a, b in zip(start, end, strict=True)]
    return Shape(part, "cylinder", (diameter, diameter, math.hypot(x, y, z)), middle, look, turn, **options)


def lathe(part: str, profile: Sequence[Sequence[float]], at: Triple, look: Look, **options: Any) -> Shape:
    """A (radius, z) profile, turned about the upright axis through `at`."""
    return Shape(part, "lathe", (1, 1, 1), at, look, points=profile, **options)


def joined(*shapes: Shape) -> list[Shape]:
    """Shapes that together are one piece."""
    return [replace(shape, extra=number > 0) for number, shape in enumerate(shapes)]


def corners(x: float, y: float) -> list[tuple[float, float]]:
    """The four (+-x, +-y)."""
    return [(-x, -y), (x, -y), (x, y), (-x, y)]


def animate(parts: Sequence[str], about: Triple, keys: Sequence[Sequence[float]]) -> Step:
    """Linear motion through keys of a frame, an (x, y, z) offset and XYZ degrees `about` a point."""
    arguments: dict[str, Any] = {"parts": parts, "about": about, "keys": keys}
    return Step("animate", otherwise=Step("animate_baked", **arguments), **arguments)


def around(count: int, radius: float, start: float = 0.0) -> list[tuple[float, float]]:
    """Evenly spaced (x, y) on a circle, from the angle `start` in degrees."""
    angles = [math.radians(start + 360 * n / count) for n in range(count)]
    return [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]


def without(plan: Plan, *names: str) -> Plan:
    """The plan less the shapes of these parts, and the calls of these functions."""
    return [each for each in plan if (each.part if isinstance(each, Shape) else each.function) not in names]


def changed(plan: Plan, name: str, **changes: Any) -> Plan:
    """The plan with other values in the shapes of a part, or in the calls of a function."""
    return [
        (replace(each, **changes) if each.part == name else each)
        if isinstance(each, Shape)
        else (each.but(**changes) if each.function == name else each)
        for each in plan
    ]


def shifted(plan: Plan, offset: Triple, *parts: str) -> Plan:
    """The plan with the shapes of these parts, or of all, moved."""
    return [
        replace(each, at=[a + b for a, b in zip(each.at, offset, strict=True)])
        if isinstance(each, Shape) and (not parts or each.part in parts)
        else each
        for each in plan
    ]


def piece_counts(plan: Plan) -> dict[str, int]:
    """How many pieces of each part the shapes make."""
    return dict(Counter(each.part for each in plan if isinstance(each, Shape) and not each.extra))


def to_actions(plan: Plan, otherwise: bool = False) -> list[Action]:
    """The calls that build a plan and submit it: one for each run of a part's shapes, and one for each step.

    With `otherwise` the shapes come in reverse order, under other names, parented, with unapplied transforms,
    baked bevels, other tessellation and other node graphs.
    """
    calls: list[list[Step]] = []
    for is_shape, run in groupby(plan, lambda each: isinstance(each, Shape)):
        items: list[Any] = list(run)
        if is_shape:
            parts = groupby(reversed(items) if otherwise else items, lambda shape: shape.part)
            calls += [[_step(shape, otherwise) for shape in shapes] for _, shapes in parts]
        else:
            calls += [[(otherwise and step.otherwise) or step] for step in items]
    code = [{"name": "execute_blender_code", "arguments": {"code": _code(steps)}} for steps in calls]
    return [*code, {"name": "submit"}]


def _step(shape: Shape, otherwise: bool) -> Step:
    bevel = shape.bevel
    if bevel is None:
        bevel = (
            min(0.1 * min(shape.size), 0.015 * max(shape.size))
            if shape.kind in ("box", "cylinder", "prism")
            else 0
        )
    form = {"kind": shape.kind, "size": shape.size, "points": shape.points, "taper": shape.taper}
    form = {name: value for name, value in form.items() if value not in ((), 1.0)}
    function, name = ("add_unapplied", f"{shape.part.lower()}_item") if otherwise else ("add", shape.part)
    return Step(function, name=name, form=form, at=shape.at, turn=shape.turn, bevel=bevel, look=shape.look)


def _literal(value: Any) -> Any:
    if isinstance(value, float):
        return round(float(value), 6) + 0.0
    if isinstance(value, int | str):
        return value
    if isinstance(value, Look):
        return value.for_kit()
    if isinstance(value, dict):
        return {key: _literal(each) for key, each in value.items()}
    return [_literal(each) for each in value] if isinstance(value, list | tuple) else value


def _code(steps: list[Step]) -> str:
    return _prelude(frozenset(step.function for step in steps)) + "\n".join(map(str, steps)) + "\n"


@cache
def _prelude(functions: frozenset[str]) -> str:
    """The imports and definitions that these functions need."""
    kit, needed = _kit(), set()
    pending = list(functions)
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += kit[name][1] & kit.keys()
    texts = [text for name, (text, _) in kit.items() if name in needed]
    imports = sorted(text for text in texts if not text.startswith("def "))
    return "\n\n\n".join(["\n".join(imports), *(text for text in texts if text.startswith("def ")), ""])


@cache
def _kit() -> dict[str, tuple[str, set[str]]]:
    """Each name that the kit defines or imports, with its source and the names that this uses."""
    found: dict[str, tuple[str, set[str]]] = {}
    for path in sorted(Path(__file__).with_name("kit").glob("*.py")):
        source = path.read_text(encoding="utf-8")
        lines = source.splitlines()
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef):
                found[node.name] = "\n".join(lines[node.lineno - 1 : node.end_lineno]), _names(node)
            elif isinstance(node, ast.Import):
                found |= {each.name: (f"import {each.name}", set()) for each in node.names}
            elif isinstance(node, ast.ImportFrom) and not str(node.module).startswith("bw_envs"):
                found |= {each.name: (f"from {node.module} import {each.name}", set()) for each in node.names}
    return found


def _names(node: ast.AST) -> set[str]:
    """The names that a function uses and does not bind itself."""
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    bound = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    bound |= {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    return {each.id for each in names} - bound
