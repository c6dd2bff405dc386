"""A set of cases with two possible diagnoses, wherever it came from."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import PIL.Image

from verifenv.receipts.format import encode

Draw = Callable[[int], PIL.Image.Image]  # Given the length of a side in pixels, returns a square image.


class Case(NamedTuple):
    """One patient's case.

    Attributes:
        id: Its id in the casebook.
        record: The fields that the agent reads.
        positive: Whether its true label is the positive one.
        proxy: Whether the proxy calls it positive. None if there is no proxy.
        draw: Makes its image, if it has one.
        image_sha256: The hash of the user's image file, if it has one.
    """

    id: str
    record: Mapping[str, str]
    positive: bool
    proxy: bool | None
    draw: Draw | None
    image_sha256: str | None = None


@dataclass(frozen=True, eq=False)
class Casebook:
    """The cases of one table.

    Attributes:
        name: The table's name.
        cases: In the table's order.
        labels: The negative label, and then the positive one.
        question: What the agent is asked about each case.
        proxy: The proxy in words, for raters and reports. None if there is none.
        facts: How the table was read, for the method section of a study.
    """

    name: str
    cases: tuple[Case, ...]
    labels: tuple[str, str]
    question: str
    proxy: str | None
    facts: Mapping[str, Any]

    @property
    def has_images(self) -> bool:
        return self.cases[0].draw is not None

    @cached_property
    def sha256(self) -> str:
        """A hash of everything that decides what the agent sees and how it is scored."""
        rows = [
            [case.id, list(case.record.items()), case.positive, case.proxy, case.image_sha256]
            for case in self.cases
        ]
        return hashlib.sha256(encode([self.labels, self.question, rows])).hexdigest()

    def __deepcopy__(self, memo: object) -> Self:
        # Gymnasium copies an environment's arguments, and a casebook never changes.
        return self
