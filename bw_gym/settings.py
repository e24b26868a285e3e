"""The env's options, checked once."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from blender_server import Limits


class Settings(BaseModel):
    """The options that every episode of an env shares. `BlenderWorldEnv` documents them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    profile: Literal["fast", "paper"]
    renderer: Literal["solid", "cycles"] | None
    device: Literal["cpu", "auto"]
    frame_size: Annotated[int, Field(ge=16, le=2048)]
    max_steps: Annotated[int, Field(ge=1, le=1_000_000)] | None
    step_timeout: Annotated[float, Field(gt=0)] | None
    sandbox: Annotated[bool, Field(strict=True)]
    threads: Annotated[int, Field(ge=1)] | None
    limits: Limits | None
    log_dir: Path | None
    render_mode: Literal["rgb_array"] | None

    @property
    def for_evidence(self) -> dict[str, Any]:
        """Those that `Evidence` takes."""
        return {name: getattr(self, name) for name in ("profile", "device", "limits", "sandbox", "threads")}

    @staticmethod
    def checked(**options: Any) -> "Settings":
        """Builds them, or raises a `ValueError` that names each wrong option."""
        try:
            return Settings(**options)
        except ValidationError as error:
            problems = [f"{each['loc'][0]}={each['input']!r}: {each['msg']}" for each in error.errors()]
            raise ValueError("; ".join(problems)) from None
