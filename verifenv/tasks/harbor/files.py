"""List, hash and pack the files of a task's folder."""

import hashlib
import io
import os
import tarfile
from collections.abc import Iterable
from pathlib import Path

from verifenv.core import InputError
from verifenv.tasks.text import decode

MOST_FILES = 100_000
_IGNORE_FILE = ".harborignore"
_FIXED_TIME = 1_700_000_000  # so that a listing in the sandbox is the same in every checkout


def entries_of(folder: Path) -> list[Path]:
    """Return all that lies below a folder, in order. Links are not followed."""
    entries: list[Path] = []
    for parent, folders, files in os.walk(folder):
        entries += [Path(parent, name) for name in (*folders, *files)]
        if len(entries) > MOST_FILES:
            raise InputError(f"It has more than {MOST_FILES:,} files.")
    return sorted(entries)


def check_contained(folder: Path) -> None:
    """Raise `InputError` if a link leaves the folder, or an entry is a device, a pipe or a socket."""
    for entry in entries_of(folder):
        name = entry.relative_to(folder).as_posix()
        if entry.is_symlink():
            if not Path(os.path.realpath(entry)).is_relative_to(folder):
                raise InputError(f"It is refused: the link {name!r:.80} leaves the task's folder.")
        elif not (entry.is_file() or entry.is_dir()):
            raise InputError(f"It is refused: {name!r:.80} is neither a file nor a folder.")


def digest_of(folder: Path) -> str:
    """Return a hash of the names, the contents and the right to run of all that is below a folder."""
    digest = hashlib.sha256()
    for entry in entries_of(folder):
        digest.update(os.fsencode(entry.relative_to(folder)) + b"\0")
        if entry.is_symlink():
            digest.update(os.fsencode(entry.readlink()))
        if entry.is_file():
            with entry.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
            digest.update(b"x" if _is_program(entry) else b"-")
    return digest.hexdigest()


def selected(folder: Path) -> list[Path]:
    """Return the entries of `tests` or `solution` that Harbor uploads: those that no .harborignore names."""
    entries = entries_of(folder)
    ignored = {entry for entry in entries if entry.name == _IGNORE_FILE and entry.is_file()}
    for rules in list(ignored):
        from pathspec import GitIgnoreSpec

        spec = GitIgnoreSpec.from_lines(decode(rules.read_bytes(), _IGNORE_FILE).splitlines())
        for entry in (entry for entry in entries if entry.is_relative_to(rules.parent)):
            name = entry.relative_to(rules.parent).as_posix()
            if spec.match_file(f"{name}/" if entry.is_dir() else name):
                ignored.add(entry)
    return [entry for entry in entries if entry not in ignored]


def packed(folder: Path, entries: Iterable[Path], target: str) -> bytes:
    """Return a tar archive that lays these entries of a folder in `target`, owned by root."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for entry in entries:
            _add(archive, entry, f"{target}/{entry.relative_to(folder).as_posix()}".lstrip("/"), folder)
    return data.getvalue()


def _add(archive: tarfile.TarFile, entry: Path, name: str, folder: Path) -> None:
    member = tarfile.TarInfo(name)
    member.mtime = _FIXED_TIME
    member.mode = 0o755 if _is_program(entry) else 0o644
    # A link to a file elsewhere in the task would lead nowhere in the sandbox, so the file goes in its place.
    if entry.is_symlink() and (not entry.is_file() or entry.resolve().is_relative_to(folder)):
        member.type = tarfile.SYMTYPE
        member.linkname = os.path.relpath(os.path.realpath(entry), entry.parent)
        archive.addfile(member)
    elif entry.is_dir():
        member.type = tarfile.DIRTYPE
        archive.addfile(member)
    else:
        member.size = entry.stat().st_size
        with entry.open("rb") as file:
            archive.addfile(member, file)


def _is_program(entry: Path) -> bool:
    return entry.exists() and bool(entry.stat().st_mode & 0o100)
