"""How much is spent on the pictures of a submission."""

from dataclasses import dataclass

VIEW_COUNT = 8
DEVICES = ("cpu", "auto")


@dataclass(frozen=True)
class Profile:
    """Settings for the eight views.

    Attributes:
        size: A view's side in pixels.
        samples: Cycles samples per pixel.
        denoise: "fast" for the quickest denoiser, or "scene" to do as the file says.
        guided: Whether a model judge places the cameras.
        picture_side: The longest side of the references and delivered pictures that a model is sent.
        timeout: The seconds after which a view counts as one that cannot be rendered.
    """

    size: int
    samples: int
    denoise: str
    guided: bool
    picture_side: int
    timeout: float


PROFILES = {
    "fast": Profile(size=448, samples=4, denoise="fast", guided=False, picture_side=768, timeout=900),
    "paper": Profile(size=1024, samples=64, denoise="scene", guided=True, picture_side=2048, timeout=14_400),
}


def check_settings(profile: str, device: str) -> None:
    """Raises `ValueError` unless both are known."""
    for name, value, known in (("profile", profile, PROFILES), ("device", device, DEVICES)):
        if value not in known:
            raise ValueError(f"The {name} is {' or '.join(map(repr, known))}, not {value!r}.")
