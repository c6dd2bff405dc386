"""Tables and figures for a terminal. All text goes in as text, never as markup or control codes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from verifenv.core.terminal import printable

Page = list[RenderableType]
Row = Mapping[str, Any]

_PIPED_WIDTH = 132


class Grid(NamedTuple):
    """A table that a terminal and an HTML page can both show."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]


def print_page(page: Page, file: IO[str]) -> None:
    """Print a page, as wide as the terminal if the file is one."""
    width = None if file.isatty() else _PIPED_WIDTH
    console = Console(file=file, markup=False, emoji=False, highlight=False, width=width)
    for item in page:
        console.print(item, soft_wrap=isinstance(item, Text) and bool(item.no_wrap))


def p_value(p: float | None) -> str:
    """Format a p-value, which may be undefined."""
    if p is None:
        return "undefined"
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def text(content: object, style: str = "") -> Text:
    """Return a paragraph that wraps."""
    return Text(printable(str(content)), style=style)


def line(content: object) -> Text:
    """Return a line that never wraps, for a path or a digest that may be copied."""
    return Text(printable(str(content)), no_wrap=True, overflow="ignore")


def quoted(title: str, content: object) -> Page:
    """Return a user's or a model's text under a title. Anything but text is shown as JSON."""
    body = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    # Indented, so that an answer cannot pass for a line of the report.
    return ["", text(title, "bold"), line("  " + body.replace("\n", "\n  "))]


def table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Page:
    """Return a table under its title, with an empty line after it."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    return [text(title, "bold"), _Columns([list(headers), *cells]), ""]


class _Columns:
    """A table that, where the terminal is narrow, wraps its cells at spaces before it splits any word."""

    def __init__(self, rows: list[list[str]]) -> None:
        self._rows = rows

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = list(zip(*self._rows, strict=True))
        widths = [max(map(cell_len, column)) for column in columns]
        longest_words = [max(map(cell_len, " ".join(column).split()), default=0) for column in columns]
        available = options.max_width - 2 * (len(widths) - 1)
        while sum(widths) > available and widths != longest_words:
            spare = [width - word for width, word in zip(widths, longest_words, strict=True)]
            widths[spare.index(max(spare))] -= 1
        fits = sum(widths) <= available
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for header, width in zip(self._rows[0], widths, strict=True):
            grid.add_column(Text(header), overflow="fold", max_width=width if fits else None)
        for row in self._rows[1:]:
            grid.add_row(*map(Text, row))
        yield grid


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 task" or "1,000 tasks"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def estimate(row: Row, key: str, digits: int = 2) -> str:
    """Format `row[key]` with the interval that the row has for it, as in "0.50 [0.40,0.60]"."""
    if row[key] is None:
        return "undefined"
    if row[f"{key}_interval"] is None:
        return f"{row[key]:z.{digits}f} [no interval]"
    low, high = row[f"{key}_interval"]
    return f"{row[key]:z.{digits}f} [{low:z.{digits}f},{high:z.{digits}f}]"


def counts(tally: Mapping[str, int]) -> str:
    """Format counts by name, as in "3 accepted, 1 rejected"."""
    return ", ".join(f"{count} {name}" for name, count in tally.items())


def count_range(least: int, most: int) -> str:
    """Format a range of counts, as in "10 to 30", or the one count if they are equal."""
    return " to ".join(f"{count:,}" for count in sorted({least, most}))
