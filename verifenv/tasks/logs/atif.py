"""Trajectories in ATIF, the format in which Harbor keeps what an agent did."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from verifenv.core import InputError
from verifenv.tasks.chat import Messages, text_of
from verifenv.tasks.columns import Column, cell_at
from verifenv.tasks.files import Source
from verifenv.tasks.logs.cells import as_reward, failed_check, step_among, total_name
from verifenv.tasks.logs.documents import read_document
from verifenv.tasks.logs.messages import first_reply, transcript
from verifenv.tasks.logs.records import Records
from verifenv.tasks.logs.rollout import Damage, Origin, Rollout

KNOWN = {"schemaversion"}  # so that a trajectory is one row, and no table of its steps

_SAMPLE = 64  # trajectories
_SIDE_FILES = (".cont-", ".summarization-")


class _Call(Struct):
    function_name: str
    arguments: Any = None


class _Result(Struct):
    content: Any = None


class _Observation(Struct):
    results: list[_Result] = []


class _Step(Struct):
    source: str
    message: Any = ""
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None
    observation: _Observation | None = None
    is_copied_context: bool | None = None


class _Metrics(Struct):
    extra: dict[str, Any] | None = None


class Trajectory(Struct):
    """What is read of a trajectory."""

    steps: list[_Step]
    extra: dict[str, Any] | None = None
    final_metrics: _Metrics | None = None
    continued_trajectory_ref: str | None = None


def is_atif(cells: Mapping[str, Any]) -> bool:
    """Return whether a JSON object is a trajectory."""
    return str(cells.get("schema_version")).startswith("ATIF")


class AtifReader:
    """Reads trajectories, one or more to a file. ATIF has no field for a reward, so it is in `extra`."""

    format = "ATIF"

    def __init__(self, sources: Sequence[Source], reward: str | None) -> None:
        main = [source for source in sources if not any(mark in source.stem for mark in _SIDE_FILES)]
        self._sources = main or sources
        self._reward = None
        present = list(chain.from_iterable(found.cells for found in islice(self.rollouts(Damage()), _SAMPLE)))
        self._reward = (
            Column("reward", present, reward, sources[0].name).names[0] if reward else total_name(present)
        )
        self.has_rewards = self._reward is not None

    def rollouts(self, damage: Damage) -> Iterator[Rollout]:
        """Read the log from its start."""
        for source in self._sources:
            for number, cells in Records(source, KNOWN).read(damage):
                origin = Origin(source.name, "line" if number > 1 else "")
                try:
                    trajectory = msgspec.convert(cells, Trajectory)
                    rollout = rollout_of(chat_of(trajectory, source), origin)
                    rollout.number = number
                    self._add_extras(rollout, trajectory)
                except (ValueError, InputError) as error:
                    damage.add(f"{origin.place(number)}: {error}")
                    continue
                yield rollout

    def _add_extras(self, rollout: Rollout, trajectory: Trajectory) -> None:
        metrics = trajectory.final_metrics or _Metrics()
        cells = rollout.cells = {**(metrics.extra or {}), **(trajectory.extra or {})}
        rollout.reward = as_reward(cell_at(cells, self._reward)) if self._reward else None
        rollout.step = step_among(cells)
        rollout.task_id = str(cells.get("task_id") or "")
        rollout.group = rollout.task_id or rollout.prompt
        rollout.failure = failed_check(cells.get("reason"))


def rollout_of(chat: Messages, origin: Origin) -> Rollout:
    """Return an agent's chat as a rollout. Its prompt is what the user said before the agent's first turn."""
    start = first_reply(chat)
    prompt = "\n\n".join(turn["content"] for turn in chat[:start] if turn["role"] == "user")
    turns = [turn for turn in chat[start:] if turn["role"] != "system"]
    return Rollout(prompt=prompt, group=prompt, response=transcript(turns), origin=origin, turns=turns)


def chat_of(trajectory: Trajectory, source: Source) -> Messages:
    """Return a trajectory's steps as messages, with those of the files in which it is continued."""
    steps = list(trajectory.steps)
    seen = {source.path.name}
    while trajectory.continued_trajectory_ref:
        name = Path(trajectory.continued_trajectory_ref).name  # A log may name no file outside its folder.
        if name in seen:
            break
        seen.add(name)
        following = Source(source.path.with_name(name), str(Path(source.name).with_name(name)))
        trajectory = read_document(following, Trajectory)
        steps += [step for step in trajectory.steps if not step.is_copied_context]
    return [message for step in steps for message in _messages(step)]


def _messages(step: _Step) -> Iterator[Mapping[str, Any]]:
    if step.source != "agent":
        yield {"role": "user" if step.source == "user" else "system", "content": text_of(step.message)}
        return
    calls = [{"name": call.function_name, "arguments": call.arguments} for call in step.tool_calls or ()]
    yield {
        "role": "assistant",
        "content": text_of(step.message),
        "reasoning_content": step.reasoning_content,
        "tool_calls": calls,
    }
    for result in step.observation.results if step.observation else ():
        yield {"role": "tool", "content": text_of(result.content)}
