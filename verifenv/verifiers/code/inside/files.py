"""Keep the two scratch folders alike. Files cross as copies, so that no link leads into the other sandbox."""

import contextlib
import stat
from collections.abc import Iterator
from io import FileIO

# Bound now, since tests may patch `os`.
from os import chmod, getcwd, listdir, lstat, mkdir, readlink, rmdir, symlink, unlink, utime
from time import time_ns
from typing import Any, NamedTuple

_CLOCK_TICK = 20_000_000  # nanoseconds: a file can change again this soon, and keep its times


class _Entry(NamedTuple):
    mode: int
    modified: int
    content: Any  # a file's bytes, or a link's target


class Files:
    """Watches the scratch folder. Paths are relative to it.

    Attributes:
        root: The folder.
    """

    def __init__(self) -> None:
        self.root = getcwd()
        self._last: dict[str, _Entry] = {}
        self._settled: dict[str, int] = {}  # when each was last changed, if that was long enough ago

    def changes(self) -> tuple[tuple[str, Any], ...]:
        """Return each path that has changed with its entry, which is None if it has gone."""
        before = self._last
        now = dict(self._scan(""))
        self._last = now
        gone = [(path, None) for path in reversed(before) if path not in now]
        return (*gone, *((path, tuple(entry)) for path, entry in now.items() if entry != before.get(path)))

    def adopt(self, changes: tuple[tuple[str, Any], ...]) -> None:
        """Make the other process's changes here."""
        for path, entry in changes:
            if not {"", ".", ".."}.isdisjoint(path.split("/")):
                raise ValueError("The path leaves the folder.")
            with contextlib.suppress(OSError):
                self._write(f"{self.root}/{path}", entry and _Entry(*entry))
        for path, entry in reversed(changes):  # last, since a folder may be closed
            if entry and not stat.S_ISLNK(entry[0]):
                with contextlib.suppress(OSError):
                    chmod(f"{self.root}/{path}", stat.S_IMODE(entry[0]))
        if changes:
            self._last = dict(self._scan(""))

    def _scan(self, folder: str) -> Iterator[tuple[str, _Entry]]:
        """Yield all that a folder holds, each folder before its own content."""
        try:
            names = listdir(f"{self.root}/{folder}")
        except OSError:
            yield from ((path, entry) for path, entry in self._last.items() if path.startswith(folder))
            return
        for path in (folder + name for name in sorted(names)):
            entry = self._read(path)
            if entry:
                yield path, entry
            if entry and stat.S_ISDIR(entry.mode):
                yield from self._scan(f"{path}/")

    def _read(self, path: str) -> _Entry | None:
        full = f"{self.root}/{path}"
        last = self._last.get(path)
        try:
            status = lstat(full)
        except OSError:
            return last
        if stat.S_ISDIR(status.st_mode):
            return _Entry(status.st_mode, 0, None)
        if stat.S_ISLNK(status.st_mode):
            return _Entry(status.st_mode, 0, readlink(full))
        if not stat.S_ISREG(status.st_mode):
            return None
        if last and self._settled.get(path) == status.st_ctime_ns:
            return last
        if time_ns() - status.st_ctime_ns > _CLOCK_TICK:
            self._settled[path] = status.st_ctime_ns
        content = last.content if last else b""
        with contextlib.suppress(OSError), FileIO(full) as file:
            content = file.readall()
        return _Entry(status.st_mode, status.st_mtime_ns, content)

    def _write(self, full: str, entry: _Entry | None) -> None:
        try:
            kind = stat.S_IFMT(lstat(full).st_mode)
        except OSError:
            kind = None
        if kind and (entry is None or kind == stat.S_IFLNK or kind != stat.S_IFMT(entry.mode)):
            (rmdir if kind == stat.S_IFDIR else unlink)(full)
        elif kind:
            chmod(full, stat.S_IRWXU)
        if entry is None:
            return
        if stat.S_ISDIR(entry.mode):
            mkdir(full)
        elif not stat.S_ISLNK(entry.mode):
            with FileIO(full, "w") as file:  # in place, since the other side may have it open
                file.write(entry.content)
            utime(full, ns=(entry.modified, entry.modified))
        elif self._stays_inside(entry.content):
            symlink(entry.content, full)

    def _stays_inside(self, target: str) -> bool:
        return ".." not in target.split("/") and (target[:1] != "/" or target.startswith(f"{self.root}/"))
