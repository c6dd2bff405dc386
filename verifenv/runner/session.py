"""A run of many episodes: check its arguments, play it, and resume it."""

import dataclasses
import itertools
import warnings
from collections.abc import Callable
from pathlib import Path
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
    """A policy, an environment and the episodes to play.

    Args:
        policy: A callable from observation to action.
        name: The policy's name in the receipts.
        env: The environment.
        episodes: How many tasks to draw. With None, each of `task_ids` is played once.
        seed: For the environment and the policy.
        task_ids: The tasks to play. By default all of a finite task set.
        concurrency: How many episodes to play side by side.
        source: The name that the policy was made from, so that another process can make it again.
        note: What to tell the user of how the run was set up.
    """

    policy: Any
    name: str
    env: gym.Env[Any, Any]
    episodes: int | None
    seed: int
    task_ids: list[str] | None = None
    concurrency: int = 1
    source: str | None = None
    note: str | None = None

    def __post_init__(self) -> None:
        self.seed = whole_number("seed", self.seed, least=0)
        self.concurrency = whole_number("concurrency", self.concurrency, least=1, most=1024)
        if self.episodes is not None:
            self.episodes = whole_number("episodes", self.episodes, least=1)
        elif self.task_ids is None:
            tasks = unwrap(self.env).tasks.finite
            if tasks is None:
                raise InputError("This environment's tasks are endless. Pass episodes=, such as 100.")
            self.task_ids = [task.id for task in tasks]

    @property
    def total(self) -> int:
        """The number of episodes."""
        if self.task_ids:
            return len(self.task_ids)
        return self.episodes or 0

    def header(self) -> Header:
        """Return the first line of the run's receipts."""
        header = unwrap(self.env).header(self.seed, self.name, self.source or self.policy)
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
        """Play the episodes into `receipts`. With `resume`, go on from those that the file holds."""
        if resume and receipts is None:
            raise InputError("resume needs receipts=, the file of the run to continue.")
        path = None if receipts is None else receipts_path(receipts)
        notify(self.policy, "reset", self.seed)
        reopened = reopen(header, path) if resume and path is not None else None
        recorder = reopened or Recorder(header, path)
        report = progress or (lambda done, total: None)
        try:
            done = self._catch_up(recorder)
            if self.concurrency > 1 and self._can_overlap():
                self._play_side_by_side(done, recorder, report)
            else:
                for index in range(done, self.total):
                    self.begin(index).play(recorder.add)
                    report(index + 1, self.total)
            return recorder.end()
        except (ModelError, MissingExtraError, OSError, KeyboardInterrupt) as error:
            if recorder.path is not None and recorder.begun:
                kept = f"{recorder.path} holds the run up to episode {recorder.begun:,} of {self.total:,}."
                error.add_note(f"{kept} To go on, run it again with --resume (resume=True).")
            else:
                recorder.discard()
            raise
        finally:
            recorder.abandon()

    def play_unrecorded(self) -> None:
        """Play `task_ids`, and leave the receipts and the stream of tasks to the environment."""
        notify(self.policy, "reset", self.seed)
        for task_id in self.task_ids or ():
            observation, _ = self.env.reset(options={"task_id": task_id})
            Episode(self.policy, self.env, observation).play(lambda line: None)

    def begin(self, index: int) -> Episode:
        """Reset the environment for the episode of this number. Episodes must begin in order."""
        return Episode(self.policy, self.env, self._reset(index))

    def _reset(self, index: int) -> Any:
        options = {"task_id": self.task_ids[index]} if self.task_ids else None
        observation, _ = self.env.reset(seed=self.seed if index == 0 else None, options=options)
        return observation

    def _catch_up(self, recorder: Recorder) -> int:
        """Go over the episodes that the receipts hold, finish the last, and return their number."""
        done = recorder.begun
        if not done or recorder.path is None:
            return 0
        self._check_resumable(recorder.path, done, recorder.ended)
        # Receipts hold neither what a wrapper showed nor an image.
        shown_again = any(wrappers(self.env)) or unwrap(self.env).interface == "multimodal"
        for index, lines in enumerate(itertools.islice(recorded_episodes(recorder.path), done)):
            episode = self.begin(index)
            if episode.task_id != lines[0].task_id:
                raise InputError(
                    f"Cannot resume {recorder.path}: episode {index} was task {lines[0].task_id!r}, and is "
                    f"now {episode.task_id!r}. Ask for the episodes as the first run did."
                )
            episode.recall(lines, shown_again=shown_again)
        if not recorder.ended:
            episode.play(recorder.add)
        return done

    def _check_resumable(self, path: Path, done: int, ended: bool) -> None:
        cannot = f"Cannot resume {path}:"
        if done > self.total or (ended and done < self.total):
            state = "is a finished run of" if ended else "already holds"
            raise InputError(f"{cannot} it {state} {done:,} episodes, and {self.total:,} are asked for.")
        if ended or has_hook(self.policy, "recall"):
            return
        lacks = "has no recall(observation, action)"
        if has_hook(self.policy, "observe"):
            raise InputError(f"{cannot} the policy learns from rewards, but {lacks}.")
        if has_hook(self.policy, "reset"):
            warnings.warn(f"{self.name} {lacks}, so any random draws of its start over.", stacklevel=5)

    def _can_overlap(self) -> bool:
        """Return whether episodes may be played side by side, and warn if not."""
        if has_hook(self.policy, "fork"):
            keeps_state = self.policy.fork() is None
        else:
            keeps_state = any(has_hook(self.policy, hook) for hook in ("reset", "bind", "observe"))
        keeper = self.name if keeps_state else with_shared_state(self.env)
        if keeper:
            warnings.warn(f"{keeper} keeps state between episodes, so they run one by one.", stacklevel=4)
        return not keeper

    def _play_side_by_side(self, done: int, recorder: Recorder, report: Progress) -> None:
        players = SideBySide(self.concurrency)
        inner = unwrap(self.env)
        finished = itertools.count(done + 1)

        def begin(index: int) -> Episode:
            observation = self._reset(index)
            policy: Policy = self.policy.fork() if has_hook(self.policy, "fork") else self.policy
            return Episode(policy, twin(self.env), observation, players.call_on_owner)

        def record(line: Played) -> None:
            if isinstance(line, Step):
                inner.record(line)
            recorder.add(line)

        episodes = map(begin, range(done, self.total))
        try:
            players.play(episodes, record, lambda: report(next(finished), self.total))
        except KeyboardInterrupt:
            if has_hook(self.policy, "cancel_calls"):
                self.policy.cancel_calls()
            raise
