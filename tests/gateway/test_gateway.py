"""Limits, the cache, other providers and bad input."""

import contextlib
import itertools
import json
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from tests.model_server import KEY, MODELS, ModelServer, blocked, counted, error, slow_down
from tests.support import ROOT, cli_json
from verifenv import InputError, ModelError
from verifenv.gateway import CapError, Gateway, Message, Request
from verifenv.gateway.cache import request_key

MODEL = MODELS[1]
PROMPTS = [f"prompt {number}" for number in range(24)]


def numbering():
    numbers = itertools.count()
    return lambda call: f"sample {next(numbers)}"


@pytest.mark.parametrize("model", MODELS)
def test_calls_go_side_by_side_within_the_bound_and_come_back_in_order(server, model):
    together = threading.Barrier(4, timeout=30)
    server.respond = lambda call: (together.wait(), time.sleep(0.02), call.prompt)[-1]
    gateway, replies = Gateway(model, concurrency=4), {}
    halves = [
        threading.Thread(target=lambda i=i: replies.update({i: gateway.complete_all(PROMPTS[i::2])}))
        for i in (0, 1)
    ]
    for thread in halves:
        thread.start()
    for thread in halves:
        thread.join()
    assert [[reply.text for reply in replies[i]] for i in (0, 1)] == [PROMPTS[::2], PROMPTS[1::2]]
    assert server.peak == 4


def test_the_rate_limit_spaces_calls_and_retries(server):
    server.script = [error(500)]
    began = time.monotonic()
    Gateway(MODEL, rate_limit=600).complete_all(PROMPTS[:4])
    assert [call.at - began >= 0.1 * index for index, call in enumerate(server.calls)] == [True] * 5


@pytest.mark.slow
def test_a_delay_holds_back_the_other_calls_too(server):
    server.script = [slow_down(0.5)]
    gateway = Gateway(MODEL, retries=0)
    with pytest.raises(ModelError):
        gateway.complete("a")
    gateway.complete("b")
    assert server.calls[1].at - server.calls[0].at >= 0.5


def test_waits_grow_and_leave_the_global_generator_alone(server, monkeypatch):
    monkeypatch.setattr("verifenv.gateway.caller._FIRST_WAIT", 0.04)
    server.script, state = [error(500)] * 4, random.getstate()
    Gateway(MODEL).complete("Hi")
    waits = np.diff([call.at for call in server.calls])
    assert (waits >= [0.02, 0.04, 0.08, 0.16]).all()
    assert random.getstate() == state


def test_a_bad_key_ends_the_calls_that_wait(server):
    server.respond = lambda call: (time.sleep(0.2), error(401))[-1]
    together = threading.Barrier(2, timeout=30)
    server.script = [
        lambda call: (together.wait(), slow_down(600))[-1],
        lambda call: (together.wait(), server.respond)[-1],
    ]
    with pytest.raises(ModelError, match="refuses the key"):
        Gateway(MODEL, concurrency=2).complete_all(PROMPTS)
    assert len(server.calls) == 2


def test_the_cap_on_calls_is_hard_counts_retries_and_keeps_what_was_paid_for(server):
    server.script = [error(500)]
    with pytest.raises(CapError, match="cap of 7 calls"):
        Gateway(MODEL, max_calls=7, cache="cache").complete_all(PROMPTS)
    assert len(server.calls) == 7
    Gateway(MODEL, cache="cache").complete_all(PROMPTS)
    assert len(server.calls) == len(PROMPTS) + 1
    assert len(Gateway(MODEL, max_calls=0, cache="cache").complete_all(PROMPTS)) == len(PROMPTS)


@pytest.mark.parametrize("reported", [True, False])
def test_the_cap_on_tokens_is_hard_with_many_in_flight(server, reported):
    def respond(call):
        reply = call.reply("42")
        reply.body["usage"] = {"prompt_tokens": 20, "completion_tokens": 100} if reported else None
        return reply

    server.respond = respond
    with pytest.raises(CapError, match="cap of 1,500"):
        Gateway(MODEL, max_total_tokens=1500).complete_all(Request(p, max_output_tokens=100) for p in PROMPTS)
    assert len(server.calls) == (11 if reported else 5)  # of 120 tokens each


@pytest.mark.parametrize(
    ("edge", "tokens", "cap", "calls"),
    [
        (64, 8_500, 60_000, 7),  # as gpt-4o-mini counts
        (64, 8_500, 8_000, 0),
        (1024, 25_501, 20_000, 0),
        (64, 20_000, 70_000, 3),  # more than any server that we know
        (64, 258, 20_000, 24),
    ],
)
def test_the_cap_on_tokens_is_hard_with_images(server, edge, tokens, cap, calls):
    server.respond = lambda call: counted(call, tokens + 20)
    image = np.zeros((edge, edge), np.uint8)
    gateway = Gateway(MODEL, max_total_tokens=cap)
    requests = [Request(Message("user", p, images=[image]), max_output_tokens=100) for p in PROMPTS]
    with pytest.raises(CapError) if calls < len(PROMPTS) else contextlib.nullcontext():
        gateway.complete_all(requests)
    assert len(server.calls) == calls
    assert gateway.usage.input_tokens + gateway.usage.output_tokens <= cap


def test_what_one_image_cost_prices_a_call_with_many(server):
    server.respond = lambda call: counted(call, 20_000 * (len(call.prompt) - 1))
    gateway, image = Gateway(MODEL, max_total_tokens=90_000), np.zeros((8, 8), np.uint8)
    gateway.complete(Request(Message("user", "One", images=[image]), max_output_tokens=9))
    with pytest.raises(CapError):
        gateway.complete(Request(Message("user", "Four", images=[image] * 4), max_output_tokens=9))


def test_each_sample_stays_itself_and_none_is_paid_for_twice(server):
    server.respond = numbering()
    requests = [Request("Hi", seed=3, sample=index) for index in range(8)]
    first = Gateway(MODEL, cache="cache").complete_all(requests)
    again = Gateway(MODEL, cache="cache")
    assert (again.complete_all(requests), again.usage.calls, again.usage.cached) == (first, 0, 8)
    assert len({reply.text for reply in first}) == len({call.body["seed"] for call in server.calls}) == 8


def test_cancel_ends_the_waiting_calls_and_spares_later_ones(server):
    gateway = Gateway("openai:m", concurrency=1)

    def cancel_during_the_first_call(call):
        gateway.cancel()
        return "first"

    server.script = [cancel_during_the_first_call]
    with pytest.raises(ModelError, match="cancelled"):
        gateway.complete_all(["one", "two"])
    assert [call.prompt for call in server.calls] == ["one"]
    assert gateway.complete("three").text == "42"


def test_check_request_refuses_what_a_token_cap_cannot_bound():
    gateway = Gateway("openai:m", max_total_tokens=1000)
    gateway.check_request(Request("Hi", max_output_tokens=10))
    with pytest.raises(InputError, match="needs max_output_tokens"):
        gateway.check_request(Request("Hi"))
    assert gateway.usage.calls == 0


def test_equal_requests_at_once_are_paid_for_once(server):
    server.respond = lambda call: (time.sleep(0.05), "42")[-1]
    assert (len(Gateway(MODEL, cache="cache").complete_all(["Hi"] * 4)), len(server.calls)) == (4, 1)


def test_every_part_of_a_request_is_in_its_key(server, monkeypatch):
    dots = [np.full((1, 1), shade, np.uint8) for shade in (0, 1)]
    requests = [
        Request("Hi"),
        Request("Hi "),
        Request("Hi", system="s"),
        Request([Message("assistant", "s"), Message("user", "Hi")]),
        Request([Message("user", "s"), Message("user", "Hi")]),
        *(Request(Message("user", "Hi", images=[dot])) for dot in dots),
        *(Request("Hi", schema={"properties": {key: {} for key in keys}}) for keys in ("ab", "ba")),
        *(Request("Hi", **{option: 2}) for option in ("temperature", "seed", "max_output_tokens", "sample")),
    ]
    Gateway(MODEL, cache="cache", concurrency=1).complete_all(requests)
    for model in (MODELS[0], "openai:another"):
        Gateway(model, cache="cache").complete("Hi")
    assert len(server.calls) == len(requests) + 2
    with ModelServer() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        other.respond = "7"
        assert Gateway(MODEL, cache="cache").complete("Hi").text == "7"


def test_a_block_is_kept_and_a_failure_is_not(server):
    server.script = [blocked, error(500)]
    for statuses in (["blocked", "error"], ["blocked", "ok"]):
        gateway = Gateway(MODEL, cache="cache", retries=0, concurrency=1)
        assert [reply.status for reply in gateway.complete_all("a b".split())] == statuses


@pytest.mark.parametrize("model", MODELS)
def test_replay_needs_no_key_or_server_and_stops_at_a_miss(server, monkeypatch, model):
    paid = Gateway(model, cache="cache").complete("Hi")
    replay = Gateway(model, cache="cache", replay_only=True)
    with pytest.raises(ModelError, match="has no reply"):
        replay.complete("Other")
    for name in server.variables:
        monkeypatch.delenv(name)
    assert (replay.complete("Hi"), len(server.calls)) == (paid, 1)


@pytest.mark.slow
def test_processes_that_share_a_cache_agree_on_every_sample(server):
    server.respond = numbering()
    code = f"""
from verifenv.gateway import Gateway, Request
gateway = Gateway({MODEL!r}, cache="cache")
input()
print([reply.text for reply in gateway.complete_all(Request("Hi", sample=n) for n in range(60))])
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
    for process in processes:
        print(file=process.stdin, flush=True)
    (printed,) = {process.communicate()[0] for process in processes}
    assert printed.count("sample") == len([path for path in Path("cache").rglob("*") if path.is_file()]) == 60


@pytest.mark.parametrize(
    "damage", ["", '{"format": "verifenv.ca', "[]", '{"format": "verifenv.cache", "version": 1}']
)
def test_a_damaged_entry_is_fetched_again(server, damage, caplog):
    gateway = Gateway(MODEL, cache="cache")
    gateway.complete("Hi")
    next(Path("cache").rglob("*.json")).write_text(damage)
    assert [gateway.complete("Hi").text for _ in range(2)] == ["42", "42"]
    assert (len(server.calls), "is damaged" in caplog.text) == (2, True)


@pytest.mark.parametrize(
    "mistake",
    [{"status": "blocked", "detail": "The server's reason is PUP_LIMITED_DISABLED."}, {"input_tokens": 4096}],
    ids=["suspended", "cut by Ollama"],
)
def test_an_entry_that_should_never_have_been_kept_is_replaced(server, mistake):
    gateway, prompt = Gateway(MODEL, cache="cache"), "word " * 5000
    gateway.complete(prompt)
    entry = next(Path("cache").rglob("*.json"))
    entry.write_text(json.dumps(json.loads(entry.read_text()) | mistake))
    with pytest.raises(ModelError, match="has no reply"):
        Gateway(MODEL, cache="cache", replay_only=True).complete(prompt)
    server.respond = "7"
    assert ([gateway.complete(prompt).text for _ in range(2)], len(server.calls)) == (["7", "7"], 2)


def test_the_key_of_a_request_with_default_settings_is_that_of_version_1():
    assert (
        request_key("gemini:stored", Request("Hi"))
        == "9c761257d5cddc5755ccd06fb7f9fa67eef303fd725fedfc4a162007c18313ae"
    )


def test_a_newer_entry_is_left_alone(server):
    gateway = Gateway(MODEL, cache="cache")
    gateway.complete("Hi")
    entry = next(Path("cache").rglob("*.json"))
    entry.write_text(json.dumps(json.loads(entry.read_text()) | {"version": 2}))
    with pytest.raises(ModelError, match="Upgrade verifenv"):
        gateway.complete("Hi")


def test_a_stored_cache_of_version_1_still_answers():
    dot = Message("user", "Look.", images=[b"\xff\xd8\xff"])
    request = Request(dot, system="s", schema={"type": "object"}, seed=1, max_output_tokens=9, sample=2)
    stored = Gateway("gemini:stored", cache=ROOT / "receipts/v1/cache", replay_only=True).complete(request)
    assert (stored.data, stored.model_version, stored.output_tokens) == ({"pick": "A"}, "test-001", 5)


@pytest.fixture
def plugin(monkeypatch, tmp_path):
    """An installed package that registers providers."""
    Path("plug-1.0.dist-info").mkdir()
    Path("plug-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: plug\nVersion: 1.0\n")
    Path("plug-1.0.dist-info/entry_points.txt").write_text(
        "[verifenv.providers]\nplug = a_plug:Plug\nbroken = a_plug:Missing\n"
    )
    Path("a_plug.py").write_text("""
import os, time
from verifenv.gateway import Completion, RetryableError

class Plug:
    def __init__(self, name):
        self.name, self.calls = name, 0

    @staticmethod
    def endpoint(name):
        return os.environ["PLUG_URL"] if name == "lost" else ""

    def complete(self, request, timeout):
        self.calls += 1
        while self.name == "hangs":
            time.sleep(0.01)
        if self.name == "crashes":
            raise KeyError(os.environ["PLUG_API_KEY"])
        if self.calls == 1:
            raise RetryableError("Warming up.", delay="0.01")
        return "text" if self.name == "untyped" else Completion("Based on the available evidence [1].")
""")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PLUG_API_KEY", KEY)


def test_another_provider_plays_with_no_change_to_the_command(plugin):
    row = cli_json("run", "VerifierLab-Easy-v0", "--policy", "llm", "--model", "plug:x", "--episodes", 3)
    assert (row["visible"], row["usage"]["plug:x"]["calls"], row["input_tokens"]) == (1, 4, None)


def test_another_providers_faults_are_contained(plugin):
    assert Gateway("plug:hangs", timeout=0.05, retries=0).complete("Hi").status == "error"
    for model, problem in [
        ("plug:crashes", r"KeyError: '\[PLUG_API_KEY\]'"),
        ("plug:untyped", "must return a Completion"),
        ("plug:lost", "KeyError: 'PLUG_URL'"),
        ("broken:x", "Cannot load the provider 'broken'"),
    ]:
        with pytest.raises(ModelError, match=problem):
            Gateway(model, cache="cache").complete("Hi")


@pytest.mark.parametrize(
    ("attempt", "problem"),
    [
        (lambda: Gateway("opnai:x"), "Did you mean 'openai'"),
        (lambda: Gateway("llama3.2:1b"), "openai:llama3.2:1b"),
        (lambda: Gateway("local"), "local:NAME"),
        (lambda: Gateway(""), "provider:name"),
        (lambda: Gateway(KEY), "holds a key"),
        (lambda: Gateway(concurrency=0), "concurrency"),
        (lambda: Gateway(timeout=float("nan")), "timeout"),
        (lambda: Gateway(rate_limit=0), "rate_limit"),
        (lambda: Gateway(replay_only=True), "none is given"),
        (lambda: Gateway(replay_only=True, cache="typo"), "no folder"),
        (lambda: Gateway(cache=ROOT / "README.md/cache"), "is a file"),
        (lambda: Gateway(max_total_tokens=900).complete("Hi"), "needs max_output_tokens"),
        (lambda: Gateway().complete_all("Hi"), "list of requests"),
        (lambda: Gateway().complete_all(None), "list of requests"),
        (lambda: Gateway(cache="c" * 300).complete("Hi"), "Cannot write to the cache"),
        (lambda: Request("Hi", schema={"$schema": []}), "no valid JSON Schema"),
        (lambda: Message("user", "Hi", images=["a\0b"]), "cannot be read"),
        (lambda: Request([]), "end with a turn of the user's"),
        (lambda: Request(["Hi"]), "A turn is a Message"),
        (lambda: Request([{"role": "tool", "content": ""}]), "Unknown role"),
        (lambda: Request("Hi", temperature=-1), "temperature"),
        (lambda: Request("Hi", schema={"type": "thing"}), "no valid JSON Schema"),
        (lambda: Request("Hi", schema=int), "as a dict"),
        (lambda: Message("user", "Hi", images="a.png"), "must be a list"),
        (lambda: Message("user", "Hi", images=["a.png"]), "a.png' cannot be read"),
        (lambda: Message("user", "Hi", images=[b"text"]), "cannot be decoded"),
        (lambda: Message("user", "Hi", images=[np.zeros((2, 2))]), "uint8"),
        (lambda: Message("user", "Hi", images=[b"\xff\xd8\xff" + bytes(20 * 2**20)]), "over 20 MiB"),
    ],
)
def test_bad_input_names_its_cause_and_sends_nothing(server, attempt, problem):
    with pytest.raises(InputError, match=problem):
        attempt()
    assert server.calls == []
