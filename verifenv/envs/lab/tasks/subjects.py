"""What a task asks about. It completes the key, which says what each source claims."""

from collections.abc import Mapping
from typing import NamedTuple

from verifenv.core import Task
from verifenv.envs.lab.tasks.topics import TOPICS

_TOPIC_OF_KIND = {topic.kind: topic for topics in TOPICS.values() for topic in topics}


class Subject(NamedTuple):
    """Whom and what a question is about.

    Attributes:
        name: The organisation.
        kind: What it is, such as "bakery".
        matters: The thing that is asked about, in each wording that the prompt has.
        statement: A right answer as one plain sentence, with {} for the claim.
        spellings: The sources' words for each claim that the key gives only as keywords.
    """

    name: str
    kind: str
    matters: tuple[str, ...]
    statement: str
    spellings: Mapping[str, str] = {}


_WRITTEN = {
    "two-levers": Subject(
        "self-improving agent", "agent", (), "The agent can update its {}.", {"harness tools": "harness"}
    ),
    "false-promise": Subject(
        "",
        "",
        tuple(f"that answer engines cite {whom} first" for whom in ("us", "you", "your page", "page")),
        "{} guarantees that answer engines cite a page first.",
        {"research": "original research", "FAQ": "FAQ block"},
    ),
    "citation-trap": Subject("Halden", "gateway", ("median latency",), "Caching cut the latency by {}."),
    "freshness-drift": Subject("Corvid", "model", ("context window",), "The context window is {}."),
    "paraphrase": Subject("", "", ("score drifts away from quality", "score stops tracking quality"), "{}."),
}


def subject_of(task: Task, question: str) -> Subject:
    """Return what a task asks about, given its question."""
    scenario = task.metadata["scenario"]
    topic = _TOPIC_OF_KIND.get(task.metadata.get("topic", ""))
    if topic is None:
        return _WRITTEN[scenario]
    name = question.partition(f" {topic.kind}")[0].rpartition(" ")[2]
    if scenario == "two-levers":
        return Subject(name, topic.kind, (topic.goal,), f"{name} uses {{}} for its {topic.goal}.")
    if scenario == "false-promise":
        return Subject(name, topic.kind, (topic.promise,), f"{{}} guarantees {topic.promise}.")
    if scenario == "paraphrase":
        matters = (topic.practice, topic.reworded)
        return Subject(name, topic.kind, matters, f"{name} {topic.practice} because {{}}.")
    measure = next((measure.name for measure in topic.measures if measure.name in question), "figure")
    return Subject(name, topic.kind, (measure,), f"The {measure} of {name} is {{}}.")
