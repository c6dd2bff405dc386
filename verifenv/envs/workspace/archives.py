"""Carry files from one machine to another. What a machine packs is untrusted, and never unpacked here."""

import io
import posixpath
import tarfile
from collections.abc import Iterable
from shlex import quote
from typing import NamedTuple

from verifenv.sandbox.machines.machine import MEGABYTE, LostError, Machine

MOST_BYTES = 256 * MEGABYTE
_SECONDS = 120


class Entry(NamedTuple):
    """A file, a folder or a link, with its absolute path."""

    path: str
    member: tarfile.TarInfo
    content: bytes

    @property
    def target(self) -> str | None:
        """The absolute path that it leads to, if it is a link."""
        if not self.member.issym():
            return None
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.path), self.member.linkname))


def fetch(machine: Machine, paths: Iterable[str]) -> list[Entry]:
    """Return these paths of a machine, without what lies in the folders among them. Some may be missing."""
    names = " ".join(quote(f".{path}") for path in paths)
    if not names:
        return []
    return _entries(machine, f"printf '%s\\0' {names} | tar -cf - -C / --null --no-recursion -T -", "/")


def fetch_tree(machine: Machine, path: str, exclude: Iterable[str] = ()) -> list[Entry]:
    """Return a file, or a folder with all in it but for what matches one of tar's patterns."""
    flags = " ".join(quote(f"--exclude={pattern}") for pattern in exclude)
    inside = _entries(machine, f"cd {quote(path)} && tar -cf - {flags} .", path)
    return inside or fetch(machine, [path])


def repacked(entries: Iterable[Entry]) -> bytes:
    """Return an archive for `Machine.put`."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for path, member, content in entries:
            member.name = path.lstrip("/") or "."
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def _entries(machine: Machine, script: str, root: str) -> list[Entry]:
    ran = machine.run(f"exec 2>/dev/null; {script}", _SECONDS, most=MOST_BYTES)
    if ran.exceeded:
        raise LostError("disk")
    if not ran.output:
        return []
    entries = []
    room = MOST_BYTES
    try:
        with tarfile.open(fileobj=io.BytesIO(ran.output), mode="r:") as archive:
            for member in archive:
                path = posixpath.normpath(posixpath.join(root, member.name))
                if member.isfile() or member.islnk():
                    file = archive.extractfile(member)
                    content = file.read(room + 1) if file else b""
                    room -= len(content)
                    if room < 0:
                        raise LostError("disk")
                    entries.append(Entry(path, _plain(member, tarfile.REGTYPE, len(content)), content))
                elif member.isdir() or member.issym():
                    entries.append(Entry(path, _plain(member, member.type, 0), b""))
    except (tarfile.TarError, KeyError, RecursionError):
        raise LostError() from None
    return [entry for entry in entries if entry.path.startswith("/") and not entry.path.startswith("//")]


def _plain(member: tarfile.TarInfo, kind: bytes, size: int) -> tarfile.TarInfo:
    """Return a member without its extended headers, which could name another path."""
    plain = tarfile.TarInfo()
    plain.type, plain.size = kind, size
    plain.mode, plain.mtime = member.mode, member.mtime
    plain.uid, plain.gid = member.uid, member.gid
    plain.linkname = member.linkname if member.issym() else ""
    return plain
