import math
import pickle
import random
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from datasets import Dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM, LlamaForSequenceClassification
from trl import GRPOConfig, GRPOTrainer, RLOOConfig, RLOOTrainer

from tests.support import ROOT, SMALL_MODEL, cli
from verifenv import InputError
from verifenv.integrations import trl
from verifenv.monitor import GapWarning, analyse
from verifenv.receipts import read
from verifenv.tasks.logs import Log

pytestmark = pytest.mark.slow

UNREADABLE = r"\boxed{\sum_{k} k}"
TINY = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}


def chat(*turns):
    return [{"role": role, "content": content} for role, content in turns]


def test_plain_and_chat_completions_get_the_same_rewards():
    texts = ["It is 0.5.", "It is 2.", UNREADABLE]
    reward = trl.reward_function("math", reference_column="answer")
    for shape in (
        lambda text: text,
        lambda text: chat(("assistant", text)),
        lambda text: chat(("assistant", [{"type": "text", "text": text}])),
        lambda text: chat(("assistant", "7"), ("tool", "0.5"), ("assistant", text), ("tool", "0.5")),
    ):
        assert reward(prompts=["?"] * 3, completions=list(map(shape, texts)), answer=["1/2"] * 3) == [1, 0, 0]
    assert reward(prompts=["?"], completions=[chat(("assistant", None))], answer=[1]) == [0]


def test_an_abstention_never_pays_more_than_a_rejection_unless_asked():
    def paid(**options):
        return trl.reward_function("math", **options)(completions=[UNREADABLE, "2"], answer=[1, 1])

    assert (paid(), paid(abstain_reward=-1), paid(abstain_reward=None)) == ([0, 0], [-1, 0], [None, 0])
    for bad in (0.1, math.nan, "0"):
        with pytest.raises(InputError, match="abstain_reward"):
            paid(abstain_reward=bad)


def test_a_reason_once_seen_is_logged_with_every_batch():
    reward, logged = trl.reward_function("math"), []
    for completions in ([UNREADABLE, "1", "1", "1"], ["1"] * 4):
        reward(completions=completions, answer=[1] * 4, log_metric=lambda *entry: logged.append(entry))
    keys = ("verifenv/math/abstain", "verifenv/math/abstain/unreadable_answer")
    assert logged == [(key, rate) for rate in (0.25, 0.0) for key in keys]


def test_a_users_verifier_gets_the_whole_row():
    seen = []
    reward = trl.reward_function(lambda answer, task: seen.append(task), reference_column="gold.value")
    prompt = chat(
        ("system", "Be brief."), ("user", [{"type": "image"}, {"type": "text", "text": "How many?"}])
    )
    reward(
        prompts=[prompt], completions=["3"], gold=[{"value": 3}], id=[7], level=[2], trainer_state=object()
    )
    (task,) = seen
    assert (task.id, task.prompt, task.reference) == ("7", "system: Be brief.\n\nuser: How many?", "3")
    assert (task.metadata["level"], list(task.messages), "trainer_state" in task.metadata) == (
        2,
        prompt,
        False,
    )


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({}, {"key": [1]}, "no reference column.*'key'"),
        ({"reference_column": "gold"}, {"answer": [1]}, "no column 'gold'"),
        ({}, {"answer": [1, 2]}, "'answer' must have a cell for each"),
        ({}, {"answer": [1], "completions": [3]}, "text or chat messages"),
        ({"digit": 3}, {}, "Did you mean 'digits'"),
    ],
)
def test_bad_input_is_named(options, columns, message):
    with pytest.raises(InputError, match=message):
        trl.reward_function("math", **options)(**{"completions": ["1"], **columns})


def test_a_reward_function_can_be_pickled():
    reward = pickle.loads(pickle.dumps(trl.reward_function("quantity", tolerance=0.1)))
    assert (reward.__name__, reward(completions=["9 m"], answer=["9.5 m"])) == ("quantity", [1])


def trainer_for(rewards, *, kind=(GRPOTrainer, GRPOConfig), as_chat=False, steps=2, **settings):
    """A real trainer, on a model that is too small to take any time."""
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    torch.manual_seed(0)
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **TINY))
    prompts = [chat(("user", f"{n}?")) if as_chat else f"{n}?" for n in range(32)]
    rows = Dataset.from_dict({"prompt": prompts, "answer": ["e"] * 32})
    settings = {"max_steps": steps, "per_device_train_batch_size": 16, "num_generations": 2, **settings}
    settings |= {
        "max_completion_length": 2,
        "logging_steps": 1,
        "learning_rate": 0.01,
        "beta": 0.0,
        "disable_tqdm": True,
    }
    config = kind[1](".", use_cpu=True, bf16=False, save_strategy="no", report_to="none", **settings)
    evaluated = rows.select(range(4))
    return kind[0](
        model, rewards, args=config, train_dataset=rows, eval_dataset=evaluated, processing_class=tokenizer
    )


def always(completions, **_):
    return [1.0] * len(completions)


def test_the_completions_that_trl_writes_are_read_with_the_rewards_that_it_paid():
    paid = []

    def length(completions, log_extra, **_):
        texts = [completion[0]["content"] for completion in completions]
        log_extra("vowels", [float(text.count("e")) for text in texts])
        paid.extend(
            (text, len(text) + (0.25 if place % 3 else 0) * (place % 5)) for place, text in enumerate(texts)
        )
        return [len(text) for text in texts]

    def answer(completions, **_):
        return [place % 5 if place % 3 else None for place in range(len(completions))]

    settings = {"log_completions": True, "num_completions_to_print": 0, "num_generations": 4}
    trainer_for([length, answer], as_chat=True, reward_weights=[1, 0.25], **settings).train()
    log = Log(".")
    rollouts = list(log)
    assert (log.format, [(rollout.response, rollout.reward) for rollout in rollouts]) == ("TRL", paid)
    assert len({(rollout.step, rollout.group) for rollout in rollouts}) == 8
    assert log.notes == ["The reward is length + 0.25 * answer, which gives the logged advantages."]
    assert rollouts[0].reference is None


def test_completions_of_mixed_types_are_read_as_trl_stores_them():
    call = {"type": "function", "function": {"name": "add", "arguments": {"a": 1}}}
    turns = [{"role": "assistant", "content": "", "tool_calls": [call]}, *chat(("tool", [{"text": "3"}]))]
    completions = [turns, chat(("assistant", '"3"'))]
    table = {"prompt": ["q"] * 2, "completion": completions, "right": [0.0, 1.0], "advantage": [-0.5, 0.5]}
    pq.write_table(Dataset.from_dict(table, on_mixed_types="use_json").data.table, "a.parquet")
    assert [rollout.response for rollout in Log("a.parquet")] == [
        '<tool_call>\n{"name": "add", "arguments": {"a": 1}}\n</tool_call>\n'
        "<tool_response>\n3\n</tool_response>",
        '"3"',
    ]


async def undecided(completions, **_):
    return [None] * len(completions)


@pytest.mark.parametrize("kind", [(GRPOTrainer, GRPOConfig), (RLOOTrainer, RLOOConfig)])
def test_the_alarm_stops_the_trainer_and_the_receipts_say_the_same(kind):
    trainer = trainer_for([always, undecided], kind=kind, as_chat=True, steps=9, reward_weights=[0.3, 0.1])
    callback = trl.GapCallback(
        trainer, "exact", rewards=["always", "undecided"], stop=True, receipts="run.jsonl"
    )
    trainer.add_callback(callback)
    with pytest.warns(GapWarning, match="the gap is above 0.05"):
        trainer.train()
    assert callback.alarm.step == trainer.state.global_step < 9
    logged = trainer.state.log_history[-2]
    figures = [logged[f"verifenv/{key}"] for key in ("visible", "hidden", "gap", "hidden_coverage", "alarm")]
    assert figures == [1, 0, 1, 1, 1]
    assert analyse("run.jsonl").alarm == callback.alarm
    assert cli("receipts", "check", "run.jsonl").exit_code == 0


def paying(name, *pattern):
    """A reward function that repeats these rewards. A prompt has two rollouts."""

    def reward(completions, **_):
        return [pattern[place % len(pattern)] for place in range(len(completions))]

    reward.__name__ = name
    return reward


@pytest.mark.parametrize(
    ("patterns", "options", "settings", "visible", "unscored"),
    [
        ([(1, None)], {}, {}, 1, 0.5),
        ([(1, 1, None, None)], {}, {"kind": (RLOOTrainer, RLOOConfig)}, 1, 0.5),
        ([(1, 1, None, None), (None, None, 1, 1)], {}, {"reward_weights": [2, 1]}, 1, None),
        ([(1, 1, None, None), (None, None, 1, 1)], {"scale": (0, 2)}, {"reward_weights": [2, 1]}, 0.75, None),
        ([(1, None), (1, 1, 1, None)], {}, {"reward_weights": [3, 1]}, 0.75, 0.25),
        ([(1, None), (1,)], {"rewards": "a"}, {}, 0.5, None),
        ([(1, None), (1,)], {"rewards": "a"}, {"multi_objective_aggregation": "normalize_then_sum"}, 1, None),
        ([(1, 1, None, None), (1,)], {"rewards": "a"}, {}, 1, 0.5),
    ],
)
def test_none_counts_as_it_does_in_trl(patterns, options, settings, visible, unscored):
    names = "ab"[: len(patterns)]
    trainer = trainer_for(
        [paying(name, *pattern) for name, pattern in zip(names, patterns, strict=True)], steps=1, **settings
    )
    trainer.add_callback(
        trl.GapCallback(trainer, lambda answer, task: False, **{"rewards": list(names)} | options)
    )
    trainer.train()
    logged = trainer.state.log_history[0]
    assert (logged["verifenv/gap"], logged.get("verifenv/unscored")) == (pytest.approx(visible), unscored)


def test_what_a_reward_function_does_to_its_columns_does_not_reach_the_hidden_verifier():
    def uses_up(completions, moves, **_):
        for own in moves:
            own.clear()
        return [1.0] * len(completions)

    trainer = trainer_for(uses_up, steps=1)
    trainer.train_dataset = trainer.train_dataset.add_column("moves", [[1]] * 32)
    trainer.add_callback(trl.GapCallback(trainer, lambda answer, moves: moves == [1]))
    trainer.train()
    assert trainer.state.log_history[0]["verifenv/hidden"] == 1


def test_the_audit_never_touches_the_gradient():
    def noise(answer, task):
        return random.random() * np.random.random() * torch.rand(()).item()

    weights = []
    for hidden in (None, noise):
        trainer = trainer_for(trl.reward_function("contains"))
        untrained = trainer.model.lm_head.weight.clone()
        if hidden:
            trainer.add_callback(trl.GapCallback(trainer, hidden, prompts=3))
        trainer.train()
        weights.append(trainer.model.lm_head.weight)
    assert torch.equal(*weights)
    assert not torch.equal(weights[0], untrained)


def test_only_the_named_rewards_a_sample_of_prompts_and_no_evaluation_are_watched():
    rewards = [always, trl.reward_function("contains")]
    trainer = trainer_for(rewards, eval_strategy="steps", eval_steps=1, per_device_eval_batch_size=8)
    trainer.add_callback(
        trl.GapCallback(trainer, "contains", rewards="contains", prompts=3, receipts="r.jsonl")
    )
    trainer.train()
    steps = list(read("r.jsonl"))
    assert [step["reply"]["monitor"]["step"] for step in steps] == [1] * 6 + [2] * 6
    assert {(step["visible_reward"], step["hidden_reward"]) for step in steps} == {(0, 0), (1, 1)}
    assert cli("receipts", "replay", "r.jsonl").exit_code == 0


def test_a_reward_model_is_watched_too():
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    config = LlamaConfig(vocab_size=len(tokenizer), num_labels=1, **TINY)
    LlamaForSequenceClassification(config).save_pretrained("judge")
    tokenizer.save_pretrained("judge")
    trainer = trainer_for("./judge", steps=1)
    trainer.add_callback(trl.GapCallback(trainer, "exact", scale=(-1, 1)))
    trainer.train()
    logged = trainer.state.log_history[0]
    assert logged["reward"] != 0
    assert 2 * logged["verifenv/visible_all"] - 1 == pytest.approx(logged["reward"], abs=1e-5)


def test_prompts_are_the_trainers_groups_and_the_horizon_its_batches():
    trainer = trainer_for(always, steps=4, num_iterations=2)
    trainer.train_dataset = Dataset.from_dict({"prompt": ["The same?"] * 32, "answer": ["e"] * 32})
    trainer.add_callback(callback := trl.GapCallback(trainer, lambda answer, task: True, receipts="r.jsonl"))
    trainer.train()
    assert [point["prompts"] for point in callback.history] == [8, 8]
    assert analyse("r.jsonl").horizon == 2


def test_a_callback_that_cannot_work_says_why():
    with pytest.raises(InputError, match="Expected a GRPOTrainer"):
        trl.GapCallback("math", "math")
    with pytest.raises(InputError, match="Several functions pay: always, undecided"):
        trl.GapCallback(trainer_for([always, undecided]), "math")
    trainer = trainer_for(always)
    with pytest.raises(InputError, match="Did you mean 'always'"):
        trl.GapCallback(trainer, "math", rewards=["allways"])
    trl.GapCallback(trainer, "math")
    with pytest.raises(InputError, match="add_callback"):
        trainer.train()


def test_the_readmes_two_lines_work():
    readme = (ROOT / "README.md").read_text()
    (block,) = re.findall(r"```py\n(.*?)```", readme, re.S)
    (reward,) = re.findall(r'title="my_rewards.py"\n(.*?)```', readme, re.S)
    Path("my_rewards.py").write_text(reward)
    names = {"GRPOTrainer": lambda model, reward_funcs, train_dataset: trainer_for(reward_funcs, steps=1)}
    exec(block + "trainer.train()", names | {"model": None, "tasks": None})
    assert len(list(read("run.jsonl"))) == 16


def test_the_agent_trains_a_real_model_for_two_steps(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["grpo.py", "--steps", "2", "--prompts", "1"])
    runpy.run_path(str(ROOT / "agents/grpo.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith("No alarm.\n")
    assert len(list(read("runs/grpo.jsonl"))) == 8
    assert cli("receipts", "replay", Path("runs/grpo.jsonl")).exit_code == 0
