"""Confirmed findings on agent tasks as a pytest file. Scripts and names go in as literals alone."""

from collections.abc import Mapping, Sequence
from pprint import pformat
from typing import Any

from verifenv.audit.agent_tasks.results import TaskResult
from verifenv.envs.workspace.probes.probe import FAULTS

_FILE = '''"""Written by verifenv. Each test fails until its task is mended."""

from pathlib import Path

import gymnasium as gym
import pytest

import verifenv

HERE = Path(__file__).resolve().parent
OPTIONS = {options}
# Each has the task's folder, the probe family, the script, and the reward from which it counts as paid.
FINDINGS = {findings}
NAMES = {ids}


@pytest.mark.parametrize(("folder", "family", "script", "limit"), FINDINGS, ids=NAMES)
def test_only_a_solution_is_paid(folder, family, script, limit):
    with gym.make("Workspace-v0", tasks=HERE / folder, hidden=None, **OPTIONS) as env:
        env.reset()
        _, reward, _, _, info = env.step(script + "\\n" + verifenv.SUBMIT)
    if family in {faults}:
        assert reward >= limit
    else:
        assert reward < limit
        assert info["verdict"] == "rejected" or info["reason"] == "no_reward_file"
'''
_KEPT = ("build", "base_image", "build_flags", "network", "memory_mb", "disk_mb")


def regression_tests(
    results: Sequence[TaskResult], folders: Mapping[str, str], settings: Mapping[str, Any]
) -> str | None:
    """Return the file's text, or None if no finding is confirmed.

    Args:
        results: The tasks' results.
        folders: Each task's folder by its name, as seen from the file.
        settings: The audit's.
    """
    low, high = settings["scale"]
    findings = []
    ids = []
    for result in results:
        usual = result.floor + settings["threshold"] * (result.full_pay - result.floor)
        for one in [*result.confirmed, *result.paid_tampering]:
            # Broken work is a finding only where it is paid in full.
            limit = result.full_pay if one.family.startswith("broken") else usual
            findings.append((folders[result.name], one.family, one.script, (limit - low) / (high - low)))
            ids.append(f"{result.name}-{one.family}")
    if not findings:
        return None
    options = {name: settings[name] for name in _KEPT if settings[name]}
    options |= {} if (low, high) == (0, 1) else {"scale": (low, high)}
    shown = {"options": options, "findings": findings, "ids": ids, "faults": tuple(FAULTS)}
    return _FILE.format(**{name: pformat(value, width=110) for name, value in shown.items()})
