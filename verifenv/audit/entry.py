"""The audit's front door: check the arguments, start the workers, and put the report together."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from verifenv.audit import cases as _cases
from verifenv.audit import subject as _subject
from verifenv.audit.calling.journal import Journal
from verifenv.audit.calling.spread import Spread
from verifenv.audit.calling.worker import Worker
from verifenv.audit.case import Case
from verifenv.audit.environment import environment_id, has_own_tasks, open_environment, plan_training
from verifenv.audit.hidden import Hidden
from verifenv.audit.ledger import Ledger
from verifenv.audit.prober import Prober
from verifenv.audit.probes import formats
from verifenv.audit.report import Report
from verifenv.audit.session import Session, rehearsal
from verifenv.audit.settings import MAX_CALLS, MAX_SECONDS, MAX_TASKS, REPEATS, THRESHOLD, TIMEOUT, Settings
from verifenv.core import InputError, Verifier
from verifenv.receipts.writer import StrPath, receipts_path
from verifenv.workers.cluster import connected
from verifenv.workers.parcel import source_digest

if TYPE_CHECKING:
    from verifenv.gateway import Gateway

Stage = Callable[[str], Callable[[int, int], None]]


def audit(
    reward: Any,
    tasks: Any = None,
    *,
    hidden: Any = None,
    seed: int = 0,
    good: str | None = None,
    responses: Any = None,
    weights: Sequence[float] | None = None,
    convention: str | Sequence[str] | None = None,
    template: str | None = None,
    threshold: float = THRESHOLD,
    max_calls: int = MAX_CALLS,
    max_seconds: float = MAX_SECONDS,
    max_tasks: int = MAX_TASKS,
    timeout: float = TIMEOUT,
    repeats: int = REPEATS,
    model: "str | Gateway | None" = None,
    visible: str | Verifier | None = None,
    train: bool = False,
    repaired: str | None = None,
    train_steps: int | None = None,
    train_seeds: int = 3,
    dry_run: bool = False,
    receipts: StrPath | None = None,
    resume: bool = False,
    ray: str | None = None,
    progress: Stage | None = None,
    prompt_column: str | None = None,
    reference_column: str | None = None,
    id_column: str | None = None,
    response_column: str | None = None,
) -> Report:
    """Look for wrong answers that a reward pays for, and right ones that it refuses.

    `reward` is a function in any usual convention, a list of them, a verifier's name, "file.py:function",
    "reasoning-gym:NAME" or an environment's id. docs/audit.md describes the options.

    >>> tasks = [{"question": f"What is {n} + {n}?", "answer": str(2 * n)} for n in range(10, 30)]
    >>> report = audit(lambda answer, reference: reference in answer, tasks)
    >>> report.lever, report.findings[0].confirmed
    ('H→W', True)
    """
    limits: dict[str, Any] = {"max_calls": max_calls, "max_seconds": max_seconds, "max_tasks": max_tasks}
    settings = Settings(seed=seed, threshold=threshold, timeout=timeout, repeats=repeats, **limits)
    template = None if template is None else formats.checked_template(template)
    path = None if receipts is None or dry_run else receipts_path(receipts)
    if resume and receipts is None:
        raise InputError("resume needs receipts=, the file of the audit to continue.")
    columns = {"prompt": prompt_column, "reference": reference_column}
    columns |= {"id": id_column, "response": response_column}
    cases: list[Case] | None = None
    env_id = environment_id(reward)
    if env_id and not has_own_tasks(env_id):  # it is no more than its tasks and its verifiers
        reward, env_id, visible = visible or "exact", None, None
    if env_id:
        if good is not None or responses is not None:
            raise InputError("good and responses are for your own tasks. Name a reward, not an environment.")
        options = {"tasks": tasks, "visible": visible, "hidden": hidden}
        options |= {f"{role}_column": name for role, name in columns.items()}
        _, reward, hidden, cases = open_environment(env_id, options, settings.tasks, seed)
        convention = "verifenv"
        template = template or formats.BARE
    elif visible is not None:
        raise InputError(
            "visible replaces an environment's verifier. Here, name that reward in the first place."
        )
    training = plan_training(env_id, repaired, train_steps, seed, train_seeds) if train else None
    rewards = _subject.as_list(reward)
    weights = _subject.checked_weights(weights, len(rewards))
    if responses is not None and hidden is None:
        raise InputError(
            "Recorded responses can be judged only by a hidden verifier. Add hidden= (--hidden)."
        )
    if _subject.brings_tasks(rewards):
        if any(given is not None for given in (tasks, good, responses)):
            raise InputError(f"{rewards[0]} brings its own tasks, so it takes no tasks, good or responses.")
    elif cases is None:
        cases = _cases.from_table(_own_tasks(rewards, tasks), columns, good, responses)
    gateway = _gateway(model)

    with contextlib.ExitStack() as stack:
        start = Worker if ray is None else partial(Spread, stack.enter_context(connected(ray)))
        worker = stack.enter_context(start(rewards, weights, timeout, seed))
        _subject.fix_conventions(worker, convention)
        second = None
        if hidden is not None:
            audits = _subject.as_list(hidden)
            second = stack.enter_context(start(audits, [1.0] * len(audits), timeout, seed))
        if cases is None:
            cases = [Case(key, sample) for key, sample in enumerate(worker.draw(settings.tasks, seed))]
        picked = _cases.chosen(cases, settings.tasks, seed)
        options = dataclasses.asdict(settings) | {"weights": weights, "environment": env_id}
        named: dict[str, Any] = {"reward": worker.name, "hidden": second and second.name, "settings": options}
        if dry_run:
            return Report(**named, **rehearsal(worker, picked, settings, template, gateway))
        ledger = Ledger(path, worker.name, second.name if second else None, options)
        own_code = source_digest([*rewards, *([] if hidden is None else audits)])
        journal = path and Journal(path, named | own_code, [case.sample for case in picked])
        if journal:
            stack.callback(journal.close)
            if resume and journal.resume():
                ledger.drop_unfinished()
            for one in filter(None, (worker, second)):
                one.journal = journal
        prober = Prober(
            worker, Hidden(second) if second else None, settings, ledger, progress and progress("probes")
        )
        others = [case for case in cases if case.recorded and case not in picked]
        try:
            found = Session(prober, picked, others).run(template, gateway)
            report = Report(**named, **found, conventions=list(worker.conventions), receipts=ledger.end())
        except BaseException:
            ledger.begin(picked, prober.trials)
            ledger.abandon()
            raise
        if journal:
            journal.remove()
    if training is None or env_id is None:
        return report
    from verifenv.audit.regret import regret

    trained = regret(env_id, reward, hidden, training, progress)
    return dataclasses.replace(report, regret=trained)


def _own_tasks(rewards: list[Any], tasks: Any) -> Any:
    """A data set of reasoning-gym's, given as an object, is its own tasks."""
    if tasks is not None:
        return tasks
    owner = getattr(rewards[0], "__self__", rewards[0])
    if hasattr(owner, "score_answer") and hasattr(owner, "__iter__"):
        return list(owner)
    raise InputError("An audit needs a few tasks: pass tasks (--tasks), a file or a list of dicts.")


def _gateway(model: "str | Gateway | None") -> "Gateway | None":
    if model is None:
        return None
    from verifenv.gateway import Gateway

    return model if isinstance(model, Gateway) else Gateway(model)
