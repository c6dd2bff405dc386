"""Read a user's file as text."""

import codecs
import contextlib
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import IO, TextIO

from verifenv.core import InputError
from verifenv.core.fences import opens_with_fence, unfenced

BLOCK = 2**16  # bytes
MAX_LINE = 2**26  # characters

_LONGEST_SAMPLE = 2**22  # bytes
# In order of preference. The first two are tried only on a byte-order mark.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "utf_16_le", "utf_16_be"]
# Another script, a piece of UTF-8 or binary data, all of which Windows-1252 would garble.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{3}|[\xc2\xc3][\x80-\xbf]|[\x00\x81\x8d\x8f\x90\x9d]")

OpenBytes = Callable[[], contextlib.AbstractContextManager[IO[bytes]]]


class TextFile:
    """Text that can be read any number of times, a piece at a time.

    Args:
        open_bytes: Opens the file's bytes anew at each call.
        name: What messages call the file.
    """

    def __init__(self, open_bytes: OpenBytes, name: str) -> None:
        self.name = name
        self._open_bytes = open_bytes
        self._encoding = _choose_encoding(self._sample())
        self._pasted: str | None = None
        if self._encoding == "cp1252":
            self._confirm_western()
        if opens_with_fence(self.head()):
            with self.open() as text:
                self._pasted = unfenced(text.read())

    @contextlib.contextmanager
    def open(self) -> Iterator[TextIO]:
        """Open the text, with its line ends as they are, and without a code fence around it."""
        if self._pasted is not None:
            yield io.StringIO(self._pasted, newline="")
            return
        try:
            with self._open_bytes() as file:
                yield io.TextIOWrapper(file, self._encoding, newline="")
        except UnicodeError:
            raise InputError(f"{self._describe_fault(self._encoding)} Save the file as UTF-8.") from None

    def head(self) -> str:
        """Return the first few thousand characters."""
        with self.open() as text:
            return text.read(4_096)

    def lines(self) -> Iterator[str]:
        """Yield each line, with its line end."""
        with self.open() as text:
            for line in iter(partial(text.readline, MAX_LINE + 1), ""):
                if len(line) > MAX_LINE:
                    raise InputError(f"{self.name} has a line of over {MAX_LINE:,} characters.")
                yield line

    def _blocks(self) -> Iterator[bytes]:
        with self._open_bytes() as file:
            yield from iter(partial(file.read, BLOCK), b"")

    def _sample(self) -> bytes:
        """Return the file's first bytes and the first block that is not ASCII, which may lie far down."""
        with self._open_bytes() as file:
            sample = bytearray(file.read(4))
            blocks = iter(partial(file.read, BLOCK), b"")
            if sample.isascii():
                blocks = (block for block in blocks if not block.isascii())
            sample += next(blocks, b"")
            # Read on to the end of a character. In each of the encodings, two ASCII bytes are one.
            for more in islice(iter(partial(file.read, 4), b""), _LONGEST_SAMPLE // 4):
                if sample[-2:].isascii():
                    break
                sample += more
        return bytes(sample)

    def _confirm_western(self) -> None:
        """Warn that the file is read as Windows-1252, or refuse it if that would garble it."""
        fault = self._describe_fault("utf_8")
        if any(map(_NOT_WESTERN.search, self._blocks())):
            raise InputError(f"{fault} Save the file as UTF-8.")
        warnings.warn(f"{fault} It was read as Windows-1252; save it as UTF-8 to be sure.", stacklevel=2)

    def _describe_fault(self, encoding: str) -> str:
        """Name the first line that is not in this encoding."""
        line = 1
        try:
            for text in codecs.iterdecode(self._blocks(), encoding):
                line += text.count("\n")
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
        label = encoding.removesuffix("_sig").replace("_", "-").upper()
        return f"{self.name}, line {line}: the text is not {label}."


def decode(data: bytes, name: str) -> str:
    """Return the text of a small file, without a code fence around it. `name` is for messages."""
    with TextFile(partial(io.BytesIO, data), name).open() as text:
        return text.read()


def _choose_encoding(sample: bytes) -> str:
    """Return the first of `_ENCODINGS` that reads the sample."""
    import charset_normalizer

    # Its own ranking is by how much a text looks like prose, and takes UTF-8 full of symbols for cp1252.
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    for match in sorted(matches, key=lambda match: _ENCODINGS.index(match.encoding)):
        start = str(match)[:2]
        # Nearly any bytes are UTF-16 of some kind. With no mark, it must begin as a table does.
        is_noise = match.encoding.startswith("utf_16_") and not start[:1].isascii()
        if "\0" not in start and not is_noise:
            return "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return "utf_8_sig"  # Reading it then names the line that is at fault.
