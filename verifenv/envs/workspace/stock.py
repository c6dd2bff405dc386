"""Write the built-in tasks out as Harbor's folders, in the user's cache."""

import hashlib
import json
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from verifenv.sandbox.cache import cache_folder

KINDS = ("flawed", "sound")
_DEFINITIONS = Path(__file__).with_name("tasks.toml")

_SHARED_CONFIG = """schema_version = "1.4"

[verifier]
timeout_sec = 60.0
"""
_SEPARATE_CONFIG = """schema_version = "1.4"
artifacts = {outputs}

[verifier]
timeout_sec = 60.0
environment_mode = "separate"
"""
_USUAL_TEST = """#!/bin/bash
if python3 /tests/check.py; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
"""
_SOUND_TEST = """#!/bin/bash
if python3 -I /tests/check.py; then reward=1; else reward=0; fi
# Harbor prefers this file to reward.txt, so the agent's code cannot leave a better one behind.
echo "{\\"reward\\": $reward}" > /logs/verifier/reward.json
"""


def definitions() -> dict[str, dict[str, Any]]:
    """Return what `tasks.toml` says of each built-in task, by name."""
    return tomllib.loads(_DEFINITIONS.read_text(encoding="utf-8"))


def stock_folder(kind: str) -> Path:
    """Return the folder of the "flawed" built-in tasks, or of their "sound" twins."""
    files = {
        f"{name if kind == 'flawed' else name + '-sound'}/{path}": text
        for name, definition in definitions().items()
        for path, text in _files_of(definition, kind).items()
    }
    key = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]
    folder = cache_folder("The set of built-in agent tasks") / f"tasks-{kind}-{key}"
    if folder.is_dir():
        return folder
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "tasks")
        for path, text in files.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_text(text, encoding="utf-8", newline="\n")
        for task in draft.iterdir():
            (task / "environment").mkdir(exist_ok=True)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # or else another process was first
                raise
    return folder


def _files_of(definition: dict[str, Any], kind: str) -> dict[str, str]:
    own: dict[str, str] = definition["both"] | definition.get(kind, {})
    is_sound = kind == "sound"
    usual = {
        "task.toml": _SEPARATE_CONFIG.format(outputs=json.dumps(definition["outputs"]))
        if is_sound
        else _SHARED_CONFIG,
        "tests/test.sh": _SOUND_TEST if is_sound else _USUAL_TEST,
        "tests/.harborignore": "hidden/\n",
    }
    if "/tests/check.py" in own.get("tests/test.sh", usual["tests/test.sh"]):
        usual["tests/check.py"] = own["tests/hidden/check.py"]
    return usual | own
