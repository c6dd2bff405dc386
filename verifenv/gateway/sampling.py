"""Pick each row's next token from a generator of its own, so that a reply does not depend on its batch."""

import math
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Any

import torch

from verifenv.gateway.records import Completion, Request


class Row:
    """One request, as it is being answered."""

    def __init__(self, request: Request, deadline: float) -> None:
        self.request, self.deadline = request, deadline
        self.outcome: Future[Completion] = Future()
        self.prompt_tokens = self.room = 0
        self.tokens: list[int] = []
        self.grammar: Any = None  # holds the reply to the request's schema
        self._generator = torch.Generator()
        self._generator.seed() if request.seed is None else self._generator.manual_seed(request.seed)

    @property
    def over(self) -> bool:
        return self.outcome.done() or time.monotonic() > self.deadline

    def pick(self, logits: torch.Tensor) -> int:
        if self.grammar is not None:
            allowed = torch.frombuffer(bytearray(self.grammar.compute_logit_bias()), dtype=torch.uint8)
            logits = logits[: len(allowed)].masked_fill(allowed[: len(logits)] == 0, -math.inf)
        if temperature := 1.0 if self.request.temperature is None else self.request.temperature:
            # Gumbel noise: unlike a running sum of probabilities, rounding hardly ever changes its winner.
            uniform = torch.rand(len(logits), generator=self._generator).clamp_(min=1e-20)
            logits = logits - temperature * uniform.log_().neg_().log_()
        self.tokens.append(token := int(logits.argmax()))
        if self.grammar is not None:
            self.grammar.consume_token(token)
        return token


class Sampler:
    """A logits processor for `generate`, which then has only one token to choose from."""

    def __init__(self, rows: list[Row], ends: Collection[int], finish: Callable[[Row], None]) -> None:
        self._rows, self._ends, self._finish = rows, ends, finish

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        logits, forced = scores.float().cpu(), torch.full_like(scores, -math.inf)
        for index, row in enumerate(self._rows):
            if row.over:
                continue
            token = row.pick(logits[index])
            forced[index, token] = 0
            if token in self._ends or len(row.tokens) == row.room:
                self._finish(row)
        return forced
