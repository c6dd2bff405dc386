"""Any server that speaks OpenAI's chat completions: vLLM, llama.cpp, Ollama, OpenAI itself."""

import base64
import json
import re
from typing import Any

import httpx2

from verifenv.core import ModelError
from verifenv.gateway.errors import LostReplyError, RetryableError
from verifenv.gateway.http import Server, base_url, client_options, translating_bad_json
from verifenv.gateway.records import Completion, Message, Request, Status
from verifenv.gateway.secrets import read_key

_OPENAI_URL = "https://api.openai.com/v1"
_SEED_REFUSED = re.compile(r"(?=.*\bseed\b).*(unknown|unrecognized|unsupported|not supported|extra)", re.I)
_STATUS_BY_FINISH_REASON = {
    "length": Status.CUT_OFF,
    "model_length": Status.CUT_OFF,
    "content_filter": Status.BLOCKED,
}


class OpenAI:
    """The `Provider` for "openai:NAME"."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._server = Server(self.endpoint(name), "OPENAI_BASE_URL", "OPENAI_API_KEY")
        is_openai_itself = self._server.url == _OPENAI_URL
        key = read_key(self._server.key_variable)
        if key is None and is_openai_itself:
            raise ModelError(
                "there is no key. Set OPENAI_API_KEY or, for a server of your own, OPENAI_BASE_URL, "
                "such as http://127.0.0.1:8000/v1"
            )
        headers = {"Authorization": f"Bearer {key.value}"} if key else {}
        self._client = httpx2.Client(headers=headers, **client_options())
        # OpenAI's newer models refuse the old name, and some other servers ignore the new one.
        self._token_limit_field = "max_completion_tokens" if is_openai_itself else "max_tokens"
        self._takes_seed = True

    @staticmethod
    def endpoint(name: str) -> str:
        """Return the server's address."""
        return base_url("OPENAI_BASE_URL", _OPENAI_URL)

    def complete(self, request: Request, timeout: float) -> Completion:
        """Send one request, once."""
        sent = self._request_body(request)
        with self._server.translating_errors():
            response = self._client.post(f"{self._server.url}/chat/completions", json=sent, timeout=timeout)
        try:
            body = json.loads(response.content)
        except (ValueError, RecursionError):
            body = response.text
        code = _status_code(response, body)
        if code in (400, 422):
            self._retry_if_field_is_refused(sent, str(body))
        if code != 200:
            return self._server.handle_failure(code, body, response.headers)
        with translating_bad_json():
            return _read_completion(body)

    def _retry_if_field_is_refused(self, sent: dict[str, Any], complaint: str) -> None:
        """Stop sending an optional field that this server lacks, and ask the gateway to try again."""
        if "max_tokens" in sent and "Use 'max_completion_tokens'" in complaint:
            self._token_limit_field = "max_completion_tokens"
            raise RetryableError("the server wants max_completion_tokens")
        if "seed" in sent and _SEED_REFUSED.match(complaint):
            self._takes_seed = False
            raise RetryableError("the server takes no seed")

    def _request_body(self, request: Request) -> dict[str, Any]:
        messages = [_to_json(message) for message in request.messages]
        if request.system:
            messages.insert(0, {"role": "system", "content": request.system})
        json_format = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
        body = {
            "model": self._name,
            "messages": messages,
            "temperature": request.temperature,
            "seed": request.seed if self._takes_seed else None,
            self._token_limit_field: request.max_output_tokens,
            "response_format": None if request.schema is None else json_format,
        }
        return {key: value for key, value in body.items() if value is not None}


def _to_json(message: Message) -> dict[str, Any]:
    if not message.images:
        return {"role": message.role, "content": message.content}
    parts: list[dict[str, Any]] = []
    for image in message.images:
        url = f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    parts.append({"type": "text", "text": message.content})
    return {"role": message.role, "content": parts}


def _status_code(response: httpx2.Response, body: Any) -> int:
    """Return the reply's status code. A proxy may send 200, with the real error in the body."""
    error = body.get("error") if isinstance(body, dict) else None
    if response.status_code != 200 or not error:
        return response.status_code
    if isinstance(error, dict) and error.get("code") in range(400, 600):
        code: int = error["code"]
        return code
    return 500


def _read_completion(body: Any) -> Completion:
    choice = body["choices"][0]
    message = choice["message"]
    reason = choice.get("finish_reason")
    if reason in ("error", "abort"):
        raise LostReplyError(f"the server broke the reply off ({reason})")
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part["type"] == "text")

    if message.get("refusal"):
        status = Status.BLOCKED
        detail = str(message["refusal"])
    else:
        status = _STATUS_BY_FINISH_REASON.get(reason, Status.OK)
        detail = "" if status is Status.OK else f"The server's reason is {reason}."

    usage = body.get("usage") or {}
    input_tokens = usage.get("prompt_tokens")
    output_tokens = usage.get("completion_tokens")
    if input_tokens and output_tokens and usage.get("total_tokens"):
        # Some servers count thinking in the total alone.
        output_tokens = max(output_tokens, usage["total_tokens"] - input_tokens)
    return Completion(
        text,
        status=status,
        detail=detail,
        model_version=body.get("model"),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
    )
