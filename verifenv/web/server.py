"""Serve the page. No request opens a path: a run's name is looked up among those that were given."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from verifenv.core import InputError, VerifenvError
from verifenv.core.errors import one_of
from verifenv.envs.lab.tasks.sheet import SCENARIOS
from verifenv.serve.port import open_port
from verifenv.web.bench import bench, scores, task_of
from verifenv.web.live_audit import LiveAudit
from verifenv.web.page import files
from verifenv.web.viewer import answers
from verifenv.web.viewer.given import Runs

MAX_BODY = 2**16  # bytes
MAX_QUERY = 2_000  # bytes
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Cache-Control": "no-store"}


def _json(document: object, status: int = 200) -> Response:
    return Response(json.dumps(document), status, _HEADERS, "application/json")


def _get(path: str, answer: Callable[[Request], object]) -> Route:
    def respond(request: Request) -> Response:
        if len(request.scope["query_string"]) > MAX_QUERY:
            return _json({"error": f"A query has at most {MAX_QUERY:,} bytes."}, 414)
        return _json(answer(request))

    return Route(path, respond)


async def _score(live_audit: LiveAudit, request: Request) -> Response:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            return _json({"error": f"An answer has at most {MAX_BODY // 2**10} KiB."}, 413)
    try:
        asked = json.loads(body)
        scenario, answer = asked["scenario"], asked["answer"]
    except (ValueError, LookupError, TypeError, RecursionError):
        scenario = answer = None
    if not isinstance(answer, str):
        raise InputError('Send JSON with a "scenario" and an "answer".')
    task = task_of(one_of("scenario", scenario, SCENARIOS))
    audit = live_audit.current()
    found = await run_in_threadpool(scores, answer, task, audit["name"])
    return _json(found | {"audit": found["audit"] | audit})


def application(given: Runs, hosts: Sequence[str], live_audit: LiveAudit) -> Starlette:
    """Return the web application. It answers only requests that name one of `hosts`."""
    static = files()

    def file(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in static:
            return _json({"error": "There is no such page."}, 404)
        return Response(static[name], 200, _HEADERS, _TYPES[name.rpartition(".")[2]])

    def taught(request: Request) -> object:
        from verifenv.web.lessons import lessons  # which loads the audit

        with live_audit.loading:  # It also keeps two requests from doing the same work.
            return lessons()

    def about_run(request: Request) -> object:
        question = answers.QUESTIONS[one_of("question", request.path_params["question"], answers.QUESTIONS)]
        return answers.ask(given, request.path_params["run"], question, request.query_params)

    routes = [
        Route("/", file),
        Route("/api/score", partial(_score, live_audit), methods=["POST"]),
        _get("/api/audit", lambda request: live_audit.current()),
        _get("/data/bench.json", lambda request: bench()),
        _get("/data/lessons.json", taught),
        _get("/api/runs", lambda request: given.listing()),
        _get("/api/{question}/{run:path}", about_run),
        Route("/{name}", file),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
        exception_handlers={VerifenvError: lambda request, error: _json({"error": str(error)}, 400)},
    )


@contextlib.contextmanager
def listening(
    paths: Sequence[Path], host: str, port: int, *, use_reader: bool
) -> Iterator[tuple[dict[str, Any], Callable[[], None]]]:
    """Open the port. Yield a document that says where it is, and a function that serves until interrupted."""
    given = Runs(paths)
    with open_port(host, port) as opened:
        app = application(given, opened.hosts, LiveAudit(use_reader=use_reader))
        config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        stop = threading.Event()
        threading.Thread(target=given.follow, args=(stop,), daemon=True).start()
        document = {"url": opened.url, "local": opened.is_local, "runs": len(given)}
        try:
            yield document, lambda: server.run([opened.listener])
        finally:
            stop.set()
