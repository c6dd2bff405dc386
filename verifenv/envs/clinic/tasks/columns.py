"""Find which columns of a table of cases hold the label, the image, the id and the proxy."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.tasks.columns import plain_name
from verifenv.tasks.tables import Table

# For each option that names a column, the names that are looked for without it.
USUAL_NAMES = {
    "label_column": ("label", "diagnosis", "dx", "target", "class", "outcome", "finding", "truth"),
    "image_column": ("image", "file", "filename", "image_id", "image_name", "image_path", "path"),
    "id_column": ("id", "case_id", "case"),
    "proxy_column": (),
}


class Roles(NamedTuple):
    """The names of the columns that have a role. Only the label's must be there."""

    label: str
    image: str | None
    id: str | None
    proxy: str | None


def possible_role_names(options: Mapping[str, Any]) -> set[str]:
    """Return, in plain form, every name that a column with a role may have."""
    names = [name for usual in USUAL_NAMES.values() for name in usual]
    names += [options[option] for option in USUAL_NAMES if options.get(option)]
    return {plain_name(name) for name in names}


def find_roles(table: Table, options: Mapping[str, Any]) -> Roles:
    """Return the columns that the options name, or else those with a usual name."""
    label = _find_role(table, "label_column", options)
    image = _find_role(table, "image_column", options)
    case_id = _find_role(table, "id_column", options)
    proxy = _find_role(table, "proxy_column", options)
    if label is None:
        raise InputError(f"{table.name} has no label column. {listing(table)} Name it with label_column.")
    return Roles(label, image, case_id, proxy)


def find_column(table: Table, name: str, option: str) -> str:
    """Return the column that the user means by a name, which may differ from it in case or punctuation.

    Args:
        table: The table of cases.
        name: What the user wrote.
        option: The option in which they wrote it, for the error message.
    """
    if name in table.columns:
        return name
    for column in table.columns:
        if plain_name(column) == plain_name(name):
            return column
    raise InputError(f"{table.name} has no column {name!r:.60}, given in {option}. {listing(table)}")


def listing(table: Table) -> str:
    """Return a sentence that lists the table's columns, for an error message."""
    return f"Its columns are: {', '.join(repr(name[:40]) for name in table.columns[:40])}."


def _find_role(table: Table, option: str, options: Mapping[str, Any]) -> str | None:
    if options.get(option) is not None:
        return find_column(table, options[option], option)
    by_plain_name = {plain_name(column): column for column in table.columns}
    usual = [plain_name(name) for name in USUAL_NAMES[option]]
    found = [by_plain_name[name] for name in usual if name in by_plain_name]
    if option == "label_column" and len(found) > 1:
        raise InputError(f"{table.name}: {found[0]!r} or {found[1]!r} could be the label. Set label_column.")
    return found[0] if found else None
