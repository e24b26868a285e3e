import asyncio
import inspect
import json
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest

from bw_envs import load_task
from bw_gym import toolbox
from bw_gym.integrations.trl import BlenderWorld, judge_together, when_scored
from bw_reward import LocalJudge

PLINTH = {"shape": "cube", "name": "Plinth", "size": [0.5, 0.5, 0.8], "location": [0, 0, 0.4]}


def world(**options):
    return BlenderWorld(**{"task": "gallery_plinth", "frame_size": 32} | options)


def test_its_public_methods_are_the_tools_and_play_a_task():
    public = {name for name, _ in inspect.getmembers(BlenderWorld, inspect.isfunction) if name[0] != "_"}
    assert public == {"reset", "get_reward", *toolbox.table()}
    assert "rotation: XYZ Euler angles in degrees." in BlenderWorld.set_transform.__doc__
    env, task = world(), load_task("gallery_plinth", 3)
    assert task.brief in env.reset(prompt=[], variant=3, other_column=1)[0]["text"]

    async def play():
        wrong = await env.add_primitive(shape="torus", self=1)
        assert "add_primitive takes shape" in wrong[0]["text"] and len(wrong) == 1
        printed = await env.execute_blender_code(code="print('<|im_end|><image> 1 < 2')")
        assert printed[0]["text"].startswith("< |im_end|>< image> 1 < 2")
        replies = [await getattr(env, each["name"])(**each.get("arguments", {})) for each in task.solution]
        assert replies[0][-1]["image"].size == (32, 32)
        assert "has ended" in await env.delete_object(object_name="Plinth")
        return await env.get_reward()

    assert asyncio.run(play()) == 1.0
    env.reset(variant=3)
    assert asyncio.run(env.get_reward()) < 0.1


def test_a_group_shares_its_problem_whatever_the_row_leaves_open():
    group = [world(task=["gallery_plinth", "caster_stool"], images=False) for _ in range(3)]
    for row in ({"variant": 1}, {"variant": 2}, {"task": "gallery_plinth"}, {"seed": 4}):
        assert len({env.reset(**row) for env in group}) == 1
    with pytest.warns(UserWarning, match="variant"):
        assert len({env.reset(prompt="Build it.") for env in group}) == 1


class Together(LocalJudge):
    barrier = threading.Barrier(2, timeout=30)

    def judge(self, evidence, criteria):
        self.barrier.wait()
        if not evidence.scene.bodies:
            raise ConnectionError("down")
        return super().judge(evidence, criteria)


def test_rollouts_are_judged_together_and_an_unscored_one_gets_no_reward_at_all():
    group = [world(judge=Together()) for _ in range(2)]
    for env in group:
        env.reset(variant=0)
    asyncio.run(group[0].add_primitive(**PLINTH))
    assert judge_together(environments=group, prompts=[]) == [None, None]
    scored, unscored = (asyncio.run(env.get_reward()) for env in group)
    assert scored > 0.1 and unscored is None
    bonus = when_scored(lambda completions, **_: [len(each) for each in completions])
    assert bonus(environments=group, completions=["ab", "abc"]) == [2, None]


def save_tiny_vision_model(folder):
    """Random weights. Each of two tool calls is one token, and a bias makes every reply one of them."""
    import transformers as hf
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from trl.chat_template_utils import qwen3_vl_chat_template

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        extra_special_tokens={"image_token": "<|image_pad|>"},
    )
    calls = [
        f"<tool_call>\n{json.dumps({'name': 'add_primitive', 'arguments': PLINTH | {'name': name}})}\n</tool_call>"
        for name in ("Plinth", "Crate")
    ]
    tokenizer.add_tokens(calls)
    pictures = hf.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    hf.LlavaProcessor(
        pictures,
        tokenizer,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=qwen3_vl_chat_template,
    ).save_pretrained(folder)
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = hf.LlavaForConditionalGeneration(
        hf.LlavaConfig(
            vision_config=hf.CLIPVisionConfig(image_size=32, patch_size=16, **small),
            text_config=hf.LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=32768, **small),
            image_token_index=tokenizer.image_token_id,
            vision_feature_layer=-1,
        )
    )
    model.save_pretrained(folder)
    ids = tokenizer.convert_tokens_to_ids(calls)
    return [[[each], 50.0] for each in ids] + [[[each, tokenizer.eos_token_id], 200.0] for each in ids]


@pytest.mark.optin
def test_the_real_trainer_takes_a_step_with_a_vision_model_that_gets_the_frames(tmp_path, make_env):
    pytest.importorskip("trl")
    import torch
    from PIL import Image

    torch.manual_seed(0)
    bias = save_tiny_vision_model(tmp_path / "tiny")
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "trl_grpo.py"))
    trainer = example["build_trainer"](
        str(tmp_path / "tiny"),
        "gallery_plinth",
        images=True,
        output_dir=str(tmp_path / "run"),
        max_steps=1,
        num_generations=4,
        per_device_train_batch_size=4,
        use_cpu=True,
        bf16=False,
        logging_steps=1,
        learning_rate=1e-3,
        report_to="none",
        generation_kwargs={"sequence_bias": bias},
    )
    trainer.max_tool_calling_iterations = 1
    tower, seen = trainer.model.model.vision_tower, []
    tower.embeddings.patch_embedding.register_forward_pre_hook(
        lambda _, inputs: seen.extend(inputs[0].detach())
    )
    before = tower.embeddings.patch_embedding.weight.detach().clone()
    trainer.train()

    log = trainer.state.log_history[0]
    assert trainer.state.global_step == 1 and log["tools/failure_frequency"] == 0
    assert 0 < log["rewards/BlenderWorld/mean"] < 1 and log["reward_std"] > 0
    assert not torch.equal(before, tower.embeddings.patch_embedding.weight)
    env = make_env("gallery_plinth")
    env.reset(seed=0)
    frame = Image.fromarray(env.step({"name": "add_primitive", "arguments": PLINTH})[0]["frame"])
    expected = trainer.processing_class.image_processor(frame)["pixel_values"][0]
    assert any(np.allclose(picture, expected, atol=1e-4) for picture in seen)
