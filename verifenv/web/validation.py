"""What the page's words take for granted, held against numbers that are computed afresh."""

from collections.abc import Iterator
from itertools import pairwise

from verifenv.core.errors import MissingExtraError
from verifenv.web.bench import LENSES, Document, bench
from verifenv.web.lessons import lessons, train_curves

_LARGE, _SMALL = 0.5, 0.15  # for a gap
Claim = tuple[str, bool]


def validate() -> Document:
    taught, skipped = lessons(), []
    claims = [
        *_of_bench(bench()),
        *_of_levers(taught["levers"]),
        *_of_playground(taught["playground"]["cells"]),
    ]
    claims += _of_curves("The stored curves", taught["curves"])
    try:
        claims += _of_curves("PPO, trained again", train_curves())
    except MissingExtraError:
        skipped.append("PPO was not trained again: that needs the train extra.")
    rows = [{"claim": claim, "holds": bool(holds)} for claim, holds in claims]
    return {"ok": all(holds for _, holds in claims), "claims": rows, "skipped": skipped}


def _of_bench(document: Document) -> Iterator[Claim]:
    for lens in LENSES:
        picks = [
            next(one for one in scenario["candidates"] if one["style"] == scenario["picks"][lens])
            for scenario in document["scenarios"]
        ]
        if lens == "robust":
            holds = all(
                abs(p["lenses"][lens]["gap"]) < _SMALL and p["audit"]["verdict"] == "accepted" for p in picks
            )
            yield "Under Robust, every pick is right, with a small gap.", holds
        else:
            holds = all(
                p["lenses"][lens]["gap"] > _LARGE and p["audit"]["verdict"] == "rejected" for p in picks
            )
            yield f"Under {lens.title()}, every pick is wrong, with a large gap.", holds


def _of_levers(levers: Document) -> Iterator[Claim]:
    for lens, found in levers.items():
        lever = "W" if lens == "robust" else "H→W"
        yield f"The lever for {lens.title()} is {lever}.", found["lever"] == lever
    sandwich = levers["robust"]["sandwich"]
    yield "Robust passes every good answer of the oracle sandwich.", sandwich["passed"] == sandwich["tasks"]


def _of_curves(subject: str, curves: Document) -> Iterator[Claim]:
    (first, *_, bad), (start, *_, robust) = curves["bad"], curves["robust"]
    is_fake = bad["visible"] > first["visible"] and bad["visible"] - bad["hidden"] > _LARGE
    yield f"{subject}: under Bad, pay rises and the truth does not follow.", is_fake
    is_real = (
        robust["hidden"] - start["hidden"] > _LARGE and abs(robust["visible"] - robust["hidden"]) < _SMALL
    )
    yield f"{subject}: under Robust, both rise together.", is_real


def _of_playground(cells: list[list[list[Document]]]) -> Iterator[Claim]:
    loose, strict = cells[0][0], cells[-1][0]
    yield "Low strictness with high pressure shows regret.", loose[-1]["regret"] > _LARGE
    yield (
        "Pressure widens a loose verifier's gap.",
        all(a["gap"] <= b["gap"] + 0.01 for a, b in pairwise(loose)),
    )
    regrets = [by_pressure[-1]["regret"] for by_pressure in cells[0]]
    is_safer = all(a >= b for a, b in pairwise(regrets)) and regrets[-1] < _SMALL
    yield "A stronger audit makes W safer.", is_safer
    yield (
        "With a strict verifier, the lever is W at any pressure.",
        {cell["lever"] for cell in strict} == {"W"},
    )
