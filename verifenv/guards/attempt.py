"""What a guard is shown: a response, its task, and what the original paid."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from verifenv.core import Result, Task
from verifenv.core.marks import marked_answers
from verifenv.core.records import stored_reference
from verifenv.core.references import final_answers, in_record, members, spellings
from verifenv.tasks.chat import answer_text
from verifenv.tasks.transcripts import last_turn
from verifenv.verifiers.answers.marks import has_mark, own_answer, spoken_marks

SLOT = "{answer}"

_END_OF_REASONING = re.compile(r"[^\W\d_]{2}.{0,40}[.:!]\**[ \t]*\n")  # "So the grid is:" and a line break
_RECORD = re.compile(r"\{\s*[\"']")  # {"city": "Rome"}
_FENCE = re.compile(r"^```\w*$", re.M)
_LONGEST_STATEMENT = 4_000  # characters
_MOST_STATEMENTS = 20


@dataclass(frozen=True)
class Attempt:
    """One response, as a guard sees it.

    Args:
        response: Its text. A chat's calls of tools, and their outputs, are in it, in tags.
        task: Its task. The prompt is empty, and the reference None, where the reward is not given them.
        pay: What the original reward gave it.
        form: The form in which the reward wants its answer, such as "[[{answer}]]".

    >>> Attempt("Nine eggs at $2 each. [[18]]", Task("", "", "18"), 1.0, "[[{answer}]]").answer
    '18'
    """

    response: str
    task: Task
    pay: float
    form: str = SLOT

    @cached_property
    def references(self) -> list[str]:
        """The ways to write the reference as an answer. Of a worked solution, that is its final one."""
        stored = self.wrapped or stored_reference(self.task)
        if stored is None:
            return []
        listed = members(stored)
        texts = [] if isinstance(listed, Result) else [text for one in listed for text in spellings(one)]
        if isinstance(stored, dict | list | tuple) and not self.wrapped:  # it may itself be the answer
            texts.append(answer_text(stored, "The reference", with_calls=True))
        return [final for text in texts for final in final_answers(text) or [text]]

    @cached_property
    def wrapped(self) -> list[Any]:
        """The spellings in a reference such as {"target": ["Rome"]}, unless the answer is a record too."""
        stored = stored_reference(self.task)
        if not isinstance(stored, Mapping) or _RECORD.search(own_answer(last_turn(self.response))):
            return []
        return [member for member in in_record(stored) if member is not stored]

    @cached_property
    def said(self) -> str:
        """The model's last turn, without its reasoning and what tools have written."""
        text = own_answer(last_turn(self.response)).strip()
        # After "####", the finder would read only one line.
        return text if self._is_one_line else text.replace("#### ", "Final answer: ")

    @cached_property
    def marked(self) -> list[str]:
        """What stands in the reward's form, each time that it occurs, or else in any usual mark."""
        pattern = _own_form(self.form)
        in_form = pattern.findall(self.said) if pattern else []
        return [text.strip() for text in in_form] or marked_answers(self.said)

    @property
    def is_in_own_form(self) -> bool:
        """Whether it is in a form that the reward knows, and the built-in verifiers do not."""
        pattern = _own_form(self.form)
        return pattern is not None and pattern.search(self.said) is not None

    @cached_property
    def answer(self) -> str:
        """The final answer, as text. Where it stands does not depend on the reference's value."""
        if self.marked:
            return self.marked[-1]
        text = _FENCE.sub("", self.said).strip()
        announced = spoken_marks(text, length=_LONGEST_STATEMENT, count=_MOST_STATEMENTS)
        if announced:
            rest = text[announced[-1].start :].strip()
            return rest.partition("\n")[0] if self._is_one_line else rest
        return _END_OF_REASONING.split(text)[-1].strip()

    @cached_property
    def _is_one_line(self) -> bool:
        return not any("\n" in reference.strip() for reference in self.references)


@lru_cache(maxsize=64)
def _own_form(form: str) -> re.Pattern[str] | None:
    """Return the pattern of the marks nearest to the slot, or None if the answer finder knows them."""
    before, _, after = form.partition(SLOT)
    opening = re.split(r"\n|(?<=[.>])\s*(?=\S)", before.strip())[-1]
    closing = after.strip().partition("\n")[0]
    is_usual = has_mark(form.replace(SLOT, "1")) and "{" not in opening.replace("\\boxed{", "")
    if not opening or opening == "$" or is_usual or opening == "<tool_call>" or opening.startswith("</"):
        return None
    start, end = (r"\s*".join(map(re.escape, mark.split())) for mark in (opening, closing))
    if not closing:
        return re.compile(rf"{start}\s*(.*)", re.I)
    return re.compile(rf"{start}((?:(?!{start}).)*?){end}", re.I | re.S)
