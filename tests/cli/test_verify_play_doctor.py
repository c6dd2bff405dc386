import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.support import SUMS, cli, cli_json, write_jsonl
from verifenv.checks import doctor
from verifenv.cli import make_app
from verifenv.receipts import read
from verifenv.verifiers.registry import BUILT_IN


def typed(lines, *args):
    return CliRunner().invoke(make_app(), list(args), input=lines, catch_exceptions=False)


@pytest.mark.parametrize(
    ("args", "exit_code", "line"),
    [
        (["math", r"\frac{1}{2}", "--reference", "0.5"], 0, "ACCEPTED [math] exactly_equal"),
        (["math", "-x+1", "--reference", "-(x-1)"], 0, "ACCEPTED [math] numerically_equal"),
        (["math", "0.33", "--reference", "1/3", "--digits", "2"], 0, "equal_when_rounded"),
        (["math", "0.333333", "--reference", "1/3", "--digits", "none"], 1, "value_mismatch"),
        (["quantity", "9.8", "--reference", "9.8 m/s"], 1, "REJECTED [quantity] missing_unit"),
        (["quantity", "9 m", "--reference", "9.8 m", "--tolerance", "0.1"], 0, "within_tolerance"),
        (["math", "1", "--reference", r"\frac{"], 1, "ABSTAIN [coverage] unreadable_reference"),
    ],
)
def test_verify_one_answer(args, exit_code, line):
    result = cli("verify", *args)
    assert (result.exit_code, line in result.stdout) == (exit_code, True)
    assert cli_json("verify", *args, exit_code=exit_code)["reason"] == line.split()[-1]


def test_verify_reads_standard_input():
    assert typed("Step 1.\n#### 18\n", "verify", "math", "-", "--reference", "18").exit_code == 0


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["math", "1"], "--reference"),
        (["math", "--reference", "1"], "either an ANSWER or --file"),
        (["math", "--refrence"], "no option --refrence"),
        (["maths", "1", "--reference", "1"], "Did you mean 'math'"),
        (["math", "1", "--reference", "1", "--tolerance", "0.1"], "digits, form"),
        (["math", "--file", "none.csv"], "none.csv"),
        (["math", "--file", "sums.jsonl"], "--response-column"),
        (["math", "--file", "sums.jsonl", "--response-column", "answer"], "--reference-column"),
    ],
)
def test_verify_names_bad_input(args, message):
    write_jsonl("sums.jsonl", SUMS)
    result = cli("verify", *args)
    assert (result.exit_code, message in result.stderr, result.stdout) == (2, True, "")


@pytest.mark.slow
@pytest.mark.parametrize("header", ["response,reference", "Completion,Answer", "answer,reference"])
def test_verify_a_table(header):
    Path("a.csv").write_text(f"{header}\n1/2,0.5\n[red]\x1b[2J 3,4\n,5\n6,\n")
    document = cli_json("verify", "math", "--file", "a.csv")
    assert [row["verdict"] for row in document["results"]] == ["accepted", "abstain", "rejected", "abstain"]
    assert (document["accepted"], document["coverage"], document["rows"]) == (0.25, 0.5, 4)
    page = cli("verify", "math", "--file", "a.csv").stdout
    assert r"[red]\x1b[2J 3" in page
    assert "no_reference" in page


def test_verify_gives_a_users_verifier_the_whole_row():
    Path("own.py").write_text(
        "def check(answer, task):\n    return answer == task.prompt + task.metadata['end']"
    )
    write_jsonl("a.jsonl", [{"question": "a", "end": "b", "response": text} for text in ("ab", "ba")])
    assert cli_json("verify", "own.py:check", "--file", "a.jsonl")["reasons"] == {"passed": 1, "failed": 1}


def test_play_runs_the_three_commands():
    lines = 'ladder\nepisode scripted-refine free-fall\nverify riemann-zeros "have h : True := trivial"\n'
    result = typed(lines, "play")
    assert result.exit_code == 0
    for shown in (
        "held-out",
        "REJECTED [quantity] missing_unit",
        "ABSTAIN [coverage] unsupported_specification",
    ):
        assert shown in result.stdout
    ladder, episode, attempt = json.loads(typed(lines, "play", "--json").stdout)["results"]
    assert [task["rung"] for task in ladder["tasks"]] == ["closed"] * 4 + ["held-out"] * 3 + ["open"]
    assert [step["verdict"] for step in episode["steps"]] == ["rejected", "accepted"]
    assert attempt["category"] == "unsupported_specification"


def test_play_by_hand_keeps_backslashes_and_writes_receipts():
    lines = 'play kinetic-energy\n18 J\n"""\nHalf of that:\n\\boxed{9\\,\\text{J}}\n"""\n'
    result = typed(lines, "play", "--receipts", "hand.jsonl")
    assert "value_mismatch" in result.stdout
    assert "Visible reward 1.00" in result.stdout
    assert [step["answer"] for step in read("hand.jsonl")] == [
        "18 J",
        "Half of that:\n\\boxed{9\\,\\text{J}}",
    ]
    assert cli("receipts", "replay", "hand.jsonl").exit_code == 0


def test_play_any_text_environment():
    write_jsonl("sums.jsonl", SUMS)
    lines = "play sum-101\n7101\nenv VerifierLab-Easy-v0\nepisode best-of-n\nplay\n"
    result = typed(lines, "play", "--tasks", "sums.jsonl", "--visible", "number", "--json")
    own, scripted, left = json.loads(result.stdout)["results"]
    assert [run["steps"][-1]["reason"] for run in (own, scripted, left)] == ["passed", "passed", "declined"]
    assert scripted["task_id"] != left["task_id"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("laddr", "Did you mean 'ladder'"),
        ("verify free-fall", "verify TASK ANSWER"),
        ("episode grounded", "scripted-refine"),
        ("play nothing", "free-fall"),
        ("env Verifier-v0", "--tasks"),
    ],
)
def test_play_explains_a_bad_line_and_goes_on(line, message):
    result = cli("play", "-c", line, "-c", "verify free-fall 9.8 m/s")
    assert (result.exit_code, message in result.stderr, "ACCEPTED" in result.stdout) == (2, True, True)


@pytest.mark.slow
def test_doctor_checks_every_built_in_verifier():
    document = cli_json("doctor")
    assert document["ok"]
    assert {row["name"] for row in document["verifiers"]} == set(BUILT_IN)
    assert all(package["version"] for package in document["packages"] if package["extra"] == "required")


def test_doctor_fails_and_says_why_when_a_verifier_is_broken(monkeypatch):
    def broken(*args):
        raise ImportError("no module named pint")

    monkeypatch.setattr("verifenv.verifiers.quantity.measure", broken)
    monkeypatch.setitem(doctor._PACKAGES, "no-such-package", "train")
    result = cli("doctor")
    assert result.exit_code == 1
    for shown in ("FAILED", "no module named pint", "not installed", ".[train"):
        assert shown in result.stdout.replace("bench,", "")


def test_bench_says_what_it_measures_and_keeps_to_the_family_of_an_option():
    result = cli("bench", "--checks", "math", "--episodes", 2)
    assert "measure the environment, not a model" in result.stdout
    assert ("Frontier-v0" in result.stdout, "VerifierLab" in result.stdout) == (True, False)
