"""Stream a receipts file, checking its chain on the way."""

import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from verifenv.core import InputError, ReceiptError
from verifenv.receipts.format import FORMAT, VERSION, End, Header, Line, Step, decode, encode
from verifenv.receipts.log import LogReader


def read(path: str | os.PathLike[str], *, check: bool = True) -> Iterator[dict[str, Any]]:
    """Yield each step of a receipts file as a dict, so that `pandas.DataFrame(read(path))` is the run.

    A file whose run was killed reads up to its last whole step.

    Args:
        path: The receipts file.
        check: Whether to check the chain of digests. With False, a line that was altered is read as it
            stands, or skipped with a warning if it cannot be.

    Returns:
        An iterator over the steps, which reads the file as it goes. Each has the fields of a `step` line.

    Raises:
        ReceiptError: When a line that was altered is reached.

    Example:
        >>> import tempfile
        >>> import gymnasium as gym
        >>> import verifenv
        >>> env = gym.make("Verifier-v0", tasks=[{"question": "2 + 2?", "answer": 4}])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     summary = verifenv.run(lambda prompt: "4", env, receipts=folder)
        ...     [(step["answer"], step["verdict"]) for step in read(summary.receipts)]
        [('4', 'accepted')]
    """
    lines = Lines(path, chained=check)
    return (as_dict(line) for _, line in lines if isinstance(line, Step))


def read_header(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the first line of a receipts file, which says what was run.

    Args:
        path: The receipts file.

    Returns:
        The fields of its `header` line, such as `environment`, `options`, `policy` and `seed`.

    Raises:
        ReceiptError: If that line is missing or was altered.

    Example:
        >>> import tempfile
        >>> import gymnasium as gym
        >>> import verifenv
        >>> env = gym.make("Verifier-v0", tasks=[{"question": "2 + 2?", "answer": 4}])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     summary = verifenv.run(lambda prompt: "4", env, receipts=folder)
        ...     header = read_header(summary.receipts)
        >>> header["environment"], header["visible_verifier"]["name"]
        ('Verifier-v0', 'exact')
    """
    header: dict[str, Any] = json.loads(encode(Lines(path).header()))
    return header


def has_whole_header(path: Path) -> bool:
    """Return False for the file of a run that was killed just as it began."""
    with path.open("rb") as file:
        return file.readline().endswith(b"\n")


def as_dict(step: Step) -> dict[str, Any]:
    """Return a step with plain strings for its enumerations, and a dict for its task."""
    return msgspec.structs.asdict(step) | {
        "verdict": step.verdict.value,
        "hidden_verdict": step.hidden_verdict.value,
        "category": None if step.category is None else step.category.value,
        "task": msgspec.structs.asdict(step.task),
    }


class Lines:
    """The numbered and decoded lines of a receipts file. After a pass, `end` is its end line, if it has one.

    Args:
        path: The file.
        strict: For checking. Refuse a torn last line, a byte-order mark and CRLF line ends, and leave each
            step's bulky fields undecoded.
        chained: Refuse a line that was altered. Otherwise read it, or skip it with a warning.
    """

    def __init__(self, path: str | os.PathLike[str], *, strict: bool = False, chained: bool = True) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_file():
            problem = "is a folder. Name one receipts file in it" if self.path.is_dir() else "is not a file"
            raise InputError(f"{path} {problem}.")
        self.log = LogReader(self.path, FORMAT, VERSION, chained=chained, strict=strict)
        self.end: End | None = None
        self._strict = strict
        self._chained = chained

    @property
    def digest(self) -> str:
        """The digest of the last line that was read."""
        return self.log.digest.decode()

    @property
    def count(self) -> int:
        """The number of the last line that was read."""
        return self.log.count

    def header(self) -> Header:
        """Return the first line."""
        for _, line in Lines(self.path):
            if isinstance(line, Header):
                return line
        raise ReceiptError(self.path, 1, "the header is missing.")

    def __iter__(self) -> Iterator[tuple[int, Line]]:
        self.end = None
        try:
            for number, raw in self.log:
                try:
                    line = decode(raw, self._strict)
                except (ValueError, RecursionError, msgspec.DecodeError) as error:
                    self._skip(number, error)
                    continue
                if self._chained and (self.end is not None or (type(line) is Header) != (number == 1)):
                    raise ReceiptError(
                        self.path, number, "the line is out of place: a file has one header, first."
                    )
                if type(line) is End:
                    self.end = line
                yield number, line
        except ReceiptError as error:
            if self.end is None:
                raise
            raise ReceiptError(self.path, error.line, "the line follows the end line.") from None
        if self.log.count == 0:
            if self.path.stat().st_size == 0:
                raise ReceiptError(self.path, 1, "the file is empty.")
            raise self.log.not_a_header()

    def _skip(self, number: int, error: Exception) -> None:
        """Warn of a line that cannot be decoded or, if the chain is being checked, refuse it."""
        problem = ReceiptError(self.path, number, f"the line does not follow the format ({error}).")
        if self._chained:
            raise problem from None
        warnings.warn(f"Skipped {problem}", stacklevel=3)
