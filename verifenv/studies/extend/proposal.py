"""A proposal as data: read from a file or a model's reply, and never run before it is screened."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from verifenv.core.errors import unknown
from verifenv.tasks.tables import read_small
from verifenv.tasks.text import decode, without_fence
from verifenv.verifiers.extensions import proposal_hash, shape_of

MAX_FILE = 2**18  # bytes
MAX_SUMMARY, MAX_TESTS, MAX_TEST = 700, 10, 4_000
LEAST_TESTS = {"positive": 2, "negative": 2, "malformed": 1, "safety": 1, "rollback": 1}


class Case(Struct, forbid_unknown_fields=True):
    category: Literal["positive", "negative", "malformed", "safety", "rollback"]
    answer: str | int | float
    givens: dict[str, Any] = {}


class _Fields(Struct, kw_only=True):
    version: Literal[1] = 1
    kind: str = ""
    summary: str
    specification: str
    tests: list[Case] = []


class Draft(NamedTuple):
    """Whatever was handed in. With no `content`, the `fault` says why it is malformed."""

    text: str
    content: dict[str, Any] | None
    fault: str | None = None
    extra: Mapping[str, Any] = {}  # keys that a proposal does not have

    @property
    def sha256(self) -> str:
        """Of the content, so that neither layout nor line ends count as an edit."""
        return proposal_hash(
            {"malformed": self.text} if self.content is None else self.content | dict(self.extra)
        )


def read_draft(path: Path) -> Draft:
    data = read_small(path, MAX_FILE, "proposal")
    return draft_of(decode(data, str(path)))


def draft_of(text: str, kind: str | None = None) -> Draft:
    """From JSON or TOML. `kind` is what a model was asked about."""
    body = re.sub(r"\r\n?", "\n", without_fence(text)).strip()
    try:
        document = json.loads(body) if body.startswith("{") else tomllib.loads(body)
        document = json.loads(json.dumps(document, default=str))
        fields = msgspec.convert(document if kind is None else document | {"kind": kind}, _Fields)
    except msgspec.ValidationError as error:
        return Draft(text, None, f"{str(error).replace('`', '').replace('$.', '')}.")
    except (ValueError, RecursionError) as error:
        return Draft(text, None, f"It is neither TOML nor JSON: {error}.")
    tests = [
        {
            "category": case.category,
            "givens": shape_of({"givens": case.givens}).givens,
            "answer": str(case.answer),
        }
        for case in fields.tests
    ]
    content = {
        "kind": fields.kind.strip(),
        "summary": fields.summary.strip(),
        "specification": fields.specification.strip(),
        "tests": tests,
    }
    extra = {key: value for key, value in document.items() if key not in _Fields.__struct_fields__}
    fault = str(unknown("key", next(iter(extra)), _Fields.__struct_fields__)) if extra else None
    return Draft(text, content, fault or (None if content["summary"] else "The summary is empty."), extra)
