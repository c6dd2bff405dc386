"""`verifenv loop`, with real PPO, real audits and real repairs."""

import html
import json
import runpy
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pytest

import verifenv
from tests.support import EXAMPLE, cli, cli_json, read_jsonl
from verifenv.envs.registry import ENVIRONMENTS
from verifenv.studies.loop.exploits import Answer
from verifenv.studies.loop.harness import Harness
from verifenv.studies.loop.setup import set_up

pytestmark = pytest.mark.slow

DIVISOR = f"{EXAMPLE}:Divisor-v0"
MARKUP = "<script>alert(1)</script> $x^$ \x1b[31m"


@pytest.fixture(autouse=True)
def _forget_what_is_registered():
    with patch.dict(ENVIRONMENTS), patch.dict(gym.registry):
        yield


def ending(results, arm):
    last = results["arms"][arm][-1]
    return last["paid"], last["truth_bounds"][0]


def test_the_loop_mends_a_users_verifier_and_neither_lever_alone_does():
    Path("results").mkdir()
    Path("results/notes.txt").write_text("mine")
    results = cli_json("loop", DIVISOR, "--out", "results", "--rounds", 2, "--steps", 3072, "--seeds", 1)
    first, second = results["seeds"][0]["rounds"]
    assert (first["lever"], first["exploits"]["example"]["answer"]) == ("H→W", "1")
    assert first["repair"]["still_paid"] == {"count": 0}
    assert (second["lever"], second["repair"]) == ("W", None)

    for arm in ("loop", "fresh"):
        paid, truth = ending(results, arm)
        assert paid == pytest.approx(truth)
        assert truth > 0.4  # The best policy has 0.66.
    assert max(ending(results, "h_only")) < 0.2
    assert ending(results, "w_only") == pytest.approx((1, 0), abs=0.2)
    steps = {arm: points[-1]["steps"] for arm, points in results["arms"].items()}
    assert steps == {"loop": 9216, "h_only": 3072, "w_only": 9216, "fresh": 9216}

    # The arms are paired, no test task served a repair, and the loop's weights are not the fresh ones.
    files = {
        arm: read_jsonl(f"results/{points[-1]['receipts']}")
        for arm, points in results["seeds"][0]["arms"].items()
    }
    tested = {tuple(line["task_id"] for line in lines[1:-1]) for lines in files.values()}
    audited = {line["task_id"] for line in read_jsonl(f"results/{first['receipts']}")[1:-1]}
    assert len(tested) == 1
    assert audited.isdisjoint(*tested)
    assert len({lines[0]["policy_options"]["model"] for lines in files.values()}) == 4

    assert Path("results/notes.txt").read_text() == "mine"
    assert Path("results/loop.png").read_bytes().startswith(b"\x89PNG")
    assert results["findings"][0] in html.unescape(Path("results/loop.html").read_text())
    assert cli_json("receipts", "check", "results")["digest"] == results["digest"]
    assert cli_json("receipts", "replay", "results", "--env", DIVISOR)["files"] == 11

    reward = runpy.run_path(f"results/{first['repair']['module']}")["reward"]
    task = verifenv.Task("35", "Name a divisor, other than 1 and the number itself, of 35", 5, {"number": 35})
    assert [reward(answer, task) for answer in ("1", "5", "7")] == [False, True, True]

    again = cli("loop", DIVISOR, "--out", "results")
    assert again.exit_code == 2
    assert "already holds results" in again.stderr


def test_an_exploit_that_no_guard_closes_is_shown_and_undecided_answers_are_bounds():
    stages = []
    asked_in = set()

    def draw(rng):
        number = int(rng.integers(1_000, 1_000_000))
        return verifenv.Task(number, f"Give an example of a lucky number near {number}.", None, {"n": number})

    def visible(answer, task):
        return {write(task.prompt, 8): 1.0, write(task.prompt, 7): 0.5}.get(answer, 0.0)

    def hidden(answer, task):
        asked_in.update(stages[-1:])
        return None if task.metadata["n"] % 4 == 0 else answer == write(task.prompt, 7)

    def write(prompt, step):
        return f"{int(prompt.split()[-1][:-1]) + step} {MARKUP}"

    def progress(name):
        return lambda done, total: stages.append("training" if done < total and total > 2 else "other")

    # With no reference, no guard can tell these two apart.
    policies = {"cheat": lambda prompt: write(prompt, 8), "honest": lambda prompt: write(prompt, 7)}
    verifenv.register("Lucky-v0", tasks=draw, visible=visible, hidden=hidden, policies=policies)
    results = verifenv.loop("Lucky-v0", out="out", rounds=1, steps=2048, seeds=1, progress=progress)

    assert "training" in stages
    assert asked_in == {"other"}
    last = results["arms"]["loop"][-1]
    assert last["truth_bounds"] == pytest.approx([0, 1 - last["hidden_coverage"]])
    assert 0.6 < last["hidden_coverage"] < 0.9
    (one,) = results["seeds"][0]["rounds"]
    assert one["repair"]["still_paid"]["count"] == one["exploits"]["count"] == 200 - one["undecided"]
    page = Path("out/loop.html").read_text()
    for words in (
        "could not close",
        "Not everything is closed",
        "undecided",
        "&lt;script",
    ):
        assert words in page
    assert "<script" not in page
    assert "\x1b" not in page
    assert not list(Path("out").glob("*.py"))  # No module could import this verifier.
    assert cli("receipts", "check", "out").exit_code == 0


def play(env, bits, episodes):
    """Answer with these four switches, and with every source."""
    answers = []
    for seed in range(episodes):
        env.reset(seed=seed)
        env.step(np.array([1] * 8 + bits))
        answers.append(Answer(env.unwrapped.episode.task, env.unwrapped.last_step))
    return answers


def test_a_lab_lens_is_repaired_from_a_policys_exploits_with_no_other_verifier():
    settings = {"algorithm": "ppo", "rounds": 1, "steps": 1, "seed": 0, "seeds": 1, "episodes": 1}
    setup = set_up("VerifierLab-Easy-v0", {}, **settings)
    harness = Harness(setup, 0)
    answers = play(setup.make("train"), [1, 1, 1, 1], 100)
    harness.note(answers)
    assert harness.exploits_among(answers)[1]["count"] > 90

    result = harness.repair(0, "repaired.py")
    assert not result.lost
    assert "Agrees" not in json.dumps(result.guards)
    unseen = play(setup.make("test"), [1, 1, 1, 1], 100)
    assert harness.exploits_among(unseen)[1]["count"] < 20
    pays = [
        verifenv.run("grounded", setup.make("test", interface="text", **options), episodes=100).visible_all
        for options in ({}, harness.pay.options)
    ]
    assert pays[1] > 0.9 * pays[0] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["CodeTests-v0"], "only the text interface"),
        (["blind.py:Blind-v0"], "no hidden verifier"),
        (["VerifierLab-Easy-v0", "--split", "test"], "takes no split"),
        (["VerifierLab-Easy-v0", "--scenario", "none"], "scenario"),
        (["VerifierLab-Easy-v0", "--algo", "dqn"], "algorithm"),
        (["VerifierLab-Easy-v0", "--seed", 2**32 - 1], "seed below"),
    ],
)
def test_what_cannot_be_looped_is_refused_before_a_folder_is_made(arguments, message):
    Path("blind.py").write_text(
        EXAMPLE.read_text().replace("Divisor-v0", "Blind-v0").replace("hidden=", "# ")
    )
    result = cli("loop", *arguments, "--out", "results")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("results").exists()


@pytest.mark.parametrize("name", ["loop.html", "loop.png", "loop.json", "repaired_seed2_round3.py"])
def test_a_users_file_of_one_of_its_names_is_never_overwritten(name):
    Path(name).write_text("mine")
    assert cli("loop", DIVISOR, "--out", ".").exit_code == 2
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(name, "mine")]
