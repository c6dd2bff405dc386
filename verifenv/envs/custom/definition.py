"""What a user passed to `verifenv.register`, and where it was written."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Self

import numpy as np

from verifenv.core import InputError, Task
from verifenv.envs.registry import load_registration

_SCRIPTS = ("__main__", "__mp_main__", "<run_path>")  # as Python, multiprocessing and runpy name them


@dataclass(frozen=True)
class Origin:
    """The module that registered an environment while it was being imported.

    Args:
        module: The module.
        source: What names it in another process: a file's absolute path, or "package.module".
        sha256: Of its code, as it was then.
    """

    module: ModuleType
    source: str
    sha256: str

    @property
    def is_file(self) -> bool:
        """Whether it was loaded by its path, so that no other process can import it by its name."""
        return self.source.endswith(".py")

    def is_unchanged(self) -> bool:
        """Return whether loading the source again gives this very module."""
        return self.module.__name__ in sys.modules and _sha256_of(self.module) == self.sha256


def current_origin() -> Origin | None:
    """Return the module that is being imported. A script or a notebook has none that others could load."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame is None:
        return None
    name = frame.f_globals.get("__name__", "")
    module = sys.modules.get(name)
    if module is None or vars(module) is not frame.f_globals or name in _SCRIPTS:
        return None
    sha256 = _sha256_of(module)
    if sha256 is None:
        return None
    source = str(module.__file__) if module.__spec__ is None else module.__name__
    return Origin(module, source, sha256)


def _sha256_of(module: ModuleType) -> str | None:
    path = Path(getattr(module, "__file__", None) or "")
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


@dataclass(frozen=True, eq=False)
class Definition:
    """The arguments of `verifenv.register`, once they are checked. A table has been read into tasks."""

    id: str
    tasks: Callable[[np.random.Generator], Any] | list[Task]
    visible: Any
    hidden: Any
    policies: Mapping[str, Callable[[str], str]]
    observe: Callable[[str], Any] | None
    origin: Origin | None = None

    def verifier(self, role: Literal["visible", "hidden"]) -> Any:
        """Return a verifier. One from a file goes by a name, so that any process can load it again."""
        verifier = getattr(self, role)
        origin = self.origin
        if not callable(verifier) or origin is None or not origin.is_file or not origin.is_unchanged():
            return verifier
        name = getattr(verifier, "__name__", "")
        if vars(origin.module).get(name) is not verifier:
            name = f"{self.id}.{role}"  # which the module's `Registration` holds
        return f"{origin.source}:{name}"

    def answer(self, policy: str, prompt: str) -> str:
        """Return a policy's answer to a prompt."""
        what = f"The policy {policy!r} of {self.id}"
        answer = call(what, self.policies[policy], prompt)
        if not isinstance(answer, str):
            raise InputError(f"{what} returned {answer!r:.60}, but an answer is text. Return str(answer).")
        return answer

    def __deepcopy__(self, memo: object) -> Self:
        # Gymnasium copies an environment's spec often, and a table may be large.
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.origin is not None:
            return _load_again, (f"{self.origin.source}:{self.id}",)
        return Definition, tuple(getattr(self, field.name) for field in fields(self))


def _load_again(name: str) -> Any:
    return load_registration(name).definition


def call(what: str, function: Callable[[Any], Any], argument: Any) -> Any:
    """Call a user's function. If it fails, raise an `InputError` that begins with `what`."""
    try:
        return function(argument)
    except Exception as error:
        _, *inside = traceback.extract_tb(error.__traceback__)
        place = f" at {inside[0].filename}, line {inside[0].lineno}" if inside else ""
        raise InputError(f"{what} raised {type(error).__name__}{place}: {error}") from error
