"""A user's own task: a folder with a brief, references, attachments, a start file and a rubric."""

import difflib
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from blender_server import workspace
from bw_envs import dataset
from bw_envs.documents import Document, check_pictures, modality_of, read_data, read_text
from bw_envs.rubric import Item, Rubric, seal
from bw_envs.task import Mode, Task
from bw_reward import WEIGHTS, Criterion, Inputs, UnusableSubmission, media
from bw_reward.viewer import BLEND, Viewer

MAX_FILES = 1000
MAX_REFERENCES = 32

BRIEFS = ("brief.md", "brief.txt", "query.txt")
RUBRICS = ("rubric.json", "rubric.yaml", "rubric.yml")
START = "start.blend"

_LITTER = ("thumbs.db", "desktop.ini", "__macosx")


class _Settings(Document):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    category: str = ""
    mode: Annotated[Mode | None, BeforeValidator(lambda value: str(value).strip().lower())] = None
    max_steps: int = Field(dataset.MAX_STEPS, ge=1, le=1_000_000)
    step_timeout: float = Field(dataset.STEP_TIMEOUT, gt=0)


@dataclass(frozen=True)
class TaskFolder:
    """What a folder holds, with or without its rubric."""

    path: Path
    brief: str
    inputs: Inputs
    rubric_file: Path | None

    @staticmethod
    def read(path: Path) -> "TaskFolder":
        """Reads all but the rubric. Names may be in any letter case.

        Raises:
            ValueError: If there is no brief, or a reference cannot be decoded.
        """
        path = path.expanduser().resolve()
        if not path.is_dir():
            raise ValueError(f"There is no folder {path}.")
        if not (brief_file := _one_of(path, BRIEFS)):
            raise ValueError(f"{path} has no brief.md. If it is a dataset, pass it as dataset=DIR.")
        if not (brief := read_text(brief_file).strip()):
            raise ValueError(f"{brief_file} is empty.")
        references, rubric = _files_in(path, "references"), _one_of(path, RUBRICS)
        if len(references) > MAX_REFERENCES:
            raise ValueError(f"{path} has more than {MAX_REFERENCES} references. Move some to attachments/.")
        for name, file in references.items():
            if not (media.is_image(name) or media.is_video(name)):
                raise ValueError(
                    f"{file} is not in a known picture or video format. Move it to attachments/."
                )
        check_pictures(references)
        start = _one_of(path, (START,))
        files = references | _files_in(path, "attachments") | ({START: start} if start else {})
        for file in files.values():
            if rubric and file.samefile(rubric):
                raise ValueError(f"{file} is the rubric, which the policy must not see.")
        return TaskFolder(path, brief, Inputs(files, tuple(references), START if start else None), rubric)

    def rubric(self) -> Rubric:
        """Its rubric, unverified."""
        if not self.rubric_file:
            raise ValueError(
                f"{self.path} has no rubric.yaml or rubric.json. Write one, or run `bw-gym rubric`."
            )
        rubric = Rubric.read(self.rubric_file)
        for number, item in enumerate(rubric.rubrics, 1):
            for key in item.model_extra or ():
                if close := difflib.get_close_matches(key, Item.model_fields, 1, 0.75):
                    raise ValueError(
                        f"{self.rubric_file}: criterion {number} has {key!r}. Write {close[0]!r}."
                    )
            if item.importance and item.importance_weight not in (None, WEIGHTS[item.importance]):
                raise ValueError(
                    f"{self.rubric_file}: criterion {number} has two weights that differ. Keep one."
                )
        return rubric

    def task(self, criteria: tuple[Criterion, ...] | None = None) -> Task:
        """The task, with the given criteria or else its rubric's.

        Raises:
            ValueError: If the rubric is missing or wrong, or it is frozen and something has changed since.
        """
        if criteria is None:
            rubric = self.rubric()
            criteria = rubric.criteria
            if rubric.frozen and rubric.frozen != seal(self.brief, self.inputs.files, criteria):
                raise ValueError(
                    f"The brief, the inputs or the criteria in {self.path} have changed since the rubric was "
                    "frozen. Undo the change, or accept it with `bw-gym rubric DIR --freeze`."
                )
        file = _one_of(self.path, ("task.yaml", "task.yml"))
        settings = _Settings.checked((file and read_data(file)) or {}, file)
        usual: Mode = "modify" if self.inputs.start else "reconstruct" if self.inputs.references else "design"
        return Task(
            name=self.path.name,
            brief=self.brief,
            criteria=criteria,
            load_inputs=lambda: self.inputs,
            category=settings.category,
            mode=settings.mode or usual,
            modality=modality_of(self.inputs.references),
            max_steps=settings.max_steps,
            step_timeout=settings.step_timeout,
        )


def start_objects(start: bytes | Path, sandbox: bool = True) -> list[dict[str, Any]]:
    """The name, type, place and size of each object in a start file.

    Raises:
        ValueError: If Blender cannot open it.
    """
    with tempfile.TemporaryDirectory() as scratch, closing(Viewer(Path(scratch), sandbox=sandbox)) as viewer:
        workspace.populate(Path(scratch), {BLEND: start})
        try:
            objects = viewer.survey().objects.values()
        except UnusableSubmission as error:
            raise ValueError(str(error).replace(BLEND, START)) from error
    return [
        {name: item.facts[name] for name in ("name", "type", "location", "dimensions")} for item in objects
    ]


def _one_of(folder: Path, names: tuple[str, ...]) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise ValueError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def _files_in(folder: Path, name: str) -> dict[str, Path]:
    """The files below a subfolder, without what file managers leave. Links to files are followed."""
    found: dict[str, Path] = {}
    top = _one_of(folder, (name, name.removesuffix("s")))
    for path in top.rglob("*") if top else ():
        steps = path.relative_to(folder).parts[1:]
        if any(step.startswith(".") or step.lower() in _LITTER for step in steps):
            continue
        if path.is_file():
            found["/".join((name, *steps))] = path
        elif path.is_symlink():
            raise ValueError(f"{path} is a link that does not lead to a file.")
        if len(found) > MAX_FILES:
            raise ValueError(f"{top} holds more than {MAX_FILES} files.")
    return dict(sorted(found.items()))
