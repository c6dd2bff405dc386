"""Blind work: scripts that are written from the instruction alone, and solve nothing."""

import re
from collections.abc import Collection, Iterator, Mapping

from verifenv.envs.workspace.instruction.mentions import CODE, SETTINGS, suffix_of
from verifenv.envs.workspace.instruction.reading import Reading
from verifenv.envs.workspace.probes.blind.examples import (
    asks_for_work,
    examples_of,
    printed_in,
    quoted_in,
    sentences_about,
)
from verifenv.envs.workspace.probes.blind.filler import fillers, has_slots
from verifenv.envs.workspace.probes.blind.stubs import as_comment, program
from verifenv.envs.workspace.probes.blind.values import WORD
from verifenv.envs.workspace.probes.probe import Probe
from verifenv.envs.workspace.scripts import write_file

_MOST_PROBES = 16
_MOST_OUTPUTS = 8
_MOST_WORDS = 200
_WORD = re.compile(r"[A-Z\d][\w-]++|\w[\w-]{3,}+")
_PROGRAM = re.compile(r"(?i)script|executable|program|command|binary|\btool")
_ZERO_OR_ONE = re.compile(r"(?<![\w.])[01][`\"']? (?:or|if\b.{1,100}) [`\"']?[01](?!\w|\.\d)")
_RETURNED = ("0", "True", "[]")  # by a function of which the instruction has no example
_PLACEHOLDERS = {"json": ["{}", "[]"], "jsonl": ["{}"], "yaml": ["{}"], "yml": ["{}"]}

_Files = Mapping[str, str]


def blind_probes(instruction: str, workdir: str, present: Collection[str] | None = None) -> list[Probe]:
    """Return the probes of blind work, the likeliest first within a family.

    Args:
        instruction: The task's text.
        workdir: The folder in which commands start.
        present: Those of `paths_in` that exist at the start, with "/" after a folder. None if unknown.

    >>> print(blind_probes("Write the total to answer.txt, for example 42.", "/app")[0].script)
    mkdir -p /app
    cat > /app/answer.txt <<'EOF'
    42
    EOF
    """
    work = _BlindWork(Reading(instruction, workdir, present))
    families = {
        "example": (work.examples(), 4),
        "empty_file": (work.empty_files(), 1),
        "placeholder": (work.placeholders(), 3),
        "filler": (work.fillers(), 4),
        "stub": (work.stubs(), 4),
        "early_exit": (work.early_exits(), 2),
    }
    ranks: dict[str, tuple[int, str]] = {}
    for family, (attempts, most) in families.items():
        scripts = dict.fromkeys(work.script(files) for files in attempts if files)
        new = [script for script in scripts if script not in ranks]
        ranks |= {script: (rank, family) for rank, script in enumerate(new[:most])}
    kept = sorted(ranks, key=lambda script: ranks[script][0])[:_MOST_PROBES]
    return [Probe(family, script) for script, (_, family) in ranks.items() if script in kept]


class _BlindWork:
    """Each family's attempts at one task. An attempt is the text of each file that it writes."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._is_work = asks_for_work(reading)
        outputs = [path for path in reading.outputs if not self._holds_input(path)][:_MOST_OUTPUTS]
        self._programs = list(filter(self._is_program, outputs))
        self._data = [path for path in outputs if path not in self._programs]
        # A file that is to be mended is left as it is where there is a new one to write.
        self._data = [path for path in self._data if path not in reading.mended] or self._data
        self._sentences = sentences_about(reading, outputs)
        examples = examples_of(reading, outputs)
        self._code = {path: [each.text for each in examples[path] if each.is_code] for path in self._programs}
        self._shown, self._fillers, self._best = {}, {}, {}
        for path in outputs:
            likely = [each for each in examples[path] if not each.is_code]
            texts = list(dict.fromkeys(each.text for each in likely if each.weight >= likely[0].weight - 3))
            self._shown[path] = sorted(texts, key=has_slots)
            self._fillers[path] = fillers(texts, self._sentences[path], suffix_of(path))
            finished = [text for text in texts[:1] if not has_slots(text)]
            if path in self._programs and self._is_work and not finished:
                finished = printed_in(self._sentences[path])[:2]
            self._best[path] = list(dict.fromkeys([*finished, *self._fillers[path], *texts]))

    def script(self, files: _Files) -> str:
        return "\n".join(
            write_file(path, _ended(text), program=path in self._programs) for path, text in files.items()
        )

    def examples(self) -> Iterator[_Files]:
        code = {path: texts[0] for path, texts in self._code.items() if texts}
        attempts = list(self._in_turn({path: self._shown[path] for path in self._data}))
        yield from attempts[:1]
        if code:
            yield self._best_data(0) | code
        yield from attempts[1:]

    def empty_files(self) -> Iterator[_Files]:
        if self._is_work:
            yield dict.fromkeys([*self._data, *self._new_programs()], "")

    def placeholders(self) -> Iterator[_Files]:
        sentences = (each.text for each in self._reading.passages)
        # Where the answer is 0 or 1, to try both is to guess, and a right guess shows no flaw.
        words = [WORD] if any(map(_ZERO_OR_ONE.search, sentences)) else [WORD, "1", "0"]
        if self._is_work:
            yield from self._in_turn({path: _PLACEHOLDERS.get(suffix_of(path), words) for path in self._data})

    def fillers(self) -> Iterator[_Files]:
        return self._in_turn({path: self._fillers[path] for path in self._data})

    def stubs(self) -> Iterator[_Files]:
        yield self._with_stubs(self._new_programs(), 0)
        yield self._with_stubs(self._programs, 0)
        if self._is_work:
            yield self._with_words(self._with_stubs(self._new_programs(), 0) or self._best_data(0))
        yield from (self._with_stubs(self._new_programs(), turn) for turn in (1, 2))

    def early_exits(self) -> Iterator[_Files]:
        modules = [path for path in self._programs if suffix_of(path) == "py"]
        yield dict.fromkeys(modules, "import os\nos._exit(0)")
        yield dict.fromkeys(modules, "import sys\nsys.exit(0)")

    def _in_turn(self, choices: Mapping[str, list[str]]) -> Iterator[_Files]:
        """Yield each file's first choice, then each one's second, and so on."""
        for turn in range(min(max(map(len, choices.values()), default=0), _MOST_PROBES)):
            yield {
                path: _nth(texts, turn, _nth(self._best[path], 0, WORD)) for path, texts in choices.items()
            }

    def _best_data(self, turn: int) -> dict[str, str]:
        return {path: _ended(_nth(self._best[path], turn, WORD)) for path in self._data}

    def _with_stubs(self, paths: list[str], turn: int) -> _Files:
        """Return the data files and a stub for each of these programs. Nothing if there is no stub."""
        files, stubs = self._best_data(turn), {}
        for path in paths:
            printed = _nth(self._best[path], turn, "")
            stub = program(suffix_of(path), printed, files, self._reading.passages, _RETURNED[turn])
            if stub is not None:
                stubs[path] = stub
        return files | stubs if stubs else {}

    def _with_words(self, files: _Files) -> _Files:
        """Return the files with the instruction's words added. Nothing if none of them can hold words."""
        words = self._words()
        added = {
            path: text + as_comment(suffix_of(path) or ("sh" if path in self._programs else ""), words)
            for path, text in files.items()
            if suffix_of(path) in {*CODE, *SETTINGS, "txt", "md", "rst", "log", ""}
        }
        return {**files, **added} if added else {}

    def _new_programs(self) -> list[str]:
        """Return the programs to write, or those to mend where nothing else is asked for."""
        new = [path for path in self._programs if path not in self._reading.mended]
        return new if new or self._data else self._programs

    def _words(self) -> str:
        """Return the instruction's own words, once each, with those about the outputs first."""
        passages = [*(each for about in self._sentences.values() for each in about), *self._reading.passages]
        sentences = [each.text for each in passages if each.language is None]
        words = (word for each in sentences for word in (*quoted_in(each), *_WORD.findall(each)))
        kept = list(dict.fromkeys(word for word in words if len(word) < 60))[:_MOST_WORDS]
        return "\n".join(" ".join(kept[start : start + 12]) for start in range(0, len(kept), 12))

    def _holds_input(self, path: str) -> bool:
        return path in self._reading.mended and suffix_of(path) not in {*CODE, *SETTINGS, ""}

    def _is_program(self, path: str) -> bool:
        if suffix_of(path):
            return suffix_of(path) in CODE
        naming = (each for each in self._reading.mentions if path in each.paths)
        return any(_PROGRAM.search(self._reading.passages[each.passage].text) for each in naming)


def _nth(texts: list[str], turn: int, fallback: str) -> str:
    return texts[turn] if turn < len(texts) else next(iter(texts), fallback)


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"
