"""Show the monitor what was paid. It works on a thread of its own, and a reply never waits for it."""

import threading
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from time import monotonic, thread_time

from verifenv.bulk.checking import SECONDS
from verifenv.core import InputError, Result, abstain
from verifenv.monitor.monitor import prompt_key
from verifenv.monitor.watch import FALSE_ALARMS, PROMPTS, Watch
from verifenv.monitor.window import Episode
from verifenv.receipts.format import MONITOR, Header, Step, VerifierSettings, own_versions, single_step
from verifenv.serve.items import Item, task_of, warn_once
from verifenv.serve.scorers import make_scorers, runs_in_workers
from verifenv.verifiers.checker import MAX_ANSWER, Checker

HORIZON = 100_000  # steps, for which false alarms are bounded
SECONDS_TO_FINISH = 10

_MOST_WAITING = 2**26  # characters. While so many wait, further answers go unchecked.
_LONGEST_WAIT = 120.0  # seconds. Older answers go unchecked, or an alarm could come hours late.
_OVERHEAD = 1_000  # characters that an item counts beyond its texts
_PAUSE = 1.0  # seconds with no lone answer, which end a trainer's burst of them
_LONGEST_BURST = 30.0
_MOST_LONE_ROLLOUTS = 16  # of one prompt, which then count as complete
_REST = 4  # times its own work, so that it takes at most a fifth of the server's process
_POLL = 0.1  # seconds

_Rollouts = list[tuple[Item, Result]]  # of one prompt


class Oversight:
    """The monitor of a server. It checks all answers while it keeps up, and else whole prompts' answers.

    A server knows nothing of a trainer's steps, so a step is the next 16 prompts, or fewer if no more wait.
    The alarm is a `GapWarning`.

    Args:
        visible: The verifier that pays.
        hidden: The one that is trusted more.
        tolerance: The gap that raises no alarm.
        receipts: The file for every checked answer, which must not exist yet.
    """

    def __init__(self, visible: Checker, hidden: Checker, tolerance: float, receipts: Path) -> None:
        self._visible = visible
        self._hidden = hidden
        self._watch = Watch(tolerance, HORIZON, FALSE_ALARMS, receipts=receipts)
        self._scorer = make_scorers(hidden, 1)[0]
        self._thread = threading.Thread(target=self._run, daemon=True, name="verifenv-monitor")
        self._is_closing = threading.Event()
        self._writing = threading.Lock()
        self._is_closed = False
        self._step = 0
        self._paid = self._checked = 0  # answers
        self._lock = threading.Lock()  # of all that follows
        self._ready: deque[tuple[float, _Rollouts]] = deque()  # each with the time that it came
        self._lone: dict[Hashable, _Rollouts] = {}
        self._first_lone_at = self._last_lone_at = 0.0
        self._size = 0

    def start(self) -> None:
        """Load the hidden verifier, begin the receipts, and start the thread."""
        self._scorer.start()
        self._watch.record(self._header, 0, [], [])
        self._thread.start()

    def add(self, items: Sequence[Item], results: Sequence[Result]) -> None:
        """Take one request's items with what they were paid, unless too many wait."""
        self._paid += len(items)
        if self._size > _MOST_WAITING:
            return
        by_prompt: dict[Hashable, _Rollouts] = {}
        for rollout in zip(items, results, strict=True):
            by_prompt.setdefault(prompt_key(task_of(rollout[0])), []).append(rollout)
        with self._lock:
            self._size += sum(map(_size_of, items))
            if len(items) == 1:
                self._add_lone(*by_prompt.popitem())
            self._queue(by_prompt.values())

    def close(self) -> None:
        """Check what waits, for a few seconds at most, and end the receipts."""
        self._is_closing.set()
        try:
            if self._thread.is_alive():
                self._thread.join(SECONDS_TO_FINISH)
        finally:
            with self._writing:
                self._is_closed = True
                self._scorer.close()
                self._watch.close()
        if self._checked < self._paid:
            warn_once(f"The monitor checked {self._checked:,} of the {self._paid:,} answers.")

    def _add_lone(self, prompt: Hashable, rollouts: _Rollouts) -> None:
        """Gather by prompt, since OpenRLHF sends each rollout alone and the alarm counts a prompt once."""
        self._last_lone_at = monotonic()
        if not self._lone:
            self._first_lone_at = self._last_lone_at
        gathered = self._lone.setdefault(prompt, [])
        gathered += rollouts
        if len(gathered) >= _MOST_LONE_ROLLOUTS:
            self._queue([self._lone.pop(prompt)])

    def _queue(self, prompts: Iterable[_Rollouts]) -> None:
        now = monotonic()
        self._ready.extend((now, rollouts) for rollouts in prompts)

    def _take(self, is_closing: bool) -> list[_Rollouts]:
        with self._lock:
            now = monotonic()
            has_burst_ended = now > min(self._last_lone_at + _PAUSE, self._first_lone_at + _LONGEST_BURST)
            if has_burst_ended or is_closing:
                self._queue(self._lone.values())
                self._lone.clear()
            prompts: list[_Rollouts] = []
            while self._ready and len(prompts) < PROMPTS:
                came_at, rollouts = self._ready.popleft()
                self._size -= sum(_size_of(item) for item, _ in rollouts)
                if now - came_at < _LONGEST_WAIT:
                    prompts.append(rollouts)
        return prompts

    def _run(self) -> None:
        try:
            while not self._is_closed:
                is_closing = self._is_closing.is_set()
                started = thread_time()
                prompts = self._take(is_closing)
                if prompts:
                    self._check_step(prompts)
                elif is_closing:
                    return
                self._is_closing.wait(_REST * (thread_time() - started) if prompts else _POLL)
        except Exception as error:  # such as a full disk, which must not stop the rewards
            if not self._is_closed:
                warn_once(f"The monitor has stopped: {error}")

    def _check_step(self, prompts: list[_Rollouts]) -> None:
        lines: list[Step] = []
        episodes: list[Episode] = []
        for group, rollouts in enumerate(prompts):
            worth = self._hidden_results([item for item, _ in rollouts])
            for (item, paid), hidden in zip(rollouts, worth, strict=True):
                lines.append(single_step(task_of(item), item[0][: MAX_ANSWER + 1], paid, hidden))
                episodes.append(Episode.of(lines[-1], group))
        self._step += 1
        with self._writing:
            if not self._is_closed:
                self._watch.record(self._header, self._step, episodes, lines)
                self._checked += len(lines)
                self._watch.add(self._step, episodes)
                self._watch.history.clear()  # It would grow for as long as the server runs.

    def _hidden_results(self, items: list[Item]) -> list[Result]:
        results: dict[int, Result] = {}
        while len(results) < len(items):
            undone = [place for place in range(len(items)) if place not in results][: self._scorer.most_items]
            for index, outcome in self._scorer.check([items[place] for place in undone]).items():
                if isinstance(outcome, InputError):
                    warn_once(f"The hidden verifier abstains: {outcome}")
                    outcome = abstain("verifier_error")
                results[undone[index]] = outcome
        return [results[place] for place in range(len(items))]

    def _header(self) -> Header:
        return Header(
            environment=MONITOR,
            options={"prompts": PROMPTS} | self._visible.header_options(),
            visible_verifier=_settings(self._visible),
            hidden_verifier=_settings(self._hidden),
            seed=0,
            policy="serve",
            versions=own_versions(),
        )


def _settings(checker: Checker) -> VerifierSettings:
    """Return a verifier's settings with the limit that held, so that a replay survives the same hang."""
    settings = VerifierSettings(**checker.settings())
    if runs_in_workers(checker) and not checker.keeps_own_time:
        settings.timeout = checker.timeout or SECONDS
    return settings


def _size_of(item: Item) -> int:
    answer, prompt, reference, further = item
    return _OVERHEAD + len(answer) + len(prompt) + len(str(reference)) + len(str(further))
