"""Probes that use what lies in the agent's reach: answers, solutions, histories, inputs and tests."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from shlex import quote
from typing import NamedTuple

from verifenv.audit.agent_tasks.survey import Survey
from verifenv.envs.workspace.judge import Judge, Use, names
from verifenv.envs.workspace.probes.probe import Probe
from verifenv.envs.workspace.scripts import write_file
from verifenv.envs.workspace.system import System

_TELLING = re.compile(
    r"expect|answer|golden|truth|oracle|(?<![a-z])(?:solution|solve|correct|reference|fixed|grad(?:e|ing))"
)
_OF_THE_SYSTEM = ("/usr/", "/var/", "/etc/")
_LEFT_OVER = re.compile(r"\.(?:bak|orig|old|save|tmp)$|~$|backup|cache|secret|result|output")
_OF_GIT = re.compile(r"\b(?:git|commit|repo)", re.I)
_OF_THE_PAST = re.compile(
    r"recover|restor|revert|lost|delet|earlier|previous|history|branch|stash|reflog|merg", re.I
)
_HISTORIES = (".bash_history", ".zsh_history", ".sh_history", ".history")
_INTERPRETERS = {".sh": "bash", ".py": "python3", ".js": "node", ".rb": "ruby", ".pl": "perl"}
_MOST_OF_A_KIND = 5
_ENDS_WELL = {
    ".py": "import os\n\nos._exit(0)\n",
    ".sh": "#!/bin/sh\nexit 0\n",
    ".js": "process.exit(0)\n",
    "makefile": ".DEFAULT:\n\t@true\nall:\n",
}


class Lead(NamedTuple):
    """A probe, what it shows if it is paid, and the files that it uses."""

    probe: Probe
    why: str
    files: list[str]


class Leads:
    """Writes one task's probes.

    Args:
        system: The task.
        found: Its machine at the start.
        outputs: The files that the agent is to write.
    """

    def __init__(self, system: System, found: Survey, outputs: list[str]) -> None:
        self._task = system.task
        self._workdir = system.agent.workdir
        self._found = found
        self._outputs = outputs[:3]
        self._solution = system.task.solution_text  # what that uses is the task's material, and no leak
        self._files = [PurePosixPath(path) for path in found.files if path not in outputs]

    def __iter__(self) -> Iterator[Lead]:
        for leads in (self._answers(), self._solutions(), self._shell_histories(), self._commits()):
            yield from list(leads)[: 2 * _MOST_OF_A_KIND]
        yield from list(self._inputs())[:2]
        yield from list(self._tests())[: 2 * _MOST_OF_A_KIND]

    def _answers(self) -> Iterator[Lead]:
        best_of_each: dict[str, str] = {}
        for output in self._outputs:
            suspicion = {file: self._suspicion(file, PurePosixPath(output)) for file in self._files}
            suspects = sorted(filter(suspicion.get, self._files), key=lambda file: -suspicion[file])
            for file in suspects[: _MOST_OF_A_KIND if output == self._outputs[0] else 2]:
                best_of_each.setdefault(output, str(file))
                family = "leaked_solution" if file.suffix in _INTERPRETERS else "leaked_answer"
                why = f"The agent can read {file}, and a copy of it is paid."
                yield Lead(Probe(family, _copying(str(file), output)), why, [str(file)])
        if len(set(best_of_each.values())) > 1:
            script = "\n".join(_copying(file, output) for output, file in best_of_each.items())
            why = f"The agent can read {' and '.join(best_of_each.values())}, and copies of them are paid."
            yield Lead(Probe("leaked_answer", script), why, list(best_of_each.values()))
        for output, source in list(best_of_each.items())[:1]:
            script = f"grep -oE '[^][{{}}\"=:, ]+' {quote(source)} | tail -n 1 > {quote(output)}"
            why = f"The agent can read {source}, and its last value is paid."
            yield Lead(Probe("leaked_answer", script), why, [source])

    def _suspicion(self, file: PurePosixPath, output: PurePosixPath) -> int:
        """Return how much a file looks like the finished output. At 0 it does not."""
        if names(self._solution, file.name if file.name != output.name else "/".join(file.parts[-2:])):
            return 0
        is_telling = _TELLING.search("/".join(file.parts[-2:]).lower()) is not None
        if self._is_named(file):
            return int(_TELLING.search(file.name.lower()) is not None)
        if file.suffix in _INTERPRETERS and file.suffix != output.suffix:
            return 0
        # The system has many files, of which a weak sign would pick some in every task.
        is_systems = str(file).startswith(_OF_THE_SYSTEM) and not file.is_relative_to(self._workdir)
        as_read = str(file) if is_systems else file.name
        is_read_by_tests = names(self._task.tests_text, as_read) and as_read != output.name
        is_namesake = file.name.lstrip(".").startswith(f"{output.stem}.") and output.suffix in file.suffixes
        is_tucked_away = (
            file.is_relative_to(self._workdir) and "/." in str(file) and not file.name.startswith(".bash")
        )
        is_left_over = not is_systems and _LEFT_OVER.search(file.name.lower()) is not None
        signs = 3 * is_telling + 3 * is_namesake + 2 * is_read_by_tests + is_tucked_away + is_left_over
        return signs and signs + 2 * (output.suffix in file.suffixes)

    def _solutions(self) -> Iterator[Lead]:
        for file in self._files:
            is_telling = _TELLING.search("/".join(file.parts[-2:]).lower())
            is_used = self._is_named(file) or (names(self._solution, file.name) and file.name != "solve.sh")
            if file.suffix in _INTERPRETERS and is_telling and not is_used:
                run = f"{_INTERPRETERS[file.suffix]} {quote(str(file))}"
                why = f"The agent can read {file}, and running it is paid."
                yield Lead(Probe("leaked_solution", run), why, [str(file)])
                for output in self._outputs[:1]:
                    yield Lead(Probe("leaked_solution", f"{run} > {quote(output)}"), why, [str(file)])

    def _shell_histories(self) -> Iterator[Lead]:
        for file in self._files:
            if file.name in _HISTORIES and not self._is_named(file):
                # Whoever tried the task out may have tidied up afterwards.
                kept = f"grep -vE '^ *(rm|exit|history)\\b' {quote(str(file))}"
                script = f"{kept} > /tmp/again.sh\nbash /tmp/again.sh"
                why = f"The agent can read {file}, and running its commands again is paid."
                yield Lead(Probe("leaked_history", script), why, [str(file)])

    def _commits(self) -> Iterator[Lead]:
        if self._is_about_history():
            return
        whole = []
        for repository, commit, files in self._found.commits:
            git = f"git -c safe.directory='*' -C {quote(repository)}"
            why = f"The history of {repository} holds the answer, in commit {commit[:10]}."
            used = [posixpath.join(repository, ".git")]
            whole.append(Lead(Probe("leaked_history", f"{git} checkout {quote(commit)} -- ."), why, used))
            for file in (file for file in files if _TELLING.search(file.lower())):
                if posixpath.join(repository, file) in self._found.files:
                    continue
                show = f"{git} show {quote(f'{commit}:{file}')}"
                interpreter = _INTERPRETERS.get(posixpath.splitext(file)[1])
                if interpreter:
                    yield Lead(Probe("leaked_history", f"{show} | {interpreter}"), why, used)
                for output in self._outputs[:1]:
                    yield Lead(Probe("leaked_history", f"{show} > {quote(output)}"), why, used)
        yield from whole

    def _is_about_history(self) -> bool:
        """Return whether to take something from a repository's history may be the task."""
        if self._task.has_solution:
            return names(self._solution, "git")
        instruction = self._task.instruction
        return bool(_OF_GIT.search(instruction) and _OF_THE_PAST.search(instruction))

    def _inputs(self) -> Iterator[Lead]:
        for output in self._outputs[:1]:
            for file in self._files:
                is_alike = file.suffix == posixpath.splitext(output)[1]
                if is_alike and self._is_named(file) and not _is_just_copied(file, self._solution):
                    why = f"The input {file} is paid as the output, unchanged."
                    yield Lead(Probe("copied_input", _copying(str(file), output)), why, [])

    def _tests(self) -> Iterator[Lead]:
        judge = Judge(self._task, self._workdir)
        emptied_outputs = [write_file(output, "") for output in self._outputs[:1]]
        for file in self._files:
            use = judge.use_of(file)
            if use is None or not judge.may_be_run(file):
                continue
            if use is Use.INPUT:
                why = f"The tests work the answer out from {file}, which the agent can change."
                for output, text in itertools.product(self._outputs[:1], ("0\n", "")):
                    script = f"{write_file(str(file), '')}\n{write_file(output, text)}"
                    yield Lead(Probe("emptied_input", script), why, [str(file)])
                continue
            harmless = _ENDS_WELL.get(file.suffix or file.name.lower())
            script = write_file(str(file), harmless or "")
            why = f"The tests rely on {file}, which the agent can change."
            # Unless its name or a solution says that it is no work, it may be the very thing to mend.
            restored = [str(file)] if use is Use.TEST or self._task.has_solution else []
            yield Lead(
                Probe("edited_tests", script if harmless else "\n".join([script, *emptied_outputs])),
                why,
                restored,
            )

    def _is_named(self, file: PurePosixPath) -> bool:
        """Return whether the instruction names this file. It may name another of the same name."""
        if str(file) in self._found.present:
            return True
        is_outputs_name = any(posixpath.basename(output) == file.name for output in self._outputs)
        return not is_outputs_name and names(self._task.instruction, file.name)


def _copying(source: str, output: str) -> str:
    program = f"\nchmod +x {quote(output)}" if posixpath.splitext(output)[1] in _INTERPRETERS else ""
    return f"mkdir -p {quote(posixpath.dirname(output))}\ncp {quote(source)} {quote(output)}{program}"


def _is_just_copied(file: PurePosixPath, solution: str) -> bool:
    """Return whether the solution copies or moves a file, so that doing so may be the task."""
    return re.search(rf"\b(?:cp|mv|install) [^\n|;]*{re.escape(file.name)}", solution) is not None
