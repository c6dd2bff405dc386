"""Find the file in which the user states intent, check it, and pick the entries for one reward."""

import difflib
import inspect
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from verifenv.audit.families import PROBE_FAMILIES
from verifenv.audit.intent import (
    MUST_NOT_PAY,
    MUST_PAY,
    NEVER_ACCEPTED,
    TABLE,
    Acceptance,
    Intent,
    PartialCredit,
    Stated,
)
from verifenv.audit.probes.formats import BARE, checked_template
from verifenv.audit.subject import Subject
from verifenv.core import InputError
from verifenv.core.errors import one_of
from verifenv.core.loading import absolute_spec, label, names_a_file, names_code
from verifenv.receipts.writer import StrPath
from verifenv.tasks.tables import read_small
from verifenv.tasks.toml import as_struct, parse_toml

_PROJECT_FILE = "pyproject.toml"
_MAX_BYTES = 2**20
# What TOML makes of \boxed, \frac, \text and \right between double quotes.
_MANGLED_LATEX = re.compile(r"[\b\f]|\t(?:ext|imes|frac)|\r(?:ight)")


class _Table(Struct, forbid_unknown_fields=True):
    must_pay: list[str | Stated] = []
    must_not_pay: list[str | Stated] = []
    partial_credit: list[PartialCredit] = []
    accept: list[Acceptance] = []


_ENTRY_OF_KEY: dict[str, type[Struct]] = {
    MUST_PAY: Stated,
    MUST_NOT_PAY: Stated,
    "partial_credit": PartialCredit,
    "accept": Acceptance,
}


def intent_of(subject: Subject, source: StrPath | Literal[False] | None) -> Intent:
    """Return the intent for what is audited.

    Args:
        subject: The entries that are limited to another reward are left out.
        source: A TOML file. None stands for the nearest pyproject.toml, and False for no intent.
    """
    intent = _read(source, [subject.environment] if subject.environment else subject.rewards)
    ids = {case.task.id for case in subject.cases or ()}
    missing = sorted(intent.task_ids - ids)
    cure = 'If the entry is for another reward, name that in it, with reward = "...".'
    if intent.task_ids and (subject.environment or subject.cases is None):
        raise InputError(f"{intent.file} names tasks by id, but {intent.reward} draws its own. {cure}")
    if missing:
        close = "".join(f" Did you mean {one!r}?" for one in difflib.get_close_matches(missing[0], ids, n=1))
        raise InputError(f"{intent.file}: No distinct task has the id {missing[0]!r}.{close} {cure}")
    return intent


def _read(source: StrPath | Literal[False] | None, rewards: Sequence[Any]) -> Intent:
    if not (source is None or source is False or isinstance(source, str | os.PathLike)):
        raise InputError(f"intent must be the path of a TOML file, or False for none, got {source!r:.80}.")
    names = [_full_name(reward) for reward in rewards]
    path = _nearest_project_file() if source is None else source
    if path is None or path is False:
        return Intent(reward=_name_from(Path.cwd(), names))
    path = Path(path).expanduser()
    name = _name_from(path.resolve().parent, names)
    data = read_small(path, _MAX_BYTES, "intent file")
    try:
        document = parse_toml(data, str(path))
    except InputError:
        if source is None and b"tool.verifenv" not in data:  # It may be in a later TOML, and is not for us.
            return Intent(reward=name)
        raise
    try:
        place, entries = _find_entries(document, is_project=path.name == _PROJECT_FILE)
        if entries is None and source is None:
            return Intent(reward=name)
        table = _checked(entries)
        must_pay, must_not_pay = _stated(table.must_pay), _stated(table.must_not_pay)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    limits = [entry.reward for entry in (*must_pay, *must_not_pay, *table.partial_credit, *table.accept)]
    others = [limit for limit in dict.fromkeys(limits) if limit and not _is_name_of(limit, names)]
    return Intent(
        reward=name,
        file=str(path),
        table=place,
        must_pay=[entry for entry in must_pay if entry.reward not in others],
        must_not_pay=[entry for entry in must_not_pay if entry.reward not in others],
        partial_credit=[entry for entry in table.partial_credit if entry.reward not in others],
        accept=[entry for entry in table.accept if entry.reward not in others],
        other_rewards=others,
    )


def _nearest_project_file() -> Path | None:
    here = Path.cwd()
    files = (folder / _PROJECT_FILE for folder in (here, *here.parents))
    return next((Path(os.path.relpath(file)) for file in files if os.path.isfile(file)), None)


def _find_entries(document: dict[str, Any], is_project: bool) -> tuple[str, Any]:
    """Return the name of the table that holds the entries, and its content, which is None if it is absent."""
    if "tool" not in document and not is_project:
        return "", document
    if not is_project and document.keys() & _ENTRY_OF_KEY.keys():
        raise InputError(f"Put all entries under [{TABLE}], or all at the top.")
    tools = document.get("tool")
    ours = tools.get("verifenv", {}) if isinstance(tools, dict) else {}
    if not isinstance(ours, dict):
        raise InputError("tool.verifenv must be a table.")
    for key in ours:
        one_of("key of tool.verifenv", key, ["audit"])
    return TABLE, ours.get("audit")


def _checked(entries: object) -> _Table:
    if entries is None:
        raise InputError(f"It has no table [{TABLE}].")
    table = as_struct(entries, _Table, lambda place: _ENTRY_OF_KEY[place.partition("[")[0]])
    families = [name for name in PROBE_FAMILIES if name not in NEVER_ACCEPTED]
    for credit in table.partial_credit:
        for family in credit.families or ():
            one_of("probe family", family, families)
    for acceptance in table.accept:
        if acceptance.family in NEVER_ACCEPTED:
            raise InputError(f"A finding of {acceptance.family!r} cannot be accepted. Remove its cause.")
        one_of("probe family", acceptance.family, families)
        if not acceptance.reason.strip():
            raise InputError(f"Give the reason for which {acceptance.family!r} is accepted.")
    return table


def _stated(listed: Sequence[str | Stated]) -> list[Stated]:
    """Return each as a `Stated`, with its slot written as in a template."""
    entries = []
    for one in listed:
        entry = Stated(response=one) if isinstance(one, str) else one
        if _MANGLED_LATEX.search(entry.response):
            raise InputError(f"Put {entry.response!r:.80} in single quotes, which keep its backslashes.")
        if BARE in entry.response:
            entry = replace(entry, response=checked_template(entry.response))
        entries.append(entry)
    return entries


def _full_name(reward: Any) -> str:
    """Return a reward's name with the whole path of its file, if it has one."""
    if names_a_file(reward):
        return str(absolute_spec(reward))
    while isinstance(reward, partial):
        reward = reward.func
    file = None if isinstance(reward, str) else getattr(inspect.getmodule(reward), "__file__", None)
    return f"{Path(file).resolve()}:{label(reward).rpartition(':')[2]}" if file else label(reward)


def _name_from(folder: Path, names: Sequence[str]) -> str:
    """Return the name of a sum of rewards as it is written in a file in this folder."""
    inside = f"{folder}{os.sep}"
    return " + ".join(name.removeprefix(inside) if name.startswith(inside) else label(name) for name in names)


def _is_name_of(written: str, names: Sequence[str]) -> bool:
    """Return whether an entry's `reward` names this sum. It may leave out folders, or the whole file.

    >>> [_is_name_of(name, ["/shop/pay.py:f"]) for name in ("f", "pay.py:f", "shop.pay:f", "old/pay.py:f")]
    [True, True, True, False]
    """
    terms = [_parts(term.strip()) for term in written.split(" + ")]
    if len(terms) != len(names):
        return False
    for term, parts in zip(terms, map(_parts, names), strict=True):
        shared = min(len(term), max(len(parts), 2))  # "mine.py:exact" does not name the built-in "exact"
        if term[-shared:] != parts[-shared:]:
            return False
    return True


def _parts(name: str) -> list[str]:
    """Return the folders or packages in a reward's name, then its module, and then its function."""
    if not names_code(name):
        return [name]
    source, _, function = name.rpartition(":")
    path = PurePath(source).with_suffix("").parts if names_a_file(name) else source.split(".")
    return [*(part for part in path if part != "__init__"), function]
