"""Find the tasks under a folder, and read one."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from verifenv.core import InputError
from verifenv.tasks.harbor.config import Config, read_config, without_the_host
from verifenv.tasks.harbor.files import check_contained, digest_of, selected
from verifenv.tasks.harbor.images import check_dockerfile, read_compose
from verifenv.tasks.text import decode

SET_ASIDE = "to-rewrite"
"""The folder in which a repair leaves what it could not mend. A search for tasks does not enter it."""

FOLDER_KEY = "task_folder"
"""The key under which a task's metadata in receipts says where it lies."""

_SIGNS_OF_A_TASK = ("task.toml", "instruction.md")
_MOST_TEXT = 1_000_000  # bytes of an instruction, a task.toml or a Dockerfile
_DEEPEST = 4
# Data sets mark their files so, to be found in a model's training data. Harbor shows no agent those lines.
_CANARY = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)*(?:[ \t]*\n)*", re.I)

Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class AgentTask:
    """A task's folder, which has been checked.

    Args:
        folder: Its absolute path.
        instruction: What the agent is told.
        config: Its `task.toml`.
    """

    folder: Path
    instruction: str
    config: Config

    @property
    def name(self) -> str:
        """Its id."""
        return self.folder.name

    @property
    def environment(self) -> Path:
        return self.folder / "environment"

    @property
    def tests(self) -> Path:
        return self.folder / "tests"

    @property
    def has_solution(self) -> bool:
        return (self.folder / "solution/solve.sh").is_file()

    @property
    def has_hidden_tests(self) -> bool:
        return (self.tests / "hidden").is_dir()

    @property
    def has_image(self) -> bool:
        """Whether the agent works in a container, and not in bubblewrap."""
        return (self.environment / "Dockerfile").is_file() or self.config.environment.docker_image is not None

    @property
    def has_tests_image(self) -> bool:
        """Whether its separate verifier has an image of its own, which holds the tests."""
        own = self.config.verifier.environment
        is_defined = (self.tests / "Dockerfile").is_file() or bool(own and own.docker_image)
        return self.config.is_separate and is_defined

    @cached_property
    def digest(self) -> str:
        """A hash of all its files."""
        return digest_of(self.folder)

    @cached_property
    def visible_tests(self) -> list[Path]:
        """The entries of `tests` that pay."""
        return [entry for entry in selected(self.tests) if not entry.is_relative_to(self.tests / "hidden")]

    @cached_property
    def tests_text(self) -> str:
        """The text of the tests that pay, in which to look for what they call and read."""
        return _all_text(self.visible_tests)

    @cached_property
    def test_scripts(self) -> str:
        """The text of `test.sh`, and of the shell scripts beside it."""
        return _all_text(sorted(self.tests.glob("*.sh")))

    @cached_property
    def solution_text(self) -> str:
        """The text of its solution's files, if it has any."""
        return _all_text(selected(self.folder / "solution"))


def holds_tasks(path: object) -> bool:
    """Return whether this names a folder. No reward's name does."""
    return isinstance(path, str | os.PathLike) and os.path.isdir(os.path.expanduser(path))


def find_task_folders(given: Folders) -> list[Path]:
    """Return the folders of the tasks in or below one folder or several, by name."""
    roots = given if isinstance(given, list | tuple) else [given]
    found: list[Path] = []
    for root in roots:
        if not holds_tasks(root):
            raise InputError(f"Agent tasks are folders, and {root!s:.200} is none.")
        below = _search(Path(str(root)).expanduser().resolve(), 0)
        if not below:
            raise InputError(f"{root} holds no task: a task is a folder with instruction.md and task.toml.")
        found += below
    found = sorted(set(found), key=lambda folder: (folder.name, folder))
    for name, count in Counter(folder.name for folder in found).items():
        if count > 1:
            first, second, *_ = (folder for folder in found if folder.name == name)
            raise InputError(f"A task's id is its folder's name, which {first} and {second} share.")
    return found


def read_task(folder: Path) -> AgentTask:
    """Return a task, or raise an `InputError` that says, of "it", why it cannot be run."""
    if folder.is_symlink():
        raise InputError("It is refused: it is a link, which may leave the folder that you named.")
    try:
        return _read(folder)
    except OSError as error:
        raise InputError(f"It cannot be read: {error}.") from None


def _read(folder: Path) -> AgentTask:
    check_contained(folder)
    config = read_config(_bytes_of(folder, "task.toml"))
    instruction = _CANARY.sub("", _text_of(folder, "instruction.md"))
    if not instruction.strip():
        raise InputError("Its instruction.md is empty.")
    task = AgentTask(folder, instruction, config)

    if (task.environment / "docker-compose.yaml").exists():
        variables, workdir = read_compose(_text_of(folder, "environment/docker-compose.yaml"))
        config.environment.env = without_the_host(variables) | config.environment.env
        config.environment.workdir = config.environment.workdir or workdir
    if config.is_separate and (task.tests / "docker-compose.yaml").exists():
        raise InputError("Its verifier has a Compose file, which cannot be followed here.")
    for name in ("environment/Dockerfile", "tests/Dockerfile"):
        if (folder / name).exists():
            check_dockerfile(_text_of(folder, name))
    if not task.has_tests_image:
        script = _bytes_of(folder, "tests/test.sh")
        if script.partition(b"\n")[0].endswith(b"\r"):
            raise InputError("Its tests/test.sh has Windows line ends, so Linux cannot run it.")
    if not task.has_image and config.agent.user not in (None, "root", 0, "0"):
        raise InputError("It names a user for the agent, which needs a Dockerfile: bubblewrap has one user.")
    return task


def _all_text(entries: list[Path]) -> str:
    files = [entry for entry in entries if entry.is_file() and entry.stat().st_size <= _MOST_TEXT]
    return "\n".join(file.read_text(encoding="utf-8", errors="replace") for file in files)


def _bytes_of(folder: Path, name: str) -> bytes:
    if not (folder / name).is_file():
        raise InputError(f"It has no {name}.")
    if (folder / name).stat().st_size > _MOST_TEXT:
        raise InputError(f"Its {name} is over {_MOST_TEXT:,} bytes.")
    return (folder / name).read_bytes()


def _text_of(folder: Path, name: str) -> str:
    return re.sub(r"\r\n?", "\n", decode(_bytes_of(folder, name), name))


def _search(folder: Path, depth: int) -> list[Path]:
    if any(os.path.lexists(folder / name) for name in _SIGNS_OF_A_TASK):
        return [folder]
    if depth == _DEEPEST or folder.is_symlink():
        return []
    children = [child for child in folder.iterdir() if child.is_dir()]
    wanted = [child for child in children if child.name != SET_ASIDE and not child.name.startswith(".")]
    return [task for child in wanted for task in _search(child, depth + 1)]
