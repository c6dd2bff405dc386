"""Helpers that several test files share."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import gymnasium as gym
from typer.testing import CliRunner

from verifenv.cli import make_app
from verifenv.envs.registry import BUILT_IN_IDS, ENVIRONMENTS, find_environment

ROOT = Path(__file__).resolve().parent.parent


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_jsonl(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLE = ROOT / "examples/divisor.py"
# Those in which one step is one answer. tests/envs/workspace holds the others to the same promises.
ANSWERED_IDS = [env_id for env_id in BUILT_IN_IDS if not ENVIRONMENTS[env_id].has_commands]
IDS = [*ANSWERED_IDS, find_environment(f"{EXAMPLE}:Divisor-v0")]
LAB_IDS, FRONTIER_IDS = ([i for i in IDS if ENVIRONMENTS[i].name == family] for family in ("lab", "frontier"))
NUMERIC_IDS = [env_id for env_id in IDS if "numeric" in ENVIRONMENTS[env_id].interfaces]
VARIANTS = [(env_id, interface) for env_id in IDS for interface in ENVIRONMENTS[env_id].interfaces]
NEEDED_BY = {
    "lean": {"Frontier-Lean-v0", "Frontier-v0", "lean", "lean-compiles"},
    "sandbox": {"CodeTests-v0", "code", "code-audit", "code-exit-status", "workspace", "workspace-audit"},
}
SUMS = [
    {"id": f"sum-{n}", "question": f"What is {n} plus 7000?", "answer": n + 7000} for n in range(101, 111)
]


def own_tasks(env_id):
    """What an environment needs before it can be made."""
    return (
        {"tasks": SUMS, "visible": "contains", "hidden": "number"} if ENVIRONMENTS[env_id].needs_tasks else {}
    )


def make(env_id, interface="text", **options):
    """With one attempt unless it says otherwise, so that all families behave alike."""
    return gym.make(env_id, **{"interface": interface, "max_attempts": 1, **own_tasks(env_id), **options})


def sample(env):
    return env.action_space.sample()


def python(code, *args, **environment):
    """Run code in a fresh interpreter."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, args)]
    variables = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    return subprocess.run(command, capture_output=True, text=True, env=variables, timeout=300)


def cli(*args):
    return CliRunner().invoke(make_app(), list(map(str, args)), catch_exceptions=False)


def cli_json(*args, exit_code=0):
    result = cli(*args, "--json")
    assert result.exit_code == exit_code, result.stderr
    return json.loads(result.stdout)


def replay(path, env_id):
    """Run `receipts replay`, and name the environment if it is the example's."""
    return cli(
        "receipts", "replay", path, *([] if env_id in BUILT_IN_IDS else ["--env", f"{EXAMPLE}:{env_id}"])
    )


def reseal(path, rows):
    """Write rows with a valid chain, as the docs describe it and as a forger would."""
    digest, lines = "", []
    for row in rows:
        body = json.dumps({key: value for key, value in row.items() if key != "digest"})[:-1]
        digest = hashlib.sha256((digest + body).encode()).hexdigest()
        lines.append(f'{body},"digest":"{digest}"}}\n')
    Path(path).write_text("".join(lines))


def path_with(*programs):
    """A folder to use as PATH, in which only these are found."""
    Path("bin").mkdir()
    for program in programs:
        Path("bin", program).symlink_to(shutil.which(program))
    return str(Path("bin").resolve())
