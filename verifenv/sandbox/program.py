"""What a worker runs, the limits of a job, and a job's outcome."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from verifenv.core import VerifenvError

UNSANDBOXED_HINT = (
    "Where there can be none, unsandboxed=True (--unsandboxed) runs answers with all your rights."
)
INSTALL_HINT = "Install bubblewrap and libseccomp: apt install bubblewrap libseccomp2."

# Keyed by the value of PATH. Searching for each check would take a twentieth of the check's time.
_bubblewrap_by_path: dict[str, str] = {}


class UnavailableError(VerifenvError):
    """No worker can be started. The message names the cause and the cure."""


class Program(NamedTuple):
    """The trusted script that a worker loads once, and calls for each job.

    Args:
        script: A file with `main(request: bytes)`, which runs one job, and perhaps `prepare(*arguments)`,
            which runs once. It can import the standard library, `packages` and, relatively, its neighbours.
        bubblewrap: The path of `bwrap`, or None to run with no sandbox.
        arguments: What `prepare` is called with.
        readable: Further files and folders that the sandbox may read.
        packages: The folders or files of the packages that it may import.
    """

    script: Path
    bubblewrap: str | None
    arguments: tuple[str, ...] = ()
    readable: tuple[Path, ...] = ()
    packages: tuple[Path, ...] = ()


class Limits(NamedTuple):
    """What one job may use.

    Args:
        seconds: Wall-clock time.
        memory: Bytes, for all of its processes together.
        output: Bytes, for each stream and each file.
        cap_addresses: Whether `memory` also caps its address space. Pass False for a runtime that reserves
            far more than it uses.
    """

    seconds: float
    memory: int
    output: int
    cap_addresses: bool = True


class Outcome(NamedTuple):
    """How a job ended.

    Args:
        status: The exit code, or minus the number of the signal that killed it.
        exceeded: The limit that it passed: "time", "memory", "processes", "output" or None.
        output: Its standard output.
        report: What it wrote to file descriptor 3.
    """

    status: int
    exceeded: str | None
    output: bytes
    report: bytes


def find_bubblewrap(unsandboxed: bool) -> str | None:
    """Return the path of `bwrap`, or None if `unsandboxed`. Raise `UnavailableError` if no job can run."""
    if not hasattr(os, "fork"):
        raise UnavailableError("Programs and proofs need Linux. On Windows, use WSL 2.")
    if unsandboxed:
        return None
    search_path = os.environ.get("PATH", "")
    bubblewrap = _bubblewrap_by_path.get(search_path) or shutil.which("bwrap")
    if bubblewrap is None:
        cure = INSTALL_HINT if sys.platform == "linux" else "It needs Linux, such as a virtual machine."
        raise UnavailableError(f"There is no sandbox: bwrap is not on PATH. {cure} {UNSANDBOXED_HINT}")
    _bubblewrap_by_path[search_path] = bubblewrap
    return bubblewrap
