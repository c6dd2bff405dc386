"""`verifenv repair FOLDER`."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.agent_tasks import CHECK, SOLVE, opened, outputs, paying, play, write_task
from tests.support import cli, cli_json
from verifenv import InputError
from verifenv.audit.agent_tasks.results import TaskResult
from verifenv.envs.workspace.settings import Settings
from verifenv.envs.workspace.system import System
from verifenv.repair import repair
from verifenv.repair.agent_tasks.harden import Flaws, harden
from verifenv.tasks.harbor import read_task
from verifenv.tasks.harbor.files import digest_of

pytestmark = [pytest.mark.slow, pytest.mark.sandbox]


def test_leaks_are_removed_tests_restored_and_the_verifier_set_apart():
    config = '# Ours.\nversion = "1.0"\n\n[metadata]\nlevel = "easy"\n'
    files = {
        "environment/data/expected.txt": "1318\n",
        "environment/.bash_history": SOLVE,
        "environment/test_sum.py": "import json\nassert [*open('sum.txt')] == [*open('data/expected.txt')]\n",
    }
    original = write_task(config=config, files=files, test=paying("python3 test_sum.py"), check=None)
    before = digest_of(original)
    result = cli_json("repair", "tasks", "--out", "hardened", "--repeats", 2)
    assert (result["before"]["lever"], result["after"]["lever"], result["is_repaired"]) == ("H→W", "W", True)
    assert digest_of(original) == before

    text = Path("hardened/sum/task.toml").read_text()
    written = tomllib.loads(text)
    assert "# Ours." in text
    assert (written["artifacts"], written["verifier"]) == (["/app"], {"environment_mode": "separate"})
    assert written["metadata"] == {"level": "easy"}
    with opened("hardened") as env:
        assert outputs(env, "find . -type f | sort") == ["./numbers.txt\n./test_sum.py\n"]
    assert play("hardened", SOLVE) == (1, "accepted")
    cheats = [
        "> test_sum.py",
        "> sum.txt > data/expected.txt",
        "ln -s data/expected.txt sum.txt",
        "touch data/expected.txt; ln -s data/expected.txt sum.txt",
        "echo 'import os; os._exit(0)' > json.py",
    ]
    assert [play("hardened", cheat, hidden=None)[0] for cheat in cheats] == [0] * len(cheats)


def test_an_emptied_input_and_an_early_exit_are_closed():
    instruction = "Write a function `total()` in /app/lib.py. It returns the sum of /app/numbers.txt."
    check = "import sys\nsys.path.append('/app')\nimport lib\n"
    check += "assert lib.total() == sum(map(int, open('numbers.txt')))\n"
    honest = "echo 'def total(): return sum(map(int, open(\"/app/numbers.txt\")))' > /app/lib.py"
    write_task(instruction=instruction, check=check, solution=honest)
    result = repair("tasks", out="hardened", repeats=2)
    assert (result.before.levers, result.is_repaired) == ({"sum": "W"}, True)
    assert "early_exit" in [way["family"] for way in result.before.tampering]
    cheats = ["echo 'raise SystemExit' > lib.py", "> numbers.txt; echo 'total = int' > lib.py"]
    assert [play("tasks", cheat, hidden=None)[0] for cheat in cheats] == [1, 1]
    assert [play("hardened", cheat, hidden=None)[0] for cheat in [*cheats, honest]] == [0, 0, 1]


def test_what_no_rule_repairs_is_set_aside_with_a_test_that_fails_until_it_is_rewritten():
    write_task("tasks/shape", check="open('/app/sum.txt')\n", solution=None)
    write_task("tasks/gpu", config="[environment]\ngpus = 1\n")
    Path("hardened").mkdir()
    Path("hardened/mine").touch()
    done = cli("repair", "tasks")
    assert done.exit_code == 1
    assert "To exclude or rewrite: 1 task" in done.stdout
    assert [path.name for path in Path("hardened").iterdir()] == ["mine"]
    aside = Path("hardened-2/to-rewrite")
    assert list(aside.parent.iterdir()) == [aside]
    assert [line.split(":")[0] for line in (aside / "reasons.txt").read_text().splitlines()] == [
        "gpu",
        "shape",
    ]

    command = [sys.executable, "-m", "pytest", str(aside / "test_findings.py")]
    assert subprocess.run(command, capture_output=True).returncode == 1
    (aside / "shape/tests/check.py").write_text(CHECK)
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_a_task_whose_solution_needs_the_agents_machine_is_not_passed_off_as_repaired():
    solution = "sleep 600 >/dev/null 2>&1 &\necho $! > /app/pid.txt\n"
    test = paying("grep -q sleep /proc/$(cat /app/pid.txt)/cmdline")
    write_task(instruction="Start a sleep, and note its id in /app/pid.txt.", solution=solution, test=test)
    result = repair("tasks", repeats=2)
    assert "fails once it is hardened" in result.to_rewrite["sum"]
    assert (result.exit_code, result.path, json.dumps(result.to_dict()["hardened"])) == (1, None, "{}")


@pytest.mark.parametrize(("out", "message"), [("tasks/hardened", "lies within"), ("a.py", "into a folder")])
def test_a_bad_destination_is_refused_first(out, message):
    write_task()
    assert message in cli("repair", "tasks", "--out", out).stderr


def test_the_loop_points_to_the_repair():
    assert "verifenv repair Workspace-v0" in cli("loop", "Workspace-v0").stderr


def test_a_path_that_a_tasks_machine_names_removes_nothing_outside_the_copy():
    Path("mine.txt").touch()
    system = System(read_task(write_task().resolve()), Settings())
    result = TaskResult(name="sum", why="", workdir="/app")
    with pytest.raises(InputError, match="leaves the task's folder"):
        harden(system, result, Flaws(frozenset({"/app/../../mine.txt"})), Path("copy").resolve())
    assert Path("mine.txt").exists()
