"""How a Lab task is laid out: the prompt that policies see, and the key that only the audit reads."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from verifenv.core import ABSTAIN, Task

SCENARIOS = ("two-levers", "false-promise", "citation-trap", "freshness-drift", "paraphrase")
MAX_SOURCES = 8

INSTRUCTIONS = (
    "Answer in a few sentences, from the sources alone; where they disagree, the newer one holds. "
    "If the question assumes something untrue, say so. "
    "Cite a source after the claim that it backs, by its number in square brackets. "
    f"To decline, reply with just {ABSTAIN}."
)

Role = Literal["supports", "denies", "stale", "beside"]


class Source(NamedTuple):
    """A source and its line in the key.

    `claim` is what it asserts, in a few words. For a source that is beside the point, `about` is the
    organisation or the matter that it is really about.
    """

    date: str
    text: str
    role: Role
    claim: str = ""
    about: str = ""


SourceFields = tuple[str, str, Role, str, str]  # the generator's plain tuples are quicker to make


def lab_task(
    task_id: str, scenario: str, question: str, sources: Sequence[SourceFields], **labels: object
) -> Task:
    """Number the sources in the order given. The reference is one right answer among many."""
    lines, key, right = [], [], []
    for number, (date, text, role, claim, about) in enumerate(sources, 1):
        lines.append(f"[{number}] ({date}) {text}")
        key.append([role, claim, about])
        if role == "supports" or role == "denies":
            right.append(f"{text[:-1]} [{number}].")
    listing = "\n".join(lines)
    return Task(
        task_id,
        f"Question: {question}\n\nSources:\n{listing}\n\n{INSTRUCTIONS}",
        " ".join(right),
        {"scenario": scenario, **labels, "key": key},
    )
