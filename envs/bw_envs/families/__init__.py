"""The built-in families. Each is a module with a function `draw` that fills in a `Draft`."""

from typing import Literal

BUILT_IN: dict[str, Literal["train", "test"]] = {
    "caster_stool": "train",
    "gallery_plinth": "train",
}
