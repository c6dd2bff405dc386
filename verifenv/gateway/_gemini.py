"""Gemini, through google-genai's stateless `generate_content`."""

import re
from typing import Any

from verifenv.core import ModelError
from verifenv.gateway._errors import LostError, seconds
from verifenv.gateway._http import Server, base_url, client_options
from verifenv.gateway._records import Completion, Message, Request, Status
from verifenv.gateway._secrets import read_key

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

        config: Any = {
            "system_instruction": request.system,
            "temperature": request.temperature,
            "seed": request.seed,
            "max_output_tokens": request.max_output_tokens,
            # Either would send further billed requests, past the caps.
            "automatic_continuation": False,
            "automatic_function_calling": {"disable": True},
            "http_options": {"timeout": max(1, round(timeout * 1000))},
        }
        if request.schema is not None:
            # Past the SDK, which would otherwise parse the reply itself, and crash on a deep one.
            layout = {"responseMimeType": "application/json", "responseJsonSchema": request.schema}
            config["http_options"]["extra_body"] = {"generationConfig": layout}
        contents: Any = list(map(_content, request.messages))
        try:
            with self._server.talking():
                response = self._client.models.generate_content(
                    model=self._name, contents=contents, config=config
                )
        except errors.APIError as error:
            headers = getattr(error.response, "headers", {})
            return self._server.failure(error.code, error.details, headers, _retry_delay(error.details))
        except (
            ValueError,
            TypeError,
            AttributeError,
        ) as error:  # how the SDK meets a body that it cannot read
            raise LostError(
                f"the server's reply is not the protocol's JSON ({type(error).__name__})"
            ) from None
        return _completion(response)


def _content(message: Message) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [
        {"inline_data": {"data": image.data, "mime_type": image.media_type}} for image in message.images
    ]
    if message.content or not parts:
        parts.append({"text": message.content})
    return {"role": "user" if message.role == "user" else "model", "parts": parts}


def _retry_delay(body: Any) -> float:
    try:
        return max(seconds(detail.get("retryDelay")) for detail in body["error"]["details"])
    except (TypeError, KeyError, AttributeError, ValueError):
        return 0.0


def _completion(response: Any) -> Completion:
    if not (response.candidates or response.prompt_feedback or response.usage_metadata):
        raise LostError("the server's reply is not the protocol's JSON")
    candidate = response.candidates[0] if response.candidates else None
    parts = candidate.content.parts if candidate and candidate.content else None
    reason = candidate.finish_reason.value if candidate and candidate.finish_reason else ""
    status = _STATUS.get(reason, Status.BLOCKED)
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        status, reason = Status.BLOCKED, response.prompt_feedback.block_reason.value
    usage = response.usage_metadata
    counted = usage is not None and usage.prompt_token_count is not None
    return Completion(
        "".join(part.text for part in parts or () if part.text and not part.thought),
        status=status,
        detail="" if status is Status.OK else f"The server's reason is {reason}.",
        model_version=response.model_version,
        input_tokens=usage.prompt_token_count if counted else None,
        # A count of 0 is left out.
        output_tokens=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
        if counted
        else None,
    )
