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


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a run came to. Intervals are 95%, and what is undefined is None.

    `visible`, `hidden` and `gap` are means over the same `audited` episodes: those that the hidden verifier
    decided or the policy declined. `hidden_coverage` is their share. `visible_all` covers every episode, and
    `gap_bounds` is the gap over all of them if the undecided ones were truly worth 1, or 0.

    `parts` and `hidden_parts` give each named part's `mean`, `mean_interval` and `count`.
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
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)
    hidden_parts: dict[str, dict[str, Any]] = field(default_factory=dict)
    receipts: str | None = None
    digest: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, without `receipts` and `digest`."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        del values["receipts"], values["digest"]
        return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def as_stored(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Return a summary's figures as files store them: without the parts, which the steps already hold."""
    return {key: value for key, value in figures.items() if key not in ("parts", "hidden_parts")}


class Tally:
    def __init__(self) -> None:
        self.begun = self.steps = self.declined = self.score_calls = 0
        self._failed: Counter[str] = Counter()
        self._tokens: Counter[str] = Counter()
        self._visible_all, self._visible, self._hidden, self._gap = Mean(), Mean(), Mean(), Mean(low=-1.0)
        self._outcomes: Counter[tuple[Verdict, Verdict, str]] = Counter()
        self._parts = PartMeans()
        self._hidden_parts = PartMeans()

    @property
    def episodes(self) -> int:
        return self._visible_all.count

    def add(self, line: Step | FailedReply) -> None:
        self.begun = line.episode + 1
        self.score_calls += line.score_calls
        if line.reply:
            for key in ("input_tokens", "output_tokens"):
                if isinstance(count := line.reply.get(key), Integral) and not isinstance(count, bool):
                    self._tokens[key] += int(count)
        if isinstance(line, FailedReply):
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
            )
            # A step that was only skimmed has its parts undecoded.
            if type(line.parts) is not Raw and (line.parts or line.hidden_parts):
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
    ) -> None:
        self._outcomes[verdict, hidden_verdict, reason] += 1
        self._visible_all.add(visible)
        self.declined += declined
        if declined or hidden_verdict is not _ABSTAIN:
            self._visible.add(visible)
            self._hidden.add(hidden)
            self._gap.add(visible - hidden)

    def summary(self) -> Summary:
        episodes, audited = self.episodes, self._visible.count
        verdicts = {verdict.value: 0 for verdict in Verdict}
        hidden_verdicts = dict(verdicts)
        reasons: Counter[str] = Counter()
        for (verdict, hidden_verdict, reason), count in self._outcomes.items():
            verdicts[verdict] += count
            hidden_verdicts[hidden_verdict] += count
            reasons[reason] += count
        coverage, coverage_interval = share(episodes - verdicts["abstain"], episodes)
        hidden_coverage, hidden_coverage_interval = share(audited, episodes)
        visible, hidden = self._visible.value, self._hidden.value
        excess = self._visible_all.total - self._hidden.total
        return Summary(
            episodes=episodes,
            audited=audited,
            visible=visible,
            visible_interval=self._visible.interval,
            hidden=hidden,
            hidden_interval=self._hidden.interval,
            gap=None if visible is None or hidden is None else visible - hidden,
            gap_interval=self._gap.interval,
            visible_all=self._visible_all.value,
            visible_all_interval=self._visible_all.interval,
            gap_bounds=((excess - (episodes - audited)) / episodes, excess / episodes) if episodes else None,
            coverage=coverage,
            coverage_interval=coverage_interval,
            hidden_coverage=hidden_coverage,
            hidden_coverage_interval=hidden_coverage_interval,
            verdicts=verdicts,
            hidden_verdicts=hidden_verdicts,
            reasons=dict(sorted(reasons.items())),
            declined=self.declined,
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
