"""Prompts that pass Ollama's context. The replies have the shapes and counts of Ollama 0.24."""

import base64

import numpy as np
import pytest

from tests.model_server import Http, counted
from verifenv.gateway import Completion, Gateway, Message, Request

MODEL = "openai:smol"
LONG = "The river runs past the old mill. " * 1000  # 7,000 words
TURNS = [Message("user", LONG), Message("assistant", "Noted."), Message("user", "Which mill?")]


def ollama(call):
    """A context of 4,096 tokens, each a word."""
    tokens = sum(len(str(text).split()) for _, text in call.turns)
    if call.path != "/api/chat":
        return counted(call, min(tokens, 4096), system_fingerprint="fp_ollama")
    if tokens > 4096 and not call.body.get("truncate", True):
        return Http(400, {"error": "the input length exceeds the context length"})
    message = {"role": "assistant", "content": "7", "thinking": "Perhaps 8?"}
    counts = {"prompt_eval_count": tokens, "eval_count": 3}
    return Http(200, {"model": "smol", "message": message, "done": True, "done_reason": "stop", **counts})


@pytest.fixture
def server(server):
    server.respond = ollama
    server.pages["/api/version"] = Http(200, {"version": "0.24.0"})
    return server


@pytest.mark.parametrize("prompt", [LONG, TURNS], ids=["one turn", "three"])
def test_ollama_is_told_to_refuse_what_it_would_cut(server, prompt):
    gateway = Gateway(MODEL, retries=0, cache="cache")
    refused = gateway.complete(Request(prompt))
    assert (refused.status, "OLLAMA_CONTEXT_LENGTH" in refused.detail) == ("too_long", True)
    assert gateway.complete("Hi") == Completion("7", model_version="smol", input_tokens=1, output_tokens=3)
    assert [call.path for call in server.calls] == ["/v1/chat/completions", "/api/chat", "/api/chat"]


def test_its_own_route_gets_the_whole_request(server):
    look = Message("user", "Look.", images=[np.zeros((8, 8), np.uint8)])
    request = Request(
        look, system="S", schema={"type": "integer"}, temperature=0, seed=3, max_output_tokens=9
    )
    assert Gateway(MODEL).complete(request).data == 7
    call = server.calls[-1]
    assert call.turns == [("system", "S"), ("user", "Look.")]
    assert base64.b64decode(*call.body["messages"][1]["images"]) == look.images[0].data
    assert call.body["options"] == {"temperature": 0, "top_p": 1, "seed": 3, "num_predict": 9}
    assert [call.body[key] for key in ("format", "stream", "shift")] == [request.schema, False, False]


@pytest.mark.parametrize("version", [Http(404), Http(200, {"version": "0.12.5"}), Http(200, "<p>1.2.3</p>")])
def test_without_that_route_the_count_of_tokens_shows_the_cut(server, version):
    server.pages["/api/version"] = version
    assert [reply.status for reply in Gateway(MODEL).complete_all([LONG, "Hi"])] == ["too_long", "ok"]
    assert len(server.calls) == 2


@pytest.mark.parametrize(
    ("prompt", "tokens", "fingerprint", "status"),
    [
        pytest.param(TURNS, 25, "fp_ollama", "too_long", id="early turns dropped"),
        pytest.param(LONG[:18_000], 4096, "fp_ollama", "too_long", id="cut by a little"),
        pytest.param(LONG, 2051, "fp_ollama", "too_long", id="cut to half the context"),
        pytest.param("河水流过老磨坊" * 5000, 4096, None, "too_long", id="Chinese, behind a proxy"),
        pytest.param(LONG, 4096, None, "too_long", id="behind a proxy"),
        pytest.param(LONG, 8010, "fp_ollama", "ok", id="read whole"),
        pytest.param(" " * 50_000 + "-" * 50_000, 900, "fp_ollama", "ok", id="long tokens"),
        pytest.param(LONG, 0, "fp_ollama", "ok", id="no count"),
        pytest.param(LONG, 12, "vllm", "ok", id="a server that counts what it had not cached"),
        pytest.param(LONG, 8192, "vllm", "ok", id="a round count"),
    ],
)
def test_what_a_count_of_tokens_shows(server, prompt, tokens, fingerprint, status):
    server.pages.clear()
    server.respond = lambda call: counted(call, tokens, system_fingerprint=fingerprint)
    assert Gateway(MODEL).complete(Request(prompt)).status == status
