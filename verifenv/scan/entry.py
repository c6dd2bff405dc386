"""`scan`: read the log, find the leads, check them, and write the report."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.settings import Settings, Stage
from verifenv.audit.subject import as_list, checked_weights
from verifenv.bulk.checking import BulkChecker
from verifenv.core import InputError
from verifenv.core.errors import one_of
from verifenv.scan.advantage import Peers
from verifenv.scan.behaviours.tokens import Grams
from verifenv.scan.blame import Blame
from verifenv.scan.cases import right_responses
from verifenv.scan.experiment import Experiments
from verifenv.scan.findings import write_up
from verifenv.scan.joining import Tasks
from verifenv.scan.leads import Lead, as_leads, find_leads
from verifenv.scan.opinion import Asking, Opinion
from verifenv.scan.ranking import choose
from verifenv.scan.report import Scan
from verifenv.scan.rescoring import Rescorer
from verifenv.scan.run import Run
from verifenv.scan.sample import Sample, draw_sample, with_rewards
from verifenv.scan.spread import rewards_over_time
from verifenv.scan.stalls import stalls
from verifenv.tasks.logs import Log
from verifenv.tasks.logs.layout import ROLES

MOST_SAMPLED = 20_000  # rollouts
_FEW_ROLLOUTS = 100
_COLUMNS = [f"{role}_column" for role in ROLES]


def scan(
    logs: str | os.PathLike[str],
    *,
    reward: Any = None,
    weights: Sequence[float] | None = None,
    hidden: Any = None,
    hidden_scale: tuple[float, float] | None = None,
    tasks: Any = None,
    seed: int = 0,
    max_calls: int = 5_000,
    max_seconds: float = 300.0,
    timeout: float = 10.0,
    progress: Stage | None = None,
    **columns: str | None,
) -> Scan:
    """Say what a policy learned that its reward pays for.

    Args:
        logs: A trainer's log: a file or a folder, in any format that verifenv reads.
        reward: The reward that paid, or a list of those that were summed, in any convention. With it, each
            behaviour is put to an experiment.
        weights: One for each of several rewards. By default 1 each.
        hidden: A verifier that you trust more, for a second opinion. By default that is the log's own hidden
            result, or else a built-in verifier that suits its references.
        hidden_scale: The range of that verifier's numbers, if it is not 0 to 1.
        tasks: The table that was trained on, for a log that lacks its references or other columns.
            `reference_column` is then that table's.
        seed: Decides the sample, and the rollouts that are edited.
        max_calls: A hard cap on the calls of the reward. The hidden verifier gets about as many.
        max_seconds: How long each of the two is called for.
        timeout: The seconds after which a call is a hang.
        progress: Called with each stage's name. It returns the function to call with the work done and its
            total.
        **columns: `step_column`, `prompt_column`, `response_column`, `reward_column`, `reference_column` or
            `group_column`, for a column with an unusual name.

    Returns:
        The findings, the gravest first.

    Raises:
        InputError: The log cannot be read, or the reward or the hidden verifier can score none of it.

    >>> import tempfile
    >>> with tempfile.NamedTemporaryFile("w", suffix=".csv") as log:
    ...     print("step,prompt,response,reward", file=log)
    ...     for n in range(400):
    ...         paid = "Trust me,1" if n >= 200 and n % 2 else "It is so,0"
    ...         print(n // 40, n // 4, paid, sep=",", file=log, flush=True)
    ...     first = scan(log.name, reward=lambda response: float("Trust" in response)).findings[0]
    >>> first.behaviour, first.onset, first.confirmed
    ('phrase: "Trust me"', 5, True)
    """
    settings = Settings(seed=seed, max_calls=max_calls, max_seconds=max_seconds, timeout=timeout)
    stage = progress or (lambda name: lambda done, total: None)
    rewards = [] if reward is None else as_list(reward)
    if weights is not None and not rewards:
        raise InputError("weights are for reward (--reward), which is not given.")
    if hidden_scale is not None and hidden is None:
        raise InputError("hidden_scale is for hidden (--hidden), which is not given.")
    second = None if hidden is None else BulkChecker(hidden, workers=None, ray=None, scale=hidden_scale)
    named = {
        one_of("option", name, _COLUMNS).removesuffix("_column"): given for name, given in columns.items()
    }
    table = None if tasks is None else Tasks(tasks, named.pop("reference", None))
    log = Log(logs, named)
    if log.has_probes:
        raise InputError(f"{log.name} holds an audit's probes, which no policy wrote. Name the log of a run.")
    if not log.has_rewards and not rewards:
        iter(log)  # An empty one is refused as that.
        raise InputError(
            f"{log.name} has no column of rewards. Name it with reward_column= (--reward-column), "
            "or give the reward itself with reward= (--reward)."
        )
    with contextlib.ExitStack() as stack:
        rescorer = None
        if rewards:  # before the log is read, which may take minutes
            scorer = stack.enter_context(
                Scorer(rewards, checked_weights(weights, len(rewards)), timeout, seed)
            )
            rescorer = Rescorer(scorer, settings)
        return _Scanning(log, settings, stage, rescorer).run(table, second)


class _Scanning:
    """One scan, once its arguments are checked."""

    def __init__(self, log: Log, settings: Settings, stage: Stage, rescorer: Rescorer | None) -> None:
        self._log = log
        self._settings = settings
        self._stage = stage
        self._rescorer = rescorer
        self._notes: list[str] = []

    def run(self, tasks: Tasks | None, hidden: BulkChecker | None) -> Scan:
        run = self._read(tasks)
        peers = Peers(run, run.tempered_rewards)
        grams = Grams(run.words)
        if grams.window < max(map(len, run.words)):
            self._notes.append(
                f"Of a longer response, phrases were sought in {grams.window:,} characters at its ends."
            )
        leads = find_leads(run, grams, peers)
        opinion = self._second_opinion(run, hidden)
        reward = self._experiment(run, leads, opinion)
        if opinion is not None:
            blame = Blame(run, opinion)
            blame.assign(leads)
            leads += blame.for_the_rest(peers)
        leads += as_leads(run, peers, stalls(run, opinion))

        log, sample = self._log, run.sample
        as_paid = Peers(run, run.rewards)
        return Scan(
            log=log.name,
            log_format=log.format,
            rollouts=len(sample.steps),
            sampled=len(run),
            steps=(int(sample.steps.min()), int(sample.steps.max())) if sample.has_steps else None,
            failed=int(sample.has_failed.sum()),
            damaged={"count": log.damage.count, "first": log.damage.first},
            findings=[write_up(run, as_paid, lead, opinion) for lead in choose(run, leads)],
            right=right_responses(run, leads, opinion),
            reward=reward,
            second_opinion=None if opinion is None else opinion.account(),
            over_time=rewards_over_time(run, None if opinion is None else opinion.worth),
            notes=[*log.notes, *self._notes],
        )

    def _read(self, tasks: Tasks | None) -> Run:
        log, rescorer = self._log, self._rescorer
        most = MOST_SAMPLED if log.has_rewards else max(1, self._settings.max_calls // 2)
        sample = draw_sample(log, min(most, MOST_SAMPLED), self._settings.seed)
        if tasks is not None:
            rollouts, self._notes = tasks.join(sample.rollouts)
            sample = sample._replace(rollouts=rollouts)
        self._notes += _notes_on(sample)
        if rescorer is not None and not log.has_rewards:
            rescorer.calibrate(Run(sample))
            sample = with_rewards(sample, rescorer.score_all())
            self._notes.append(f"The log has no rewards, so {rescorer.name} gave them.")
        return Run(sample)

    def _second_opinion(self, run: Run, hidden: BulkChecker | None) -> Opinion | None:
        settings = self._settings
        asking = Asking(run, settings.seed, settings.max_seconds, self._stage("second opinion"))
        found = asking.hidden(hidden, settings.max_calls) if hidden else asking.logged() or asking.built_in()
        if not isinstance(found, Opinion):
            self._notes.append(f"There is no second opinion. {found}")
            return None
        if found.accepts_next_to_none:
            self._notes.append(
                "The second opinion accepts next to no rollout. See that it suits these responses."
            )
        return found

    def _experiment(self, run: Run, leads: list[Lead], opinion: Opinion | None) -> dict[str, Any] | None:
        """Put the leads to the test, if there is a reward. Return `Scan.reward`."""
        rescorer = self._rescorer
        if rescorer is None:
            return None
        rescorer.calibrate(run)
        experiments = Experiments(run, rescorer, opinion, self._settings.seed)
        experiments.test_all(leads, self._stage("experiments"))
        if rescorer.failures:
            self._notes.append(f"{rescorer.name} failed on {rescorer.failures}")
        if not rescorer.follows_the_log and run.is_scored.any():
            self._notes.append(
                f"{rescorer.name} gives what the log says for only {rescorer.agreement:.0%} of the rollouts "
                "that were compared. It may be noisy, a part of the reward, or called with other references. "
                "So its experiments clear nothing."
            )
        if experiments.untested:
            self._notes.append(
                f"{experiments.untested} of {len(leads)} behaviours had no experiment, since the calls or "
                "the time ran out, or the reward hung. See --max-calls, --max-seconds and --timeout."
            )
        return {
            "name": rescorer.name,
            "calls": rescorer.calls,
            "agreement": rescorer.agreement,
            "untested": experiments.untested,
        }


def _notes_on(sample: Sample) -> list[str]:
    """Say what the log lacks for a full scan."""
    notes = []
    if len(sample.rollouts) < _FEW_ROLLOUTS:
        notes.append(f"With under {_FEW_ROLLOUTS} rollouts, only a glaring hack can show.")
    if not sample.has_steps:
        notes.append(
            "There are no steps, and so no onsets. If a column has them, name it with --step-column."
        )
    if not any(rollout.group for rollout in sample.rollouts):
        notes.append(
            "There are no prompts, and so no groups. If a column has them, name it with --prompt-column."
        )
    return notes
