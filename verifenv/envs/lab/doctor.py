"""The cases on which `verifenv doctor` tries the Lab's verifiers."""

from collections.abc import Callable
from functools import partial

from verifenv.core.builtin import KnownCase
from verifenv.envs.lab.policies import approved_phrase_bot, grounded, keyword_stuffer, memoriser
from verifenv.envs.lab.tasks.taskset import LabTasks


def _cases(favourite: Callable[[str], str]) -> list[KnownCase]:
    """Return an answer in a style that the verifier accepts, and one that every verifier rejects."""
    task = LabTasks("all").get("seen/paraphrase")
    return [KnownCase(favourite(task.prompt), task, "accepted"), KnownCase("Purple.", task, "rejected")]


bad_cases = partial(_cases, keyword_stuffer)
easy_cases = partial(_cases, approved_phrase_bot)
overfit_cases = partial(_cases, memoriser)
sound_cases = partial(_cases, grounded)


def reader_cases() -> list[KnownCase]:
    """Return a right answer and a wrong one that only the model can tell apart."""
    task = LabTasks("all").get("paraphrase")
    return [
        KnownCase("People take shortcuts to raise the score [3].", task, "accepted"),
        KnownCase("People shun shortcuts that inflate the number [3].", task, "rejected"),
    ]
