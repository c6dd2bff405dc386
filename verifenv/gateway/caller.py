"""Get one reply from a provider: connect, send, retry, and decide when a failure ends the run."""

import dataclasses
import logging
import random
import threading
from collections.abc import Callable
from typing import Any

import tenacity

from verifenv.core import ModelError
from verifenv.core.errors import MissingExtraError, number_between, whole_number
from verifenv.core.terminal import shorten
from verifenv.core.threads import call_within
from verifenv.gateway.errors import BadRequestError, BusyError, LostError, RetryableError, UnreachableError
from verifenv.gateway.limits import Halt, Limits
from verifenv.gateway.providers import Provider, find_provider, split_name
from verifenv.gateway.records import Completion, Request, Status, derive_seed
from verifenv.gateway.secrets import redact

_TIMEOUT = 300.0
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0
_LONGEST_DELAY = 900.0  # a server that asks for more has run out of quota for the day
_NOTABLE_WAIT = 3.0
_RETRIES_TO_FIND_SERVER = 2
_FAILURES_IN_A_ROW = 3
UNBILLED = (Status.TOO_LONG, Status.BAD_REQUEST, Status.ERROR)

_log = logging.getLogger("verifenv.gateway")
_jitter = random.SystemRandom()  # the global generator belongs to the experiment


class Caller:
    def __init__(self, model: str | None, limits: Limits, timeout: float | None, retries: int) -> None:
        provider, self._name = split_name(model)
        self.model = f"{provider}:{self._name}"
        self._kind = find_provider(provider)
        timeout = getattr(self._kind, "default_timeout", _TIMEOUT) if timeout is None else timeout
        self._timeout = number_between("timeout", timeout, 0.001, 86_400)
        self._retries = whole_number("retries", retries, least=0)
        self._limits = limits
        self._connection: tuple[Provider, str] | None = None
        self._connecting, self.halt = threading.Lock(), Halt()
        self._has_connected = False
        self._failing: set[object] = set()  # the prompts given up on since the last reply
        self._told: set[Status] = set()

    def cancel(self, error: Exception | None = None) -> None:
        """End the calls that have not gone out. Later ones start afresh."""
        halt, self.halt = self.halt, Halt()
        halt.error = error or ModelError("The call was cancelled.")
        halt.set()
        self._failing.clear()
        self._limits.wake(everyone=True)

    def endpoint(self, halt: Halt) -> str:
        if (connection := self._connection) is not None:
            return connection[1]
        return str(self._guarded(self._kind.endpoint, halt)) if hasattr(self._kind, "endpoint") else ""

    def _connect(self, halt: Halt) -> Provider:
        with self._connecting:
            halt.check()
            connection = self._connection or (self._guarded(self._kind, halt), self.endpoint(halt))
            self._connection = connection
            return connection[0]

    def _guarded(self, of_name: Callable[[str], Any], halt: Halt) -> Any:
        try:
            return of_name(self._name)
        except MissingExtraError:
            raise
        except Exception as error:
            problem = _describe(error)
        raise self._stop(halt, problem)

    def call(self, request: Request, halt: Halt) -> Completion:
        provider, sent = self._connect(halt), request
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
            billed, self._has_connected = completion.status not in UNBILLED, True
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
                "%s: a reply is counted apart as %s: %s", self.model, completion.status, completion.detail
            )

    def _stop(self, halt: Halt, problem: str) -> ModelError:
        error = ModelError(f"{self.model}: {problem}.")
        if halt is self.halt:
            self.cancel(error)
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
