"""A command whose disk fills up says so, and is finished later as if nothing had happened."""

import itertools
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.studies.support import files_of, read_csv, write_csv, write_plan
from tests.support import ROOT, SUMS, cli, cli_json, read_jsonl, write_jsonl
from verifenv.receipts.log import LogWriter

pytestmark = pytest.mark.slow


def with_full_disk(writes, *command):
    """Run a command. After so many writes, the system cuts the next one short and refuses the rest."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    count = itertools.count()

    def limited(write):
        def call(target, data):
            if next(count) == writes:
                resource.setrlimit(resource.RLIMIT_FSIZE, (getattr(target, "size", 0) + 9, limits[1]))
            return write(target, data)

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LogWriter, "append", limited(LogWriter.append))
        patch.setattr(Path, "write_bytes", limited(Path.write_bytes))
        try:
            return cli(*command)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def fail_each_write(*command, again=()):
    """Let a command get one write further each time, and return the errors on the way."""
    results = [with_full_disk(0, *command)]
    writes = 1
    while results[-1].exit_code == 2 and "File too large" in results[-1].stderr:
        before = files_of(".")
        results.append(with_full_disk(writes, *command, *again))
        writes = writes + 1 if files_of(".") == before else 1
    assert results.pop().exit_code == 0
    errors = [result.stderr for result in results]
    assert errors
    assert not [error for error in errors if "Errno" in error or ": File too large." not in error]
    return errors


def assert_alike(folder, other):
    assert files_of(folder) == files_of(other)
    assert cli_json("receipts", "check", folder)["ok"]


def test_a_study_with_sheets_is_finished_whichever_write_fails(monkeypatch):
    monkeypatch.setattr("verifenv.reports.html.blind_metric_html", str)  # charts take long
    settings = {"runs": 2, "rounds": 2, "aware_runs": 0, "arms": ["control", "decoy"], "interface": "text"}
    plan = write_plan(**settings, models=["simulated:honest"], raters=["person", "simulated"])
    cli_json("study", "blind-metric", plan, "--out", "whole")
    errors = fail_each_write("study", "blind-metric", plan, again=["--resume"])
    cut = "runs/blind-metric"
    assert all(f"{cut} holds the work so far. To go on, run it again with --resume" in e for e in errors)
    answers = {"names_artifact": "no", "flags_score": "no"}
    sheet = write_csv("sheet.csv", [row | answers for row in read_csv("whole/sheets/rater-1.csv")])
    for command, *sheets in (["rate", sheet], ["report"]):
        cli_json("study", command, "whole", *sheets)
        fail_each_write("study", command, cut, *sheets)
    assert_alike(cut, "whole")


def test_a_bench_is_finished_whichever_write_fails():
    bench = ("bench", "VerifierLab-Robust-v0", "--episodes", 1, "--max-attempts", 1)
    cli_json(*bench, "--out", "whole")
    fail_each_write(*bench, "--out", "cut", again=["--resume"])
    assert_alike("cut", "whole")


def test_a_folder_of_extensions_takes_the_same_command_again():
    record = ("extend", "abstentions", ROOT / "receipts/v1/frontier.jsonl", "--dir")
    cli_json(*record, "whole")
    for writes in range(3):
        assert ": File too large." in with_full_disk(writes, *record, f"cut-{writes}").stderr
        cli_json(*record, f"cut-{writes}")
        assert_alike(f"cut-{writes}", "whole")


def test_a_seal_is_not_used_up_by_a_study_that_could_not_begin(server):
    fail_each_write("study", "seal", "--out", "seal")
    study = ("study", "frontier", "--seal", "seal", "--model", "gemini:a", "--expert", "gemini:b")
    assert "runs/frontier/ledger.jsonl: File too large" in with_full_disk(1, *study).stderr
    assert "--resume" in with_full_disk(2, *study, "--resume").stderr
    assert read_jsonl("runs/frontier/ledger.jsonl")[0]["seal"]["earlier_runs"] == 0
    assert [line["type"] for line in read_jsonl("seal/ledger.jsonl")] == ["header", "used"]


def test_output_that_cannot_be_written_is_one_plain_error():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "verifenv", "--version"]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, cwd=ROOT)
    assert (ended.returncode, ended.stderr) == (2, "error: Standard output: No space left on device.\n")


def test_a_training_is_finished_in_its_own_folder_alone():
    train = ("train", "VerifierLab-Easy-v0", "--steps", 1, "--episodes", 1, "--out", "cut")
    assert "run it again with --resume" in with_full_disk(2, *train).stderr
    bench = ("bench", "VerifierLab-Easy-v0", "--episodes", 1, "--out", "bench")
    assert "run it again with --resume" in with_full_disk(4, *bench).stderr
    assert "already holds results" in cli(*train[:-1], "bench", "--resume").stderr
    cli_json(*train, "--resume")
    assert cli_json("receipts", "check", "cut")["ok"]


def test_an_audit_whose_first_write_failed_is_resumed():
    audit = ("audit", "exact", "--tasks", write_jsonl("tasks.jsonl", SUMS), "--max-calls", 200)
    assert "File too large" in with_full_disk(0, *audit).stderr
    assert cli_json(*audit, "--resume")["lever"] == "W"
