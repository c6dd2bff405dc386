"""Choose what a separate verifier is given of the agent's machine."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from verifenv.envs.workspace.judge import is_runner, is_system

_KERNEL_AND_HARNESS = re.compile(r"/(?:proc|sys|dev|run|tests|logs)(?:/|$)")
# These hold too much of the system to be taken whole.
_TOO_WIDE = re.compile(r"/|/(?:etc|var|usr|home|opt|root)|/(?:usr|var)/(?:local|share|lib|cache|log)")


def artifacts_for(workdir: str, files: Iterable[str], folders: Iterable[str]) -> list[str]:
    """Return the paths that hold the agent's work.

    An honest agent may write more files than it is asked for, so whole folders are taken where that is safe.

    Args:
        workdir: Where the agent starts.
        files: What it is to write, or may change.
        folders: The folders that its instruction names.

    >>> artifacts_for("/app", ["/app/a.txt", "/tmp/out/b.txt", "/etc/c.conf", "/usr/bin/python3"], [])
    ['/app', '/etc/c.conf', '/tmp/out']
    """
    chosen = {PurePosixPath(folder) for folder in (workdir, *folders) if _is_takeable(PurePosixPath(folder))}
    for file in map(PurePosixPath, files):
        if _is_takeable(file.parent):
            chosen.add(file.parent)
        elif not (_KERNEL_AND_HARNESS.match(str(file)) or _TOO_WIDE.fullmatch(str(file)) or is_runner(file)):
            chosen.add(file)
    return sorted(str(path) for path in chosen if chosen.isdisjoint(path.parents))


def _is_takeable(folder: PurePosixPath) -> bool:
    path = str(folder)
    return not (_KERNEL_AND_HARNESS.match(path) or _TOO_WIDE.fullmatch(path) or is_system(f"{path}/"))
