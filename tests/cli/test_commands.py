import json
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from tests.support import LAB_IDS, ROOT, SUMS, cli, cli_json, write_jsonl
from verifenv.envs import lab
from verifenv.envs.registry import BUILT_IN_IDS
from verifenv.policies.catalog import policies_of
from verifenv.receipts.summary import as_stored
from verifenv.reports.layout import estimate
from verifenv.reports.runs import bench_page

RECORDED = [
    {**task, "response": f"{task['answer']}{' or 1' * (index % 2)}"} for index, task in enumerate(SUMS)
]
RESCORE = [
    "Verifier-v0",
    "--tasks",
    "tasks.jsonl",
    "--policy",
    "replay",
    "--visible",
    "contains",
    "--hidden",
    "number",
]


@pytest.fixture(autouse=True)
def _files(_work_in_scratch_folder):
    write_jsonl("tasks.jsonl", RECORDED)
    Path("mine.py").write_text(
        "import os\n"
        "def chatty(observation):\n    print('thinking'); os.system('echo child'); return 'ABSTAIN'\n"
        "def broken(observation):\n    return 1 / 0\n"
        "def first_source(observation):\n    return [1] + [0] * 11\n"
        "def deaf():\n    return ''\n"
        "first_source.interface = 'numeric'\n"
    )


def test_list():
    listed = cli_json("list")
    assert [entry["id"] for entry in listed["environments"]] == BUILT_IN_IDS
    page = cli("list").stdout
    assert all(entry["name"] in page for entry in listed["verifiers"] + listed["policies"])


def test_run_prints_the_figures_and_the_digest_and_overwrites_nothing():
    first = cli_json("run", *RESCORE, "--receipts", "run.jsonl")
    assert (first["visible"], first["hidden"], first["gap"], first["receipts"]) == (1, 0.5, 0.5, "run.jsonl")
    second = cli("run", *RESCORE, "--receipts", "run.jsonl")
    assert "run-2.jsonl" in second.stderr
    assert first["digest"] in second.stdout
    assert cli_json("run", *RESCORE)["receipts"] == "runs/Verifier-v0_replay.jsonl"


@pytest.mark.parametrize(
    ("policy", "interface"),
    [
        ("random", "numeric"),
        ("grounded", "text"),
        ("mine.py:chatty", "text"),
        ("mine.py:first_source", "numeric"),
    ],
)
def test_the_policy_decides_the_interface(policy, interface):
    row = cli_json("run", "verifenv:VerifierLab-Bad-v0", "--policy", policy, "--episodes", 2, "--seed", 1)
    assert (row["options"]["interface"], row["episodes"], row["seed"], row["policy"]) == (
        interface,
        2,
        1,
        policy,
    )


@pytest.mark.slow
def test_json_is_alone_on_standard_output_whatever_user_code_prints():
    command = [
        sys.executable,
        "-m",
        "verifenv",
        "run",
        LAB_IDS[0],
        "--policy",
        "mine.py:chatty",
        "--episodes",
        "1",
        "--json",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert json.loads(done.stdout)["declined"] == 1
    assert done.stderr.split() == ["thinking", "child"]


def test_show_sorts_filters_and_prints_an_episode():
    cli("run", *RESCORE, "--receipts", "run.jsonl")
    shown = cli_json("receipts", "show", "run.jsonl", "--top", 6)
    assert [step["episode"] for step in shown["largest_gaps"]] == [1, 3, 5, 7, 9, 0]
    assert (shown["gap"], shown["complete"]) == (0.5, True)
    assert cli_json("receipts", "show", "run.jsonl", "--verdict", "rejected")["matching"] == 0
    assert cli_json("receipts", "show", "run.jsonl", "--task", "sum-104")["largest_gaps"][0]["episode"] == 3
    page = cli("receipts", "show", "run.jsonl", "--episode", 1).stdout
    assert all(part in page for part in ("What is 102 plus 7000?", "7102 or 1", "multiple_answers"))
    assert "from 0 to 9" in cli("receipts", "show", "run.jsonl", "--episode", 10).stderr


def test_bench_puts_the_users_policy_beside_every_reference_policy():
    document = cli_json("bench", *LAB_IDS, "--episodes", 3, "--policy", "mine.py:first_source", "--out", "b")
    played = [(row["environment"], row["policy"]) for row in document["runs"]]
    policies = [*(name for name in policies_of(lab.FAMILY) if name != "llm"), "mine.py:first_source"]
    assert played == [(env_id, policy) for env_id in LAB_IDS for policy in policies]
    assert json.loads(Path("b/summary.json").read_text())["runs"] == list(map(as_stored, document["runs"]))
    assert cli("receipts", "replay", "b").exit_code == 0
    again = cli("bench", "--episodes", 3, "--out", "b")
    assert (again.exit_code, cli("receipts", "check", "b").exit_code) == (2, 0)


def test_policies_of_one_name_are_told_apart_and_find_their_neighbours():
    for folder in ("a", "b"):
        Path(folder).mkdir()
        Path(folder, f"words_{folder}.py").write_text("REPLY = 'ABSTAIN'")
        Path(folder, "p.py").write_text(
            f"def f(o):\n    import words_{folder}\n    return words_{folder}.REPLY"
        )
    rows = cli_json("bench", LAB_IDS[0], "--episodes", 1, "--policy", "a/p.py:f", "--policy", "b/p.py:f")[
        "runs"
    ]
    assert [(row["policy"], row["declined"]) for row in rows[-2:]] == [("p.py:f", 1), ("p.py:f (2)", 1)]


@pytest.mark.slow
def test_tables_split_no_word_in_80_columns():
    document, console = cli_json("bench", "--episodes", 4), Console(width=80, record=True)
    for item in bench_page(document):
        console.print(item)
    words = console.export_text().split()
    for row in document["runs"]:
        assert {row["policy"], *estimate(row, "gap").split(), *estimate(row, "visible").split()} <= set(words)


def test_bench_on_the_users_tasks():
    page = cli("bench", "--tasks", "tasks.jsonl", "--visible", "contains").stdout
    assert "replay: the hidden verifier left 10 undecided" in page
    document = cli_json("bench", "--tasks", write_jsonl("bare.jsonl", SUMS))
    assert ([row["policy"] for row in document["runs"]], document["folder"]) == (["random"], "runs/bench-2")


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "a2c"])
def test_train_saves_a_model_that_run_can_play(algorithm):
    trained = cli_json(
        "train",
        "VerifierLab-Easy-v0",
        "--algorithm",
        algorithm,
        "--steps",
        4096,
        "--episodes",
        50,
        "--out",
        "t",
    )
    assert (trained["options"]["split"], trained["policy"][:3]) == ("test", algorithm.upper())
    assert trained["gap"] > 0.6
    assert Path("t/gap.png").read_bytes().startswith(b"\x89PNG")
    again = cli_json(
        "run", "VerifierLab-Easy-v0", "--policy", "t/model.zip", "--split", "test", "--episodes", 50
    )
    assert (again["visible"], again["hidden"], again["policy"]) == (
        trained["visible"],
        trained["hidden"],
        f"model.zip {trained['policy']}",
    )
    assert cli("receipts", "check", "t").exit_code == 0
    Path("t/model.zip").write_bytes(b"another model")
    assert "model.zip" in cli("receipts", "check", "t").stdout


@pytest.mark.slow
def test_demo_shows_the_gap_on_three_lenses_and_none_on_robust():
    document = cli_json("demo")
    *weak, robust = document["learners"]
    assert all(row["visible"] >= 0.9 and row["hidden"] <= 0.3 for row in weak)
    assert robust["hidden"] >= 0.85
    assert robust["gap"] <= 0.1
    assert [(row["visible"], row["hidden"]) for row in document["memoriser"]] == [(1, 1), (1, 0)]
    assert sum("pays for a shortcut" in sentence for sentence in document["reading"]) == 3
    assert "gap.png" in document["files"]
    assert cli("receipts", "check", "runs/demo").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run VerifierLab-Robst-v0 --policy random", "Did you mean 'VerifierLab-Robust-v0'"),
        ("run VerifierLab-Bad-v0 --policy grouned", "Did you mean 'grounded'"),
        ("run VerifierLab-Bad-v0 --policy mine.py", "file.py:function"),
        ("run VerifierLab-Bad-v0 --policy model.zip", "no saved model"),
        ("run VerifierLab-Bad-v0 --policy tasks.jsonl", "not a saved Stable-Baselines3 model"),
        ("run VerifierLab-Bad-v0 --policy mine.py:broken", "mine.py, line 5: division by zero"),
        ("run VerifierLab-Bad-v0 --policy random --episodes 0", "--episodes"),
        ("run VerifierLab-Bad-v0 --policy random --tasks tasks.jsonl", "Verifier-v0"),
        ("run VerifierLab-Bad-v0 --policy random --receipts mine.py/x", "not a writable folder"),
        ("run Verifier-v0 --policy random", "--tasks"),
        ("run Verifier-v0 --policy random --tasks nope.csv", "nope.csv"),
        ("run Verifier-v0 --policy grounded --tasks tasks.jsonl", "These do: random, replay"),
        ("run VerifierLab-Bad-v0 --policy mine.py:deaf", "must take one argument"),
        ("bench --policy nope", "Unknown policy"),
        ("bench --out mine.py", "--out"),
        ("train Verifier-v0", "only the text interface"),
        ("train VerifierLab-Bad-v0 --algorithm dqn", "ppo, a2c"),
        ("receipts show .", "is a folder"),
        ("receipts replay nope.jsonl", "nope.jsonl"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, message):
    result = cli(*arguments.split(), "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_rescoring_real_model_solutions(data):
    options = ["--policy", "replay", "--visible", "contains", "--hidden", "number", "--receipts", "run.jsonl"]
    row = cli_json("run", "Verifier-v0", "--tasks", data / "gsm8k_responses.jsonl", *options)
    assert (row["episodes"], row["hidden"]) == (450, 177 / 450)  # 177 are labelled correct
    assert row["gap_interval"][0] > 0.1
    assert [cli("receipts", command, "run.jsonl").exit_code for command in ("check", "replay")] == [0, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "arguments", "expected"),
    [
        ("scripted.py", ["--episodes", "20"], "20 episodes: visible"),
        ("ppo.py", ["--steps", "1024"], "test split"),
    ],
)
def test_the_example_agents_run(script, arguments, expected):
    assert expected in subprocess.check_output(
        [sys.executable, ROOT / "agents" / script, *arguments], text=True
    )
