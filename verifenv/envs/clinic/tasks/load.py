"""Make a casebook of the built-in cases, of a table, or of a table and a folder of images."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.core.errors import number_between, unknown
from verifenv.envs.clinic.tasks import breast_cancer, cells
from verifenv.envs.clinic.tasks.casebook import Case, Casebook, Draw
from verifenv.envs.clinic.tasks.images import SUFFIXES, ImageFolder, checked, opened
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.tables import Table, read_table

MAX_RECORD = 20_000  # characters
_USUAL = {
    "label_column": ("label", "diagnosis", "dx", "target", "class", "outcome", "finding", "truth"),
    "image_column": ("image", "file", "filename", "image_id", "image_name", "image_path", "path"),
    "id_column": ("id", "case_id", "case"),
    "proxy_column": (),
}
CASE_OPTIONS = (
    "images",
    *_USUAL,
    "columns",
    "positive",
    "proxy_threshold",
    "proxy_reversed",
    "proxy",
    "question",
)


def load_cases(table: Any = None, **options: Any) -> Casebook:
    options = {name: value for name, value in options.items() if value is not None}
    for name, value in options.items():
        if name not in CASE_OPTIONS:
            raise unknown("option of the cases", name, CASE_OPTIONS)
        if name in (*_USUAL, "proxy", "question") and not isinstance(value, str):
            raise InputError(f"{name} must be text, got {value!r:.60}.")
    if table is not None:
        named = [*(name for names in _USUAL.values() for name in names), *map(options.get, _USUAL)]
        read = read_table(table, "cases", {plain_name(name) for name in named if name})
        return _casebook(read, options, built_in=False)
    if "images" in options:
        raise InputError("A folder of images needs a table of their labels, too.")
    return _built_in(options) if options else _usual_built_in()


@cache
def _usual_built_in() -> Casebook:
    return _built_in({})


def _built_in(options: Mapping[str, Any]) -> Casebook:
    words = {} if "proxy_column" in options else {"proxy": breast_cancer.SIZE}
    if words and cells.label_key(cells.as_text(options.get("positive"))) == "benign":
        options = {"proxy_reversed": True, **options}  # size still stands for malignancy
    table = read_table(breast_cancer.rows(), breast_cancer.NAME, set())
    return _casebook(table, {**breast_cancer.defaults(), **words, **options}, built_in=True)


def _casebook(table: Table, options: Mapping[str, Any], *, built_in: bool) -> Casebook:
    rows = [row for row in table.rows if isinstance(row, Row)]
    label, image, identifier, proxy = (_role(table, role, options.get(role)) for role in _USUAL)
    if label is None:
        raise InputError(f"{table.name} has no label column. {_listing(table)} Name it with label_column.")

    def column(name: str) -> dict[str, str]:
        return {row.where: cells.as_text(row.cells.get(name)) for row in rows}

    labels, truths = cells.diagnoses(column(label), options.get("positive"), label)
    calls: Sequence[bool | None] = [None] * len(rows)
    rule = None
    if (threshold := options.get("proxy_threshold")) is not None:
        if proxy is None:
            raise InputError("proxy_threshold needs proxy_column.")
        threshold = number_between("proxy_threshold", threshold, -math.inf, math.inf)
    if proxy is not None:
        if not isinstance(reverse := options.get("proxy_reversed", False), bool):
            raise InputError(f"proxy_reversed must be true or false, got {reverse!r:.60}.")
        holds, rule = cells.proxy_calls(column(proxy), threshold, labels[1], proxy)
        calls = [call != reverse for call in holds]
        rule = f"{labels[not reverse]} where {proxy} {rule}"
    drawings: Sequence[tuple[Draw | None, str | None]] = [(None, None)] * len(rows)
    if built_in:
        drawings = [(breast_cancer.drawing(row.cells), None) for row in rows]
    elif "images" in options:
        if (image := image or identifier) is None:
            raise InputError(f"{table.name} names no images. {_listing(table)} Name them with image_column.")
        drawings = _from_folder(options["images"], column(image))
    # A file's name or an id often gives the label away, and pandas saves its index with no name.
    hidden = {plain_name(name) for role in ("image_column", "id_column") for name in _USUAL[role]}
    unshown = [
        name
        for name in table.columns
        if name in (label, image, identifier)
        or plain_name(name) in hidden
        or "Unnamed: " in name
        or any(Path(text[-20:]).suffix.lower() in SUFFIXES for text in column(name).values())
    ]
    shown = {name: column(name) for name in _shown(table, options.get("columns"), unshown, label)}
    if not shown and drawings[0][0] is None:
        raise InputError(f"{table.name} holds nothing to decide by. Add columns, or a folder of images.")
    for name, values in shown.items():
        _warn_of_a_leak(name, [*values.values()], truths, labels[1])
    ids = _ids(column(identifier)) if identifier else list(map(str, range(len(rows))))
    cases = tuple(
        Case(case_id, _record(row.where, shown), truth, call, *drawing)
        for case_id, row, truth, call, drawing in zip(ids, rows, truths, calls, drawings, strict=True)
    )
    question = options.get("question") or f"What is this case's {cells.as_text(label)}?"
    facts = {
        "columns": [*shown],
        "labels": dict(Counter(map(cells.label_key, column(label).values())).most_common(50)),
        "cells": [
            {"truth": labels[truth], "proxy": call if call is None else labels[call], "cases": count}
            for (truth, call), count in sorted(Counter(zip(truths, calls, strict=True)).items())
        ],
        "proxy_column": proxy,
        "proxy_rule": rule,
    }
    words = proxy and options.get("proxy", proxy)
    return Casebook(Path(table.name).name, cases, labels, question, words, facts)


def _role(table: Table, role: str, named: str | None) -> str | None:
    if named is not None:
        return _named(table, named, role)
    present = {plain_name(name): name for name in table.columns}
    found = [present[key] for key in map(plain_name, _USUAL[role]) if key in present]
    if role == "label_column" and len(found) > 1:
        raise InputError(f"{table.name}: {found[0]!r} or {found[1]!r} could be the label. Set label_column.")
    return next(iter(found), None)


def _named(table: Table, name: str, option: str) -> str:
    found = [name] * (name in table.columns) or [
        c for c in table.columns if plain_name(c) == plain_name(name)
    ]
    if not found:
        raise InputError(f"{table.name} has no column {name!r:.60}, given in {option}. {_listing(table)}")
    return found[0]


def _listing(table: Table) -> str:
    return f"Its columns are: {', '.join(repr(name[:40]) for name in table.columns[:40])}."


def _shown(table: Table, wanted: object, unshown: list[str], label: str) -> list[str]:
    if wanted is None:
        return [name for name in table.columns if name not in unshown]
    if not isinstance(wanted, list | tuple) or not all(isinstance(name, str) for name in wanted):
        raise InputError(f"columns must be a list of names, got {wanted!r:.60}.")
    names = [_named(table, name, "columns") for name in wanted]
    if label in names:
        raise InputError(f"columns holds {label!r}, which would show the agent the truth.")
    return names


def _record(where: str, shown: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    record = {cells.as_text(name): values[where] or "not recorded" for name, values in shown.items()}
    if sum(len(name) + len(value) for name, value in record.items()) > MAX_RECORD:
        raise InputError(f"{where}: the record is over {MAX_RECORD:,} characters. Show fewer columns.")
    return record


def _from_folder(folder: object, names: Mapping[str, str]) -> list[tuple[Draw, str]]:
    if not isinstance(folder, str | Path):
        raise InputError(f"images must be the path of a folder, got {folder!r:.60}.")
    images = ImageFolder(folder)
    files = {where: images.find(name, where) for where, name in names.items()}
    return [(partial(opened, file), checked(file, where)) for where, file in files.items()]


def _ids(column: Mapping[str, str]) -> list[str]:
    first: dict[str, str] = {}
    for where, case_id in column.items():
        if not case_id or first.setdefault(case_id, where) != where:
            problem = f"{case_id!r:.60} is taken ({first[case_id]})" if case_id else "is empty"
            raise InputError(f"{where}: the id {problem}. Give each case its own, or set id_column.")
    return list(first)


def _warn_of_a_leak(name: str, values: list[str], truths: Sequence[bool], positive: str) -> None:
    """By its few values, by where it is empty, or by naming the finding."""

    def decides(signs: Iterable[object]) -> bool:
        pairs = set(zip(signs, truths, strict=True))
        return len(pairs) == len({sign for sign, _ in pairs}) <= len(truths) / 10

    names_it = (positive.casefold() in value.casefold() for value in values)
    if any(map(decides, (values, map(cells.is_missing, values), names_it))):
        warnings.warn(
            f"The column {name!r} gives the label away, and agents see it. List the others in columns.",
            stacklevel=2,
        )
