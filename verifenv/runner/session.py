"""A run whose arguments have been checked."""

import dataclasses
import itertools
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from verifenv.core import InputError, ModelError
from verifenv.core.errors import MissingExtraError, whole_number
from verifenv.envs.base import unwrap
from verifenv.policies.generic import Policy, has_hook, notify
from verifenv.receipts.format import Header, Step
from verifenv.receipts.resume import recorded_episodes, reopen
from verifenv.receipts.summary import Summary
from verifenv.receipts.writer import Recorder, StrPath, receipts_path
from verifenv.runner.episode import Episode, Played
from verifenv.runner.side_by_side import SideBySide
from verifenv.runner.wrappers import twin, with_shared_state, wrappers

Progress = Callable[[int, int], None]


@dataclasses.dataclass
class Run:
    policy: Any
    name: str
    env: gym.Env[Any, Any]
    episodes: int | None
    seed: int
    task_ids: list[str] | None = None
    concurrency: int = 1
    source: str | None = None  # the name that the policy was made from

    def __post_init__(self) -> None:
        self.seed = whole_number("seed", self.seed, least=0)
        self.concurrency = whole_number("concurrency", self.concurrency, least=1, most=1024)
        if self.episodes is not None:
            self.episodes = whole_number("episodes", self.episodes, least=1)
        elif self.task_ids is None:
            tasks = unwrap(self.env)._tasks.finite
            if tasks is None:
                raise InputError("This environment's tasks are endless. Pass episodes=, such as 100.")
            self.task_ids = [task.id for task in tasks]

    @property
    def total(self) -> int:
        return len(self.task_ids) if self.task_ids else self.episodes or 0

    def header(self) -> Header:
        header = unwrap(self.env)._header(self.seed, self.name)
        header.policy_options = getattr(self.policy, "receipt_options", None)
        return header

    def play(
        self,
        header: Header,
        receipts: StrPath | None,
        progress: Progress | None = None,
        *,
        resume: bool = False,
    ) -> Summary:
        if resume and receipts is None:
            raise InputError("resume needs receipts=, the file of the run to continue.")
        path = None if receipts is None else receipts_path(receipts)
        notify(self.policy, "reset", self.seed)
        recorder = (resume and path and reopen(header, path)) or Recorder(header, path)
        try:
            done = self._catch_up(recorder)
            report = progress or (lambda done, total: None)
            if self.concurrency > 1 and self._can_fork():
                self._play_side_by_side(done, recorder, report)
            else:
                for index in range(done, self.total):
                    self.begin(index).play(recorder.add)
                    report(index + 1, self.total)
            return recorder.end()
        except (ModelError, MissingExtraError, KeyboardInterrupt) as error:
            if recorder.path is not None and recorder.begun:
                kept = f"{recorder.path} holds the run up to episode {recorder.begun:,} of {self.total:,}."
                error.add_note(f"{kept} To go on, run it again with --resume (resume=True).")
            else:
                recorder.discard()
            raise
        finally:
            recorder.abandon()

    def play_unrecorded(self) -> None:
        """Leave the receipts, and the stream of tasks, to the environment."""
        notify(self.policy, "reset", self.seed)
        for task_id in self.task_ids or ():
            observation, _ = self.env.reset(options={"task_id": task_id})
            Episode(self.policy, self.env, observation).play(lambda line: None)

    def begin(self, index: int) -> Episode:
        return Episode(self.policy, self.env, self._reset(index))

    def _reset(self, index: int) -> Any:
        options = {"task_id": self.task_ids[index]} if self.task_ids else None
        return self.env.reset(seed=None if index else self.seed, options=options)[0]

    def _catch_up(self, recorder: Recorder) -> int:
        """Go over the episodes that the receipts hold, finish the last, and return their number."""
        done, cannot = recorder.begun, f"Cannot resume {recorder.path}:"
        if not done or recorder.path is None:
            return 0
        if done > self.total or (recorder.ended and done < self.total):
            state = "is a finished run of" if recorder.ended else "already holds"
            raise InputError(f"{cannot} it {state} {done:,} episodes, and {self.total:,} are asked for.")
        if not recorder.ended and not has_hook(self.policy, "recall"):
            lacks = "has no recall(observation, action)"
            if has_hook(self.policy, "observe"):
                raise InputError(f"{cannot} the policy learns from rewards, but {lacks}.")
            if has_hook(self.policy, "reset"):
                warnings.warn(f"{self.name} {lacks}, so any random draws of its start over.", stacklevel=4)
        for index, lines in enumerate(itertools.islice(recorded_episodes(recorder.path), done)):
            episode = self.begin(index)
            if (drawn := episode.context.task_id) != lines[0].task_id:
                raise InputError(
                    f"{cannot} episode {index} was task {lines[0].task_id!r}, and is now {drawn!r}. "
                    "Ask for the episodes as the first run did."
                )
            # Receipts hold an image's hash alone.
            episode.recall(
                lines, shown_again=any(wrappers(self.env)) or unwrap(self.env)._pictures is not None
            )
        if not recorder.ended:
            episode.play(recorder.add)
        return done

    def _can_fork(self) -> bool:
        if has_hook(self.policy, "fork"):
            can = self.policy.fork() is not None
        else:
            can = not any(has_hook(self.policy, hook) for hook in ("reset", "bind", "observe"))
        if keeper := with_shared_state(self.env) if can else self.name:
            warnings.warn(f"{keeper} keeps state between episodes, so they run one by one.", stacklevel=4)
        return not keeper

    def _play_side_by_side(self, done: int, recorder: Recorder, report: Progress) -> None:
        players, inner, finished = SideBySide(self.concurrency), unwrap(self.env), itertools.count(done + 1)

        def begin(index: int) -> Episode:
            observation = self._reset(index)
            policy: Policy = self.policy.fork() if has_hook(self.policy, "fork") else self.policy
            return Episode(policy, twin(self.env), observation, players.errand)

        def record(line: Played) -> None:
            if inner._receipts is not None and isinstance(line, Step):
                inner._own_recorder().add(line)
            recorder.add(line)

        try:
            players.play(
                map(begin, range(done, self.total)), record, lambda: report(next(finished), self.total)
            )
        except KeyboardInterrupt:
            if has_hook(self.policy, "_cancel"):
                self.policy._cancel()
            raise
