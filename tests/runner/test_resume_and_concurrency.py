"""`resume` and `concurrency` with policies of any kind."""

import threading
import time
from pathlib import Path

import gymnasium as gym
import pytest

import verifenv
from tests.support import SUMS, cli, make, read_jsonl
from verifenv import InputError

LAB = "VerifierLab-Robust-v0"


def cut(path, lines):
    Path(path).write_bytes(b"".join(Path(path).read_bytes().splitlines(keepends=True)[:lines]))


def unhurried(observation):
    time.sleep(len(observation) % 7 / 1000)
    return "7103"


def test_episodes_overlap_while_verifiers_stay_on_the_callers_thread():
    together, threads = threading.Barrier(5, timeout=30), set()

    class Searcher:
        def fork(self):
            return Searcher()

        def bind(self, context):
            self.context = context

        def __call__(self, observation):
            together.wait()
            return max(["7101", "7102"], key=self.context.score)

    def verifier(answer, task):
        threads.add(threading.current_thread())
        return answer == task.reference

    summary = verifenv.run(Searcher(), make("Verifier-v0", visible=verifier, hidden=verifier), concurrency=5)
    assert (summary.visible, summary.score_calls, threads) == (0.2, 20, {threading.current_thread()})


def test_wrappers_and_the_environments_own_receipts_work_side_by_side():
    for concurrency in (1, 4):
        env = gym.wrappers.TimeLimit(
            make("Verifier-v0", max_attempts=3, receipts=f"env-{concurrency}.jsonl"), 2
        )
        summary = verifenv.run(
            unhurried, env, episodes=20, receipts=f"{concurrency}.jsonl", concurrency=concurrency
        )
        env.close()
        assert (summary.episodes, summary.unfinished) == (2, 18)
    assert Path("1.jsonl").read_bytes() == Path("4.jsonl").read_bytes()
    assert Path("env-1.jsonl").read_bytes() == Path("env-4.jsonl").read_bytes()


def test_a_policy_with_state_is_played_serially_and_told_so():
    with pytest.warns(UserWarning, match="random keeps state"):
        summary = verifenv.run("random", gym.make(LAB), episodes=9, concurrency=4)
    assert summary == verifenv.run("random", gym.make(LAB), episodes=9)


def test_a_wrapper_with_state_is_played_serially():
    env = gym.wrappers.RecordEpisodeStatistics(make("Verifier-v0"))
    with pytest.warns(UserWarning, match="RecordEpisodeStatistics keeps state"):
        verifenv.run(unhurried, env, concurrency=4)
    assert env.episode_count == 10


def test_an_error_keeps_the_episodes_before_it_and_names_the_policys_line():
    Path("mine.py").write_text("def answer(observation):\n    return str(1 / ('104' not in observation))\n")
    Path("t.csv").write_text("question,answer\n" + "".join(f"{t['question']},1\n" for t in SUMS))
    result = cli(
        *"run Verifier-v0 --tasks t.csv --policy mine.py:answer --concurrency 8 --receipts r.jsonl".split()
    )
    assert (result.exit_code, "mine.py, line 2" in result.stderr) == (2, True)
    assert [step["task_id"] for step in verifenv.receipts.read("r.jsonl")] == ["0", "1", "2"]


@pytest.mark.parametrize(("policy", "interface"), [("random", "numeric"), ("baseline-analyst", "text")])
def test_scripts_resume_too(policy, interface):
    def run(**options):
        env = gym.wrappers.TimeLimit(make(LAB, interface, max_attempts=3), 2)
        return verifenv.run(policy, env, episodes=4, receipts="run.jsonl", **options)

    whole = run(resume=True)  # with nothing to resume, it starts
    for lines in range(len(read_jsonl("run.jsonl")), 0, -1):
        cut("run.jsonl", lines)
        assert run(resume=True) == whole


def test_the_latest_run_with_the_same_settings_is_the_one_resumed():
    runs = [
        verifenv.run("grounded", make(LAB), episodes=3, seed=seed, receipts="run.jsonl")
        for seed in (0, 1, 1, 2)
    ]
    cut("run-3.jsonl", 2)
    assert (
        verifenv.run("grounded", make(LAB), episodes=3, seed=1, receipts="run.jsonl", resume=True) == runs[2]
    )


def test_finished_runs_do_not_stand_in_the_way():
    def run(**options):
        return verifenv.run(unhurried, make(LAB), receipts="run.jsonl", **options)

    whole, _ = run(episodes=6), run(episodes=2)
    cut("run.jsonl", 4)
    assert run(episodes=6, resume=True) == whole
    assert run(episodes=6, seed=1, resume=True).receipts.endswith("run-3.jsonl")


def test_a_seeded_policy_that_cannot_recall_is_warned_of():
    verifenv.run("best-of-n", make(LAB), episodes=3, receipts="run.jsonl")
    cut("run.jsonl", 2)
    with pytest.warns(UserWarning, match="draws of its start over"):
        verifenv.run("best-of-n", make(LAB), episodes=3, receipts="run.jsonl", resume=True)


class Learner:
    def observe(self, reward):
        pass

    def __call__(self, observation):
        return "1"


@pytest.mark.parametrize(
    ("policy", "kept", "changes", "problem"),
    [
        (unhurried, 5, {"seed": 1}, "its seed is 0, not 1"),
        (unhurried, 5, {"env": {"hidden": "exact"}}, "its hidden_verifier.name is 'number', not 'exact'"),
        (unhurried, 5, {"env": {"tasks": SUMS[::-1]}}, "its options.tasks.sha256"),
        (unhurried, 5, {"episodes": 10}, "episode 0 was task 'sum-101'"),
        (unhurried, 5, {"episodes": 2}, "already holds 4 episodes"),
        (unhurried, 12, {"episodes": 20}, "is a finished run of 10"),
        (unhurried, 5, {"receipts": None}, "resume needs receipts"),
        (Learner(), 5, {}, "has no recall"),
    ],
)
def test_another_run_is_refused_and_left_as_it_is(policy, kept, changes, problem):
    verifenv.run(policy, make("Verifier-v0"), receipts="run.jsonl")
    cut("run.jsonl", kept)
    before, options = Path("run.jsonl").read_bytes(), {"receipts": "run.jsonl", "env": {}, **changes}
    with pytest.raises(InputError, match=problem):
        verifenv.run(policy, make("Verifier-v0", **options.pop("env")), resume=True, **options)
    assert Path("run.jsonl").read_bytes() == before


def test_edited_receipts_are_not_continued():
    verifenv.run(unhurried, make("Verifier-v0"), receipts="run.jsonl")
    cut("run.jsonl", 5)
    Path("run.jsonl").write_text(Path("run.jsonl").read_text().replace('"7103"', '"7104"', 1))
    with pytest.raises(verifenv.ReceiptError, match="line 2"):
        verifenv.run(unhurried, make("Verifier-v0"), receipts="run.jsonl", resume=True)
