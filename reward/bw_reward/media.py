"""Reading and writing pictures and videos. Files may be a policy's, so only plain formats are decoded."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np
from PIL import Image, ImageOps

T = TypeVar("T")

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".tif", ".tiff")
_VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".avi")
MAX_PIXELS = 80_000_000
MAX_VIDEO_FRAMES = 100_000

_IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")
# FFmpeg would otherwise follow a playlist with a video's name to other files or hosts.
_VIDEO_OPTIONS = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "none"}


class MediaError(ValueError):
    """A file is not a picture or a video that can be read."""


@dataclass(frozen=True)
class Clip:
    """Evenly spaced frames of a video, the first and the last included.

    Attributes:
        frames: RGB pictures, in order.
        indices: Their places in the video, from 0.
        length: The video's number of frames.
    """

    frames: list[np.ndarray]
    indices: list[int]
    length: int
    fps: float


def is_image(name: str) -> bool:
    """Whether a file's name is that of a picture."""
    return name.lower().endswith(_IMAGE_SUFFIXES)


def is_video(name: str) -> bool:
    """Whether a file's name is that of a video."""
    return name.lower().endswith(_VIDEO_SUFFIXES)


def spread(items: Sequence[T], count: int) -> list[T]:
    """Up to `count` evenly spaced items, the first and the last included."""
    return [items[n] for n in sorted(set(np.linspace(0, len(items) - 1, count).round().astype(int)))]


def read_image(source: bytes | Path) -> np.ndarray:
    """Decodes a picture to uint8 RGB, upright, with any transparency over grey.

    Raises:
        MediaError: If it cannot be decoded, or has more than `MAX_PIXELS`.
    """
    try:
        with _opened(source) as file, Image.open(file, formats=_IMAGE_FORMATS) as stored:
            _check_size(*stored.size)
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            if image.has_transparency_data:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
            return np.array(image.convert("RGB"))
    except Image.UnidentifiedImageError as error:
        raise MediaError(f"not a picture in one of the formats {', '.join(_IMAGE_FORMATS)}") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise MediaError(f"not a readable picture: {error}") from error


def read_clip(source: bytes | Path, count: int, first: int | None = None) -> Clip:
    """Decodes up to `count` frames of a video: evenly spaced, or one after another from the index `first`.

    Raises:
        MediaError: If it cannot be decoded, or has more than `MAX_VIDEO_FRAMES`.
    """
    import av

    try:
        with _opened(source) as file, av.open(file, "r", container_options=_VIDEO_OPTIONS) as container:
            stream = container.streams.video[0]
            _check_size(stream.width, stream.height)
            times: list[int] = []
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    times.append((packet.dts if packet.pts is None else packet.pts) or 0)
                if len(times) > MAX_VIDEO_FRAMES:
                    raise MediaError(f"it has more than {MAX_VIDEO_FRAMES} frames")
            times.sort()
            indices = spread(range(len(times)), count)
            if first is not None and not (indices := list(range(len(times))[first : first + count])):
                raise MediaError(f"it has only {len(times)} frames")
            frames, at = [], None
            for index in indices:
                if at is None or index - at > 60:  # Nearer frames are decoded sooner than sought.
                    container.seek(times[index], stream=stream)
                    decoded = container.decode(stream)
                frame = next(each for each in decoded if each.pts is None or each.pts >= times[index])
                frames.append(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)).copy())
                at = index
            return Clip(frames, indices, len(times), float(stream.average_rate or stream.guessed_rate or 0))
    except (av.FFmpegError, OSError, ValueError, IndexError, StopIteration, AttributeError) as error:
        raise MediaError(f"not a readable video: {getattr(error, 'strerror', None) or error}") from error


def read_pictures(name: str, source: bytes | Path, frames: int) -> list[np.ndarray]:
    """A picture, or `frames` frames of a video, as the file's name says."""
    return read_clip(source, frames).frames if is_video(name) else [read_image(source)]


def encode_image(picture: np.ndarray, kind: str = "PNG") -> bytes:
    """Encodes RGB as PNG or JPEG."""
    file = io.BytesIO()
    Image.fromarray(picture).save(file, kind, compress_level=3, quality=90)
    return file.getvalue()


def encode_video(frames: Iterable[np.ndarray], fps: int) -> bytes:
    """Encodes RGB frames of one even size as H.264 in MP4."""
    import av

    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", fps, options={"crf": "18", "threads": "1"})
        for index, picture in enumerate(frames):
            if not index:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def data_url(picture: np.ndarray, kind: str = "PNG") -> str:
    """A picture in the form that chat APIs take."""
    return f"data:image/{kind.lower()};base64,{base64.b64encode(encode_image(picture, kind)).decode()}"


def shrink(picture: np.ndarray, longer: int) -> np.ndarray:
    """A picture whose longer side is at most `longer`."""
    image = Image.fromarray(picture)
    image.thumbnail((longer, longer))
    return np.array(image)


def letterbox(picture: np.ndarray, side: int) -> np.ndarray:
    """A picture scaled to fit a square, on black."""
    height, width = picture.shape[:2]
    size = [max(1, round(n * side / max(height, width))) for n in (width, height)]
    square = Image.new("RGB", (side, side))
    square.paste(
        Image.fromarray(picture).resize((size[0], size[1])), ((side - size[0]) // 2, (side - size[1]) // 2)
    )
    return np.array(square)


def _opened(source: bytes | Path) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MediaError(f"{width} x {height} is more than {MAX_PIXELS} pixels")
