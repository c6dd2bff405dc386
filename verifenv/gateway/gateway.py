"""One model behind limits, retries and a cache."""

import dataclasses
import os
import threading
from collections.abc import Iterable
from functools import partial
from weakref import WeakValueDictionary

from verifenv.core import InputError, ModelError
from verifenv.core.threads import map_on_threads
from verifenv.gateway.cache import NOT_KEPT, Cache, is_mistaken, request_key
from verifenv.gateway.caller import Caller
from verifenv.gateway.limits import Cancellation, Limits, Usage
from verifenv.gateway.records import Completion, Request, Status
from verifenv.gateway.schema import parse


class Gateway:
    """Sends requests to one language model, within limits, with retries and an optional cache.

    Threads may share a gateway. It reads no key and opens no connection until a request needs one.

    Keys come from the environment only. Errors and logs blank the value of every variable whose name ends in
    KEY, TOKEN, SECRET or PASSWORD. Replies blank those values that look like a key, so none reaches a cache
    or a receipt. Redirects are not followed, and an address may hold no password or query. Every reply is
    checked against its schema here, since servers may ignore one. Thinking that a server returns separately
    is dropped, but `<think>` tags in the text stay.

    A reply is an answer only if the server's finish reason is known to mean that it is finished. A prompt
    that does not fit is `too_long`, also with Ollama, which would otherwise cut it and answer.

    The waits between retries double from 0.5 s to 30 s. A call goes out only if its worst case fits under the
    cap on tokens: one for each byte of the prompt, from 8,500 to 48,169 for each image by its size, and the
    whole output limit. A call whose cost is not reported is charged that. The first call with images goes
    alone, and if a server counts more than the worst case, later calls allow for it.

    `ModelError` is raised at once for a missing or bad key, a suspended account, an unknown model, a spent
    quota, a delay of over 15 minutes, a miss in replay, or a cap. It is also raised for a server that stays
    busy or out of reach after the retries, and after it refuses or fails three prompts in a row.

    A local model uses a GPU if torch finds one, though it is tested on CPUs alone. It samples by temperature
    alone, enforces a schema token by token, runs no code that comes with the model, and stops a reply at
    1,024 tokens by default. SmolVLM reads an image of up to 512 pixels as one tile, and reads a repeated
    image once.

    Args:
        model: "gemini:NAME", "openai:NAME", "local:NAME" or "PROVIDER:NAME" for an installed `Provider`.
            A bare name is one of Gemini's, and None is `DEFAULT_MODEL`.
        concurrency: The most calls in flight, up to 1,024. For a local model, that is the size of a batch.
        timeout: Seconds for one call: by default 300, or 3,600 for a local model.
        retries: Further tries after a time-out, a rate limit or a server's fault.
        rate_limit: The most calls a minute. They are evenly spaced.
        max_calls: A hard cap on calls sent, retries included.
        max_total_tokens: A hard cap on input and output tokens. Requests then need `max_output_tokens`.
        cache: A folder in which to keep replies, so that an equal request is not paid for twice.
        replay_only: Answer from the cache alone, and stop at a request that is not in it.

    Attributes:
        model: The model's full name, as "provider:name".

    Example:
        >>> gateway = Gateway("openai:my-model", max_calls=50)
        >>> gateway.model, gateway.usage.calls
        ('openai:my-model', 0)
        >>> gateway.complete("Name a prime.").text  # doctest: +SKIP
        '7'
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
            problem = f"there is no folder {self._cache.folder}" if self._cache else "none is given"
            raise InputError(f"replay_only needs the cache of an earlier run (--cache), but {problem}.")
        self._replay_only = replay_only
        self._locks_by_key: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def __repr__(self) -> str:
        return f"Gateway({self.model!r})"

    @property
    def usage(self) -> Usage:
        """The calls and tokens that this gateway has spent so far."""
        return self._limits.usage

    @property
    def concurrency(self) -> int:
        """The most calls that may be in flight at once."""
        return self._limits.concurrency

    def complete(self, request: Request | str) -> Completion:
        """Return the model's reply to one request.

        Args:
            request: A `Request`, or a prompt to send with the default settings.

        Returns:
            The reply. It holds an answer only if its `status` is `ok`.

        Raises:
            ModelError: If no request can succeed, as with a bad key, an unknown model or a reached cap.
        """
        return self.complete_all([request])[0]

    def complete_all(self, requests: Iterable[Request | str]) -> list[Completion]:
        """Return the model's replies to several requests, which are sent concurrently.

        Args:
            requests: Each a `Request` or a prompt.

        Returns:
            One reply for each request, in the same order.

        Raises:
            ModelError: As `complete` does. Requests that were still waiting are not sent.
        """
        if isinstance(requests, str) or not isinstance(requests, Iterable):
            raise InputError("complete_all takes a list of requests. For one, call complete.")
        checked = [request if isinstance(request, Request) else Request(request) for request in requests]
        complete_one = partial(self._complete, self._caller.cancellation)
        try:
            return map_on_threads(complete_one, checked, self.concurrency)
        except KeyboardInterrupt:
            self.cancel()
            raise

    def cancel(self) -> None:
        """Make the calls that are waiting to be sent raise `ModelError`. Later calls work as usual."""
        self._caller.cancel()

    def check_request(self, request: Request) -> None:
        """Check that the gateway could enforce its caps on a request. Nothing is sent.

        Args:
            request: A request with the settings that later ones will have.

        Raises:
            InputError: If the gateway has `max_total_tokens` and the request has no `max_output_tokens`.
        """
        self._limits.estimate(request)

    def _complete(self, cancellation: Cancellation, request: Request) -> Completion:
        if self._cache is None:
            completion = self._caller.call(request, cancellation)
        else:
            completion = self._complete_with_cache(self._cache, request, cancellation)
        return _checked_against_schema(completion, request)

    def _complete_with_cache(self, cache: Cache, request: Request, cancellation: Cancellation) -> Completion:
        key = request_key(self.model, request)
        endpoint = self._caller.endpoint(cancellation)
        # Equal requests take turns, so that only the first is paid for.
        with self._locks_by_key.setdefault(key, threading.Semaphore()):
            stored = cache.get(key, endpoint)
            if stored is None and self._replay_only:
                stored = cache.get_from_any_endpoint(key)
            if stored is not None and not is_mistaken(stored, request):
                self._limits.add_usage(cached=1)
                return stored
            if self._replay_only:
                raise ModelError(
                    f"The cache {cache.folder} has no reply of {self.model} to this request. Replay with "
                    "the same tasks, seed, options and server, or leave out replay_only (--replay-only)."
                )
            cache.require_writable(key)
            completion = self._caller.call(request, cancellation)
            if completion.status in NOT_KEPT:
                return completion
            if stored is not None:
                cache.discard(key, endpoint)
            return cache.put(key, endpoint, completion)


def _checked_against_schema(completion: Completion, request: Request) -> Completion:
    """Return the completion with its parsed `data`, or as malformed if it does not fit the schema."""
    if request.schema is None or completion.status is not Status.OK:
        return completion
    try:
        return dataclasses.replace(completion, data=parse(completion.text, request.schema))
    except InputError:
        raise
    except ValueError as error:
        return dataclasses.replace(completion, status=Status.MALFORMED, detail=str(error))
