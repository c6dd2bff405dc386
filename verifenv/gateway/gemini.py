"""Gemini, through google-genai's stateless `generate_content`."""

import json
import re
from functools import lru_cache
from typing import Any

from verifenv.core import ModelError
from verifenv.gateway.errors import seconds
from verifenv.gateway.http import Server, base_url, client_options, reading_reply
from verifenv.gateway.records import Completion, Message, Request, Status
from verifenv.gateway.secrets import read_key

_URL_VARIABLE = "GOOGLE_GEMINI_BASE_URL"
# Any other way to finish, such as SAFETY or RECITATION, is a block.
_STATUS = {
    **dict.fromkeys(("", "STOP", "FINISH_REASON_UNSPECIFIED"), Status.OK),
    **dict.fromkeys(("MAX_TOKENS", "CONTINUATION"), Status.CUT_OFF),
    **dict.fromkeys(
        ("MALFORMED_RESPONSE", "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"), Status.MALFORMED
    ),
}


class Gemini:
    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"((tunedM|m)odels/)?\w+([.-]\w+)*", name, re.ASCII):
            raise ModelError(
                f"that is no name of Gemini's. For another's model, write openai:{name} or local:{name}"
            )
        if (found := read_key("GEMINI_API_KEY", "GOOGLE_API_KEY")) is None:
            raise ModelError(
                "there is no key. Set GEMINI_API_KEY or GOOGLE_API_KEY, or choose a model of another "
                "provider, such as openai:NAME or local:NAME"
            )
        from google import genai

        self._name, self._server = name, Server(self.endpoint(name), _URL_VARIABLE, found[0])
        options: Any = {
            "base_url": self._server.url,
            "retry_options": {"attempts": 1},  # the SDK's retries ignore the server's delay
            "client_args": client_options(),
        }
        # Said outright, so that no variable can switch the backend.
        self._client = genai.Client(api_key=found[1], vertexai=False, http_options=options)

    @staticmethod
    def endpoint(name: str) -> str:
        return base_url(_URL_VARIABLE, "https://generativelanguage.googleapis.com")

    def complete(self, request: Request, timeout: float) -> Completion:
        from google.genai import errors

        asked = {
            "system_instruction": request.system,
            "temperature": request.temperature,
            "seed": request.seed,
            "max_output_tokens": request.max_output_tokens,
            "response_mime_type": None if request.schema is None else "application/json",
            "response_json_schema": request.schema,
        }
        config = _base_config(timeout).model_copy(update=asked)
        first, *more = request.messages
        is_bare = first.content and not (more or first.images)  # which the SDK checks far more quickly
        contents: Any = first.content if is_bare else list(map(_content, request.messages))
        try:
            with self._server.talking():
                response: Any = self._client.models.generate_content(
                    model=self._name, contents=contents, config=config
                )
        except errors.APIError as error:
            headers = getattr(error.response, "headers", {})
            return self._server.failure(error.code, error.details, headers, _retry_delay(error.details))
        with reading_reply():
            return _completion(json.loads(response.sdk_http_response.body))


@lru_cache(maxsize=16)
def _base_config(timeout: float) -> Any:
    from google.genai import types

    class Config(types.GenerateContentConfig):
        def __contains__(self, key: object) -> bool:
            """The SDK asks this of every field. Pydantic would say no too, but after a walk over them all."""
            return False

    return Config(
        # Either would send further billed requests, past the caps.
        automatic_continuation=False,
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        http_options=types.HttpOptions(timeout=max(1, round(timeout * 1000))),
        # The SDK's own reading is slow, takes any JSON for an empty reply, and crashes on a deep one.
        should_return_http_response=True,
    )


def _content(message: Message) -> Any:
    from google.genai import types

    parts = [types.Part.from_bytes(data=image.data, mime_type=image.media_type) for image in message.images]
    if message.content or not parts:
        parts.append(types.Part(text=message.content))
    return types.Content(role="user" if message.role == "user" else "model", parts=parts)


def _retry_delay(body: Any) -> float:
    try:
        return max(seconds(detail.get("retryDelay")) for detail in body["error"]["details"])
    except (TypeError, KeyError, AttributeError, ValueError):
        return 0.0


def _completion(body: Any) -> Completion:
    if not (body.get("candidates") or body.get("promptFeedback") or body.get("usageMetadata")):
        raise ValueError("it holds no reply")
    candidate = (body.get("candidates") or [{}])[0]
    parts = (candidate.get("content") or {}).get("parts") or ()
    block = (body.get("promptFeedback") or {}).get("blockReason")
    reason = block or candidate.get("finishReason") or ""
    status = Status.BLOCKED if block else _STATUS.get(reason, Status.BLOCKED)
    usage = body.get("usageMetadata") or {}
    prompt = usage.get("promptTokenCount")
    output = sum(
        usage.get(key) or 0 for key in ("candidatesTokenCount", "thoughtsTokenCount")
    )  # 0 is left out
    return Completion(
        "".join(part.get("text") or "" for part in parts if not part.get("thought")),
        status=status,
        detail="" if status is Status.OK else f"The server's reason is {reason}.",
        model_version=body.get("modelVersion"),
        input_tokens=prompt,
        output_tokens=None if prompt is None else output,
    )
