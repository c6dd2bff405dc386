"""What a generator of similar questions must offer."""

import random
from collections.abc import Callable, Mapping
from typing import Any, Protocol

Givens = Mapping[str, Any]  # the values that make one question of a kind, by name


class TaskKind(Protocol):
    """A generator of similar questions."""

    @property
    def question(self) -> str:
        """The wording, with a slot such as `{a}` for each given."""

    @property
    def check(self) -> str:
        """The check that its answers need: "quantity", "math" or "lean"."""

    @property
    def form(self) -> str | None:
        """The form that a maths answer must have, such as "expanded". None if any will do."""

    @property
    def draw(self) -> Callable[[random.Random], Givens]:
        """The function that draws the givens of one question."""

    def ask(self, givens: Givens) -> str:
        """Return the question with these givens."""

    def reference(self, givens: Givens) -> str:
        """Return the reference of the question with these givens."""
