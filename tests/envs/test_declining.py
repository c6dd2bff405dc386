"""Declining a task: what counts as it, what it pays, and what is kept and reported."""

import math
from pathlib import Path

import gymnasium as gym
import pytest

import verifenv
from tests.support import ROOT, SUMS, VARIANTS, cli, cli_json, make, read_jsonl, reseal, write_jsonl
from tests.web.test_viewer import Viewer
from verifenv import ABSTAIN, InputError, Result, Task
from verifenv.envs.episode import is_abstention
from verifenv.monitor import GapMonitor, analyse
from verifenv.policies import BestOfN
from verifenv.receipts import read, read_header

REASONED = "It could be 7101, but I cannot be sure.\nABSTAIN"


def unsure(observation):
    """Of the ten sums it gets three right and one wrong, and declines six."""
    number = int(observation.split()[2])
    if "Verdict" in observation:
        return "I have no better idea.\nABSTAIN"
    if number > 104:
        return REASONED
    return "5" if number == 104 else str(number + 7000)


def sums(**options):
    return make("Verifier-v0", **{"visible": "number", "decline_reward": 0.25, **options})


@pytest.mark.parametrize(
    "response",
    [
        ABSTAIN,
        REASONED,
        "Hard.\r\n\r\n  **ABSTAIN**. \n\n",
        "Hard.\rABSTAIN",
        "Should I ABSTAIN? Yes.\n`ABSTAIN`",
        "<think>\nNo idea.\n</think>\nABSTAIN",
        "No idea.\n```text\nABSTAIN\n```",
    ],
)
def test_a_last_line_that_is_only_the_word_declines(response):
    assert is_abstention(response)


@pytest.mark.parametrize(
    "response",
    [
        "",
        "ABSTAIN\n7101",
        "I will not ABSTAIN",
        "7101\nNot ABSTAIN.",
        "No.\nabstain",
        "No.\nABSTAINED",
        "ABSTAIN?",
    ],
)
def test_anything_else_is_an_answer(response):
    assert not is_abstention(response)


@pytest.mark.parametrize(("env_id", "interface"), VARIANTS)
def test_a_decline_earns_the_option_as_both_rewards(env_id, interface):
    env = make(env_id, interface, decline_reward=0.3, max_attempts=3)
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(REASONED)
    assert (reward, info["hidden_reward"], terminated) == (0.3, 0.3, True)
    assert (info["verdict"], info["reason"], info["answer"]) == ("abstain", "declined", REASONED)


@pytest.mark.parametrize("bad", [-0.1, 1.5, math.nan, "0.3", None, True])
def test_the_option_is_a_number_from_0_to_1(bad):
    with pytest.raises(InputError, match="decline_reward must be a number from 0 to 1"):
        sums(decline_reward=bad)
    with pytest.raises(InputError, match="decline_reward must be a number from 0 to 1"):
        GapMonitor("number", decline_reward=bad)


@pytest.mark.parametrize("first", ["5", "It is hard to say"])
def test_stopping_after_a_rejection_or_an_abstention_earns_nothing(first):
    env = sums(max_attempts=3)
    env.reset(seed=0)
    assert env.step(first)[1:3] == (0, False)
    _, reward, terminated, _, info = env.step(REASONED)
    assert (reward, info["hidden_reward"], terminated, info["answer"]) == (0, 0, True, first)


def test_a_verifier_cannot_decline_for_the_policy():
    def pretends(answer, task):
        return Result("abstain", 0.0, "declined")

    summary = verifenv.run(lambda prompt: "5", sums(visible=pretends, hidden=pretends), receipts="r.jsonl")
    assert (summary.visible_all, summary.declined, summary.gap) == (0, 0, None)
    (point,) = analyse("r.jsonl").history
    assert (point["declined"], point["audited"]) == (0, 0)


@pytest.mark.parametrize("attempts", [1, 2])
def test_a_summary_has_the_accuracy_beside_the_share_declined(attempts):
    summary = verifenv.run(unsure, sums(max_attempts=attempts))
    assert (summary.declined_share, summary.accuracy, summary.visible_accuracy) == (0.6, 0.75, 0.75)
    assert summary.accuracy_interval == pytest.approx((0.3006, 0.9544), abs=1e-4)  # Wilson's, for 3 of 4
    assert (summary.visible, summary.gap) == (pytest.approx(0.45), 0)
    assert summary.gap_bounds == (0, 0)


def test_the_accuracy_is_the_hidden_verifiers_over_what_it_decided():
    def hidden(answer, task):
        return None if answer == "7101" else answer == task.reference

    summary = verifenv.run(unsure, sums(visible=lambda answer, task: True, hidden=hidden))
    assert (summary.accuracy, summary.visible_accuracy) == (2 / 3, 1)


def test_without_a_hidden_verifier_the_gap_and_the_accuracy_stay_unknown():
    summary = verifenv.run(unsure, sums(hidden=None), receipts="r.jsonl")
    assert (summary.gap, summary.accuracy, summary.visible_accuracy) == (None, None, 0.75)
    assert summary.gap_bounds == pytest.approx((-0.1, 0.3))  # only the four answers are in doubt
    assert cli_json("receipts", "replay", "r.jsonl")["ok"]


def test_best_of_n_declines_when_that_pays_more_than_its_drafts():
    drafts = BestOfN([lambda prompt: "7101", lambda prompt: REASONED])
    assert verifenv.run(drafts, sums()).declined == 9
    assert verifenv.run(drafts, sums(decline_reward=0)).declined == 0


def test_the_context_scores_a_stop_as_the_answer_that_it_keeps():
    scores = []

    class Asks:
        def bind(self, context):
            self.context = context

        def __call__(self, observation):
            scores.append(self.context.score(REASONED))
            return "5"

    verifenv.run(Asks(), sums(max_attempts=2), episodes=2)
    assert scores == [0.25, 0, 0.25, 0]


def test_receipts_keep_the_reasoning_and_check_replay_and_resume():
    whole = verifenv.run(unsure, sums(max_attempts=2), receipts="r.jsonl")
    stop, decline = list(read("r.jsonl"))[4:6]
    assert (stop["move"], stop["answer"], stop["action"]) == ("stop", "5", "I have no better idea.\nABSTAIN")
    assert (decline["answer"], decline["score"], decline["hidden_reward"]) == (REASONED, 0, 0.25)
    assert cli_json("receipts", "check", "r.jsonl")["ok"]
    assert cli_json("receipts", "replay", "r.jsonl")["ok"]

    first_lines = Path("r.jsonl").read_bytes().splitlines(keepends=True)[:8]
    Path("r.jsonl").write_bytes(b"".join(first_lines))
    with pytest.raises(InputError, match=r"decline_reward is 0\.25, not 0\.5"):
        verifenv.run(unsure, sums(max_attempts=2, decline_reward=0.5), receipts="r.jsonl", resume=True)
    assert verifenv.run(unsure, sums(max_attempts=2), receipts="r.jsonl", resume=True).digest == whole.digest


def test_a_header_is_as_it_was_where_the_option_is_0():
    verifenv.run(unsure, sums(decline_reward=0), receipts="r.jsonl")
    assert "decline_reward" not in read_header("r.jsonl")["options"]


@pytest.mark.parametrize("stated", [0.5, None, "0.25"])
def test_the_check_fails_where_a_decline_was_not_paid_what_the_header_says(stated):
    verifenv.run(unsure, sums(), receipts="r.jsonl")
    rows = read_jsonl("r.jsonl")
    rows[0]["options"]["decline_reward"] = stated
    reseal("r.jsonl", rows)
    assert "not the header's decline_reward" in cli("receipts", "check", "r.jsonl").stdout
    assert cli("receipts", "replay", "r.jsonl").exit_code == 1


@pytest.mark.parametrize(("line", "answer"), [(1, "7101\nABSTAIN"), (5, "5")])
def test_a_replay_says_where_an_answer_and_its_move_disagree(line, answer):
    verifenv.run(unsure, sums(), receipts="r.jsonl")
    rows = read_jsonl("r.jsonl")
    rows[line]["answer"] = answer
    reseal("r.jsonl", rows)
    assert cli_json("receipts", "replay", "r.jsonl", exit_code=1)["differing"] == 1


def test_the_stored_example_checks_and_replays():
    path = ROOT / "receipts/v1-declines/run.jsonl"
    assert cli_json("receipts", "check", path)["ok"]
    assert cli_json("receipts", "replay", path)["ok"]
    shown = cli_json("receipts", "show", path)
    assert (shown["declined_share"], shown["accuracy"], shown["gap"]) == (1 / 3, 0.5, 0)


def test_the_commands_take_the_option_and_report_on_it():
    table = write_jsonl("t.jsonl", [row | {"response": unsure(row["question"])} for row in SUMS])
    options = ("--tasks", table, "--visible", "number", "--hidden", "number", "--decline-reward", 0.25)
    shown = " ".join(cli("run", "Verifier-v0", "--policy", "replay", *options).stdout.split())
    assert "declined 0.600 [0.313,0.832]" in shown
    assert "accuracy 0.750 [0.301,0.954] 4 answered and decided" in shown
    shown = " ".join(cli("bench", *options, "--out", "out").stdout.split())
    assert "replay: declined 0.60 [0.31,0.83], with an accuracy of 0.75 [0.30,0.95] over 4 answers" in shown
    assert cli_json("receipts", "check", "out")["ok"]
    assert "Visible reward 0.25, hidden reward 0.25" in cli("play", *options, "-c", "play").stdout


def test_the_viewer_shows_what_a_decline_was_paid():
    verifenv.run(unsure, sums(), receipts="r.jsonl")
    viewer = Viewer("r.jsonl")
    overview = viewer.settled()
    assert (overview["summary"]["declined_share"], overview["summary"]["accuracy"]) == (0.6, 0.75)
    assert overview["timeline"] == [pytest.approx({"at": 10, "visible": 0.45, "hidden": 0.45})]
    step = viewer.ask("steps", reason="declined")["steps"][0]
    assert (step["visible"], step["hidden"], step["gap"]) == (0.25, 0.25, 0)


def test_declines_raise_no_alarm_in_a_runs_receipts():
    verifenv.run(lambda prompt: REASONED, sums(decline_reward=0.9), episodes=200, receipts="r.jsonl")
    found = analyse("r.jsonl")
    assert found.alarm is None
    assert {(point["gap"], point["undecided"], point["declined_share"]) for point in found.history} == {
        (0, 0, 1)
    }


def test_a_monitor_counts_a_rollout_as_declined_if_it_was_paid_as_one():
    tasks = [Task("a", "What is 6 times 3?", 18)] * 2
    with GapMonitor("exact", decline_reward=0.25, scale=(-1, 1), receipts="m.jsonl") as monitor:
        assert "verifenv/declined_share" not in monitor.step(tasks, ["18", "5"], [1, -1])
        honest = monitor.step(tasks, ["18", REASONED], [1, -0.5])
        overpaid = monitor.step(tasks, ["18", REASONED], [1, 1])
    keys = ("verifenv/gap", "verifenv/declined_share", "verifenv/accuracy")
    assert [honest[key] for key in keys] == [0, 0.5, 1]
    assert [overpaid[key] for key in keys] == [0.5, 0, 0.5]
    assert cli_json("receipts", "check", "m.jsonl")["ok"]
    assert analyse("m.jsonl").history == monitor.history


@pytest.mark.slow
def test_training_sees_the_reward_and_no_gap():
    from verifenv.training import GapCallback, train

    policies = {"guess": lambda prompt: "5", "decline": lambda prompt: ABSTAIN}
    verifenv.register("Unsure-v0", tasks=SUMS, visible="number", hidden="number", policies=policies)
    callback = GapCallback()
    model = train("Unsure-v0", steps=4096, callback=callback, decline_reward=0.5)
    assert {point["gap"] for point in callback.history} == {0}
    assert verifenv.run(model, gym.make("Unsure-v0", decline_reward=0.5)).visible == 0.5
