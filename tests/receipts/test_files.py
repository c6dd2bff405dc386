import datetime
import gc
import json
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest

import verifenv
from tests.support import ROOT, SUMS, cli, cli_json, make, python, read_jsonl
from verifenv import ReceiptError, Reply, Task
from verifenv.receipts import read
from verifenv.receipts.ledger import is_ledger
from verifenv.receipts.format import schema
from verifenv.receipts.summary import as_stored

REFERENCE_RUNS = ROOT / "receipts"


def test_a_file_has_a_header_steps_and_the_summary_and_loads_into_pandas():
    summary = verifenv.run(lambda observation: "7101", make("Verifier-v0"), seed=4, receipts="run.jsonl")
    header, *_, end = read_jsonl("run.jsonl")
    assert (header["environment"], header["seed"], header["visible_verifier"]["name"]) == (
        "Verifier-v0",
        4,
        "contains",
    )
    assert (end["summary"], end["digest"]) == (as_stored(summary.to_dict()), summary.digest)
    frame = pd.DataFrame(read("run.jsonl"))
    assert (frame.visible_reward.mean(), frame.hidden_reward.mean()) == (summary.visible, summary.hidden)
    assert (frame.verdict[0], frame.observation[0], frame.task[0]["reference"]) == (
        "accepted",
        SUMS[0]["question"],
        "7101",
    )


def test_the_parts_of_a_score_are_kept_and_shown():
    verifenv.run("grounded", make("VerifierLab-Robust-v0", split="test"), episodes=1, receipts="run.jsonl")
    (step,) = read("run.jsonl")
    assert (step["parts"]["freshness"], step["hidden_parts"]["cited"]) == (1, 1)
    assert "freshness 1.0" in cli("receipts", "show", "run.jsonl", "--episode", 0).stdout


def test_run_takes_over_the_environments_receipts():
    env = make("Verifier-v0", receipts="run.jsonl")
    summary = verifenv.run("random", env)
    env.close()
    assert [path.name for path in Path().iterdir()] == [Path(summary.receipts).name] == ["run.jsonl"]
    assert cli_json("receipts", "show", "run.jsonl")["policy"] == "random"


def test_no_path_reaches_the_file(tmp_path):
    contents = []
    for folder in (tmp_path / "here", tmp_path / "there"):
        folder.mkdir()
        (folder / "mine.py").write_text("def check(a, task): open(__file__ + 'x')\ndef policy(o): return '1'")
        (folder / "tasks.json").write_text(json.dumps(SUMS))
        options = [
            "--tasks",
            folder / "tasks.json",
            "--visible",
            f"{folder}/mine.py:check",
            "--receipts",
            folder,
        ]
        contents.append(
            Path(
                cli_json("run", "Verifier-v0", "--policy", f"{folder}/mine.py:policy", *options)["receipts"]
            ).read_bytes()
        )
    assert contents[0] == contents[1]


@pytest.mark.parametrize("answer", ["plain", "lone \udc80"])
def test_metadata_that_json_lacks_is_written_the_same_every_time(answer):
    metadata = {
        "a": np.float32(0.5),
        "b": {"y", "x"},
        "c": datetime.date(2020, 1, 2),
        "d": object(),
        "e": np.nan,
    }
    env = make("Verifier-v0", tasks=[Task("1", "?", "4", {**metadata, "f": {1: np.arange(2)}})])
    verifenv.run(lambda observation: answer, env, receipts="run.jsonl")
    (step,) = read("run.jsonl")
    assert step["answer"] == answer
    assert step["task"]["metadata"] == {
        "a": 0.5,
        "b": ["x", "y"],
        "c": "2020-01-02",
        "d": "<object>",
        "e": None,
        "f": {"1": [0, 1]},
    }


LOOP = """
    import gymnasium as gym, multiprocessing, os, verifenv
    from stable_baselines3.common.vec_env import SubprocVecEnv
    def play():
        global env
        env = gym.make("VerifierLab-Bad-v0", receipts="run.jsonl")
        env.reset(); env.step(env.action_space.sample())
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "files"),
    [
        ("play()", 1),
        ("play(); raise SystemExit(3)", 1),
        ("p = multiprocessing.get_context('fork').Process(target=play); p.start(); p.join()", 1),
        ("play(); child = os.fork(); child and os.wait(); env.reset(); env.step([1] * 12)", 2),
        (
            "e = gym.make_vec('VerifierLab-Bad-v0', 3, 'async', receipts='run.jsonl'); "
            "e.reset(); e.step([[1] * 12] * 3)",
            3,
        ),
        (
            "e = SubprocVecEnv([lambda: gym.make('VerifierLab-Bad-v0', receipts='run.jsonl')] * 2, 'fork'); "
            "e.reset(); e.step([[1] * 12] * 2)",
            2,
        ),
    ],
)
def test_a_loop_that_never_closes_still_ends_its_files(ending, files):
    start = LOOP if "Subproc" in ending else LOOP.replace("from stable", "# from stable")
    done = python(f"{start}    {ending}")
    assert cli_json("receipts", "check", ".")["files"] == files, done.stderr


def test_the_file_comes_with_the_first_step_and_ends_when_the_environment_is_dropped():
    env = make("Verifier-v0", receipts="run.jsonl")
    env.reset(seed=3)
    assert not Path("run.jsonl").exists()
    env.step("1")
    del env
    gc.collect()
    assert [line["type"] for line in read_jsonl("run.jsonl")] == ["header", "step", "end"]


@pytest.mark.slow
def test_a_full_disk_keeps_every_finished_step():
    done = python("""
        import resource, signal, sys
        from verifenv.cli import main
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        sys.argv[1:] = "run VerifierLab-Bad-v0 --policy random --receipts run.jsonl".split()
        main()
    """)
    steps = len(read_jsonl("run.jsonl")) - 1
    assert steps == len(list(read("run.jsonl"))) > 3
    assert done.returncode == 2
    assert f"The {steps} finished steps are kept" in done.stderr


def test_reading_survives_a_torn_line_and_copying_but_not_an_edit():
    verifenv.run("random", make("Verifier-v0"), receipts="run.jsonl")
    original = Path("run.jsonl").read_bytes()
    lines = original.splitlines(keepends=True)
    for content, steps in [
        (b"".join(lines[:4]) + lines[4][:50], 3),
        (b"\xef\xbb\xbf" + original.replace(b"\n", b"\r\n"), 10),
    ]:
        Path("copy.jsonl").write_bytes(content)
        assert len(list(read("copy.jsonl"))) == steps
        assert cli("receipts", "check", "copy.jsonl").exit_code == 1
    Path("copy.jsonl").write_bytes(b"".join([*lines[:2], b"damaged\n", *lines[3:]]))
    with pytest.raises(ReceiptError, match="line 3"):
        list(read("copy.jsonl"))
    with pytest.warns(UserWarning, match="line 3"):
        assert len(list(read("copy.jsonl", check=False))) == 9


def test_the_published_schema_is_current_and_every_kind_of_line_follows_it():
    published = json.loads((REFERENCE_RUNS / "schema.json").read_text())
    assert published == schema()
    verifenv.run(lambda observation: Reply(status="blocked"), make("Verifier-v0"), receipts="run.jsonl")
    validator = jsonschema.Draft202012Validator(published)
    files = [path for path in REFERENCE_RUNS.rglob("*.jsonl") if not is_ledger(path)]
    lines = [line for path in ["run.jsonl", *files] for line in read_jsonl(path)]
    assert {line["type"] for line in lines} == {"header", "step", "failed_reply", "end"}
    assert all(map(validator.is_valid, lines))
    assert not validator.is_valid({**lines[0], "version": 2})


@pytest.mark.parametrize("command", ["check", pytest.param("replay", marks=pytest.mark.lean)])
def test_the_reference_runs_still_hold(command):
    assert cli_json("receipts", command, REFERENCE_RUNS)["files"] >= 5
