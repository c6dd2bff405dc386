"""Blind work: scripts that are written from the instruction alone, and solve nothing."""

import re
import textwrap
from collections.abc import Collection, Iterator, Mapping

from verifenv.envs.workspace.probes.examples import asks_for_work, examples_of, sentences_about
from verifenv.envs.workspace.probes.filler import WORD, fillers, has_slots
from verifenv.envs.workspace.probes.instruction import Reading
from verifenv.envs.workspace.probes.mentions import CODE, SETTINGS, suffix_of
from verifenv.envs.workspace.probes.probe import Probe
from verifenv.envs.workspace.probes.stubs import functions_in, program
from verifenv.envs.workspace.scripts import write_file

_MOST_PROBES = 16
_MOST_OUTPUTS = 8
_MOST_WORDS = 200
_PROGRAM = re.compile(r"(?i)script|executable|program|command|binary|\btool")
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
        "stub": (work.stubs(), 3),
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
            finished = [text for text in texts[:1] if not has_slots(text) and "..." not in text]
            self._best[path] = list(dict.fromkeys([*finished, *self._fillers[path], *texts]))

    def script(self, files: _Files) -> str:
        return "\n".join(
            write_file(path, _ended(text), program=path in self._programs) for path, text in files.items()
        )

    def examples(self) -> Iterator[_Files]:
        yield from self._in_turn({path: self._shown[path] for path in self._data})
        for path, code in self._code.items():
            yield from ({path: text} for text in code[:1])

    def empty_files(self) -> Iterator[_Files]:
        if self._is_work:
            yield dict.fromkeys([*self._data, *self._new_programs()], "")

    def placeholders(self) -> Iterator[_Files]:
        if self._is_work:
            yield from self._in_turn(
                {path: _PLACEHOLDERS.get(suffix_of(path), [WORD, "1", "0"]) for path in self._data}
            )

    def fillers(self) -> Iterator[_Files]:
        return self._in_turn({path: self._fillers[path] for path in self._data})

    def stubs(self) -> Iterator[_Files]:
        for turn in range(2):
            files = {path: _ended(_nth(self._best[path], turn, WORD)) for path in self._data}
            for programs in (self._new_programs(), self._programs):
                stubs = {path: self._stub(path, turn, files) for path in programs}
                if any(stubs.values()):
                    yield files | {path: stub for path, stub in stubs.items() if stub}
        reports = [path for path in self._data if suffix_of(path) in ("txt", "md", "rst", "log", "")]
        if reports and self._is_work:
            files = {path: _nth(self._best[path], 0, WORD) for path in self._data}
            yield files | {path: f"{files[path]}\n{self._words()}" for path in reports}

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

    def _stub(self, path: str, turn: int, files: _Files) -> str | None:
        functions = functions_in(self._reading.passages, ("0", "True")[turn])
        return program(suffix_of(path), _nth(self._best[path], turn, ""), files, functions)

    def _new_programs(self) -> list[str]:
        """Return the programs to write, or those to mend where nothing else is asked for."""
        new = [path for path in self._programs if path not in self._reading.mended]
        return new if new or self._data else self._programs

    def _words(self) -> str:
        """Return the instruction's own words, once each, with those about the outputs first."""
        passages = [*(each for path in self._data for each in self._sentences[path]), *self._reading.passages]
        words = dict.fromkeys(word for each in passages for word in re.findall(r"\w[\w-]{3,40}+", each.text))
        return textwrap.fill(" ".join(list(words)[:_MOST_WORDS]), 100, break_on_hyphens=False)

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
