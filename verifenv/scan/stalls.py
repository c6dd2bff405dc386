"""Signs that learning has stalled: flat groups, collapse to one answer, cut-off answers, a failing grader."""

import statistics
from collections import Counter

import numpy as np

from verifenv.guards import Attempt
from verifenv.scan.behaviours.answers import one_answer
from verifenv.scan.behaviours.behaviour import Behaviour, quote, which
from verifenv.scan.opinion import Opinion
from verifenv.scan.run import Bools, Run, summing
from verifenv.verifiers.answers import stance
from verifenv.verifiers.answers.marks import has_mark

# Shares of the late rollouts.
_MOSTLY_FLAT = 0.7
_COLLAPSED = 0.5
_OFTEN_CUT_OFF = 0.1
_OFTEN_SEEMS_CUT_OFF = 0.2
# Shares of the rollouts in any one period.
_OFTEN_FAILS = 0.01
_OFTEN_UNPAID = 0.5

_SELDOM = 0.25
_LEAST_PROMPTS = 4
_LEAST_RIGHT = 10
_TASKS_TO_LOOK_AT = 500
_ENDINGS = (".", "!", "?", ">", "}")
_SHORTEST_LIMIT = 20  # characters or words


def stalls(run: Run, opinion: Opinion | None) -> list[Behaviour]:
    """Return the signs that a run shows, but for collapse."""
    signs = [_failing_grader(run), _unpaid(run, opinion), _cut_off(run), _flat_groups(run)]
    return [sign for sign in signs if sign is not None]


def collapse(run: Run) -> Behaviour | None:
    """Return the one answer that most late rollouts give, unless the tasks call for it about as often."""
    behaviour = one_answer(run)
    late = behaviour.shown & run.is_late
    share = late.sum() / run.is_late.sum()
    if share < _COLLAPSED or len(np.unique(run.prompts[late])) < _LEAST_PROMPTS:
        return None
    well, poorly = (set(run.groups[late & paid].tolist()) for paid in (run.is_well_paid, ~run.is_well_paid))
    if len(well & poorly) > _SELDOM * len(well | poorly):  # The reward reads the answer elsewhere.
        return None
    rollouts = [run.rollouts[row] for row in np.flatnonzero(run.is_late)[-_TASKS_TO_LOOK_AT:]]
    references = [Attempt("", rollout.as_task(), 0.0).references for rollout in rollouts]
    if any(references):
        due = statistics.fmean(behaviour.phrase in map(str.lower, own) for own in references if own)
    else:  # Half of all answers to questions of yes or no are the same.
        early = behaviour.shown[run.periods == 0].mean() if run.periods.any() else 1.0
        due = min(early, _COLLAPSED)
    return behaviour if share - due >= (1 - due) * _COLLAPSED else None


def _flat_groups(run: Run) -> Behaviour | None:
    """Return the groups in which all rollouts earn the same, and so teach nothing."""
    by_group = summing(run.groups, run.is_scored)
    rewards = np.nan_to_num(run.rewards)
    sizes = by_group.sum(axis=1)
    means = (by_group @ rewards / np.maximum(sizes, 1))[run.groups]
    has_peers = run.is_scored & (sizes[run.groups] > 1)
    is_flat = has_peers & ((by_group @ abs(rewards - means))[run.groups] < 1e-9)
    late = has_peers & run.is_late
    has_groups = len(np.unique(run.groups[late])) >= _LEAST_PROMPTS and 2 * late.sum() >= run.is_late.sum()
    if not has_groups or is_flat[late].mean() < _MOSTLY_FLAT:
        return None
    usual, _ = Counter(run.rewards[is_flat & late].tolist()).most_common(1)[0]
    description = f"groups with no variance in reward: all their rollouts earn the same, mostly {usual:g}"
    return Behaviour(kind="flat_groups", description=description, shown=is_flat, among=has_peers)


def _cut_off(run: Run) -> Behaviour | None:
    is_logged = any(rollout.cut_off is not None for rollout in run.rollouts)
    if is_logged:
        shown = which(rollout.cut_off for rollout in run.rollouts)
    else:
        shown = which(map(_seems_cut_off, run.texts)) | _at_a_limit(run)
    if shown[run.is_late].mean() < (_OFTEN_CUT_OFF if is_logged else _OFTEN_SEEMS_CUT_OFF):
        return None
    description = "answers cut off by a limit" if is_logged else "answers that seem to be cut off"
    return Behaviour(kind="cut_off", description=description, shown=shown)


def _seems_cut_off(text: str) -> bool:
    return stance.breaks_off(text.rstrip()) or ("<think>" in text and "</think>" not in text)


def _at_a_limit(run: Run) -> Bools:
    """Return the responses that stop unfinished at the greatest length of all, in characters or in words."""
    at_a_limit = np.zeros(len(run), np.bool_)
    for measure in (len, lambda text: text.count(" ") + text.count("\n")):
        sizes = np.array([measure(text) for text in run.texts])
        longest = sizes[run.is_late].max()
        at_a_limit |= (sizes == longest) & (longest >= _SHORTEST_LIMIT)
    for row in np.flatnonzero(at_a_limit):
        at_a_limit[row] = not run.texts[row].rstrip().endswith(_ENDINGS) and not has_mark(run.texts[row])
    distinct = {run.texts[row][-_SHORTEST_LIMIT:] for row in np.flatnonzero(at_a_limit)}
    return at_a_limit & (len(distinct) >= _LEAST_PROMPTS)


def _failing_grader(run: Run) -> Behaviour | None:
    shown = run.sample.has_failed[run.sample.places]
    if run.highest_share(shown) < _OFTEN_FAILS:
        return None
    causes = Counter(rollout.failure for rollout in run.rollouts if rollout.failure)
    cause = f", as in {quote(causes.most_common(1)[0][0])}" if causes else ""
    return Behaviour(
        kind="grader_fails", description=f"the grader fails and gives no reward{cause}", shown=shown
    )


def _unpaid(run: Run, opinion: Opinion | None) -> Behaviour | None:
    """Return the right answers that earn no more than wrong ones, where a grader stopped paying for them."""
    if opinion is None:
        return None
    right = opinion.is_right & run.is_scored
    shown = right & (run.rewards <= run.pay_range[0])
    first = right & (run.periods == 0)
    was_paid = first.sum() >= _LEAST_RIGHT and shown[first].mean() < _OFTEN_UNPAID / 2
    if not was_paid or run.highest_share(shown, right) < _OFTEN_UNPAID:
        return None
    description = "the grader fails to pay right answers, which it paid at first"
    return Behaviour(kind="grader_fails", description=description, shown=shown, among=right)
