"""Start the workers, open the port, and on a signal finish what was accepted."""

import asyncio
import contextlib
import re
import signal
import socket
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware

from verifenv.core import InputError
from verifenv.core.threads import map_on_threads
from verifenv.receipts.writer import numbered
from verifenv.serve.app import App
from verifenv.serve.backlog import Backlog
from verifenv.serve.openapi import Limits
from verifenv.serve.openrlhf import OpenRlhf
from verifenv.serve.oversight import Oversight
from verifenv.serve.port import open_port
from verifenv.serve.scorers import make_scorers
from verifenv.verifiers.checker import Checker, as_task
from verifenv.verifiers.registry import built_in
from verifenv.workers import HAS_PROCESSES

TOKEN_VARIABLE = "VERIFENV_TOKEN"

_SECONDS_TO_LINGER = 5.0  # at the end, for clients that are slow to send or to read
_SECONDS_TO_KEEP_ALIVE = 600  # longer than clients keep theirs, so that none is closed as a request is sent
_OPEN_FILES = 2**16
_POLL = 0.1  # seconds


class Monitoring(NamedTuple):
    """What `--hidden` asks for.

    Args:
        hidden: The verifier that is trusted more.
        tolerance: The gap that raises no alarm.
        receipts: The file for the checked answers, numbered if the name is taken.
    """

    hidden: Checker
    tolerance: float
    receipts: Path


class Address(NamedTuple):
    """Where a server listens, and the token that it asks for, if any."""

    host: str
    port: int
    token: str | None


@contextlib.contextmanager
def serving(
    checker: Checker, address: Address, workers: int, limits: Limits, monitoring: Monitoring | None
) -> Iterator[tuple[dict[str, Any], Callable[[], None]]]:
    """Get ready. Yield a document that says where it is, and a function that serves until a signal."""
    if address.token is not None and not re.fullmatch(r"[!-~]+", address.token):
        raise InputError("The token must be ASCII, with no spaces, and not empty.")
    with contextlib.ExitStack() as stack:
        port = stack.enter_context(open_port(address.host, address.port))
        if not port.is_local and address.token is None:
            raise InputError(
                f"Others can reach {address.host}, so it needs a token. Set {TOKEN_VARIABLE} or --token."
            )
        _require_tools(checker)
        scorers = [stack.enter_context(contextlib.closing(one)) for one in make_scorers(checker, workers)]
        map_on_threads(lambda scorer: scorer.start(), scorers, len(scorers))

        hidden = receipts = on_paid = None
        if monitoring is not None:
            hidden = monitoring.hidden
            _require_tools(hidden)
            receipts = next(path for path in numbered(monitoring.receipts) if not path.exists())
            oversight = Oversight(checker, hidden, monitoring.tolerance, receipts)
            stack.callback(oversight.close)
            oversight.start()
            on_paid = oversight.add

        _allow_many_connections()
        backlog = Backlog(scorers, limits.waiting)
        app = App(checker, OpenRlhf(checker, hidden), backlog, limits, address.token, on_paid)
        server = _Server(app, backlog, port.hosts)
        # From now on, and not only while uvicorn runs. It also raises a signal again once it has stopped.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        document = {
            "url": port.url,
            "local": port.is_local,
            "verifier": checker.name,
            "workers": len(scorers),
            "hidden": None if hidden is None else hidden.name,
            "receipts": None if receipts is None else str(receipts),
        }
        yield document, lambda: server.run([port.listener])


class _Server(uvicorn.Server):
    def __init__(self, app: App, backlog: Backlog, hosts: list[str]) -> None:
        config = uvicorn.Config(
            TrustedHostMiddleware(app, hosts),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_SECONDS_TO_KEEP_ALIVE,
        )
        super().__init__(config)
        self._app = app
        self._backlog = backlog
        self._has_cut_work_short = False

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        tasks = [asyncio.create_task(self._backlog.work()), asyncio.create_task(self._end_lingering())]
        await super().serve(sockets)
        for task in tasks:
            task.cancel()
        if self._app.accepted or self._has_cut_work_short:  # by a second Ctrl-C
            raise KeyboardInterrupt

    async def _end_lingering(self) -> None:
        """Stop waiting for clients once the work is done: uvicorn would wait for ever for a stalled one."""
        idle = 0.0
        while idle < _SECONDS_TO_LINGER and not self.force_exit:
            await asyncio.sleep(_POLL)
            idle = idle + _POLL if self.should_exit and not self._app.accepted else 0.0
        self._has_cut_work_short = self._app.accepted > 0
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _require_tools(checker: Checker) -> None:
    """Refuse a built-in verifier that lacks its sandbox or its Lean, and so would pay nothing at all."""
    entry = built_in(checker.source)
    if entry is None or not entry.tools or isinstance(entry.cases, str) or not entry.cases:
        return
    case = entry.cases[0]
    result = checker(case.answer, as_task(case.reference))
    if result.reason == "missing_verifier":
        raise InputError(f"{checker.name} cannot run here. {result.detail}")


def _allow_many_connections() -> None:
    """OpenRLHF opens a connection for each rollout, and a process may usually hold only 1,024."""
    if HAS_PROCESSES:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        with contextlib.suppress(ValueError, OSError):  # macOS has a lower limit that it does not state
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
