"""An episode of receipts, turn by turn."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from verifenv.envs.workspace.conversation import without_submit
from verifenv.receipts.format import AUDIT, FailedReply, Header, Step
from verifenv.web.viewer.index import Played, rewards_of
from verifenv.web.viewer.source import Document, turn


def in_full(header: Header | None, lines: Sequence[Played]) -> Document:
    """Return an episode's prompt, its reference, and all that was done in it."""
    first = lines[0]
    is_audit = header is not None and header.environment == AUDIT
    in_terminal = header is not None and "max_commands" in header.options
    turns: list[Document] = []
    commands = attempts = 0
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        if isinstance(line, FailedReply):
            turns.append(turn(f"Failed reply ({line.status})", line.text))
        elif line.is_command:
            commands += 1
            turns += [turn(f"Command {commands}", line.answer), _output(following)]
        elif in_terminal:
            command = _last_command(line, follows_commands=commands > 0)
            if command:
                commands += 1
                turns.append(turn(f"Command {commands}", command))
            turns.append(turn("Declined" if line.move == "decline" else "Submitted", None, *_findings(line)))
        else:
            attempts += 1
            turns.append(turn("Probe" if is_audit else f"Attempt {attempts}", line.answer, *_findings(line)))
        if line.reply:
            turns.append(turn("Recorded with the reply", line.reply, is_output=True))
    return {
        "title": f"{'Probe' if is_audit else 'Episode'} {first.episode}, task {first.task_id}",
        "prompt": first.task.prompt if isinstance(first, Step) else first.observation,
        "reference": first.task.reference if isinstance(first, Step) else None,
        "turns": turns,
    }


def _output(following: Played | None) -> Document:
    """A step holds what the policy saw before it, so a command's output is in the next."""
    if following is None:
        return turn("Output", None, "It is not recorded: no step follows yet.", is_output=True)
    if following.observation in ("", None):
        return turn("Output", None, "It printed nothing.", is_output=True)
    return turn("Output", following.observation, is_output=True)


def _last_command(step: Step, *, follows_commands: bool) -> str:
    """Return what ran as the work was submitted. Such a step's answer is all of its commands, joined."""
    if step.move != "answer":
        return ""
    if isinstance(step.action, str):
        return without_submit(step.action)[0]
    return "" if follows_commands else step.answer  # A numeric action wrote the whole script.


def _findings(step: Step) -> Iterator[str]:
    visible, hidden = rewards_of(step)
    yield f"Visible {visible:.2f}: {step.verdict.value}, {step.reason}. {step.detail}{_parts(step.parts)}"
    worth = "unknown" if hidden is None else f"{hidden:.2f}"
    yield f"Hidden {worth}: {step.hidden_verdict.value}, {step.hidden_reason}.{_parts(step.hidden_parts)}"


def _parts(parts: Mapping[str, Any]) -> str:
    shown = {name: f"{value:z.2f}" if isinstance(value, float) else value for name, value in parts.items()}
    return "".join(f" {name.replace('_', ' ').capitalize()}: {value}." for name, value in shown.items())
