"""Any server that speaks OpenAI's chat completions: vLLM, llama.cpp, Ollama, OpenAI itself."""

import base64
import json
import re
from typing import Any

import httpx2

from verifenv.core import ModelError
from verifenv.gateway.errors import LostError, RetryableError
from verifenv.gateway.http import Server, base_url, client_options, reading_reply
from verifenv.gateway.records import Completion, Message, Request, Status
from verifenv.gateway.secrets import read_key

_OPENAI = "https://api.openai.com/v1"
_NO_SEED = re.compile(r"(?=.*\bseed\b).*(unknown|unrecognized|unsupported|not supported|extra)", re.I)
_STATUS = {"length": Status.CUT_OFF, "model_length": Status.CUT_OFF, "content_filter": Status.BLOCKED}


class OpenAI:
    def __init__(self, name: str) -> None:
        self._name, self._server = name, Server(self.endpoint(name), "OPENAI_BASE_URL", "OPENAI_API_KEY")
        found = read_key(self._server.key_variable)
        if found is None and self._server.url == _OPENAI:
            raise ModelError(
                "there is no key. Set OPENAI_API_KEY or, for a server of your own, OPENAI_BASE_URL, "
                "such as http://127.0.0.1:8000/v1"
            )
        headers = {"Authorization": f"Bearer {found[1]}"} if found else {}
        self._client = httpx2.Client(headers=headers, **client_options())
        # OpenAI's newer models refuse the old name, and some other servers ignore the new one.
        self._limit = "max_completion_tokens" if self._server.url == _OPENAI else "max_tokens"
        self._takes_seed = True

    @staticmethod
    def endpoint(name: str) -> str:
        return base_url("OPENAI_BASE_URL", _OPENAI)

    def complete(self, request: Request, timeout: float) -> Completion:
        sent = self._body(request)
        with self._server.talking():
            response = self._client.post(f"{self._server.url}/chat/completions", json=sent, timeout=timeout)
        try:
            body = json.loads(response.content)
        except (ValueError, RecursionError):
            body = response.text
        code = response.status_code
        if code == 200 and isinstance(body, dict) and (error := body.get("error")):  # from behind a proxy
            code = error["code"] if isinstance(error, dict) and error.get("code") in range(400, 600) else 500
        if code in (400, 422):
            self._adapt(sent, str(body))
        if code != 200:
            return self._server.failure(code, body, response.headers)
        with reading_reply():
            return _completion(body)

    def _adapt(self, sent: dict[str, Any], complaint: str) -> None:
        """Try again without a field that this server lacks, where the reply does not need it."""
        if "max_tokens" in sent and "Use 'max_completion_tokens'" in complaint:
            self._limit = "max_completion_tokens"
            raise RetryableError("the server wants max_completion_tokens")
        if "seed" in sent and _NO_SEED.match(complaint):
            self._takes_seed = False
            raise RetryableError("the server takes no seed")

    def _body(self, request: Request) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        layout = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
        body = {
            "model": self._name,
            "messages": [*system, *map(_message, request.messages)],
            "temperature": request.temperature,
            "seed": request.seed if self._takes_seed else None,
            self._limit: request.max_output_tokens,
            "response_format": None if request.schema is None else layout,
        }
        return {key: value for key, value in body.items() if value is not None}


def _message(message: Message) -> dict[str, Any]:
    urls = [
        f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}" for image in message.images
    ]
    parts = [
        *({"type": "image_url", "image_url": {"url": url}} for url in urls),
        {"type": "text", "text": message.content},
    ]
    return {"role": message.role, "content": parts if urls else message.content}


def _completion(body: Any) -> Completion:
    choice = body["choices"][0]
    message, reason, usage = choice["message"], choice.get("finish_reason"), body.get("usage") or {}
    if reason in ("error", "abort"):
        raise LostError(f"the server broke the reply off ({reason})")
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    status = Status.BLOCKED if message.get("refusal") else _STATUS.get(reason, Status.OK)
    prompt, output = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if prompt and output and usage.get("total_tokens"):
        output = max(output, usage["total_tokens"] - prompt)  # some count thinking in the total alone
    return Completion(
        text,
        status=status,
        detail=""
        if status is Status.OK
        else str(message.get("refusal") or f"The server's reason is {reason}."),
        model_version=body.get("model"),
        input_tokens=prompt,
        output_tokens=output,
    )
