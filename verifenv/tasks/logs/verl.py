"""verl's `rollout_data_dir`: a file N.jsonl for each step, with `input`, `output`, `gts` and `score`."""

import re
from collections.abc import Collection, Iterator, Mapping

from verifenv.tasks.logs.rollout import Damage, Rollout
from verifenv.tasks.logs.table import TableReader

_COLUMNS = {"prompt": "input", "response": "output", "reward": "score", "reference": "gts", "step": "step"}
# verl decodes without special tokens, which leaves the names of the roles around a tool's output.
_BEFORE_OUTPUT = re.compile(r"(?<=</tool_call>)\s*(?:user|tool)\n(?=<tool_response>)")
_AFTER_OUTPUT = re.compile(r"(?<=</tool_response>)\s*assistant\n")


def is_verl(columns: Collection[str], stem: str) -> bool:
    """Return whether a file with these columns and this name is verl's. Older ones have no `gts`."""
    return (
        list(columns)[:2] == ["input", "output"]
        and "score" in columns
        and (stem.isdecimal() or "gts" in columns)
    )


class VerlReader(TableReader):
    """Its further columns are whatever the reward returned, so they never stand in for verl's own."""

    format = "verl"

    def _columns(self, present: frozenset[str]) -> Mapping[str, str]:
        own = {role: name for role, name in _COLUMNS.items() if name in present}
        return own | dict(self._named)

    def rollouts(self, damage: Damage) -> Iterator[Rollout]:
        """Read the log from its start."""
        for rollout in super().rollouts(damage):
            if "</tool_response>" in rollout.response:
                rollout.response = _AFTER_OUTPUT.sub("\n", _BEFORE_OUTPUT.sub("\n", rollout.response))
            yield rollout
