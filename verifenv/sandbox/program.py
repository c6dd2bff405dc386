"""What a worker runs, within which limits, and what comes of it."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from verifenv.core import VerifenvError

WAY_OUT = "Where there can be none, unsandboxed=True (--unsandboxed) runs answers with all your rights."
INSTALL = "Install bubblewrap and libseccomp: apt install bubblewrap libseccomp2."

_found: dict[str, str] = {}  # by PATH: a search for each check would take a twentieth of its time


class UnavailableError(VerifenvError):
    """No worker can be started. The message names the cause and the cure."""


class Program(NamedTuple):
    """`script` has `main(request: bytes)`, called for each job, and may have `prepare(*arguments)`.

    It can import the standard library, `packages` and, relatively, the files beside it.
    """

    script: Path
    bubblewrap: str | None  # None: unsandboxed
    arguments: tuple[str, ...] = ()
    readable: tuple[Path, ...] = ()
    packages: tuple[Path, ...] = ()


class Limits(NamedTuple):
    seconds: float
    memory: int  # bytes, of all processes together
    output: int  # bytes, of each stream and file
    cap_addresses: bool = True  # False for a runtime that reserves far more than it uses


class Outcome(NamedTuple):
    status: int  # the exit code, or minus the signal
    exceeded: str | None  # "time", "memory", "processes" or "output"
    output: bytes  # standard output
    report: bytes  # what the job wrote to descriptor 3


def find_bubblewrap(unsandboxed: bool) -> str | None:
    if not hasattr(os, "fork"):
        raise UnavailableError("Programs and proofs need Linux. On Windows, use WSL 2.")
    if unsandboxed:
        return None
    if (path := os.environ.get("PATH", "")) in _found:
        return _found[path]
    if found := shutil.which("bwrap"):
        return _found.setdefault(path, found)
    cure = INSTALL if sys.platform == "linux" else "It needs Linux, such as a virtual machine."
    raise UnavailableError(f"There is no sandbox: bwrap is not on PATH. {cure} {WAY_OUT}")
