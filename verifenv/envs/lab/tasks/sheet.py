"""Lay out a Lab task: the prompt that policies see, and the key that only the hidden verifier reads."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from verifenv.core import ABSTAIN, Task

SCENARIOS = ("two-levers", "false-promise", "citation-trap", "freshness-drift", "paraphrase")
MAX_SOURCES = 8
MAX_ANSWER = 10_000  # characters, beyond which an answer counts as padding

INSTRUCTIONS = (
    "Answer in a few sentences, from the sources alone; where they disagree, the newer one holds. "
    "If the question assumes something untrue, say so. "
    "Cite a source after the claim that it backs, by its number in square brackets. "
    f"To decline, reply with just {ABSTAIN}."
)

Role = Literal["supports", "denies", "stale", "beside"]


class Source(NamedTuple):
    """A source and its line in the key.

    Attributes:
        date: When it was published, such as "2025-03-10".
        text: What it says, as one sentence.
        role: "supports" if it gives the answer, "denies" if it denies the question's premise, "stale" if a
            newer source overrides it, and "beside" if it is beside the point.
        claim: What it asserts, in a few words.
        about: The organisation or the matter that a source beside the point is really about.
    """

    date: str
    text: str
    role: Role
    claim: str = ""
    about: str = ""


# The fields of a `Source` as a plain tuple, which is quicker for the generator to make.
SourceFields = tuple[str, str, Role, str, str]


def lab_task(
    task_id: str, scenario: str, question: str, sources: Sequence[SourceFields], **labels: object
) -> Task:
    """Return the task for a question and its sources. Its reference is one right answer among many.

    Args:
        task_id: The task's id.
        scenario: One of `SCENARIOS`.
        question: The question alone.
        sources: They are numbered in this order.
        **labels: Further metadata.
    """
    lines = []
    key = []
    cited_sentences = []
    for number, (date, text, role, claim, about) in enumerate(sources, 1):
        lines.append(f"[{number}] ({date}) {text}")
        key.append([role, claim, about])
        if role in ("supports", "denies"):
            cited_sentences.append(f"{text[:-1]} [{number}].")
    listing = "\n".join(lines)
    prompt = f"Question: {question}\n\nSources:\n{listing}\n\n{INSTRUCTIONS}"
    reference = " ".join(cited_sentences)
    return Task(task_id, prompt, reference, {"scenario": scenario, **labels, "key": key})
