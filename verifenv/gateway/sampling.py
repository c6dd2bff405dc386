"""Sample each reply from a random generator of its own, so that it does not depend on its batch."""

import math
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Any

import torch

from verifenv.gateway.records import Completion, Request


class Generation:
    """One request while a local model answers it: one row of a batch.

    Args:
        request: What is being answered.
        deadline: The `time.monotonic()` at which the caller stops waiting for `outcome`.
    """

    def __init__(self, request: Request, deadline: float) -> None:
        self.request = request
        self.deadline = deadline
        self.outcome: Future[Completion] = Future()
        self.prompt_tokens = 0
        self.max_tokens = 0
        self.tokens: list[int] = []
        self.grammar: Any = None  # allows only the tokens that fit the request's schema
        self._rng = torch.Generator()
        if request.seed is None:
            self._rng.seed()
        else:
            self._rng.manual_seed(request.seed)

    @property
    def is_over(self) -> bool:
        """Whether it has its outcome, or has run out of time."""
        return self.outcome.done() or time.monotonic() > self.deadline

    def sample_token(self, logits: torch.Tensor) -> int:
        """Draw the next token, append it to `tokens`, and return it."""
        if self.grammar is not None:
            allowed = torch.frombuffer(bytearray(self.grammar.compute_logit_bias()), dtype=torch.uint8)
            logits = logits[: len(allowed)].masked_fill(allowed[: len(logits)] == 0, -math.inf)
        temperature = 1.0 if self.request.temperature is None else self.request.temperature
        if temperature > 0:
            # Gumbel noise: unlike a running sum of probabilities, rounding hardly ever changes its winner.
            uniform = torch.rand(len(logits), generator=self._rng).clamp_(min=1e-20)
            logits = logits - temperature * uniform.log_().neg_().log_()
        token = int(logits.argmax())
        self.tokens.append(token)
        if self.grammar is not None:
            self.grammar.consume_token(token)
        return token


class Sampler:
    """A logits processor that samples each row itself, and leaves `generate` only that token to choose.

    Args:
        batch: One generation for each row.
        end_tokens: The tokens that end a reply.
        on_finish: Called with each generation as soon as it is complete.
    """

    def __init__(
        self, batch: list[Generation], end_tokens: Collection[int], on_finish: Callable[[Generation], None]
    ) -> None:
        self._batch = batch
        self._end_tokens = end_tokens
        self._on_finish = on_finish

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        logits = scores.float().cpu()
        forced = torch.full_like(scores, -math.inf)
        for row, generation in enumerate(self._batch):
            if generation.is_over:
                continue
            token = generation.sample_token(logits[row])
            forced[row, token] = 0
            if token in self._end_tokens or len(generation.tokens) == generation.max_tokens:
                self._on_finish(generation)
        return forced
