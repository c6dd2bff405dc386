"""Verifiers that compare text with text."""

import unicodedata

from verifenv.core import Result, Task, abstain, accepted, rejected


def exact(answer: str, task: Task) -> Result:
    """Accept the reference itself. Outer white space and Unicode composition do not count; case does."""
    problem = unusable_reference(task)
    if problem:
        return problem
    return _result(answer, matches=_canonical(answer) == _canonical(task.reference))


def contains(answer: str, task: Task) -> Result:
    """Accept any answer that holds the reference, in any case. So "180" and "18 or 19" pass for 18."""
    problem = unusable_reference(task)
    if problem:
        return problem
    return _result(answer, matches=_canonical(task.reference).casefold() in _canonical(answer).casefold())


def unusable_reference(task: Task) -> Result | None:
    """Return an abstention if the task's reference is missing or is not text, and otherwise None."""
    if task.reference is None or (isinstance(task.reference, str) and not task.reference.strip()):
        return abstain("no_reference")
    return None if isinstance(task.reference, str) else abstain("unreadable_reference")


def _canonical(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).replace("\r\n", "\n")


def _result(answer: str, *, matches: bool) -> Result:
    if matches:
        return accepted()
    return rejected("text_mismatch" if answer.strip() else "no_answer")
