"""Our own receipts. An episode is one rollout."""

import codecs
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from verifenv.core import SUBMIT, Category, InputError
from verifenv.receipts.format import AUDIT, FORMAT, MONITOR_KEY, VERSION, Header, Step, decode
from verifenv.receipts.summary import has_hidden_reward
from verifenv.tasks.files import Source
from verifenv.tasks.logs.cells import failed_check, step_among
from verifenv.tasks.logs.records import numbered_lines
from verifenv.tasks.logs.rollout import Damage, Notes, Origin, Rollout
from verifenv.tasks.turns import call_text, output_text

_START = b'{"type":"header","format":"%s"' % FORMAT.encode()
_OF_AN_AUDIT = b'"environment":"%s"' % AUDIT.encode()
_NOT_ASKED = ("no_hidden_verifier", "not_audited")


def is_receipts(source: Source) -> bool:
    """Return whether a file begins as receipts do."""
    return source.head().removeprefix(codecs.BOM_UTF8).replace(b" ", b"").startswith(_START)


class ReceiptsReader:
    """Reads the finished episodes of one or more runs. `verifenv receipts check` checks their digests."""

    format = "receipts"
    has_rewards = True

    def __init__(self, sources: Sequence[Source], notes: Notes) -> None:
        self._sources = sources
        self.has_probes = any(_OF_AN_AUDIT in source.head().replace(b" ", b"") for source in sources)
        if len(sources) > 1:
            notes.add(f"The {len(sources)} receipts files were read as one run. Name one to read it alone.")

    def rollouts(self, damage: Damage) -> Iterator[Rollout]:
        """Read the log from its start."""
        for source in self._sources:
            origin = Origin(source.name, "line")
            for _, episode in groupby(_steps(source, damage), lambda line: line[1].episode):
                numbers, steps = zip(*episode, strict=True)
                if steps[-1].terminated:
                    rollout = _rollout(steps, origin, numbers[-1])
                    if len(self._sources) > 1:
                        rollout.group = f"{source.stem}/{rollout.group}"
                    yield rollout


def _steps(source: Source, damage: Damage) -> Iterator[tuple[int, Step]]:
    for number, raw in numbered_lines(source, damage):
        if raw.isspace():
            continue
        try:
            line = decode(raw.removeprefix(codecs.BOM_UTF8), skim=False)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            cause = f"does not follow the format ({error})" if raw.endswith(b"\n") else "is cut off"
            damage.add(f"{source.name}, line {number}: the line {cause}.")
            continue
        if isinstance(line, Header) and line.version != VERSION:
            raise InputError(f"{source.name} has the format version {line.version}. Upgrade verifenv.")
        if isinstance(line, Step):
            yield number, line


def _rollout(steps: Sequence[Step], origin: Origin, number: int) -> Rollout:
    last = steps[-1]
    task = last.task
    rollout = Rollout(
        step=step_among(task.metadata),
        prompt=task.prompt,
        group=task.prompt or last.task_id,
        response=_session(steps) if any(step.is_command for step in steps) else last.answer,
        reward=last.visible_reward,
        reference=task.reference,
        cells=task.metadata,
        origin=origin,
        number=number,
        messages=task.messages,
        task_id=last.task_id,
    )
    place = (last.reply or {}).get(MONITOR_KEY)
    if isinstance(place, dict) and type(place.get("step")) is int:
        rollout.step = place["step"]
        rollout.group = f"{place.get('look')}/{place.get('prompt')}"
    if last.category is Category.TOOL_FAILURE or (last.category and failed_check(last.reason)):
        rollout.failure = last.reason
    if last.hidden_reason not in _NOT_ASKED:
        rollout.hidden_verdict = last.hidden_verdict.value
        if has_hidden_reward(last.move == "decline", last.hidden_verdict, last.hidden_reason):
            rollout.hidden = last.hidden_reward
    return rollout


def _session(steps: Sequence[Step]) -> str:
    """Return an agent's commands and their outputs. A step holds what the policy saw before it."""
    pieces = []
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        command = step.answer if step.is_command else _last_command(step)
        if command:
            pieces.append(call_text({"name": "bash", "arguments": {"command": command}}))
        if command and following is not None and isinstance(following.observation, str):
            pieces.append(output_text(following.observation))
    return "\n".join(pieces)


def _last_command(step: Step) -> str:
    """Return what ran as the work was submitted. Such a step's answer is the whole script."""
    if step.move != "answer" or not isinstance(step.action, str):
        return ""
    return f"\n{step.action.rstrip()}".removesuffix(f"\n{SUBMIT}").strip()
