"""Read the items of a request, and refuse one that cannot be checked."""

import json
import warnings
from typing import Any

from verifenv.core import InputError, Task, VerifierWarning
from verifenv.core.records import ROW_REFERENCE, scalar_as_text
from verifenv.rewards.rollout import TRAINERS_COMPLETION
from verifenv.tasks.chat import answer_text, as_messages, words_of
from verifenv.tasks.load import MAX_DEPTH, refuse_deep_rows
from verifenv.verifiers.checker import Checker

MAX_ITEMS = 20_000  # of one request

Item = tuple[str, str, Any, dict[str, Any] | None]
"""An answer, its prompt, its reference, and any further arguments of its `Task`.

It is a plain tuple, since making and pickling a task takes as long as many checks do."""

_USUAL_FIELDS = frozenset({"answer", "prompt", "reference"})
_FLAT = frozenset({str, int, float, bool, type(None)})


class TooLargeError(InputError):
    """A request is beyond a limit of size."""


def task_of(item: Item) -> Task:
    """Return an item's task."""
    _, prompt, reference, further = item
    if further is None:
        return Task("", prompt, reference)
    return Task(prompt=prompt, reference=reference, **further)


def warn_once(message: str) -> None:
    """Tell whoever runs the server. Python shows a warning only once, if it comes from the same line."""
    warnings.warn(message, VerifierWarning, stacklevel=1)


def parsed_body(body: bytes) -> dict[str, Any]:
    """Return the JSON object in a request's body."""
    try:
        # Not msgspec: Python's own clients send NaN and lone surrogates, which it refuses.
        document = json.loads(body)
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    except RecursionError:
        raise InputError(f"The body is nested more than {MAX_DEPTH} deep.") from None
    if not isinstance(document, dict):
        raise InputError(f"The body must be a JSON object, got {_kind(document)}.")
    return document


def list_in(document: dict[str, Any], key: str) -> list[Any]:
    """Return the list that a request has under a key."""
    found = document.get(key)
    if not isinstance(found, list):
        raise InputError(f'The body needs a list under "{key}", got {_kind(found)}.')
    if len(found) > MAX_ITEMS:
        raise TooLargeError(f"A request has at most {MAX_ITEMS:,} items, and this has {len(found):,}.")
    return found


def read_items(document: dict[str, Any], checker: Checker) -> list[Item]:
    """Return the items of a request to /verify."""
    return [
        read_item(fields, "items", place, checker) for place, fields in enumerate(list_in(document, "items"))
    ]


def read_item(fields: Any, key: str, place: int, checker: Checker) -> Item:
    """Return the item with these fields. An error calls it `key[place]`."""
    if type(fields) is dict and ROW_REFERENCE in fields and _USUAL_FIELDS.issuperset(fields):
        answer, prompt, reference = fields.get("answer"), fields.get("prompt", ""), fields[ROW_REFERENCE]
        if type(answer) is str and type(prompt) is str and type(reference) in _FLAT:
            return answer, prompt, reference, None
    return _read_any_item(fields, f"{key}[{place}]", checker)


def _read_any_item(fields: Any, where: str, checker: Checker) -> Item:
    if not isinstance(fields, dict):
        raise InputError(f'{where} must be an object with an "answer", got {_kind(fields)}.')
    refuse_deep_rows(where, Task("", "", None, fields))
    response = fields.get("answer")
    if not isinstance(response, str | list | dict):
        raise InputError(f'{where} needs text or a chat under "answer", got {_kind(response)}.')
    answer = answer_text(response, f"{where}.answer", with_calls=checker.reads_calls)

    reference = fields.get(ROW_REFERENCE)
    columns = {name: cell for name, cell in fields.items() if name not in _USUAL_FIELDS}
    further: dict[str, Any] = {"id": columns.pop("id", ""), "metadata": columns}
    prompt = scalar_as_text(fields.get("prompt"))
    messages = None if prompt is None else as_messages(prompt, f"{where}.prompt")
    if messages:
        prompt, further["messages"] = words_of(messages), messages
    if isinstance(response, list) and not checker.built_in:
        further["row"] = {TRAINERS_COMPLETION: response, ROW_REFERENCE: reference}
    item = answer, prompt or "", reference, further

    # Under another name, a reference would go unseen, and every answer be paid nothing.
    if ROW_REFERENCE not in fields and _lacks_reference(checker, task_of(item)):
        raise InputError(
            f'{where} has no "reference", which the verifier needs. If there is none, send null.'
        )
    return item


def _lacks_reference(checker: Checker, task: Task) -> bool:
    return checker.needs_reference or checker.reward.lacks_reference(task)


def _kind(value: object) -> str:
    kinds = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "nothing"}
    return kinds.get(type(value), "a number")
