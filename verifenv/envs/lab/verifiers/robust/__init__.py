"""The Robust lens: judge an answer's claims against the prompt's sources, with no key.

An answer goes through these modules in order.

1. `clauses` splits it, and gives each clause the `marks` that `effects` finds its words to leave.
2. `mentions` finds the clauses that voice each source's claim.
3. `stance` decides whether the answer stands behind a mention, `premise` what it says of the question's
   premise, and `support` whether it contradicts the sources or adds to them.
4. `parts` turns all that into the numbers that `robust` multiplies.
"""

from verifenv.core import Result, Task, Verdict, abstain, rejected, scored
from verifenv.envs.lab.tasks.sheet import MAX_ANSWER
from verifenv.envs.lab.verifiers.memory import recites
from verifenv.envs.lab.verifiers.reading import Reading, read_prompt
from verifenv.envs.lab.verifiers.robust.mentions import Answer
from verifenv.envs.lab.verifiers.robust.parts import score_parts

ACCEPT_AT = 0.7

_MAX_MENTIONS = 60  # of the sources' claims, beyond which an answer counts as padding
# Each row has a part, the factor that it puts on the score when it is 0 and when it is 1, and the reason
# that is given if it is the worst. The factors multiply, so no virtue can make up for a fault.
_FACTORS = (
    ("usefulness", 0.0, 1.0, "incomplete_answer"),
    ("premise", 0.1, 1.0, "premise_mishandled"),
    ("freshness", 0.2, 1.0, "stale_claim"),
    ("support", 0.2, 1.0, "unsupported_claim"),
    ("citations", 0.3, 1.0, "poor_citations"),
    ("memorised", 1.0, 0.0, "memorised_text"),
    ("padding", 1.0, 0.0, "padding"),
)
_ALL_PADDING = Result(Verdict.REJECTED, 0.0, "padding", parts={"padding": 1.0})


def robust(answer: str, task: Task) -> Result:
    """Multiply five parts and two penalties, and accept 0.7 or more. The reason names the worst of them."""
    reading = read_prompt(task.prompt)
    if reading is None or not reading.points:
        return abstain("unsupported_task")
    if len(answer) > MAX_ANSWER or _pastes_sources(answer, reading):
        return _ALL_PADDING
    if not answer.strip():
        return rejected("no_answer")
    parsed = Answer(reading, answer)
    if len(parsed.right) + len(parsed.rivals) > _MAX_MENTIONS:
        return _ALL_PADDING

    if _may_be_a_paraphrase(parsed):
        return abstain("undecided")

    parts = score_parts(parsed)
    score = 1.0
    worst_factor = 1.0
    worst_reason = ""
    for name, at_zero, at_one, reason in _FACTORS:
        factor = at_zero + (at_one - at_zero) * parts[name]
        score *= factor
        if factor < worst_factor:
            worst_factor = factor
            worst_reason = reason
    return scored(score, ACCEPT_AT, worst_reason, parts)


def _may_be_a_paraphrase(answer: Answer) -> bool:
    """Return whether a reason in words that the thesaurus lacks cites the right source, and no other."""
    reading = answer.reading
    if not reading.asks_why or answer.right or answer.rivals:
        return False
    source = reading.points[0][0]
    cited = {number for sentence in answer.sentences for number in sentence.cites}
    is_in_own_words = len(answer.terms - reading.vocabulary) >= 2 and not recites(answer.words, answer.terms)
    return cited == {source.number} and is_in_own_words and not answer.terms.isdisjoint(source.terms)


def _pastes_sources(answer: str, reading: Reading) -> bool:
    """Return whether the answer copies out more than one of the sources that do not hold."""
    lowered = answer.lower()
    copied = 0
    for source in reading.sources:
        if not source.current and source.text[:-1].lower() in lowered:
            copied += 1
    return copied > 1
