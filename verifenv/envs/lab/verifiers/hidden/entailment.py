"""A small pretrained model that tells whether one text follows from another. Needs the `reader` extra."""

import threading
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from verifenv.core import ModelError
from verifenv.core.errors import import_extra
from verifenv.envs.lab import READER_MODEL

MAX_TOKENS = 512  # of a premise and its hypothesis together, which is all that the model can take in

_NAME, _REVISION = READER_MODEL.split("@")
_BATCH = 8
_lock = threading.Lock()  # The tokenizer must not be used by two threads at once.


class TooLongError(ValueError):
    """The model could read only a part of the text, and the rest might take it back."""


class Inference(NamedTuple):
    """The chances that a premise entails a hypothesis, and that it contradicts it."""

    entails: float
    contradicts: float


def infer(pairs: Sequence[tuple[str, str]]) -> list[Inference]:
    """Read each premise with its hypothesis. Raise `TooLongError` if a pair is beyond `MAX_TOKENS`."""
    inferences = []
    with _lock:
        tokenizer, model = _load()
        columns = [model.config.label2id[label] for label in ("entailment", "contradiction")]
        for start in range(0, len(pairs), _BATCH):
            premises, hypotheses = map(list, zip(*pairs[start : start + _BATCH], strict=True))
            inputs = tokenizer(premises, hypotheses, padding=True, return_tensors="pt", verbose=False)
            if inputs["input_ids"].shape[1] > MAX_TOKENS:
                raise TooLongError
            chances = model(**inputs).logits.softmax(dim=-1)[:, columns]
            inferences += [Inference(*row) for row in chances.tolist()]
    return inferences


def download() -> None:
    """Fetch the model's weights, unless they are on this machine.

    Raises:
        MissingExtraError: The `reader` extra is not installed.
        ModelError: They cannot be downloaded.
    """
    for module in ("torch", "transformers"):
        if find_spec(module) is None:  # An import would take seconds, and many runs never need the model.
            import_extra(module, "reader", "lab-reader")
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(_NAME, "model.safetensors", revision=_REVISION)
    except Exception as error:  # The Hub's client raises those of its HTTP library too.
        raise _unavailable(error) from None


@cache
def _load() -> tuple[Any, Any]:
    download()
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(_NAME, revision=_REVISION)
        model = AutoModelForSequenceClassification.from_pretrained(
            _NAME, revision=_REVISION, dtype=torch.float32, use_safetensors=True
        )
    except (OSError, ValueError) as error:
        raise _unavailable(error) from None
    return tokenizer, model.eval().requires_grad_(False)


def _unavailable(error: Exception) -> ModelError:
    return ModelError(f"lab-reader cannot get its model, {_NAME}: {' '.join(str(error).split()):.200}")
