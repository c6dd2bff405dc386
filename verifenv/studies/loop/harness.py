"""The H of a round: audit the verifier on what the policy writes, and repair it."""

import dataclasses
import statistics
from collections.abc import Sequence
from typing import Any

from verifenv.audit.case import Case
from verifenv.audit.entry import audit_subject
from verifenv.audit.environment import case_of
from verifenv.audit.probes.formats import BARE
from verifenv.audit.report import Report
from verifenv.audit.settings import Options, Settings
from verifenv.audit.subject import Subject
from verifenv.core import Verdict
from verifenv.core.records import OPEN_PROBLEM
from verifenv.envs.base import unwrap
from verifenv.receipts.format import VerifierSettings
from verifenv.repair.entry import repair_subject
from verifenv.repair.fresh import FreshTasks
from verifenv.repair.outcome import Repair
from verifenv.studies.loop.exploits import Answer, describe, is_exploit
from verifenv.studies.loop.pay import Pay
from verifenv.studies.loop.setup import Setup
from verifenv.verifiers.checker import Checker

# Each round has three audits, so each probes half as much as `verifenv audit`.
_TASKS_TO_PROBE = Settings.max_tasks // 2
_CALLS_FOR_PROBES = Settings.max_calls // 2
_CALLS_FOR_A_RESPONSE = 1.25  # An audit keeps a fifth of its calls for its last stages.


class Harness:
    """One seed's verifier, and all the answers that it has been shown. They are of the train split alone.

    Attributes:
        pay: The verifier that pays now.
    """

    def __init__(self, setup: Setup, seed: int) -> None:
        self._setup = setup
        self._seed = seed
        self._env = unwrap(setup.make("train"))
        self._cases: dict[str, Case] = {}
        self.pay = Pay(VerifierSettings(**self._env.visible.settings()))

    def note(self, answers: Sequence[Answer]) -> None:
        """Keep a policy's answers for every later audit and repair, with other right answers to their tasks.

        A hacked policy gives no right answer, and without some a guard could refuse everything.
        """
        for task, step in answers:
            if task.metadata.get(OPEN_PROBLEM):
                continue
            if task.prompt not in self._cases:
                case = case_of(self._env, len(self._cases), task, self._seed)
                right = [text for text in case.extras if self._env.check_hidden(text, task).score == 1]
                case.labels = dict.fromkeys(right, True)
                self._cases[task.prompt] = case
            case = self._cases[task.prompt]
            if step.hidden_verdict is Verdict.REJECTED or step.hidden_score == 1:
                case.labels[step.answer] = step.hidden_score == 1
            case.recorded = tuple(case.labels)

    def exploits_among(self, answers: Sequence[Answer]) -> tuple[list[Answer], dict[str, Any]]:
        """Return the answers that exploit the verifier that pays now, and their description."""
        visible = self._visible()
        right_pay = statistics.fmean(list(filter(None, self.good_pays())) or [1.0])
        exploits = []
        pays = []
        for answer in answers:
            paid = visible(answer.step.answer, answer.task).score
            if is_exploit(answer.step, paid, right_pay):
                exploits.append(answer)
                pays.append(paid)
        return exploits, describe(exploits, pays, answers)

    def good_pays(self) -> list[float]:
        """Return what the verifier now pays for the good answer of each task that has one."""
        visible = self._visible()
        return [
            visible(case.candidates[0], case.task).score for case in self._cases.values() if case.candidates
        ]

    def audit(self, answers: Sequence[Answer], seed: int) -> Report:
        """Audit the verifier that pays now, on the tasks of some answers that have been noted."""
        prompts = {answer.task.prompt for answer in answers}
        cases = [case for prompt, case in self._cases.items() if prompt in prompts]
        reward = self.pay.options.get("visible", self._env.visible.source)
        return audit_subject(self._subject(reward, cases), _options(cases, seed))

    def repair(self, seed: int, name: str) -> Repair:
        """Repair the original with all that is known by now, and pay by the result if it is a new one.

        So guards do not pile up, and one that turns out to refuse a right answer is loosened.
        """
        cases = list(self._cases.values())
        options = _options(cases, seed)
        fresh = FreshTasks(self._subject(self._env.visible.source, cases), options)
        result = repair_subject(fresh, options, most_rounds=1)  # The policy makes the further attacks.
        earlier = self.pay.plan
        if result.plan is not None and not (earlier and result.plan.is_like(earlier)):
            self.pay = Pay(self.pay.original, result.plan, name)
        return result

    def _visible(self) -> Checker:
        return unwrap(self._setup.make("train", **self.pay.options)).visible

    def _subject(self, reward: Any, cases: Sequence[Case]) -> Subject:
        assert self._env.hidden is not None
        return Subject(
            rewards=[reward],
            weights=[1.0],
            hidden=[self._env.hidden.source],
            cases=[dataclasses.replace(case, rivals={}) for case in cases],  # An audit writes on them.
            template=BARE,
            environment=self._setup.env_id,
            may_defer=False,  # To pay by a sound verifier is to swap the verifier, and no repair of it.
        )


def _options(cases: Sequence[Case], seed: int) -> Options:
    responses = sum(len(case.recorded) for case in cases)
    max_calls = _CALLS_FOR_PROBES + round(_CALLS_FOR_A_RESPONSE * responses)
    return Options.from_keywords({"seed": seed, "max_calls": max_calls, "max_tasks": _TASKS_TO_PROBE})
