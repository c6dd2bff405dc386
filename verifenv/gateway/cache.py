"""Replies on disk, a file each, so that processes can share a folder without a lock."""

import contextlib
import hashlib
import json
import logging
import os
import threading
import uuid
from pathlib import Path

import msgspec

from verifenv.core import InputError, ModelError
from verifenv.gateway.records import Completion, Request

FORMAT = "verifenv.cache"
VERSION = 1

_PROCESS = uuid.uuid4().hex  # machines that share a folder also share process ids
_log = logging.getLogger("verifenv.gateway")


def request_key(model: str, request: Request) -> str:
    """Stored caches depend on this. A new field may enter it only where a request sets that field."""
    turns = [
        [message.role, message.content, [hashlib.sha256(image.data).hexdigest() for image in message.images]]
        for message in request.messages
    ]
    settings = [request.schema, request.temperature, request.seed, request.max_output_tokens, request.sample]
    # Not sorted: the order of a schema's properties is the order in which a model writes them.
    return hashlib.sha256(json.dumps([model, request.system, turns, *settings]).encode()).hexdigest()


class Cache:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise InputError(f"cache must be the path of a folder, got {folder!r}.")
        self.folder = Path(folder).expanduser().absolute()
        self._shelves: set[str] = set()  # known to be writable
        nearest = next(path for path in (self.folder, *self.folder.parents) if os.path.exists(path))
        if not nearest.is_dir():
            raise InputError(f"The cache must be a folder, but {nearest} is a file.")

    def get(self, key: str, endpoint: str) -> Completion | None:
        return _read(self._path(key, endpoint))

    def get_from_anywhere(self, key: str) -> Completion | None:
        """For a replay on another machine. Of several servers' replies, none is picked."""
        found = list((self.folder / key[:2]).glob(f"{key}-*.json"))
        return _read(found[0]) if len(found) == 1 else None

    def prepare(self, key: str) -> None:
        """Fail before a reply is paid for, if it could not be kept."""
        if key[:2] in self._shelves:
            return
        shelf = self.folder / key[:2]
        with contextlib.suppress(OSError):
            shelf.mkdir(parents=True, exist_ok=True)
        if not os.access(shelf, os.W_OK):
            raise InputError(
                f"Cannot write to the cache {self.folder}. Choose another with cache= (--cache)."
            )
        self._shelves.add(key[:2])

    def put(self, key: str, endpoint: str, completion: Completion) -> Completion:
        """Return what the cache now holds: the first writer wins, so that all callers agree."""
        path = self._path(key, endpoint)
        entry = {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(completion)}
        del entry["data"]
        draft = path.with_name(f".{_PROCESS}-{os.getpid()}-{threading.get_ident()}.tmp")
        try:
            with open(draft, "xb", buffering=2**16) as file:
                file.write(json.dumps(entry).encode() + b"\n")
            try:
                os.link(draft, path)
            except OSError:  # it is there already, or the file system has no links
                if (earlier := _read(path)) is not None:
                    return earlier
                draft.replace(path)
        except OSError as error:
            raise ModelError(f"Cannot write to the cache {self.folder}: {error.strerror}.") from None
        finally:
            draft.unlink(missing_ok=True)
        return completion

    def _path(self, key: str, endpoint: str) -> Path:
        server = hashlib.sha256(os.fsencode(endpoint)).hexdigest()[:12]
        return self.folder / f"{key[:2]}/{key}-{server}.json"


def _read(path: Path) -> Completion | None:
    try:
        entry = json.loads(path.read_bytes())
        kind, version = entry.pop("format"), entry.pop("version")
        if (kind, version) == (FORMAT, VERSION):
            return Completion(entry.pop("text"), **entry)
    except OSError:  # if it cannot be written either, that is said before any call
        return None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        _log.warning("The cache entry %s is damaged, and counts as missing.", path)
        return None
    raise ModelError(f"{path} has the unknown format version {version!r:.20}. Upgrade verifenv to read it.")
