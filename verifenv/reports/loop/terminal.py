"""A loop's results for a terminal."""

from pathlib import Path

from verifenv.reports.layout import Page, Row, line, plural, table, text
from verifenv.reports.loop import words
from verifenv.studies.loop.results import PAGE, PLOT


def loop_page(document: Row) -> Page:
    """Lay out what `verifenv.loop` returns."""
    first = document["seeds"][0]
    seeds = plural(len(document["seeds"]), "seed")
    folder = Path(document["folder"])
    return [
        text(f"The loop on {document['environment']}", "bold"),
        text(document["findings"][0], "bold"),
        *map(text, document["findings"][1:]),
        "",
        *table(f"Rounds of seed {first['seed']}", *words.story(first)),
        *table(f"At the end, over {seeds}. Brackets are 95% intervals", *words.endings(document)),
        line(f"Page:    {folder / PAGE}"),
        line(f"Plot:    {folder / PLOT}"),
        line(f"Results: {folder}"),
        line(f"Digest:  {document['digest']}"),
    ]
