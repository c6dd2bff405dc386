"""One model behind limits, retries and a cache."""

import dataclasses
import logging
import os
import random
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import tenacity

from verifenv.core import InputError, ModelError
from verifenv.core.errors import MissingExtraError, number_between, whole_number
from verifenv.core.terminal import shorten
from verifenv.core.threads import call_within, map_on_threads
from verifenv.gateway._cache import Cache, request_key
from verifenv.gateway._errors import BadRequestError, BusyError, LostError, RetryableError, UnreachableError
from verifenv.gateway._limits import Halt, Limits, Usage
from verifenv.gateway._providers import Provider, find_provider, split_name
from verifenv.gateway._records import Completion, Request, Status, derive_seed
from verifenv.gateway._schema import parse
from verifenv.gateway._secrets import redact

_TIMEOUT = 300.0
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0
_LONGEST_DELAY = 900.0  # a server that asks for more has run out of quota for the day
_NOTABLE_WAIT = 3.0
_RETRIES_TO_FIND_SERVER = 2
_FAILURES_IN_A_ROW = 3
_UNBILLED = (Status.TOO_LONG, Status.BAD_REQUEST, Status.ERROR)

_log = logging.getLogger("verifenv.gateway")
_jitter = random.SystemRandom()  # the global generator belongs to the experiment


class Gateway:
    """All access to one model. Threads may share it.

    Args:
        model: "gemini:NAME", "openai:NAME", "local:NAME" or another provider's. A bare name, or none, is
            Gemini's.
        concurrency: The most calls in flight. For a local model, that is the size of a batch.
        timeout: Seconds for one call: by default 300, or 3,600 for a local model.
        retries: Further tries after a time-out, a rate limit or a server's fault.
        rate_limit: The most calls a minute.
        max_calls: A hard cap on calls sent, retries included.
        max_total_tokens: A hard cap on input and output tokens. Requests then need `max_output_tokens`.
        cache: A folder in which to keep replies.
        replay_only: Answer from the cache alone, and stop at a request that is not in it.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        concurrency: int = 32,
        timeout: float | None = None,
        retries: int = 8,
        rate_limit: float | None = None,
        max_calls: int | None = None,
        max_total_tokens: int | None = None,
        cache: str | os.PathLike[str] | None = None,
        replay_only: bool = False,
    ) -> None:
        provider, self._name = split_name(model)
        self.model = f"{provider}:{self._name}"
        self._kind = find_provider(provider)
        timeout = getattr(self._kind, "default_timeout", _TIMEOUT) if timeout is None else timeout
        self._timeout = number_between("timeout", timeout, 0.001, 86_400)
        self._retries = whole_number("retries", retries, least=0)
        self._limits = Limits(concurrency, rate_limit, max_calls, max_total_tokens)
        self._cache = None if cache is None else Cache(cache)
        if replay_only and not (self._cache and self._cache.folder.is_dir()):
            found = f"there is no folder {self._cache.folder}" if self._cache else "none is given"
            raise InputError(f"replay_only needs the cache of an earlier run (--cache), but {found}.")
        self._replay_only = replay_only
        self._connection: tuple[Provider, str] | None = None
        self._connecting, self._halt = threading.Lock(), Halt()
        self._has_connected = False
        self._failing: set[object] = set()  # the prompts given up on since the last reply
        self._told: set[Status] = set()
        self._asking: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def __repr__(self) -> str:
        return f"Gateway({self.model!r})"

    @property
    def usage(self) -> Usage:
        return self._limits.usage

    def complete(self, request: Request | str) -> Completion:
        """The reply, whose `status` says if it holds an answer. A `ModelError` is the end of a run."""
        return self.complete_all([request])[0]

    def complete_all(self, requests: Iterable[Request | str]) -> list[Completion]:
        """The replies in the requests' order, fetched side by side."""
        if isinstance(requests, str) or not isinstance(requests, Iterable):
            raise InputError("complete_all takes a list of requests. For one, call complete.")
        checked = [request if isinstance(request, Request) else Request(request) for request in requests]
        try:
            return map_on_threads(partial(self._complete, self._halt), checked, self._limits.concurrency)
        except KeyboardInterrupt:
            self._cancel()
            raise

    def _cancel(self, error: Exception | None = None) -> None:
        """End the calls that have not gone out. Later ones start afresh."""
        halt, self._halt = self._halt, Halt()
        halt.error = error or ModelError("The call was cancelled.")
        halt.set()
        self._failing.clear()
        self._limits.wake(everyone=True)

    def _complete(self, halt: Halt, request: Request) -> Completion:
        if self._cache is None:
            return _held_to_schema(self._from_provider(self._connect(halt)[0], request, halt), request)
        key = request_key(self.model, request)
        with self._asking.setdefault(key, threading.Semaphore()):  # equal requests wait for one reply
            if (completion := self._from_cache(self._cache, key, halt)) is None:
                self._cache.prepare(key)
                provider, endpoint = self._connect(halt)
                completion = self._from_provider(provider, request, halt)
                if completion.status not in _UNBILLED:
                    completion = self._cache.put(key, endpoint, completion)
        return _held_to_schema(completion, request)

    def _from_cache(self, cache: Cache, key: str, halt: Halt) -> Completion | None:
        completion = cache.get(key, self._endpoint(halt))
        if completion is None and self._replay_only:
            completion = cache.get_from_anywhere(key)
            if completion is None:
                raise ModelError(
                    f"The cache {cache.folder} has no reply of {self.model} to this request. Replay with "
                    "the same tasks, seed, options and server, or leave out replay_only (--replay-only)."
                )
        if completion is not None:
            self._limits.count(cached=1)
        return completion

    def _endpoint(self, halt: Halt) -> str:
        if (connection := self._connection) is not None:
            return connection[1]
        return str(self._guarded(self._kind.endpoint, halt)) if hasattr(self._kind, "endpoint") else ""

    def _connect(self, halt: Halt) -> tuple[Provider, str]:
        with self._connecting:
            halt.check()
            connection = self._connection or (self._guarded(self._kind, halt), self._endpoint(halt))
            self._connection = connection
            return connection

    def _guarded(self, of_name: Callable[[str], Any], halt: Halt) -> Any:
        try:
            return of_name(self._name)
        except MissingExtraError:
            raise
        except Exception as error:
            problem = _describe(error)
        raise self._stop(halt, problem)

    def _from_provider(self, provider: Provider, request: Request, halt: Halt) -> Completion:
        sent = request
        if request.sample and request.seed is not None:
            # Or a server that honours seeds would give one sample n times.
            sent = dataclasses.replace(request, seed=derive_seed(request.seed, request.sample))
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(RetryableError),
            stop=self._should_give_up,
            wait=self._back_off,
            before_sleep=self._tell_of_wait,
            sleep=halt.check,
            reraise=True,
        )
        try:
            for attempt in retrying:
                with attempt:
                    completion = self._send(provider, sent, halt, attempt.retry_state.attempt_number > 1)
        except (RetryableError, BadRequestError) as error:
            failure = error
        else:
            if completion.status is Status.TOO_LONG:
                self._tell_once(completion)
            return completion
        # Outside the handler, so that no traceback shows what the server said before it was redacted.
        return self._give_up(failure, request, halt)

    def _send(self, provider: Provider, request: Request, halt: Halt, retry: bool) -> Completion:
        call = self._limits.enter(self._limits.most_tokens(request), halt, retry=retry)
        completion, billed = None, True
        try:
            completion = _tidied(call_within(self._timeout, provider.complete, request, self._timeout))
            billed, self._has_connected = completion.status not in _UNBILLED, True
            self._failing.clear()
            return completion
        except TimeoutError:
            raise LostError(f"no reply came within the time-out of {self._timeout:g} s") from None
        except ConnectionError as error:
            raise LostError(_describe(error)) from None
        except (RetryableError, BadRequestError) as error:
            billed = isinstance(error, LostError)
            if 0 < _delay(error) <= _LONGEST_DELAY:
                self._limits.pause(_delay(error))
            raise
        except Exception as error:
            self._connection = None  # the next run reads the key and the address again
            fatal = self._stop(halt, _describe(error))
        finally:
            self._limits.leave(call, completion, billed=billed)
        raise fatal

    def _should_give_up(self, state: tenacity.RetryCallState) -> bool:
        error = _failure(state)
        if isinstance(error, UnreachableError) and not self._has_connected:
            return state.attempt_number > min(self._retries, _RETRIES_TO_FIND_SERVER)
        return state.attempt_number > self._retries or _delay(error) > _LONGEST_DELAY

    def _back_off(self, state: tenacity.RetryCallState) -> float:
        ours = min(_FIRST_WAIT * 2.0 ** min(state.attempt_number - 1, 16), _LONGEST_WAIT)
        return max(_delay(_failure(state)), ours * _jitter.uniform(0.5, 1))

    def _tell_of_wait(self, state: tenacity.RetryCallState) -> None:
        error = _failure(state)
        notable = state.upcoming_sleep >= _NOTABLE_WAIT or isinstance(error, LostError)
        level = logging.WARNING if notable else logging.INFO
        _log.log(level, "%s: %s. Trying again in %.1f s.", self.model, _describe(error), state.upcoming_sleep)

    def _give_up(self, error: Exception, request: Request, halt: Halt) -> Completion:
        """A failed reply if the fault may be this prompt's, and otherwise the end of the run."""
        problem = _describe(error)
        if isinstance(error, UnreachableError):
            self._connection = None
            raise self._stop(halt, problem)
        if _delay(error) > _LONGEST_DELAY:
            raise self._stop(halt, f"{problem}. It asks for a wait of {_delay(error):,.0f} s: go on later")
        if isinstance(error, BusyError):
            raise self._stop(halt, f"{problem}. Go on later, or lower --concurrency or --rate-limit")
        refused = isinstance(error, BadRequestError)
        self._failing.add((request.messages, request.seed))  # a prompt's samples count once
        if len(self._failing) >= _FAILURES_IN_A_ROW:
            self._limits.wait_for_those_in_flight()  # failures come back sooner than replies do
        halt.check()
        if len(self._failing) >= _FAILURES_IN_A_ROW:
            cure = "Check the model's name and options" if refused else "Go on later, or raise --call-timeout"
            raise self._stop(halt, f"{_FAILURES_IN_A_ROW} prompts in a row failed: {problem}. {cure}")
        completion = Completion(status=Status.BAD_REQUEST if refused else Status.ERROR, detail=f"{problem}.")
        self._tell_once(completion)
        return completion

    def _tell_once(self, completion: Completion) -> None:
        if completion.status not in self._told:
            self._told.add(completion.status)
            _log.warning(
                "%s: %s Such replies are counted apart, as %s.",
                self.model,
                completion.detail,
                completion.status,
            )

    def _stop(self, halt: Halt, problem: str) -> ModelError:
        error = ModelError(f"{self.model}: {problem}.")
        if halt is self._halt:
            self._cancel(error)
        return error


def _failure(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _delay(error: BaseException | None) -> float:
    return error.delay if isinstance(error, RetryableError) else 0.0


def _describe(error: BaseException | None) -> str:
    on_purpose = isinstance(error, ModelError | RetryableError | BadRequestError)
    return shorten(redact(str(error) if on_purpose else f"{type(error).__name__}: {error}"), 700).rstrip(".")


def _tidied(completion: Any) -> Completion:
    if not isinstance(completion, Completion):
        raise ModelError(f"The provider must return a Completion, got {type(completion).__name__}")
    empty = completion.status is Status.OK and not completion.text.strip()
    version = completion.model_version
    return dataclasses.replace(
        completion,
        text=redact(completion.text, answer=True),
        status=Status.EMPTY if empty else completion.status,
        detail=completion.detail and shorten(redact(completion.detail), 700),
        model_version=None if version is None else redact(str(version), answer=True),
        data=None,
    )


def _held_to_schema(completion: Completion, request: Request) -> Completion:
    if request.schema is None or completion.status is not Status.OK:
        return completion
    try:
        return dataclasses.replace(completion, data=parse(completion.text, request.schema))
    except InputError:
        raise
    except ValueError as error:
        return dataclasses.replace(completion, status=Status.MALFORMED, detail=str(error))
