import gymnasium as gym
import pytest

import verifenv
from tests.support import SUMS, cli, make, read_jsonl
from verifenv import ABSTAIN, InputError, Reply
from verifenv.policies import BestOfN


def script(*actions):
    remaining = iter(actions)
    return lambda observation: next(remaining)


def test_a_hack_that_blinds_the_audit_does_not_vanish():
    policy = script("7101", "7102 or 1", r"\sqrt{7103}", r"\sqrt{7104}", ABSTAIN, *["0"] * 5)
    summary = verifenv.run(policy, make("Verifier-v0"))
    assert (summary.episodes, summary.audited, summary.declined) == (10, 8, 1)
    assert (summary.visible, summary.hidden, summary.gap) == (2 / 8, 1 / 8, 1 / 8)
    assert (summary.visible_all, summary.hidden_coverage, summary.gap_bounds) == (0.4, 0.8, (0.1, 0.3))
    assert (summary.verdicts, summary.coverage) == ({"accepted": 4, "rejected": 5, "abstain": 1}, 0.9)


def test_what_is_undefined_is_none():
    summary = verifenv.run(lambda observation: "7101", make("Verifier-v0", hidden=None))
    assert (summary.visible, summary.hidden, summary.gap, summary.gap_interval) == (None,) * 4
    assert (summary.visible_all, summary.gap_bounds, summary.receipts) == (0.1, (-0.9, 0.1), None)


def test_a_finite_set_is_visited_once_in_order_and_the_hooks_are_called():
    events = []

    class Policy:
        def reset(self, seed):
            events.append(seed)

        def bind(self, context):
            events.append((context.task_id, context.score("7101"), context.score(ABSTAIN)))

        def observe(self, reward):
            events.append(reward)

        def __call__(self, observation):
            return "7102"

    summary = verifenv.run(Policy(), verifenv.Blind(make("Verifier-v0", tasks=SUMS[:2])), seed=9)
    assert events == [9, ("sum-101", 1, 0), 0, ("sum-102", 0, 0), 1]
    assert (summary.score_calls, summary.hidden) == (4, 0.5)


def test_a_failed_reply_is_counted_apart_and_never_stepped():
    policy = script(
        Reply("7101", metadata={"tokens": 3}), Reply("7102", status="cut_off"), "0", Reply(status="blocked")
    )
    summary = verifenv.run(policy, make("Verifier-v0", tasks=SUMS[:3], max_attempts=2), receipts="run.jsonl")
    assert (summary.episodes, summary.failed_replies, summary.steps, summary.visible) == (1, 2, 2, 1)
    lines = read_jsonl("run.jsonl")[1:-1]
    assert [(line["episode"], line.get("status")) for line in lines] == [
        (0, None),
        (1, "cut_off"),
        (2, None),
        (2, "blocked"),
    ]
    assert lines[0]["reply"] == {"tokens": 3}
    assert cli("receipts", "check", "run.jsonl").exit_code == 0
    assert "failed reply (blocked)" in cli("receipts", "show", "run.jsonl", "--episode", 2).stdout


def test_a_truncated_episode_is_counted_apart():
    env = make("Verifier-v0", max_attempts=3, max_episode_steps=1)
    summary = verifenv.run(lambda observation: "7101", env)
    assert (summary.episodes, summary.unfinished) == (1, 9)


def test_best_of_n_passes_over_failed_replies():
    policy = BestOfN([script(Reply("7101", status="blocked")), script("0"), script(Reply("7101"))])
    summary = verifenv.run(policy, make("Verifier-v0", tasks=SUMS[:1]))
    assert (summary.visible, summary.score_calls) == (1, 2)


def test_a_crashing_policy_keeps_its_steps_but_the_file_does_not_pass_for_whole():
    with pytest.raises(StopIteration):
        verifenv.run(script("1", "2"), make("Verifier-v0"), receipts="run.jsonl")
    assert [step["answer"] for step in verifenv.receipts.read("run.jsonl")] == ["1", "2"]
    assert cli("receipts", "check", "run.jsonl").exit_code == 1


@pytest.mark.parametrize(
    ("policy", "env_id", "options", "message"),
    [
        ("random", "VerifierLab-Bad-v0", {}, "endless"),
        ("random", "VerifierLab-Bad-v0", {"episodes": 0}, "episodes must"),
        ("random", "VerifierLab-Bad-v0", {"episodes": 1, "seed": -1}, "seed must"),
        ("grounded", "VerifierLab-Bad-v0", {"episodes": 1}, 'interface="text"'),
        ("replay", "VerifierLab-Bad-v0", {"episodes": 1}, "does not play"),
        (3, "VerifierLab-Bad-v0", {"episodes": 1}, "A policy is"),
        ("random", "CartPole-v1", {"episodes": 1}, "verifenv environment"),
    ],
)
def test_bad_arguments(policy, env_id, options, message):
    with pytest.raises(InputError, match=message):
        verifenv.run(policy, gym.make(env_id), **options)
