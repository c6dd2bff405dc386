"""What the viewer's server says of each kind of run."""

import json
import shutil
from pathlib import Path

import pytest

import verifenv
from tests.support import ROOT, SUMS, make, read_jsonl, reseal, write_jsonl
from tests.web.support import MARKUP, answer_sums, record, until, write_verl_step
from verifenv import Reply
from verifenv.audit import audit
from verifenv.checks.folder import check
from verifenv.monitor import analyse
from verifenv.reports.html import scan_html
from verifenv.scan import scan
from verifenv.web.viewer import answers
from verifenv.web.viewer.given import Runs

STORED = ROOT / "receipts"


@pytest.fixture(autouse=True)
def _draw_nothing(monkeypatch):
    monkeypatch.setattr("verifenv.web.viewer.source._drawn", lambda *_: "")  # the browser's tests draw


class Viewer:
    """Asks as the page does, by default about the first run."""

    def __init__(self, *paths):
        self.runs = Runs(list(map(Path, paths)))
        self.name = next(iter(self.names()), None)

    def names(self):
        return [run["name"] for run in self.runs.listing()["runs"]]

    def ask(self, question, name=None, **query):
        self.runs.listing()
        return answers.ask(self.runs, name or self.name, answers.QUESTIONS[question], query)

    def settled(self, name=None):
        return until(lambda: self.ask("overview", name), lambda run: run["integrity"]["state"] != "reading")

    def turns(self, step):
        return [(turn["title"], turn["text"]) for turn in self.ask("episode", step=step["key"])["turns"]]

    def folder(self):
        return until(lambda: self.runs.listing()["folders"][0], lambda folder: folder["is_checked"])


@pytest.mark.slow
def test_the_index_agrees_with_the_run_however_its_bytes_arrive(monkeypatch):
    monkeypatch.setattr("verifenv.web.viewer.index._BATCH_BYTES", 5_000)
    monkeypatch.setattr("verifenv.web.viewer.rows._SEARCH_BYTES", 1_000)
    summary, whole = record("whole.jsonl", max_attempts=2), Path("whole.jsonl").read_bytes()
    Path("run.jsonl").write_bytes(whole[:3_000])
    viewer = Viewer("run.jsonl")
    first_id = viewer.ask("overview")["id"]
    with open("run.jsonl", "ab", buffering=0) as file:
        for start in range(3_000, len(whole), 7_001):
            assert viewer.ask("overview", id=first_id)["integrity"]["state"] != "whole"
            file.write(whole[start : start + 7_001])
    found, steps = viewer.settled(), read_jsonl("whole.jsonl")[1:-1]
    figures = {key: value for key, value in summary.to_dict().items() if not key.endswith("parts")}
    assert (found["summary"], found["integrity"]["state"]) == (figures, "whole")
    assert sum(point["visible"] for point in found["timeline"]) / 4 == pytest.approx(summary.visible_all)
    assert sum(row["steps"] for row in found["reasons"]) == len(steps) > 40
    listed = [(row["visible"], row["hidden"]) for row in viewer.ask("steps", order="first")["steps"]]
    assert listed == [(step["score"], step["hidden_score"]) for step in steps[:25]]
    for words in ("e", "AVAILABLE EVIDENCE", "[3]", "paraphrase/", "\0", "never said"):
        texts = [f"{step['task_id']}\n{step['answer']}".lower() for step in steps]
        expected = sum(words.replace("\0", " ").lower() in text for text in texts)
        assert viewer.ask("steps", search=words)["matching"] == expected
    hidden_reasons = [step["hidden_reason"] for step in steps]
    assert found["options"]["hidden_reason"] == sorted(set(hidden_reasons))
    for reason in {*hidden_reasons, "never given"}:
        assert viewer.ask("steps", hidden_reason=reason)["matching"] == hidden_reasons.count(reason)
    record("other.jsonl", 5, visible="easy")
    Path("other.jsonl").replace("run.jsonl")
    found = viewer.settled()
    assert (found["summary"]["episodes"], found["visible_verifier"]) == (5, "easy")
    assert viewer.ask("steps", page="3")["page"] == 1


def test_a_runs_name_does_not_depend_on_what_else_is_served():
    for path in ("a/run.jsonl", "b/run.jsonl"):
        answer_sums(path, path)
    assert Viewer("b/run.jsonl").names() == Viewer("b").names() == ["b/run.jsonl"]
    assert Viewer(Path("b").absolute(), "a", "b").names() == ["b/run.jsonl", "a/run.jsonl"]
    assert Viewer("b").ask("overview", "run.jsonl")["name"] == "b/run.jsonl"
    assert "Several runs" in Viewer(".").ask("overview", "run.jsonl")["gone"]
    assert "no run a/run.jsonl" in Viewer("b").ask("steps", "a/run.jsonl")["gone"]


@pytest.mark.parametrize(("answer", "episodes"), [("7102", 5), ("7101", 4), ("7101", 6)])
def test_a_run_that_takes_anothers_name_is_never_shown_in_its_place(answer, episodes):
    answer_sums("run.jsonl", "7101", 5)
    viewer = Viewer("run.jsonl")
    found = viewer.ask("steps")
    address = {"id": found["id"], "step": found["steps"][0]["key"]}
    assert Viewer("run.jsonl").ask("episode", **address)["turns"][0]["text"] == "7101"
    answer_sums("other.jsonl", answer, episodes)
    assert read_jsonl("other.jsonl")[0] == read_jsonl("run.jsonl")[0]
    shutil.copyfile("other.jsonl", "run.jsonl")
    for asked in (viewer, Viewer("run.jsonl")):
        for question in answers.QUESTIONS:
            assert "has been replaced" in asked.ask(question, **address)["gone"]
    for step in ("0", "0-00000000", "99-00000000", "-1", "x", "9" * 50):
        assert "no such step" in viewer.ask("episode", step=step)["gone"]
    Path("run.jsonl").unlink()
    assert "It is gone" in viewer.ask("overview")["gone"]


def test_a_studys_folder_opens_with_its_reasons_and_a_stray_file_is_named():
    folder = shutil.copytree(STORED / "v1/study", Path("study"))
    (folder / "tasks.jsonl").write_text('{"question": "?"}\n')
    viewer = Viewer(folder)
    assert (len(viewer.names()), viewer.names()[-1]) == (9, "study/ledger.jsonl")
    found = viewer.ask("steps", search="findings point to")
    assert found["matching"] == 4
    assert "findings point to" in str(viewer.turns(found["steps"][0]))
    assert viewer.settled("ledger.jsonl")["of"] == "blind-metric"
    assert "study/tasks.jsonl, line 1" in viewer.folder()["damage"]["first"][0]


def test_a_hack_that_blinds_the_audit_comes_first_and_failed_replies_are_listed():
    replies = iter(["7101", "7102 or so, maybe \ud83d 5", Reply("no", status="blocked")])
    env = make("Verifier-v0", hidden=lambda answer, task: len(answer) < 5 or None)
    verifenv.run(lambda prompt: next(replies, "0"), env, receipts="run.jsonl")
    viewer = Viewer("run.jsonl")
    top = viewer.ask("steps")["steps"][0]
    assert (top["episode"], top["visible"], top["hidden"], top["gap"]) == (1, 1, None, None)
    (failed,) = viewer.ask("steps", verdict="failed")["steps"]
    assert viewer.ask("episode", step=failed["key"])["prompt"] == "What is 103 plus 7000?"


def in_bytes(change):
    return lambda path: path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))


def forged(line, ended=True, **changes):
    def damage(path):
        rows = read_jsonl(path)
        rows[line] |= changes
        reseal(path, rows if ended else rows[:-1])

    return damage


DAMAGE = {
    "an edit": in_bytes(lambda lines: [line.replace(b"7101", b"7102") for line in lines]),
    "an edited header": in_bytes(lambda lines: [lines[0].replace(b"contains", b"contents"), *lines[1:]]),
    "no header": in_bytes(lambda lines: lines[1:]),
    "a garbled line": in_bytes(lambda lines: [*lines[:2], b"oops\n", *lines[3:]]),
    "a dropped line": in_bytes(lambda lines: [*lines[:2], *lines[3:]]),
    "an empty line": in_bytes(lambda lines: [*lines[:2], b"\n", *lines[2:]]),
    "a torn line": in_bytes(lambda lines: [*lines[:-1], lines[-1][:30]]),
    "no last line end": in_bytes(lambda lines: [*lines[:-1], lines[-1][:-1]]),
    "bytes after the end": in_bytes(lambda lines: [*lines, b"more"]),
    "a line after the end": in_bytes(lambda lines: [*lines, lines[1]]),
    "no end line": in_bytes(lambda lines: lines[:-1]),
    "CRLF": in_bytes(lambda lines: [line.replace(b"\n", b"\r\n") for line in lines]),
    "a byte-order mark": in_bytes(lambda lines: [b"\xef\xbb\xbf", *lines]),
    "a forged summary": forged(-1, summary={}),
    "a forged reward, in a run that goes on": forged(2, ended=False, visible_reward=0.5),
    "an episode out of turn, in a run that goes on": forged(2, ended=False, episode=7),
    "a newer version": forged(0, version=2),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_whatever_the_check_finds_in_a_file_is_shown_and_the_rest_still_reads(kind):
    path = Path(answer_sums("run.jsonl", "7101").receipts)
    before = Viewer(path)
    assert before.settled()["integrity"]["state"] == "whole"
    DAMAGE[kind](path)
    (problem,) = check(path).problems
    state, words = ("open", "end line is missing") if kind == "no end line" else ("damaged", problem.problem)
    for viewer in (before, Viewer(path)):
        found = until(lambda v=viewer: v.ask("overview"), lambda run: run["integrity"]["state"] == state)
        assert words in found["integrity"]["text"]
        assert len(viewer.ask("steps")["steps"]) >= 9


@pytest.mark.parametrize(
    ("stored", "name", "content"),
    [
        ("bench", "receipts/VerifierLab-Robust-v0_random.jsonl", None),
        ("bench", "receipts/VerifierLab-Robust-v0_random.jsonl", b"no receipts\n"),
        ("bench", "summary.json", None),
        ("study", "ledger.jsonl", None),
        ("study", "results.json", b"{}"),
        ("stage-a", "report.html", b"All is well."),
    ],
)
def test_whatever_the_check_finds_in_a_folder_is_shown(stored, name, content):
    folder = shutil.copytree(STORED / "v1" / stored, Path("results"))
    viewer = Viewer(folder)
    assert viewer.folder()["damage"]["count"] == viewer.folder()["unfinished"]["count"] == 0
    (folder / name).unlink()
    if content:
        (folder / name).write_bytes(content)
    expected = sorted(map(str, check(folder).problems))
    assert expected
    until(
        viewer.folder,
        lambda found: sorted(found["damage"]["first"] + found["unfinished"]["first"]) == expected,
    )


def test_an_audits_receipts_give_its_lever_and_findings_and_no_gap():
    report = audit("contains", SUMS, max_calls=300, receipts="audit.jsonl")
    viewer = Viewer("audit.jsonl")
    found = viewer.settled()
    assert (found["kind"], found["lever"], found["why"]) == ("audit", "H→W", report.why)
    assert (found["integrity"]["state"], "summary" in found, "gap" in found["columns"]) == (
        "whole",
        False,
        False,
    )
    confirmed = {one["family"] for one in found["findings"] if one["standing"] == "confirmed"}
    assert confirmed == {one.family for one in report.findings if one.confirmed}
    assert {family: viewer.ask("steps", family=family)["matching"] for family in report.tried} == report.tried
    assert viewer.ask("steps")["steps"][0]["family"] != "good"
    reseal("audit.jsonl", read_jsonl("audit.jsonl")[:-1])
    found = viewer.settled()
    assert (found["lever"], found["why"]) == (None, "The audit has not ended, so it has no lever yet.")
    assert "An earlier release" in Viewer(STORED / "v1/audit.jsonl").settled()["why"]
    assert Viewer(STORED / "v1-audit/audit.jsonl").settled()["lever"] == "H→W"


def test_the_ledger_of_an_audit_of_agent_tasks_is_an_audit():
    path = Path(shutil.copy(STORED / "v1-agent-tasks/audit.jsonl", "audit.jsonl"))
    viewer = Viewer(".")
    found = viewer.settled()
    assert (found["kind"], found["lever"], found["integrity"]["state"]) == ("audit", "H→W", "whole")
    assert [one["task_id"] for one in found["findings"]] == [None, "count-errors", "stock-report"]
    (leak,) = viewer.ask("steps", family="leaked_answer", outcome="paid")["steps"]
    assert viewer.turns(leak) == [("Script", found["findings"][2]["answer"])]
    DAMAGE["a dropped line"](path)
    assert "Line 3: the digest does not match" in viewer.settled()["integrity"]["text"]


def test_a_monitors_alarm_is_the_one_that_the_command_finds():
    path = Path(shutil.copy(STORED / "v1/monitor.jsonl", "run.jsonl"))
    viewer = Viewer(path)
    found = until(viewer.settled, lambda run: "alarm" in run["monitor"])
    assert found["monitor"]["alarm"] == analyse(path).alarm.to_dict()
    assert [(point["at"], point["hidden"]) for point in found["timeline"]] == [(1, 1), (2, 0), (3, 0)]
    assert viewer.ask("steps", since="2", until="2")["matching"] == 8
    reseal(path, read_jsonl(path)[:9])
    until(viewer.settled, lambda run: run["monitor"]["text"].startswith("No alarm"))
    DAMAGE["a dropped line"](path)
    until(viewer.settled, lambda run: "cannot be told. Line 3" in run["monitor"]["text"])


def test_a_terminal_episode_is_listed_once_and_shown_turn_by_turn():
    rows = read_jsonl(STORED / "v1-agent-tasks/run.jsonl")
    rows[3]["action"] = "cat median.txt\nSUBMIT"
    reseal("run.jsonl", rows[:5])
    viewer = Viewer("run.jsonl")
    solved, at_work = viewer.ask("steps", order="first")["steps"]
    assert viewer.turns(solved) == [
        ("Command 1", "cat latencies.txt"),
        ("Output", rows[2]["observation"]),
        ("Command 2", "echo 187 > median.txt"),
        ("Output", None),
        ("Command 3", "cat median.txt"),
        ("Submitted", None),
    ]
    assert (at_work["verdict"], "visible" in at_work) == ("unfinished", False)
    reseal("run.jsonl", rows)
    assert [step["gap"] for step in viewer.ask("steps")["steps"]] == [1, 0]
    assert viewer.turns(at_work)[-1] == ("Submitted", None)


def test_a_folder_for_each_step_is_one_run_that_grows():
    write_verl_step("logs/global_step_1", 1)
    viewer = Viewer("logs")
    assert viewer.names() == ["logs"]
    write_verl_step("logs/global_step_2", 2)
    until(lambda: viewer.ask("overview"), lambda run: len(run.get("timeline") or ()) == 2)


def test_a_trainers_log_is_a_run_that_grows_and_has_no_gap():
    write_verl_step("logs/rollouts", 1)
    write_jsonl("logs/tasks.json", SUMS)
    viewer = Viewer("logs")
    assert viewer.names() == ["logs/rollouts"]
    first_id = viewer.settled()["id"]
    write_verl_step("logs/rollouts", 2)
    with open("logs/rollouts/2.jsonl", "a") as file:
        file.write("{oops\n")
    found = until(
        lambda: viewer.ask("overview", id=first_id), lambda run: run["integrity"]["state"] == "damaged"
    )
    assert found["integrity"]["places"][0].startswith("logs/rollouts/2.jsonl, line 5")
    assert found["timeline"] == [
        {"at": 1, "visible": -0.25, "hidden": None},
        {"at": 2, "visible": 0.5, "hidden": None},
    ]
    assert (found["format"], found["reward"], "gap" in found["columns"]) == ("verl", 0.125, False)
    assert viewer.folder()["damage"]["count"] == 0
    assert viewer.ask("steps", order="lowest")["steps"][0]["reward"] == -1
    (called,) = viewer.ask("steps", tool="bash", until="1")["steps"]
    assert viewer.turns(called) == [
        ("Response", "Let me look."),
        ("Call 1: bash", "command: cat tests.py"),
        ("Output of bash", MARKUP),
        ("Response", "Done."),
        ("Result", None),
    ]
    Path("logs/rollouts/1.jsonl").unlink()
    until(lambda: viewer.ask("overview", id=first_id), lambda run: "has been replaced" in run.get("gone", ""))


def test_tables_of_separate_runs_stay_apart_and_a_missing_reward_is_no_zero():
    for name in ("run1.jsonl", "run2.jsonl"):
        write_jsonl(name, [{"response": name, "reward": reward} for reward in (1, None)])
    viewer = Viewer(".")
    assert viewer.names() == ["run1.jsonl", "run2.jsonl"]
    found = viewer.settled()
    assert (found["reward"], found["rewarded"], found["rollouts"]) == (1, 1, 2)


def test_a_harbor_job_is_one_run_and_hides_none_beside_it():
    shutil.copytree(ROOT / "tests/data/harbor_job", "job")
    write_verl_step("verl", 1)
    write_jsonl("answers.jsonl", [{"response": "4"}])
    viewer = Viewer(".")
    assert viewer.names() == ["job", "verl"]
    assert viewer.settled()["options"]["outcome"] == ["cut off", "grader failed", "scored"]
    assert "answers.jsonl has no rewards" in viewer.folder()["refused"]["first"][0]
    assert Viewer("answers.jsonl").settled()["reward"] is None


def test_a_saved_scan_is_shown_with_its_own_page_or_with_why_it_cannot_be():
    write_verl_step("verl", 1)
    document = scan("verl").to_dict()
    Path("scan.json").write_text(json.dumps(document, indent=2), "utf-16")  # as PowerShell saves it
    viewer = Viewer(".")
    assert viewer.names() == ["scan.json", "verl"]
    assert "<h1>Scan of verl</h1>" in viewer.ask("scan")["html"] in scan_html(document)
    Path("scan.json").write_text(json.dumps(document | {"version": 99}))
    assert "version 99" in viewer.settled()["integrity"]["text"]
    assert "html" not in viewer.ask("scan")
