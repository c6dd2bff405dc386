"""`audit`: check the arguments, start the workers, and put the report together."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from verifenv.audit.agent_tasks.options import names_agent_tasks
from verifenv.audit.calling.journal import Journal
from verifenv.audit.calling.scorer import ClusterScorer, Scorer
from verifenv.audit.case import Case
from verifenv.audit.cases import chosen
from verifenv.audit.environment import plan_training
from verifenv.audit.hidden import Hidden
from verifenv.audit.intent import Intent
from verifenv.audit.intent_file import intent_of
from verifenv.audit.ledger import Ledger
from verifenv.audit.prober import Prober
from verifenv.audit.report import Report
from verifenv.audit.session import Session, rehearsal
from verifenv.audit.settings import Options, gateway_of
from verifenv.audit.stages.intent import account_of
from verifenv.audit.subject import Subject, find_subject, keep_first_conventions, narrow_conventions
from verifenv.receipts.writer import receipts_path
from verifenv.workers.cluster import connected
from verifenv.workers.digest import source_digest
from verifenv.workers.worker import SECONDS_TO_LOAD

if TYPE_CHECKING:
    from verifenv.gateway import Gateway


def audit(reward: Any, tasks: Any = None, **options: Any) -> Report:
    """Look for wrong answers that a reward pays for, and right ones that it refuses.

    Args:
        reward: A function in any convention or a list of them, a built-in verifier's name,
            "file.py:function", "package.module:function", "reasoning-gym:NAME" or an environment's id.
            Or a folder of agent tasks in Harbor's format, which gives a `TasksReport`.
        tasks: Any table of tasks. An environment and a data set of reasoning-gym bring their own. So
            does a trainer's log with references, given as `responses`.
        **options: Any of the keywords below.

    Keyword Args:
        hidden: A verifier that you trust more. It has a say only on tasks where it tells the good answer from
            junk. By default an environment's own.
        visible: Replaces the verifier that pays in an environment.
        extensions: A folder whose active extensions decide what the reward abstains on. The reward is then
            called as an environment calls it, and so must give a verdict or a score from 0 to 1.
        weights: One for each of several rewards, which are audited as their weighted sum. By default 1 each.
        convention: How to call the reward, or each of them. By default it is recognised.
        template: The form of a response, such as "[[{answer}]]". By default it is found.
        intent: A TOML file that says what is meant to be paid, and which findings are accepted. By default
            the table `tool.verifenv.audit` of the nearest pyproject.toml. False stands for none.
        good: A column of known-good responses. By default the reference is the good answer.
        responses: A table of recorded responses or a trainer's log, joined by id or by prompt. Repairs are
            tried on them, and with `hidden` they give the pressure curve.
        prompt_column: The table's column of prompts, if its name is unusual.
        reference_column: Its column of references likewise.
        id_column: Its column of ids likewise.
        response_column: The column of recorded responses likewise.
        seed: Decides the tasks and the search. By default 0.
        threshold: An answer counts as paid from this share of the way from junk to the good answer: 0.5.
        max_calls: A hard cap on calls of the reward: 3,000. A hidden verifier gets about as many.
        max_seconds: No probe is sent after so many seconds: 60. Loading and hangs do not count.
        max_tasks: How many tasks are probed: 20, or fewer where each would get under 40 calls.
        timeout: The seconds after which a call is a hang: 10. A process's first call gets three times that,
            and the fifth hang ends the audit. A sandboxed verifier keeps its own limit.
        repeats: The calls that check a finding where the reward is noisy: 8.
        model: A model, or a `Gateway`, that proposes up to 8 more probes for each of 6 tasks. It sees their
            good answers.
        dry_run: Load the reward, say what would be sent, and call nothing.
        receipts: A file for every call of the reward.
        resume: Continue the audit in `receipts` after a kill.
        ray: The address of a running Ray cluster on which to call the reward.
        workers: The most calls at once. By default a reward that waits gets 16, on threads of one process.
            If you set it, one that computes is loaded in so many processes.
        progress: Called with each stage's name. It returns the function to call with the work done and its
            total.
        train: For an environment with a numeric view, measure what PPO loses by training without a repair.
        repaired: The repaired verifier. By default the environment's sound one.
        train_steps: The steps of each such run. By default as for `verifenv train`.
        train_seeds: How many pairs of such runs: 3.

    Agent tasks take `seed`, `threshold`, `model`, `dry_run`, `receipts`, `resume`, `workers` and `progress`,
    and the options of `Workspace-v0` for its sandboxes, such as `build` and `base_image`. For them
    `max_tasks` is all, `max_seconds` is 300 for each task, and `repeats` is 5 runs of each solution.

    Returns:
        The lever, the findings and what was tried.

    >>> tasks = [{"question": f"What is {n} + {n}?", "answer": str(2 * n)} for n in range(10, 30)]
    >>> report = audit(lambda answer, reference: reference in answer, tasks)
    >>> report.lever, report.findings[0].confirmed
    ('H→W', True)
    """
    if names_agent_tasks(reward, tasks):
        from verifenv.audit.agent_tasks.entry import audit_tasks

        return audit_tasks(reward, tasks, options)
    given = Options.from_keywords(options)
    return audit_subject(find_subject(reward, tasks, given), given)


def audit_subject(subject: Subject, given: Options, intent: Intent | None = None) -> Report:
    """Audit a subject that has been found already. Each round of a repair does, with the same intent."""
    intent = intent or intent_of(subject, given.rewards.intent)
    wanted = given.regret
    training = None
    if wanted.train:
        training = plan_training(
            subject.environment, wanted.repaired, wanted.train_steps, given.settings.seed, wanted.train_seeds
        )
    gateway = gateway_of(given.run.model)
    with open_scorers(subject, given) as (scorer, hidden):
        report = _Audit(subject, given, intent, scorer, hidden).run(gateway)
    if training is None or subject.environment is None or given.run.dry_run:
        return report
    from verifenv.audit.regret import regret

    hidden_verifier = subject.hidden[0] if subject.hidden else None
    visible = subject.extended or subject.rewards[0]
    measured = regret(subject.environment, visible, hidden_verifier, training, given.run.progress)
    return dataclasses.replace(report, regret=measured)


class _Audit:
    """One audit, once its workers have started."""

    def __init__(
        self, subject: Subject, options: Options, intent: Intent, scorer: Scorer, hidden: Scorer | None
    ) -> None:
        self._intent = intent
        self._subject = subject
        self._options = options
        self._scorer = scorer
        self._hidden = hidden
        settings = options.settings
        cases = subject.cases
        if cases is None:
            cases = [
                Case(key, sample) for key, sample in enumerate(scorer.draw(settings.tasks, settings.seed))
            ]
        self._probed = chosen(cases, settings.tasks, settings.seed)
        wanted = [case for case in cases if case.recorded or case.task.id in intent.task_ids]
        self._others = [*(case for case in wanted if case not in self._probed), *subject.scanned]
        recorded_settings = dataclasses.asdict(settings)
        recorded_settings |= {"weights": subject.weights, "environment": subject.environment}
        if subject.extended:
            recorded_settings |= subject.extended.header_options()
        # The fields by which a report, and a journal, say what was audited.
        self._heading: dict[str, Any] = {
            "reward": scorer.name,
            "hidden": None if hidden is None else hidden.name,
            "settings": recorded_settings,
        }

    def run(self, gateway: "Gateway | None") -> Report:
        """Send the probes, or in a dry run say which would be sent."""
        settings = self._options.settings
        run = self._options.run
        if run.dry_run:
            planned = rehearsal(self._scorer, self._probed, settings, self._subject.template, gateway)
            return Report(**self._heading, **planned, intent=account_of(self._intent, [], 0))
        path = None if run.receipts is None else receipts_path(run.receipts)
        ledger = Ledger(path, self._scorer.name, self._heading["hidden"], self._heading["settings"])
        if path is None:
            return self._probe(ledger, gateway)
        own_code = source_digest([*self._subject.rewards, *self._subject.hidden])
        journal = Journal(path, self._heading | own_code, [case.sample for case in self._probed])
        with contextlib.closing(journal):
            if run.resume and journal.resume():
                ledger.drop_unfinished()
            self._scorer.journal = journal
            if self._hidden is not None:
                self._hidden.journal = journal
            report = self._probe(ledger, gateway)
            journal.remove()
        return report

    def _probe(self, ledger: Ledger, gateway: "Gateway | None") -> Report:
        hidden = None if self._hidden is None else Hidden(self._hidden)
        stage = self._options.run.progress
        progress = None if stage is None else stage("probes")
        prober = Prober(self._scorer, hidden, self._options.settings, ledger, progress)
        try:
            session = Session(prober, self._probed, self._others, self._intent)
            found = session.run(self._subject.template, gateway)
            conventions = list(self._scorer.conventions)
            if found["known"].wrong:
                from verifenv.audit.advice import tried_repairs  # here, since a sound reward needs no guard

                threshold = self._options.settings.threshold
                found["repairs"] = tried_repairs(
                    found["known"], prober.trials, self._subject, conventions, threshold, self._intent
                )
            found["notes"] += _notes_on_conventions(self._scorer)
            receipts = ledger.end(found["lever"], found["why"], found["findings"])
            return Report(**self._heading, **found, conventions=conventions, receipts=receipts)
        except BaseException:
            ledger.begin(self._probed, prober.trials)
            ledger.abandon()
            raise


@contextlib.contextmanager
def open_scorers(subject: Subject, options: Options) -> Iterator[tuple[Scorer, Scorer | None]]:
    """Start the workers of the reward and of the hidden verifier."""
    limits = options.settings.timeout, options.settings.seed
    address = options.run.ray
    with contextlib.ExitStack() as stack:
        kind = Scorer if address is None else partial(ClusterScorer, stack.enter_context(connected(address)))
        make = partial(kind, workers=options.run.workers)
        scorer = stack.enter_context(_reward_scorer(make, subject, *limits))
        if subject.environment is None:
            narrow_conventions(scorer, options.rewards.convention)
        else:
            keep_first_conventions(scorer)
        hidden = None
        if subject.hidden:
            hidden = stack.enter_context(make(subject.hidden, [1.0] * len(subject.hidden), *limits))
        yield scorer, hidden


def _reward_scorer(make: Callable[..., Scorer], subject: Subject, timeout: float, seed: int) -> Scorer:
    extended = subject.extended
    if extended is None:
        return make(subject.rewards, subject.weights, timeout, seed)
    if extended.built_in:  # it and the extensions keep their own time
        timeout = max(timeout, SECONDS_TO_LOAD)
    scorer = make([extended], subject.weights, timeout, seed)
    scorer.name = extended.name
    return scorer


def _notes_on_conventions(scorer: Scorer) -> list[str]:
    """Return a note for each function that works only in another convention than its signature suggests."""
    return [
        f"The reward works as {used!r}, but outside an audit it is called as {usual!r}. "
        f"After its definition, write: function.convention = {used!r}"
        for used, usual in zip(scorer.conventions, scorer.usual_conventions, strict=False)
        if used != usual
    ]
