"""Hold a loop's results to its receipts."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from verifenv.checks.documents import differences
from verifenv.core import ReceiptError
from verifenv.receipts.folder import Manifest
from verifenv.studies.loop.results import (
    ARMS,
    FIRST_TRAINING,
    FORMAT,
    PAGE,
    PLOT,
    RESULTS,
    VERSION,
    over_seeds,
    point_of,
    run_name,
    runs_of_a_seed,
)


def check_loop(folder: Path, manifest: Manifest) -> list[ReceiptError]:
    """Return the first way in which a loop's pay and truth do not follow from the runs in its summary."""
    path = folder / RESULTS
    unlisted = [name for name in (RESULTS, PLOT, PAGE) if name not in manifest.files]
    if unlisted:
        return [ReceiptError(folder / name, None, "the summary does not list it.") for name in unlisted]
    try:
        results = json.loads(path.read_bytes())
        if (results["format"], results["version"]) != (FORMAT, VERSION):
            return [ReceiptError(path, None, "its version is unknown. Upgrade verifenv if it is newer.")]
        problem = next(_unfounded(results, manifest), None)
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        return [ReceiptError(path, None, f"it cannot be read ({error!r:.100}).")]
    return [ReceiptError(path, None, f"the receipts do not bear it out: {problem}.")] if problem else []


def _unfounded(results: dict[str, Any], manifest: Manifest) -> Iterator[str]:
    rows = {row["policy"]: row for row in manifest.runs}
    for seed in results["seeds"]:
        for arm in ARMS:
            for number, point in enumerate(seed["arms"][arm]):
                name = run_name(seed["seed"], number, ARMS[arm] if number else FIRST_TRAINING)
                yield from differences(point, point_of(number, rows[name]), f".{name}")
    if len(rows) != sum(runs_of_a_seed(len(seed["arms"]["loop"]) - 1) for seed in results["seeds"]):
        yield "it leaves out a seed or a round"
    allowed = over_seeds(results["seeds"])
    yield from differences({key: results[key] for key in allowed}, allowed, "")
