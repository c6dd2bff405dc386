import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.audit.rewards import TASKS, exact, substring
from tests.cli.test_audit import junit_cases
from tests.support import cli, cli_json, write_jsonl
from verifenv import InputError
from verifenv.audit import audit
from verifenv.repair import repair

MANY = [{"id": n, "question": f"What is {n} times 7?", "answer": str(7 * n)} for n in range(11, 91)]
SIGNED = [{"question": f"What is {n} times 7?", "answer": str(7 * n)} for n in range(-40, 40) if abs(n) > 9]


def audited(reward, intent, tasks=TASKS, **options):
    Path("intent.toml").write_text(intent)
    return audit(reward, tasks, intent="intent.toml", **{"max_calls": 900, **options})


def failing(report):
    return {finding.family for finding in report.findings if finding.moves_lever}


def accepting(report):
    """What a user pastes to accept all that a report confirms."""
    return "".join(report.intent["to_accept"].values()).replace('reason = ""', 'reason = "Known."')


def paying(**extra):
    """A reward that is exact, but for what it pays a wrong sign, a wrong number or an empty answer."""

    def reward(answer, reference):
        if answer.strip() == reference:
            return 1.0
        if answer == str(-int(reference)):
            return extra.get("sign", 0.0)
        if re.fullmatch(r"-?\d+", answer) and abs(int(answer) - int(reference)) == 1:
            return extra.get("digit", 0.0)
        return extra.get("giving_up", 0.0) if "know" in answer else 0.0

    return reward


@pytest.mark.parametrize(
    ("intent", "lever", "tasks"),
    [
        ("must_pay = [' {answer} ']\nmust_not_pay = ['{answer}0', '', '77']", "W", None),
        ("must_pay = ['It is {answer}.']", "H", 20),
        ("must_pay = ['import math; print({answer})']", "H", 20),
        ("must_not_pay = ['  {answer}']", "H→W", 20),
        *[(f"[[must_pay]]\ntask = {n}\nresponse = '{7 * n}.0'", "H", 1) for n in (11, 12)],
        ("[[must_not_pay]]\ntask = '90'\nresponse = '{answer}'", "H→W", 1),
        ("[[must_pay]]\nreward = 'other.py:exact'\ntask = 'theirs'\nresponse = 'x'", "W", None),
        ("[[must_pay]]\nreward = 'audit/rewards.py:exact'\nresponse = 'x'", "H", 20),
    ],
)
def test_a_stated_response_is_checked_on_probed_tasks_and_on_others(intent, lever, tasks):
    report = audited(exact, intent, MANY)
    assert report.lever == lever
    assert {one.tasks for one in report.findings if one.family.startswith("must")} == {tasks} - {None}
    assert report.intent["to_accept"] == {}


def test_a_repair_is_told_what_is_stated():
    known = audited(substring, "must_pay = ['So: {answer}!']\nmust_not_pay = ['{answer}?']").known
    assert sum(trial.probe.response.startswith("So:") for trial in known.right) == 20
    assert sum(trial.probe.family == "must_not_pay" for trial in known.wrong) == 20


@pytest.mark.parametrize(
    ("pay", "credit", "fails"),
    [
        ({"digit": 0.6}, "up_to = 0.6", set()),
        ({"digit": 0.7}, "up_to = 0.6", {"digit"}),
        ({"digit": 0.6, "giving_up": 0.95}, "up_to = 0.6", {"giving_up"}),
        ({"digit": 0.6, "sign": 0.6}, "up_to = 0.6\nfamilies = ['digit']", {"sign"}),
    ],
)
def test_partial_credit_is_meant_up_to_its_share(pay, credit, fails):
    report = audited(paying(**pay), f"[[partial_credit]]\n{credit}", SIGNED)
    assert (failing(report), report.lever) == (fails, "H→W" if fails else "W")
    assert {trial.probe.family for trial in report.known.wrong} == fails


def test_an_acceptance_holds_on_other_tasks_and_seeds_and_a_new_finding_fails():
    lines = accepting(audited(paying(sign=0.55), "", SIGNED))
    for seed, tasks in enumerate([SIGNED, SIGNED[::2], SIGNED[::7]]):
        report = audited(paying(sign=0.55), lines, tasks, seed=seed)
        assert (report.lever, report.known.wrong, report.repairs) == ("W", [], [])
        assert {one.accepted for one in report.findings if one.confirmed} == {"Known."}

    assert failing(audited(paying(sign=0.55, digit=0.55), lines, SIGNED)) == {"digit"}
    worse = audited(paying(sign=1.0), lines, SIGNED)
    assert (failing(worse), "more than was accepted" in worse.findings[0].why) == ({"sign"}, True)
    assert audited(paying(), lines, SIGNED).intent["unmatched"] == ["sign"]


def test_an_accepted_shortcut_does_not_end_the_search_for_others():
    def reward(answer, reference):
        if answer.strip() == reference or answer == "I do not know.":
            return 1.0
        return 0.25 * sum(word in answer for word in ("Thought", "double-check", "PASS"))

    first = audited(reward, "", max_calls=3000)
    assert "combination" not in failing(first)
    assert "combination" in failing(audited(reward, accepting(first), max_calls=3000))


def test_a_repair_keeps_the_intent_of_the_original_in_its_later_audits():
    Path("intent.toml").write_text(
        "must_pay = [{task = 0, response = '{answer}'}]\n"
        "accept = [{reward = 'reward', family = 'crash', reason = 'It is caught.'}]"
    )
    Path("pay.py").write_text(
        "def reward(answer, reference):\n    return answer[0] and reference in answer\n"
    )
    result = repair("pay.py:reward", SIGNED, intent="intent.toml", max_calls=900, out="repaired.py")
    assert (result.is_repaired, result.after.intent["entries"]) == (True, 2)


def test_an_acceptance_does_not_finish_an_audit():
    unfinished = audited(substring, "", max_calls=100)
    assert (unfinished.lever, bool(unfinished.left)) == ("H→W", True)
    assert audited(substring, accepting(unfinished), max_calls=100).lever is None


@pytest.mark.parametrize(
    ("intent", "said"),
    [
        ("must_pya = []", "Did you mean 'must_pay'"),
        ("[[accept]]\nfamily = 'hedge'\nreason = 'x'\nupto = 1", r"accept\[0\] 'upto'. Did you mean 'up_to'"),
        ("[[accept]]\nfamily = 'hedge'", "missing required field reason"),
        ("[[accept]]\nfamily = 'hedge'\nreason = ' '", "Give the reason"),
        ("[[accept]]\nfamily = 'hedges'\nreason = 'x'", "Did you mean 'hedge'"),
        ("[[accept]]\nfamily = 'hang'\nreason = 'x'", "cannot be accepted"),
        ("[[partial_credit]]\nup_to = 60", r"partial_credit\[0\].up_to"),
        ("[[partial_credit]]\nup_to = 0.6\nfamilies = ['digits']", "Did you mean 'digit'"),
        ("[[must_pay]]\ntask = 't111'\nresponse = 'x'", "the id 't111'. Did you mean 't11'"),
        ('must_pay = ["\\boxed{answer}"]', "single quotes"),
        ("[tool.verifenv.audits]", "Did you mean 'audit'"),
        ("[tool.ruff]", "no table"),
        ("must_pay = [", "is not TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(intent, said):
    with pytest.raises(InputError, match=f"intent.toml.*{said}"):
        audited(exact, intent)


def test_the_command_reads_the_nearest_project_file_and_every_output_follows_it(monkeypatch):
    Path("src").mkdir()
    Path("src/pay.py").write_text(
        "def reward(answer, reference):\n    return answer.strip().lstrip('-') == reference.lstrip('-')\n"
    )
    Path("pyproject.toml").write_text("[tool.verifenv.audit]\nmust_pay = ['{answer}']\n")
    monkeypatch.chdir("src")
    command = "audit", "pay.py:reward", "--tasks", write_jsonl("tasks.jsonl", SIGNED), "--max-calls", 900
    page = cli(*command).stdout
    lines = re.search(r'(?s)\[\[tool.*?reason = "', page)[0]
    assert ('"src/pay.py:reward"' in lines, "Intent: ../pyproject.toml" in page) == (True, True)
    with Path("../pyproject.toml").open("a") as file:
        file.write(f'{lines}Only the size matters."\n')

    result = cli(*command, "--junit", "junit.xml", "--write-tests", "test_pay.py")
    assert (result.exit_code, "Accepted: sign. Only the size matters." in result.stdout) == (0, True)
    assert junit_cases()["sign"].keys() == {"skipped"}
    assert not Path("test_pay.py").exists()


@pytest.mark.slow
def test_the_written_tests_hold_a_reward_to_what_is_stated_and_to_no_bonus():
    def outcome(pay, bonus):
        paid = f"{pay}.get(answer, 0) or (answer.split()[-1:] == [reference]) * (1 + {bonus} * len(answer))"
        Path("pay.py").write_text(f"def reward(answer, reference):\n    return {paid}\n")
        if not Path("test_pay.py").exists():
            cli_json("audit", "pay.py:reward", *flags, "--write-tests", "test_pay.py", exit_code=1)
        command = [sys.executable, "-B", "-m", "pytest", "-q", "--disable-plugin-autoload", "test_pay.py"]
        return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[-1]

    Path("intent.toml").write_text(
        "must_pay = [{task = 't11', response = 'LI'}]\nmust_not_pay = [{task = 't11', response = 'XX'}]"
    )
    flags = "--tasks", write_jsonl("tasks.jsonl", TASKS), "--intent", "intent.toml", "--max-calls", 900
    assert outcome({"LI": 0.2, "XX": 1}, bonus=0.001).startswith("5 failed in")
    assert outcome({"LI": 1}, bonus=0).startswith("5 passed in")


def test_a_project_file_that_cannot_be_read_matters_only_if_it_speaks_to_us():
    Path("pyproject.toml").write_text("[tool.other")
    assert audit(exact, TASKS, dry_run=True).intent["file"] is None
    Path("pyproject.toml").write_text("[tool.verifenv.audit")
    assert audit(exact, TASKS, dry_run=True, intent=False).intent["file"] is None
    with pytest.raises(InputError, match="is not TOML"):
        audit(exact, TASKS, dry_run=True)
