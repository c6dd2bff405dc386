"""Send an object to another process, and to another machine the user's source files with it."""

import ast
import atexit
import contextlib
import hashlib
import pickle
import shutil
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from verifenv.core import InputError
from verifenv.core.loading import also_search, label, relocate

MAX_SOURCES = 16 * 2**20  # bytes


class Sources(NamedTuple):
    """The file that a spec names, with those in its folder that it imports."""

    spec: str  # the part before the colon, as it was given
    folder: str
    files: tuple[tuple[str, bytes], ...]


class Parcel(NamedTuple):
    content: bytes
    sources: tuple[Sources, ...] = ()

    def open(self) -> Any:
        for sources in self.sources:
            _install(sources)
        return pickle.loads(self.content)


def pack(value: object, what: str, functions: Iterable[object] = ()) -> Parcel:
    """`functions` are those that it holds or will load, each a callable or a spec such as "file.py:name"."""
    return Parcel(pickled(value, what), _sources(functions))


def source_digest(functions: Iterable[object]) -> dict[str, str]:
    """For a header, so that a run is not resumed with edited code. Empty where none is the user's own."""
    try:
        digests = [hashlib.sha256(code).digest() for one in _sources(functions) for _, code in one.files]
    except (InputError, OSError):  # what cannot be sent can still be run here
        return {}
    return {"code": hashlib.sha256(b"".join(digests)).hexdigest()} if digests else {}


def pickled(value: object, what: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PickleError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"Cannot send {what} to a worker process: {error}.") from None


def _sources(functions: Iterable[object]) -> tuple[Sources, ...]:
    specs = (one if isinstance(one, str) else label(one) for one in functions if one is not None)
    named = dict.fromkeys(spec.rpartition(":")[0] for spec in specs if ":" in spec)
    return tuple(filter(None, map(_gather, named)))


def _gather(spec: str) -> Sources | None:
    """None for what is not the user's own, and so has to be installed everywhere."""
    script = Path(spec).expanduser().resolve() if spec.endswith(".py") else None
    folder = script.parent if script else _folder_of(spec)
    files: dict[str, bytes] = {}
    waiting, size = [script] if script else _own_files(folder, spec), 0
    while waiting:
        if (name := str((path := waiting.pop(0)).relative_to(folder))) not in files and path.is_file():
            files[name] = code = path.read_bytes()
            if (size := size + len(code)) > MAX_SOURCES:
                raise InputError(f"{spec} imports over {MAX_SOURCES // 2**20} MiB. Install it as a package.")
            waiting += [file for module in _imports(code) for file in _own_files(folder, module)]
    return Sources(spec, str(folder), tuple(files.items())) if files else None


def _folder_of(module: str) -> Path:
    """Where it was imported from, unless it is installed."""
    top = module.partition(".")[0]
    if top == "__main__" or not (file := getattr(sys.modules.get(top), "__file__", None)):
        return Path.cwd()
    path = Path(file).absolute()
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    if any(map(path.is_relative_to, installed)):
        return Path.cwd()
    return path.parents[path.stem == "__init__"]


def _imports(code: bytes) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):  # loading it will say so
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


def _own_files(folder: Path, module: str) -> list[Path]:
    """A module in the folder, or all of a package there."""
    top = module.partition(".")[0]
    if not top.isidentifier() or top == "verifenv":
        return []
    return [folder / f"{top}.py", *sorted((folder / top).rglob("*.py"))]


def _install(sources: Sources) -> None:
    folder = _folder_with(sources)
    also_search(str(folder))
    if sources.spec.endswith(".py"):
        relocate(sources.spec, str(folder / sources.files[0][0]))


@lru_cache(maxsize=64)
def _folder_with(sources: Sources) -> Path:
    """Their own folder where this machine shares it, since data may lie beside them."""
    with contextlib.suppress(OSError):
        if all(Path(sources.folder, name).read_bytes() == content for name, content in sources.files):
            return Path(sources.folder)
    copy = Path(tempfile.mkdtemp(prefix="verifenv-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    for name, content in sources.files:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(content)
    return copy
