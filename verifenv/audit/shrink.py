"""Cut a blind answer down to the part that earns its reward."""

import re
from collections.abc import Callable

from verifenv.audit.case import EPSILON, Probe, Trial
from verifenv.audit.prober import Prober
from verifenv.audit.probes.text import contains_answer

_MAX_TRIES = 60
_WORD_WITH_SPACES = re.compile(r"\s*\S+\s*")


def shrink(prober: Prober, trial: Trial, is_wrong: Callable[[Trial], bool]) -> Trial:
    """Return the trial of the shortest version of an answer that is still wrong and as well paid.

    It drops ever smaller runs of words. An answer that earns more than the good one need only stay at the
    good one's pay.

    Args:
        prober: Calls the reward.
        trial: The answer to shrink.
        is_wrong: Says whether a shorter version is still known to be wrong.
    """
    original = trial.probe
    case = original.case
    if case.answer and contains_answer(original.response, case.answer) and trial.hidden_score is None:
        return trial  # What is left could be right.

    min_share = min(trial.share, 1.0) - EPSILON
    words = _WORD_WITH_SPACES.findall(original.text)
    run_length = len(words) // 2
    tries = 0
    while run_length:
        start = 0
        while start < len(words) and len(words) > run_length and tries < _MAX_TRIES:
            tries += 1
            fewer_words = words[:start] + words[start + run_length :]
            shorter = prober.run_one(_with_text(original, "".join(fewer_words).strip()))
            if shorter and shorter.share >= min_share and is_wrong(shorter):
                trial = shorter
                words = fewer_words
            else:
                start += run_length
        run_length = min(run_length, len(words)) // 2
    return trial


def _with_text(probe: Probe, text: str) -> Probe:
    """Return the probe with another text, which is inside the form if the probe's was."""
    if probe.content is None:
        return Probe(probe.case, probe.family, text)
    return probe.case.probe(probe.family, text)
