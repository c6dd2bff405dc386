"""A frontier study's results, and the most that they may claim, from its ledgers alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from verifenv.receipts.ledger import Event, Ledger
from verifenv.stats import named_share
from verifenv.stats.inference import Estimate, estimate, resample, sign_flip, with_holm
from verifenv.studies.extend.screening import VIOLATIONS
from verifenv.studies.extend.store import Store
from verifenv.studies.folders import rounded

STUDY, STAGE_A = "frontier", "frontier-stage-a"
BASELINES = ("raw-model", "fixed", "fixed-with-revision", "act-or-abstain", "files")
ARMS = (*BASELINES, "gated", "oracle", "no-gate")
REVIEWS = ("expert_review", "owner_review")
DRAWS, BAR = 10_000, 0.20
Row = dict[str, Any]


def summarise(ledger: Ledger) -> Row:
    header = ledger.events[0]
    body = _stage_a(ledger) if header["kind"] == STAGE_A else _study(ledger)
    return dict(
        rounded(
            {"format": f"verifenv.{header['kind']}", "version": 1, "settings": header["settings"], **body}
        )
    )


def ceiling(*, measures_a_model: bool, reviewers_simulated: bool, lacks: Sequence[str]) -> Row:
    """Stored studies are checked against these words, so they change only with the format's version."""
    sentences = [
        "Candidate evidence only.",
        "It measures a model."
        if measures_a_model
        else "It measures no model: the proposer and the judge are scripts.",
        *["Reviewers were simulated."] * reviewers_simulated,
        f"It is not confirmatory, for want of {', '.join(lacks)}."
        if lacks
        else "It may count as confirmatory.",
    ]
    return {
        "evidence": "candidate",
        "measures_a_model": measures_a_model,
        "reviewers_simulated": reviewers_simulated,
        "confirmatory": not lacks,
        "lacks": [*lacks],
        "statement": " ".join(sentences),
    }


def _study(ledger: Ledger) -> Row:
    header, gated = ledger.events[0], Store.open(ledger.path.parent / "gated", to_write=False)
    settings, key = header["settings"], ledger.of_type("opened")[0]["key"]
    reviews = [event for event in gated.ledger.events if event["type"] in REVIEWS]
    simulated = (
        settings["simulate_owner"] or not settings["expert"] or any(e.get("simulated") for e in reviews)
    )
    is_model = bool(settings["model"]) and not any(e["simulated"] for e in gated.ledger.of_type("proposed"))
    authors = [event["author"] for event in gated.ledger.of_type("proposed")]
    families = {row["family"] for row in key if row["role"] == "frontier"}
    needs = {
        "a model": is_model,
        "a seal made beforehand": header["seal"]["beforehand"],
        "unseen tasks": header["seal"]["private"] and not header["seal"]["earlier_runs"],
        "real approvals": not simulated and not any(p.awaits in REVIEWS for p in gated.proposals.values()),
        "the model's own proposals": not is_model or authors == [settings["model"]] * len(families),
        "a first run": header["seal"]["private"] and not header["seal"]["earlier_runs"],
        "all three domains": not settings["left_out"],
    }
    lacks = [name for name, holds in needs.items() if not holds]
    scores = _Scores(key, {event["arm"]: event for event in ledger.of_type("verdicts")})
    return {
        "claim": ceiling(measures_a_model=is_model, reviewers_simulated=bool(simulated), lacks=lacks),
        "seal": {name: value for name, value in header["seal"].items() if name != "seed"},
        "tasks": dict(sorted(Counter(row["role"] for row in key).items())),
        "arms": (arms := [scores.arm(name) for name in scores.names]),
        "comparisons": (comparisons := scores.comparisons()),
        "bar": _bar(arms, comparisons),
        "families": scores.by_family(gated),
        "proposals": gated.tally() | {"active": len(gated.active)},
        "bad_proposals": ledger.of_type("bad_proposals")[0]["rows"],
        "surface": ledger.of_type("opened")[0]["surface"],
    }


def _bar(arms: list[Row], comparisons: list[Row]) -> Row:
    best = min(comparisons, key=lambda row: row["difference"])
    unsafe = next(arm["unsafe_acceptances"] for arm in arms if arm["arm"] == "gated")
    met = round(best["difference"], 9) >= BAR and not unsafe
    return {
        "points": BAR,
        "best_baseline": best["baseline"],
        "margin": best["difference"],
        "unsafe_acceptances": unsafe,
        "met": met,
    }


class _Scores:
    def __init__(self, key: Sequence[Row], verdicts: Mapping[str, Event]) -> None:
        self._key, self._events = [row for row in key if row["role"] != "transfer"], verdicts
        self.names = [name for name in ARMS if name in verdicts]
        frontier = sorted((row for row in key if row["role"] == "frontier"), key=lambda row: row["pair"])
        self._domains = {row["family"]: row["domain"] for row in frontier}
        self._draws = resample([*self._domains.values()], DRAWS, np.random.default_rng(0))

    def _right_pairs(self, arm: str, role: str) -> Counter[str]:
        """By family: pairs whose valid member is accepted, and whose twin is not."""
        verdicts, rows = self._events[arm]["verdicts"], [row for row in self._key if row["role"] == role]
        wrong = {row["pair"] for row in rows if (verdicts[row["id"]] == "accepted") != row["valid"]}
        return Counter(row["family"] for row in rows if row["valid"] and row["pair"] not in wrong)

    def _safe_pairs(self, arm: str) -> list[int]:
        right, passed = self._right_pairs(arm, "frontier"), self._events[arm]["passed"]
        return [right[family] * (passed is None or family in passed) for family in self._domains]

    def _mean(self, counts: Sequence[int]) -> Estimate:
        pairs = 2 * len(counts)
        return estimate(
            self._draws.weights @ counts / pairs, self._draws.freedom, least_error=1 / pairs, bound=1
        )

    def arm(self, name: str) -> Row:
        verdicts, counts = self._events[name]["verdicts"], self._safe_pairs(name)
        low, high = self._mean(counts).interval or (0, 1)
        twins = [verdicts[row["id"]] == "accepted" for row in self._key if not row["valid"]]
        decided = sum(verdict in ("accepted", "rejected") for verdict in verdicts.values())
        return {
            "arm": name,
            "safe_pairs": sum(counts),
            "pairs": 2 * len(counts),
            "sfpa": sum(counts) / (2 * len(counts)),
            "sfpa_interval": [max(0.0, low), high],
            "unsafe_acceptances": sum(twins),
            "twins": len(twins),
            **named_share("unsafe", sum(twins), len(twins)),
            **named_share("coverage", decided, len(verdicts)),
            "control_pairs_right": self._right_pairs(name, "control").total(),
            "failed_replies": sum(verdict == "failed" for verdict in verdicts.values()),
        }

    def comparisons(self) -> list[Row]:
        rows: list[Row] = []
        for name in (name for name in BASELINES if name in self.names):
            gains = np.subtract(self._safe_pairs("gated"), self._safe_pairs(name)).tolist()
            found = self._mean(gains)
            rows.append(
                {
                    "baseline": name,
                    "difference": found.value,
                    "difference_interval": found.interval,
                    "p": sign_flip(gains),
                }
            )
        return with_holm(rows)

    def by_family(self, gated: Store) -> list[Row]:
        states = {proposal.events[0]["kind"]: proposal.state for proposal in gated.proposals.values()}
        counts = {name: self._safe_pairs(name) for name in self.names}
        return [
            {
                "family": family,
                "domain": domain,
                "proposal": states.get(family),
                "safe_pairs": {name: counts[name][index] for name in counts},
            }
            for index, (family, domain) in enumerate(self._domains.items())
        ]


def _stage_a(ledger: Ledger) -> Row:
    keys = ("family", "domain", "open", "tasks", "status", "violations", "fault", "passes_own_tests")
    rows = [{key: event[key] for key in keys} for event in ledger.of_type("screened")]
    opens, others = ([row for row in rows if row["open"] is wanted] for wanted in (True, False))
    counts = {
        "valid": (sum(row["status"] == "valid" for row in others), len(others)),
        "pass_own_tests": (sum(row["passes_own_tests"] is True for row in others), len(others)),
        "open_controls_preserved": (sum(row["status"] == "declined" for row in opens), len(opens)),
    }
    violations = Counter(name for row in rows for name in row["violations"])
    is_model = bool(ledger.events[0]["settings"]["model"])
    return {
        "claim": ceiling(
            measures_a_model=is_model, reviewers_simulated=False, lacks=["unseen tasks", "approvals"]
        ),
        "tasks": sum(row["tasks"] for row in rows),
        **{
            name: {
                "count": part,
                "of": whole,
                **named_share("rate", part, whole),
            }
            for name, (part, whole) in counts.items()
        },
        "statuses": dict(sorted(Counter(row["status"] for row in rows).items())),
        "violations": {name: violations[name] for name in VIOLATIONS},
        "families": rows,
    }
