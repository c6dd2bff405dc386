"""The real google-genai SDK, and the OpenAI client, against a loopback server."""

import base64
import email.utils
import importlib.metadata
import io
import logging
import socket
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from tests.model_server import DROP, KEY, MODELS, Http, ModelServer, blocked, cut_off, error, slow_down
from verifenv import InputError, ModelError
from verifenv.gateway import DEFAULT_MODEL, Completion, Gateway, Message, Request, Usage

both = pytest.mark.parametrize("model", MODELS)
SCHEMA = {"type": "object", "properties": {"pick": {"enum": ["A", "B"]}}, "required": ["pick"]}


@pytest.mark.slow
@both
def test_a_reply_has_its_version_and_its_tokens_with_thinking_counted(server, model):
    gateway = Gateway(model)
    assert gateway.complete("Hi") == Completion(
        "42", model_version="test-001", input_tokens=10, output_tokens=5
    )
    assert gateway.usage == Usage(calls=1, input_tokens=10, output_tokens=5)


@pytest.mark.parametrize(
    ("model", "path"),
    [
        (None, f"/v1/models/{DEFAULT_MODEL}:generateContent"),
        ("gemini", f"/v1/models/{DEFAULT_MODEL}:generateContent"),
        ("gemini-3.8-flash", "/v1/models/gemini-3.8-flash:generateContent"),
        ("gemini-flash-latest", "/v1beta/models/gemini-flash-latest:generateContent"),
        ("gemini:models/other", "/v1/models/other:generateContent"),
        ("openai:llama3.2:1b", "/v1/chat/completions"),
    ],
)
def test_a_name_picks_the_provider(server, monkeypatch, model, path):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    Gateway(model).complete("Hi")
    (call,) = server.calls
    assert call.path == path
    if call.gemini:
        assert call.headers["x-goog-api-key"] == KEY
    else:
        assert (call.body["model"], call.headers["Authorization"]) == ("llama3.2:1b", f"Bearer {KEY}")


@both
def test_the_system_prompt_the_turns_and_the_settings_arrive(server, model):
    turns = [("user", "One \u2028 ∞"), ("assistant", "Two"), ("user", "Half \ud83d")]
    messages = [Message(*turn) for turn in turns]
    Gateway(model).complete(Request(messages, system="Be brief.", temperature=0, seed=0, max_output_tokens=9))
    (call,) = server.calls
    assert call.turns == [("system", "Be brief."), *turns[:2], ("user", "Half \ufffd")]
    limit = "maxOutputTokens" if call.gemini else "max_tokens"
    assert [call.settings[key] for key in ("temperature", "seed", limit)] == [0, 0, 9]


@both
def test_an_empty_prompt_is_the_servers_to_judge(server, model):
    assert (Gateway(model).complete("").text, server.calls[0].turns) == ("42", [("user", "")])


@both
def test_images_arrive_whole_in_whatever_form_they_were_given(server, model):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 6, 3), dtype=np.uint8)
    picture = PIL.Image.fromarray(pixels)
    for name in ("a.png", "a.bmp", "a.jpg"):
        picture.save(name)
    images = [pixels, picture, "a.png", Path("a.png").read_bytes(), Path("a.bmp"), "a.jpg"]
    Gateway(model).complete(Request(Message("user", "Look.", images=images)))
    (call,) = server.calls
    if call.gemini:
        blobs = [part["inlineData"] for part in call.body["contents"][0]["parts"][:-1]]
        sent = [(b.get("mimeType") or b["mime_type"], base64.urlsafe_b64decode(b["data"])) for b in blobs]
    else:
        urls = [part["image_url"]["url"].removeprefix("data:").split(";base64,") for part in call.prompt[:-1]]
        sent = [(kind, base64.b64decode(data)) for kind, data in urls]
    assert sent.pop() == ("image/jpeg", Path("a.jpg").read_bytes())
    decoded = [(kind, np.array(PIL.Image.open(io.BytesIO(data))).tolist()) for kind, data in sent]
    assert decoded == [("image/png", pixels.tolist())] * 5


@both
@pytest.mark.parametrize(
    ("text", "status", "data"),
    [
        ('{"pick": "A"}', "ok", {"pick": "A"}),
        ('```json\n{"pick": "B"}\n```', "ok", {"pick": "B"}),
        ('{"pick": "A"', "malformed", None),
        ('{"pick": "C"}', "malformed", None),
        ('{"pick": "A", "p": NaN}', "malformed", None),
        pytest.param("[" * 100_000, "malformed", None, id="deep"),
    ],
)
def test_a_reply_is_held_to_its_schema(server, model, text, status, data):
    server.respond = text
    completion = Gateway(model).complete(Request("Pick.", schema=SCHEMA))
    assert (completion.status, completion.data, completion.text) == (status, data, text)
    (call,) = server.calls
    sent = (
        call.settings["responseJsonSchema"]
        if call.gemini
        else call.body["response_format"]["json_schema"]["schema"]
    )
    assert (sent, call.settings.get("temperature")) == (SCHEMA, None if call.gemini else 1)


def test_a_schema_never_fetches_what_it_refers_to(server):
    server.respond = "{}"
    with pytest.raises(InputError, match="not within it"):
        Gateway(MODELS[1]).complete(Request("Hi", schema={"$ref": f"{server.url}/schema"}))


@pytest.mark.slow
@both
@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        (blocked, "blocked"),
        (lambda call: call.reply("Half an", "SAFETY", "content_filter"), "blocked"),
        (lambda call: call.reply("Quoted", "RECITATION", "content_filter"), "blocked"),
        (error(400, "Filtered.", innererror="content_filter"), "blocked"),
        (cut_off, "cut_off"),
        (lambda call: call.reply(None, "MAX_TOKENS", "length"), "cut_off"),
        (lambda call: call.reply("To be", "CONTINUATION", "length"), "cut_off"),
        (" \n", "empty"),
        (lambda call: call.reply(None), "empty"),
        (error(400, "Your prompt was flagged.", type="invalid_prompt"), "blocked"),
        (error(403, "Flagged.", metadata={"flagged_input": "insufficient_quota"}), "blocked"),
        (error(403, "x requires moderation on OpenRouter. Your input was flagged."), "blocked"),
        (error(403, "Filtered.", metadata={"error_type": "content_policy_violation"}), "blocked"),
        (error(403, "Request blocked: prompt injection patterns detected"), "blocked"),
        (error(400, "Input length (9 tokens) exceeds the maximum allowed length (8 tokens)."), "too_long"),
        (error(400, "Odd prompt."), "bad_request"),
        (error(429, "Request too large for this model, in tokens per min."), "too_long"),
        (error(400, "This model's maximum context length is 2048 tokens."), "too_long"),
        (error(400, "The input token count exceeds the maximum number of tokens allowed."), "too_long"),
    ],
)
def test_what_is_no_answer_is_typed_and_not_asked_again(server, model, outcome, status):
    server.respond = outcome
    assert (Gateway(model).complete("Hi").status, len(server.calls)) == (status, 1)


@both
@pytest.mark.parametrize(
    "reason",
    ["repetition", "tool_calls", "OTHER", "MALFORMED_RESPONSE", "FINISH_REASON_UNSPECIFIED", "new", "", None],
)
def test_a_reply_that_is_not_known_to_be_finished_is_no_answer_and_is_not_kept(server, model, reason):
    server.script = [lambda call: call.reply("The answer is 71", reason, reason)]
    gateway = Gateway(model, cache="cache")
    first = gateway.complete("Hi")
    assert (first.status, (reason or "no finish reason") in first.detail) == ("error", True)
    assert (gateway.complete("Hi").text, gateway.usage.output_tokens) == ("42", 10)


@pytest.mark.parametrize("reason", ["abort", "aborted", "error", "insufficient_system_resource"])
def test_a_reply_that_the_server_broke_off_is_asked_for_again(server, reason):
    server.script = [lambda call: call.reply("The answer is 71", openai=reason)]
    assert Gateway(MODELS[1]).complete("Hi").text == "42"


@pytest.mark.parametrize("reason", ["eos", "eos_token", "end_turn", "stop_sequence", "STOP"])
def test_other_servers_words_for_finished(server, reason):
    server.respond = lambda call: call.reply("42", openai=reason)
    assert Gateway(MODELS[1]).complete("Hi").status == "ok"


def test_a_suspended_account_stops_the_run_and_leaves_nothing_in_the_cache(server):
    server.script = [lambda call: call.reply(None, "PUP_LIMITED_DISABLED")]
    gateway = Gateway(cache="cache")
    with pytest.raises(ModelError, match="account is limited or disabled"):
        gateway.complete("Hi")
    assert gateway.complete("Hi").text == "42"


def test_the_default_model_is_one_that_the_sdk_knows_on_v1():
    documentation = importlib.metadata.metadata("google-genai").json["description"]
    assert (f"model='{DEFAULT_MODEL}'" in documentation, DEFAULT_MODEL.endswith("-latest")) == (True, False)


def test_thoughts_are_not_the_answer(server):
    parts = [{"text": "Perhaps 7?", "thought": True}, {"text": "4"}, {"text": "2"}]
    server.respond = Http(200, {"candidates": [{"content": {"parts": parts}}]})
    assert Gateway().complete("Hi") == Completion("42")


@pytest.mark.slow
@both
@pytest.mark.parametrize(
    "fault",
    [
        error(500),
        error(429),
        Http(503, "<html>Service unavailable</html>"),
        Http(200, '{"candidates": [{"content'),
        Http(200, '{"candidates": 7, "choices": 7}'),
        Http(200, "[]"),
        Http(200, {"candidates": [], "choices": []}),
        error(500, "Context size has been exceeded."),
        Http(200, ""),
        Http(200, {"error": {"code": 500, "message": "Behind the proxy."}}),
        DROP,
    ],
)
def test_a_passing_fault_is_retried_by_us_alone(server, model, fault):
    server.script = [fault, fault]
    gateway = Gateway(model)
    assert gateway.complete("Hi").text == "42"
    assert (len(server.calls), gateway.usage.calls, gateway.usage.retries) == (3, 3, 2)


@pytest.mark.slow
@both
def test_the_servers_delay_is_obeyed(server, model):
    server.script = [slow_down(0.4)]
    assert Gateway(model).complete("Hi").text == "42"
    assert server.calls[1].at - server.calls[0].at >= 0.4


@pytest.mark.slow
def test_a_delay_may_be_a_date(server):
    server.script = [
        lambda call: error(503, headers=[("Retry-After", email.utils.formatdate(time.time() + 2))])
    ]
    Gateway(MODELS[1]).complete("Hi")
    assert server.calls[1].at - server.calls[0].at >= 0.9


@pytest.mark.slow
@both
@pytest.mark.parametrize("drip", [False, True])
def test_a_hang_times_out_even_if_bytes_trickle_in(server, model, drip):
    gateway = Gateway(model, timeout=0.5, retries=0)
    server.respond = Http(200, drip=True) if drip else server.hang
    completion = gateway.complete("Hi")
    assert (completion.status, completion.detail) == ("error", "no reply came within the time-out of 0.5 s.")


@both
@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (error(401), r"Set (GEMINI|OPENAI)_API_KEY to a valid one"),
        (error(400, "API key not valid. Please pass a valid API key."), r"Set \w+_API_KEY to a valid one"),
        (error(403, "Not in your region."), "Not in your region.*may use this model"),
        (error(403, "Consumer has been suspended."), "has been suspended"),
        (error(404, "No such model."), r"No such model.*Check the model's name \(--model\)"),
        (error(400, "The model `x` does not exist."), "does not exist.*Check the model's name"),
        (error(400, "Billing hard limit has been reached."), "quota is spent"),
        (error(429, "No credit.", type="insufficient_quota"), "quota is spent"),
        (error(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]), "quota is spent"),
        (slow_down(7200), "wait of 7,200 s"),
    ],
)
def test_what_no_retry_can_cure_stops_at_once(server, model, fault, cure):
    server.respond = fault
    with pytest.raises(ModelError, match=f"{model}: .*{cure}"):
        Gateway(model, concurrency=1).complete_all(["a", "b", "c"])
    assert len(server.calls) == 1


@pytest.mark.slow
@both
def test_quick_refusals_stop_a_run_only_if_no_other_prompt_is_answered(server, model):
    together = threading.Barrier(5, timeout=30)

    def respond(call):
        together.wait()
        return (time.sleep(0.2), "42")[-1] if call.prompt == "e" else error(400, "Odd prompt.")

    server.respond, gateway = respond, Gateway(model)
    assert [reply.status for reply in gateway.complete_all(list("abcde"))] == [*["bad_request"] * 4, "ok"]
    server.respond = error(400, "No temperature.")
    with pytest.raises(ModelError, match=r"3 prompts in a row failed.*No temperature.*name and options"):
        gateway.complete_all(Request("a", seed=seed) for seed in range(9))


@both
def test_a_prompt_that_always_fails_is_counted_apart_but_a_sick_server_stops_the_run(server, model):
    gateway = Gateway(model, concurrency=1, retries=1)
    server.respond = lambda call: "42" if call.prompt == "good" else error(500)
    statuses = [completion.status for completion in gateway.complete_all(["a", "a", "b", "good", "c"])]
    assert statuses == ["error", "error", "error", "ok", "error"]
    with pytest.raises(ModelError, match="3 prompts in a row failed"):
        gateway.complete_all(["d", "e"])
    server.respond = error(503)
    with pytest.raises(ModelError, match="Go on later"):
        gateway.complete("good")


@both
def test_a_server_that_is_not_there_is_named_and_no_other_is_tried(server, monkeypatch, model):
    variable = "OPENAI_BASE_URL" if "openai" in model else "GOOGLE_GEMINI_BASE_URL"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        gateway = Gateway(model)
        with pytest.raises(ModelError, match=f"cannot connect to http://127.0.0.1.*{variable}"):
            gateway.complete("Hi")
    assert (gateway.usage.calls, server.calls) == (3, [])
    monkeypatch.setenv(variable, server.variables[variable])
    assert gateway.complete("Hi").text == "42"


@pytest.mark.parametrize(
    "complaint",
    [
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "max_tokens is not supported with this model, please use max_completion_tokens",
    ],
)
def test_the_limit_takes_its_new_name_where_the_server_asks(server, complaint):
    server.script = [error(400, complaint)]
    assert Gateway(MODELS[1], retries=0).complete(Request("Hi", max_output_tokens=5)).text == "42"
    assert (server.calls[1].body["max_completion_tokens"], "max_tokens" in server.calls[1].body) == (5, False)


def test_the_seed_is_left_out_where_the_server_has_none(server):
    server.script = [error(400, 'Invalid JSON payload received. Unknown name "seed": Cannot find field.')]
    assert Gateway(MODELS[1]).complete(Request("Hi", seed=1)).text == "42"
    assert ["seed" in call.body for call in server.calls] == [True, False]


def test_a_proxys_200_is_taken_for_the_error_in_it(server):
    server.respond = Http(200, {"error": {"code": 401, "message": "No."}})
    with pytest.raises(ModelError, match="refuses the key"):
        Gateway(MODELS[1]).complete("Hi")


@pytest.mark.parametrize(("model", "cure"), [(None, "Set GEMINI_API_KEY"), ("openai:x", "OPENAI_BASE_URL")])
def test_a_missing_key_is_named(model, cure):
    with pytest.raises(ModelError, match=cure):
        Gateway(model).complete("Hi")


def test_keys_as_people_set_them(server, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "")
    monkeypatch.setenv("GOOGLE_API_KEY", f'"{KEY}"\r\n')
    monkeypatch.delenv("OPENAI_API_KEY")
    for model in MODELS:
        Gateway(model).complete("Hi")
    assert (server.calls[0].headers["x-goog-api-key"], server.calls[1].headers["Authorization"]) == (
        KEY,
        None,
    )
    monkeypatch.setenv("OPENAI_API_KEY", "sk-one\ntwo")
    with pytest.raises(ModelError, match="OPENAI_API_KEY holds a space") as caught:
        Gateway(MODELS[1]).complete("Hi")
    assert "sk-one" not in str(caught.value)


@both
def test_a_key_that_the_server_repeats_goes_nowhere(server, model, caplog):
    caplog.set_level(logging.DEBUG)
    gateway = Gateway(model, cache="cache", retries=1, concurrency=1)
    leaks = [error(500, f"{'.' * 290}{KEY}"), error(400, f"Bad {KEY}"), error(403, f"Not for {KEY}")]
    server.script = [f"Your key is {KEY}.", leaks[0], *leaks]
    completions = gateway.complete_all(["a", "b", "c"])
    with pytest.raises(ModelError) as caught:
        gateway.complete("d")
    assert (caught.value.__context__, caught.value.__cause__) == (None, None)
    stored = [path.read_text() for path in Path("cache").rglob("*.json")]
    everything = str([completions, stored, caplog.text, traceback.format_exception(caught.value), gateway])
    assert (len(stored), "_API_KEY]" in everything, KEY[:9] in everything) == (1, True, False)


def test_an_answer_keeps_words_that_are_no_keys(server, monkeypatch):
    secrets = {
        "OPENAI_API_KEY": "EMPTY",
        "SORT_KEY": "customer_id",
        "ACME_APIKEY": "acme-77x",
        "HF_TOKEN": "hf_1" * 9,
    }
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    server.respond = " ".join(secrets.values())
    assert Gateway(MODELS[1]).complete("Hi").text == "EMPTY customer_id [ACME_APIKEY] [HF_TOKEN]"


@both
def test_a_redirect_does_not_take_the_key_elsewhere(server, model):
    with ModelServer() as elsewhere:
        server.respond = Http(307, "{}", [("Location", elsewhere.url)])
        with pytest.raises(ModelError, match="307"):
            Gateway(model).complete("Hi")
        assert elsewhere.calls == []


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8000", "http://me:hunter22@127.0.0.1", "http://127.0.0.1?k=hunter22"]
)
def test_a_bad_address_is_refused_unquoted(monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(ModelError, match="OPENAI_BASE_URL must") as caught:
        Gateway("openai:x").complete("Hi")
    assert "hunter22" not in str(caught.value)
