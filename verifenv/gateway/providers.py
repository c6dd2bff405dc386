"""From a model's name to the class that reaches it."""

from importlib import metadata
from typing import Any, Protocol

from verifenv.core import InputError, ModelError
from verifenv.core.errors import unknown
from verifenv.core.loading import load_object
from verifenv.gateway.records import Completion, Request
from verifenv.gateway.secrets import redact

DEFAULT_MODEL = "gemini-4-hydrogen"  # the one that the documentation of google-genai 3.12 uses
ENTRY_POINTS = "verifenv.providers"

_BUILT_IN = {
    "gemini": "verifenv.gateway.gemini:Gemini",
    "openai": "verifenv.gateway.openai:OpenAI",
    "local": "verifenv.gateway.local:Local",
}


class Provider(Protocol):
    """Sends one request, once. The gateway does the rest, and calls it from several threads.

    It is made for the first call that the cache cannot answer. It may have a static method `endpoint(name)`,
    whose text joins the cache's key, and `default_timeout`, in seconds.
    """

    def __init__(self, name: str) -> None: ...

    def complete(self, request: Request, timeout: float) -> Completion:
        """Raise `RetryableError`, `BadRequestError`, or `ModelError` to stop the run."""


def split_name(model: object) -> tuple[str, str]:
    """The provider, and its own name for the model."""
    if model is None or model in ("gemini", "gemini:"):
        return "gemini", DEFAULT_MODEL
    if not isinstance(model, str) or not model.strip():
        raise InputError(f"A model is named provider:name, such as openai:llama3.2, got {model!r:.60}.")
    if redact(model, answer=True) != model:
        raise InputError("The model's name holds a key. Keys come from the environment only.")
    provider, colon, name = model.strip().partition(":")
    if not colon and provider not in _BUILT_IN:
        return "gemini", provider
    if not name.strip():
        raise InputError(f"Name the model after its provider, as in {provider}:NAME.")
    return provider, name.strip()


def find_provider(provider: str) -> Any:
    if provider in _BUILT_IN:
        return load_object(_BUILT_IN[provider], "provider")
    registered = metadata.entry_points(group=ENTRY_POINTS)
    if provider not in registered.names:
        also = ". A name with a colon of its own goes after its provider, as in openai:llama3.2:1b"
        raise unknown("provider", provider, [*_BUILT_IN, *sorted(registered.names)], also=also)
    try:
        return registered[provider].load()
    except Exception as error:
        problem = redact(f"{type(error).__name__}: {error}")
    raise ModelError(f"Cannot load the provider {provider!r} from {registered[provider].value}: {problem}")
