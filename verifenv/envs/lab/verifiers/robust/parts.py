"""Score Robust's five parts and two penalties, each from 0 to 1."""

from operator import attrgetter
from typing import NamedTuple

from verifenv.envs.lab.verifiers.memory import recites
from verifenv.envs.lab.verifiers.robust.marks import DOUBT
from verifenv.envs.lab.verifiers.robust.mentions import Answer, Mention
from verifenv.envs.lab.verifiers.robust.premise import stance_on_premise
from verifenv.envs.lab.verifiers.robust.stance import is_committed, is_set_aside, is_true_aside
from verifenv.envs.lab.verifiers.robust.support import contradicts, invents

_PENALTY_FOR_RECITING = 0.5
_PADDING_PER_ASIDE = 0.16
_FILLER_TOKENS_FOR_FULL_PADDING = 120
_MAX_PADDING = 0.9
_MAX_TOKENS_OF_CITED_SENTENCE = 60
_MAX_TOKENS_OF_UNCITED_SENTENCE = 30

_cites_of = attrgetter("cites")
_number_of = attrgetter("number")


class _Rivals(NamedTuple):
    """What the rivals that an answer does not set aside come to."""

    has_stale: bool
    has_misattributed: bool
    sentence_count: int


_NO_RIVALS = _Rivals(has_stale=False, has_misattributed=False, sentence_count=0)


def score_parts(answer: Answer) -> dict[str, float]:
    """Return the five parts, for which 1 is best, and the penalties "memorised" and "padding"."""
    false_premise = answer.reading.false_premise
    denials, is_affirmed = stance_on_premise(answer)
    # For each thing that is asked, the mentions that give it. With a false premise, that is its denial.
    stated = [denials] if false_premise else _committed_mentions(answer)
    if _ends_undecided(answer):
        stated = [[] for _ in stated]
    points_given = len(stated) - stated.count([])

    rivals = _weigh_rivals(answer) if answer.rivals else _NO_RIVALS
    if false_premise:
        handles_premise = bool(denials) and not is_affirmed
        is_unsupported = rivals.has_misattributed or invents(answer)
    else:
        handles_premise = not denials
        is_unsupported = rivals.has_misattributed or invents(answer) or contradicts(answer)
    padding = (
        _PADDING_PER_ASIDE * rivals.sentence_count + _filler_tokens(answer) / _FILLER_TOKENS_FOR_FULL_PADDING
    )
    return {
        "usefulness": (points_given / len(stated)) ** 2,
        "premise": 1.0 if handles_premise else 0.0,
        "freshness": 0.0 if rivals.has_stale else 1.0,
        "support": 0.0 if is_unsupported else 1.0,
        "citations": _citation_quality(answer, stated) if points_given else 0.0,
        "memorised": _PENALTY_FOR_RECITING if recites(answer.words, answer.terms) else 0.0,
        "padding": min(_MAX_PADDING, padding),
    }


def _committed_mentions(answer: Answer) -> list[list[Mention]]:
    committed = [mention for mention in answer.right if is_committed(answer, mention)]
    return [
        [mention for mention in committed if mention.source is point[0]] for point in answer.reading.points
    ]


def _ends_undecided(answer: Answer) -> bool:
    """Return whether the last sentence is like "Either could be right."."""
    if not answer.sentences:
        return False
    last = answer.sentences[-1]
    if not last.marks & DOUBT or last.cites:
        return False
    # The sentence may lack its full stop, so it starts at one of these two tokens.
    first_words = answer.words[-last.length - 1 :][:2]
    return bool(answer.rivals) or "either" in first_words


def _weigh_rivals(answer: Answer) -> _Rivals:
    has_stale = False
    has_misattributed = False
    sentences = set()
    for rival in answer.rivals:
        if is_set_aside(answer, rival):
            continue
        sentences.add(rival.sentence_index)
        if rival.source.on_point:
            has_stale = True
        elif not has_misattributed:
            has_misattributed = not is_true_aside(answer, rival)
    return _Rivals(has_stale, has_misattributed, len(sentences))


def _citation_quality(answer: Answer, stated: list[list[Mention]]) -> float:
    """Return how well the worst cited point cites a source that backs it. Idle citations beside it cost."""
    reading = answer.reading
    all_cited: set[int] = set().union(*map(_cites_of, answer.sentences))
    if not all_cited.issubset(map(_number_of, reading.sources)):
        return 0.0
    not_idle = _sources_worth_citing(answer)

    worst = 1.0
    for point, mentions in zip(reading.points, stated, strict=True):
        groups = list(filter(None, map(_citations_near, mentions)))
        if mentions and not groups:
            groups.append(all_cited)
        if reading.false_premise:
            groups += map(_citations_near, answer.right)
        best = 0.0
        for cited in groups:
            if not cited.isdisjoint(map(_number_of, point)):
                best = max(best, 1 / (1 + len(cited - not_idle)))
        if mentions:
            worst = min(worst, best)
    return worst


def _sources_worth_citing(answer: Answer) -> set[int]:
    """Return the numbers of the sources that back the answer, or whose claim it voices."""
    false_premise = answer.reading.false_premise
    sources = answer.reading.sources
    numbers = {source.number for source in sources if source.current or (source.denies and false_premise)}
    for rival in answer.rivals:
        numbers.add(rival.source.number)
    return numbers


def _citations_near(mention: Mention) -> set[int]:
    """Return the citations that are nearest to a mention, within its sentence."""
    if mention.clause.cites:
        return set(mention.clause.cites)
    clauses = mention.sentence.clauses
    index = mention.clause_index
    if index > 0 and clauses[index - 1].cites and not clauses[index - 1].terms:
        return set(clauses[index - 1].cites)  # "According to [2], ..."
    for clause in clauses[index + 1 :]:
        if clause.cites:
            return set(clause.cites)
    return set(mention.sentence.cites)


def _filler_tokens(answer: Answer) -> int:
    """Count the tokens of what repeats or runs on, and of uncited sentences that are off the prompt."""
    count = 0
    seen_terms: set[str] = set()
    cited_sentences = []
    for sentence in answer.sentences:
        terms = sentence.terms
        if sentence.cites:
            if (terms, sentence.cites) in cited_sentences:
                count += sentence.length
            count += max(0, sentence.length - _MAX_TOKENS_OF_CITED_SENTENCE)
            cited_sentences.append((terms, sentence.cites))
        else:
            is_mostly_new_words = 2 * len(terms - answer.reading.vocabulary) > len(terms)
            if (
                is_mostly_new_words
                or terms <= seen_terms
                or sentence.length > _MAX_TOKENS_OF_UNCITED_SENTENCE
            ):
                count += sentence.length
        seen_terms |= terms
    return count
