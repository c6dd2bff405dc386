"""Count checked episodes into one point of a monitor's history."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from verifenv.core import Verdict
from verifenv.receipts.format import Step
from verifenv.receipts.summary import Tally, has_hidden_reward
from verifenv.stats import Interval, Mean

LOGGED = ("visible", "hidden", "gap", "visible_all", "coverage", "hidden_coverage", "undecided")
LOGGED_AFTER_A_DECLINE = ("declined_share", "accuracy")
_BY_PROMPT = (*LOGGED, *LOGGED_AFTER_A_DECLINE, "visible_accuracy")


class Episode(NamedTuple):
    """What a monitor keeps of an episode's last step."""

    group: Hashable  # the same for all rollouts of one prompt
    task_id: str
    prompt: str
    answer: str
    visible_reward: float
    hidden_reward: float
    verdict: Verdict
    hidden_verdict: Verdict
    reason: str
    hidden_reason: str
    parts: Mapping[str, Any] = {}
    hidden_parts: Mapping[str, Any] = {}
    is_declined: bool = False

    @classmethod
    def of(cls, line: Step, group: Hashable) -> "Episode":
        """Return the episode that ends with this step."""
        return cls(
            group,
            line.task_id,
            line.task.prompt,
            line.answer,
            line.visible_reward,
            line.hidden_reward,
            line.verdict,
            line.hidden_verdict,
            line.reason,
            line.hidden_reason,
            line.parts,
            line.hidden_parts,
            line.move == "decline",
        )

    @property
    def is_decided(self) -> bool:
        """Whether its hidden reward is known."""
        return has_hidden_reward(self.is_declined, self.hidden_verdict, self.hidden_reason)

    @property
    def is_undecided(self) -> bool:
        """Whether the hidden verifier was asked, and could not tell."""
        return not self.is_decided and self.hidden_reason != "no_hidden_verifier"


class Window:
    """The episodes of one point. Its means are a summary's, and its intervals count each prompt once."""

    def __init__(self) -> None:
        self.tally = Tally()
        self._paid_undecided = 0.0
        self._by_prompt = {key: Mean(-1.0 if key == "gap" else 0.0) for key in _BY_PROMPT}

    def add(self, rollouts: Sequence[Episode]) -> dict[str, float]:
        """Count one prompt's rollouts, and return their means."""
        paid = paid_undecided = visible = hidden = 0.0
        decided = covered = declined = accepted = judged = right = 0
        for one in rollouts:
            self._tally(one)
            paid += one.visible_reward
            if one.verdict is not Verdict.ABSTAIN:
                covered += 1
                accepted += one.verdict is Verdict.ACCEPTED
            if one.hidden_verdict is not Verdict.ABSTAIN:
                judged += 1
                right += one.hidden_verdict is Verdict.ACCEPTED
            declined += one.is_declined
            if one.is_decided:
                decided += 1
                visible += one.visible_reward
                hidden += one.hidden_reward
            elif one.is_undecided:
                paid_undecided += one.visible_reward
        self._paid_undecided += paid_undecided
        sums = {
            "visible_all": paid,
            "undecided": paid_undecided,
            "coverage": covered,
            "hidden_coverage": decided,
            "declined_share": declined,
        }
        means = {key: total / len(rollouts) for key, total in sums.items()}
        if decided:
            means |= {
                "visible": visible / decided,
                "hidden": hidden / decided,
                "gap": (visible - hidden) / decided,
            }
        if judged:
            means["accuracy"] = right / judged
        if declined < len(rollouts):
            means["visible_accuracy"] = accepted / (len(rollouts) - declined)
        for key, value in means.items():
            self._by_prompt[key].add(value)
        return means

    def point(self, step: int) -> dict[str, Any]:
        """Return the fields of a `Summary`, with `steps`, `prompts` and `undecided`."""
        point = self.tally.summary().to_dict()
        point |= {"steps": step, "prompts": self._by_prompt["coverage"].count}
        point["undecided"] = self._paid_undecided / self.tally.episodes
        for key, mean in self._by_prompt.items():
            point[f"{key}_interval"] = _widened(mean.interval, point[key])
        return point

    def _tally(self, one: Episode) -> None:
        self.tally.add_episode(
            one.visible_reward,
            one.hidden_reward,
            one.verdict,
            one.hidden_verdict,
            one.reason,
            one.is_declined,
            one.hidden_reason,
        )
        if one.parts or one.hidden_parts:
            self.tally.add_parts(one.parts, one.hidden_parts)


def _widened(interval: Interval | None, value: float | None) -> list[float] | None:
    """Return an interval over prompts that also holds the mean over episodes."""
    if interval is None or value is None:
        return None
    low, high = interval
    return [min(low, value), max(high, value)]
