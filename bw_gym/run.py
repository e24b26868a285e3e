"""Has a model play many episodes at once, so that a run that is killed can be resumed."""

import contextlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from blender_server import Fault, ServerError, SetupError, workspace
from bw_envs import families, load_task
from bw_gym import toolbox
from bw_gym.agent import Agent, Model, ModelError, ModelSetupError
from bw_gym.env import BlenderWorldEnv
from bw_gym.threaded import thread_share
from bw_reward import Evidence, Grade, JudgeError, archive, grade, results
from bw_reward.results import Result
from bw_reward.store import json_bytes, write_whole

COSTS = ("tool_calls", "input_tokens", "output_tokens")

_OUTAGE = 3


@dataclass(frozen=True)
class Job:
    """An episode to play.

    Attributes:
        name: Names its folder and its row in the results.
        task: The task, as the user gave it.
        zip: Where its submission is packed, relative to the output. A family's is not.
    """

    name: str
    task: str
    variant: int
    modality: str
    zip: Path | None


class Run:
    """One model's episodes, in one output folder.

    Args:
        model: The policy.
        tasks: Families, ids in the dataset, or folders.
        episodes: How many of each task.
        seed: The first one's variant; the others count up from it.
        output: The folder for results and submissions.
        **options: Those of `BlenderWorldEnv`.

    Attributes:
        jobs: The episodes, with the first of every task before any second.

    Raises:
        ValueError: If a task, the judge or the model's endpoint is wrong.
    """

    def __init__(
        self, model: Model, tasks: Sequence[str], episodes: int, seed: int, output: Path, **options: Any
    ) -> None:
        model.key()  # Raises if there is no endpoint to call.
        self._checked = BlenderWorldEnv(list(tasks), **options)
        self._model, self._seed, self._output = model, seed, output
        self._options: dict[str, Any] = options | {"judge": self._checked.judge}
        self.jobs = [self._job(task, number) for number in range(episodes) for task in dict.fromkeys(tasks)]
        if len({job.name for job in self.jobs}) < len(self.jobs):
            raise ValueError("Two of the tasks have the same name.")

    def play(
        self, parallel: int, resume: bool, on_result: Callable[[Result], None]
    ) -> tuple[dict[str, Any], list[Result]]:
        """Plays each episode that has no score yet, and returns the summary and all results.

        Raises:
            ValueError: If the output folder is in use, or holds another run.
            ModelError: If the model's endpoint refuses the run, or is down.
        """
        judge, settings = self._checked.judge, self._checked.settings
        plan = {"version": results.VERSION, "judge": judge.settings, "profile": settings.profile}
        plan |= {
            "model": self._model.model,
            "request": dict(self._model.options),
            "images": self._model.images,
        }
        plan |= {"seed": self._seed, "max_steps": settings.max_steps}
        self._options["threads"] = thread_share(min(parallel, len(self.jobs)))
        found = {job.name: results.without_score(job.name, job.modality, "pending") for job in self.jobs}
        failures = 0
        with results.claimed(self._output, plan, resume, same=tuple(plan)), ThreadPool(parallel) as pool:
            for result in pool.imap_unordered(self._result, self.jobs):
                found[result["task_id"]] = result
                summary = results.write_summary(self._output, [*found.values()], judge.name, settings.profile)
                on_result(result)
                failures = failures + 1 if result.get("model_failed") else 0
                if failures >= _OUTAGE + parallel:
                    raise ModelError(
                        f"The model failed in {failures} episodes in a row. Go on with --resume."
                    )
        return summary, [*found.values()]

    def _job(self, task: str, number: int) -> Job:
        variant = self._seed + number
        loaded = load_task(task, variant, self._options.get("dataset"))
        if task in families() and not self._options.get("dataset"):
            return Job(f"{loaded.name}-{variant}", task, variant, loaded.modality, None)
        again = f"-{number + 1}" if number else ""
        packed = Path(f"submissions{again}", f"{loaded.name}.zip")
        return Job(loaded.name + again, task, variant, loaded.modality, packed)

    def _result(self, job: Job) -> Result:
        home, record = self._output / "episodes" / job.name, {}
        with contextlib.suppress(FileNotFoundError, ValueError):
            record = json.loads((home / "result.json").read_bytes())
        if record.get("status") in results.FINAL:
            return record
        try:
            # Work that only the judge failed on is judged again. The model is not paid twice.
            if record.get("submitted") and (home / "submission" / archive.BLEND).is_file():
                outcome = self._judge_again(job, home / "submission")
            else:
                record = {"task": job.task, "variant": job.variant}
                outcome = self._play(job, home / "submission", record)
            result = record | results.from_grade(job.name, job.modality, outcome)
        except (SetupError, ModelSetupError):
            raise
        except (JudgeError, ModelError, ServerError) as error:
            reason = error.reason if isinstance(error, JudgeError) else str(error)
            result = record | results.without_score(job.name, job.modality, "unscored", reason)
            result["model_failed"] = isinstance(error, ModelError)
        write_whole(home / "result.json", json_bytes(result))
        return result

    def _play(self, job: Job, kept: Path, record: dict[str, Any]) -> Grade:
        """Plays an episode and keeps its submission. `record` is filled in even if that fails."""
        began = time.perf_counter()
        with BlenderWorldEnv(job.task, **self._options) as env:
            agent = Agent(self._model, env)
            obs, info = env.reset(seed=job.variant)
            try:
                while "grade" not in info:
                    action = agent(obs, info)
                    last = obs["steps_left"] == 1 or _submits(action)
                    obs, _, _, _, info = env.step(action)
            except JudgeError:
                if last:  # Otherwise the episode broke off, and what it left is not the model's answer.
                    self._keep(job, env, kept, record)
                raise
            finally:
                record |= {name: getattr(agent, name) for name in COSTS}
                record["seconds"] = round(time.perf_counter() - began, 3)
            self._keep(job, env, kept, record)
        return Grade(**info["grade"])

    def _keep(self, job: Job, env: Any, kept: Path, record: dict[str, Any]) -> None:
        submission = env.episode.submission
        workspace.remove(kept)
        kept.parent.mkdir(parents=True, exist_ok=True)
        workspace.mirror(submission, workspace.scan(submission), kept)
        record["submitted"] = True
        if job.zip:
            try:
                archive.pack(kept, env.task.name, self._output / job.zip)
            except ValueError as error:
                record["not_packed"] = str(error)

    def _judge_again(self, job: Job, submission: Path) -> Grade:
        task = load_task(job.task, job.variant, self._options.get("dataset"))
        options = self._checked.settings.for_evidence | {"threads": self._options["threads"]}
        with Evidence(submission, task, **options) as evidence:
            return grade(evidence, self._checked.judge)


def _submits(action: str) -> bool:
    try:
        return toolbox.parse(action)[0].name == "submit"
    except Fault:
        return False
