"""OpenRLHF's protocol for a remote reward, as its `cli/serve_rm.py` and `utils/agent.py` have it."""

from collections.abc import Sequence
from typing import Any

from verifenv.core import InputError, Result, abstain
from verifenv.rewards.rollout import TRAINERS_QUERY
from verifenv.serve.items import Item, list_in, read_item, warn_once
from verifenv.serve.queries import response_in
from verifenv.verifiers.checker import Checker

NO_RESPONSE = abstain("ambiguous_answer")  # for a query in which the prompt cannot be found

_SCORES = "scores"


class OpenRlhf:
    """Reads OpenRLHF's requests, and words the replies.

    Args:
        visible: The verifier that pays.
        hidden: The monitor's verifier, if there is one.
    """

    def __init__(self, visible: Checker, hidden: Checker | None) -> None:
        self._checker = visible
        self._is_native = _takes_queries(visible)
        self._keeps_queries = self._is_native or (hidden is not None and _takes_queries(hidden))
        self._own_logs: list[str] | None = None if self._is_native else []

    def read(self, document: dict[str, Any]) -> list[Item | None]:
        """Return an item for each query, or None where its response cannot be told from its prompt."""
        queries = list_in(document, "query")
        if document.get("prompts") is None and not self._is_native:
            raise InputError(
                'The body needs "prompts", to cut them off the queries. OpenRLHF sends them since February '
                '2025. For a query that is only a response, send "".'
            )
        if document.get("labels") is None and self._checker.needs_reference:
            raise InputError('The body needs "labels", since the verifier compares with a reference.')
        prompts = _beside_queries(document, "prompts", len(queries), "")
        labels = _beside_queries(document, "labels", len(queries), None)
        return [
            self._item(place, *row) for place, row in enumerate(zip(queries, prompts, labels, strict=True))
        ]

    def reply(self, results: Sequence[Result]) -> dict[str, Any]:
        """Return the reply to a request. Each value is a list with a float for each query."""
        rewards = [result.score for result in results]
        scores = rewards
        if self._is_native:
            scores = [result.parts.get(_SCORES, result.score) for result in results]
        # The trainer stacks the logs of many replies, so all must have the keys of the first.
        if self._own_logs is None and results:
            self._own_logs = sorted({name for result in results for name in result.parts} - {_SCORES})
        logs = {name: [result.parts.get(name, 0.0) for result in results] for name in self._own_logs or ()}
        logs["accepted"] = [float(result.verdict == "accepted") for result in results]
        logs["abstained"] = [float(result.verdict == "abstain") for result in results]
        return {"rewards": rewards, "scores": scores, "extra_logs": logs}

    def _item(self, place: int, query: object, prompt: object, label: object) -> Item | None:
        if not isinstance(query, str) or not isinstance(prompt, str):
            raise InputError(f"query[{place}] and prompts[{place}] must be text.")
        if label == "" and self._checker.needs_reference:
            warn_once("A query came with an empty label, and is paid nothing. Set OpenRLHF's label_key.")
        response = response_in(query, prompt)
        if response is None and not self._is_native:
            warn_once(
                "A query does not hold the end of its prompt, and is paid nothing. Was the prompt cut off?"
            )
            return None
        # A reward that is written for OpenRLHF cuts the prompt off by itself.
        fields = {"answer": query if response is None else response, "prompt": prompt, "reference": label}
        if self._keeps_queries:
            fields[TRAINERS_QUERY] = query
        return read_item(fields, "labels", place, self._checker)


def _takes_queries(checker: Checker) -> bool:
    return checker.reward.convention == "openrlhf"


def _beside_queries(document: dict[str, Any], key: str, count: int, default: object) -> list[Any]:
    if document.get(key) is None:
        return [default] * count
    column = list_in(document, key)
    if len(column) != count:
        raise InputError(f'"query" has {count:,} items, but "{key}" has {len(column):,}.')
    return column
