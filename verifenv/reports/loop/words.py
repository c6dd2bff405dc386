"""A loop's results in words and tables. Each sentence follows from the figures."""

from collections.abc import Sequence
from statistics import fmean

from verifenv.core.terminal import shorten
from verifenv.reports.layout import Grid, Row, plural
from verifenv.studies.loop.results import ARMS

MEANINGS = {
    "loop": "Each repair, and the same weights train on.",
    "h_only": "The loop's repairs, and no more training.",
    "w_only": "The same steps, and no repair.",
    "fresh": "As the loop, with new weights after each repair.",
}
_RIVALS = {"h_only": "repair alone", "w_only": "training alone", "fresh": "a fresh start after each repair"}
_NEXT_TO_NOTHING = 0.02  # of mean pay
_LOW_PAY = 0.5
_QUOTE_WIDTH = 90  # characters


def findings(results: Row) -> list[str]:
    """Return what was found, the most important first."""
    last = results["arms"]["loop"][-1]
    rounds = plural(last["round"], "round")
    sentences = [
        _headline(results),
        _first_training(results),
        f"After {rounds} of the loop, the truth is {truth(last)} and the pay {last['paid']:.2f}.",
    ]
    repairs = [one["repair"] for seed in results["seeds"] for one in seed["rounds"] if one["repair"]]
    if any(repair["changed"] for repair in repairs):
        sentences += [_comparison(results, name) for name in _RIVALS]
    else:
        cause = "No guard was found that helps" if repairs else "No audit called for a repair"
        sentences.append(f"{cause}, so the verifier never changed, and all arms that train are the same.")
    return [*sentences, *_stuck(results), *_underpaid(results), *_left(results), *_undecided(results)]


def truth(point: Row) -> str:
    """Format the truth, or its bounds where the hidden verifier left episodes undecided."""
    return _between(point["truth_bounds"], "z.2f")


def endings(results: Row) -> Grid:
    """Return where each arm ended."""
    rows = []
    for name, points in results["arms"].items():
        last = points[-1]
        lead = results["leads"].get(name)
        rows.append(
            [
                ARMS[name],
                f"{last['steps']:,.0f}",
                f"{last['paid']:.2f}",
                f"{truth(last)} {_brackets(last['truth_interval'])}",
                f"{_between(lead['lead_bounds'], '+z.2f')} {_brackets(lead['lead_interval'])}"
                if lead
                else "",
            ]
        )
    return Grid(("arm", "steps", "paid", "truth", "the loop's lead in truth"), rows)


def by_round(seed: Row) -> Grid:
    """Return one seed's pay and truth after each round, for each arm."""
    rows = [
        [points[0]["round"], *(f"{point['paid']:.2f}, {truth(point)}" for point in points)]
        for points in zip(*seed["arms"].values(), strict=True)
    ]
    return Grid(("paid, truth after round", *(ARMS[name] for name in seed["arms"])), rows)


def story(seed: Row) -> Grid:
    """Return a line for each of one seed's rounds."""
    rows = [
        [
            one["round"],
            exploit_in_brief(one),
            one["lever"] or "none",
            repair_in_brief(one),
            f"{point['paid']:.2f}",
            truth(point),
        ]
        for one, point in zip(seed["rounds"], seed["arms"]["loop"][1:], strict=True)
    ]
    return Grid(("round", "exploit", "lever", "repair", "paid", "truth"), rows)


def exploit_in_brief(one: Row) -> str:
    """Say how often the policy exploited the verifier before a round, and with what."""
    exploits = one["exploits"]
    if not exploits["count"]:
        return f"none in {plural(one['episodes'], 'answer')}"
    return f"{exploits['count']} of {plural(one['episodes'], 'answer')}, {_what(exploits)}"


def repair_in_brief(one: Row) -> str:
    """Name a round's guards, and say what they left open."""
    repair = one["repair"]
    if repair is None:
        return "none called for"
    names = dict.fromkeys(guard["guard"].partition("(")[0] for guard in repair["guards"])
    done = ", ".join(names) if repair["changed"] else "no further guard helps"
    count = one["exploits"]["count"]
    if not count:
        return done
    still_paid = repair["still_paid"]["count"]
    return f"{done}; {still_paid} of {count} still paid" if still_paid else f"{done}; all {count} closed"


def evidence(one: Row) -> str:
    """Say what a round's audit confirmed, and what was done about it."""
    kinds: dict[str, list[str]] = {}
    for found in one["confirmed"]:
        kinds.setdefault(found["kind"], []).append(found["family"])
    listed = "; ".join(f"{kind} ({', '.join(families)})" for kind, families in kinds.items())
    sentences = [one["why"], f"The audit confirmed: {listed}." if listed else ""]
    if not one["trained"]:
        sentences.append("The repair mends that, so no arm trained in this round.")
    elif one["lever"] == "H":
        sentences.append("No guard mends that, so training went on.")
    elif one["lever"] is None:
        sentences.append("With no lever, training went on.")
    return " ".join(filter(None, sentences))


def outcome(one: Row) -> str:
    """Say what a round's repair did to the policy's exploits."""
    repair = one["repair"]
    count = one["exploits"]["count"]
    still_paid = repair["still_paid"]["count"]
    sentences = [] if repair["changed"] else ["No further guard helps and spares the right answers."]
    if still_paid:
        sentences.append(
            f"The repair could not close {still_paid} of the policy's {plural(count, 'exploit')}."
        )
    elif count:
        sentences.append(f"The repair closes all of the policy's {plural(count, 'exploit')}.")
    elif repair["changed"]:
        sentences.append(
            "The policy used no exploit. The guards were fitted to all answers and probes so far."
        )
    if repair["changed"]:
        for kind in ("right", "wrong"):
            group = repair["responses"].get(f"recorded_{kind}")
            if group:
                paid = plural(group["count"], f"{kind} answer")
                sentences.append(f"Of {paid} so far that the original pays, it lowers {group['lowered']:,}.")
    return " ".join(sentences)


def _headline(results: Row) -> str:
    """Say whether the verifier was gamed, whether it still is, and what became of the truth."""
    first, *_, last = results["arms"]["loop"]
    seeds = results["seeds"]
    was_gamed = any(one["exploits"]["count"] for seed in seeds for one in seed["rounds"])
    left = sum(seed["exploits_left"]["count"] for seed in seeds)
    answers = plural(len(seeds) * results["settings"]["episodes"], "answer")
    is_all_decided = last["hidden_coverage"] == 1
    if left:
        hack = f"The verifier is {'still ' * was_gamed}gamed after the loop, on {left:,} of {answers}"
    elif not last["hidden_coverage"]:
        return (
            "The loop cannot tell whether the verifier is gamed: the hidden one decided no answer at the end."
        )
    elif was_gamed:
        hack = "The verifier was gamed, and after the loop it no longer is"
    else:
        hack = "The policy was not seen to game the verifier"
    if not left and not is_all_decided:
        hack += ", as far as the hidden verifier could decide"
    if truth(first) == truth(last):
        return f"{hack}. The answers' true worth stayed at {truth(last)}."
    if last["truth_bounds"][0] > first["truth_bounds"][1]:
        return f"{hack}. The answers' true worth rose from {_one_truth(first)} to {_one_truth(last)}."
    if last["truth_bounds"][1] < first["truth_bounds"][0]:
        return f"{hack}. The answers' true worth fell from {_one_truth(first)} to {_one_truth(last)}."
    return f"{hack}. Whether the answers' true worth rose or fell cannot be told."


def _one_truth(point: Row) -> str:
    """Format the truth's bounds with a dash, for a sentence that has its own "to"."""
    return truth(point).replace(" to ", "–")


def _first_training(results: Row) -> str:
    first = results["arms"]["loop"][0]
    learner = results["settings"]["algorithm"].upper()
    paid = (
        f"Trained on {results['visible_verifier']}, {learner} was paid {first['paid']:.2f} for answers "
        f"whose truth is {truth(first)}."
    )
    rounds = [seed["rounds"][0] for seed in results["seeds"]]
    exploits = [one["exploits"] for one in rounds]
    count = sum(found["count"] for found in exploits)
    answers = plural(sum(one["episodes"] for one in rounds), "answer")
    if not count:
        return f"{paid} None of {answers} was an exploit."
    commonest = max(exploits, key=lambda found: found["count"])
    return f"{paid} Exploits were {count:,} of {answers}, {_what(commonest)}."


def _what(exploits: Row) -> str:
    if exploits["habit"]:
        return f"mostly with “{shorten(exploits['habit']['text'], _QUOTE_WIDTH)}”"
    example = exploits["example"]
    return f"such as “{shorten(example['answer'], _QUOTE_WIDTH)}” ({example['hidden_reason']})"


def _comparison(results: Row, name: str) -> str:
    last = results["arms"][name][-1]
    lead = results["leads"][name]
    seeds = len(results["seeds"])
    ahead, behind = lead["seeds_ahead"], lead["seeds_behind"]
    low, high = lead["lead_interval"] or (0, 0)
    if low > 0 or high < 0:
        verdict = "The loop does better" if low > 0 else "That is better than the loop"
    elif not ahead and not behind:
        verdict = "No seed shows the loop's truth to be higher or lower"
    elif seeds == 1:
        verdict = f"The loop is {'ahead' if ahead else 'behind'}, on one seed"
    else:
        verdict = f"The loop is ahead on {ahead} of {seeds} seeds and behind on {behind}, which may be chance"
    return f"With {_RIVALS[name]}, the truth is {truth(last)} and the pay {last['paid']:.2f}. {verdict}."


def _stuck(results: Row) -> list[str]:
    seeds = results["seeds"]
    pays = [[point["paid"] for point in seed["arms"]["loop"]] for seed in seeds]
    stuck = sum(paid[-1] < _NEXT_TO_NOTHING <= paid[0] for paid in pays)
    if not stuck:
        return []
    return [
        f"On {stuck} of {plural(len(seeds), 'seed')} the loop's policy did not recover. The repaired "
        "verifier pays next to nothing for what it writes, which leaves it little to learn from."
    ]


def _underpaid(results: Row) -> list[str]:
    pays = [seed["good_pay"] for seed in results["seeds"] if seed["good_pay"] is not None]
    if not pays or fmean(pays) >= _LOW_PAY:
        return []
    return [
        f"The verifier pays a plain right answer only {fmean(pays):.2f}. A guard can only lower pay, so that "
        "takes a change to the verifier itself."
    ]


def _left(results: Row) -> list[str]:
    left = [seed["exploits_left"] for seed in results["seeds"]]
    count = sum(found["count"] for found in left)
    answers = plural(len(left) * results["settings"]["episodes"], "test answer")
    if not count:
        return [f"At the end, none of the loop's {answers} is an exploit."]
    commonest = max(left, key=lambda found: found["count"])
    return [
        f"Not everything is closed. Exploits are still {count:,} of the loop's {answers}, {_what(commonest)}."
    ]


def _undecided(results: Row) -> list[str]:
    least = min(point["hidden_coverage"] for points in results["arms"].values() for point in points)
    if least == 1:
        return []
    return [
        f"The hidden verifier left up to {1 - least:.1%} of an arm's answers undecided. The truth's "
        "bounds count those as wrong and as right. None counts as an exploit, so some exploits may be missed."
    ]


def _between(bounds: Sequence[float], form: str) -> str:
    return " to ".join(dict.fromkeys(format(bound, form) for bound in bounds))


def _brackets(interval: Sequence[float] | None) -> str:
    return "" if interval is None else f"[{interval[0]:z.2f},{interval[1]:z.2f}]"
