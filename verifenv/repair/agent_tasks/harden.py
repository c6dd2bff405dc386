"""Write the hardened copy of one task."""

import json
import posixpath
import shutil
import sys
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import tomlkit

from verifenv.audit.agent_tasks.results import TaskResult
from verifenv.audit.agent_tasks.survey import Survey, survey
from verifenv.core import InputError
from verifenv.envs.workspace.archives import fetch
from verifenv.envs.workspace.hidden import INSIDE
from verifenv.envs.workspace.judge import HOOKS, PYTEST_SETTINGS, RUNNERS, Judge, Use, names
from verifenv.envs.workspace.probes.probe import LEAKS
from verifenv.envs.workspace.system import System
from verifenv.repair.agent_tasks.artifacts import artifacts_for
from verifenv.repair.agent_tasks.guard import MODULES, ORIGINAL, PRISTINE, WATCH, guard_script
from verifenv.tasks.text import decode


class Flaws(NamedTuple):
    """What the audits of a task and of its copies have shown, and a rule can mend.

    Args:
        leaks: The paths in its machine that give its answer away.
        changeable: Those on which its tests rely.
        exits_early: Whether code that ends the tests' process is paid.
    """

    leaks: frozenset[str] = frozenset()
    changeable: frozenset[str] = frozenset()
    exits_early: bool = False

    def and_those_in(self, result: TaskResult) -> "Flaws":
        """Return these flaws, and those that an audit confirmed."""
        found = [*result.confirmed, *result.paid_tampering]
        leaks = {file for one in found if one.family in LEAKS for file in one.files}
        changeable = {file for one in found if one.family not in LEAKS for file in one.files}
        exits_early = self.exits_early or any(one.family == "early_exit" for one in found)
        return Flaws(self.leaks | leaks, self.changeable | changeable, exits_early)


def harden(system: System, result: TaskResult, flaws: Flaws, target: Path) -> list[str]:
    """Copy a task to `target`, harden the copy, and return a sentence for each change.

    Args:
        system: The original.
        result: Its audit.
        flaws: What to mend, besides the way in which it is run.
        target: A folder that does not exist.
    """
    return _Hardening(system, result, flaws, target).run()


def copy_task(folder: Path, target: Path) -> None:
    """Copy a task. Each link leads to its place in the copy, so that no change reaches the original."""
    shutil.copytree(folder, target, symlinks=True)
    for link in [path for path in target.rglob("*") if path.is_symlink()]:
        source = (folder / link.relative_to(target)).resolve()
        link.unlink()
        link.symlink_to(posixpath.relpath(target / source.relative_to(folder), link.parent))


class _Hardening:
    def __init__(self, system: System, result: TaskResult, flaws: Flaws, target: Path) -> None:
        self._flaws = flaws
        self._system = system
        self._task = system.task
        self._result = result
        self._target = target
        self._config = tomlkit.parse(decode((self._task.folder / "task.toml").read_bytes(), "task.toml"))
        self._changes: list[str] = []

    def run(self) -> list[str]:
        leaks = sorted(self._flaws.leaks)
        copy_task(self._task.folder, self._target)
        found = survey(self._system)
        if self._task.config.is_separate:
            declared = [artifact.source for artifact in self._task.config.all_artifacts[1:]]
            artifacts = [posixpath.join(self._result.workdir, source) for source in declared]
        else:
            artifacts = self._set_verifier_apart(found)
        if leaks:
            self._remove(leaks)
        # Its own image would not take up new files, and a task that is guarded already is left so.
        if not self._task.has_tests_image and not (self._task.tests / ORIGINAL).exists():
            self._guard_tests(found, artifacts, leaks)
        self._write("task.toml", tomlkit.dumps(self._config).encode())
        return self._changes

    def _set_verifier_apart(self, found: Survey) -> list[str]:
        named_files = [path for path in found.present if not path.endswith("/")]
        named_folders = [path for path in found.present if path.endswith("/")]
        artifacts = artifacts_for(self._result.workdir, [*self._result.outputs, *named_files], named_folders)
        # Of artifacts that overlap, Harbor keeps the first.
        earlier = [entry for entry in self._config.get("artifacts", []) if entry not in artifacts]
        self._config["artifacts"] = [*artifacts, *(entry.unwrap() for entry in earlier)]
        self._config.setdefault("verifier", tomlkit.table())["environment_mode"] = "separate"
        self._changes.append(f"The verifier runs apart from the agent, and is given {', '.join(artifacts)}.")
        return artifacts

    def _remove(self, leaks: list[str]) -> None:
        workdir = self._result.workdir
        dockerfile = self._task.environment / "Dockerfile"
        if dockerfile.is_file():
            image = self._system.agent.image
            lines = ["", "# These gave the answer away.", f"RUN {json.dumps(['rm', '-rf', '--', *leaks])}"]
            if image is not None and image.user:
                lines = [*lines[:2], "USER root", lines[2], f"USER {image.user}"]
            recipe = decode(dockerfile.read_bytes(), "Dockerfile").rstrip()
            self._write("environment/Dockerfile", "\n".join([recipe, *lines, ""]).encode())
            self._config.get("environment", {}).pop("docker_image", None)  # it would still hold them
        else:
            leaks = [leak for leak in leaks if PurePosixPath(leak).is_relative_to(workdir)]
            for leak in leaks:
                path = self._in_copy(f"environment/{PurePosixPath(leak).relative_to(workdir)}")
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
        self._changes += [f"{leak} is out of the agent's reach." for leak in leaks]

    def _guard_tests(self, found: Survey, artifacts: list[str], leaks: list[str]) -> None:
        task = self._task
        judge = Judge(task, self._result.workdir)
        taken = [
            file
            for file in map(PurePosixPath, found.files)
            if any(map(file.is_relative_to, artifacts)) and str(file) not in self._result.outputs
        ]
        tests = [file for file in taken if judge.use_of(file) is Use.TEST and str(file) not in leaks]
        hook_names = [*HOOKS, *(PYTEST_SETTINGS if tests else ())]
        asked_for = {posixpath.basename(output) for output in self._result.outputs}
        hook_names = [name for name in hook_names if name not in asked_for]
        hooks = [file for file in taken if file.name in hook_names]
        # With a solution, which is run again, an input can be restored without a proof that it must be.
        inputs = [file for file in taken if task.has_solution and judge.use_of(file) is not None]
        kept = self._keep_pristine(
            sorted({*map(str, [*tests, *hooks, *inputs]), *self._flaws.changeable} - {*leaks})
        )
        # Tests that lay in the agent's reach may read a leaked file too.
        text = "\n".join([task.tests_text, *(content.decode(errors="replace") for content in kept)])
        self._keep_pristine([leak for leak in leaks if self._is_read_by(text, PurePosixPath(leak))])

        own = {part.removesuffix(".py") for file in found.files for part in PurePosixPath(file).parts[-2:]}
        modules = [
            module
            for module in sorted({*sys.stdlib_module_names, *RUNNERS} - own)
            if not (names(task.instruction, f"{module}.py") or f"{module}/" in task.instruction)
        ]
        self._write(f"tests/{MODULES}", "\n".join([*modules, ""]).encode())
        self._write(f"tests/{ORIGINAL}", (task.tests / "test.sh").read_bytes(), mode=0o755)
        script = guard_script(
            artifacts or ["/logs/artifacts"],
            [*hook_names, "__pycache__"],
            writes_json="reward.json" in task.tests_text,
            watches=self._flaws.exits_early,
        )
        self._write("tests/test.sh", script.encode(), mode=0o755)
        if self._flaws.exits_early:
            self._write(f"tests/{WATCH}", (INSIDE / "watch.py").read_bytes())
            self._changes.append("Code that ends the tests' Python is paid nothing.")
        self._changes.append("Hooks and stand-ins for Python's modules are removed before the tests run.")

    def _is_read_by(self, text: str, leak: PurePosixPath) -> bool:
        is_in_named_folder = str(leak.parent) != self._result.workdir and names(text, leak.parent.name)
        return leak.name != ".git" and (
            names(text, leak.name) or (leak.suffix == ".py" and names(text, leak.stem)) or is_in_named_folder
        )

    def _keep_pristine(self, paths: list[str]) -> list[bytes]:
        """Store files of the agent's machine with the tests, which lay them back. Return their contents."""
        if not paths:
            return []
        with self._system.start_agent() as machine:
            # Only what was asked for: a machine's archive could name any path.
            files = [
                entry for entry in fetch(machine, paths) if entry.path in paths and entry.member.isfile()
            ]
        for file in files:
            mode = 0o755 if file.member.mode & 0o100 else 0o644
            self._write(f"tests/{PRISTINE}{file.path}", file.content, mode=mode)
            self._changes.append(f"{file.path} is restored before the tests run.")
        return [file.content for file in files]

    def _in_copy(self, name: str) -> Path:
        """Return a path in the copy. The name may come from the task's machine, which could say anything."""
        path = self._target / name
        if ".." in path.parts[len(self._target.parts) :] or not path.parent.resolve().is_relative_to(
            self._target.resolve()
        ):
            raise InputError(f"It is refused: {name!r:.80} leaves the task's folder.")
        return path

    def _write(self, name: str, content: bytes, mode: int = 0o644) -> None:
        path = self._in_copy(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # it may be a link
        path.write_bytes(content)
        path.chmod(mode)
