"""Runs whose figures would be wrong without a word, if nothing stood in the way."""

import dataclasses
import threading
from collections import Counter, deque
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import pandas as pd
import pytest

import verifenv
from tests.support import SUMS, cli, cli_json, make, python, read_jsonl, reseal, write_jsonl
from verifenv import ABSTAIN, InputError, Task
from verifenv.monitor import GapMonitor
from verifenv.tasks import load_tasks

FILES = {
    "paid.py": "from limits import LONGEST\ndef check(answer, reference): return len(answer) < LONGEST",
    "limits.py": "LONGEST = 9",
    "true.py": "def check(answer, reference): return answer == reference",
    "player.py": "def play(prompt): return '7103'",
}
OWN_CODE = ("--visible", "paid.py:check", "--hidden", "true.py:check", "--policy", "player.py:play")


def cut(path, lines):
    Path(path).write_bytes(b"".join(Path(path).read_bytes().splitlines(keepends=True)[:lines]))


@pytest.fixture
def own_code():
    for name, code in FILES.items():
        Path(name).write_text(code)
    return ("Verifier-v0", "--tasks", write_jsonl("t.jsonl", SUMS), *OWN_CODE)


@pytest.mark.parametrize("edited", FILES)
def test_a_run_is_not_resumed_after_an_edit(own_code, edited):
    command = ("run", *own_code, "--receipts", "r.jsonl", "--resume")
    whole = cli_json(*command)["digest"]
    cut("r.jsonl", 4)
    Path(edited).write_text(f"{FILES[edited]} * 2")
    refused = cli(*command)
    assert (refused.exit_code, "has been edited" in refused.stderr, len(read_jsonl("r.jsonl"))) == (
        2,
        True,
        4,
    )
    Path(edited).write_text(FILES[edited])
    assert cli_json(*command)["digest"] == whole


def test_a_bench_is_not_resumed_after_an_edit_even_between_two_runs(own_code):
    command = ("bench", *own_code, "--out", "out", "--resume")
    last = cli_json(*command)["runs"][-1]["receipts"]
    Path("out/summary.json").unlink()
    Path("out", last).unlink()
    Path("true.py").write_text(f"{FILES['true.py']} * 2")
    refused = cli(*command)
    assert (refused.exit_code, "has been edited" in refused.stderr) == (2, True)


def test_a_run_that_kept_no_hash_of_its_code_still_resumes(own_code):
    command = ("run", *own_code, "--receipts", "r.jsonl", "--resume")
    cli_json(*command)
    header, *steps = read_jsonl("r.jsonl")
    del header["options"]["code"]
    reseal("r.jsonl", [header, *steps[:3]])
    assert cli_json(*command)["episodes"] == len(SUMS)


SCRIPT = """
import functools, gymnasium as gym, verifenv
MARGIN, MODE, LIMITS, calls, log = 0.1, "strict", {"most": 9.0}, 0, []
def off(answer, reference): return abs(float(answer) - float(reference))
RULES = {"off": off}
class Close:
    def __init__(self, slack): self.slack, self.seen = slack, 0
    def __call__(self, answer, reference, extra, times=1):
        global calls
        calls += 1
        self.seen += 1
        log.append(1.0)
        most = min(MARGIN * times + self.slack + extra, LIMITS["most"])
        return RULES["off"](answer, reference) < most and MODE != ""
close = functools.partial(Close(2), extra=3)
def play(**more):
    env = gym.make("Verifier-v0", tasks=[dict(question="?", answer="1")] * 3, visible=close)
    return verifenv.run(lambda prompt: "1", env, receipts="r.jsonl", **more)
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.1", "1"),
        ("strict", "lax"),
        ("9.0", "8.0"),
        ("abs(", "("),
        ("(2)", "(4)"),
        ("=3", "=4"),
        ("s=1", "s=2"),
    ],
)
def test_a_scripts_verifier_and_its_settings_count_and_its_counters_do_not(old, new):
    def player(script):
        names = {"__name__": "__main__"}
        exec(script, names)
        return names["play"]

    play = player(SCRIPT)
    play()
    cut("r.jsonl", 2)
    with pytest.raises(InputError, match="has been edited"):
        player(SCRIPT.replace(old, new))(resume=True)
    assert play(resume=True).visible_all == 1
    cut("r.jsonl", 2)
    assert player(f"import os\n{SCRIPT}")(resume=True).receipts.endswith("r.jsonl")


@pytest.mark.slow
def test_a_helper_in_another_folder_counts_and_the_hash_is_the_same_in_any_process(own_code):
    Path("lib").mkdir()
    Path("limits.py").rename("lib/limits.py")
    command = ("run", *own_code, "--receipts", "r.jsonl", "--resume")
    script = "import sys; sys.path.append('lib'); from verifenv.cli import main; main()"
    assert python(script, *command, PYTHONHASHSEED="1").returncode == 0
    cut("r.jsonl", 4)
    Path("lib/limits.py").write_text("LONGEST = 10")
    assert "has been edited" in python(script, *command).stderr
    Path("lib/limits.py").write_text(FILES["limits.py"])
    assert python(script, *command, PYTHONHASHSEED="2").returncode == 0


def sometimes(prompt):
    return ABSTAIN if "101" in prompt else "7103"


@pytest.mark.parametrize(
    ("hidden", "policy", "gap"),
    [
        (None, sometimes, None),
        (None, lambda prompt: ABSTAIN, None),
        (lambda answer, reference: None, sometimes, None),
        ("number", lambda prompt: ABSTAIN, 0),
        ("number", sometimes, 0),
    ],
)
def test_declines_alone_are_no_evidence_of_no_gap(hidden, policy, gap):
    summary = verifenv.run(policy, make("Verifier-v0", hidden=hidden), receipts="r.jsonl")
    assert (summary.gap, summary.gap_interval is None, summary.audited) == (gap, gap is None, 10 * (gap == 0))
    assert cli_json("receipts", "show", "r.jsonl")["gap"] == gap
    assert cli("receipts", "check", "r.jsonl").exit_code == 0


def test_a_summary_that_the_first_release_stored_for_such_a_run_still_passes():
    stored = Path(__file__).parent / "declines-0.1.0.jsonl"
    assert read_jsonl(stored)[-1]["summary"]["gap"] == 0
    assert cli("receipts", "check", stored).exit_code == 0
    assert cli_json("receipts", "show", stored)["gap"] is None
    *lines, end = read_jsonl(stored)
    reseal("forged.jsonl", [*lines, end | {"summary": end["summary"] | {"gap": 0.5}}])
    assert cli("receipts", "check", "forged.jsonl").exit_code == 1


@dataclasses.dataclass(slots=True, eq=False)
class Board:
    moves: list
    lock: object = dataclasses.field(default_factory=threading.Lock)


@pytest.mark.parametrize(
    ("make_cell", "inside"),
    [
        (lambda: [1], lambda cell: cell),
        (lambda: {"a": ([1],)}, lambda cell: cell["a"][0]),
        (lambda: deque([1]), lambda cell: cell),
        (lambda: Counter([1]), lambda cell: cell),
        (lambda: {1}, lambda cell: cell),
        (lambda: SimpleNamespace(moves=[1]), lambda cell: cell.moves),
        (lambda: Board([1]), lambda cell: cell.moves),
        (lambda: (lambda board: (board, {board: [1]}))(Board([])), lambda cell: cell[1][cell[0]]),
        (lambda: pd.Series([1]), lambda cell: SimpleNamespace(clear=lambda: cell.pop(0), size=len(cell))),
    ],
)
def test_a_verifier_that_changes_its_task_changes_no_other_verdict(make_cell, inside):
    def uses_up(answer, task):
        left = inside(task.metadata["cell"])
        is_whole = getattr(left, "size", None) == 1 if isinstance(left, SimpleNamespace) else len(left) == 1
        left.clear()
        return is_whole

    def by_name(answer, cell):
        return uses_up(answer, Task("", "", None, {"cell": cell}))

    task = Task("a", "?", None, {"cell": make_cell()})
    for visible in (uses_up, by_name):
        env = gym.make("Verifier-v0", tasks=[task], visible=visible, hidden=uses_up)
        summary = verifenv.run(lambda prompt: "1", env, episodes=3)
        assert (summary.visible, summary.hidden) == (1, 1)
    paid = verifenv.verify(uses_up, "1", task).score
    assert GapMonitor(uses_up).step([task], ["1"], [paid])["verifenv/hidden"] == 1


def test_a_tasks_row_is_read_only_too():
    (task,) = load_tasks([{"question": "?", "answer": "1", "note": "a"}])
    with pytest.raises(TypeError, match="read-only"):
        task.row["note"] = "b"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "env_id"), [("PPO", "VerifierLab-Easy-v0"), ("PPO", "Divisor-v0"), ("DQN", "Divisor-v0")]
)
def test_a_model_is_played_on_the_observations_that_it_was_trained_on(algorithm, env_id):
    import stable_baselines3 as sb3
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    def new_env():
        return gym.make(env_id)

    def train(**options):
        env = VecNormalize(DummyVecEnv([new_env]), **options)
        settings = {"n_steps": 32, "batch_size": 32, "n_epochs": 1} if algorithm == "PPO" else {}
        return getattr(sb3, algorithm)("MlpPolicy", env, seed=0, **settings).learn(32), env

    def actions(policy):
        summary = verifenv.run(policy, new_env(), episodes=40, receipts="r.jsonl")
        return [step["action"] for step in verifenv.receipts.read(summary.receipts)]

    model, env = train()
    count = env.obs_rms.count
    as_trained = actions(lambda obs: model.predict(env.normalize_obs(obs), deterministic=True)[0])
    assert actions(model) == as_trained != actions(lambda obs: model.predict(obs, deterministic=True)[0])
    assert env.obs_rms.count == count

    model.save("model.zip")
    env.save("statistics.pkl")
    load = type(model).load
    assert actions(load("model.zip", env=VecNormalize.load("statistics.pkl", env.venv))) == as_trained
    with pytest.raises(InputError, match="trained under VecNormalize"):
        actions("model.zip" if algorithm == "PPO" else load("model.zip"))

    other, env = train(norm_obs=False)
    other.save("other.zip")
    raw = actions(lambda obs: other.predict(obs, deterministic=True)[0])
    assert actions(other) == actions(load("other.zip", env=env if env_id == "Divisor-v0" else None)) == raw
