"""Read a proposal from a file or a model's reply, as data. Nothing in it runs before it is screened."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from verifenv.core.errors import unknown
from verifenv.core.fences import unfenced
from verifenv.tasks.tables import read_small
from verifenv.tasks.text import decode
from verifenv.verifiers.extensions import proposal_hash, shape_of

MAX_FILE_BYTES = 2**18
MAX_SUMMARY_LENGTH = 700
MAX_TESTS = 10
MAX_TEST_LENGTH = 4_000  # of a test's answer, and of each of its givens
MIN_TESTS = {"positive": 2, "negative": 2, "malformed": 1, "safety": 1, "rollback": 1}


class _Test(Struct, forbid_unknown_fields=True):
    category: Literal["positive", "negative", "malformed", "safety", "rollback"]
    answer: str | int | float
    givens: dict[str, Any] = {}


class _Fields(Struct, kw_only=True):
    version: Literal[1] = 1
    kind: str = ""
    summary: str
    specification: str
    tests: list[_Test] = []


class Draft(NamedTuple):
    """Whatever was handed in as a proposal, well formed or not.

    Args:
        text: The file or the reply, as it came.
        content: Its kind, summary, specification and tests, or None if it could not be read.
        fault: Why it is malformed, if it is.
        extra: The keys in it that a proposal does not have.
    """

    text: str
    content: dict[str, Any] | None
    fault: str | None = None
    extra: Mapping[str, Any] = {}

    @property
    def sha256(self) -> str:
        """The hash of the content, so that neither layout nor line ends count as an edit."""
        if self.content is None:
            return proposal_hash({"malformed": self.text})
        return proposal_hash({**self.content, **self.extra})


def read_draft(path: Path) -> Draft:
    """Read a proposal from a TOML or JSON file."""
    data = read_small(path, MAX_FILE_BYTES, "proposal")
    return parse_draft(decode(data, str(path)))


def parse_draft(text: str, kind: str | None = None) -> Draft:
    """Parse a proposal in JSON or TOML. `kind`, which a model was asked about, overrides the text's own."""
    body = re.sub(r"\r\n?", "\n", unfenced(text)).strip()
    try:
        document = json.loads(body) if body.startswith("{") else tomllib.loads(body)
        document = json.loads(json.dumps(document, default=str))  # TOML's dates become text
        fields = msgspec.convert(document if kind is None else document | {"kind": kind}, _Fields)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`", "").replace("$.", "")
        return Draft(text, None, f"{problem}.")
    except (ValueError, RecursionError) as error:
        return Draft(text, None, f"It is neither TOML nor JSON: {error}.")
    tests = [
        {
            "category": test.category,
            "givens": shape_of({"givens": test.givens}).givens,
            "answer": str(test.answer),
        }
        for test in fields.tests
    ]
    content = {
        "kind": fields.kind.strip(),
        "summary": fields.summary.strip(),
        "specification": fields.specification.strip(),
        "tests": tests,
    }
    extra = {key: value for key, value in document.items() if key not in _Fields.__struct_fields__}
    fault = None
    if extra:
        fault = str(unknown("key", next(iter(extra)), _Fields.__struct_fields__))
    elif not content["summary"]:
        fault = "The summary is empty."
    return Draft(text, content, fault, extra)
