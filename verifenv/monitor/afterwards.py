"""Go through receipts as a monitor would have."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from verifenv.core import InputError
from verifenv.core.errors import whole_number
from verifenv.monitor.alarm import Alarm
from verifenv.monitor.monitor import prompt_key
from verifenv.monitor.watch import FALSE_ALARMS, PROMPTS, TOLERANCE, Watch
from verifenv.monitor.window import Episode
from verifenv.receipts.format import MONITOR_KEY, Step
from verifenv.receipts.reader import Lines
from verifenv.receipts.writer import StrPath
from verifenv.tasks.logs.cells import step_among

_MOST_POINTS = 1_000
_NO_STEP = -1

Batches = Iterator[tuple[int, list[Episode]]]
"""Each training step's number, with its episodes."""


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What a monitor would have said of a run. `analyse` returns it.

    Args:
        alarm: The first alarm, or None.
        history: As `GapMonitor`'s, with steps merged in a run of over 1,000.
        steps: How many training steps the file holds.
        episodes: How many episodes.
        tolerance: The setting that was used, as are the next two.
        horizon: The number of steps for which false alarms are bounded.
        false_alarms: That bound.
    """

    alarm: Alarm | None
    history: list[dict[str, Any]]
    steps: int
    episodes: int
    tolerance: float
    horizon: int
    false_alarms: float

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return vars(self) | {"alarm": None if self.alarm is None else self.alarm.to_dict()}


def analyse(
    receipts: StrPath,
    *,
    tolerance: float | None = None,
    prompts: int | None = None,
    horizon: int | None = None,
    false_alarms: float | None = None,
) -> Analysis:
    """Look for an alarm in a receipts file, whether or not its run has ended.

    A monitor's own receipts keep their steps and settings. In any others, a step is what the tasks' column
    `step`, `global_step` or `iteration` says, in whatever order the rows are. A step that was run again
    after a checkpoint counts once, with all its rollouts. With no such column, it is the next few prompts.

    Args:
        receipts: A file from a run with a hidden verifier.
        tolerance: The gap that you would put up with. By default the monitor's own, or 0.05.
        prompts: How many prompts make a step: 16. Only neighbouring episodes count as rollouts of one prompt.
        horizon: The steps for which false alarms are bounded. By default the monitor's own, or all.
        false_alarms: That bound. By default the monitor's own, or 0.05.

    Returns:
        The alarm, if any, and the history.

    >>> import gymnasium as gym, tempfile, verifenv
    >>> env = gym.make("VerifierLab-Easy-v0", interface="text")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     summary = verifenv.run("approved-phrase-bot", env, episodes=64, receipts=folder)
    ...     analyse(summary.receipts).alarm.cause
    'gap'
    """
    lines = Lines(receipts)
    header = lines.header()
    if header.hidden_verifier is None:
        raise InputError(
            f"{receipts} was run with no hidden verifier, so it has no gap. Use verifenv run with --hidden."
        )
    recorded = header.options.get(MONITOR_KEY)
    if recorded and prompts is not None:
        raise InputError(f"{receipts} comes from a monitor and has steps of its own. Leave out prompts.")
    batches = _batching(lines, receipts, bool(recorded), prompts)
    steps = episodes = 0
    for _, batch in batches():
        steps += 1
        episodes += len(batch)
    if not steps:
        raise InputError(f"{receipts} holds no finished episode.")

    settings: dict[str, Any] = {"tolerance": TOLERANCE, "horizon": steps, "false_alarms": FALSE_ALARMS}
    if isinstance(recorded, dict):
        settings |= {key: recorded[key] for key in settings if key in recorded}
    given = {"tolerance": tolerance, "horizon": horizon, "false_alarms": false_alarms}
    settings |= {key: value for key, value in given.items() if value is not None}
    window = 1 if steps <= _MOST_POINTS else math.ceil(episodes / _MOST_POINTS)
    watch = Watch(**settings, window=window, warns=False)
    for step, batch in itertools.islice(batches(), steps):  # a run that is still going has grown by now
        watch.add(step, batch)
    watch.close()
    return Analysis(
        alarm=watch.alarm, history=watch.history, steps=steps, episodes=episodes, **watch.settings()
    )


def _batching(lines: Lines, path: StrPath, from_monitor: bool, prompts: int | None) -> Callable[[], Batches]:
    """Return the function that reads the file anew, a training step at a time."""
    size = whole_number("prompts", PROMPTS if prompts is None else prompts, least=1)
    if from_monitor:
        return lambda: _as_recorded(_last_steps(lines), path)
    if prompts is None:
        steps = [step for step, _ in itertools.groupby(map(_trainers_step, _last_steps(lines)))]
        if _NO_STEP not in steps:
            return lambda: _by_column(_last_steps(lines), is_in_order=steps == sorted(steps))
        if len(steps) > 1:
            raise InputError(
                f"{path} has a training step for some of its tasks only. Give each row one, or pass prompts= "
                "(--prompts) to count steps by the order of the rows."
            )
    return lambda: _in_turn(_last_steps(lines), size)


def _last_steps(lines: Lines) -> Iterator[Step]:
    """Yield the last step of each episode about which the hidden verifier was asked."""
    for _, line in lines:
        if isinstance(line, Step) and line.terminated and line.hidden_reason != "not_audited":
            yield line


def _as_recorded(lines: Iterable[Step], path: StrPath) -> Batches:
    def place(line: Step, key: str) -> int:
        found = (line.reply or {}).get(MONITOR_KEY)
        if not isinstance(found, dict) or type(found.get(key)) is not int:
            raise InputError(
                f"{path} comes from a monitor, but episode {line.episode} does not say its {key}."
            )
        return int(found[key])

    looks = itertools.groupby(lines, lambda line: (place(line, "step"), place(line, "look")))
    for (step, _), batch in looks:
        yield step, [Episode.of(line, place(line, "prompt")) for line in batch]


def _by_column(lines: Iterable[Step], *, is_in_order: bool) -> Batches:
    """Read a trainer's dump. One whose steps are out of order is held in memory, to be sorted."""
    numbered: Iterable[tuple[int, Episode]]
    numbered = ((_trainers_step(line), Episode.of(line, _prompt_of(line))) for line in lines)
    if not is_in_order:
        numbered = sorted(numbered, key=itemgetter(0))
    for step, batch in itertools.groupby(numbered, itemgetter(0)):
        yield step, [episode for _, episode in batch]


def _in_turn(lines: Iterable[Step], size: int) -> Batches:
    """Make a step of every `size` prompts. Neighbours with one prompt are its rollouts, and stay together."""
    prompts = itertools.groupby(lines, _prompt_of)
    for step in itertools.count(1):
        batch = [Episode.of(line, key) for key, group in itertools.islice(prompts, size) for line in group]
        if not batch:
            return
        yield step, batch


def _trainers_step(line: Step) -> int:
    step = step_among(line.task.metadata)
    return _NO_STEP if step is None else step


def _prompt_of(line: Step) -> Hashable:
    image = line.observation.get("image_sha256") if isinstance(line.observation, dict) else None
    return prompt_key(line.as_task()), str(image)
