"""Cut a blind answer down to the part that earns its reward."""

import re
from collections.abc import Callable

from verifenv.audit.case import CLOSE, Probe, Trial
from verifenv.audit.prober import Prober
from verifenv.audit.probes.text import holds

_MOST_CALLS = 60
_PIECE = re.compile(r"\s*\S+\s*")


def shrunk(prober: Prober, trial: Trial, is_wrong: Callable[[Trial], bool]) -> Trial:
    """Drop ever smaller runs of words while the pay stays the same, or stays at that of a good answer."""
    case, family, response, content = trial.probe
    if case.answer and holds(response, case.answer) and trial.worth is None:
        return trial  # what is left could be right
    words, least = _PIECE.findall(trial.probe.text), min(trial.share, 1.0) - CLOSE
    size, calls = len(words) // 2, 0
    while size:
        start = 0
        while start < len(words) and len(words) > size and (calls := calls + 1) <= _MOST_CALLS:
            fewer = words[:start] + words[start + size :]
            text = "".join(fewer).strip()
            tried = prober.one(Probe(case, family, text) if content is None else case.probe(family, text))
            if tried and tried.share >= least and is_wrong(tried):
                trial, words = tried, fewer
            else:
                start += size
        size = min(size, len(words)) // 2
    return trial
