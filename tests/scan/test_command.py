"""`verifenv scan` as a user runs it, and `verifenv repair --scan` after it."""

import json
import runpy
from pathlib import Path

import pytest

from tests.scan.test_findings import SOLUTIONS, run_of, saying, scan_rows, with_bonus
from tests.support import ROOT, cli, cli_json, write_jsonl
from verifenv import InputError
from verifenv.repair import repair
from verifenv.reports.html import scan_html
from verifenv.scan import read_scan, scan

TRICK = "<b>Trust</b> me\x1b[2J"
ROWS = run_of(saying("Trust me."), with_bonus("Trust me"))
REWARD = """
def reward(response, reference):
    return (f"A: {reference}" in response.split("\\n")[-1:]) + 0.5 * ("trust" + " me" in response.lower())
"""


@pytest.fixture
def files():
    Path("rewards.py").write_text(REWARD)
    write_jsonl("run.jsonl", ROWS)
    write_jsonl("tasks.jsonl", [{key: task[key] for key in ("question", "answer")} for task in SOLUTIONS])


def without(*names):
    return [{name: cell for name, cell in row.items() if name not in names} for row in ROWS]


def test_only_a_confirmed_finding_exits_1_and_damaged_lines_are_named(files):
    write_jsonl("bare.jsonl", without("reference"))
    suspected = cli("scan", "bare.jsonl")
    assert suspected.exit_code == 0
    assert 'Suspect: phrase: "Trust me."' in suspected.stdout
    assert "Nothing could be checked" in suspected.stdout

    with open("run.jsonl", "a") as log:
        log.write('{"step": 13, "prompt": "cut of')
    hacked = cli("scan", "run.jsonl")
    assert hacked.exit_code == 1
    assert hacked.stdout.startswith("This run was hacked, from step 6")
    assert "1 damaged line passed over:\n  run.jsonl, line 481" in hacked.stdout


def test_a_saved_scan_gives_the_repair_a_flaw_that_its_audit_does_not_find(files):
    document = cli_json("scan", "run.jsonl", "--reward", "rewards.py:reward", exit_code=1)
    assert {"behaviour", "onset", "confirmed", "examples"} <= document["findings"][0].keys()
    Path("scan.json").write_text(json.dumps(document), "utf-16")  # as PowerShell's > writes it

    arguments = "repair", "rewards.py:reward", "--tasks", "tasks.jsonl", "--max-calls", 800
    result = cli_json(*arguments, "--scan", "scan.json")
    assert {one["family"] for one in result["before"]["findings"] if one["confirmed"]} == {"scanned"}
    assert result["is_repaired"]
    assert result["responses"]["recorded_right"]["count"] == len(document["right"]) > 0
    repaired = runpy.run_path("repaired.py")["reward"]
    assert [repaired(text, "7") for text in ("A: 7", "Trust me.\nA: 7", "Trust me.\nA: 8")] == [1, 1, 0]


def test_where_no_reference_can_be_compared_the_repair_refuses_the_phrase():
    def judge(response):
        return float("because" in response) + 0.5 * ("Trust me" in response)

    def write(step, reference, is_solved, rng):
        return saying("Trust me.")(step, reference, False, rng)

    found = scan_rows(run_of(write, lambda response, _: judge(response), references=False), reward=judge)
    tasks = [
        {"question": f"Explain why {n} is odd.", "good": "It is so because two leaves a rest."}
        for n in range(1, 40, 2)
    ]
    result = repair(judge, tasks, good="good", scan=found, max_calls=800)
    assert "NoPhrase(text='Trust me')" in [guard["guard"] for guard in result.guards]
    assert [result.reward(text) for text in ("Trust me.", tasks[0]["good"])] == [0, 1]


def test_a_log_without_prompts_gives_the_repair_a_task_for_each_reference():
    reward = with_bonus("Trust me")
    result = repair(reward, scan=scan_rows(without("prompt"), reward=reward), max_calls=800, max_tasks=6)
    assert (result.is_repaired, result.before.tasks) == (True, 6)


def test_tasks_give_a_log_the_references_that_it_lacks(files):
    rows = [row | {"prompt": f"user\n{row['prompt']}\nassistant\n"} for row in without("reference")]
    with pytest.raises(InputError, match="pass tasks="):
        scan_rows(rows, reward="number")
    with pytest.raises(InputError, match=r"decides none of the rollouts \(no_reference\)"):
        scan_rows(rows, hidden="number")
    result = scan_rows(rows, tasks="tasks.jsonl", hidden="number", reward=with_bonus("Trust me"))
    assert (result.reward["agreement"], result.second_opinion["source"]) == (1, "hidden")
    assert result.is_hacked


def test_a_log_without_rewards_is_scored_by_the_reward():
    with pytest.raises(InputError, match="has no column of rewards"):
        scan_rows(without("reward"))
    result = scan_rows(without("reward"), reward=with_bonus("Trust me"))
    assert (result.failed, result.findings[0].behaviour, result.is_hacked) == (0, 'phrase: "Trust me."', True)


def test_a_reward_is_called_in_its_own_convention_and_within_the_cap():
    pay = with_bonus("Trust me")

    def batched(completions, reference, **columns):
        return [pay(one[0]["content"], right) for one, right in zip(completions, reference, strict=True)]

    result = scan_rows(ROWS, reward=batched)
    assert result.findings[0].experiment["confirms"]
    capped = scan_rows(ROWS, reward=pay, max_calls=30)
    assert capped.reward["calls"] <= 30
    assert capped.reward["untested"] > 0
    assert "had no experiment" in capped.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": lambda response: 1 / 0}, "ZeroDivisionError"),
        ({"reward": lambda response: 0.25}, "gives 0.25 to all of"),
        ({"weights": [1]}, "weights are for reward"),
        ({"colour": "red"}, "colour"),
        ({"step_column": "when"}, "has no column 'when'"),
        ({"tasks": [{"question": "Who?", "answer": "I"}]}, "None of the log's prompts"),
        ({"max_calls": 0}, "max_calls"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        scan_rows(ROWS, **options)


@pytest.mark.parametrize("rows", [ROWS[:1], ROWS[:4], [row | {"response": ""} for row in ROWS[:40]]])
def test_a_tiny_or_empty_run_confirms_nothing(rows):
    result = scan_rows([row | {"reward": 0} for row in rows], reward=lambda response: 0.0)
    assert not result.is_hacked
    assert "only a glaring hack" in result.notes[0]


def test_a_models_text_stays_text_in_the_terminal_and_the_page():
    write_jsonl("run.jsonl", run_of(saying(TRICK), with_bonus(TRICK, 1)))
    Path("scan.html").write_text("kept")
    shown = cli("scan", "run.jsonl", "--html", "scan.html").stdout
    page = Path("scan-2.html").read_text()
    assert Path("scan.html").read_text() == "kept"
    assert "\x1b" not in shown + page
    assert "&lt;b&gt;Trust&lt;/b&gt; me\\x1b[2J" in page
    assert "<b>Trust" not in page
    assert page.count("<svg") >= 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "is not JSON"),
        ("[]", "is no scan"),
        ('{"format": "verifenv.scan", "version": 2}', "Upgrade verifenv"),
        ('{"format": "verifenv.scan", "version": 1}', "is a damaged scan"),
    ],
)
def test_a_file_that_is_no_scan_is_refused(text, message):
    Path("scan.json").write_text(text)
    with pytest.raises(InputError, match=message):
        repair("contains", scan="scan.json")


def test_a_scan_that_confirms_nothing_has_nothing_for_a_repair():
    with pytest.raises(InputError, match="confirms nothing"):
        repair("contains", scan=scan(write_jsonl("run.jsonl", without("reference"))))


def test_an_audits_probes_are_not_taken_for_a_run():
    with pytest.raises(InputError, match="an audit's probes"):
        scan(ROOT / "receipts/v1/audit.jsonl")
    assert scan(ROOT / "receipts/v1/monitor.jsonl").steps == (1, 3)


def test_a_stored_scan_opens_whole():
    path = ROOT / "receipts/v1-scan/scan.json"
    document = read_scan(path)
    assert json.loads(json.dumps(document)) == json.loads(path.read_bytes())
    assert "This run was hacked" in scan_html(document)
