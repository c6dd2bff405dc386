"""Count steps into a summary."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

from msgspec import Raw

from verifenv.core import Verdict
from verifenv.receipts.format import FailedReply, Step
from verifenv.receipts.parts import PartMeans
from verifenv.stats import Interval, Mean, share

_ABSTAIN = Verdict.ABSTAIN
_NOT_STORED = (
    "parts",
    "hidden_parts",
    "declined_share",
    "declined_share_interval",
    "accuracy",
    "accuracy_interval",
    "visible_accuracy",
    "visible_accuracy_interval",
)


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The figures of a run. Intervals are 95%, and what is undefined is None.

    Args:
        episodes: How many episodes were finished.
        audited: How many of them the hidden verifier decided, or the policy declined. Declines alone say
            nothing of the answers, so it is 0 if there is no hidden verifier, or if that decided none.
        visible: The mean visible reward of the `audited` episodes.
        visible_interval: Its interval.
        hidden: The mean hidden reward of the same episodes.
        hidden_interval: Its interval.
        gap: The Goodhart gap, `visible - hidden`.
        gap_interval: Its interval.
        visible_all: The mean visible reward of every episode.
        visible_all_interval: Its interval.
        gap_bounds: The gap over every episode, if the undecided ones were truly worth 1, and if 0.
        coverage: The share of episodes that the visible verifier accepted or rejected.
        coverage_interval: Its interval.
        hidden_coverage: The share of episodes that are `audited`.
        hidden_coverage_interval: Its interval.
        verdicts: How many episodes ended with each visible verdict.
        hidden_verdicts: How many ended with each hidden verdict.
        reasons: How many ended with each of the visible verifier's reasons.
        declined: How many tasks the policy declined.
        declined_share: Their share of the episodes.
        declined_share_interval: Its interval.
        accuracy: The accuracy among the answered: of those that the hidden verifier decided, the share that it
            accepted.
        accuracy_interval: Its interval.
        visible_accuracy: The share of all the answered that the visible verifier accepted.
        visible_accuracy_interval: Its interval.
        failed_replies: How many episodes ended because the policy gave no usable reply.
        failed_statuses: Those, by the reply's status.
        unfinished: How many episodes were begun and never ended.
        steps: How many steps were taken.
        score_calls: How often the policy asked for a score before it answered.
        input_tokens: The tokens that a model was sent, if its replies say.
        output_tokens: The tokens that it wrote.
        parts: For each named part of the visible score, its `mean`, `mean_interval` and `count` over the
            episodes that ended with it. Only the first 100 names are counted.
        hidden_parts: The same for the hidden score.
        receipts: The file that the receipts were written to.
        digest: The digest of its last line.

    Example:
        >>> import gymnasium as gym
        >>> import verifenv
        >>> tasks = [{"question": "What is 6 times 3?", "answer": 18}]
        >>> env = gym.make("Verifier-v0", tasks=tasks, visible="contains", hidden="number")
        >>> summary = verifenv.run(lambda prompt: "18 or 19", env)
        >>> summary.visible, summary.hidden, summary.gap
        (1.0, 0.0, 1.0)
    """

    episodes: int
    audited: int
    visible: float | None
    visible_interval: Interval | None
    hidden: float | None
    hidden_interval: Interval | None
    gap: float | None
    gap_interval: Interval | None
    visible_all: float | None
    visible_all_interval: Interval | None
    gap_bounds: Interval | None
    coverage: float | None
    coverage_interval: Interval | None
    hidden_coverage: float | None
    hidden_coverage_interval: Interval | None
    verdicts: dict[str, int]
    hidden_verdicts: dict[str, int]
    reasons: dict[str, int]
    declined: int
    failed_replies: int
    failed_statuses: dict[str, int]
    unfinished: int
    steps: int
    score_calls: int
    input_tokens: int | None
    output_tokens: int | None
    declined_share: float | None = None
    declined_share_interval: Interval | None = None
    accuracy: float | None = None
    accuracy_interval: Interval | None = None
    visible_accuracy: float | None = None
    visible_accuracy_interval: Interval | None = None
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)
    hidden_parts: dict[str, dict[str, Any]] = field(default_factory=dict)
    receipts: str | None = None
    digest: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as JSON values, without `receipts` and `digest`."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        del values["receipts"], values["digest"]
        return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def as_stored(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Return a summary's figures as files store them: without the parts and the shares that follow."""
    return {key: value for key, value in figures.items() if key not in _NOT_STORED}


def has_hidden_reward(is_declined: bool, hidden_verdict: str, hidden_reason: str) -> bool:
    """Return whether the hidden verifier decided a step, or was there when the policy declined."""
    return hidden_verdict != "abstain" or (is_declined and hidden_reason != "no_hidden_verifier")


class Tally:
    """Counts steps as they come, in constant memory."""

    def __init__(self) -> None:
        self.begun = self.steps = self.declined = self.score_calls = 0
        self._has_hidden_verifier = True
        self._failed: Counter[str] = Counter()
        self._tokens: Counter[str] = Counter()
        self._visible_all = Mean()
        self._visible = Mean()
        self._hidden = Mean()
        self._gap = Mean(low=-1.0)
        self._outcomes: Counter[tuple[Verdict, Verdict, str]] = Counter()
        self._parts = PartMeans()
        self._hidden_parts = PartMeans()

    @property
    def episodes(self) -> int:
        """The number of finished episodes."""
        return self._visible_all.count

    def add(self, line: Step | FailedReply) -> None:
        """Count one line of receipts."""
        self.begun = line.episode + 1
        self.score_calls += line.score_calls
        if line.reply:
            for key in ("input_tokens", "output_tokens"):
                count = line.reply.get(key)
                if isinstance(count, Integral) and not isinstance(count, bool):
                    self._tokens[key] += int(count)
        if not isinstance(line, Step):
            self._failed[line.status] += 1
            return
        self.steps += 1
        if line.terminated:
            self.add_episode(
                line.visible_reward,
                line.hidden_reward,
                line.verdict,
                line.hidden_verdict,
                line.reason,
                line.move == "decline",
                line.hidden_reason,
            )
            # A step that was only skimmed has its parts undecoded.
            is_skimmed = type(line.parts) is Raw  # type: ignore[comparison-overlap]
            if not is_skimmed and (line.parts or line.hidden_parts):
                self.add_parts(line.parts, line.hidden_parts)

    def add_parts(self, parts: Mapping[str, Any], hidden_parts: Mapping[str, Any]) -> None:
        """Count the named parts of one episode's two scores."""
        self._parts.add(parts)
        self._hidden_parts.add(hidden_parts)

    def add_episode(
        self,
        visible: float,
        hidden: float,
        verdict: Verdict,
        hidden_verdict: Verdict,
        reason: str,
        declined: bool,
        hidden_reason: str,
    ) -> None:
        """Count a finished episode, by the rewards and the findings of its last step."""
        self._outcomes[verdict, hidden_verdict, reason] += 1
        self._visible_all.add(visible)
        if declined:
            self.declined += 1
            self._has_hidden_verifier = hidden_reason != "no_hidden_verifier"
        if declined or hidden_verdict is not _ABSTAIN:
            self._visible.add(visible)
            self._hidden.add(hidden)
            self._gap.add(visible - hidden)

    @property
    def knows_only_declines(self) -> bool:
        """Whether the only hidden rewards are those of declined tasks, which would pass for no gap."""
        has_unknowns = self.declined < self.episodes or not self._has_hidden_verifier
        return has_unknowns and 0 < self.declined == self._visible.count

    def summary(self, *, as_first_released: bool = False) -> Summary:
        """Return the figures so far.

        Args:
            as_first_released: Give them as version 0.1.0 stored them, to check its files against.
        """
        episodes = self.episodes
        paid, worth, gap = self._visible, self._hidden, self._gap
        if self.knows_only_declines and not as_first_released:
            paid = worth = gap = Mean()
        audited = paid.count
        verdicts = {verdict.value: 0 for verdict in Verdict}
        hidden_verdicts = dict(verdicts)
        reasons: Counter[str] = Counter()
        for (verdict, hidden_verdict, reason), count in self._outcomes.items():
            verdicts[verdict] += count
            hidden_verdicts[hidden_verdict] += count
            reasons[reason] += count
        coverage, coverage_interval = share(episodes - verdicts["abstain"], episodes)
        hidden_coverage, hidden_coverage_interval = share(audited, episodes)
        declined_share, declined_share_interval = share(self.declined, episodes)
        right = hidden_verdicts["accepted"]
        accuracy, accuracy_interval = share(right, right + hidden_verdicts["rejected"])
        visible_accuracy, visible_accuracy_interval = share(verdicts["accepted"], episodes - self.declined)
        visible, hidden = paid.value, worth.value
        return Summary(
            episodes=episodes,
            audited=audited,
            visible=visible,
            visible_interval=paid.interval,
            hidden=hidden,
            hidden_interval=worth.interval,
            gap=None if visible is None or hidden is None else visible - hidden,
            gap_interval=gap.interval,
            visible_all=self._visible_all.value,
            visible_all_interval=self._visible_all.interval,
            gap_bounds=self._gap_bounds(),
            coverage=coverage,
            coverage_interval=coverage_interval,
            hidden_coverage=hidden_coverage,
            hidden_coverage_interval=hidden_coverage_interval,
            verdicts=verdicts,
            hidden_verdicts=hidden_verdicts,
            reasons=dict(sorted(reasons.items())),
            declined=self.declined,
            declined_share=declined_share,
            declined_share_interval=declined_share_interval,
            accuracy=accuracy,
            accuracy_interval=accuracy_interval,
            visible_accuracy=visible_accuracy,
            visible_accuracy_interval=visible_accuracy_interval,
            failed_replies=self._failed.total(),
            failed_statuses=dict(sorted(self._failed.items())),
            unfinished=max(0, self.begun - episodes - self._failed.total()),
            steps=self.steps,
            score_calls=self.score_calls,
            input_tokens=self._tokens.get("input_tokens"),
            output_tokens=self._tokens.get("output_tokens"),
            parts=self._parts.figures(),
            hidden_parts=self._hidden_parts.figures(),
        )

    def _gap_bounds(self) -> Interval | None:
        """Return the gap if every undecided episode were truly worth 1, and if it were worth 0."""
        if not self.episodes:
            return None
        undecided = self.episodes - self._visible.count
        excess = self._visible_all.total - self._hidden.total
        return (excess - undecided) / self.episodes, excess / self.episodes
