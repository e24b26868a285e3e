"""The built-in families. Each is a module with a function `draw` that fills in a `Draft`."""

from typing import Literal

BUILT_IN: dict[str, Literal["train", "test"]] = {
    "caster_stool": "train",
    "table_lamp": "train",
    "reading_room": "train",
    "dining_refit": "train",
    "gallery_plinth": "train",
    "toy_train": "train",
    "hopping_ball": "test",
    "rigged_dog": "train",
    "snowman": "test",
    "pine_grove": "train",
    "autumn_garden": "train",
    "block_drop": "train",
    "mug_turntable": "train",
    "gear_train": "train",
    "truck_conversion": "test",
    "game_crate": "train",
    "spiral_stair": "test",
    "bar_chart": "train",
    "molecule": "test",
}
