"""Keep the solution's files from running beside the tests, and the tests' files from giving answers away."""

import stat
import sys
from collections.abc import Callable, Collection
from importlib.machinery import FileFinder
from json import dumps
from os import fsdecode
from os.path import basename, realpath, relpath
from typing import Any, NoReturn

from .files import Files
from .plain import PLAIN_TYPES

_STARTS_CODE = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_SAFE_TO_UNPICKLE = PLAIN_TYPES | {
    "_codecs.encode",
    *(f"numpy.{name}" for name in ("dtype", "scalar", "_reconstruct", "_frombuffer")),
}


class GuardedFiles(Files):
    """The scratch folder of the tests.

    A file that they write and read back, and never name to the solution, may hold an expected value.

    Args:
        withheld: The names of the files that do not cross. Their folders may be named at random.
        give_up: Ends the check, with a sentence on what cannot be done safely.
    """

    def __init__(self, withheld: Collection[str], give_up: Callable[[str], NoReturn]) -> None:
        super().__init__()
        self._withheld = withheld
        self._give_up = give_up
        self._given: set[str] = set()
        self._read_back: set[str] = set()
        self._has_received = False
        self._is_listening = False
        self._is_scanning = False
        sys.path_hooks.insert(0, self._finder)

    def listen(self) -> None:
        """Start to watch what the tests open, load and run."""
        if not self._is_listening:
            self._is_listening = True
            sys.addaudithook(self._audit)

    def suspects(self, said: Collection[str]) -> list[str]:
        """Return the files that may have given a value away. `said` is what the solution was told."""
        return [basename(path) for path in self._read_back if not self._is_named(path, "".join(said))]

    def changes(self) -> tuple[tuple[str, Any], ...]:
        self._is_scanning = True
        found = tuple(change for change in super().changes() if self._may_cross(*change))
        self._is_scanning = False
        self._given |= {path for path, entry in found if entry and stat.S_ISREG(entry[0]) and entry[2]}
        if found:
            self.listen()
        return found

    def adopt(self, changes: tuple[tuple[str, Any], ...]) -> None:
        if changes:
            self._has_received = True
            self.listen()
            self._is_scanning = True
            super().adopt(tuple(change for change in changes if self._may_cross(*change)))
            self._is_scanning = False

    def _may_cross(self, path: str, entry: Any) -> bool:
        may_lead_there = self._withheld and entry and stat.S_ISLNK(entry[0])
        return basename(path) not in self._withheld and not may_lead_there

    def _is_named(self, path: str, text: str) -> bool:
        """Return whether the text holds a file's name, or a string that ends in its stem or its folder."""
        *folders, name = path.split("/")
        endings = (name.partition(".")[0], *folders, ".", self.root)
        wholes = (f'{edge}{ending}{slash}"' for ending in endings for edge in '"/' for slash in ("", "/"))
        return dumps(name)[1:-1] in text or any(whole in text for whole in wholes if len(whole) > 2)

    def _finder(self, folder: str) -> FileFinder:
        """Find no module in the scratch folder, even if the tests put it on `sys.path`."""
        if not f"{realpath(folder)}/".startswith(f"{self.root}/"):
            raise ImportError
        return FileFinder(folder)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not self._is_scanning and not isinstance(arguments[0], int):
            path = relpath(realpath(fsdecode(arguments[0])), self.root)
            if path in self._given and "r" in (arguments[1] or "r"):
                self._read_back.add(path)
        elif event == "pickle.find_class":
            if f"{arguments[0].partition('.')[0]}.{arguments[1]}" not in _SAFE_TO_UNPICKLE:
                self._give_up("They unpickle more than plain data.")
        elif event in _STARTS_CODE and self._has_received:
            self._give_up("They start a process among the program's files.")
