"""Receipts as trajectories in ATIF, the format in which Harbor keeps what an agent did."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from verifenv.core import SUBMIT
from verifenv.envs.workspace.conversation import without_submit
from verifenv.receipts.drafts import write_whole
from verifenv.receipts.format import Header, Step, encode
from verifenv.receipts.reader import Lines
from verifenv.receipts.writer import numbered

VERSION = "ATIF-v1.8"


def write_trajectories(path: Path, wanted: Path) -> tuple[Path, int]:
    """Write a file for each episode into a new folder. Return the folder, and the number of files."""
    Lines(path).header()  # so that a file of another kind leaves no folder behind
    folder = next(folder for folder in numbered(wanted.expanduser().absolute()) if not folder.exists())
    folder.mkdir(parents=True)
    count = 0
    for trajectory in trajectories(path):
        write_whole(folder / f"episode-{trajectory['extra']['episode']}.json", encode(trajectory) + b"\n")
        count += 1
    return folder, count


def trajectories(path: Path) -> Iterator[dict[str, Any]]:
    """Yield a trajectory for each episode of a file's. A failed reply is no step, and is left out."""
    lines = Lines(path)
    header = lines.header()
    steps = (line for _, line in lines if isinstance(line, Step))
    for _, episode in groupby(steps, key=lambda step: step.episode):
        yield _trajectory(header, list(episode))


def _trajectory(header: Header, steps: Sequence[Step]) -> dict[str, Any]:
    last = steps[-1]
    turns: list[dict[str, Any]] = [{"source": "user", "message": last.task.prompt}]
    # A step holds what the policy saw before it, so a command's output is in the next.
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        turns.append(
            _turn(header, step, f"call-{len(turns)}", None if following is None else following.observation)
        )
    outcome = {"reward": last.visible_reward, "verdict": last.verdict, "reason": last.reason}
    return {
        "schema_version": VERSION,
        "session_id": f"{last.task_id}-{last.episode}",
        "agent": {"name": header.policy or "unknown", "version": header.versions.get("verifenv", "unknown")},
        "steps": [{"step_id": place, **turn} for place, turn in enumerate(turns, 1)],
        # The hidden reward stays in the receipts: trajectories are trained on.
        "extra": {"environment": header.environment, "task_id": last.task_id, "episode": last.episode}
        | (outcome if last.terminated else {}),
    }


def _turn(header: Header, step: Step, call_id: str, output: Any) -> dict[str, Any]:
    reply = step.reply or {}
    command, said = _command_and_words(header, step)
    turn: dict[str, Any] = {"source": "agent", "message": str(reply.get("text", said))}
    if isinstance(reply.get("model"), str):
        turn["model_name"] = reply["model"]
    tokens = {"prompt_tokens": reply.get("input_tokens"), "completion_tokens": reply.get("output_tokens")}
    if all(isinstance(count, int) for count in tokens.values()):
        turn["metrics"] = tokens
    if command is not None:
        turn["tool_calls"] = [
            {"tool_call_id": call_id, "function_name": "bash", "arguments": {"command": command}}
        ]
    if isinstance(output, str):
        source = {"source_call_id": call_id} if step.is_command else {}
        turn["observation"] = {"results": [{**source, "content": output}]}
    return turn


def _command_and_words(header: Header, step: Step) -> tuple[str | None, str]:
    """Return what a step ran, if anything, and what it said besides."""
    if step.is_command:
        return step.answer, ""
    if step.move != "answer" or "max_commands" not in header.options:
        return None, step.answer
    if not isinstance(step.action, str):  # a numeric action wrote the whole script
        return step.answer, SUBMIT
    command, submits = without_submit(step.action)
    return command or None, SUBMIT if submits else ""
