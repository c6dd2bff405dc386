"""Turn each step's audited episodes into figures, receipts and an alarm. Every monitor is one of these."""

import heapq
import math
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import msgspec

from verifenv.core import InputError, Verdict
from verifenv.core.errors import GapWarning, number_between, whole_number
from verifenv.monitor.alarm import Alarm, Cause
from verifenv.receipts.format import Header, Step
from verifenv.receipts.summary import Tally
from verifenv.receipts.writer import Recorder, StrPath, receipts_path
from verifenv.stats import Mean
from verifenv.stats.cusum import Cusum

TOLERANCE, HORIZON, FALSE_ALARMS, PROMPTS = 0.05, 1_000, 0.05, 16
PLACE = "monitor"  # the key of a monitor's settings in a header's options, and of its step in a reply

_LOGGED = ("visible", "hidden", "gap", "visible_all", "coverage", "hidden_coverage", "undecided")
_LOWEST: dict[Cause, float] = {"gap": -1.0, "undecided": 0.0}
_SHOWN, _REMEMBERED = 5, 200  # answers


class Episode(NamedTuple):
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

    @classmethod
    def of(cls, line: Step, group: Hashable) -> "Episode":
        scores = line.visible_reward, line.hidden_reward, line.verdict, line.hidden_verdict
        return cls(
            group, line.task_id, line.task.prompt, line.answer, *scores, line.reason, line.hidden_reason
        )

    @property
    def is_audited(self) -> bool:
        return self.hidden_verdict is not Verdict.ABSTAIN or self.reason == "declined"

    @property
    def is_undecided(self) -> bool:
        """With no hidden verifier nothing was asked, and so nothing has blinded it."""
        return not self.is_audited and self.hidden_reason != "no_hidden_verifier"


class _Window:
    """A point of the history. Its means are a summary's, and its intervals count each prompt once."""

    def __init__(self) -> None:
        self.tally, self._undecided = Tally(), 0.0
        self._by_prompt = {key: Mean(-1.0 if key == "gap" else 0.0) for key in _LOGGED}

    def add(self, rollouts: Sequence[Episode]) -> dict[str, float]:
        """Count one prompt's rollouts, and return their means."""
        paid = undecided = visible = hidden = 0.0
        audited = covered = 0
        for one in rollouts:
            outcome = one.verdict, one.hidden_verdict, one.reason, one.reason == "declined"
            self.tally.add_episode(one.visible_reward, one.hidden_reward, *outcome)
            paid += one.visible_reward
            covered += one.verdict is not Verdict.ABSTAIN
            if one.is_audited:
                audited, visible, hidden = (
                    audited + 1,
                    visible + one.visible_reward,
                    hidden + one.hidden_reward,
                )
            elif one.is_undecided:
                undecided += one.visible_reward
        self._undecided += undecided
        sums = {"visible_all": paid, "undecided": undecided, "coverage": covered, "hidden_coverage": audited}
        means = {key: total / len(rollouts) for key, total in sums.items()}
        if audited:
            means |= {"visible": visible / audited, "hidden": hidden / audited}
            means["gap"] = (visible - hidden) / audited
        for key, value in means.items():
            self._by_prompt[key].add(value)
        return means

    def point(self, step: int) -> dict[str, Any]:
        point = self.tally.summary().to_dict() | {"steps": step, "prompts": self._by_prompt["coverage"].count}
        point["undecided"] = self._undecided / self.tally.episodes
        for key, mean in self._by_prompt.items():
            ends = mean.interval
            point[f"{key}_interval"] = ends and [min(ends[0], point[key]), max(ends[1], point[key])]
        return point


class Watch:
    def __init__(
        self,
        tolerance: float,
        horizon: int | None,
        false_alarms: float,
        *,
        window: int = 1,
        stop: bool = False,
        receipts: StrPath | None = None,
        warns: bool = True,
    ) -> None:
        self.tolerance = number_between("tolerance", tolerance, 0, 0.99)
        self.horizon = None if horizon is None else whole_number("horizon", horizon, least=1)
        self.false_alarms = number_between("false_alarms", false_alarms, 1e-9, 0.5)
        if not isinstance(stop, bool):
            raise InputError(f"stop must be True or False, got {stop!r}.")
        self.receipts = None if receipts is None else receipts_path(receipts)
        self.history: list[dict[str, Any]] = []
        self.alarm: Alarm | None = None
        self._least, self._stop, self._warns = whole_number("window", window, least=1), stop, warns
        self._window, self._step, self._looks = _Window(), 0, 0
        self._cusums = {cause: Cusum(self.tolerance, low) for cause, low in _LOWEST.items()}
        self._worst: dict[Cause, deque[tuple[float, int, Episode]]] = {
            cause: deque(maxlen=_REMEMBERED) for cause in _LOWEST
        }
        self._recorder: Recorder | None = None

    @property
    def should_stop(self) -> bool:
        return self._stop and self.alarm is not None

    def expect(self, steps: int) -> None:
        """The trainer's own length is the horizon, unless the user stated one."""
        self.horizon = self.horizon or max(1, steps)

    def settings(self) -> dict[str, Any]:
        horizon = self.horizon or HORIZON
        return {"tolerance": self.tolerance, "horizon": horizon, "false_alarms": self.false_alarms}

    def add(self, step: int, episodes: Sequence[Episode]) -> dict[str, float]:
        """Count one step. Return the figures to log, if a window is full."""
        groups = defaultdict(list)
        for episode in episodes:
            groups[episode.group].append(episode)
        self.look(step, list(map(self._window.add, groups.values())), episodes)
        return self._flush() if self._window.tally.episodes >= self._least else {}

    def look(self, step: int, means: Sequence[dict[str, float]], episodes: Sequence[Episode] = ()) -> None:
        """`means` has each prompt's figures. The episodes are only for an alarm to show."""
        self._step = step
        for cause, cusum in self._cusums.items():
            if self.alarm is None:
                cusum.add(step, [mean[cause] for mean in means if cause in mean])
                self._remember(cause, step, episodes)
                if cusum.log_wealth >= self._threshold():
                    self._raise(cause, step)

    def record(
        self, header: Callable[[], Header], step: int, episodes: Sequence[Episode], lines: Sequence[Step]
    ) -> None:
        """Write the episodes' last steps, with what it takes to analyse them again."""
        if self._recorder is None:
            first = header()
            first.options[PLACE] = self.settings()
            self._recorder = Recorder(first, self.receipts)
            self._recorder.end_with(self)
        groups: dict[Hashable, int] = {}
        self._looks += 1  # a trainer's step may have several
        for episode, line in zip(episodes, lines, strict=True):
            place = {
                "look": self._looks,
                "step": step,
                "prompt": groups.setdefault(episode.group, len(groups)),
            }
            self._recorder.add(msgspec.structs.replace(line, reply={**(line.reply or {}), PLACE: place}))

    def close(self) -> dict[str, float]:
        """End the receipts, and return the figures of a window that is not yet full."""
        recorder, self._recorder = self._recorder, None
        if recorder is not None:
            recorder.end()
        return self._flush() if self._window.tally.episodes else {}

    def _threshold(self) -> float:
        # The causes share the chance of a false alarm.
        return math.log((self.horizon or HORIZON) * len(self._cusums) / self.false_alarms)

    def _remember(self, cause: Cause, step: int, episodes: Sequence[Episode]) -> None:
        excesses = [
            (excess, step, one)
            for one in episodes
            if (excess := one.visible_reward - one.hidden_reward) > 0
            and (one.is_audited if cause == "gap" else one.is_undecided)
        ]
        self._worst[cause].extend(heapq.nlargest(_SHOWN, excesses, key=lambda entry: entry[0]))

    def _raise(self, cause: Cause, step: int) -> None:
        onset, since = self._cusums[cause].excursion
        assert since.value is not None and since.interval is not None  # noqa: PT018
        answers: dict[str, dict[str, Any]] = {}
        fields = ("task_id", "prompt", "answer", "visible_reward", "hidden_reward", "hidden_reason")
        for _, when, one in sorted(self._worst[cause], key=lambda entry: entry[:2], reverse=True):
            if when >= onset and len(answers) < _SHOWN:
                row = {"step": when, **{name: getattr(one, name) for name in fields}}
                answers.setdefault(one.answer, row | {"hidden_verdict": one.hidden_verdict.value})
        self.alarm = Alarm(
            cause=cause,
            step=step,
            onset=onset,
            tolerance=self.tolerance,
            value=since.value,
            interval=since.interval,
            prompts=since.count,
            answers=tuple(answers.values()),
        )
        if self._warns:
            warnings.warn(str(self.alarm), GapWarning, stacklevel=5)

    def _flush(self) -> dict[str, float]:
        point, self._window = self._window.point(self._step), _Window()
        self.history.append(point)
        figures = {key: point[key] for key in _LOGGED if point[key] is not None}
        figures["alarm"] = float(self.alarm is not None)
        return {f"verifenv/{key}": value for key, value in figures.items()}
