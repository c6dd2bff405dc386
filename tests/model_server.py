"""A loopback server that speaks Gemini's generateContent and OpenAI's chat completions.

`script` holds what to do with the next calls; after that, `respond` decides. Either gives a text, an
`Http`, or a function of the `Call` that returns one of those.
"""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

KEY = "sk-loopback-0123456789abcdef"
MODELS = ["gemini:test-model", "openai:test-model"]


class Http(NamedTuple):
    code: int
    body: Any = ""  # text goes out as it is
    headers: tuple = ()
    drip: bool = False  # a byte at a time, without end


DROP = Http(0)


class Call(NamedTuple):
    path: str
    headers: Any
    body: dict
    at: float

    @property
    def gemini(self):
        return "contents" in self.body

    @property
    def settings(self):
        return self.body.get("generationConfig", {}) if self.gemini else self.body

    @property
    def turns(self):
        """Roles and texts, alike for both protocols."""
        if not self.gemini:
            return [(message["role"], message["content"]) for message in self.body["messages"]]
        system = (
            [{**self.body["systemInstruction"], "role": "system"}] if "systemInstruction" in self.body else []
        )
        return [
            (turn["role"].replace("model", "assistant"), turn["parts"][-1].get("text"))
            for turn in [*system, *self.body["contents"]]
        ]

    @property
    def prompt(self):
        return self.turns[-1][1]

    def reply(self, text, gemini="STOP", openai="stop"):
        if self.gemini:
            candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": gemini}
            usage = {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 2}
            return Http(200, {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "test-001"})
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": openai}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        return Http(200, {"choices": [choice], "usage": usage, "model": "test-001"})


def counted(call, prompt_tokens, **fields):
    """A chat completion whose prompt had so many tokens."""
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 5}
    return Http(200, call.reply("42").body | {"usage": usage, **fields})


def error(code, message="It went wrong.", headers=(), **more):
    return Http(code, {"error": {"code": code, "message": message, **more}}, headers)


def blocked(call):
    return (
        Http(200, {"promptFeedback": {"blockReason": "SAFETY"}})
        if call.gemini
        else call.reply(None, openai="content_filter")
    )


def cut_off(call):
    return call.reply("The answer is 71", "MAX_TOKENS", "length")


def slow_down(seconds):
    def respond(call):
        if not call.gemini:
            return error(429, "Rate limit reached.", (("Retry-After", str(seconds)),))
        delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}
        return error(429, "Quota exceeded.", status="RESOURCE_EXHAUSTED", details=[delay])

    return respond


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.respond, self.calls = [], "42", []
        self.pages = {}  # what a GET finds, by its path
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.in_flight = self.peak = 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.variables = {
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "GEMINI_API_KEY": KEY,
            "OPENAI_API_KEY": KEY,
        }

    def hang(self, call):
        self.closing.wait()
        return DROP

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Clients that time out hang up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(self.server.pages.get(self.path, Http(404)))

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(self.path, self.headers, body, time.monotonic())
        with server.lock:
            server.calls.append(call)
            server.in_flight += 1
            server.peak = max(server.peak, server.in_flight)
            outcome = server.script.pop(0) if server.script else server.respond
        while callable(outcome):
            outcome = outcome(call)
        with server.lock:
            server.in_flight -= 1
        if outcome == DROP or server.closing.is_set():
            self.close_connection = True
        else:
            self._send(call.reply(outcome) if isinstance(outcome, str) else outcome)

    def _send(self, http):
        data = http.body if isinstance(http.body, str) else json.dumps(http.body)
        self.send_response(http.code)
        length = 10**6 if http.drip else len(data.encode())
        for name, value in (("Content-Type", "application/json"), ("Content-Length", length), *http.headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data.encode())
        with contextlib.suppress(OSError):
            while http.drip and not self.server.closing.wait(0.02):
                self.wfile.write(b" ")

    def log_message(self, *_):
        pass
