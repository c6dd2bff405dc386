"""One model behind limits, retries and a cache."""

import dataclasses
import os
import threading
from collections.abc import Iterable
from functools import partial
from weakref import WeakValueDictionary

from verifenv.core import InputError, ModelError
from verifenv.core.threads import map_on_threads
from verifenv.gateway.cache import Cache, request_key
from verifenv.gateway.caller import UNBILLED, Caller
from verifenv.gateway.limits import Halt, Limits, Usage
from verifenv.gateway.records import Completion, Request, Status
from verifenv.gateway.schema import parse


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
        self._limits = Limits(concurrency, rate_limit, max_calls, max_total_tokens)
        self._caller = Caller(model, self._limits, timeout, retries)
        self.model = self._caller.model
        self._cache = None if cache is None else Cache(cache)
        if replay_only and not (self._cache and self._cache.folder.is_dir()):
            found = f"there is no folder {self._cache.folder}" if self._cache else "none is given"
            raise InputError(f"replay_only needs the cache of an earlier run (--cache), but {found}.")
        self._replay_only = replay_only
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
            return map_on_threads(
                partial(self._complete, self._caller.halt), checked, self._limits.concurrency
            )
        except KeyboardInterrupt:
            self._caller.cancel()
            raise

    def _complete(self, halt: Halt, request: Request) -> Completion:
        if self._cache is None:
            return _held_to_schema(self._caller.call(request, halt), request)
        key, endpoint = request_key(self.model, request), self._caller.endpoint(halt)
        with self._asking.setdefault(key, threading.Semaphore()):  # equal requests wait for one reply
            if (completion := self._from_cache(self._cache, key, endpoint)) is None:
                self._cache.prepare(key)
                completion = self._caller.call(request, halt)
                if completion.status not in UNBILLED:
                    completion = self._cache.put(key, endpoint, completion)
        return _held_to_schema(completion, request)

    def _from_cache(self, cache: Cache, key: str, endpoint: str) -> Completion | None:
        completion = cache.get(key, endpoint)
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


def _held_to_schema(completion: Completion, request: Request) -> Completion:
    if request.schema is None or completion.status is not Status.OK:
        return completion
    try:
        return dataclasses.replace(completion, data=parse(completion.text, request.schema))
    except InputError:
        raise
    except ValueError as error:
        return dataclasses.replace(completion, status=Status.MALFORMED, detail=str(error))
