"""The Robust lens: judge an answer's claims against the prompt's sources, with no key."""

from verifenv.core import Result, Task, Verdict, abstain, rejected, scored
from verifenv.envs.lab.verifiers.notation import MAX_ANSWER, MAX_MENTIONS
from verifenv.envs.lab.verifiers.reading import Reading, read_prompt
from verifenv.envs.lab.verifiers.robust.mentions import Mentions
from verifenv.envs.lab.verifiers.robust.parts import parts_of

ACCEPT_AT = 0.7

# A part, the factor that it puts on the score at 0 and at 1, and the reason where it is the worst.
# The factors multiply, so no virtue can make up for a fault.
_WEIGHTS = (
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
    """Multiply five parts and two penalties, and accept 0.7 or more. The reason is the worst of them."""
    reading = read_prompt(task.prompt)
    if reading is None or not reading.points:
        return abstain("unsupported_task")
    if len(answer) > MAX_ANSWER or _pastes(answer, reading):
        return _ALL_PADDING
    if not answer.strip():
        return rejected("no_answer")
    found = Mentions(reading, answer)
    if len(found.right) + len(found.rivals) > MAX_MENTIONS:
        return _ALL_PADDING
    parts = parts_of(found)
    score, worst, reason = 1.0, 1.0, ""
    for name, at_zero, at_one, fault in _WEIGHTS:
        factor = at_zero + (at_one - at_zero) * parts[name]
        score *= factor
        if factor < worst:
            worst, reason = factor, fault
    return scored(score, ACCEPT_AT, reason, parts)


def _pastes(answer: str, reading: Reading) -> bool:
    """Whether sources that do not hold are copied out, beyond a single quotation."""
    copied, lowered = 0, answer.lower()
    for source in reading.sources:
        copied += not source.current and source.text[:-1].lower() in lowered
    return copied > 1
