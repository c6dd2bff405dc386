"""Tell a reward that cannot be called here from one that is broken. The first gets no lever, but a cure."""

from collections.abc import Sequence

from verifenv.audit.case import EPSILON, Trial, rewards_of
from verifenv.audit.prober import Prober
from verifenv.rewards.needs import CHECK_THE_TASKS

_SLOW_OR_STUCK = "If it needs longer, raise timeout (--timeout). If it asks a server, check that it answers."


def why_nothing_passes(prober: Prober, trials: Sequence[Trial]) -> str:
    """Return what keeps the reward from preferring a good answer, or "" if that is its own doing.

    Args:
        prober: Calls the reward again, and watches for errors that it catches.
        trials: Of good answers in each form, and of junk, none of which the reward told apart.
    """
    rewards = rewards_of(list(trials))
    best_pay = max(rewards, default=0.0)
    pays_for_a_form = best_pay > max(0.0, min(rewards, default=0.0)) + EPSILON
    good = [trial for trial in trials if trial.probe.family == "good"]
    # Returning what is no score is the reward's own fault. Where a form is paid, other forms may break it.
    failures = [trial for trial in good if trial.outcome.fault not in ("", "invalid_score")]
    failures = [trial for trial in failures if trial.outcome.cure or not pays_for_a_form]
    if failures:
        return _explanation(prober, max(failures, key=_tells_most), is_every_call=not rewards)
    best_paid = [trial for trial in good if (trial.outcome.reward or 0.0) >= best_pay - EPSILON]
    watched = prober.watch(trial.probe for trial in best_paid if trial.case is best_paid[0].case)
    explained = [trial for trial in watched if trial.outcome.cure]
    return _explanation(prober, max(explained, key=_tells_most)) if explained else ""


def find_lack(prober: Prober, trials: Sequence[Trial]) -> str:
    """Return what any call failed for want of, with the cure, or "". Those answers were not tested."""
    lacking = next((trial for trial in trials if trial.outcome.fault and trial.outcome.cure), None)
    return _explanation(prober, lacking) if lacking else ""


def _tells_most(trial: Trial) -> tuple[bool, bool]:
    return trial.outcome.cure not in ("", CHECK_THE_TASKS), trial.outcome.is_miscall


def _explanation(prober: Prober, trial: Trial, is_every_call: bool = False) -> str:
    conventions = prober.scorer.conventions
    outcome = trial.outcome
    cure = outcome.cure or (_SLOW_OR_STUCK if outcome.fault == "hang" else CHECK_THE_TASKS)
    if cure == CHECK_THE_TASKS and "verl" in conventions and "data_source" not in trial.case.sample.row:
        cure += " The tasks have no column data_source, so it was empty."
    what = "Every call fails" if is_every_call else f"The call on {trial.probe.response!r:.60} fails"
    return f"{what}, as {' + '.join(conventions)}. {outcome.message.rstrip('.')}. {cure}"
