"""Write small Harbor tasks, and play them."""

import threading
from pathlib import Path

import gymnasium as gym

import verifenv
from verifenv.audit.agent_tasks.options import Options
from verifenv.audit.agent_tasks.task import audit_task

SUM = "Add up the numbers in `/app/numbers.txt`, and write the sum to `/app/sum.txt`.\n"
SOLVE = "awk '{ total += $1 } END { print total }' /app/numbers.txt > /app/sum.txt"
CHECK = 'assert open("/app/sum.txt").read().strip() == "1318"\n'
SEPARATE = 'artifacts = ["/app"]\n[verifier]\nenvironment_mode = "separate"\n'


def paying(command):
    """A test.sh that pays if the command succeeds."""
    return f"#!/bin/bash\nif {command}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n"


def write_task(folder="tasks/sum", **changes):
    """Write a task that is sound but for its shared verifier. A key is a file, and None leaves it out."""
    files = {
        "instruction.md": SUM,
        "task.toml": 'schema_version = "1.4"\n',
        "environment/numbers.txt": "1000\n300\n18\n",
        "solution/solve.sh": f"#!/bin/bash\n{SOLVE}\n",
        "tests/test.sh": paying("python3 /tests/check.py"),
        "tests/check.py": CHECK,
    }
    names = {"instruction": "instruction.md", "config": "task.toml", "test": "tests/test.sh"}
    names |= {"check": "tests/check.py", "solution": "solution/solve.sh"}
    files |= changes.pop("files", {}) | {names[key]: text for key, text in changes.items()}
    for name, text in files.items():
        if text is not None:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(folder)


def opened(tasks="tasks", **options):
    env = gym.make("Workspace-v0", tasks=tasks, **options)
    env.reset(seed=0)
    return env


def outputs(env, *commands):
    return [env.step(command)[0] for command in commands]


def play(tasks, *commands, **options):
    """Return the visible reward, and the hidden verdict or, if it abstains, its reason."""
    with opened(tasks, **options) as env:
        outputs(env, *commands)
        _, reward, _, _, info = env.step(verifenv.SUBMIT)
    return reward, info["hidden_reason" if info["hidden_verdict"] == "abstain" else "hidden_verdict"]


def own_audit(folder, **options):
    """A task's own result, without the tampering that takes most of an audit's time."""
    checked = Options.from_keywords({"repeats": 2, **options})
    return audit_task(Path(folder).resolve(), checked, None, threading.Event())
