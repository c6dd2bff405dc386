"""Where verifenv keeps what it builds for a sandbox."""

import os
from pathlib import Path

from verifenv.sandbox.program import UnavailableError


def cache_folder(what: str) -> Path:
    """Return verifenv's folder in the user's cache. `what` is to be built there, and is named in an error."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "verifenv").resolve()
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except (OSError, RuntimeError):
        pass
    raise UnavailableError(f"{what} has nowhere to be built. Set XDG_CACHE_HOME to a writable folder.")
