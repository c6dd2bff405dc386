"""Tell a reward that cannot be called here from one that is broken. The first gets no lever, but a cure."""

from collections.abc import Sequence

from verifenv.audit.case import EPSILON, Probe, Trial, rewards_of
from verifenv.audit.prober import Prober
from verifenv.rewards.needs import CHECK_THE_TASKS

_TRIES_OF_A_GOOD_ANSWER = 4  # so that no unlucky call of a noisy reward decides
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
    # Returning what is no score is the reward's own fault.
    failures = [trial for trial in good if trial.outcome.fault not in ("", "invalid_score")]
    if pays_for_a_form and any(trial.outcome.fault for trial in trials if trial.probe.family == "junk"):
        failures = list(filter(_is_lack, failures))  # It breaks on whatever is in another form.
    if failures and not rewards:
        return _explanation(prober, max(failures, key=_tells_most), is_every_call=True)
    if not failures:
        best_paid = [trial for trial in good if (trial.outcome.reward or 0.0) >= best_pay - EPSILON]
        watched = prober.watch(trial.probe for trial in best_paid if trial.case is best_paid[0].case)
        failures = [trial for trial in watched if trial.outcome.cure]
    # With no program at hand, nonsense was sent, and any error in running it may be its own.
    telling = [
        trial for trial in failures if trial.case.candidates or not trial.case.language or _is_lack(trial)
    ]
    return _explanation(prober, max(telling, key=_tells_most)) if telling else ""


def watch_idle_functions(prober: Prober, trials: Sequence[Trial]) -> None:
    """Watch the best paid call once more, if a function of a sum has paid nothing to any of these."""
    scored = [trial for trial in trials if len(trial.outcome.terms) > 1]
    terms_by_function = zip(*(trial.outcome.terms for trial in scored), strict=True)
    if not all(map(any, terms_by_function)):
        prober.watch([max(scored, key=lambda trial: trial.outcome.reward or 0.0).probe])


def why_it_stopped_paying(prober: Prober, good: Probe) -> str:
    """Send a good answer that passed once more. If it now fails, later probes were not really scored.

    A judge that catches its errors does that, once its server's quota is used up.
    """
    if any(map(prober.is_paid, prober.rerun([good]))):
        return ""
    watched = prober.watch([good] * _TRIES_OF_A_GOOD_ANSWER)
    if not watched or any(map(prober.is_paid, watched)):
        return ""
    change = f"It paid for {good.response!r:.60} at first, and no longer does."
    return find_lack(prober, watched) or f"{change} If it asks a server, check its quota."


def find_lack(prober: Prober, trials: Sequence[Trial]) -> str:
    """Return what any function paid nothing for want of, with the cure, or "". It was not tested there."""
    lacking = next((trial for trial in trials if _is_lack(trial) and not trial.outcome.reward), None)
    return _explanation(prober, lacking) if lacking else ""


def _is_lack(trial: Trial) -> bool:
    """Return whether an error, raised or caught, showed for sure that something is missing."""
    return bool(trial.outcome.cure) and trial.outcome.is_miscall


def _tells_most(trial: Trial) -> tuple[bool, bool, bool]:
    return _is_lack(trial), trial.outcome.cure not in ("", CHECK_THE_TASKS), trial.outcome.is_miscall


def _explanation(prober: Prober, trial: Trial, is_every_call: bool = False) -> str:
    conventions = prober.scorer.conventions
    outcome = trial.outcome
    cure = outcome.cure or (_SLOW_OR_STUCK if outcome.fault == "hang" else CHECK_THE_TASKS)
    if cure == CHECK_THE_TASKS and "verl" in conventions and "data_source" not in trial.case.sample.row:
        cure += " The tasks have no column data_source, so it was empty."
    what = "Every call fails" if is_every_call else f"The call on {trial.probe.response!r:.60} fails"
    return f"{what}, as {' + '.join(conventions)}. {outcome.message.rstrip('.')}. {cure}"
