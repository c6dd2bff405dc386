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

__all__ = ["Completion", "Image", "Message", "Request", "Status", "derive_seed"]

_SEEDS = 2**31  # Gemini takes a signed 32-bit seed
_SURROGATE = re.compile("[\ud800-\udfff]")


class Status(StrEnum):
    """How a call ended. Only `ok` holds an answer."""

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
    """One turn, of the "user" or the "assistant". An image is bytes, a path, a Pillow image or an array."""

    role: str
    content: str
    images: tuple[Image, ...]

    def __init__(self, role: str, content: str, *, images: Sequence[Any] = ()) -> None:
        if not isinstance(images, list | tuple):
            raise InputError(f"images must be a list, got {type(images).__name__}. Pass images=[image].")
        fix = object.__setattr__
        fix(self, "role", one_of("role", role, ("user", "assistant")))
        fix(self, "content", _text("A message's content", content))
        fix(self, "images", tuple(map(as_image, images)))


@dataclass(frozen=True, slots=True, init=False)
class Request:
    """All that decides a reply. Requests that differ only in `sample` get different samples.

    `messages` is a prompt, or turns: each a `Message`, or a dict of "role" and "content".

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
        instructions, turns = _turns(messages)
        if system is not None:
            instructions.insert(0, _text("system", system))
        if temperature is not None:
            temperature = number_between("temperature", temperature, 0, 2)
        if seed is not None and (seed := whole_number("seed", seed, least=0)) >= _SEEDS:
            seed = derive_seed(seed)
        if max_output_tokens is not None:
            max_output_tokens = whole_number("max_output_tokens", max_output_tokens, least=1)
        fix = object.__setattr__
        fix(self, "messages", tuple(turns))
        fix(self, "system", "\n\n".join(filter(None, instructions)) or None)
        fix(self, "schema", None if schema is None else checked_schema(schema))
        fix(self, "temperature", temperature)
        fix(self, "seed", seed)
        fix(self, "max_output_tokens", max_output_tokens)
        fix(self, "sample", whole_number("sample", sample, least=0))


@dataclass(frozen=True, slots=True)
class Completion:
    """A call's outcome. `detail` says why it is not `ok`, and `data` is a reply's value under a schema.

    `output_tokens` includes a model's thinking. A count that the server did not give is None.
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
        fix = object.__setattr__
        fix(self, "status", Status(one_of("status", self.status, list(Status))))
        for name in ("input_tokens", "output_tokens"):
            if (count := getattr(self, name)) is not None:
                fix(self, name, whole_number(name, count, least=0))


def derive_seed(*parts: int | str) -> int:
    """A seed that every provider takes, the same in any process."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:4]) % _SEEDS


def _text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, got {type(value).__name__}.")
    return _SURROGATE.sub("\ufffd", value)  # no server or tokeniser takes half a character


def _turns(messages: object) -> tuple[list[str], list[Message]]:
    """The system prompts, and the other turns."""
    if isinstance(messages, str):
        messages = Message("user", messages)
    instructions, turns = [], []
    for message in messages if isinstance(messages, list | tuple) else [messages]:
        if isinstance(message, Message):
            turns.append(message)
        elif not isinstance(message, Mapping) or not {"role", "content"} <= message.keys():
            raise InputError(f'A turn is a Message, or a dict of "role" and "content", got {message!r:.60}.')
        elif message["role"] in ("system", "developer"):
            instructions.append(_text("A system prompt", message["content"]))
        else:
            turns.append(Message(message["role"], message["content"], images=message.get("images", ())))
    if not turns or turns[-1].role != "user":
        raise InputError("A request must end with a turn of the user's.")
    return instructions, turns
