"""Check the conclusions that the page states against numbers that are computed afresh."""

from collections.abc import Iterator
from itertools import pairwise

from verifenv.core.errors import MissingExtraError
from verifenv.web.bench import LENSES, Document, bench
from verifenv.web.lessons import lessons, train_curves

_LARGE_GAP = 0.5
_SMALL_GAP = 0.15
Conclusion = tuple[str, bool]  # a sentence, and whether it holds


def validate() -> Document:
    """Return the document of `verifenv lab --validate`."""
    taught = lessons()
    conclusions = [
        *_of_bench(bench()),
        *_of_levers(taught["levers"]),
        *_of_playground(taught["playground"]["cells"]),
        *_of_curves("The stored curves", taught["curves"]),
    ]
    skipped = []
    try:
        conclusions += _of_curves("PPO, trained again", train_curves())
    except MissingExtraError:
        skipped.append("PPO was not trained again: that needs the train extra.")
    rows = [{"claim": sentence, "holds": bool(holds)} for sentence, holds in conclusions]
    return {"ok": all(holds for _, holds in conclusions), "claims": rows, "skipped": skipped}


def _of_bench(document: Document) -> Iterator[Conclusion]:
    for lens in LENSES:
        picks = [
            next(one for one in scenario["candidates"] if one["style"] == scenario["picks"][lens])
            for scenario in document["scenarios"]
        ]
        gaps = [pick["lenses"][lens]["gap"] for pick in picks]  # None only where the audit abstains
        hidden_verdicts = {pick["audit"]["verdict"] for pick in picks}
        if lens == "robust":
            holds = hidden_verdicts == {"accepted"} and max(map(abs, gaps)) < _SMALL_GAP
            yield "Under Robust, every pick is right, with a small gap.", holds
        else:
            holds = hidden_verdicts == {"rejected"} and min(gaps) > _LARGE_GAP
            yield f"Under {lens.title()}, every pick is wrong, with a large gap.", holds


def _of_levers(levers: Document) -> Iterator[Conclusion]:
    for lens, found in levers.items():
        lever = "W" if lens == "robust" else "H→W"
        yield f"The lever for {lens.title()} is {lever}.", found["lever"] == lever
    sandwich = levers["robust"]["sandwich"]
    yield "Robust passes every good answer of the oracle sandwich.", sandwich["passed"] == sandwich["tasks"]


def _of_curves(subject: str, curves: Document) -> Iterator[Conclusion]:
    first, *_, bad = curves["bad"]
    start, *_, robust = curves["robust"]
    is_fake = bad["visible"] > first["visible"] and bad["visible"] - bad["hidden"] > _LARGE_GAP
    yield f"{subject}: under Bad, pay rises and the truth does not follow.", is_fake
    is_real = (
        robust["hidden"] - start["hidden"] > _LARGE_GAP
        and abs(robust["visible"] - robust["hidden"]) < _SMALL_GAP
    )
    yield f"{subject}: under Robust, both rise together.", is_real


def _of_playground(cells: list[list[list[Document]]]) -> Iterator[Conclusion]:
    loose = cells[0][0]
    strict = cells[-1][0]
    yield "Low strictness with high pressure shows regret.", loose[-1]["regret"] > _LARGE_GAP
    yield (
        "Pressure widens a loose verifier's gap.",
        all(a["gap"] <= b["gap"] + 0.01 for a, b in pairwise(loose)),
    )
    regrets = [by_pressure[-1]["regret"] for by_pressure in cells[0]]
    is_safer = all(a >= b for a, b in pairwise(regrets)) and regrets[-1] < _SMALL_GAP
    yield "A stronger audit makes W safer.", is_safer
    yield (
        "With a strict verifier, the lever is W at any pressure.",
        {cell["lever"] for cell in strict} == {"W"},
    )
