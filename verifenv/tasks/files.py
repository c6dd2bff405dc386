"""Find the files that a path stands for, and open them whether or not they are compressed."""

import contextlib
import functools
import io
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from verifenv.core import InputError
from verifenv.tasks.text import BLOCK

MAX_FILE = 2**30  # bytes
STANDARD_INPUT = "-"
FORMATS = "JSONL, JSON, CSV, TSV, Parquet or Excel"
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_COMPRESSED_SUFFIXES = (".gz", ".zst", ".xz", ".bz2")
_SHARD_SUFFIXES = ("", ".csv", ".tsv", ".parquet", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)
# Hidden files, Spark's markers, Excel's locks, and files that describe a data set.
_NOT_DATA = re.compile(
    r"[._].*|~\$.*|(readme|licen[cs]e|notice|citation|sha\d*sums|md5sums)(\..*)?|.*\.(md|crc|md5|sha\d+)"
    r"|(dataset_infos?|dataset_dict|state|config|metadata|manifest|index)\.json",
    re.IGNORECASE,
)
_SPLIT_NAME = re.compile(r"(?<![a-z])(?:train|test|validation|valid|val|dev)(?![a-z])")


class Source:
    """The bytes of one file, which can be read any number of times.

    Args:
        path: A regular file.
        name: What messages call it.
        copy: The temporary file at `path`, if it is one. It lasts as long as this object does.
    """

    def __init__(self, path: Path, name: str, copy: IO[bytes] | None = None) -> None:
        self.path = path
        self.name = name
        self.stem, self.suffix = _split_name(path)
        self._copy = copy
        with _explaining_os_errors(name), path.open("rb") as file:
            self.magic = file.read(4)  # As stored. They tell a Parquet file or a workbook.

    @contextlib.contextmanager
    def open(self, most: int | None = None) -> Iterator[io.BufferedReader]:
        """Open the decompressed bytes. Reading more than `most` of them is an error."""
        import xopen

        with _explaining_os_errors(self.name):
            file = xopen.xopen(self.path, "rb", threads=0)
        with file:
            yield io.BufferedReader(_CheckedReader(file, self.name, most), BLOCK)

    def head(self) -> bytes:
        """Return the first few decompressed bytes, which tell a format. A damaged file has none."""
        with contextlib.suppress(InputError), self.open() as file:
            return file.read(512)
        return b""


class _CheckedReader(io.RawIOBase):
    """Turns a decompressor's failure, or too many bytes, into an `InputError`."""

    def __init__(self, file: IO[bytes], name: str, most: int | None) -> None:
        self._file = file
        self._name = name
        self._most = most
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read(len(buffer))
        except Exception as error:  # Each decompressor has errors of its own, with no common base.
            raise InputError(
                f"{self._name} is damaged or cut off ({error}). Copy or download it again, and see that "
                "its name ends as its compression requires."
            ) from None
        self._size += len(data)
        refuse_too_large(self._name, self._size, self._most)
        buffer[: len(data)] = data
        return len(data)


def refuse_too_large(name: str, size: int, most: int | None) -> None:
    """Raise an `InputError` if there is a limit in bytes and the size is over it."""
    if most is not None and size > most:
        raise InputError(f"{name} is over {most / 2**30:g} GiB. Pass a part of it.")


def source_name(given: str | os.PathLike[str]) -> str:
    """Return what messages call a path."""
    return "standard input" if os.fspath(given) == STANDARD_INPUT else str(Path(given))


def find_sources(given: str | os.PathLike[str]) -> list[Source]:
    """Return the file at a path, a folder's shards in natural order, or standard input for "-"."""
    name = source_name(given)
    if not os.fspath(given):
        raise InputError("The path of the table is empty.")
    with _explaining_os_errors(name):
        if os.fspath(given) == STANDARD_INPUT:
            return [_copy_of_standard_input(sys.stdin)]
        path = Path(given).expanduser().absolute()
        if path.is_dir():
            return [Source(shard, str(Path(name, shard.name))) for shard in _shards(path, name)]
        if path.is_file():
            return [Source(path, name)]
        with path.open("rb") as pipe:
            return [_copy_of_pipe(pipe, name, path.suffix)]


@contextlib.contextmanager
def _explaining_os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {name:.200}: {error.strerror or error}.") from None


@functools.lru_cache(maxsize=1)
def _copy_of_standard_input(stream: Any) -> Source:
    """Copy the stream once, for all who read it: each environment of a bench does."""
    if stream is None or stream.isatty():
        raise InputError(
            "The table - is standard input, but nothing is piped to it. Pipe one, or name a file."
        )
    return _copy_of_pipe(stream.buffer, source_name(STANDARD_INPUT), "")


def _copy_of_pipe(pipe: IO[bytes], name: str, suffix: str) -> Source:
    """Copy a pipe to a temporary file, since it can be read only once."""
    copy = tempfile.NamedTemporaryFile(suffix=suffix)  # noqa: SIM115
    for block in iter(functools.partial(pipe.read, BLOCK), b""):
        copy.write(block)
        if copy.tell() > MAX_FILE:
            raise InputError(f"{name} is over {MAX_FILE // 2**30} GiB, which a pipe may not be. Name a file.")
    copy.flush()
    return Source(Path(copy.name), name, copy)


def _shards(folder: Path, name: str) -> list[Path]:
    """Return the tables that lie directly in a folder, and warn of anything else that may hold data."""
    entries = [entry for entry in folder.iterdir() if not _NOT_DATA.fullmatch(entry.name)]
    entries.sort(key=lambda entry: natural_order(entry.name))
    shards = [entry for entry in entries if not entry.is_dir() and _split_name(entry)[1] in _SHARD_SUFFIXES]
    others = [entry.name for entry in entries if entry not in shards]
    listed = ", ".join(others[:5]) + (", ..." if len(others) > 5 else "")
    if not shards:
        found = f" It has {listed}: name the table, or the folder that holds its shards." if others else ""
        raise InputError(f"{name} is a folder with no {FORMATS} file in it.{found}")
    _refuse_several_tables(shards, name)
    if others:
        warnings.warn(f"{name}: only the tables directly in it were read, and not {listed}.", stacklevel=2)
    return shards


def _refuse_several_tables(shards: list[Path], name: str) -> None:
    """Refuse files that would give rows twice, or mix a test split into the training one."""
    cure = "Name one file, or move the shards of one table to a folder of their own."
    by_stem: dict[str, Path] = {}
    for shard in shards:
        earlier = by_stem.setdefault(_split_name(shard)[0], shard)
        if earlier != shard:
            raise InputError(
                f"{name} has both {earlier.name} and {shard.name}, perhaps the same rows. {cure}"
            )
    splits = {" ".join(_SPLIT_NAME.findall(stem.lower())) for stem in by_stem} - {""}
    if len(splits) > 1:
        raise InputError(f"{name} holds several splits ({', '.join(sorted(splits))}). {cure}")
    suffixes = {_split_name(shard)[1] for shard in shards}
    is_one_series = len({re.sub(r"\d+", "0", stem) for stem in by_stem}) == 1
    if len(suffixes) > 1 and not is_one_series:
        kinds = ", ".join(suffix or "no ending" for suffix in sorted(suffixes))
        raise InputError(f"{name} holds files of several formats ({kinds}) and of unlike names. {cure}")


def _split_name(path: Path) -> tuple[str, str]:
    """Return a file's stem and the suffix of its format: "rows" and ".csv" for "rows.CSV.gz"."""
    if path.suffix.lower() in _COMPRESSED_SUFFIXES:
        path = path.with_suffix("")
    return path.stem, path.suffix.lower()


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a key that sorts "part-2" before "part-10"."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if piece.isdecimal() else piece for piece in pieces], name
