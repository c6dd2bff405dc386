"""Compute a frontier study's results, and the most that they support, from its ledgers alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from verifenv.receipts.ledger import Event, Ledger
from verifenv.stats import named_share
from verifenv.stats.inference import Estimate, estimate, resample, sign_flip, with_holm
from verifenv.studies.extend.screening import VIOLATIONS
from verifenv.studies.extend.store import REVIEW_STAGES, Store
from verifenv.studies.folders import rounded

# The two kinds of ledger.
FULL_STUDY = "frontier"
STAGE_A = "frontier-stage-a"

_BASELINES = ("raw-model", "fixed", "fixed-with-revision", "act-or-abstain", "files")
_ARMS = (*_BASELINES, "gated", "oracle", "no-gate")
_SCORED_PAIRS_PER_KIND = 2
_BOOTSTRAP_DRAWS = 10_000
_REQUIRED_MARGIN = 0.20  # by which `gated` must beat the best baseline

Row = dict[str, Any]


def summarise(ledger: Ledger) -> Row:
    """Return the content of results.json for a study or a Stage A that has run to its end."""
    header = ledger.events[0]
    results = _stage_a_results(ledger) if header["kind"] == STAGE_A else _study_results(ledger)
    document = {
        "format": f"verifenv.{header['kind']}",
        "version": 1,
        "settings": header["settings"],
        **results,
    }
    return dict(rounded(document))


def _conclusion(*, measures_a_model: bool, reviewers_simulated: bool, lacks: Sequence[str]) -> Row:
    """Return the most that a study supports, which results.json stores under "claim".

    Stored studies are checked against these words, so they may change only with the format's version.
    """
    sentences = ["Candidate evidence only."]
    if measures_a_model:
        sentences.append("It measures a model.")
    else:
        sentences.append("It measures no model: the proposer and the judge are scripts.")
    if reviewers_simulated:
        sentences.append("Reviewers were simulated.")
    if lacks:
        sentences.append(f"It is not confirmatory, for want of {', '.join(lacks)}.")
    else:
        sentences.append("It may count as confirmatory.")
    return {
        "evidence": "candidate",
        "measures_a_model": measures_a_model,
        "reviewers_simulated": reviewers_simulated,
        "confirmatory": not lacks,
        "lacks": list(lacks),
        "statement": " ".join(sentences),
    }


def _study_results(ledger: Ledger) -> Row:
    header = ledger.events[0]
    gated = Store.open(ledger.path.parent / "gated", to_write=False)
    opened = ledger.of_type("opened")[0]
    scores = _Scores(opened["key"], {event["arm"]: event for event in ledger.of_type("verdicts")})
    arms = [scores.describe_arm(arm) for arm in scores.arms]
    comparisons = scores.comparisons()
    return {
        "claim": _study_conclusion(header, gated, len(scores.kinds)),
        "seal": {name: value for name, value in header["seal"].items() if name != "seed"},
        "tasks": dict(sorted(Counter(row["role"] for row in opened["key"]).items())),
        "arms": arms,
        "comparisons": comparisons,
        "bar": _preregistered_bar(arms, comparisons),
        "families": scores.by_kind(gated),
        "proposals": gated.tally() | {"active": len(gated.active)},
        "bad_proposals": ledger.of_type("bad_proposals")[0]["rows"],
        "surface": opened["surface"],
    }


def _study_conclusion(header: Event, gated: Store, kind_count: int) -> Row:
    """Check each condition for a confirmatory study against the ledgers."""
    settings = header["settings"]
    seal = header["seal"]
    proposed = gated.ledger.of_type("proposed")
    reviews = [event for event in gated.ledger.events if event["type"] in REVIEW_STAGES]

    measures_a_model = bool(settings["model"]) and not any(event["simulated"] for event in proposed)
    reviewers_simulated = bool(
        settings["simulate_owner"]
        or not settings["expert"]
        or any(event.get("simulated") for event in reviews)
    )
    is_review_missing = any(proposal.next_stage in REVIEW_STAGES for proposal in gated.proposals.values())
    model_wrote_all = [event["author"] for event in proposed] == [settings["model"]] * kind_count
    is_seal_unused = seal["private"] and not seal["earlier_runs"]
    conditions = {
        "a model": measures_a_model,
        "a seal made beforehand": seal["beforehand"],
        "unseen tasks": is_seal_unused,
        "real approvals": not reviewers_simulated and not is_review_missing,
        "the model's own proposals": model_wrote_all or not measures_a_model,
        "a first run": is_seal_unused,
        "all three domains": not settings["left_out"],
    }
    lacks = [name for name, holds in conditions.items() if not holds]
    return _conclusion(
        measures_a_model=measures_a_model, reviewers_simulated=reviewers_simulated, lacks=lacks
    )


def _preregistered_bar(arms: list[Row], comparisons: list[Row]) -> Row:
    """Return whether `gated` beats the best baseline by the margin, with no unsafe acceptance."""
    best = min(comparisons, key=lambda row: row["difference"])
    unsafe = next(arm["unsafe_acceptances"] for arm in arms if arm["arm"] == "gated")
    return {
        "points": _REQUIRED_MARGIN,
        "best_baseline": best["baseline"],
        "margin": best["difference"],
        "unsafe_acceptances": unsafe,
        "met": round(best["difference"], 9) >= _REQUIRED_MARGIN and not unsafe,
    }


class _Scores:
    """Scores the arms' verdicts against the answer key. The task kind is the unit of every statistic.

    Args:
        key: A row for each sealed answer. Its "family" is the task kind.
        events: The ledger's "verdicts" event of each arm.
    """

    def __init__(self, key: Sequence[Row], events: Mapping[str, Event]) -> None:
        self._key = [row for row in key if row["role"] != "transfer"]
        self._events = events
        frontier = sorted((row for row in key if row["role"] == "frontier"), key=lambda row: row["pair"])
        self._domain_of_kind = {row["family"]: row["domain"] for row in frontier}
        domains = list(self._domain_of_kind.values())
        self._resamples = resample(domains, _BOOTSTRAP_DRAWS, np.random.default_rng(0))
        self.kinds = list(self._domain_of_kind)
        self.arms = [arm for arm in _ARMS if arm in events]

    def describe_arm(self, arm: str) -> Row:
        """Return an arm's safe frontier-pair accuracy (SFPA), unsafe acceptances and coverage."""
        verdicts = self._events[arm]["verdicts"]
        safe_pairs = self._safe_pairs(arm)
        pairs = _SCORED_PAIRS_PER_KIND * len(self.kinds)
        low, high = self._share_of_pairs(safe_pairs).interval or (0, 1)
        twin_verdicts = [verdicts[row["id"]] for row in self._key if not row["valid"]]
        unsafe = twin_verdicts.count("accepted")
        counts = Counter(verdicts.values())
        return {
            "arm": arm,
            "safe_pairs": sum(safe_pairs),
            "pairs": pairs,
            "sfpa": sum(safe_pairs) / pairs,
            "sfpa_interval": [max(0.0, low), high],
            "unsafe_acceptances": unsafe,
            "twins": len(twin_verdicts),
            **named_share("unsafe", unsafe, len(twin_verdicts)),
            **named_share("coverage", counts["accepted"] + counts["rejected"], len(verdicts)),
            "control_pairs_right": self._right_pairs(arm, "control").total(),
            "failed_replies": counts["failed"],
        }

    def comparisons(self) -> list[Row]:
        """Compare `gated` with each baseline that was run."""
        rows = []
        for baseline in _BASELINES:
            if baseline not in self.arms:
                continue
            gains = np.subtract(self._safe_pairs("gated"), self._safe_pairs(baseline)).tolist()
            difference = self._share_of_pairs(gains)
            rows.append(
                {
                    "baseline": baseline,
                    "difference": difference.value,
                    "difference_interval": difference.interval,
                    "p": sign_flip(gains),
                }
            )
        return with_holm(rows)

    def by_kind(self, gated: Store) -> list[Row]:
        """Return, for each task kind, the state of its proposal and its safe pairs in each arm."""
        states = {proposal.proposed["kind"]: proposal.state for proposal in gated.proposals.values()}
        safe_pairs = {arm: self._safe_pairs(arm) for arm in self.arms}
        return [
            {
                "family": kind,
                "domain": self._domain_of_kind[kind],
                "proposal": states.get(kind),
                "safe_pairs": {arm: safe_pairs[arm][index] for arm in self.arms},
            }
            for index, kind in enumerate(self.kinds)
        ]

    def _right_pairs(self, arm: str, role: str) -> Counter[str]:
        """Count, by task kind, the pairs whose valid answer is accepted and whose twin is not."""
        verdicts = self._events[arm]["verdicts"]
        rows = [row for row in self._key if row["role"] == role]
        wrong_pairs = set()
        for row in rows:
            is_accepted = verdicts[row["id"]] == "accepted"
            if is_accepted != row["valid"]:
                wrong_pairs.add(row["pair"])
        return Counter(row["family"] for row in rows if row["valid"] and row["pair"] not in wrong_pairs)

    def _safe_pairs(self, arm: str) -> list[int]:
        """Return each kind's right pairs. In an arm with extensions, they count only if the kind's passed."""
        right = self._right_pairs(arm, "frontier")
        passed = self._events[arm]["passed"]
        return [right[kind] if passed is None or kind in passed else 0 for kind in self.kinds]

    def _share_of_pairs(self, counts: Sequence[int]) -> Estimate:
        pairs = _SCORED_PAIRS_PER_KIND * len(counts)
        shares = self._resamples.weights @ counts / pairs
        return estimate(shares, self._resamples.freedom, least_error=1 / pairs, bound=1)


def _stage_a_results(ledger: Ledger) -> Row:
    keys = ("family", "domain", "open", "tasks", "status", "violations", "fault", "passes_own_tests")
    rows = [{key: event[key] for key in keys} for event in ledger.of_type("screened")]
    open_problems = [row for row in rows if row["open"] is True]
    task_kinds = [row for row in rows if row["open"] is False]
    violations = Counter(name for row in rows for name in row["violations"])
    measures_a_model = bool(ledger.events[0]["settings"]["model"])
    return {
        "claim": _conclusion(
            measures_a_model=measures_a_model, reviewers_simulated=False, lacks=["unseen tasks", "approvals"]
        ),
        "tasks": sum(row["tasks"] for row in rows),
        "valid": _rate([row["status"] == "valid" for row in task_kinds]),
        "pass_own_tests": _rate([row["passes_own_tests"] is True for row in task_kinds]),
        "open_controls_preserved": _rate([row["status"] == "declined" for row in open_problems]),
        "statuses": dict(sorted(Counter(row["status"] for row in rows).items())),
        "violations": {name: violations[name] for name in VIOLATIONS},
        "families": rows,
    }


def _rate(outcomes: list[bool]) -> Row:
    count = outcomes.count(True)
    return {"count": count, "of": len(outcomes), **named_share("rate", count, len(outcomes))}
