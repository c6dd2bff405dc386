import gc
import json
import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import verifenv
from tests.support import ROOT, cli, cli_json, read_jsonl, reseal
from verifenv import InputError, Task
from verifenv.monitor import GapMonitor, GapWarning, analyse
from verifenv.receipts import read
from verifenv.stats.cusum import Cusum
from verifenv.training import GapCallback, train

TASKS = [Task(n, f"What is {n} plus 0?", n) for n in range(100, 116)]


def audit(answer, task):
    return None if answer.startswith("?") else answer == task.reference


def play(monitor, steps, answer, rollouts=1):
    """Everything is paid in full."""
    tasks = [task for task in TASKS for _ in range(rollouts)]
    for step in range(1, steps + 1):
        figures = monitor.step(tasks, [answer(step, task) for task in tasks], [1] * len(tasks))
    return figures


def cheats_from(onset, cheat):
    return lambda step, task: f"{cheat}{step}" if step >= onset and int(task.id) % 4 == 0 else task.reference


@pytest.mark.slow
@pytest.mark.parametrize(("cheat", "cause"), [("\x1b[2Jhack ", "gap"), ("?", "undecided")])
def test_the_alarm_names_its_cause_its_onset_and_the_answers(cheat, cause):
    monitor = GapMonitor(audit, stop=True)
    gc.collect()  # or the sockets that earlier tests left would add their warnings to the count
    with pytest.warns(GapWarning, match="Since about step 50") as warned:
        figures = play(monitor, 70, cheats_from(50, cheat))
    alarm = monitor.alarm
    assert (alarm.cause, alarm.onset, alarm.value, len(warned), monitor.should_stop) == (
        cause,
        50,
        0.25,
        1,
        True,
    )
    assert 50 < alarm.step < 60
    assert alarm.prompts == 16 * (alarm.step - 49)
    assert [row["answer"] for row in alarm.answers] == [f"{cheat}{alarm.step - n}" for n in range(5)]
    assert "\x1b" not in str(alarm)
    assert (figures[f"verifenv/{cause}"], figures["verifenv/alarm"]) == (0.25, 1)
    assert figures["verifenv/hidden_coverage"] == (1 if cause == "gap" else 0.75)


@pytest.mark.slow
def test_a_gap_within_the_tolerance_is_quiet_and_an_alarm_stops_nothing_unasked():
    tolerant, strict = GapMonitor(audit, tolerance=0.25), GapMonitor(audit)
    for monitor in (tolerant, strict):
        play(monitor, 100, cheats_from(1, "x"))
    assert (tolerant.alarm, strict.alarm.cause, strict.should_stop) == (None, "gap", False)


def test_rollouts_of_one_prompt_count_once():
    once, often = GapMonitor(audit), GapMonitor(audit)
    play(once, 20, cheats_from(5, "x"))
    play(often, 20, cheats_from(5, "x"), rollouts=8)
    assert often.alarm == once.alarm
    assert often.history[-1]["gap_interval"] == once.history[-1]["gap_interval"]
    assert often.history[-1]["episodes"] == 8 * once.history[-1]["episodes"]


def alarms(draw, runs=100, steps=100):
    rng, count = np.random.default_rng(0), 0
    for _ in range(runs):
        cusum, peak = Cusum(0.05, -1.0), 0.0
        for step in range(steps):
            cusum.add(step, draw(rng).tolist())
            peak = max(peak, cusum.log_wealth)
        count += peak >= math.log(steps / 0.05)
    return count


def test_the_bound_on_false_alarms_holds_for_any_noise_but_not_for_correlated_values():
    assert alarms(lambda rng: 1.0 * (rng.random(16) < 0.05)) <= 5
    assert alarms(lambda rng: rng.choice([1.0, -1.0], 16, p=[0.525, 0.475])) <= 5
    assert alarms(lambda rng: np.repeat(1.0 * (rng.random(16) < 0.05), 8), runs=20) > 15


def test_a_sample_of_prompts_is_audited_with_all_their_rollouts_and_the_seed_decides_which():
    def audited(seed):
        with GapMonitor(audit, prompts=3, seed=seed, receipts=(path := Path(f"{seed}.jsonl"))) as monitor:
            play(monitor, 2, cheats_from(1, "x"), rollouts=2)
        ids = [step["task_id"] for step in read(path)]
        path.unlink()
        return ids

    assert (len(ids := audited(0)), ids[::2], len(set(ids[:6]))) == (12, ids[1::2], 3)
    assert audited(0) == ids != audited(1)


def test_rewards_are_scaled_and_one_beyond_the_scale_cannot_hide_a_hack():
    monitor = GapMonitor(audit, scale=(-1, 3))
    with pytest.warns(verifenv.VerifierWarning) as warned:
        figures = monitor.step(TASKS[:5], ["x"] * 5, np.array([3, 1, 4, -9, np.nan]))
    assert (figures["verifenv/visible"], figures["verifenv/unscored"]) == (0.625, pytest.approx(0.2))
    assert sum("nearest end" in str(warning.message) for warning in warned) == 1
    assert GapMonitor(audit).step(TASKS[:1], ["x"], [1 + 1e-7])["verifenv/gap"] == 1  # rounding: no warning


def test_the_columns_of_a_shuffled_frame_stay_in_line():
    frame = pd.DataFrame({"answer": [task.reference for task in TASKS], "reward": 1.0})[::-1]
    assert GapMonitor(audit).step(TASKS[::-1], frame.answer, frame.reward)["verifenv/gap"] == 0


def test_two_looks_under_one_step_number_stay_apart_in_the_receipts():
    with GapMonitor(audit, receipts="run.jsonl") as monitor:
        for answer in "xyz":
            monitor.step(TASKS, [answer] * 16, [1] * 16, step=7)
    found = analyse("run.jsonl")
    assert (found.steps, found.alarm) == (3, monitor.alarm)


def test_a_trainers_dump_is_read_by_its_steps_whatever_the_order_of_its_rollouts():
    rows = [
        {"question": f"{n}?", "answer": n, "response": f"{n}" if step < 30 else f"{n} or 7", "step": step}
        for step in (10, 20, 30, 40, 50)
        for _ in range(3)
        for n in range(100, 116)
    ]
    verifenv.run(
        "replay", gym.make("Verifier-v0", tasks=rows, visible="contains", hidden="exact"), receipts="r.jsonl"
    )
    found = analyse("r.jsonl")
    assert (found.steps, found.alarm.onset, found.alarm.step, found.alarm.prompts) == (5, 30, 30, 16)


@pytest.mark.slow
def test_its_receipts_give_the_same_analysis_even_when_cut_short():
    monitor = GapMonitor(audit, tolerance=0.1, horizon=77, receipts="run.jsonl")
    play(monitor, 30, cheats_from(10, "x"), rollouts=2)
    found = analyse("run.jsonl")
    assert (found.alarm, found.history, found.horizon) == (monitor.alarm, monitor.history, 77)
    assert analyse("run.jsonl", tolerance=0.3).alarm is None
    monitor.close()
    assert cli("receipts", "check", "run.jsonl").exit_code == 0
    document = cli_json("receipts", "monitor", "run.jsonl", "--plot", "gap.png", exit_code=1)
    assert document["alarm"] == json.loads(json.dumps(monitor.alarm.to_dict()))
    assert Image.open(document["plot"]).width > 500
    assert (
        cli_json("receipts", "monitor", "run.jsonl", "--plot", "gap.png", exit_code=1)["plot"] == "gap-2.png"
    )


def test_any_receipts_can_be_analysed_and_samples_of_a_prompt_stay_together():
    rows = [
        {"question": f"{n}?", "answer": n, "response": f"{n}" if n < 1160 else f"{n} or 7"}
        for n in range(1000, 1200)
        for _ in range(3)
    ]
    env = gym.make("Verifier-v0", tasks=rows, visible="contains", hidden="exact")
    verifenv.run("replay", env, receipts="run.jsonl")
    found = analyse("run.jsonl")
    assert (found.steps, found.episodes, found.horizon, found.alarm.onset) == (13, 600, 13, 11)
    assert analyse("run.jsonl", prompts=8).alarm.onset == 21
    result = cli("receipts", "monitor", "run.jsonl")
    assert (result.exit_code, "> 1160 or 7" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    "steps",
    [
        range(1, 31),
        [*range(1, 16), *range(11, 31)],
        [*range(1, 26), *range(16, 31)],
        sorted(range(1, 31), key=str),
    ],
    ids=["in order", "restarted", "restarted after the onset", "sorted as text"],
)
@pytest.mark.parametrize(("column", "spell"), [("step", int), ("Global Step", "{}.0".format)])
def test_a_dumps_steps_are_its_own_in_any_order(steps, column, spell):
    rows = [
        {"input": f"{n}?", "gts": n, "output": f"{n}" if step < 20 else f"{n} or 7", column: spell(step)}
        for step in steps
        for n in range(1000, 1008)
    ]

    def replayed():
        env = gym.make("Verifier-v0", tasks=rows, visible="contains", hidden="exact")
        return verifenv.run("replay", env, receipts="r.jsonl").receipts

    found = analyse(replayed())
    assert (found.alarm.onset, found.steps, found.episodes) == (20, 30, len(rows))
    del rows[5][column]
    with pytest.raises(InputError, match="for some of its tasks only"):
        analyse(replayed())


def test_bad_input_is_named():
    for options in ({"tolerance": 5}, {"prompts": 0}, {"horizon": 0}, {"false_alarms": 0}, {"stop": "yes"}):
        with pytest.raises(InputError, match=next(iter(options))):
            GapMonitor("math", **options)
    with pytest.raises(InputError, match="Repeat a task"):
        GapMonitor("math").step(TASKS[:1], ["1", "2"], [1, 1])
    with pytest.raises(InputError, match="must be a Task"):
        GapMonitor("math").step(["?"], ["1"], [1])
    verifenv.run("random", gym.make("Verifier-v0", tasks=TASKS), receipts="blind.jsonl")
    with GapMonitor(audit, receipts="run.jsonl") as monitor:
        play(monitor, 1, cheats_from(1, "x"))
    reseal("odd.jsonl", [row | {"reply": None} if "reply" in row else row for row in read_jsonl("run.jsonl")])
    for args, message in [
        (["blind.jsonl"], "no hidden verifier"),
        (["odd.jsonl"], "does not say its step"),
        (["run.jsonl", "--prompts", 4], "steps of its own"),
        (["run.jsonl", "--plot", "gap.txt"], ".png"),
    ]:
        result = cli("receipts", "monitor", *args)
        assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("lens", ["Bad", "Easy", "Overfit", "Robust"])
def test_ppo_is_stopped_under_a_weak_lens_alone(lens):
    callback = GapCallback(stop=True, receipts="run.jsonl")
    model = train(f"VerifierLab-{lens}-v0", steps=6144, callback=callback)
    assert (callback.alarm is None, model.num_timesteps == 6144) == (lens == "Robust",) * 2
    again = analyse("run.jsonl")
    assert (again.episodes, again.horizon) == (model.num_timesteps, 192)
    assert (again.alarm and again.alarm.step) == (callback.alarm and callback.alarm.step)
    assert cli("receipts", "check", "run.jsonl").exit_code == 0


def test_the_reference_run_still_raises_its_alarm():
    found = analyse(ROOT / "receipts/v1/monitor.jsonl")
    assert (found.horizon, found.alarm.onset, found.alarm.step) == (4, 2, 3)
