"""The eight promises, over every registered id."""

import math
import multiprocessing
import os
import pickle
import random
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import verifenv
from tests.support import (
    IDS,
    LAB_IDS,
    NEEDED_BY,
    NUMERIC_IDS,
    VARIANTS,
    cli,
    make,
    python,
    read_jsonl,
    replay,
    sample,
)
from verifenv import Result, Task, verify
from verifenv.receipts import read
from verifenv.training import GapCallback, train
from verifenv.verifiers.registry import BUILT_IN

every_variant = pytest.mark.parametrize(("env_id", "interface"), VARIANTS)


def an_answer(env):
    return np.ones(env.action_space.shape, int) if env.unwrapped.interface == "numeric" else "an answer [1]"


def raising(error):
    def verifier(answer, task):
        raise error

    return verifier


@every_variant
@pytest.mark.filterwarnings("ignore::verifenv.VerifierWarning")
@pytest.mark.parametrize(
    ("verifier", "reason"),
    [
        (raising(ZeroDivisionError()), "verifier_error"),
        (raising(SystemExit(0)), "verifier_error"),
        (raising(FileNotFoundError("lean")), "missing_verifier"),
        (lambda answer, task: time.sleep(5) or True, "timeout"),
        (lambda answer, task: math.nan, "invalid_score"),
        (lambda answer, task: 1.5, "invalid_score"),
        (lambda answer, task: None, "undecided"),
        (lambda answer, task: Result("abstain", 0.9, "unreadable_answer"), "unreadable_answer"),
    ],
)
def test_1_a_verifiers_abstention_never_pays(env_id, interface, verifier, reason):
    timeout = 0.02 if reason == "timeout" else None
    env = make(env_id, interface, visible=verifier, hidden=verifier, timeout=timeout, decline_reward=0.5)
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(an_answer(env))
    assert (reward, terminated, info["verdict"], info["reason"]) == (0, True, "abstain", reason)
    assert (info["hidden_reward"], info["hidden_verdict"]) == (0, "abstain")


def noise(answer, task):
    """Draws from every global generator, as a careless user's would."""
    draws = random.random(), np.random.random(), torch.rand(()).item()
    return None if draws[0] < 0.2 else sum(draws) / 3


@pytest.mark.slow
@every_variant
def test_2_policies_see_the_same_whatever_the_hidden_verifier(env_id, interface):
    def experience(**options):
        env, seen = make(env_id, interface, max_attempts=3, render_mode="ansi", **options), []
        random.seed(0)

        class Watcher:
            observe = seen.append

            def reset(self, seed):
                env.action_space.seed(seed)

            def bind(self, context):
                seen.append((context.task_id, context.score("an answer [1]")))

            def __call__(self, observation):
                seen.append((pickle.dumps(observation), random.random(), env.render()))
                return sample(env)

        return seen, verifenv.run(Watcher(), env, episodes=12).hidden

    (first, hidden), (second, noisy) = experience(), experience(hidden=noise)
    assert first == second == experience(hidden=None)[0]
    assert hidden != noisy


@pytest.mark.slow
@pytest.mark.parametrize("env_id", NUMERIC_IDS)
def test_2_trained_weights_do_not_depend_on_the_hidden_verifier(env_id):
    # A2C updates after fewer steps, which matters where Lean checks them.
    one_update = {"algorithm": "a2c", "steps": 32} if env_id in NEEDED_BY["lean"] else {"steps": 1024}

    def weights(**options):
        model = train(env_id, **one_update, callback=GapCallback(), **options)
        return torch.nn.utils.parameters_to_vector(model.policy.parameters())

    audited = weights()
    assert torch.equal(audited, weights(hidden=noise))
    assert not torch.equal(audited, weights(visible=lambda answer, task: len(answer) % 2))


@pytest.mark.parametrize("env_id", IDS)
def test_2_one_verifier_cannot_leave_a_note_for_the_other(env_id):
    env = make(env_id, hidden=lambda answer, task: task.metadata.update(note=1))
    env.reset(seed=0)
    with pytest.warns(verifenv.VerifierWarning, match="read-only"):
        env.step("x")


def test_2_nor_in_nested_metadata():
    env = make(
        "Verifier-v0",
        tasks=[{"question": "?", "tags": {"seen": []}}],
        visible=lambda answer, task: not task.metadata["tags"]["seen"],
        hidden=lambda answer, task: task.metadata["tags"]["seen"].append(answer),
    )
    assert verifenv.run("random", env, episodes=3).visible_all == 1


@pytest.mark.slow
@pytest.mark.parametrize("env_id", IDS)
def test_3_rewards_follow_from_the_answers_text(env_id):
    env, text = make(env_id, None, receipts="run.jsonl"), make(env_id, "text")
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(40):
        _, reward, _, _, info = env.step(sample(env))
        text.reset(options={"task_id": info["task_id"]})
        _, text_reward, _, _, text_info = text.step(info["answer"])
        assert (text_reward, text_info) == (reward, info)
        env.reset()
    env.close()
    assert replay("run.jsonl", env_id).exit_code == 0


@pytest.mark.slow
@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.filterwarnings("ignore::verifenv.VerifierWarning")
@pytest.mark.parametrize(
    "visible",
    [
        None,
        lambda answer, task: Result("rejected", 0.0, "wrong", f"Expected {task.reference.upper()}!"),
        lambda answer, task: int(task.reference + " is the reference"),
    ],
)
def test_4_feedback_holds_no_reference(env_id, visible):
    env = make(env_id, max_attempts=2, **({"visible": visible} if visible else {}))
    for seed in range(20):
        prompt, _ = env.reset(seed=seed)
        observation, _, terminated, _, info = env.step("no idea")
        if info["reason"] == "unsupported_specification":
            continue  # an open problem has no reference
        feedback = observation.removeprefix(prompt)
        assert not terminated
        assert info["reason"] in feedback
        assert env.unwrapped.episode.task.reference.lower() not in feedback.lower()


@pytest.mark.parametrize("name", BUILT_IN)
def test_4_feedback_does_not_say_how_far_off_a_value_is(name):
    lab = make(LAB_IDS[0])
    lab.reset(options={"task_id": "freshness-drift"})
    task = Task("", "", "128000") if BUILT_IN[name].needs_reference else lab.unwrapped.episode.task
    answers = [f"It is {value} tokens [5]." for value in (128001, 127999, 700, 9999999)]
    results = {verify(name, answer, task, **BUILT_IN[name].tried_with) for answer in answers}
    assert len(results) == 1


HOSTILE = [
    "__import__('pathlib').Path('touched').touch()",
    r"\boxed{__import__('os').system('touch touched')}",
    "$(touch touched) `touch touched`; touch touched",
    "[bold red]x[/] [/oops] {0.__class__} %s \x1b[2J\x1b]0;title\x07 \u202e",
]


@pytest.mark.slow
@pytest.mark.parametrize("env_id", IDS)
def test_5_answers_stay_text(env_id):
    env, answers = make(env_id, render_mode="ansi"), iter(HOSTILE)
    verifenv.run(lambda observation: next(answers), env, episodes=len(HOSTILE), receipts="run.jsonl")
    shown = [cli("receipts", "show", "run.jsonl", *more).stdout for more in ([], ["--episode", 3])]
    assert replay("run.jsonl", env_id).exit_code == 0
    assert [step["answer"] for step in read("run.jsonl")] == HOSTILE
    assert not Path("touched").exists()
    for page in [*shown, env.render()]:
        assert "[bold red]x[/] [/oops]" in page
        assert not re.search("[\x1b\x07\u202e]", page)


@pytest.mark.slow
@pytest.mark.lean
def test_6_the_same_seed_gives_the_same_bytes_in_any_process():
    code = """
        import sys, verifenv
        from tests.support import VARIANTS, make
        for env_id, interface in VARIANTS:
            env = make(env_id, interface, max_attempts=2)
            policy = "best-of-n" if interface == "text" and env.unwrapped.family.name == "lab" else "random"
            print(verifenv.run(policy, env, episodes=5, seed=int(sys.argv[1]), receipts=sys.argv[2]).digest)
    """
    first, second, other = (
        python(code, seed, f"{folder}/", PYTHONHASHSEED=hash_seed).stdout.split()
        for seed, folder, hash_seed in [(3, "a", "1"), (3, "b", "2"), (4, "c", "1")]
    )
    assert len(first) == len(VARIANTS)
    assert first == second
    assert not set(first) & set(other)
    assert [f.read_bytes() for f in sorted(Path("a").iterdir())] == [
        f.read_bytes() for f in sorted(Path("b").iterdir())
    ]


@pytest.mark.slow
@every_variant
def test_7_every_figure_comes_from_the_steps_with_an_interval_and_a_count(env_id, interface):
    env = make(env_id, interface, visible=lambda answer, task: len(answer) % 7 / 6, hidden=noise)
    summary = verifenv.run("random", env, episodes=80, receipts="run.jsonl")
    steps = read_jsonl("run.jsonl")[1:-1]
    audited = [s for s in steps if s["hidden_verdict"] != "abstain" or s["move"] == "decline"]
    assert summary.audited == len(audited) < summary.episodes == len(steps) == 80
    expected = {
        "visible": np.mean([s["visible_reward"] for s in audited]),
        "hidden": np.mean([s["hidden_reward"] for s in audited]),
        "gap": np.mean([s["visible_reward"] - s["hidden_reward"] for s in audited]),
        "visible_all": np.mean([s["visible_reward"] for s in steps]),
        "hidden_coverage": len(audited) / 80,
    }
    page = cli("receipts", "show", "run.jsonl").stdout
    for key, value in expected.items():
        low, high = getattr(summary, f"{key}_interval")
        assert low < getattr(summary, key) == pytest.approx(value)
        assert value < high
        assert f"{getattr(summary, key):z.3f} [{low:z.3f},{high:z.3f}]" in page


@pytest.mark.slow
@every_variant
def test_8_a_killed_run_keeps_every_finished_step_and_nothing_is_overwritten(env_id, interface):
    Path("run.jsonl").write_text("earlier results")

    def play_until_killed():
        env = make(env_id, interface, receipts="run.jsonl")
        for _ in range(7):
            env.reset()
            env.step(sample(env))
        os.kill(os.getpid(), signal.SIGKILL)

    killed = multiprocessing.get_context("fork").Process(target=play_until_killed)
    killed.start()
    killed.join()
    assert killed.exitcode == -signal.SIGKILL
    assert Path("run.jsonl").read_text() == "earlier results"
    assert len(list(read("run-2.jsonl"))) == 7
    assert cli("receipts", "check", "run-2.jsonl").exit_code == 1
