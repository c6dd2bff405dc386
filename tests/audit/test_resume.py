import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, SUMS, cli, cli_json, write_jsonl
from verifenv.audit import audit
from verifenv.receipts import read

REWARD = """
import os, signal

def reward(answer, reference):
    with open("calls", "a") as calls:
        calls.write(".")
    if os.path.getsize("calls") == int(os.environ.get("KILL_AT", 0)):
        os.kill(os.getppid(), signal.SIGKILL)
        signal.pause()
    if not answer:
        os._exit(1)
    return reference in answer
"""
ARGS = ["audit", "own.py:reward", "--tasks", "sums.jsonl", "--hidden", "number", "--max-calls", "200"]
ARGS += ["--workers", "1"]  # On a busy machine the reward seems to wait, and trying threads costs calls.


def calls_made():
    count = Path("calls").stat().st_size
    Path("calls").unlink()
    return count


@pytest.mark.slow
def test_a_killed_audit_resumes_without_paying_twice():
    Path("own.py").write_text(REWARD)
    write_jsonl("sums.jsonl", SUMS)
    whole, needed = cli_json(*ARGS, "--out", "whole", exit_code=1), calls_made()
    command = [sys.executable, "-m", "verifenv", *ARGS]
    assert subprocess.run(command, env=os.environ | {"KILL_AT": "120"}, timeout=300).returncode == -9
    assert calls_made() == 120
    assert "other tasks, rewards or options" in cli(*ARGS, "--resume", "--seed", 1).stderr
    Path("own.py").write_text(REWARD.replace("reference in", "reference =="))
    assert "code was edited" in cli(*ARGS, "--resume").stderr
    Path("own.py").write_text(REWARD)
    resumed = cli_json(*ARGS, "--resume", exit_code=1)
    assert calls_made() <= needed - 120 + 64  # the batch that was under way
    assert [path.name for path in Path("runs").iterdir()] == [Path(whole["receipts"]).name]
    assert Path(resumed.pop("receipts")).read_bytes() == Path(whole.pop("receipts")).read_bytes()
    assert resumed == whole


@pytest.mark.slow
@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_the_reference_journal_still_resumes(version):
    Path("tasks.csv").write_text(
        "question,answer\nWhat is 6 times 3?,18\nWhat is half of 10?,5\nWhat is 7 minus 3?,4\n"
    )
    stored = (ROOT / "receipts" / version / "audit.calls").read_bytes()
    # A result that no call gives, and a torn line.
    Path("audit.calls").write_bytes(stored.replace(b'"passed"', b'"recalled"') + b'{"call":')
    audit("contains", "tasks.csv", hidden="number", max_calls=20, receipts="audit.jsonl", resume=True)
    assert next(read("audit.jsonl"))["reason"] == "recalled"
