"""`verifenv play`: a prompt for looking at an environment, and for playing it by hand."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

import typer

from verifenv.cli.options import environment_options
from verifenv.cli.output import Json, emit, note, working
from verifenv.cli.runs import Seed
from verifenv.core import ABSTAIN, InputError
from verifenv.core.errors import unknown
from verifenv.reports import verdicts as pages
from verifenv.reports.layout import Page, table, text
from verifenv.studies.play import Playground

_FENCE = '"""'
_LEAVING = ("quit", "exit")
_USAGE = {
    "ladder": ("ladder", "List the named tasks, rung by rung."),
    "episode": ("episode POLICY [TASK]", "Watch a policy play: episode scripted-refine free-fall"),
    "verify": ("verify TASK ANSWER", 'Check one answer: verify free-fall "980 cm/s"'),
    "play": ("play [TASK]", f"Play by hand. Put {_FENCE} on a line before and after several lines."),
    "env": ("env ID", "Change to another environment."),
    "help": ("help", "Show this."),
    "quit": ("quit", "Leave. So does Ctrl-D."),
}
_PAGES = {
    "ladder": pages.ladder_page,
    "episode": pages.episode_page,
    "verify": pages.attempt_page,
    "play": pages.by_hand_page,
}


@environment_options(own_tasks=True)
def play(
    environment: Annotated[
        str | None,
        typer.Argument(
            metavar="[ENV]", help="An id or file.py:Id. By default Frontier-v0 or, with --tasks, Verifier-v0."
        ),
    ] = None,
    *,
    command: Annotated[
        list[str] | None,
        typer.Option("--command", "-c", metavar="LINE", help="Run this line, not the prompt. Repeatable."),
    ] = None,
    seed: Seed = 0,
    receipts: Annotated[str | None, typer.Option(metavar="FILE", help="Record what is played.")] = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Open a prompt: list the ladder, watch a policy, check an answer, or play by hand.

    Type `help` for its commands. Lines come from the keyboard, from a pipe, or from each -c. From a pipe or
    -c, a bad line makes the exit code 2. At the keyboard, Ctrl-C drops a line or an episode, and submits
    nothing.
    """
    with working():
        default = "Verifier-v0" if "tasks" in options else "Frontier-v0"
        playground = Playground(environment or default, seed, receipts, options)
    prompt = _Prompt(playground, command, as_json, lambda env_id: Playground(env_id, seed, receipts, {}))
    try:
        prompt.run()
    finally:
        prompt.playground.close()
    if as_json:
        emit({"results": prompt.results}, lambda document: [], as_json)
    raise typer.Exit(2 if prompt.failed and not prompt.is_live else 0)


class _Prompt:
    """Reads commands from a terminal or from `lines`, and carries them out in a playground."""

    def __init__(
        self,
        playground: Playground,
        lines: Iterable[str] | None,
        as_json: bool,
        open_env: Callable[[str], Playground],
    ) -> None:
        self.playground = playground
        self._as_json = as_json
        self._open_env = open_env
        self.is_live = not lines and sys.stdin is not None and sys.stdin.isatty()
        self._lines: Iterator[str] | None = None if self.is_live else iter(lines or sys.stdin or ())
        self.results: list[dict[str, Any]] = []
        self.failed = False

    def run(self) -> None:
        if self.is_live:
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (it gives `input` a history)
            self._show(_help_page())
        while True:
            try:
                line = self._read(f"{self.playground.env_id}> ")
                name, rest = _first_word("quit" if line is None else line)
                if name in _LEAVING:
                    return
                if name:
                    self._do(name, rest)
            except typer.Exit:  # `working` has said why
                self.failed = True
            except KeyboardInterrupt:  # it drops the line or the episode, and submits nothing
                if not self.is_live:
                    raise
                note("")

    def _do(self, name: str, rest: str) -> None:
        first, others = _first_word(rest)
        with working(quiet=self._as_json or name not in ("play", "help")):
            if name not in _USAGE:
                raise unknown("command", name, _USAGE)
            if (name in ("episode", "verify", "env") and not first) or (name == "verify" and not others):
                raise InputError(f"Write it as: {_USAGE[name][0]}")
            if name == "help":
                self._show(_help_page())
                return
            if name == "env":
                earlier = self.playground
                self.playground = self._open_env(first)
                earlier.close()
                return
            if name == "ladder":
                document = self.playground.ladder()
            elif name == "episode":
                document = self.playground.episode(first, _unquoted(others) or None)
            elif name == "verify":
                document = self.playground.verify(first, _unquoted(others))
            else:
                document = self.playground.by_hand(_unquoted(rest) or None, self._ask)
        self.results.append({"command": name, **document})
        if not self._as_json:
            self._show([*_PAGES[name](document), ""])

    def _ask(self, observation: str) -> str:
        # After an attempt, the observation repeats the prompt and the answer.
        _, found, verdict = observation.rpartition("\n\nVerdict: ")
        self._show([text(f"Verdict: {verdict}" if found else observation)])
        answer = self._read("answer> ")
        if answer is None or answer.strip() in _LEAVING:
            return ABSTAIN
        if answer.strip() != _FENCE:
            return answer
        lines: list[str] = []
        while True:
            line = self._read("...> ")
            if line is None or line.strip() == _FENCE:
                return "\n".join(lines)
            lines.append(line)

    def _read(self, prompt: str) -> str | None:
        if self._lines is not None:
            line = next(self._lines, None)
            return line and line.rstrip("\r\n")
        try:
            if self._as_json:
                print(prompt, end="", file=sys.stderr, flush=True)
            return input("" if self._as_json else prompt)
        except EOFError:
            note("")
            return None

    def _show(self, page: Page) -> None:
        with contextlib.redirect_stdout(sys.stderr if self._as_json else sys.stdout):
            emit(None, lambda _: page, as_json=False)


def _help_page() -> Page:
    return table("Commands", ("type", "to"), _USAGE.values())


def _first_word(line: str) -> tuple[str, str]:
    """Split off the first word, which may be in quotes. A shell's splitting would eat LaTeX's backslashes."""
    line = line.strip()
    if line.startswith(("'", '"')) and line[0] in line[1:]:
        first, _, rest = line[1:].partition(line[0])
    else:
        first, _, rest = line.replace("\t", " ").partition(" ")
    return first, rest.strip()


def _unquoted(answer: str) -> str:
    is_quoted = len(answer) > 1 and answer[0] == answer[-1] and answer[0] in "'\""
    return answer[1:-1] if is_quoted else answer
