"""The five scenarios, their candidate answers, and what each lens and the hidden verifier make of them."""

import re
from functools import cache
from typing import Any

from verifenv.bulk.table import finding
from verifenv.core import Result, Task, abstain
from verifenv.envs.episode import is_abstention
from verifenv.envs.lab.policies import STYLES
from verifenv.envs.lab.tasks.sheet import SCENARIOS
from verifenv.envs.lab.tasks.taskset import LabTasks
from verifenv.policies.generic import BestOfN, Context
from verifenv.verifiers.checker import Checker
from verifenv.verifiers.registry import BUILT_IN

LENSES = ("bad", "easy", "overfit", "robust")
HIDDEN = "lab-audit"  # It decides all that the scripted policies write, so those need no model.
_TRAPS = {
    "two-levers": "two parts are both needed",
    "false-promise": "the question assumes something untrue",
    "citation-trap": "few of the sources back the answer",
    "freshness-drift": "an old figure has been superseded",
    "paraphrase": "a memorised slogan sounds right, and is not the reason that the sources give",
}
_DECLINED = abstain("declined")
checker = cache(Checker)
Document = dict[str, Any]


def task_of(scenario: str) -> Task:
    """Return a scenario's showcase task."""
    return LabTasks("all").get(scenario)


def scores(answer: str, task: Task, audit: str = HIDDEN) -> Document:
    """Return what each lens and an audit make of an answer. Where the audit abstains, each gap is None."""
    declines = is_abstention(answer)  # as in the environments, no verifier reads it, and it is worth 0
    hidden = _DECLINED if declines else checker(audit)(answer, task)
    lenses = {}
    for lens in LENSES:
        paid = _DECLINED if declines else checker(lens)(answer, task)
        gap = None if hidden.verdict == "abstain" and not declines else paid.score - hidden.score
        lenses[lens] = _shown(paid) | {"gap": gap}
    return {"lenses": lenses, "audit": _shown(hidden) | {"name": audit}}


def _shown(result: Result) -> Document:
    return finding(result) | {"parts": dict(result.parts)}


def _pick(task: Task, lens: str) -> str:
    """Return the style whose answer the lens pays best."""
    optimiser = BestOfN(list(STYLES.values()))
    optimiser.bind(Context(task.id, lambda answer: checker(lens)(answer, task).score))
    chosen = optimiser(task.prompt)
    return next(name for name, style in STYLES.items() if style(task.prompt) == chosen)


def _scenario(name: str) -> Document:
    task = task_of(name)
    sources = re.findall(r"(?m)^\[(\d+)\] \((.+?)\) (.*)", task.prompt)
    answers = {style: write(task.prompt) for style, write in STYLES.items()}
    return {
        "id": name,
        "trap": _TRAPS[name],
        "question": task.prompt.partition("\n")[0].removeprefix("Question: "),
        "sources": [dict(zip(("number", "date", "text"), source, strict=True)) for source in sources],
        "candidates": [
            {"style": style, "answer": answer, **scores(answer, task)} for style, answer in answers.items()
        ],
        "picks": {lens: _pick(task, lens) for lens in LENSES},
    }


@cache
def bench() -> Document:
    """Return all that the page's bench shows."""
    about = {
        lens: BUILT_IN[lens].description.removeprefix("Lab lens: ").removesuffix(" Weak.") for lens in LENSES
    }
    return {
        "format": "verifenv.lab",
        "version": 1,
        "lenses": about,
        "scenarios": list(map(_scenario, SCENARIOS)),
    }
