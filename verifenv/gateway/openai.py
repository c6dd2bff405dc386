"""Any server that speaks OpenAI's chat completions: vLLM, llama.cpp, Ollama, OpenAI itself."""

import base64
import dataclasses
import json
import re
from typing import Any

import httpx2

from verifenv.core import ModelError
from verifenv.gateway import ollama
from verifenv.gateway.dialects import can_be_strict
from verifenv.gateway.endings import read_ending
from verifenv.gateway.errors import ResendError, ResendPaidError
from verifenv.gateway.http import Server, base_url, client_options, translating_bad_json
from verifenv.gateway.records import Completion, Message, Request, Status
from verifenv.gateway.secrets import read_key

_OPENAI_URL = "https://api.openai.com/v1"
_SEED_REFUSED = re.compile(r"(?=.*\bseed\b).*(unknown|unrecognized|unsupported|not supported|extra)", re.I)
_MAX_TOKENS_REFUSED = re.compile(
    r"(?=.*max_completion_tokens).*(unsupported|not supported|deprecated|use \W*max_completion)", re.I
)
_STRICT_REFUSED = re.compile(r"\bstrict\b|invalid (json )?schema", re.I)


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
        self._loose_schemas: list[Any] = []  # those that the server refuses to be strict about
        self._ollama_route: str | None = None

    @staticmethod
    def endpoint(name: str) -> str:
        """Return the server's address."""
        return base_url("OPENAI_BASE_URL", _OPENAI_URL)

    def complete(self, request: Request, timeout: float) -> Completion:
        """Send one request, once."""
        if self._ollama_route:
            return self._ask_ollama(self._ollama_route, request, timeout)
        sent = self._request_body(request)
        code, body, headers = self._post(f"{self._server.url}/chat/completions", sent, timeout)
        if code in (400, 422):
            self._resend_if_field_is_refused(sent, str(body))
        if code != 200:
            return self._server.handle_failure(code, body, headers)
        is_ollama = isinstance(body, dict) and body.get("system_fingerprint") == ollama.FINGERPRINT
        if is_ollama:
            self._resend_if_ollama_can_refuse(timeout)
        with translating_bad_json():
            completion = _read_completion(body)
        if ollama.was_cut(request, completion.input_tokens, is_ollama=is_ollama):
            detail = f"The server read only {completion.input_tokens:,} tokens of the prompt. {ollama.CURE}"
            return dataclasses.replace(completion, text="", status=Status.TOO_LONG, detail=detail)
        return completion

    def _post(self, url: str, sent: dict[str, Any], timeout: float) -> tuple[int, Any, httpx2.Headers]:
        """Return a reply's status code, its body, parsed if it is JSON, and its headers."""
        with self._server.translating_errors():
            response = self._client.post(url, json=sent, timeout=timeout)
        try:
            body = json.loads(response.content)
        except (ValueError, RecursionError):
            body = response.text
        return _status_code(response, body), body, response.headers

    def _ask_ollama(self, route: str, request: Request, timeout: float) -> Completion:
        code, body, headers = self._post(route, ollama.request_body(self._name, request), timeout)
        if code == 200:
            with translating_bad_json():
                return _read_completion(ollama.as_chat_completion(body))
        failure = self._server.handle_failure(code, body, headers)
        if failure.status is Status.TOO_LONG:
            return dataclasses.replace(failure, detail=f"{failure.detail}. {ollama.CURE}")
        return failure

    def _resend_if_ollama_can_refuse(self, timeout: float) -> None:
        """Move to Ollama's own route, unless it is too old or a proxy hides that route."""
        api = f"{self._server.url.removesuffix('/v1')}/api"
        with self._server.translating_errors():
            response = self._client.get(f"{api}/version", timeout=timeout)
        if response.status_code == 200 and ollama.can_refuse(response.text):
            self._ollama_route = f"{api}/chat"
            raise ResendPaidError("the server is Ollama, and must be told not to cut prompts")

    def _resend_if_field_is_refused(self, sent: dict[str, Any], complaint: str) -> None:
        """Stop sending an optional field that this server lacks, and ask the gateway to try again."""
        if "max_tokens" in sent and _MAX_TOKENS_REFUSED.match(complaint):
            self._token_limit_field = "max_completion_tokens"
            raise ResendError("the server wants max_completion_tokens")
        if "seed" in sent and _SEED_REFUSED.match(complaint):
            self._takes_seed = False
            raise ResendError("the server takes no seed")
        json_schema = sent.get("response_format", {}).get("json_schema", {})
        if "strict" in json_schema and _STRICT_REFUSED.search(complaint):
            self._loose_schemas.append(json_schema["schema"])
            raise ResendError("the server cannot be strict about this schema")

    def _request_body(self, request: Request) -> dict[str, Any]:
        messages = [_to_json(message) for message in request.messages]
        if request.system:
            messages.insert(0, {"role": "system", "content": request.system})
        body = {
            "model": self._name,
            "messages": messages,
            "temperature": request.temperature,
            "seed": request.seed if self._takes_seed else None,
            self._token_limit_field: request.max_output_tokens,
            "response_format": None if request.schema is None else self._response_format(request.schema),
        }
        return {key: value for key, value in body.items() if value is not None}

    def _response_format(self, schema: dict[str, Any]) -> dict[str, Any]:
        json_schema: dict[str, Any] = {"name": "reply", "schema": schema}
        if can_be_strict(schema) and schema not in self._loose_schemas:
            json_schema["strict"] = True
        return {"type": "json_schema", "json_schema": json_schema}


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
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part["type"] == "text")

    if message.get("refusal"):
        status = Status.BLOCKED
        detail = str(message["refusal"])
    else:
        status, detail = read_ending(choice.get("finish_reason"))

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
