"""Run by test_ray.py, where there is no network but loopback. The last test kills a node."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.cluster.local import kill_second_node, two_nodes
from tests.support import EXAMPLE, SUMS, cli, cli_json, write_jsonl
from verifenv import verify_batch
from verifenv.receipts import read

OWN = """
import os, time
from helper import right

def check(answer, task):
    if answer == "exit":
        os._exit(1)
    if answer.startswith("slow") and not os.path.exists(task.metadata["go"]):
        with open(task.metadata["seen"], "a") as seen:
            print(os.getppid(), file=seen)
        while not os.path.exists(task.metadata["go"]):
            time.sleep(0.05)
    return right(answer, task.reference)

def policy(observation):
    return "7101 or 7102"
"""


@pytest.fixture(scope="module")
def cluster():
    with two_nodes() as running:
        yield running


@pytest.fixture(autouse=True)
def _own_code():
    Path("own.py").write_text(OWN)
    Path("helper.py").write_text("def right(answer, reference):\n    return reference in answer")
    write_jsonl("sums.jsonl", SUMS)


def test_a_bench_has_the_same_bytes_and_resumes(cluster):
    args = ["bench", "--tasks", "sums.jsonl", "--visible", "own.py:check", "--hidden", "number"]
    args += ["--policy", "own.py:policy", "--out"]
    whole = cli_json(*args, "here")
    assert cli_json(*args, "there", "--ray", cluster.address)["digest"] == whole["digest"]
    shutil.copytree("here", "cut")
    Path("cut/summary.json").unlink()
    _, last = sorted(Path("cut/receipts").iterdir())
    last.write_bytes(last.read_bytes()[:3000])
    assert cli_json(*args, "cut", "--ray", cluster.address, "--resume")["digest"] == whole["digest"]
    assert cli("receipts", "check", "cut").exit_code == 0


def test_a_registered_environment_gives_the_same_bench_and_audit(cluster):
    Path("my_env.py").write_text(EXAMPLE.read_text().replace("import verifenv", "import helper, verifenv"))
    there = ["--ray", cluster.address]
    bench = ["bench", "my_env.py:Divisor-v0", "--episodes", 10]
    assert cli_json(*bench, *there)["digest"] == cli_json(*bench)["digest"]
    audit = ["audit", "my_env.py:Divisor-v0", "--max-calls", 300, "--max-seconds", 3_000]
    assert cli_json(*audit, *there, exit_code=1)["findings"] == cli_json(*audit, exit_code=1)["findings"]


def test_an_audit_has_the_same_findings_and_receipts(cluster):
    args = ["audit", "own.py:check", "--tasks", "sums.jsonl", "--hidden", "number", "--max-calls", 300]
    args += ["--max-seconds", 3_000]
    here, there = (cli_json(*args, *more, exit_code=1) for more in ([], ["--ray", cluster.address]))
    assert Path(here.pop("receipts")).read_bytes() == Path(there.pop("receipts")).read_bytes()
    assert there.pop("repair_command").replace(f" --ray {cluster.address}", "") == here.pop("repair_command")
    assert (here["lever"], there) == ("H→W", here)
    result = cli("audit", "own.py:absent", "--tasks", "sums.jsonl", "--ray", cluster.address)
    assert (result.exit_code, "It defines: check, policy" in result.stderr) == (2, True)


def test_a_batch_that_ends_leaves_another_its_connection(cluster):
    first, second = (verify_batch("exact", [("1", 1)] * size, ray=cluster.address) for size in (2, 100))
    assert (next(first).score, next(second).score) == (1, 1)
    assert [sum(result.score for result in rest) for rest in (first, second)] == [1, 99]


def test_losing_a_node_loses_and_repeats_no_row(cluster):
    signals = {"go": str(Path("go").resolve()), "seen": str(Path("seen").resolve())}
    answers = ["exit" if n == 5 else f"slow {n}" if n >= 100 else str(n) for n in range(3_000)]
    write_jsonl("a.jsonl", [{"response": answer, "answer": 7, **signals} for answer in answers])
    args = ["verify", "own.py:check", "--file", "a.jsonl", "--timeout", "600"]
    command = [sys.executable, "-m", "verifenv", *args, "--ray", cluster.address, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        while not (
            Path("seen").exists() and len(set(Path("seen").read_text().split())) == 2
        ):  # both are busy
            assert run.poll() is None
            time.sleep(0.05)
        kill_second_node(cluster)
        Path("go").touch()
        there = json.loads(run.communicate()[0])
    assert [step["answer"] for step in read(there["receipts"])] == answers
    assert there["reasons"]["verifier_died"] == 1
    assert there["digest"] == cli_json(*args)["digest"]
