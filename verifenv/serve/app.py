"""Answer requests. This is bare ASGI, since a framework's request and response cost more than most checks."""

import asyncio
import base64
import hmac
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from starlette.types import Receive, Scope, Send

from verifenv.core import InputError, Result
from verifenv.serve.backlog import Backlog, ScorerError
from verifenv.serve.body import SECONDS_TO_SEND, Body, HungUpError, too_large
from verifenv.serve.items import Item, TooLargeError, parsed_body, read_items
from verifenv.serve.openapi import Limits, description, page
from verifenv.serve.openrlhf import NO_RESPONSE, OpenRlhf
from verifenv.verifiers.checker import Checker

_BODIES_HELD = 4  # of the largest size, at most
_SECONDS_UNWATCHED = 1.0  # Most requests are answered sooner, and watching for a hang-up has a cost.
_JSON = b"application/json"
_SENT_BY_FORMS = (b"text/plain", b"multipart/")  # the types in which a web page's form can send JSON
_METHODS = {"/verify": "POST", "/get_reward": "POST"} | dict.fromkeys(
    ("/health", "/openapi.json", "/docs", "/"), "GET"
)

Headers = Mapping[bytes, bytes]


class _Reply(NamedTuple):
    status: int
    body: bytes
    content_type: bytes = _JSON
    headers: Sequence[tuple[bytes, bytes]] = ()


class _Finding(msgspec.Struct, gc=False):
    verdict: str
    score: float
    reason: str


class App:
    """The ASGI application. It is given no hidden result, so no reply can hold one.

    Args:
        checker: The verifier that pays.
        openrlhf: The protocol of /get_reward.
        backlog: What checks the items.
        limits: Those that the user chose.
        token: What a request must show, if anything.
        on_paid: Is told each request's items and results.
    """

    def __init__(
        self,
        checker: Checker,
        openrlhf: OpenRlhf,
        backlog: Backlog,
        limits: Limits,
        token: str | None,
        on_paid: Callable[[Sequence[Item], Sequence[Result]], None] | None,
    ) -> None:
        self.accepted = 0  # requests whose items are being checked
        self._checker = checker
        self._openrlhf = openrlhf
        self._backlog = backlog
        self._limits = limits
        self._token = None if token is None else token.encode()
        self._on_paid = on_paid
        self._description = description(checker.name, limits, needs_token=token is not None)
        self._bytes_held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request."""
        body = Body(receive)
        try:
            reply = await self._answer(scope, body)
        except (HungUpError, asyncio.CancelledError):  # Its work was dropped, or the server waits no longer.
            reply = _refusal(503, "The request was given up.")
            body.is_read = True
        except TooLargeError as error:
            reply = _refusal(413, str(error))
        except InputError as error:
            reply = _refusal(400, str(error))
        except TimeoutError:
            reply = _refusal(408, f"The body took over {SECONDS_TO_SEND} s.", (b"connection", b"close"))
        except ScorerError as error:
            reply = _refusal(503, str(error), (b"retry-after", b"1"))
        headers = [(b"content-type", reply.content_type), (b"content-length", b"%d" % len(reply.body))]
        await send(
            {"type": "http.response.start", "status": reply.status, "headers": [*headers, *reply.headers]}
        )
        is_early = reply.status != 200 and not body.is_read
        await send({"type": "http.response.body", "body": reply.body, "more_body": is_early})
        if is_early:
            await body.discard()
            await send({"type": "http.response.body"})

    async def _answer(self, scope: Scope, body: Body) -> _Reply:
        path, headers = scope["path"], dict(scope["headers"])
        if self._token is not None and path != "/health" and not _shows(headers, self._token):
            message = "Send the token as Authorization: Bearer TOKEN, or as the password in the URL."
            return _refusal(401, message, (b"www-authenticate", b'Basic realm="verifenv"'))
        method = _METHODS.get(path)
        if method is None:
            return _refusal(404, "There is no such route. See /docs.")
        if scope["method"] != method:
            return _refusal(405, f"{path} takes {method}.", (b"allow", method.encode()))
        if method == "GET":
            return await self._get(path)
        # Any web page can make a browser post to this machine. The browser then names the page's origin.
        if b"origin" in headers:
            return _refusal(403, "A web page may not have answers checked. Send no Origin header.")
        if headers.get(b"content-type", _JSON).lower().startswith(_SENT_BY_FORMS):
            return _refusal(415, "Send the body with Content-Type: application/json.")
        return await self._post(path, headers, body)

    async def _get(self, path: str) -> _Reply:
        if path == "/health":
            return _Reply(200, b'{"status":"ok"}')
        if path == "/openapi.json":
            return _Reply(200, json.dumps(self._description).encode())
        html = await asyncio.to_thread(page, self._description)
        return _Reply(200, html.encode(), b"text/html; charset=utf-8")

    async def _post(self, path: str, headers: Headers, body: Body) -> _Reply:
        most = self._limits.body_bytes
        size = int(headers.get(b"content-length", 0))
        if size > most:
            raise too_large(most)
        if self._backlog.is_full() or self._bytes_held >= _BODIES_HELD * most:
            return _refusal(429, "Too much work is waiting. Try again shortly.", (b"retry-after", b"1"))
        self._bytes_held += size
        try:
            document = parsed_body(await body.read(most))
            # A body in chunks does not say beforehand how long it is.
            self._bytes_held += body.size - size
            size = body.size
            respond = self._verify if path == "/verify" else self._get_reward
            return _Reply(200, msgspec.json.encode(await respond(document, body.receive)))
        finally:
            self._bytes_held -= size

    async def _verify(self, document: dict[str, Any], receive: Receive) -> object:
        results = await self._check(read_items(document, self._checker), "items", receive)
        return {"results": [_Finding(result.verdict, result.score, result.reason) for result in results]}

    async def _get_reward(self, document: dict[str, Any], receive: Receive) -> object:
        items = self._openrlhf.read(document)
        checked = iter(await self._check([item for item in items if item], "query", receive))
        return self._openrlhf.reply([next(checked) if item else NO_RESPONSE for item in items])

    async def _check(self, items: list[Item], key: str, receive: Receive) -> list[Result]:
        """Return the items' results. If the client hangs up, those that are not begun are dropped."""
        answered = self._backlog.add(items, key)
        timer = answered.get_loop().call_later(_SECONDS_UNWATCHED, self._watch_client, answered, receive)
        self.accepted += 1
        try:
            results = await answered
        finally:
            self.accepted -= 1
            timer.cancel()
        if self._on_paid is not None:
            self._on_paid(items, results)
        return results

    def _watch_client(self, answered: asyncio.Future[list[Result]], receive: Receive) -> None:
        hang_up = asyncio.ensure_future(receive())  # After the body, nothing else can come.
        hang_up.add_done_callback(lambda _: None if answered.done() else self._backlog.drop(answered))
        answered.add_done_callback(lambda _: hang_up.cancel())


def _shows(headers: Headers, token: bytes) -> bool:
    """Return whether a request has the token. OpenRLHF sets no header, but sends its URL's password."""
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return False
    return scheme.lower() in (b"basic", b"bearer") and hmac.compare_digest(given.strip(), token)


def _refusal(status: int, message: str, *headers: tuple[bytes, bytes]) -> _Reply:
    return _Reply(status, json.dumps({"error": message}).encode(), _JSON, headers)
