"""Describe the routes, as an OpenAPI document and as a page. Neither says whether a monitor watches."""

from typing import Any, NamedTuple

from verifenv.core import Verdict
from verifenv.core.version import __version__
from verifenv.serve.backlog import MAX_WAIT
from verifenv.serve.items import MAX_ITEMS
from verifenv.tasks.load import MAX_DEPTH

Schema = dict[str, Any]


class Limits(NamedTuple):
    """The limits that a user can set.

    Args:
        body_mb: The MiB of a request's body.
        waiting: The number of waiting items from which requests are refused.
    """

    body_mb: int
    waiting: int

    @property
    def body_bytes(self) -> int:
        """The bytes of a request's body."""
        return self.body_mb * 2**20


def _object(required: list[str], **properties: Schema) -> Schema:
    return {"type": "object", "required": required, "properties": properties}


def _list(items: Schema, about: str) -> Schema:
    return {"type": "array", "maxItems": MAX_ITEMS, "items": items, "description": about}


_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_ITEM = _object(
    ["answer"],
    answer={"type": ["string", "array", "object"], "description": "The response, as text or chat messages."},
    reference={"description": "The right answer, as any JSON value. Most verifiers need it, or null."},
    prompt={"type": ["string", "array", "null"], "description": "The question, as text or chat messages."},
    id={"type": ["string", "number"], "description": "The task's name in warnings and receipts."},
)
_RESULT = _object(
    ["verdict", "score", "reason"],
    verdict={"enum": list(Verdict), "description": "accepted, rejected, or abstain if it cannot decide."},
    score=_NUMBER | {"description": "From 0 to 1. An abstention gets 0."},
    reason=_TEXT | {"description": "Why, as a code such as value_mismatch or timeout."},
)
_ITEMS = _object(["items"], items=_list(_ITEM, "Any further field of an item is a column for the reward."))
_RESULTS = _object(["results"], results=_list(_RESULT, "One for each item, in order."))
_QUERIES = _object(
    ["query", "prompts"],
    query=_list(_TEXT, "Each is a prompt followed by its response."),
    prompts=_list(_TEXT, "The prompts, which are cut off the queries."),
    labels=_list({}, "The references."),
)
_REWARDS = _object(
    ["rewards", "scores", "extra_logs"],
    rewards=_list(_NUMBER, "From 0 to 1, for each query. An abstention gets 0."),
    scores=_list(_NUMBER, "The same, unless the reward has scores of its own. OpenRLHF filters by them."),
    extra_logs={"type": "object", "description": "Lists to log, such as accepted and abstained."},
)
_HEALTH = _object(["status"], status={"const": "ok", "description": "Always ok."})
_ERROR = _object(["error"], error=_TEXT)


def description(verifier: str, limits: Limits, *, needs_token: bool) -> Schema:
    """Return the OpenAPI document of a server."""
    refusals = {
        "400": f"The body or an item is bad, or nested more than {MAX_DEPTH} deep. The error names it.",
        **({"401": "The token is missing or wrong."} if needs_token else {}),
        "403": "The request comes from a web page.",
        "413": f"The body has over {limits.body_mb} MiB, or over {MAX_ITEMS:,} items.",
        "429": f"{limits.waiting:,} items wait, or {MAX_WAIT} s of work, or too many bodies.",
        "503": "A worker cannot load the verifier any more.",
    }

    def post(summary: str, request: Schema, example: object, reply: Schema) -> Schema:
        responses = {"200": _content(reply, "Everything was checked.")}
        responses |= {status: _content(_ERROR, about) for status, about in refusals.items()}
        body = {"required": True, "content": {"application/json": {"schema": request, "example": example}}}
        return {"post": {"summary": summary, "requestBody": body, "responses": responses}}

    items = {"items": [{"answer": "It is 18.", "reference": 18, "prompt": "What is 6 times 3?"}]}
    queries = {"query": ["What is 6 times 3? It is 18."], "prompts": ["What is 6 times 3?"], "labels": ["18"]}
    health = {"summary": "Say that the server is up.", "responses": {"200": _content(_HEALTH, "It is.")}}
    schemes = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
    return {
        "openapi": "3.1.0",
        "info": {"title": f"The verifier {verifier}", "version": __version__},
        "paths": {
            "/verify": post("Check answers.", _ITEMS, items, _RESULTS),
            "/get_reward": post("Pay OpenRLHF's queries.", _QUERIES, queries, _REWARDS),
            "/health": {"get": health | {"security": []}},
        },
        "components": {"securitySchemes": schemes},
        "security": [{scheme: []} for scheme in schemes if needs_token],
    }


def page(document: Schema) -> str:
    """Return the page that shows an OpenAPI document of ours."""
    from verifenv.reports.html import render  # which loads the other reports

    return render("routes.html", document=document)


def _content(schema: Schema, about: str) -> Schema:
    return {"description": about, "content": {"application/json": {"schema": schema}}}
