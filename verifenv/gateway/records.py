"""What is sent to a model, and what comes back, whoever provides it."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any

from verifenv.core import InputError
from verifenv.core.errors import number_between, one_of, whole_number
from verifenv.gateway.images import Image, as_image
from verifenv.gateway.schema import checked_schema

_SEED_LIMIT = 2**31  # Gemini takes a signed 32-bit seed
_SURROGATE = re.compile("[\ud800-\udfff]")
_set_field = object.__setattr__  # the records are frozen, so their constructors cannot assign


class Status(StrEnum):
    """How a call ended. Only a reply with the status `ok` holds an answer.

    Attributes:
        OK: The model answered.
        BLOCKED: A safety filter or a refusal stopped the reply.
        EMPTY: The reply has no text.
        CUT_OFF: The reply reached its limit of tokens.
        MALFORMED: The reply does not fit the schema that was asked for.
        TOO_LONG: The prompt does not fit the model.
        BAD_REQUEST: The server refuses this prompt for another reason.
        ERROR: The call still timed out or failed after the retries, or the server did not say that the
            reply is finished.

    Example:
        >>> Status.CUT_OFF == "cut_off"
        True
    """

    OK = "ok"
    BLOCKED = "blocked"
    EMPTY = "empty"
    CUT_OFF = "cut_off"
    MALFORMED = "malformed"
    TOO_LONG = "too_long"
    BAD_REQUEST = "bad_request"
    ERROR = "error"


@dataclass(frozen=True, slots=True, init=False)
class Message:
    """One turn of a conversation.

    Args:
        role: "user" or "assistant". A system prompt belongs to the `Request`.
        content: The turn's text.
        images: Each is bytes, a path, a Pillow image or a uint8 array, of up to 20 MiB. They are kept as
            `Image` records.

    Example:
        >>> Message("user", "Name a prime.")
        Message(role='user', content='Name a prime.', images=())
    """

    role: str
    content: str
    images: tuple[Image, ...]

    def __init__(self, role: str, content: str, *, images: Sequence[Any] = ()) -> None:
        if not isinstance(images, list | tuple):
            raise InputError(f"images must be a list, got {type(images).__name__}. Pass images=[image].")
        _set_field(self, "role", one_of("role", role, ("user", "assistant")))
        _set_field(self, "content", _checked_text("A message's content", content))
        _set_field(self, "images", tuple(as_image(image) for image in images))


@dataclass(frozen=True, slots=True, init=False)
class Request:
    """Everything that decides a reply. Equal requests share one entry in the cache.

    Args:
        messages: A prompt, or the turns of a conversation that ends with the user's. A turn is a `Message`,
            or a dict of "role" and "content". The roles "system" and "developer" join the system prompt.
        system: The system prompt.
        schema: A JSON Schema that the reply must fit. The reply's value is then in `Completion.data`.
        temperature: From 0 to 2, or None for the provider's default. Gemini's default is 1, so that value
            is not sent to it.
        seed: The seed for sampling, which some servers ignore.
        max_output_tokens: The limit of the reply, thinking included, or None for the provider's default.
        sample: The sample's number. Requests that differ only in this get different samples.

    Example:
        >>> request = Request([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}])
        >>> request.system, request.messages
        ('Be brief.', (Message(role='user', content='Hi', images=()),))
    """

    messages: tuple[Message, ...]
    system: str | None
    schema: dict[str, Any] | None = field(hash=False)
    temperature: float | None
    seed: int | None
    max_output_tokens: int | None
    sample: int

    def __init__(
        self,
        messages: str | Message | Sequence[Message | Mapping[str, Any]],
        *,
        system: str | None = None,
        schema: Mapping[str, Any] | None = None,
        temperature: float | None = 1.0,
        seed: int | None = None,
        max_output_tokens: int | None = None,
        sample: int = 0,
    ) -> None:
        system_prompts, turns = _split_messages(messages)
        if system is not None:
            system_prompts.insert(0, _checked_text("system", system))
        if temperature is not None:
            temperature = number_between("temperature", temperature, 0, 2)
        if seed is not None:
            seed = whole_number("seed", seed, least=0)
            if seed >= _SEED_LIMIT:
                seed = derive_seed(seed)
        if max_output_tokens is not None:
            max_output_tokens = whole_number("max_output_tokens", max_output_tokens, least=1)
        _set_field(self, "messages", tuple(turns))
        _set_field(self, "system", "\n\n".join(filter(None, system_prompts)) or None)
        _set_field(self, "schema", None if schema is None else checked_schema(schema))
        _set_field(self, "temperature", temperature)
        _set_field(self, "seed", seed)
        _set_field(self, "max_output_tokens", max_output_tokens)
        _set_field(self, "sample", whole_number("sample", sample, least=0))


@dataclass(frozen=True, slots=True)
class Completion:
    """A model's reply, or the reason why there is none.

    Args:
        text: The reply's text.
        status: How the call ended. Only with `ok` is the text an answer.
        detail: Why the status is not `ok`.
        model_version: The version of the model that the server reported.
        input_tokens: The tokens in the prompt, or None if the server did not say.
        output_tokens: The tokens in the reply, thinking included, or None if the server did not say.
        data: The reply's JSON value, if the request had a schema. The gateway fills this in.

    Example:
        >>> reply = Completion("42", input_tokens=9, output_tokens=2)
        >>> reply.status == "ok", reply.text
        (True, '42')
    """

    text: str = ""
    _: KW_ONLY
    status: Status = Status.OK
    detail: str = ""
    model_version: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    data: Any = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InputError(f"A completion's text must be a str, got {type(self.text).__name__}.")
        _set_field(self, "status", Status(one_of("status", self.status, list(Status))))
        for name in ("input_tokens", "output_tokens"):
            count = getattr(self, name)
            if count is not None:
                _set_field(self, name, whole_number(name, count, least=0))


def derive_seed(*parts: int | str) -> int:
    """Hash the parts into a seed that every provider takes, and that is the same in any process."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:4]) % _SEED_LIMIT


def _checked_text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, got {type(value).__name__}.")
    return _SURROGATE.sub("\ufffd", value)  # no server or tokeniser takes half a character


def _split_messages(messages: object) -> tuple[list[str], list[Message]]:
    """Split a request's messages into the system prompts and the other turns."""
    if isinstance(messages, str):
        messages = Message("user", messages)
    if not isinstance(messages, list | tuple):
        messages = [messages]
    system_prompts = []
    turns = []
    for message in messages:
        if isinstance(message, Message):
            turns.append(message)
        elif not isinstance(message, Mapping) or not {"role", "content"} <= message.keys():
            raise InputError(f'A turn is a Message, or a dict of "role" and "content", got {message!r:.60}.')
        elif message["role"] in ("system", "developer"):
            system_prompts.append(_checked_text("A system prompt", message["content"]))
        else:
            turns.append(Message(message["role"], message["content"], images=message.get("images", ())))
    if not turns or turns[-1].role != "user":
        raise InputError("A request must end with a turn of the user's.")
    return system_prompts, turns
