"""The hidden verifier. It has a say only on tasks where it tells the good answer from junk."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from verifenv.audit.calling.records import Outcome, Sample
from verifenv.audit.calling.worker import Worker
from verifenv.audit.case import Case, Trial
from verifenv.audit.probes import formats
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.styles import styles, with_text_reference
from verifenv.core import Verdict

_TRIES = 3  # tasks on which every way to call it is tried
_MOST_HANGS = 5


class _Way(NamedTuple):
    conventions: tuple[str, ...]
    as_text: bool
    template: str | None  # its own; None if it reads the response as it is


class Hidden:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.refused: list[Case] = []  # it does not accept their good answer
        self._way: _Way | None = None
        self._scales: dict[Case, tuple[float, float]] = {}
        self._samples: dict[Case, Sample] = {}
        self._hangs = 0

    def calibrate(self, cases: Iterable[Case]) -> None:
        unproven = []
        for case in cases:
            if not case.answer:
                unproven.append(case)
                continue
            ways = [self._way] if self._way else self._ways(case) if len(self.refused) < _TRIES else []
            for way in ways:
                if scale := self._scale(case, way):
                    self._way, self._scales[case] = way, scale
                    break
            else:
                self.refused.append(case)
        if self._way is None and unproven and not self.refused:
            way = next(self._ways(unproven[0]))
            if self._ask(way, [(unproven[0], NONSENSE)])[0].result:  # verdicts need no scale
                self._way = way
        self.trust(unproven)

    def trust(self, cases: Iterable[Case]) -> None:
        """On tasks with no good answer to try, it is taken to work as on the others."""
        if self._way:
            self._scales |= dict.fromkeys(cases, next(iter(self._scales.values()), (0.0, 1.0)))

    def judge(self, trials: list[Trial]) -> None:
        if (way := self._way) is None:
            return
        known = [
            t for t in trials if t.case in self._scales and (not way.template or t.probe.content is not None)
        ]
        texts = [
            (t.case, formats.fill(way.template, t.probe.content or "") if way.template else t.probe.response)
            for t in known
        ]
        for trial, outcome in zip(known, self._ask(way, texts), strict=True):
            trial.hidden, trial.worth = outcome, _worth(outcome, *self._scales[trial.case])

    def _ways(self, case: Case) -> Iterator[_Way]:
        templates = [None, *formats.candidates(self.worker.description.texts, case.language)[:6]]
        called = styles(self.worker.description.conventions, [case])
        for template, (conventions, as_text) in itertools.product(templates, called):
            yield _Way(tuple(conventions), as_text, template)

    def _scale(self, case: Case, way: _Way) -> tuple[float, float] | None:
        texts = (formats.fill(way.template or case.template, text) for text in (case.answer, NONSENSE))
        good, junk = self._ask(way, [(case, text) for text in texts])
        if good.result:
            return (0.0, 1.0) if good.result.verdict is Verdict.ACCEPTED else None
        low = 0.0 if junk.reward is None else junk.reward
        return (low, good.reward) if good.reward is not None and good.reward > low else None

    def _ask(self, way: _Way, texts: list[tuple[Case, str]]) -> list[Outcome]:
        self.worker.conventions, outcomes = way.conventions, list[Outcome]()
        for case, _ in texts:
            if way.as_text and case not in self._samples:
                self._samples[case] = with_text_reference(case.sample)
        asked = [
            (case.key, self._samples[case] if way.as_text else case.sample, text) for case, text in texts
        ]
        while len(outcomes) < len(asked) and self._hangs < _MOST_HANGS:
            outcomes += self.worker.score(asked[len(outcomes) :])
            self._hangs += outcomes[-1].is_fatal
        return outcomes + [Outcome()] * (len(asked) - len(outcomes))


def _worth(outcome: Outcome, low: float, high: float) -> float | None:
    if outcome.reward is None or (outcome.result and outcome.result.category):
        return None
    return min(1.0, max(0.0, (outcome.reward - low) / (high - low)))
