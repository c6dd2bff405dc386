"""Keep replies on disk, one file each, so that processes can share a folder without a lock."""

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
from verifenv.gateway.endings import SUSPENDED, describe_reason
from verifenv.gateway.ollama import was_cut
from verifenv.gateway.records import Completion, Request, Status

FORMAT = "verifenv.cache"
VERSION = 1
NOT_KEPT = (Status.TOO_LONG, Status.BAD_REQUEST, Status.ERROR)

_PROCESS_TOKEN = uuid.uuid4().hex  # machines that share a folder also share process ids
_log = logging.getLogger("verifenv.gateway")


def request_key(model: str, request: Request) -> str:
    """Return the SHA-256 under which a model's reply to a request is stored.

    Stored caches depend on this key. A new field may enter it only for requests that set that field.
    """
    turns = [
        [message.role, message.content, [hashlib.sha256(image.data).hexdigest() for image in message.images]]
        for message in request.messages
    ]
    settings = [request.schema, request.temperature, request.seed, request.max_output_tokens, request.sample]
    # Not sorted: the order of a schema's properties is the order in which a model writes them.
    return hashlib.sha256(json.dumps([model, request.system, turns, *settings]).encode()).hexdigest()


def is_mistaken(stored: Completion, request: Request) -> bool:
    """Return whether a stored reply shows that it should not have been kept, as some of version 0.1 do."""
    is_suspension = stored.detail == describe_reason(SUSPENDED)
    return is_suspension or was_cut(request, stored.input_tokens, is_ollama=False)


class Cache:
    """A folder of replies. Each is found by its request's key and the endpoint (server) that gave it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise InputError(f"cache must be the path of a folder, got {folder!r}.")
        self.folder = Path(folder).expanduser().absolute()
        self._writable_subfolders: set[str] = set()
        nearest = next(path for path in (self.folder, *self.folder.parents) if os.path.exists(path))
        if not nearest.is_dir():
            raise InputError(f"The cache must be a folder, but {nearest} is a file.")

    def get(self, key: str, endpoint: str) -> Completion | None:
        """Return this endpoint's stored reply, or None."""
        return _read_entry(self._path(key, endpoint))

    def get_from_any_endpoint(self, key: str) -> Completion | None:
        """Return the stored reply if exactly one endpoint gave one, for a replay on another machine."""
        paths = list((self.folder / key[:2]).glob(f"{key}-*.json"))
        return _read_entry(paths[0]) if len(paths) == 1 else None

    def discard(self, key: str, endpoint: str) -> None:
        """Remove this endpoint's stored reply, to make room for a new one."""
        self._path(key, endpoint).unlink(missing_ok=True)

    def require_writable(self, key: str) -> None:
        """Make the key's subfolder, or raise `InputError` before a reply that cannot be kept is paid for."""
        if key[:2] in self._writable_subfolders:
            return
        subfolder = self.folder / key[:2]
        with contextlib.suppress(OSError):
            subfolder.mkdir(parents=True, exist_ok=True)
        if not os.access(subfolder, os.W_OK):
            raise InputError(
                f"Cannot write to the cache {self.folder}. Choose another with cache= (--cache)."
            )
        self._writable_subfolders.add(key[:2])

    def put(self, key: str, endpoint: str, completion: Completion) -> Completion:
        """Store a reply, and return what the cache holds. The first writer wins, so all callers agree."""
        path = self._path(key, endpoint)
        entry = {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(completion)}
        del entry["data"]
        draft = path.with_name(f".{_PROCESS_TOKEN}-{os.getpid()}-{threading.get_ident()}.tmp")
        try:
            with open(draft, "xb", buffering=2**16) as file:
                file.write(json.dumps(entry).encode() + b"\n")
            try:
                os.link(draft, path)
            except OSError:  # it is there already, or the file system has no links
                earlier = _read_entry(path)
                if earlier is not None:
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


def _read_entry(path: Path) -> Completion | None:
    """Return the reply in a file, or None if the file is missing or damaged."""
    try:
        entry = json.loads(path.read_bytes())
        file_format = entry.pop("format")
        version = entry.pop("version")
        if file_format == FORMAT and version == VERSION:
            return Completion(entry.pop("text"), **entry)
    except OSError:  # `require_writable` reports a folder that cannot be used
        return None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        _log.warning("The cache entry %s is damaged, and counts as missing.", path)
        return None
    raise ModelError(f"{path} has the unknown format version {version!r:.20}. Upgrade verifenv to read it.")
