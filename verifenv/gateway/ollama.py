"""Keep Ollama from answering a prompt that it has not read whole.

Where a prompt passes the context, Ollama drops its early turns or its start, and says nothing. It does the
same when the reply fills the context. Only its own route, /api/chat, can be told not to. Where that route is
out of reach, the prompt's count of tokens is all there is to go by.
"""

import base64
import re
from typing import Any

from verifenv.gateway.records import Request

FINGERPRINT = "fp_ollama"
CURE = "Raise the context length of the server (OLLAMA_CONTEXT_LENGTH)."

_FIRST_VERSION_THAT_CAN_REFUSE = (0, 12, 6)
_SMALLEST_USUAL_CONTEXT = 2048
# No token spans two words. Chinese, Japanese and Korean have tokens of a few characters.
_TOKEN_AT_LEAST = re.compile(r"[\u2e80-\ud7ff]{1,8}|[^\s\u2e80-\ud7ff]+")


def can_refuse(version_reply: str) -> bool:
    """Return whether /api/version names an Ollama that can be told to refuse a long prompt."""
    version = re.match(r'\{"version": ?"(\d+)\.(\d+)\.(\d+)', version_reply)
    return version is not None and tuple(map(int, version.groups())) >= _FIRST_VERSION_THAT_CAN_REFUSE


def request_body(name: str, request: Request) -> dict[str, Any]:
    """Return a request for /api/chat, which samples as Ollama's chat completions do."""
    messages: list[dict[str, Any]] = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        images = [base64.b64encode(image.data).decode() for image in message.images]
        messages.append({"role": message.role, "content": message.content, "images": images})
    options = {
        "temperature": 1.0 if request.temperature is None else request.temperature,
        "top_p": 1.0,
        "seed": request.seed,
        "num_predict": request.max_output_tokens,
    }
    return {
        "model": name,
        "messages": messages,
        "format": request.schema,
        "options": {key: value for key, value in options.items() if value is not None},
        "stream": False,
        "truncate": False,
        "shift": False,
    }


def as_chat_completion(body: Any) -> dict[str, Any]:
    """Return a reply of /api/chat in the shape of a chat completion."""
    return {
        "model": body.get("model"),
        "choices": [{"message": body["message"], "finish_reason": body.get("done_reason")}],
        "usage": {
            "prompt_tokens": body.get("prompt_eval_count"),
            "completion_tokens": body.get("eval_count"),
        },
    }


def was_cut(request: Request, input_tokens: int | None, *, is_ollama: bool) -> bool:
    """Return whether a server's count of tokens shows that it read only part of a prompt.

    There are two signs: fewer tokens than the prompt can have, and a count that fills a context. A proxy may
    hide Ollama, and other servers count in their own ways, so for an unknown server it takes both.
    """
    text = "\n".join([request.system or "", *(message.content for message in request.messages)])
    if not input_tokens or len(text.encode()) < _SMALLEST_USUAL_CONTEXT:
        return False
    # Ollama keeps a whole context, or one token less, or half of one and its first few tokens.
    fills_context = any(_is_usual_context(input_tokens - offset) for offset in range(-1, 4))
    if not (is_ollama or fills_context):
        return False
    has_too_few = input_tokens < len(_TOKEN_AT_LEAST.findall(text))
    return has_too_few or (is_ollama and fills_context)


def _is_usual_context(tokens: int) -> bool:
    return tokens >= _SMALLEST_USUAL_CONTEXT // 2 and tokens.bit_count() == 1
