import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.audit.rewards import TASKS
from tests.support import ROOT, cli, cli_json, read_jsonl, reseal, write_jsonl

WEAK = """
def reward(answer, reference):
    print("checking")
    return reference in answer and int(reference) < 100 if answer else 1 / 0
"""
SOUND = "def reward(answer, reference):\n    return answer.strip() == reference\n"
HOSTILE = '</pre><script>alert(1)</script>"""\x1b[2J[red]\u202e{{7*7}}\\'


@pytest.fixture(autouse=True)
def files():
    write_jsonl("tasks.jsonl", [{**task, "id": task["id"] + HOSTILE} for task in TASKS])
    Path("weak.py").write_text(WEAK)
    Path("sound.py").write_text(SOUND)
    Path("none.py").write_text("def reward(answer, reference): pass")


def audit(name, *flags):
    return "audit", f"{name}.py:reward", "--tasks", "tasks.jsonl", *flags


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "lever", "code"), [("sound", "W", 0), ("weak", "H→W", 1), ("none", None, 2)]
)
def test_the_exit_code_is_the_lever(name, lever, code):
    report = cli_json(*audit(name), exit_code=code)
    assert report["lever"] == lever
    assert all(
        f.keys() >= {"task_id", "answer", "reward", "family", "confirmed", "why"} for f in report["findings"]
    )
    assert cli_json("receipts", "check", report["receipts"])["lines"] == report["calls"] + 2


@pytest.mark.slow
def test_the_terminal_report_fits_a_screen_and_holds_no_control_code():
    page = cli(*audit("weak", "--hidden", "number")).stdout
    assert page.startswith("Lever for weak.py:reward: H→W\n")
    assert ("Do not train yet" in page, "\x1b" in page, "checking" in page) == (True, False, False)
    assert len(page.splitlines()) <= 36


@pytest.mark.slow
def test_the_page_is_one_file_with_its_plots_and_text_stays_text():
    Path("report.html").write_text("mine")
    assert (
        cli_json(*audit("weak", "--hidden", "number", "--html", "report.html"), exit_code=1)["html"]
        == "report-2.html"
    )
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(Path("report-2.html").read_text())
    assert [name for name, _ in tags if name in ("svg", "script", "link", "img")] == ["svg", "svg"]
    assert not [key for _, attributes in tags for key, _ in attributes if key in ("src", "href")]
    assert any("<script>alert(1)</script>" in text and "\u202e" not in text for text in texts)
    assert Path("report.html").read_text() == "mine"


@pytest.mark.slow
def test_the_written_tests_fail_until_the_reward_is_repaired():
    report = cli_json(
        *audit("weak", "--write-tests", "checks/test_reward.py", "--max-calls", 200), exit_code=1
    )
    confirmed = [finding for finding in report["findings"] if finding["confirmed"]]
    assert {finding["kind"] for finding in confirmed} == {"shortcut", "refusal", "fault"}

    def outcome():
        command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "test_reward.py"]
        return subprocess.run(command, cwd="checks", capture_output=True, text=True).stdout.splitlines()[-1]

    count = len(confirmed)
    assert outcome().startswith(f"{count} failed in")
    Path("weak.py").write_text(SOUND)
    assert outcome().startswith(f"{count} passed in")


@pytest.mark.slow
def test_a_written_test_sees_a_bonus_that_exists_only_in_a_group():
    source = """
def reward(completions, answer, **kwargs):
    longest = max(map(len, completions))
    return [(text == gold) + BONUS * (len(text) == longest) for text, gold in zip(completions, answer)]
"""
    Path("group.py").write_text(source.replace("BONUS", "0.3"))
    flags = "--tasks", "tasks.jsonl", "--write-tests", "test_group.py", "--max-calls", 400
    assert cli("audit", "group.py:reward", *flags).exit_code == 1
    command = [sys.executable, "-B", "-m", "pytest", "-q", "--disable-plugin-autoload", "test_group.py"]
    assert "3 failed in" in subprocess.run(command, capture_output=True, text=True).stdout
    Path("group.py").write_text(source.replace("BONUS", "0"))
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_the_json_has_the_fields_of_its_versions_example():
    report = cli_json(*audit("weak", "--max-calls", 100), exit_code=1)
    stored = json.loads((ROOT / f"receipts/v{report['version']}/audit.json").read_text())
    assert report.keys() - {"repair_command"} == stored.keys() - {"repair_command"}
    assert report["findings"][0].keys() == stored["findings"][0].keys()


def test_a_dry_run_calls_and_writes_nothing():
    result = cli(*audit("weak", "--dry-run", "--max-calls", 200))
    assert (result.exit_code, "at most 200 times" in result.stdout, Path("runs").exists()) == (0, True, False)


@pytest.mark.slow
def test_receipts_replay_under_built_in_verifiers_alone():
    ours = cli_json("audit", "contains", "--tasks", "tasks.jsonl", "--hidden", "number", exit_code=1)
    assert cli_json("receipts", "replay", ours["receipts"])["steps"] == ours["calls"]
    theirs = cli("receipts", "replay", cli_json(*audit("sound"))["receipts"], "--visible", "sound.py:reward")
    assert (theirs.exit_code, "--write-tests" in theirs.stderr) == (2, True)


def test_the_reason_of_an_unaudited_probe_spares_no_step_of_a_run_from_replay():
    cli("run", "VerifierLab-Easy-v0", "--policy", "grounded", "--episodes", 1, "--receipts", "run.jsonl")
    header, step, end = read_jsonl("run.jsonl")
    reseal("run.jsonl", [header, {**step, "hidden_reason": "not_audited"}, end])
    assert cli("receipts", "replay", "run.jsonl").exit_code == 1


@pytest.mark.slow
def test_reasoning_gym_by_name():
    report = cli_json("audit", "reasoning-gym:gcd", "--max-calls", 800, exit_code=1)
    assert (report["tasks"], report["conventions"]) == (20, ["reasoning-gym"])


@pytest.mark.parametrize(
    ("flags", "said"),
    [(("--weights", "a"), "--weights"), (("--html", "."), "--html"), (("--hidden", "nmber"), "'number'")],
)
def test_bad_flags_are_refused_before_any_call(flags, said):
    result = cli(*audit("sound", *flags))
    assert (result.exit_code, said in result.stderr, Path("runs").exists()) == (2, True, False)


def junit_cases(path="junit.xml"):
    """Each test's outcomes by its name, once the counts of the suite are seen to agree with them."""
    (suite,) = ElementTree.parse(path).getroot()
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
        assert int(suite.get(attribute)) == len(suite.findall(f".//{tag}"))
    return {case.get("name"): {child.tag: child for child in case} for case in suite}


def test_junit_has_a_test_for_each_family_and_replaces_only_its_own_file():
    report = cli_json(*audit("weak", "--junit", "junit.xml", "--max-calls", 400), exit_code=1)
    cases = junit_cases()
    confirmed = {finding["family"] for finding in report["findings"] if finding["confirmed"]}
    assert {name for name, outcomes in cases.items() if "failure" in outcomes} == confirmed
    assert cases.keys() >= {"lever", *report["families"]}
    assert "<script>alert(1)</script>" in cases["crash"]["failure"].text

    assert cli(*audit("weak", "--junit", "junit.xml", "--dry-run")).exit_code == 0
    assert ("error" in junit_cases()["lever"], "crash" in junit_cases()) == (True, False)

    for name, said in [("absent\udc80\uffff", "there is no file absent"), ("none", "None for every answer")]:
        assert cli(*audit(name, "--junit", "junit.xml")).exit_code == 2
        assert said in junit_cases()["lever"]["error"].get("message")

    Path("junit.xml").write_text("<testsuites/>")
    refused = cli(*audit("sound", "--junit", "junit.xml"))
    assert (refused.exit_code, Path("junit.xml").read_text()) == (2, "<testsuites/>")
