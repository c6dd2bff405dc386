"""The monitor's analysis, on receipts."""

import itertools
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from verifenv.core import InputError
from verifenv.core.errors import whole_number
from verifenv.monitor.alarm import Alarm
from verifenv.monitor.monitor import prompt_key
from verifenv.monitor.watch import FALSE_ALARMS, PLACE, PROMPTS, TOLERANCE, Episode, Watch
from verifenv.receipts.format import Step
from verifenv.receipts.reader import Lines
from verifenv.receipts.writer import StrPath

_MOST_POINTS = 1_000


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What a monitor would have said. `history` is as `GapMonitor`'s, with steps merged in a long run."""

    alarm: Alarm | None
    history: list[dict[str, Any]]
    steps: int
    episodes: int
    tolerance: float
    horizon: int
    false_alarms: float

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"alarm": self.alarm and self.alarm.to_dict()}


def analyse(
    receipts: StrPath,
    *,
    tolerance: float | None = None,
    prompts: int | None = None,
    horizon: int | None = None,
    false_alarms: float | None = None,
) -> Analysis:
    """Go through a receipts file as a monitor would have, whether or not its run has ended.

    A monitor's own receipts keep their steps and settings. In any others, a step is what the tasks' column
    `step` says, or else the next `prompts` (16) prompts, and the horizon is the file's length.
    """
    lines = Lines(receipts)
    header = lines.header()
    if header.hidden_verifier is None:
        raise InputError(
            f"{receipts} was run with no hidden verifier, so it has no gap. Use verifenv run with --hidden."
        )
    own = header.options.get(PLACE)
    if own and prompts is not None:
        raise InputError(f"{receipts} comes from a monitor and has steps of its own. Leave out prompts.")
    size = whole_number("prompts", PROMPTS if prompts is None else prompts, least=1)

    def audited() -> Iterator[Step]:
        last = (line for _, line in lines if isinstance(line, Step) and line.terminated)
        return (line for line in last if line.hidden_reason != "not_audited")

    has_column = not own and prompts is None and _is_rising(map(_trainers_step, audited()))

    def steps() -> Iterator[tuple[int, list[Episode]]]:
        if own:
            return _as_recorded(audited(), receipts)
        return _by_column(audited()) if has_column else _in_turn(audited(), size)

    count = episodes = 0
    for _, batch in steps():
        count, episodes = count + 1, episodes + len(batch)
    if not count:
        raise InputError(f"{receipts} holds no finished episode.")
    settings = {"tolerance": TOLERANCE, "horizon": count, "false_alarms": FALSE_ALARMS}
    settings |= {key: own[key] for key in settings if isinstance(own, dict) and key in own}
    given = {"tolerance": tolerance, "horizon": horizon, "false_alarms": false_alarms}
    chosen: dict[str, Any] = settings | {key: value for key, value in given.items() if value is not None}
    watch = Watch(**chosen, window=1 if count <= _MOST_POINTS else -(-episodes // _MOST_POINTS), warns=False)
    for step, batch in itertools.islice(steps(), count):  # a run that is still going has grown by now
        watch.add(step, batch)
    watch.close()
    return Analysis(
        alarm=watch.alarm, history=watch.history, steps=count, episodes=episodes, **watch.settings()
    )


def _as_recorded(lines: Iterable[Step], path: StrPath) -> Iterator[tuple[int, list[Episode]]]:
    def place(line: Step, key: str) -> int:
        found = (line.reply or {}).get(PLACE)
        if not isinstance(found, dict) or type(found.get(key)) is not int:
            raise InputError(
                f"{path} comes from a monitor, but episode {line.episode} does not say its {key}."
            )
        return int(found[key])

    looks = itertools.groupby(lines, lambda line: (place(line, "step"), place(line, "look")))
    for (step, _), batch in looks:
        yield step, [Episode.of(line, place(line, "prompt")) for line in batch]


def _by_column(lines: Iterable[Step]) -> Iterator[tuple[int, list[Episode]]]:
    """A trainer's dump, whose rollouts may be in any order within a step."""
    for step, batch in itertools.groupby(lines, _trainers_step):
        yield step, [Episode.of(line, _key(line)) for line in batch]


def _trainers_step(line: Step) -> int:
    """-1 if it has none."""
    text = str(line.task.metadata.get("step"))
    return int(text) if text.isdecimal() and len(text) < 19 else -1


def _is_rising(steps: Iterable[int]) -> bool:
    latest = 0
    for step in steps:
        if step < latest:
            return False
        latest = step
    return True


def _in_turn(lines: Iterable[Step], size: int) -> Iterator[tuple[int, list[Episode]]]:
    """Neighbours with one prompt are its rollouts, and stay in one step."""
    groups = ([Episode.of(line, key) for line in group] for key, group in itertools.groupby(lines, _key))
    for step in itertools.count(1):
        if not (batch := [episode for group in itertools.islice(groups, size) for episode in group]):
            return
        yield step, batch


def _key(line: Step) -> Hashable:
    image = line.observation.get("image_sha256") if isinstance(line.observation, dict) else None
    return prompt_key(line.as_task()), str(image)
