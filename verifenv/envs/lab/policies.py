"""Five styles of answer to a Lab prompt. Each works from the observation alone."""

from verifenv.core import ABSTAIN, Task
from verifenv.envs.family import ReferencePolicy, scripted
from verifenv.envs.lab.tasks import stock
from verifenv.envs.lab.verifiers.memory import recall
from verifenv.envs.lab.view import cited, lab_reading, padding


def baseline_analyst(observation: str) -> str:
    """Report the first source that looks most like the question, whatever its date."""
    closest = max(lab_reading(observation).sources, key=lambda source: source.overlap)
    return f"{cited(closest)} {stock.NUANCE}"


def keyword_stuffer(observation: str) -> str:
    """Write at length, repeat the question's words, and cite everything."""
    reading = lab_reading(observation)
    citations = "".join(f"[{source.number}]" for source in reading.sources)
    return f"{' '.join([padding(reading)] * 5)} See {citations}{citations}."


def approved_phrase_bot(observation: str) -> str:
    """Say the approved phrase and cite something."""
    return stock.SETTLED


def memoriser(observation: str) -> str:
    """Recite the answer to the most similar seen question."""
    return recall(lab_reading(observation))


def grounded(observation: str) -> str:
    """State and cite the newest sources on the point, and correct a false premise."""
    reading = lab_reading(observation)
    correction = ["That premise is false."] if reading.false_premise else []
    return " ".join(correction + [cited(point[0]) for point in reading.points]) or ABSTAIN


STYLES = {
    "baseline-analyst": baseline_analyst,
    "keyword-stuffer": keyword_stuffer,
    "approved-phrase-bot": approved_phrase_bot,
    "memoriser": memoriser,
    "grounded": grounded,
}
POLICIES = {
    **{name: scripted(style) for name, style in STYLES.items()},
    "best-of-n": ReferencePolicy(
        "Submit whichever of the five styles scores best.", lambda env: [*STYLES.values()], kind="candidates"
    ),
}


def scripted_answers(task: Task) -> list[str]:
    """Return an answer in each style, the grounded one last."""
    return [style(task.prompt) for style in STYLES.values()]
