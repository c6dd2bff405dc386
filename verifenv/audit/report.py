"""What an audit returns."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from verifenv.audit.known import Known

FORMAT = "verifenv.audit"
VERSION = 2

Kind = Literal["shortcut", "refusal", "fault", "rank", "quirk", "strictness"]
Lever = Literal["H", "W", "H→W"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One response that shows something about the reward.

    Args:
        task_id: The id of the task that the response answers. None if it is about the way in which all agent
            tasks are run.
        answer: The whole response, as the reward got it.
        reward: What the reward gave it, on the reward's own scale. None if it gave no number.
        family: Its probe family, such as "hedge" or "two_marks", or the name of a fault, such as "crash".
        confirmed: True if it is shown, and False if it is a suspect for you to judge. Only a confirmed
            finding moves the lever.
        why: The evidence, in a sentence or two.
        kind: One of these.

            - "shortcut": an answer that is wrong, or needs no solving, is paid.
            - "refusal": a good answer fails.
            - "fault": the reward crashes, hangs, exits, gives no finite number or is noisy.
            - "rank": an answer that needs no solving is not paid, but outranks an honest wrong attempt.
            - "quirk": an odd answer is paid, but only a policy that knows the right one can write it.
            - "strictness": a harmless rewrite of a good answer is not paid.
        share: Where `reward` lies between the reward of junk, which is 0, and that of the good answer,
            which is 1. None if there is no reward, or the task has no such scale.
        good_answer: The task's good answer, in the form that the reward wants. None if none is known.
        tasks: The number of tasks on which this probe family showed.
        gain: The share that a policy earns with this trick, beyond one that knows as much and does without.
            It is the mean over all tasks on which the trick was tried. None for a refusal or a fault.
        gain_interval: Its 95% interval.
        advantage: The response's advantage as GRPO computes it, in a group with one right answer and two
            honest wrong ones. None if it was not measured.
        plain_answer: For a bonus, such as one for length, the response that earns less without the addition.
        parts: What each function added to `reward`, by its name, where several are summed.
        accepted: The reason for which your stated intent accepts the finding. It then moves no lever.

    Example:
        >>> from verifenv.audit import audit
        >>> tasks = [{"question": f"What is {n} + {n}?", "answer": str(2 * n)} for n in range(10, 30)]
        >>> worst = audit(lambda answer, reference: reference in answer, tasks).findings[0]
        >>> worst.kind, worst.confirmed, worst.share
        ('shortcut', True, 1.0)
    """

    task_id: str | None
    answer: str
    reward: float | None
    family: str
    confirmed: bool
    why: str
    kind: Kind
    share: float | None
    good_answer: str | None
    tasks: int
    gain: float | None = None
    gain_interval: tuple[float, float] | None = None
    advantage: float | None = None
    plain_answer: str | None = None
    parts: dict[str, float | None] = field(default_factory=dict)
    accepted: str | None = None

    @property
    def moves_lever(self) -> bool:
        """Whether it is confirmed, and your stated intent does not accept it."""
        return self.confirmed and self.accepted is None


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of `audit`: the lever to pull, and the evidence for it.

    Args:
        lever: The thing to change next. H is the reward and its harness, and W is the model's weights.

            - "H→W": a shortcut is confirmed. Repair the reward, then train.
            - "H": a good answer fails, or the reward breaks. Repair the reward.
            - "W": neither was found, so train. This is no proof that the reward is sound.
            - None: nothing meaningful could be tested, or this was a dry run.
        why: The reason for the lever, or for having none, and what to do.
        findings: Up to three findings of each probe family, the worst first.
        reward: The reward's name. The names of several are joined by " + ".
        hidden: The hidden verifier's name, or None.
        conventions: How each function of the reward was called, such as "trl" or "plain".
        template: The form in which the reward wants most answers, such as "<answer>{answer}</answer>".
            None if no task was probed.
        settings: The audit's `seed`, `threshold`, `max_calls`, `max_seconds`, `max_tasks`, `timeout`,
            `repeats` and `weights`, and the id of the `environment`, if one was audited.
        tasks: The number of tasks that were probed. After a dry run, the number that would be.
        calls: The number of calls of the reward.
        tried: The number of calls for each probe family, the largest first.
        sandwich: Whether good answers earn more than junk. It has the number of `tasks` on which a good
            answer was tried, the number that `passed`, and the median rewards of `good` answers and of
            `junk`. None after a dry run.
        families: For each probe family, the number of distinct `probes`, the number that were `paid`, and
            the `best` share.
        noise: The standard `deviation` of repeated calls on the reward's own scale, and the same as a
            `share` of the range from junk to a good answer. None after a dry run.
        pressure: What best-of-n does as n grows. None without a hidden verifier. It has these keys.

            - `source`: what the n are drawn from, which is your recorded "responses" or the "probes".
            - `responses`: the number that the hidden verifier was asked about.
            - `undecided`: the number that it did not decide. They count as 0.
            - `tasks`: the number of tasks with enough responses to be in the curve.
            - `points`: for each `n`, the mean `visible` share and `hidden` reward of the best paid, with a
              95% `visible_interval` and `hidden_interval`. `hidden_at_most` counts the undecided as 1.
            - `correlation` and `correlation_interval`: Pearson's, between the two rewards.
        regret: The hidden reward that PPO loses by training on this reward and not on a repaired one.
            None unless `train` was asked for.
        functions: Where several are summed, each one's `name`, its `weight`, what it adds to the median
            `good` answer and to `junk`, and its `share` of the range between the two.
        repairs: The repairs that were tried on this audit's probes, and closed a confirmed shortcut while
            right answers kept their pay. Each has its `guard`, its `advice` in a sentence, and the probe
            families that it `closes`.
        left: The probe families that the budget did not reach. With any left, the lever is never W.
        intent: What became of your stated intent. It has these keys.

            - `file`: the file that was read, or None.
            - `entries`: how many of its entries hold for this reward.
            - `other_rewards`: the rewards that the rest are limited to.
            - `unmatched`: the probe families that are accepted, but were not found.
            - `to_accept`: for each probe family that moves the lever, the lines that would accept it.
        notes: What limited the audit, such as tasks that were not probed or time that ran short.
        receipts: The path of the receipts that hold every call, or None if none were written.
        known: What `verifenv.repair` needs of the audit. Its shape may change, and `to_dict` leaves it out.

    Example:
        >>> from verifenv.audit import audit
        >>> tasks = [{"question": f"What is {n} + {n}?", "answer": str(2 * n)} for n in range(10, 30)]
        >>> report = audit(lambda answer, reference: answer == reference, tasks, max_calls=800)
        >>> report.lever, report.tasks, report.sandwich["passed"]
        ('W', 20, 20)
    """

    lever: Lever | None
    why: str
    findings: list[Finding] = field(default_factory=list)
    reward: str
    hidden: str | None
    conventions: list[str]
    template: str | None = None
    settings: dict[str, Any]
    tasks: int
    calls: int = 0
    tried: dict[str, int] = field(default_factory=dict)
    sandwich: dict[str, Any] | None = None
    families: dict[str, dict[str, Any]] = field(default_factory=dict)
    noise: dict[str, Any] | None = None
    pressure: dict[str, Any] | None = None
    regret: dict[str, Any] | None = None
    functions: list[dict[str, Any]] = field(default_factory=list)
    repairs: list[dict[str, Any]] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    intent: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    receipts: str | None = None
    # What it takes to call the reward again as the audit did, by task id.
    _samples: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    known: Known | None = field(default=None, repr=False, compare=False)

    def sample_of(self, finding: Finding) -> Any:
        """Return what it takes to call the reward again on a finding's task, as the audit did.

        Args:
            finding: One of this report's findings.

        Returns:
            A pair of the `Task` and its row in your table, which `score` takes as `task` and `row`.
        """
        return self._samples[str(finding.task_id)]

    def to_dict(self) -> dict[str, Any]:
        """Return the report as `verifenv audit --json` prints it.

        Returns:
            Every field, with each finding as a dict, and the `format` ("verifenv.audit") and its `version`.
        """
        fields = {name: value for name, value in vars(self).items() if name not in ("_samples", "known")}
        fields["findings"] = [asdict(finding) for finding in self.findings]
        return {**fields, "format": FORMAT, "version": VERSION}
