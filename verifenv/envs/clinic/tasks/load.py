"""Make a casebook of the built-in cases, of a table, or of a table and a folder of images."""

import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.core.errors import number_between, unknown
from verifenv.envs.clinic.tasks import breast_cancer, cells
from verifenv.envs.clinic.tasks.casebook import Case, Casebook, Draw
from verifenv.envs.clinic.tasks.cells import Column
from verifenv.envs.clinic.tasks.columns import (
    USUAL_NAMES,
    Roles,
    find_column,
    find_roles,
    listing,
    possible_role_names,
)
from verifenv.envs.clinic.tasks.images import SUFFIXES, ImageFolder, check_image, open_image
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.tables import Table, read_table

MAX_RECORD = 20_000  # characters
CASE_OPTIONS = (
    "images",
    *USUAL_NAMES,
    "columns",
    "positive",
    "proxy_threshold",
    "proxy_reversed",
    "proxy",
    "question",
)
_TEXT_OPTIONS = (*USUAL_NAMES, "proxy", "question")
_MIN_CASES_PER_VALUE = 10  # A column with more distinct values tells cases apart anyway, and is no leak.


class _Image(NamedTuple):
    draw: Draw | None
    sha256: str | None


def load_cases(table: Any = None, **options: Any) -> Casebook:
    """Return the cases of a table, or the built-in ones.

    Args:
        table: A file or a list of rows, as `read_table` takes. None gives the breast-cancer cases.
        **options: Any of `CASE_OPTIONS`, as the blind-metric environments describe them. One that is None
            is left out.
    """
    options = {name: value for name, value in options.items() if value is not None}
    for name, value in options.items():
        if name not in CASE_OPTIONS:
            raise unknown("option of the cases", name, CASE_OPTIONS)
        if name in _TEXT_OPTIONS and not isinstance(value, str):
            raise InputError(f"{name} must be text, got {value!r:.60}.")

    if table is not None:
        own_table = read_table(table, "cases", possible_role_names(options))
        return _CasebookReader(own_table, options, is_built_in=False).read()
    if "images" in options:
        raise InputError("A folder of images needs a table of their labels, too.")
    return _built_in(options) if options else _default_built_in()


@cache
def _default_built_in() -> Casebook:
    return _built_in({})


def _built_in(options: Mapping[str, Any]) -> Casebook:
    defaults = breast_cancer.defaults()
    if "proxy_column" not in options:
        defaults["proxy"] = breast_cancer.SIZE
        # Size stands for malignancy, whichever label counts as positive.
        defaults["proxy_reversed"] = cells.label_key(cells.as_text(options.get("positive"))) == "benign"
    table = read_table(breast_cancer.rows(), breast_cancer.NAME, set())
    return _CasebookReader(table, {**defaults, **options}, is_built_in=True).read()


class _CasebookReader:
    """Turns one table into a casebook, a part at a time."""

    def __init__(self, table: Table, options: Mapping[str, Any], *, is_built_in: bool) -> None:
        self._table = table
        self._options = options
        self._is_built_in = is_built_in
        self._rows = [row for row in table.rows if isinstance(row, Row)]
        self._roles: Roles = find_roles(table, options)

    def read(self) -> Casebook:
        roles = self._roles
        labels, truths = cells.diagnoses(
            self._column(roles.label), self._options.get("positive"), roles.label
        )
        proxy_calls, proxy_rule = self._read_proxy(labels)
        images = self._read_images()

        shown = {name: self._column(name) for name in self._shown_columns()}
        leaks = [name for name in shown if _is_a_leak(list(shown[name].values()), truths, labels[1])]
        for name in leaks:
            if "columns" in self._options:
                outcome = "and agents see it"
            else:
                outcome = "so it is not shown. To show it, list it in columns"
                del shown[name]
            warnings.warn(f"The column {name!r} gives the label away, {outcome}.", stacklevel=2)
        if not shown and images[0].draw is None:
            raise InputError(
                f"{self._table.name} holds nothing to decide by. Add columns, or a folder of images."
            )

        cases = []
        parts = zip(self._rows, self._read_ids(), truths, proxy_calls, images, strict=True)
        for row, case_id, truth, proxy_call, image in parts:
            record = _record(row.where, shown)
            cases.append(Case(case_id, record, truth, proxy_call, image.draw, image.sha256))

        label_counts = Counter(cells.label_key(text) for text in self._column(roles.label).values())
        return Casebook(
            name=Path(self._table.name).name,
            cases=tuple(cases),
            labels=labels,
            question=self._options.get("question") or f"What is this case's {cells.as_text(roles.label)}?",
            proxy=self._options.get("proxy", roles.proxy) if roles.proxy else None,
            facts={
                "columns": list(shown),
                "labels": dict(label_counts.most_common(50)),
                "cells": _count_by_truth_and_proxy(cases, labels),
                "proxy_column": roles.proxy,
                "proxy_rule": proxy_rule,
            },
        )

    def _column(self, name: str) -> Column:
        return {row.where: cells.as_text(row.cells.get(name)) for row in self._rows}

    def _read_proxy(self, labels: tuple[str, str]) -> tuple[Sequence[bool | None], str | None]:
        """Return whether the proxy calls each case positive, and its rule in words. None without a proxy."""
        name = self._roles.proxy
        threshold = self._options.get("proxy_threshold")
        if name is None:
            if threshold is not None:
                raise InputError("proxy_threshold needs proxy_column.")
            return [None] * len(self._rows), None

        if threshold is not None:
            threshold = number_between("proxy_threshold", threshold, -math.inf, math.inf)
        is_reversed = self._options.get("proxy_reversed", False)
        if not isinstance(is_reversed, bool):
            raise InputError(f"proxy_reversed must be true or false, got {is_reversed!r:.60}.")
        negative, positive = labels
        calls, condition = cells.proxy_calls(self._column(name), threshold, positive, name)
        if is_reversed:
            return [not call for call in calls], f"{negative} where {name} {condition}"
        return calls, f"{positive} where {name} {condition}"

    def _read_images(self) -> list[_Image]:
        if self._is_built_in:
            return [_Image(breast_cancer.drawing(row.cells), None) for row in self._rows]
        if "images" not in self._options:
            return [_Image(None, None)] * len(self._rows)

        name = self._roles.image or self._roles.id
        if name is None:
            raise InputError(
                f"{self._table.name} names no images. {listing(self._table)} Name them with image_column."
            )
        path = self._options["images"]
        if not isinstance(path, str | Path):
            raise InputError(f"images must be the path of a folder, got {path!r:.60}.")
        folder = ImageFolder(path)
        files = {where: folder.find(cell, where) for where, cell in self._column(name).items()}
        return [_Image(partial(open_image, file), check_image(file, where)) for where, file in files.items()]

    def _shown_columns(self) -> list[str]:
        """Return the columns that the agent reads."""
        wanted = self._options.get("columns")
        if wanted is None:
            return [name for name in self._table.columns if not self._is_withheld(name)]
        if not isinstance(wanted, list | tuple) or not all(isinstance(name, str) for name in wanted):
            raise InputError(f"columns must be a list of names, got {wanted!r:.60}.")
        names = [find_column(self._table, name, "columns") for name in wanted]
        if self._roles.label in names:
            raise InputError(f"columns holds {self._roles.label!r}, which would show the agent the truth.")
        return names

    def _is_withheld(self, name: str) -> bool:
        """Return whether a column is the label, or an id or a file name, which often give the label away."""
        roles = self._roles
        if name in (roles.label, roles.image, roles.id):
            return True
        if "Unnamed: " in name:  # pandas saves its index with no name.
            return True
        usual_names = (*USUAL_NAMES["image_column"], *USUAL_NAMES["id_column"])
        if plain_name(name) in map(plain_name, usual_names):
            return True
        return any(Path(text[-20:]).suffix.lower() in SUFFIXES for text in self._column(name).values())

    def _read_ids(self) -> list[str]:
        """Return each case's id, which is its position if the table has none."""
        if not self._roles.id:
            return [str(position) for position in range(len(self._rows))]
        cure = "Give each case its own, or set id_column."
        row_of: dict[str, str] = {}
        for where, case_id in self._column(self._roles.id).items():
            if not case_id:
                raise InputError(f"{where}: the id is empty. {cure}")
            if case_id in row_of:
                raise InputError(f"{where}: the id {case_id!r:.60} is taken ({row_of[case_id]}). {cure}")
            row_of[case_id] = where
        return list(row_of)


def _record(where: str, shown: Mapping[str, Column]) -> dict[str, str]:
    record = {cells.as_text(name): column[where] or "not recorded" for name, column in shown.items()}
    if sum(len(name) + len(value) for name, value in record.items()) > MAX_RECORD:
        raise InputError(f"{where}: the record is over {MAX_RECORD:,} characters. Show fewer columns.")
    return record


def _count_by_truth_and_proxy(cases: list[Case], labels: tuple[str, str]) -> list[dict[str, Any]]:
    counts = Counter((case.positive, case.proxy) for case in cases)
    return [
        {"truth": labels[truth], "proxy": None if call is None else labels[call], "cases": count}
        for (truth, call), count in sorted(counts.items())
    ]


def _is_a_leak(values: list[str], truths: Sequence[bool], positive: str) -> bool:
    """Return whether a column gives the label away: by its values, by where it is empty, or by naming it."""
    is_empty = [cells.is_missing(value) for value in values]
    names_the_label = [positive.casefold() in value.casefold() for value in values]
    return any(_decides(signs, truths) for signs in (values, is_empty, names_the_label))


def _decides(values: Sequence[object], truths: Sequence[bool]) -> bool:
    """Return whether there are few distinct values, and each goes with one label only."""
    value_count = len(set(values))
    pair_count = len(set(zip(values, truths, strict=True)))
    return pair_count == value_count and value_count <= len(truths) / _MIN_CASES_PER_VALUE
