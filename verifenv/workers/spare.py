"""A process that is started before its job is known, so that it imports while this one does."""

import importlib
import sys
import tempfile
from functools import partial
from multiprocessing.connection import Connection
from typing import IO

from verifenv.workers import HAS_PROCESSES
from verifenv.workers.child import Child, Serve

_spares: list[tuple[Child, IO[bytes]]] = []


def start_spare(module: str) -> None:
    """Start a fresh interpreter that imports a module, and then waits. It prints into a temporary file."""
    if HAS_PROCESSES:
        log = tempfile.TemporaryFile()  # noqa: SIM115
        _spares.append((Child(partial(_wait_for_job, module), log.fileno()), log))


def take_spare(serve: Serve) -> tuple[Child, IO[bytes]] | None:
    """Have a spare process run `serve`, and return it with the file that it prints into, if there is one."""
    try:
        child, log = _spares.pop()
    except IndexError:
        return None
    child.send(sys.path)
    child.send(serve)
    return child, log


def _wait_for_job(module: str, connection: Connection) -> None:
    importlib.import_module(module)
    sys.path[:] = connection.recv()
    serve = connection.recv()
    serve(connection)
