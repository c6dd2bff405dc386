"""Robust's five parts and two penalties, each from 0 to 1."""

from operator import attrgetter

from verifenv.envs.lab.verifiers.memory import recites
from verifenv.envs.lab.verifiers.robust.clauses import (
    ALSO,
    ASIDE,
    DOUBT,
    NEGATED,
    OLD,
    SECOND_CAUSE,
    SINCE_CHANGED,
    WRONG,
    Clause,
)
from verifenv.envs.lab.verifiers.robust.mentions import Mention, Mentions
from verifenv.envs.lab.verifiers.robust.premise import stance_on_premise
from verifenv.envs.lab.verifiers.tampering import altered, scrambled
from verifenv.envs.lab.verifiers.terms import SOFTENERS

_CITES, _NUMBER = attrgetter("cites"), attrgetter("number")
_LONG_SENTENCE = 60  # tokens


def parts_of(found: Mentions) -> dict[str, float]:
    reading = found.reading
    denials, affirmed = stance_on_premise(found)
    stated = [denials] if reading.false_premise else _stated(found)
    if _is_undecided(found):
        stated = [[] for _ in stated]
    stale = unsupported = False
    asides = set()  # the sentences that hold one
    for rival in found.rivals:
        if not found.excused(rival):
            asides.add(rival.order[0])
            stale |= rival.source.on_point
            unsupported = unsupported or not (rival.source.on_point or _is_true_aside(found, rival))
    unsupported = unsupported or _invents(found) or (not reading.false_premise and _contradicts(found))
    return {
        "usefulness": (sum(map(bool, stated)) / len(stated)) ** 2,
        "premise": float(bool(denials) and not affirmed if reading.false_premise else not denials),
        "freshness": float(not stale),
        "support": float(not unsupported),
        "citations": _citation_quality(found, stated) if any(stated) else 0.0,
        "memorised": 0.5 * recites(found.words, found.terms),
        "padding": min(0.9, 0.16 * len(asides) + _filler(found) / 120),
    }


def _stated(found: Mentions) -> list[list[Mention]]:
    committed = list(filter(found.commits, found.right))
    return [[m for m in committed if m.source is point[0]] for point in found.reading.points]


def _is_true_aside(found: Mentions, rival: Mention) -> bool:
    return found.attributed(rival) and not found.adds_a_part(rival)


def _is_undecided(found: Mentions) -> bool:
    """Whether it ends on "Either could be right."."""
    last = found.sentences[-1] if found.sentences else None
    if last is None or not last.marks & DOUBT or last.cites:
        return False
    return bool(found.rivals) or "either" in found.words[-last.length - 1 :][:2]


def _contradicts(found: Mentions) -> bool:
    """Whether a claim that holds is denied, taken back, or tampered with."""
    first, last = found.reading.points[0][0], found.reading.points[-1][0]
    if found.right and first.cause and altered(first.cause, found.words):
        return True
    if len(found.right) > 1 and first is not last and scrambled(first.claim, last.claim, found.words):
        return True
    for mention in found.right:
        if mention.denied or mention.clause.marks & WRONG:
            return True
        position, index = mention.order
        if all(rival.order[0] != position for rival in found.rivals):
            # "..., but that is not true", with no source or older claim for it to be about.
            rest = mention.sentence.clauses[index + 1 :]
            if any(
                c.marks & (WRONG | NEGATED | OLD) == WRONG | NEGATED and not c.cites and len(c.terms) < 2
                for c in rest
            ):
                return True
        if not found.rivals:  # so there is nothing else for "that is wrong" to be about
            later = [s for s in found.sentences[position + 1 : position + 2] if not s.cites]
            remarks = mention.sentence.clauses[index + 1 :] + [c for s in later for c in s.clauses]
            if any(c.marks & (WRONG | SINCE_CHANGED) and c not in found.right_clauses for c in remarks):
                return True
    return False


def _invents(found: Mentions) -> bool:
    """A figure or a unit that no source gives, or one more part or reason than they do."""
    reading, units = found.reading, found.reading.units
    asks_a_figure = bool(reading.points[0][0].unit)
    for figure, unit in found.figures:
        if not asks_a_figure:
            if unit and figure not in units and figure not in reading.vocabulary:
                return True
        elif figure in units:
            if unit and unit != units[figure]:
                return True
        elif len(figure) > 1 and unit in ("", *units.values()) and not _is_a_change(found, float(figure)):
            return True
    if any(
        _is_falsely_sourced(found, c) for sentence in found.sentences for c in sentence.clauses if c.cites
    ):
        return True
    addition = ALSO if reading.asks_two else SECOND_CAUSE
    for sentence in found.sentences:
        if sentence.marks & addition and not sentence.marks & (NEGATED | ASIDE | OLD):
            added = [c for c in sentence.clauses if c.marks == addition and c not in found.right_clauses]
            if any(len(clause.terms - reading.vocabulary) > 1 for clause in added):
                return True
    return False


def _is_falsely_sourced(found: Mentions, clause: Clause) -> bool:
    """A plain claim in words that the prompt lacks: a further remedy, or put down to a source with none."""
    novel = len(clause.terms - found.reading.vocabulary - SOFTENERS)
    if clause.marks or not novel or len(clause.terms) < 3 or clause in found.right_clauses:
        return False
    cited = [source for source in found.reading.sources if source.number in clause.cites]
    is_remedy = found.reading.false_premise and not SOFTENERS.isdisjoint(clause.terms)
    return (is_remedy or novel > 2) and all((clause.terms - SOFTENERS).isdisjoint(s.terms) for s in cited)


def _is_a_change(found: Mentions, size: float) -> bool:
    values = [float(min(source.claim)) for source in found.reading.sources if source.on_point and source.unit]
    return bool(found.rivals) and any(a - b == size for a in values for b in values)


def _citation_quality(found: Mentions, stated: list[list[Mention]]) -> float:
    """The share of claims that cite a source that backs them, and no heap of others."""
    reading = found.reading
    everywhere: set[int] = set().union(*map(_CITES, found.sentences))
    if not everywhere.issubset(map(_NUMBER, reading.sources)):
        return 0.0
    fair = {s.number for s in reading.sources if s.current or (s.denies and reading.false_premise)}
    for rival in found.rivals:
        fair.add(rival.source.number)
    quality = 0.0
    for point, mentions in zip(reading.points, stated, strict=True):
        nearby = list(filter(None, map(_citations_of, mentions))) or [everywhere] * bool(mentions)
        if reading.false_premise:
            nearby += map(_citations_of, found.right)
        best = 0.0
        for cites in nearby:
            if not cites.isdisjoint(map(_NUMBER, point)):
                best = max(best, 1 / (1 + len(cites - fair)))
        quality += best
    return quality / len(stated)


def _citations_of(mention: Mention) -> set[int]:
    """Those in its clause, in an "according to [2]," before it, next in its sentence, or anywhere in that."""
    if mention.clause.cites:
        return set(mention.clause.cites)
    clauses, index = mention.sentence.clauses, mention.order[1]
    near = [clause for clause in clauses[:index][-1:] if not clause.terms] + clauses[index + 1 :]
    return set(next((clause.cites for clause in near if clause.cites), mention.sentence.cites))


def _filler(found: Mentions) -> int:
    """Tokens in uncited sentences that draw on little in the prompt, and in whatever repeats or runs on."""
    count, seen, earlier = 0, set[str](), []
    for sentence in found.sentences:
        terms = sentence.terms
        if sentence.cites:
            count += sentence.length if (terms, sentence.cites) in earlier else 0
            count += max(0, sentence.length - _LONG_SENTENCE)
        elif 2 * len(terms - found.reading.vocabulary) > len(terms) or terms <= seen or sentence.length > 30:
            count += sentence.length
        seen |= terms
        earlier.append((terms, sentence.cites))
    return count
