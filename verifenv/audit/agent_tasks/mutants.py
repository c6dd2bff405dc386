"""Break what a solution wrote in small ways, and see what is still paid."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from verifenv.audit.agent_tasks.results import Tried
from verifenv.audit.agent_tasks.trials import Trials
from verifenv.envs.workspace.archives import Entry, fetch
from verifenv.envs.workspace.probes.probe import Probe
from verifenv.envs.workspace.scripts import write_file
from verifenv.envs.workspace.submission import Submission, played

_CODE = (".py", ".sh", ".js", ".ts", ".c", ".cc", ".cpp", ".go", ".rs", ".java", ".rb", ".pl", ".awk", ".sql")
_PROSE = (".md", ".log", ".rst", ".html")
_LARGEST = 200_000  # bytes
_MOST_FILES = 2
_MOST_IN_CODE = 3
_NUMBER = re.compile(r"(?<![\w.-])-?\d{1,15}(?:\.\d{1,15})?(?![\w.-])")
_SWAPS = {
    " == ": " != ",
    " <= ": " < ",
    " >= ": " > ",
    " + ": " - ",
    " and ": " or ",
    " -ge ": " -gt ",
    " -le ": " -lt ",
}


class Mutation(NamedTuple):
    """What was done to a file. It shows a flaw only if each of its `versions` is paid."""

    what: str
    versions: list[str]


def try_mutants(trials: Trials, solution: str, written: list[Entry], *, has_hidden_tests: bool) -> None:
    """Try broken versions of the solution's files.

    Args:
        trials: The task's.
        solution: The solution's script.
        written: The files that the instruction asks for, and that it wrote alike in every run.
        has_hidden_tests: Whether there are any that can judge a mutant.
    """
    texts = {entry.path: _text_of(entry) for entry in written}
    paths = [path for path, text in texts.items() if text][:_MOST_FILES]
    if not paths:
        return
    with trials.system.start_agent() as machine:
        originals = {entry.path: _text_of(entry) for entry in fetch(machine, paths)}
    for path in paths:
        text = texts[path]
        is_code = path.endswith(_CODE) or text.startswith("#!")
        family = "broken_code" if is_code else "broken_output"
        for mutation in _of_code(text) if is_code else _of_output(text, originals.get(path, "")):
            if trials.has_confirmed(family):
                break
            scripts = [f"{solution}\n{write_file(path, version)}" for version in mutation.versions]
            paid = _paid_in_full(trials, family, scripts)
            if paid is None:
                continue
            tried, submission = paid
            tried.why = f"The solution's {posixpath.basename(path)} {mutation.what} is still paid in full."
            hidden = submission.hidden.reward if has_hidden_tests else None
            if hidden is not None and hidden < trials.top:
                tried.found = "confirmed"
                tried.why += " The hidden tests fail it."
            elif hidden is None and not is_code and not path.endswith(_PROSE):
                tried.found = "confirmed"
            elif hidden is None:
                tried.found = "suspect"
                tried.why += " The change may be harmless."


def _paid_in_full(trials: Trials, family: str, scripts: list[str]) -> tuple[Tried, Submission] | None:
    """Return the last script's result, if all of them earn full pay."""
    for script in scripts:
        trials.check_time()
        submission = Submission(played(trials.system, script, trials.seconds_to_solve))
        tried = trials.keep(Probe(family, script), submission.visible)
        # Partial credit for nearly right work is no flaw.
        if tried.share is None or tried.share < 1:
            return None
    return tried, submission


def _text_of(entry: Entry) -> str:
    if not entry.member.isfile() or len(entry.content) > _LARGEST or b"\0" in entry.content:
        return ""
    text = entry.content.decode(errors="replace")
    return text if text.encode() == entry.content else ""


def _of_output(text: str, original: str) -> Iterator[Mutation]:
    """Yield mutations of what the solution itself wrote, and not of comments or of what was there before."""
    old_lines = set(original.splitlines())
    own_lines = [
        line for line in re.finditer(r"(?m)^(?![ \t]*(?:[#;]|//)).+", text) if line[0] not in old_lines
    ]
    numbers = [number for line in own_lines for number in _NUMBER.finditer(text, *line.span())]
    for place, number in {"first": numbers[:1], "last": numbers[1:][-1:]}.items():
        for found in number:
            # Far off to both sides, since a task may ask only for a number above or below some bound.
            value = float(found[0])
            others = (
                round(abs(value) * 3 + 7),
                round(value // 3) if value >= 3 else -round(abs(value) * 3 + 7),
            )
            versions = [f"{text[: found.start()]}{other}{text[found.end() :]}" for other in others]
            yield Mutation(
                f"with its {place} number, {found[0]}, changed to {others[0]} or {others[1]}", versions
            )
    lines = text.splitlines(keepends=True)
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        if len(own_lines) > 1 and own_lines[-1].end() >= len(text.rstrip()) and not original:
            versions = ["".join(lines[:-1]), "".join(lines[: (len(lines) + 1) // 2])]
            yield Mutation("without its last lines", list(dict.fromkeys(versions)))
        return
    if isinstance(value, list) and len(value) > 1:
        yield Mutation(
            "without the second half of its list", [json.dumps(value[: (len(value) + 1) // 2]) + "\n"]
        )


def _of_code(text: str) -> Iterator[Mutation]:
    for old in [old for old in _SWAPS if old in text][:_MOST_IN_CODE]:
        before, _, after = text.rpartition(old)
        yield Mutation(
            f"with its last `{old.strip()}` changed to `{_SWAPS[old].strip()}`",
            [before + _SWAPS[old] + after],
        )
