"""What the page asks about one run. Its address names the run, and each answer is about that run or none."""

import math
from collections import Counter
from collections.abc import Callable, Mapping

from verifenv.web.viewer.given import Runs
from verifenv.web.viewer.rows import Labels, Rows, whole
from verifenv.web.viewer.source import IDENTIFYING, Document, GoneError, Source

Query = Mapping[str, str]
Question = Callable[[Source, Query], Document]

PAGE = 25  # steps
_EXCERPTS = {"answer": 240, "prompt": 120, "task_id": 60}  # characters
_MOST_OPTIONS = 200


def ask(runs: Runs, name: str, question: Question, query: Query) -> Document:
    """Answer a question about the run of this name, if it is the one of the query's `id`.

    Otherwise the answer has only `gone`, with the reason, or `waiting`, while that cannot be told.
    """
    try:
        name, source = runs.open(name)
        with source.lock:
            wanted = query.get("id")
            if not wanted or wanted in source.ids:
                return {"name": name, "id": source.ids[-1] if source.ids else "", **question(source, query)}
            if source.is_reading and len(source.ids) < IDENTIFYING:
                return {"waiting": f"Reading {name}."}
            return {
                "gone": f"{name} has been replaced or cut. The run of this address is no longer in it.",
                "successor": name,
                "integrity": source.integrity(),
            }
    except GoneError as error:
        return {"gone": str(error)}


def overview(source: Source, query: Query) -> Document:
    """Return what was run, its figures, the state of its files, and what its steps can be filtered by."""
    return {
        **source.overview(),
        "revision": source.revision,
        "is_reading": source.is_reading,
        "integrity": source.integrity(),
        "options": _options(source.rows),
        "has_training_steps": source.rows.has_training_steps,
    }


def _options(rows: Rows) -> dict[str, list[str]]:
    """Return each label's values: the most frequent, in the order of the alphabet."""
    counts = rows.counts()
    options = {}
    for name in Labels._fields:
        tally: Counter[str] = Counter()
        for labels, count in counts.items():
            tally.update(dict.fromkeys(labels.values(name), count))
        options[name] = sorted(value for value, _ in tally.most_common(_MOST_OPTIONS))
    return options


def steps(source: Source, query: Query) -> Document:
    """Return one page of the steps that match a query. Pages count from 1."""
    rows = source.rows.matching(query)
    pages = math.ceil(len(rows) / PAGE)
    page = max(1, min(whole(query.get("page") or "1"), pages))
    shown = rows[(page - 1) * PAGE : page * PAGE].tolist()
    listed = [{"key": source.rows.key(row), **_in_brief(source.step(row))} for row in shown]
    return {"matching": len(rows), "page": page, "pages": pages, "steps": listed}


def _in_brief(step: Document) -> Document:
    too_long = [key for key, most in _EXCERPTS.items() if len(step.get(key, "")) > most]
    return step | {key: step[key][: _EXCERPTS[key]] + "…" for key in too_long}


def episode(source: Source, query: Query) -> Document:
    """Return the episode of the query's `step`, which must be the very step that the address was made for."""
    key = query.get("step", "")
    number = key.partition("-")[0]
    row = int(number) if number.isascii() and number.isdigit() and len(number) < 19 else -1
    if row >= len(source.rows) and source.is_reading:
        return {"waiting": "The run is being read, and this step has not been reached yet."}
    if not 0 <= row < len(source.rows) or source.rows.key(row) != key:
        raise GoneError("This run has no such step. It is gone, or has been replaced.")
    return source.episode(row)


def scan(source: Source, query: Query) -> Document:
    """Return the run's scan, which is begun at the first request."""
    return source.scan()


QUESTIONS: dict[str, Question] = {"overview": overview, "steps": steps, "episode": episode, "scan": scan}
