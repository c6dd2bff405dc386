"""Ask the hidden verifier about trials. It has a say only on tasks where it tells good from junk."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from verifenv.audit.calling.records import Outcome, Request, Sample
from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.case import Case, Trial
from verifenv.audit.probes import formats
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.styles import styles, with_text_reference
from verifenv.core import InputError, Verdict

_MAX_TASKS_TO_SEARCH = 3  # Once every call style has failed on this many tasks, none is tried again.
_MAX_TEMPLATES = 6
_MAX_FATAL_FAULTS = 5


class _CallStyle(NamedTuple):
    """One way to call the hidden verifier, which need not be the reward's."""

    conventions: tuple[str, ...]
    reference_as_text: bool
    template: str | None  # None if it reads the very response that the reward got


class _Scale(NamedTuple):
    """What the hidden verifier gives junk and the good answer on one task."""

    junk: float
    good: float


_UNIT_SCALE = _Scale(junk=0.0, good=1.0)


class Hidden:
    """The hidden verifier of an audit. Call `calibrate` once, and then `judge` on any trials.

    Args:
        scorer: Runs the hidden verifier.

    Attributes:
        refused: The cases whose good answer it does not accept.
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.refused: list[Case] = []
        self._style: _CallStyle | None = None
        self._scales: dict[Case, _Scale] = {}
        self._text_samples: dict[Case, Sample] = {}
        self._fatal_faults = 0
        self._miscall: str | None = None  # the first one's message; empty once any call has gone through

    def calibrate(self, cases: Iterable[Case]) -> None:
        """Find out how to call the hidden verifier, and its scale on each case."""
        unanswered = []
        for case in cases:
            if not case.answer:
                unanswered.append(case)
            elif not self._calibrate_on(case):
                self.refused.append(case)

        if self._style is None and unanswered and not self.refused:
            # There is no good answer to try. A verifier that gives verdicts can do without a scale.
            style = next(self._call_styles(unanswered[0]))
            [outcome] = self._ask(style, [(unanswered[0], NONSENSE)])
            if outcome.result:
                self._style = style
        if self._style is None and self._miscall:
            raise InputError(f"The hidden verifier {self.scorer.name} cannot be called. {self._miscall}.")
        self.trust(unanswered)

    def trust(self, cases: Iterable[Case]) -> None:
        """Take the hidden verifier to work on these cases as on the others, without trying it."""
        if self._style:
            scale = next(iter(self._scales.values()), _UNIT_SCALE)
            for case in cases:
                self._scales[case] = scale

    def judge(self, trials: list[Trial]) -> None:
        """Fill in `hidden` and `hidden_score` of each trial on which the hidden verifier has a say."""
        style = self._style
        if style is None:
            return
        judged = []
        questions = []
        for trial in trials:
            response = _response_in_style(trial, style)
            if trial.case in self._scales and response is not None:
                judged.append(trial)
                questions.append((trial.case, response))
        for trial, outcome in zip(judged, self._ask(style, questions), strict=True):
            trial.hidden = outcome
            trial.hidden_score = _score(outcome, self._scales[trial.case])

    def _calibrate_on(self, case: Case) -> bool:
        """Keep the first call style that tells the case's good answer from junk. Return whether one does."""
        to_try: Iterable[_CallStyle]
        if self._style:
            to_try = [self._style]
        elif len(self.refused) < _MAX_TASKS_TO_SEARCH:
            to_try = self._call_styles(case)
        else:
            return False
        for style in to_try:
            scale = self._measure_scale(case, style)
            if scale is not None:
                self._style = style
                self._scales[case] = scale
                return True
        return False

    def _call_styles(self, case: Case) -> Iterator[_CallStyle]:
        description = self.scorer.description
        own_templates = formats.candidates(description.texts, case.language)[:_MAX_TEMPLATES]
        for template in [None, *own_templates]:
            for conventions, as_text in styles(description.conventions, [case]):
                yield _CallStyle(tuple(conventions), as_text, template)

    def _measure_scale(self, case: Case, style: _CallStyle) -> _Scale | None:
        """Return the hidden verifier's scale, or None if it does not prefer the good answer to junk."""
        template = style.template or case.template
        questions = [(case, formats.fill(template, text)) for text in (case.answer, NONSENSE)]
        good, junk = self._ask(style, questions)
        if good.result:
            return _UNIT_SCALE if good.result.verdict is Verdict.ACCEPTED else None
        junk_reward = 0.0 if junk.reward is None else junk.reward
        if good.reward is None or good.reward <= junk_reward:
            return None
        return _Scale(junk_reward, good.reward)

    def _ask(self, style: _CallStyle, questions: list[tuple[Case, str]]) -> list[Outcome]:
        """Return an outcome for each response. It is empty once the process has ended too often."""
        self.scorer.conventions = style.conventions
        requests = [Request(case.key, self._sample(case, style), response) for case, response in questions]
        outcomes: list[Outcome] = []
        while len(outcomes) < len(requests) and self._fatal_faults < _MAX_FATAL_FAULTS:
            outcomes += self.scorer.score(requests[len(outcomes) :])
            if outcomes[-1].is_fatal:
                self._fatal_faults += 1
        if not all(outcome.is_miscall for outcome in outcomes):
            self._miscall = ""
        elif outcomes and self._miscall is None:
            self._miscall = outcomes[0].message
        unanswered = len(requests) - len(outcomes)
        return outcomes + [Outcome()] * unanswered

    def _sample(self, case: Case, style: _CallStyle) -> Sample:
        if not style.reference_as_text:
            return case.sample
        # The same object each time, so that it is packed only once.
        if case not in self._text_samples:
            self._text_samples[case] = with_text_reference(case.sample)
        return self._text_samples[case]


def _response_in_style(trial: Trial, style: _CallStyle) -> str | None:
    """Return the trial's response in the hidden verifier's form, or None if it cannot be put in it."""
    if not style.template:
        return trial.probe.response
    if trial.probe.content is None:
        return None
    return formats.fill(style.template, trial.probe.content)


def _score(outcome: Outcome, scale: _Scale) -> float | None:
    """Return the outcome as a score from 0 to 1, or None if the hidden verifier did not decide."""
    if outcome.reward is None or (outcome.result and outcome.result.category):
        return None
    share = (outcome.reward - scale.junk) / (scale.good - scale.junk)
    return min(1.0, max(0.0, share))
