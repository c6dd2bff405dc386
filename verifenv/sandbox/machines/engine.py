"""Find Podman or Docker, and ask it about images."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.sandbox.program import UnavailableError

VARIABLE = "VERIFENV_ENGINE"
_SECONDS = 120


class Image(NamedTuple):
    """What an image says of how it is run."""

    id: str
    user: str | None
    workdir: str
    volumes: tuple[str, ...]


class Engine(NamedTuple):
    """The words that start an engine's command line."""

    command: tuple[str, ...]
    is_podman: bool

    def call(self, *arguments: str, seconds: float = _SECONDS) -> subprocess.CompletedProcess[str]:
        """Run a command of the engine's. One that is late has failed, with a message that says so."""
        words = [*self.command, *arguments]
        # Files, since a build would die of a broken pipe if we were killed, and leave its container behind.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                streams: Any = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
                status = subprocess.run(words, timeout=seconds, **streams).returncode
            except subprocess.TimeoutExpired:
                return subprocess.CompletedProcess(words, 1, "", f"It took more than {seconds:g} s.")
            output.seek(0)
            errors.seek(0)
            return subprocess.CompletedProcess(
                words, status, os.fsdecode(output.read()), errors.read().decode(errors="replace")
            )

    def image(self, name: str) -> Image | None:
        """Return the image of this name if the engine holds it. Nothing is pulled."""
        done = self.call("image", "inspect", "--", name)
        if done.returncode:
            return None
        facts = json.loads(done.stdout)[0]
        config: dict[str, Any] = facts.get("Config") or {}
        volumes = tuple(config.get("Volumes") or ())
        return Image(facts["Id"], config.get("User") or None, config.get("WorkingDir") or "/", volumes)

    def build(self, context: Path, file: Path, tag: str, flags: Sequence[str], seconds: float) -> str | None:
        """Build an image. Return None, or the end of the engine's complaint."""
        arguments = ["build", *flags, "--force-rm", "--file", str(file), "--tag", tag, str(context)]
        done = self.call(*arguments, seconds=seconds)
        if done.returncode == 0:
            return None
        return " ".join(done.stderr.strip().splitlines()[-1:])[-400:]


def find_engine() -> Engine:
    """Return the engine that VERIFENV_ENGINE names, or else the first of Podman and Docker that answers."""
    return _find(os.environ.get(VARIABLE, ""), os.environ.get("PATH", ""))


@cache
def _find(named: str, search_path: str) -> Engine:
    problems = []
    for words in [shlex.split(named)] if named.strip() else [["podman"], ["docker"]]:
        if shutil.which(words[0], path=search_path) is None:
            problems.append(f"{words[0]} is not on PATH")
            continue
        done = Engine(tuple(words), False).call("version")
        if done.returncode == 0:
            is_podman = "podman" in done.stdout.lower()
            return Engine((*words, *(_runtime() if is_podman and not named else ())), is_podman)
        problems.append(f"{words[0]} does not answer ({done.stderr.strip()[-160:]})")
    raise UnavailableError(
        f"A task with an image needs Podman or Docker, but {' and '.join(problems)}. "
        f"Install one, or name its command in {VARIABLE}."
    )


def _runtime() -> tuple[str, ...]:
    """Podman's usual runtime, crun, refuses a system that mixes both versions of cgroups."""
    is_mixed = Path("/sys/fs/cgroup/unified").is_dir()
    return ("--runtime", "runc") if is_mixed and shutil.which("runc") else ()
