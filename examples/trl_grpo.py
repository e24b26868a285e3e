"""GRPO with TRL: a vision-language model learns to build by calling the tools and looking at the frames.

    python examples/trl_grpo.py --model Qwen/Qwen3-VL-4B-Instruct --task gallery_plinth

The model's chat template must support tool calls. For one that reads only text, pass --text-only.
"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from bw_gym.integrations.trl import BlenderWorld, judge_together
from bw_gym.narrator import INSTRUCTIONS


def build_trainer(model: str, task: str, images: bool, **settings: Any) -> GRPOTrainer:
    # Each row is one problem. TRL repeats it for a group, and `reset` appends its brief to the last message.
    prompt = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": ""}]
    problems = Dataset.from_list([{"prompt": prompt, "variant": variant} for variant in range(10_000)])
    return GRPOTrainer(
        model=model,
        args=GRPOConfig(max_tool_calling_iterations=12, max_completion_length=4096, **settings),
        train_dataset=problems,
        environment_factory=partial(BlenderWorld, task=task, images=images),
        reward_funcs=[judge_together],
    )


def main(
    model: Annotated[str, typer.Option(help="A model's name on the Hugging Face Hub, or its folder.")],
    task: str = "gallery_plinth",
    output: Path = Path("grpo-run"),
    steps: Annotated[int, typer.Option(min=1, help="Optimiser steps.")] = 200,
    group: Annotated[int, typer.Option(min=2, help="Rollouts of each problem.")] = 8,
    text_only: bool = False,
    cpu: bool = False,
) -> None:
    """Train, and save the model."""
    if output.exists() and any(output.iterdir()):
        raise typer.BadParameter(f"{output} is not empty. Name another folder.")
    trainer = build_trainer(
        model,
        task,
        images=not text_only,
        output_dir=str(output),
        max_steps=steps,
        num_generations=group,
        per_device_train_batch_size=group,
        use_cpu=cpu,
        bf16=not cpu,
        logging_steps=1,
        report_to="none",
    )
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    typer.run(main)
