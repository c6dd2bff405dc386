"""Gemini, through google-genai's stateless `generate_content`."""

import json
import re
from functools import lru_cache
from typing import Any

from verifenv.core import ModelError
from verifenv.gateway.dialects import for_gemini
from verifenv.gateway.endings import describe_reason, read_ending
from verifenv.gateway.errors import parse_seconds
from verifenv.gateway.http import Server, base_url, client_options, translating_bad_json
from verifenv.gateway.records import Completion, Message, Request, Status
from verifenv.gateway.secrets import read_key

_URL_VARIABLE = "GOOGLE_GEMINI_BASE_URL"
_DEFAULT_TEMPERATURE = 1.0  # ours and Gemini's. Its newer models have deprecated the setting


class Gemini:
    """The `Provider` for "gemini:NAME"."""

    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"((tunedM|m)odels/)?\w+([.-]\w+)*", name, re.ASCII):
            raise ModelError(
                f"that is no name of Gemini's. For another's model, write openai:{name} or local:{name}"
            )
        key = read_key("GEMINI_API_KEY", "GOOGLE_API_KEY")
        if key is None:
            raise ModelError(
                "there is no key. Set GEMINI_API_KEY or GOOGLE_API_KEY, or choose a model of another "
                "provider, such as openai:NAME or local:NAME"
            )
        from google import genai

        self._name = name
        self._server = Server(self.endpoint(name), _URL_VARIABLE, key.variable)
        options: Any = {
            "base_url": self._server.url,
            "retry_options": {"attempts": 1},  # the SDK's retries ignore the server's delay
            "client_args": client_options(),
        }
        if name.endswith("-latest"):
            options["api_version"] = "v1beta"  # v1, the default, has no such aliases
        # Without vertexai=False, an environment variable could switch the backend.
        self._client = genai.Client(api_key=key.value, vertexai=False, http_options=options)

    @staticmethod
    def endpoint(name: str) -> str:
        """Return the server's address."""
        return base_url(_URL_VARIABLE, "https://generativelanguage.googleapis.com")

    def complete(self, request: Request, timeout: float) -> Completion:
        """Send one request, once."""
        from google.genai import errors

        settings = {
            "system_instruction": request.system,
            "temperature": None if request.temperature == _DEFAULT_TEMPERATURE else request.temperature,
            "seed": request.seed,
            "max_output_tokens": request.max_output_tokens,
            "response_mime_type": None if request.schema is None else "application/json",
            "response_json_schema": for_gemini(request.schema),
        }
        config = _base_config(timeout).model_copy(update=settings)
        contents = _to_sdk_contents(request)
        try:
            with self._server.translating_errors():
                response: Any = self._client.models.generate_content(
                    model=self._name, contents=contents, config=config
                )
        except errors.APIError as error:
            headers = getattr(error.response, "headers", {})
            return self._server.handle_failure(
                error.code, error.details, headers, _retry_delay(error.details)
            )
        with translating_bad_json():
            return _read_completion(json.loads(response.sdk_http_response.body))


@lru_cache(maxsize=16)
def _base_config(timeout: float) -> Any:
    """Return the SDK's settings that all requests share."""
    from google.genai import types

    class Config(types.GenerateContentConfig):
        def __contains__(self, key: object) -> bool:
            # The SDK asks this for every field. Pydantic also answers False, but only after a slow search.
            return False

    return Config(
        # Either would send further billed requests, past the caps.
        automatic_continuation=False,
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        http_options=types.HttpOptions(timeout=max(1, round(timeout * 1000))),
        # The SDK's own reading is slow, takes any JSON for an empty reply, and crashes on a deep one.
        should_return_http_response=True,
    )


def _to_sdk_contents(request: Request) -> Any:
    first = request.messages[0]
    if len(request.messages) == 1 and first.content and not first.images:
        return first.content  # the SDK checks a bare prompt far more quickly
    return [_to_sdk_content(message) for message in request.messages]


def _to_sdk_content(message: Message) -> Any:
    from google.genai import types

    parts = [types.Part.from_bytes(data=image.data, mime_type=image.media_type) for image in message.images]
    if message.content or not parts:
        parts.append(types.Part(text=message.content))
    return types.Content(role="user" if message.role == "user" else "model", parts=parts)


def _retry_delay(body: Any) -> float:
    """Return the seconds that an error's RetryInfo asks for, or 0."""
    try:
        return max(parse_seconds(detail.get("retryDelay")) for detail in body["error"]["details"])
    except (TypeError, KeyError, AttributeError, ValueError):
        return 0.0


def _read_completion(body: Any) -> Completion:
    if not (body.get("candidates") or body.get("promptFeedback") or body.get("usageMetadata")):
        raise ValueError("it holds no reply")
    candidates = body.get("candidates") or [{}]
    content = candidates[0].get("content") or {}
    parts = content.get("parts") or ()
    text = "".join(part.get("text") or "" for part in parts if not part.get("thought"))

    feedback = body.get("promptFeedback") or {}
    reason = candidates[0].get("finishReason")
    usage = body.get("usageMetadata") or {}
    if feedback.get("blockReason"):
        status, detail = Status.BLOCKED, describe_reason(feedback["blockReason"])
    elif reason is None and body.keys() == {"candidates"}:
        # A bare stand-in for the service, which itself always reports its usage.
        status, detail = Status.OK, ""
    else:
        status, detail = read_ending(reason)

    input_tokens = usage.get("promptTokenCount")
    # The server leaves out a count of 0.
    output_tokens = (usage.get("candidatesTokenCount") or 0) + (usage.get("thoughtsTokenCount") or 0)
    return Completion(
        text,
        status=status,
        detail=detail,
        model_version=body.get("modelVersion"),
        input_tokens=input_tokens,
        output_tokens=None if input_tokens is None else output_tokens,
    )
