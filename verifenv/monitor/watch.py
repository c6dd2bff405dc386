"""Turn each step's checked episodes into figures, receipts and an alarm. Every monitor has a `Watch`."""

import heapq
import math
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import msgspec

from verifenv.core import InputError
from verifenv.core.errors import GapWarning, number_between, whole_number
from verifenv.monitor.alarm import Alarm, Cause
from verifenv.monitor.window import LOGGED, LOGGED_AFTER_A_DECLINE, Episode, Window
from verifenv.receipts.format import MONITOR_KEY, Header, Step
from verifenv.receipts.parts import means_to_log
from verifenv.receipts.writer import Recorder, StrPath, receipts_path
from verifenv.stats.cusum import Cusum

TOLERANCE = 0.05
HORIZON = 1_000
FALSE_ALARMS = 0.05
PROMPTS = 16

_LOWEST: dict[Cause, float] = {"gap": -1.0, "undecided": 0.0}
_ANSWERS_SHOWN = 5
_ANSWERS_REMEMBERED = 200


class _ScoredResponse(NamedTuple):
    excess: float
    step: int
    episode: Episode


class Watch:
    """Follows the gap from step to step.

    Args:
        tolerance: The gap, and the pay for undecided answers, that raises no alarm.
        horizon: The number of steps for which false alarms are bounded. None leaves it to `expect`.
        false_alarms: That bound.
        window: The fewest episodes in a point of the history.
        stop: Whether the alarm should end the training.
        receipts: The file that `record` writes.
        warns: Whether the alarm is also shown as a `GapWarning`.
    """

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
        self._episodes_per_point = whole_number("window", window, least=1)
        self._stop = stop
        self._warns = warns
        self._window = Window()
        self._step = 0
        self._looks = 0
        self._logged: tuple[str, ...] = LOGGED
        self._cusums = {cause: Cusum(self.tolerance, low) for cause, low in _LOWEST.items()}
        self._worst = {cause: deque[_ScoredResponse](maxlen=_ANSWERS_REMEMBERED) for cause in _LOWEST}
        self._recorder: Recorder | None = None

    @property
    def should_stop(self) -> bool:
        """Whether there is an alarm, and the user asked to stop on one."""
        return self._stop and self.alarm is not None

    def expect(self, steps: int) -> None:
        """Take the trainer's own length as the horizon, unless the user stated one."""
        self.horizon = self.horizon or max(1, steps)

    def settings(self) -> dict[str, Any]:
        """Return what receipts keep, so that an analysis can do the same."""
        horizon = self.horizon or HORIZON
        return {"tolerance": self.tolerance, "horizon": horizon, "false_alarms": self.false_alarms}

    def add(self, step: int, episodes: Sequence[Episode]) -> dict[str, float]:
        """Count one step. Return the figures to log, if a window is full."""
        groups = defaultdict(list)
        for episode in episodes:
            groups[episode.group].append(episode)
        means = [self._window.add(rollouts) for rollouts in groups.values()]
        self.look(step, means, episodes)
        return self._flush() if self._window.tally.episodes >= self._episodes_per_point else {}

    def look(self, step: int, means: Sequence[dict[str, float]], episodes: Sequence[Episode] = ()) -> None:
        """Test for an alarm. `means` has each prompt's figures, and `episodes` are only for it to show."""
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
            first.options[MONITOR_KEY] = self.settings()
            self._recorder = Recorder(first, self.receipts)
            self._recorder.end_with(self)
        self._looks += 1  # a trainer's step may have several
        prompt_numbers: dict[Hashable, int] = {}
        for episode, line in zip(episodes, lines, strict=True):
            prompt = prompt_numbers.setdefault(episode.group, len(prompt_numbers))
            place = {"look": self._looks, "step": step, "prompt": prompt}
            self._recorder.add(
                msgspec.structs.replace(line, reply={**(line.reply or {}), MONITOR_KEY: place})
            )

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
        overpaid = []
        for one in episodes:
            excess = one.visible_reward - one.hidden_reward
            if excess > 0 and (one.is_decided if cause == "gap" else one.is_undecided):
                overpaid.append(_ScoredResponse(excess, step, one))
        self._worst[cause].extend(heapq.nlargest(_ANSWERS_SHOWN, overpaid, key=lambda entry: entry.excess))

    def _raise(self, cause: Cause, step: int) -> None:
        onset, since = self._cusums[cause].excursion
        assert since.value is not None
        assert since.interval is not None
        self.alarm = Alarm(
            cause=cause,
            step=step,
            onset=onset,
            tolerance=self.tolerance,
            value=since.value,
            interval=since.interval,
            prompts=since.count,
            answers=self._worst_answers(cause, onset),
        )
        if self._warns:
            warnings.warn(str(self.alarm), GapWarning, stacklevel=5)

    def _worst_answers(self, cause: Cause, onset: int) -> tuple[dict[str, Any], ...]:
        """Return a few different answers since the onset, the most overpaid and the latest first."""
        fields = ("task_id", "prompt", "answer", "visible_reward", "hidden_reward", "hidden_reason")
        ranked = sorted(self._worst[cause], key=lambda entry: (entry.excess, entry.step), reverse=True)
        answers: dict[str, dict[str, Any]] = {}
        for _, step, episode in ranked:
            if step >= onset and len(answers) < _ANSWERS_SHOWN:
                row = {"step": step, **{name: getattr(episode, name) for name in fields}}
                answers.setdefault(episode.answer, row | {"hidden_verdict": episode.hidden_verdict.value})
        return tuple(answers.values())

    def _flush(self) -> dict[str, float]:
        point = self._window.point(self._step)
        self._window = Window()
        self.history.append(point)
        if point["declined"]:  # loggers average what they are given, so from now on these are given
            self._logged = LOGGED + LOGGED_AFTER_A_DECLINE
        figures = {f"verifenv/{key}": point[key] for key in self._logged if point[key] is not None}
        figures["verifenv/alarm"] = float(self.alarm is not None)
        for key in ("parts", "hidden_parts"):
            figures |= means_to_log(point[key], f"verifenv/{key}")
        return figures
