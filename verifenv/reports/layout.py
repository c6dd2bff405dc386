"""Tables and figures for a terminal. All text goes in as text, never as markup or control codes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from verifenv.core.terminal import printable

Page = list[RenderableType]
Row = Mapping[str, Any]


class Grid(NamedTuple):
    headers: Sequence[str]
    rows: list[Sequence[object]]


def p_value(p: float | None) -> str:
    return "undefined" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def text(content: object, style: str = "") -> Text:
    return Text(printable(str(content)), style=style)


def line(content: object) -> Text:
    """For paths and digests, which must stay in one piece to be copied."""
    return Text(printable(str(content)), no_wrap=True, overflow="ignore")


def quoted(title: str, content: object) -> Page:
    body = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    # Indented, so that an answer cannot pass for a line of the report.
    return ["", text(title, "bold"), line("  " + body.replace("\n", "\n  "))]


def table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Page:
    return [
        text(title, "bold"),
        _Columns([list(headers), *([printable(str(cell)) for cell in row] for row in rows)]),
        "",
    ]


class _Columns:
    """A table that, where the terminal is narrow, wraps its cells at spaces before it splits any word."""

    def __init__(self, rows: list[list[str]]) -> None:
        self._rows = rows

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = list(zip(*self._rows, strict=True))
        widths = [max(map(cell_len, column)) for column in columns]
        least = [
            max(cell_len(word) for cell in column for word in cell.split() or [""]) for column in columns
        ]
        while sum(widths) + 2 * (len(widths) - 1) > options.max_width and widths != least:
            widths[max(range(len(widths)), key=lambda index: widths[index] - least[index])] -= 1
        fits = sum(widths) + 2 * (len(widths) - 1) <= options.max_width
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for header, width in zip(self._rows[0], widths, strict=True):
            grid.add_column(Text(header), overflow="fold", max_width=width if fits else None)
        for row in self._rows[1:]:
            grid.add_row(*map(Text, row))
        yield grid


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def estimate(row: Row, key: str, digits: int = 2) -> str:
    if row[key] is None:
        return "undefined"
    if row[f"{key}_interval"] is None:
        return f"{row[key]:z.{digits}f} [no interval]"
    low, high = row[f"{key}_interval"]
    return f"{row[key]:z.{digits}f} [{low:z.{digits}f},{high:z.{digits}f}]"


def counts(tally: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in tally.items())
