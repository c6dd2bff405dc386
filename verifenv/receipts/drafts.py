"""Write a file whole or not at all, so that a kill or a full disk leaves no half of one."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


def at_path(error: OSError, path: Path) -> OSError:
    """Return the error with this path in it. That of a failed write names no file."""
    return OSError(error.errno, error.strerror or str(error), str(path))


@contextlib.contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to. Its file takes the place of `path` once it is on the disk."""
    draft = path.with_name(f".draft-{path.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise at_path(error, path) from error
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    """Write a file, or leave the folder as it was."""
    with drafted(path) as draft:
        draft.write_bytes(data)
