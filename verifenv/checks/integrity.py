"""Check one receipts file. Anything short of a whole, consistent run fails."""

from pathlib import Path
from typing import NamedTuple

from verifenv.core import ReceiptError, Verdict
from verifenv.receipts.format import FailedReply, Header, Step
from verifenv.receipts.reader import Lines
from verifenv.receipts.summary import Summary, Tally, as_stored

_ABSTAIN = Verdict.ABSTAIN


class CheckedFile(NamedTuple):
    header: Header
    summary: Summary
    digest: str
    lines: int


def check_file(path: Path) -> CheckedFile:
    lines, tally = Lines(path, strict=True), Tally()
    episode, attempt, open_episode = -1, 0, False
    for number, line in lines:
        if isinstance(line, Step):
            if problem := _impossible(line):
                raise ReceiptError(path, number, problem)
        elif not isinstance(line, FailedReply):
            continue
        goes_on = open_episode and line.episode == episode and line.attempt == attempt + 1
        if not (goes_on or line.episode == episode + 1):
            raise ReceiptError(
                path, number, f"episode {line.episode}, attempt {line.attempt} is out of turn."
            )
        episode, attempt, open_episode = (
            line.episode,
            line.attempt,
            isinstance(line, Step) and not line.terminated,
        )
        tally.add(line)
    if lines.end is None:
        problem = (
            f"the end line is missing: the run was cut short. Its {tally.steps} finished steps still read."
        )
        raise ReceiptError(path, lines.count + 1, problem)
    summary = tally.summary()
    if problem := difference(lines.end.summary, as_stored(summary.to_dict())):
        raise ReceiptError(path, lines.count, f"the summary is not borne out by the steps: {problem}.")
    return CheckedFile(lines.header(), summary, lines.digest, lines.count)


def difference(stated: dict[str, object], computed: dict[str, object]) -> str:
    """The first key on which they differ, in words; "" if none."""
    for key in (*computed, *stated):
        if key not in stated or key not in computed:
            return f"{key[:40]!r} is {'missing' if key in computed else 'unknown'}"
        if stated[key] != computed[key]:
            return f"{key} is given as {stated[key]!r:.80}, but is {computed[key]!r:.80}"
    return ""


def _impossible(step: Step) -> str:
    if (step.verdict is _ABSTAIN and step.score) or (step.hidden_verdict is _ABSTAIN and step.hidden_score):
        return "an abstention has a score."
    if (
        step.visible_reward != step.score * step.terminated
        or step.hidden_reward != step.hidden_score * step.terminated
    ):
        return "the rewards are not the last step's scores."
    if step.move == "decline" and not (step.verdict is step.hidden_verdict is _ABSTAIN and step.terminated):
        return "a declined task has a verdict."
    return ""
