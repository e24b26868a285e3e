"""Reads the text, JSON and YAML files that describe tasks, as people save them."""

import json
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ValidationError, model_validator

from bw_reward import files, media
from bw_reward.models.replies import explain

MAX_DOCUMENT_BYTES = 32 * 2**20


class Document(BaseModel):
    """Data whose keys may be in any letter case, and in which null stands for "not given"."""

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {str(key).strip().lower(): value for key, value in data.items() if value is not None}

    @classmethod
    def checked(cls, data: Any, where: object) -> Self:
        """Builds it, or raises a `ValueError` that names the place and each wrong field."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise ValueError(f"{where}: {explain(error)}") from None


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that an id of 01 or a criterion "No" is not turned into something else."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """A key that is given twice, as after a forgotten dash, would silently replace the first."""
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError(
                f"the entry at line {node.start_mark.line + 1} has a key twice. Is a '-' missing?"
            )
        return mapping


def read_text(path: Path) -> str:
    """A file's text.

    Raises:
        ValueError: If it is missing, too large, not text, or a pointer left by Git LFS.
    """
    if not path.is_file():
        raise ValueError(f"{path} is missing.")
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise ValueError(f"{path} is larger than {MAX_DOCUMENT_BYTES >> 20} MiB.")
    if (text := files.read_text(path)) is None:
        raise ValueError(f"{path} is not Unicode text. Save it as UTF-8.")
    if text.startswith("version https://git-lfs"):
        raise ValueError(f"{path} is a Git LFS pointer. Run `git lfs pull`.")
    return text


def read_data(path: Path) -> Any:
    """What a `.json`, `.jsonl` or YAML file holds."""
    text, kind = read_text(path), path.suffix.lower()
    if kind == ".jsonl":
        lines = enumerate(text.split("\n"), 1)
        return [_from_json(line, f"{path}, line {number},") for number, line in lines if line.strip()]
    if kind == ".json":
        return _from_json(text, path)
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from error


def modality_of(references: tuple[str, ...]) -> Any:
    """The richest kind among a task's references."""
    videos = any(media.is_video(name) for name in references)
    return "video" if videos else "image" if references else "text"


def check_pictures(pictures: dict[str, Path]) -> None:
    """Raises `ValueError`, naming the file, unless each picture or video can be decoded."""
    for name, path in pictures.items():
        try:
            media.read_pictures(name, path, 1)
        except media.MediaError as error:
            raise ValueError(f"The reference {path} is {error}") from error


def _from_json(text: str, where: object) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{where} is not valid JSON: {error}") from error
