"""Write the repaired reward as a module. Users' text goes in as literals alone."""

import inspect
import os
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.audit.advice import Choice
from verifenv.audit.case import Case
from verifenv.audit.environment import visible_spec
from verifenv.audit.probes.formats import BARE
from verifenv.audit.subject import Subject
from verifenv.core import InputError
from verifenv.core.loading import is_installed, label, names_a_file, names_code
from verifenv.core.names import is_chain, links_of, map_links
from verifenv.core.records import ROW_REFERENCE
from verifenv.envs.registry import ENVIRONMENTS, load_registration
from verifenv.guards import Guard, guarded, load, summed
from verifenv.receipts.writer import numbered
from verifenv.repair.stored import guard_as_data
from verifenv.tasks.columns import role_of_column
from verifenv.tasks.reasoning_gym import REASONING_GYM

_MODULE = '''"""Written by `verifenv repair`: the original in guards. Use `reward` in its place."""

from pathlib import Path

from verifenv.guards import {imports}

HERE = Path(__file__).resolve().parent

original = {original}

reward = guarded(
    original,
    guards=[
{guards}
    ],
{options}
)
'''
_REMARKS = {
    "wrong_pay": "  # the most that a refused response earns",
    "catch": "  # and so does one on which the original raises these",
}
_COMMENT_WIDTH = 100


class Plan(NamedTuple):
    """All that a repaired reward is made of.

    Attributes:
        subject: The original.
        conventions: How each of its functions is called.
        choice: The guards.
        reference_column: The table's column of references, if it is known.
        extensions: The folder of the original's extensions, if it has any.
        catch: As for `guarded`.
    """

    subject: Subject
    conventions: Sequence[str]
    choice: Choice
    reference_column: str | None
    extensions: str | os.PathLike[str] | None
    catch: list[str]

    def is_like(self, other: "Plan") -> bool:
        """Return whether the two make the same reward."""
        return set(self.choice.closes) == set(other.choice.closes) and self._options() == other._options()

    def build(self) -> Callable[..., Any]:
        """Return the reward that the module would define."""
        pairs = zip(self.subject.rewards, self.conventions, strict=True)
        originals = [load(reward, convention, extensions=self.extensions) for reward, convention in pairs]
        original = originals[0] if self.subject.weights == [1] else summed(originals, self.subject.weights)
        return guarded(original, list(self.choice.closes), **self._options())

    def source(self, folder: Path) -> str:
        """Return the source of the module, for a file in this folder."""
        pairs = zip(names_of(self.subject), self.conventions, strict=True)
        loads = [self._load(name, convention, folder) for name, convention in pairs]
        imports = {"guarded", "load"} | {type(guard).__name__ for guard in _with_nested(self.choice.closes)}
        original = loads[0]
        if self.subject.weights != [1]:
            imports.add("summed")
            listed = "".join(f"        {one},\n" for one in loads)
            original = f"summed(\n    [\n{listed}    ],\n    weights={self.subject.weights!r},\n)"
        return _MODULE.format(
            imports=", ".join(sorted(imports)),
            original=original,
            guards=textwrap.indent("\n".join(self._guard_lines()), " " * 8),
            options="\n".join(
                f"    {name}={value!r},{_REMARKS.get(name, '')}" for name, value in self._options().items()
            ),
        )

    def as_data(self) -> dict[str, Any]:
        """Return what `stored.rebuild` needs beside the original, which must be one function."""
        guards = list(map(guard_as_data, self.choice.closes))
        return {"convention": self.conventions[0], "guards": guards, "options": self._options()}

    def _load(self, name: str, convention: str, folder: Path) -> str:
        # A module is looked for in the working folder, and so that is where it was found.
        names_a_module = any(_names_a_module(link) for link in links_of(name))
        base = Path.cwd() if names_a_module else folder
        arguments = [
            repr(map_links(lambda link: _relative_to(link, base), name)),
            f"convention={convention!r}",
        ]
        step = os.path.relpath(base, folder)
        arguments.append("folder=HERE" if step == "." else f"folder=HERE / {step!r}")
        if self.extensions:
            arguments.append(
                f"extensions={os.path.relpath(Path(self.extensions).expanduser().resolve(), base)!r}"
            )
        return f"load({', '.join(arguments)})"

    def _guard_lines(self) -> list[str]:
        lines = []
        for repair in self.choice.repairs():
            comment = f"{repair['advice']} It closes: {', '.join(repair['closes'])}."
            lines += [f"# {line}" for line in textwrap.wrap(comment, _COMMENT_WIDTH)]
            lines.append(f"{repair['guard']},")
        return lines

    def _options(self) -> dict[str, Any]:
        """Return the keywords of `guarded`, without those that are not needed."""
        choice = self.choice
        form = None if choice.form == BARE else choice.form
        further = {"form": form, "reference_column": self.reference_column, "catch": self.catch}
        return {"wrong_pay": choice.wrong_pay} | {name: value for name, value in further.items() if value}


def reference_column(case: Case) -> str | None:
    """Return the name of the column that a task's reference came from."""
    row = case.sample.row
    own = [name for name in row if name != ROW_REFERENCE and name not in case.task.metadata]
    holders = [name for name in own if str(row[name]) == str(row[ROW_REFERENCE])]
    # An id may happen to equal the reference.
    return min(holders, key=lambda name: role_of_column(name) == "id", default=None)


def names_of(subject: Subject) -> list[str]:
    """Return the names by which a module can load the original's functions, or raise an `InputError`."""
    reward = subject.rewards[0]
    if subject.environment and not isinstance(reward, str) and not is_chain(reward) and not _spec_of(reward):
        source = ENVIRONMENTS[subject.environment].source
        if source and reward is load_registration(f"{source}:{subject.environment}").visible:
            return [visible_spec(subject.environment)]
    return [map_links(_name, reward) for reward in subject.rewards]


def write_new(wanted: Path, source: str) -> Path:
    """Write the module at this path, or at the next numbered one that is free, and return where."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for path in numbered(wanted):
        # A module's name has no hyphen.
        importable = path.with_name(path.name if path == wanted else "_".join(path.name.rsplit("-", 1)))
        try:
            with importable.open("x", encoding="utf-8") as file:
                file.write(source)
        except FileExistsError:
            continue
        return importable
    raise AssertionError("The numbers never end.")


def _with_nested(guards: Iterable[Guard]) -> list[Guard]:
    return [one for guard in guards for one in (guard, *vars(guard).values()) if isinstance(one, Guard)]


def _name(reward: Any) -> str:
    name = reward if isinstance(reward, str) else _spec_of(reward)
    if name is None:
        raise InputError(
            f"A written module could not import {label(reward)}. Define it at the top of a file, and name it "
            "as file.py:function. Or leave out `out`, and use the result's `reward`."
        )
    return name


def _spec_of(function: Any) -> str | None:
    """Return the spec of a function that stands at the top of a module, other than the running script."""
    module = inspect.getmodule(function)
    path = getattr(function, "__qualname__", "<")
    file = getattr(module, "__file__", None)
    if module is None or module is sys.modules["__main__"] or file is None or "<" in path:
        return None
    owner: Any = module
    if reduce(lambda found, name: getattr(found, name, None), path.split("."), owner) != function:
        return None
    return f"{module.__name__ if is_installed(file) else file}:{path}"


def _names_a_module(name: str) -> bool:
    return names_code(name) and not names_a_file(name) and not name.startswith(REASONING_GYM)


def _relative_to(name: str, folder: Path) -> str:
    if not names_a_file(name):
        return name
    source, _, function = name.rpartition(":")
    return f"{os.path.relpath(Path(source).expanduser().resolve(), folder)}:{function}"
