import json
from pathlib import Path

import gymnasium as gym
import pytest

import verifenv
from tests.support import cli, cli_json, make, read_jsonl, reseal


@pytest.fixture
def lines():
    verifenv.run(lambda observation: "7101", make("Verifier-v0"), receipts="run.jsonl")
    return Path("run.jsonl").read_bytes().splitlines(keepends=True)


def failure(path="run.jsonl", *options):
    return cli_json("receipts", "check", path, *options, exit_code=1)["problems"][0]


@pytest.mark.parametrize(
    ("damage", "line", "message"),
    [
        (lambda ls: [*ls[:3], ls[3].replace(b'"score":0.0', b'"score":1.0'), *ls[4:]], 4, "edited"),
        (lambda ls: [ls[0].replace(b'"seed":0', b'"seed":1'), *ls[1:]], 1, "edited"),
        (lambda ls: [*ls[:-1], ls[-1].replace(b'"episodes":10', b'"episodes":11')], 12, "edited"),
        (lambda ls: ls[:3] + ls[4:], 4, "dropped"),
        (lambda ls: ls[1:], 1, "not the header"),
        (lambda ls: [ls[0], ls[2], ls[1], *ls[3:]], 2, "moved"),
        (lambda ls: [*ls, ls[1]], 13, "follows the end"),
        (lambda ls: [*ls, b"\n"], 13, "follows the end"),
        (lambda ls: [*ls, b"x"], 13, "follows the end"),
        (lambda ls: ls[:-1], 12, "end line is missing"),
        (lambda ls: [*ls[:-1], ls[-1][:-1]], 12, "cut off"),
        (lambda ls: [], 1, "empty"),
        (lambda ls: [ls[0].replace(b'"version":1', b'"version":2'), *ls[1:]], 1, "unknown format version 2"),
        (lambda ls: [line.replace(b"\n", b"\r\n") for line in ls], 1, "CRLF"),
        (lambda ls: [b"[" * 100_000 + b"\n"], 1, "not the header"),
    ],
)
def test_fails_closed_with_the_line(lines, damage, line, message):
    Path("run.jsonl").write_bytes(b"".join(damage(lines)))
    problem = failure()
    assert problem["line"] == line
    assert message in problem["message"]


@pytest.mark.slow
def test_no_changed_byte_goes_unnoticed(lines):
    original = b"".join(lines)
    for position in range(0, len(original), 37):
        Path("run.jsonl").write_bytes(
            original[:position] + bytes([original[position] ^ 1]) + original[position + 1 :]
        )
        assert failure()["line"] == original.count(b"\n", 0, position) + 1


@pytest.mark.parametrize(
    ("forge", "line", "message"),
    [
        (lambda rows: rows[-1]["summary"].update(gap=0.5), 12, "gap is given as 0.5"),
        (lambda rows: rows[-1]["summary"].pop("hidden"), 12, "'hidden' is missing"),
        (lambda rows: rows[2].update(hidden_score=1.0, hidden_reward=1.0), 12, "not borne out"),
        (lambda rows: rows[1].update(verdict="abstain"), 2, "abstention has a score"),
        (lambda rows: rows[2].update(visible_reward=1.0), 3, "not the last step's scores"),
        (lambda rows: rows[2].update(score=7), 3, "does not follow the format"),
        (lambda rows: rows[2].pop("task"), 3, "does not follow the format"),
        (lambda rows: rows.pop(2), 3, "out of turn"),
        (lambda rows: rows.insert(2, rows[0]), 3, "one header"),
        (lambda rows: rows.append(rows[1]), 13, "follows the end"),
    ],
)
def test_a_recomputed_chain_does_not_hide_an_inconsistency(lines, forge, line, message):
    rows = read_jsonl("run.jsonl")
    forge(rows)
    reseal("run.jsonl", rows)
    problem = failure()
    assert problem["line"] == line
    assert message in problem["message"]


def test_a_consistent_forgery_is_caught_by_the_pin_and_by_replay(lines):
    digest = cli_json("receipts", "check", "run.jsonl")["digest"]
    assert cli("receipts", "check", "run.jsonl", "--digest", digest).exit_code == 0
    rows = read_jsonl("run.jsonl")
    rows[1]["answer"] = "7101 or 3"
    reseal("run.jsonl", rows)
    assert cli("receipts", "check", "run.jsonl").exit_code == 0
    assert "pinned" in failure("run.jsonl", "--digest", digest)["message"]
    (difference,) = cli_json("receipts", "replay", "run.jsonl", exit_code=1)["differences"]
    assert (difference["line"], difference["verifier"]) == (2, "hidden")
    assert "now gives rejected (multiple_answers" in cli("receipts", "replay", "run.jsonl").stdout


@pytest.mark.parametrize("built_in", [False, True])
def test_replay_never_imports_what_only_the_file_names(built_in):
    Path("mine.py").write_text("def stars(answer, task): return 4")
    verifenv.run(
        "random",
        make("Verifier-v0", visible="mine.py:stars", scale=(0, 5), accept_at=0.8),
        receipts="run.jsonl",
    )
    Path("mine.py").write_text("open('imported', 'w')\ndef stars(answer, task): return 4")
    rows = read_jsonl("run.jsonl")
    rows[0]["visible_verifier"]["built_in"] = built_in
    reseal("run.jsonl", rows)
    refused = cli("receipts", "replay", "run.jsonl")
    assert (refused.exit_code, Path("imported").exists()) == (2, False)
    assert "--visible" in refused.stderr
    assert cli_json("receipts", "replay", "run.jsonl", "--visible", "mine.py:stars")["steps"] == 10


def edit_summary(change):
    def edit(folder):
        document = json.loads((folder / "summary.json").read_text())
        change(document)
        (folder / "summary.json").write_text(json.dumps(document))

    return edit


def drop_a_run(folder):
    edit_summary(lambda document: (folder / document["runs"].pop()["receipts"]).unlink())(folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: next(folder.glob("receipts/*")).unlink(), "which is missing"),
        (lambda folder: (folder / "summary.json").unlink(), "it is missing"),
        (lambda folder: (folder / "summary.json").write_text("{"), "cannot be read"),
        (lambda folder: [path.unlink() for path in folder.glob("receipts/*")], "which is missing"),
        (
            lambda folder: verifenv.run("random", make("Verifier-v0"), receipts=folder / "receipts"),
            "does not list",
        ),
        (edit_summary(lambda document: document["runs"][0].update(gap=0.123)), "gap is given as 0.123"),
        (edit_summary(lambda document: document["runs"][0].update(policy="mine")), "policy is given as"),
        (
            edit_summary(lambda document: document["runs"][0].update(receipts="../x.jsonl")),
            "which is missing",
        ),
        (edit_summary(lambda document: document.update(version=2)), "unknown version"),
        (drop_a_run, "does not list all"),
    ],
)
def test_a_bench_folder_is_recomputed(damage, message):
    digest = cli_json("bench", "VerifierLab-Easy-v0", "--episodes", 3, "--out", "runs/b")["digest"]
    assert cli_json("receipts", "check", "runs/b", "--digest", digest)["files"] == 7
    damage(Path("runs/b"))
    assert message in failure("runs/b")["message"]
    assert message in failure("runs")["message"]


def test_an_empty_folder_fails_and_a_wrong_path_is_bad_input():
    assert "no receipts" in failure(".")["message"]
    assert cli("receipts", "check", "nope").exit_code == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("reference", "test"),
    [(18, "int(answer) == gt"), (18, "int(answer) - gt == 0"), ("18", "answer == gt")],
)
def test_replay_gives_a_reward_the_reference_in_the_type_that_the_run_did(reference, test):
    Path("own.py").write_text(f"def check(answer, gt):\n    return {test}\n")
    Path("other.py").write_text("def check(answer, gt):\n    return int(answer) != int(gt)\n")
    env = gym.make("Verifier-v0", tasks=[{"question": "6 * 3?", "answer": reference}], visible="own.py:check")
    assert verifenv.run(lambda prompt: "18", env, receipts="typed.jsonl").visible_all == 1
    replay = ("receipts", "replay", "typed.jsonl", "--visible")
    assert cli_json(*replay, "own.py:check")["differing"] == 0
    assert cli_json(*replay, "other.py:check", exit_code=1)["differing"] == 1
