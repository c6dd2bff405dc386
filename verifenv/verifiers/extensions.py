"""Active extensions: specifications that decide what a verifier abstained on, and nothing else."""

import contextlib
import hashlib
import json
import os
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import Category, InputError, ReceiptError, Result, Task, Verdict, abstain
from verifenv.core.records import OPEN_PROBLEM, scalar_as_text
from verifenv.receipts.ledger import LEDGER, Event, Ledger
from verifenv.tasks.columns import plain_name, usual_names

KIND = "extensions"
STAGES = ("proposed", "expert_review", "owner_review", "tested", "transferred", "activated")
# No open problem, no declined task, and no failure that a policy could bring about to reach another check.
EXTENDABLE = frozenset(Category) - {
    Category.UNSUPPORTED_SPECIFICATION,
    Category.DECLINED,
    Category.RESOURCE_LIMIT,
    Category.TOOL_FAILURE,
}
MAX_GIVEN = 4_000  # characters
_KIND_COLUMNS = ("kind", "family")
_PLAIN_WORDS = {"target", "input", "text", "query"}  # these may name a given inside the `givens` column
_NOT_GIVENS = {*_KIND_COLUMNS, "givens", "split", "check", "covered", "valid", "twin", "responses"}


class Shape(NamedTuple):
    """All that an extension gets to know of a task."""

    kind: str
    givens: dict[str, str]


def shape_of(metadata: Mapping[str, Any]) -> Shape:
    """Return a task's kind and givens.

    The givens are the `givens` column or else the other columns, less any named like an id or an answer.
    """
    columns = {plain_name(str(name)): value for name, value in metadata.items()}
    kinds = [columns[name] for name in _KIND_COLUMNS if columns.get(name)]
    kind = str(scalar_as_text(kinds[0])).strip() if kinds else ""
    nested = columns.get("givens")
    if isinstance(nested, str):  # as a cell of a CSV file holds it
        with contextlib.suppress(ValueError, RecursionError):
            nested = json.loads(nested)
    if isinstance(nested, Mapping):
        return Shape(kind, _as_givens(nested, barred=usual_names() - _PLAIN_WORDS))
    return Shape(kind, _as_givens(metadata, barred=usual_names() | _NOT_GIVENS))


def _as_givens(columns: Mapping[Any, Any], barred: Collection[str]) -> dict[str, str]:
    texts = {
        "_".join(str(name).replace("-", " ").split()): _as_text(value)
        for name, value in columns.items()
        if plain_name(str(name)) not in barred and not str(name).startswith("verifenv_")
    }
    return {name: text for name, text in texts.items() if text.strip()}


def _as_text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_text, value))}]"
    text = scalar_as_text(value)
    return text if isinstance(text, str) else ""


def proposal_hash(proposal: Mapping[str, Any]) -> str:
    """Return the SHA-256 by which the ledger knows a proposal."""
    return hashlib.sha256(json.dumps(proposal, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


class Extension:
    """A specification, and the abstentions that it may decide.

    Args:
        sha256: The hash of its proposal.
        kind: The kind of task that it is for.
        categories: The categories of abstention that it is for.
        specification: The specification's text.
    """

    def __init__(self, sha256: str, kind: str, categories: Collection[str], specification: str) -> None:
        from verifenv.verifiers.spec.syntax import parse

        self.sha256 = sha256
        self.kind = kind
        self.categories = EXTENDABLE.intersection(categories)
        self.specification = parse(specification)

    def applies(self, result: Result, shape: Shape) -> bool:
        """Return whether this extension was made for such a result on such a task."""
        has_givens = all(name in shape.givens for name, _ in self.specification.givens)
        return result.category in self.categories and shape.kind == self.kind and has_givens

    def decide(self, answer: str, givens: Mapping[str, str]) -> Result:
        """Check an answer against the specification."""
        from verifenv.verifiers.spec import decide

        if any(len(givens[name]) > MAX_GIVEN for name, _ in self.specification.givens):
            return abstain("unreadable_givens")
        return decide(self.specification, answer, givens)


def extended(result: Result, answer: str, shape: Shape, extensions: Sequence[Extension]) -> Result:
    """Return the verifier's own result, unless it is an abstention that an extension was made for."""
    found = [one.decide(answer, shape.givens) for one in extensions if one.applies(result, shape)]
    decided = [one for one in found if one.verdict is not Verdict.ABSTAIN]
    if len({one.verdict for one in decided}) > 1:
        return abstain("extensions_disagree")
    return next(iter(decided + found), result)


def applied(result: Result, answer: str, task: Task, extensions: Sequence[Extension]) -> Result:
    """Return the result as the extensions decide it for this task. They never decide an open problem."""
    if result.category is None or task.metadata.get(OPEN_PROBLEM):
        return result
    return extended(result, answer, shape_of(task.metadata), extensions)


def activated(ledger: Ledger) -> dict[str, tuple[Extension, bool]]:
    """Return by hash each extension that was ever active, and whether it still is."""
    passed: dict[str, list[Event]] = {}
    found: dict[str, tuple[Extension, bool]] = {}
    for number, event in enumerate(ledger.events, 1):
        sha256 = str(event.get("proposal"))
        if event["type"] in STAGES and event.get("passed") is True:
            passed.setdefault(sha256, []).append(event)
            if event["type"] == "activated":
                found[sha256] = _approved(sha256, passed[sha256], ledger, number), True
        elif event["type"] == "rolled_back" and sha256 in found:
            found[sha256] = found[sha256][0], False
    return found


def _approved(sha256: str, stages: Sequence[Event], ledger: Ledger, line: int) -> Extension:
    """Return the extension of a proposal, which must have passed every stage unchanged."""
    if tuple(stage["type"] for stage in stages) != STAGES:
        raise ReceiptError(ledger.path, line, "it activates what has not passed every stage in turn.")
    content = stages[0]["content"]
    if proposal_hash(content) != sha256:
        raise ReceiptError(ledger.path, line, "the proposal was edited, which voids its approvals.")
    return Extension(sha256, content["kind"], stages[0]["categories"], content["specification"])


def load_extensions(folder: object, *, exactly: Collection[str] | None = None) -> tuple[Extension, ...]:
    """Return a folder's active extensions or, for a replay, `exactly` those with these hashes."""
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError(f"extensions must be the path of a folder, got {folder!r:.60}.")
    path = Path(folder).expanduser().absolute() / LEDGER
    if not path.is_file():
        raise InputError(f"{folder} holds no extensions: it has no {LEDGER}. See verifenv extend --help.")
    status = path.stat()
    known = _read(path, status.st_size, status.st_mtime_ns)
    if exactly is None:
        return tuple(extension for extension, is_active in known.values() if is_active)
    for sha256 in exactly:
        if sha256 not in known:
            raise InputError(f"{folder} has never had the extension {sha256:.12}.")
    return tuple(known[sha256][0] for sha256 in exactly)


@lru_cache(maxsize=16)
def _read(path: Path, size: int, changed: int) -> dict[str, tuple[Extension, bool]]:
    """Read a ledger. Its size and time of change are arguments so that they are part of the cache's key."""
    ledger = Ledger(path)
    if not ledger.events or ledger.events[0].get("kind") != KIND:
        raise InputError(f"{path.parent} is not a folder of extensions.")
    if any(event.get("simulated") for event in ledger.events):
        raise InputError(
            f"The reviews in {path.parent} were simulated, so its extensions are for a study alone."
        )
    return activated(ledger)
