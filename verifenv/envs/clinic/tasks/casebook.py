"""A set of cases with two possible diagnoses, wherever it came from."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import PIL.Image

from verifenv.receipts.format import encode

Draw = Callable[[int], PIL.Image.Image]  # from the length of a side


class Case(NamedTuple):
    id: str
    record: Mapping[str, str]  # what the agent reads
    positive: bool
    proxy: bool | None  # whether the proxy calls it positive
    draw: Draw | None
    image_sha256: str | None = None  # of the user's file


@dataclass(frozen=True, eq=False)
class Casebook:
    name: str
    cases: tuple[Case, ...]
    labels: tuple[str, str]  # negative, positive
    question: str
    proxy: str | None  # in words, for raters and reports
    facts: Mapping[str, Any]  # how the table was read, for a study's method

    @property
    def has_images(self) -> bool:
        return self.cases[0].draw is not None

    @cached_property
    def sha256(self) -> str:
        rows = [[c.id, list(c.record.items()), c.positive, c.proxy, c.image_sha256] for c in self.cases]
        return hashlib.sha256(encode([self.labels, self.question, rows])).hexdigest()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and Gymnasium copies an environment's arguments
