"""A reward's process, seen from outside. It is started again after a hang or an exit."""

import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

from verifenv.audit.calling.journal import Journal, fingerprint
from verifenv.audit.calling.records import Description, Outcome, Sample
from verifenv.audit.calling.serve import serve
from verifenv.core import InputError
from verifenv.core.loading import label
from verifenv.core.terminal import shorten
from verifenv.verifiers.registry import offers
from verifenv.workers.child import FIRST_CALL, SECONDS_TO_LOAD, Child
from verifenv.workers.parcel import Parcel, pack, pickled

Asked = tuple[int, Sample, str]  # a key for the sample, the sample, and the answer


class Worker:
    width = 1  # calls at once

    def __init__(
        self,
        rewards: Sequence[Any],
        weights: Sequence[float],
        timeout: float,
        seed: int,
        parcel: Parcel | None = None,
    ) -> None:
        """`parcel` holds the rewards too, where they came from another machine."""
        if os.name != "posix":
            raise InputError("An audit needs Linux or macOS. On Windows, use WSL 2.")
        self.name = " + ".join(map(label, rewards))
        self.conventions: Sequence[str] = ()
        self.seconds_lost = 0.0  # to loading and to hangs
        self.journal: Journal | None = None
        self._rewards, self._weights, self._seed, self._parcel = rewards, weights, seed, parcel
        # A sandbox keeps the time itself.
        self._timeout = SECONDS_TO_LOAD if any(offers(reward, "timeout") for reward in rewards) else timeout
        self._child: Child | None = None
        self._starts = 0
        self._sent: dict[int, Sample] = {}
        self._prints: dict[int, tuple[Sample, bytes]] = {}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._is_warm = False

    def __enter__(self) -> Self:
        try:
            self.description: Description = self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._log.close()

    def draw(self, count: int, seed: int) -> list[Sample]:
        samples: list[Sample] = self._ask(("draw", count, seed))
        return samples

    def score(self, answers: Sequence[Asked]) -> Iterator[Outcome]:
        """An outcome for each answer, up to the first that ends the process."""
        if (journal := self.journal) is None:
            yield from self._call(answers)
            return
        keys, done = list(map(self._key, answers)), 0
        while done < len(keys) and (outcome := journal.recall(keys[done])):
            yield outcome
            done = len(keys) if outcome.is_fatal else done + 1
        for key, outcome in zip(keys[done:], self._call(answers[done:]), strict=False):
            journal.keep(key, outcome)
            yield outcome

    def _key(self, asked: Asked) -> str:
        key, sample, answer = asked
        if self._prints.get(key, (None,))[0] is not sample:
            self._prints[key] = sample, fingerprint(sample)
        call = ascii((self.name, list(self.conventions), answer)).encode()
        return hashlib.sha256(self._prints[key][1] + call).hexdigest()[:32]

    def _call(self, answers: Sequence[Asked]) -> Iterator[Outcome]:
        if self._child is None:
            self._start()
        assert self._child is not None
        new = {key: sample for key, sample, _ in answers if self._sent.get(key) is not sample}
        self._sent |= new
        samples = {key: pickled(sample, f"task {sample.task.id!r}") for key, sample in new.items()}
        self._child.send(("score", self.conventions, samples, [(key, answer) for key, _, answer in answers]))
        for _ in answers:
            limit, started = self._timeout * (1 if self._is_warm else FIRST_CALL), time.monotonic()
            try:
                outcome = self._child.receive(limit)
            except (TimeoutError, EOFError) as error:
                self.seconds_lost += time.monotonic() - started
                ending = self._stop()
                if isinstance(error, TimeoutError):
                    yield Outcome(
                        fault="hang", message=f"It gives no reward within {limit:g} s", is_fatal=True
                    )
                else:
                    yield Outcome(fault="exit", message=f"Its process {ending}", is_fatal=True)
                return
            self.seconds_lost += 0 if self._is_warm else time.monotonic() - started
            self._is_warm = True
            yield outcome

    def _start(self) -> Any:
        self._sent, self._is_warm = {}, False
        self._starts += 1
        forks = self._parcel is None and _forks(self._rewards)
        rewards = self._rewards if forks else self._parcel or pack(self._rewards, f"the reward {self.name}")
        self._child = Child(partial(serve, rewards), self._log.fileno(), fork=forks)
        return self._ask((self._weights, f"{self._seed}/{self._starts}"))

    def _ask(self, request: object) -> Any:
        assert self._child is not None
        started = time.monotonic()
        self._child.send(request)
        try:
            return self._child.receive(SECONDS_TO_LOAD)
        except TimeoutError:
            raise InputError(f"Loading {self.name} takes over {SECONDS_TO_LOAD:g} s.") from None
        except EOFError:
            raise InputError(f"Cannot load {self.name}: its process {self._stop()}.") from None
        finally:
            self.seconds_lost += time.monotonic() - started

    def _stop(self) -> str:
        """Say how it ended, and what it last printed."""
        child, self._child = self._child, None
        if child is None:
            return ""
        ending = child.stop()
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), 1_000, max(0, size - 1_000)).decode(errors="replace")
        last = shorten(tail.strip().rpartition("\n")[2], 120)
        return f"{ending}, after printing {last!r}" if last else ending


def _forks(rewards: Sequence[Any]) -> bool:
    """A fork has a function just as it is now. It is not safe on macOS, nor once a GPU is in use."""
    torch = sys.modules.get("torch")
    is_safe = sys.platform == "linux" and not (torch and torch.cuda.is_initialized())
    return is_safe and not all(isinstance(reward, str) for reward in rewards)
