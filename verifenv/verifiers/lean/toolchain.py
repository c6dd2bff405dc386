"""Find the user's Lean and libraries, and compile the prover and the judge for that Lean, once."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from verifenv.core.terminal import shorten
from verifenv.sandbox import Program, UnavailableError
from verifenv.sandbox.cache import cache_folder

_INSIDE = Path(__file__).with_name("inside")
_MODULES = ("Wire", "Session", "Prover", "Judge")  # each after those that it imports
_BUILD_SECONDS = 600
_INSTALL = "Install Lean 4 with elan, or with: conda install -c conda-forge lean4"


class Toolchain(NamedTuple):
    """An installation of Lean, its libraries, and the prover and judge that were compiled for it."""

    version: str
    root: Path
    libraries: tuple[Path, ...]
    compiled: Path

    def has(self, module: str) -> bool:
        """Return whether a module can be imported."""
        file = f"{module.replace('.', '/')}.olean"
        return any(os.path.isfile(library / file) for library in self.libraries)

    def program(self, action: str, imports: Sequence[str], bubblewrap: str | None) -> Program:
        """Return the program of a worker that will "prove" or "judge", with `imports` loaded."""
        runtime = self.root / "lib/lean" / f"libleanshared.{'dylib' if sys.platform == 'darwin' else 'so'}"
        header = "".join(f"import {module}\n" for module in imports)
        search_path = os.pathsep.join(map(str, self.libraries))
        arguments = (str(runtime), str(self.compiled), search_path, header, action)
        readable = (self.root / "lib", *self.libraries, self.compiled)
        return Program(_INSIDE / "embed.py", bubblewrap, arguments, readable)


_toolchains: dict[tuple[str, Path | None, str], Toolchain | str] = {}
_lock = threading.Lock()


def find_toolchain(project: Path | None) -> Toolchain:
    """Return the Lean on PATH, or that of a Lake project. Raise `UnavailableError` if it is unusable."""
    lean = shutil.which("lean")
    if lean is None:
        raise UnavailableError(f"Lean is missing: lean is not on PATH. {_INSTALL}")
    key = lean, project, os.environ.get("LEAN_PATH", "")
    if key not in _toolchains:
        with _lock:
            try:
                _toolchains[key] = _toolchains.get(key) or _set_up(*key)
            except UnavailableError as error:  # kept, since trying takes long
                _toolchains[key] = str(error)
    found = _toolchains[key]
    if isinstance(found, str):
        raise UnavailableError(found)
    return found


def _set_up(lean: str, project: Path | None, search_path: str) -> Toolchain:
    # From within the project, where elan picks its version.
    root = Path(_output([lean, "--print-prefix"], cwd=project)).resolve()
    if project is not None:
        search_path = _output([root / "bin/lake", "env", "printenv", "LEAN_PATH"], cwd=project)
    folders = [*filter(None, search_path.split(os.pathsep)), str(root / "lib/lean")]
    libraries = tuple(dict.fromkeys(Path(project or ".", folder).resolve() for folder in folders))
    version = _output([root / "bin/lean", "--version"])
    return Toolchain(version, root, libraries, _compiled(root, version))


def _compiled(root: Path, version: str) -> Path:
    sources = b"".join((_INSIDE / f"{module}.lean").read_bytes() for module in _MODULES)
    digest = hashlib.sha256(os.fsencode(root) + version.encode() + sources).hexdigest()[:24]
    target = cache_folder("The Lean checker") / f"lean-{digest}.so"
    if not target.is_file():
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            path = f"{root / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"  # it holds leanc's compiler
            variables = os.environ | {"LEAN_PATH": folder, "PATH": path}
            try:
                for module in _MODULES:
                    outputs = ["-o", f"{folder}/{module}.olean", "-c", f"{folder}/{module}.c"]
                    _output([root / "bin/lean", f"{module}.lean", *outputs], cwd=_INSIDE, variables=variables)
                flags = ["-shared", "-O1", "-DLEAN_EXPORTING", "-o", "out.so"]
                files = [f"{module}.c" for module in _MODULES]
                _output([root / "bin/leanc", *flags, *files], cwd=Path(folder), variables=variables)
            except UnavailableError as error:
                cure = "It is tested with Lean 4.33, and needs leanc to work."
                raise UnavailableError(f"The checker does not build with {version}. {cure} {error}") from None
            Path(folder, "out.so").replace(target)
    return target


def _output(
    command: Sequence[str | Path], *, cwd: Path | None = None, variables: dict[str, str] | None = None
) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=variables,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=_BUILD_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UnavailableError(f"{Path(command[0]).name} cannot be run ({error}). {_INSTALL}") from error
    if done.returncode:
        said = shorten((done.stderr + done.stdout).decode(errors="replace"), 300)
        raise UnavailableError(f"{Path(command[0]).name} failed: {said or done.returncode}")
    return os.fsdecode(done.stdout).strip()
