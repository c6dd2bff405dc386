"""Tables and figures for a terminal. All text goes in as text, never as markup or control codes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from verifenv.core.terminal import printable

Page = list[RenderableType]
Row = Mapping[str, Any]


def text(content: object, style: str = "") -> Text:
    return Text(printable(str(content)), style=style)


def line(content: object) -> Text:
    """For paths and digests, which must stay in one piece to be copied."""
    return Text(printable(str(content)), no_wrap=True, overflow="ignore")


def table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Page:
    grid = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headers), padding=(0, 1, 0, 0)
    )
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*map(text, row))
    return [text(title, "bold"), grid, ""]


def estimate(row: Row, key: str, digits: int = 2) -> str:
    if row[key] is None:
        return "undefined"
    low, high = row[f"{key}_interval"]
    return f"{row[key]:z.{digits}f} [{low:z.{digits}f}, {high:z.{digits}f}]"


def counts(tally: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in tally.items())
