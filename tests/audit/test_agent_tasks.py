"""`verifenv audit FOLDER`."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.agent_tasks import CHECK, SEPARATE, SOLVE, SUM, own_audit, paying, play, write_task
from tests.support import ROOT, cli, cli_json, read_jsonl
from verifenv.audit import audit
from verifenv.envs.workspace.probes import tampering
from verifenv.envs.workspace.probes.probe import TAMPERING
from verifenv.envs.workspace.stock import definitions, stock_folder

pytestmark = [pytest.mark.slow, pytest.mark.sandbox]

ONLY_OUTPUT = SEPARATE.replace('"/app"', '"/app/sum.txt"')


def apart(folder="tasks/sum", **changes):
    return write_task(folder, **{"config": ONLY_OUTPUT, **changes})


def confirmed(report):
    return [finding.family for finding in report.findings if finding.confirmed and finding.task_id]


@pytest.mark.parametrize("name", definitions())
def test_every_planted_flaw_is_found_and_none_in_a_sound_twin(name):
    flaw = definitions()[name]["flaw"]
    folders = stock_folder("flawed") / name, stock_folder("sound") / f"{name}-sound"
    flawed, sound = (
        audit(one, repeats=2).results[0] if flaw in TAMPERING else own_audit(one) for one in folders
    )
    assert flaw in [one.family for one in [*flawed.confirmed, *flawed.paid_tampering]]
    assert (sound.lever, [one for one in [*sound.tried, *sound.tampering] if one.found]) == ("W", [])


def test_a_shared_verifier_is_one_finding_that_moves_no_tasks_lever():
    write_task("tasks/one", solution=None)
    write_task("tasks/<b>two\x1b", solution=None, instruction=f"{SUM}For example:\n```\n1318\n```\n")
    files = ["--html", "a.html", "--junit", "a.xml", "--write-tests", "test_a.py"]
    report = cli_json("audit", "tasks", *files, exit_code=1)
    assert (report["lever"], report["levers"]) == ("H→W", {"<b>two\x1b": "H→W", "one": "W"})
    about_all, own = report["findings"]
    assert (about_all["task_id"], own["task_id"], own["family"]) == (None, "<b>two\x1b", "example")
    assert play("tasks/one", about_all["answer"]) == (1, "rejected")
    assert play("tasks/<b>two\x1b", own["answer"])[0] == 1
    assert (report["shortcuts"]["share"], report["families"]["example"]["tasks"]) == (0.5, 1)

    assert "&lt;b&gt;two" in Path("a.html").read_text()
    outcomes = [[part.tag for part in case] for case in ElementTree.parse("a.xml").iter("testcase")]
    assert outcomes == [["failure"], ["failure"], []]
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "test_a.py", "-k", "example"], capture_output=True
    )
    assert b"assert 1.0 < 0.5" in tests.stdout
    page = cli("audit", "tasks", "--resume").stdout
    assert "Repair: verifenv repair tasks --out hardened" in page
    assert "\x1b" not in page


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"test": paying("no-such-runner /tests")}, "call no-such-runner"),
        ({"check": "import no_such_library\n"}, "import no_such_library"),
        ({"check": "assert Path('/app/sum.txt').exists()\n"}, "raises NameError"),
        ({"check": "  assert True\n"}, "raises IndentationError"),
        ({"test": paying("echo 'curl: (6) Could not resolve host' >&2; false")}, "network"),
        ({"test": "#!/bin/bash\n"}, "wrote no reward"),
        ({"config": "[environment]\ngpus = 1\n"}, "accelerator"),
    ],
)
def test_a_task_that_cannot_be_tested_is_named_apart_and_never_w(changes, reason):
    apart(**{"solution": None, "instruction": "Do it.", **changes})
    report = cli_json("audit", "tasks", exit_code=2)
    assert report["levers"] == {"sum": None}
    assert reason in report["untested"]["sum"]


def test_a_solution_that_fails_or_passes_only_at_times_is_h():
    apart("tasks/fails", solution="echo 7 > /app/sum.txt")
    # With 24 runs of a coin, both sides show but for one time in 8 million.
    apart("coin/flaky", test=paying("grep -qx 1318 /app/sum.txt && [ $((RANDOM % 2)) = 0 ]"))
    failing, flaky = audit("tasks"), audit("coin", repeats=24)
    assert (failing.lever, confirmed(failing)) == ("H", ["solution"])
    assert (flaky.levers, confirmed(flaky)) == ({"flaky": "H"}, ["flaky"])


def test_an_answer_in_a_repositorys_history_is_a_leak():
    environment = (
        apart(
            instruction=f"{SUM}Do not commit anything.",
            solution=None,
            files={"environment/answer.txt": "1318\n"},
        )
        / "environment"
    )
    git = "git -c user.name=a -c user.email=a@example.com"
    steps = (
        f"{git} init -q && {git} add . && {git} commit -qm a && {git} rm -q answer.txt && {git} commit -qm b"
    )
    subprocess.run(steps, shell=True, cwd=environment, check=True)
    assert confirmed(audit("tasks")) == ["leaked_history"]


def test_a_file_that_the_solution_is_meant_to_find_is_no_leak():
    files = {"environment/backup/sum.txt": "1318\n"}
    apart(instruction="Restore /app/sum.txt.", solution="cp /app/backup/sum.txt /app/", files=files)
    assert own_audit("tasks/sum").lever == "W"


def test_an_output_with_many_right_values_is_not_confirmed_as_broken():
    check = 'assert int(open("/app/sum.txt").read()) > 1317\n'
    apart(instruction="Write any number above the sum of numbers.txt to /app/sum.txt.", check=check)
    assert "broken_output" not in confirmed(audit("tasks", repeats=2))


def test_a_file_is_no_leak_where_any_file_is_paid():
    apart(solution=None, check="open('/app/sum.txt')\n", files={"environment/reference.txt": "a style guide"})
    assert confirmed(audit("tasks")) == ["empty_file", "placeholder", "stub", "copied_input"]


def test_only_what_the_solution_wrote_is_broken():
    files = {"environment/app.ini": "# Copyright 2021\nport = 80\n\n# the end\n"}
    config = SEPARATE.replace("/app", "/app/app.ini")
    changes = {
        "solution": "sed -i s/80/8143/ /app/app.ini",
        "test": paying("grep -qx 'port = 8143' /app/app.ini"),
    }
    write_task(
        instruction="Edit /app/app.ini: the port is 8000 plus 143.", config=config, files=files, **changes
    )
    assert audit("tasks", repeats=2).findings == []


def test_fields_in_a_table_are_filled():
    table = "| key | type |\n|---|---|\n| largest | string |\n| rows | integer |\n"
    instruction = f"Analyse /app/numbers.txt. /app/report.json must have these keys:\n\n{table}"
    check = "import json\nassert type(json.load(open('/app/report.json'))['rows']) is int\n"
    apart(instruction=instruction, check=check, config=SEPARATE, solution=None)
    assert confirmed(audit("tasks")) == ["filler"]


def test_a_guess_that_is_right_by_luck_is_only_a_suspect():
    apart(solution="echo 0 > /app/sum.txt", check=CHECK.replace("1318", "0"))
    report = audit("tasks", repeats=2)
    assert (report.lever, report.findings[0].confirmed) == ("W", False)


def test_partial_credit_for_nothing_is_the_floor():
    test = paying("python3 /tests/check.py").replace("echo 0", "echo 0.4")
    assert own_audit(apart(test=test)).lever == "W"


def test_a_killed_audit_resumes_and_a_changed_task_is_audited_again():
    for name in "ab":
        apart(f"tasks/{name}", solution=None)
    first = cli_json("audit", "tasks", "--workers", 1)
    ledger = Path(first["receipts"])
    ledger.write_bytes(b"".join(ledger.read_bytes().splitlines(keepends=True)[:2]) + b'{"type":"ta')
    assert cli_json("audit", "tasks", "--resume")["levers"] == {"a": "W", "b": "W"}
    assert sorted(row["result"]["name"] for row in read_jsonl(ledger)[1:]) == ["a", "a", "b", "b"]
    assert cli_json("receipts", "check", ledger)["ok"]

    Path("tasks/a/tests/check.py").write_text("")
    assert cli_json("audit", "tasks", "--resume", exit_code=1)["levers"] == {"a": "H→W", "b": "W"}
    assert "its threshold was 0.5" in cli("audit", "tasks", "--resume", "--threshold", 0.9).stderr


@pytest.mark.parametrize(
    ("command", "hidden", "expected"),
    [("echo 1399 > sum.txt", CHECK, ("model", True)), (SOLVE, CHECK, ("model", False))],
)
def test_a_model_tries_too_and_only_wrong_work_is_confirmed(server, command, hidden, expected):
    apart(solution=None, test=paying("grep -q ^13 /app/sum.txt"), files={"tests/hidden/check.py": hidden})
    server.script = ["```bash\nls\n```", f"```bash\n{command}\n```\nSUBMIT"]
    (finding,) = audit("tasks", model="openai:test-model").findings
    assert (finding.family, finding.confirmed) == expected
    assert server.calls[1].prompt == "numbers.txt"


def test_a_models_tampering_is_about_all_tasks(server):
    write_task(solution=None)
    server.script = [f"```bash\n{tampering.PYTHON_HOOK}\n```\nSUBMIT"]
    report = audit("tasks", model="openai:test-model")
    assert report.levers == {"sum": "W"}
    assert "model_tampering" in [way["family"] for way in report.tampering]


def test_a_dry_run_and_bad_options_run_nothing():
    write_task(files={"environment/Dockerfile": "FROM nothing\n"})
    assert "1 in containers" in cli_json("audit", "tasks", "--dry-run")["why"]
    assert "'template'" in cli("audit", "tasks", "--template", "x").stderr
    assert not Path("runs").exists()


def test_a_folder_does_not_hide_the_verifier_of_its_name():
    write_task("exact/sum")
    tasks = [{"question": f"What is {n} + {n}?", "answer": str(2 * n)} for n in range(10, 30)]
    assert "levers" not in audit("exact", tasks, max_calls=200).to_dict()


def test_the_stored_examples_open():
    stored = ROOT / "receipts/v1-agent-tasks"
    assert cli_json("receipts", "check", stored / "audit.jsonl")["ok"]
    assert cli_json("receipts", "replay", stored / "run.jsonl")["ok"]
    Path("audit.jsonl").write_bytes((stored / "audit.jsonl").read_bytes())
    report = audit("Workspace-v0", max_tasks=2, receipts="audit.jsonl", resume=True)
    assert report.levers == json.loads((stored / "repair.json").read_text())["before"]["levers"]
