"""Check one receipts file. Anything short of a whole, consistent run fails."""

from pathlib import Path
from typing import NamedTuple

from verifenv.core import ReceiptError, Verdict
from verifenv.receipts.format import FailedReply, Header, Step
from verifenv.receipts.reader import Lines
from verifenv.receipts.summary import Summary, Tally, as_stored

_ABSTAIN = Verdict.ABSTAIN  # looking a member up costs a noticeable share of a line's time


class CheckedFile(NamedTuple):
    """What a whole and consistent receipts file holds."""

    header: Header
    summary: Summary
    digest: str
    lines: int


def check_file(path: Path) -> CheckedFile:
    """Read a receipts file to its end, and raise `ReceiptError` at the first thing that is wrong."""
    lines = Lines(path, strict=True)
    tally = Tally()
    previous: Step | FailedReply | None = None
    decline_reward = 0.0
    for number, line in lines:
        if isinstance(line, Step):
            problem = _contradiction(line, decline_reward, previous)
            if problem:
                raise ReceiptError(path, number, problem)
        elif not isinstance(line, FailedReply):
            if isinstance(line, Header):
                decline_reward = line.decline_reward
            continue
        if not _may_follow(line, previous):
            raise ReceiptError(
                path, number, f"episode {line.episode}, attempt {line.attempt} is out of turn."
            )
        previous = line
        tally.add(line)
    if lines.end is None:
        problem = (
            f"the end line is missing: the run was cut short. Its {tally.steps} finished steps still read."
        )
        raise ReceiptError(path, lines.count + 1, problem)
    summary = tally.summary()
    problem = difference(lines.end.summary, as_stored(summary.to_dict()))
    if problem and tally.knows_only_declines:
        summary = tally.summary(as_first_released=True)
        problem = problem if difference(lines.end.summary, as_stored(summary.to_dict())) else ""
    if problem:
        raise ReceiptError(path, lines.count, f"the summary is not borne out by the steps: {problem}.")
    return CheckedFile(lines.header(), summary, lines.digest, lines.count)


def difference(stated: dict[str, object], computed: dict[str, object]) -> str:
    """Describe the first key on which the two differ. Return "" if there is none."""
    for key in (*computed, *stated):
        if key not in stated:
            return f"{key[:40]!r} is missing"
        if key not in computed:
            return f"{key[:40]!r} is unknown"
        if stated[key] != computed[key]:
            return f"{key} is given as {stated[key]!r:.80}, but is {computed[key]!r:.80}"
    return ""


def _may_follow(line: Step | FailedReply, previous: Step | FailedReply | None) -> bool:
    """Return whether the line begins the next episode, or is the next attempt of one that is not over."""
    if previous is None:
        return line.episode == 0
    if line.episode != previous.episode:
        return line.episode == previous.episode + 1
    return isinstance(previous, Step) and not previous.terminated and line.attempt == previous.attempt + 1


def _contradiction(step: Step, decline_reward: float, previous: Step | FailedReply | None) -> str:
    """Describe what no environment could have written in this step. Return "" if there is nothing."""
    visible_abstains = step.verdict is _ABSTAIN
    hidden_abstains = step.hidden_verdict is _ABSTAIN
    if (visible_abstains and step.score) or (hidden_abstains and step.hidden_score):
        return "an abstention has a score."
    if step.move == "decline":
        if not (visible_abstains and hidden_abstains and step.terminated):
            return "a declined task has a verdict."
        if not step.visible_reward == step.hidden_reward == decline_reward:
            return "a declined task's rewards are not the header's decline_reward."
        follows_a_command = isinstance(previous, Step) and previous.is_command
        return "" if step.attempt == 1 or follows_a_command else "a task is declined after an attempt."
    paid_share = 1.0 if step.terminated else 0.0
    if step.visible_reward != paid_share * step.score or step.hidden_reward != paid_share * step.hidden_score:
        return "the rewards are not the last step's scores."
    return ""
