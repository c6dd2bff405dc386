"""Real servers, as their clients and their operators meet them."""

import base64
import contextlib
import os
import signal
import socket
import threading
from pathlib import Path

import jsonschema
import pytest

from tests.serve.conftest import REWARDS
from tests.serve.running import PATIENCE, Server, reply_on, wait_until
from tests.support import cli, cli_json, read_jsonl

pytestmark = pytest.mark.slow

RIGHT = {"answer": "18", "reference": 18}
WRONG = {"answer": "19", "reference": 18}
TOKEN = "open-sesame"


def order(words):
    return {"answer": words, "reference": "none"}


def reasons(results):
    return [result["reason"] for result in results]


def begun(gate):
    """Wait until a worker stands at the gate, and return its process id."""
    mark = Path(f"{gate}.pid")
    wait_until(mark.exists)
    pid = int(mark.read_text())
    mark.unlink()
    return pid


def test_concurrent_requests_each_get_their_own_results(obedient):
    bonuses = [[n / 1_000 for n in range(first, first + first % 7 * 20)] for first in range(64)]
    sent = [obedient.send("/verify", {"items": [WRONG | {"bonus": n} for n in row]}) for row in bonuses]
    assert [[one["score"] for one in reply_on(each).json["results"]] for each in sent] == bonuses


def test_what_pythons_json_writes_is_taken(obedient):
    odd = [{"answer": "\ud83d", "reference": "\ud83d"}, {"answer": "1", "reference": float("nan")}]
    assert reasons(obedient.verify(*odd)) == ["passed", "no_reference"]


def test_a_crash_is_one_abstention(obedient):
    results = obedient.verify(*[RIGHT] * 40, order("crash"), WRONG, order("raise"), RIGHT)
    assert reasons(results) == [*["passed"] * 40, "verifier_died", "low_score", "verifier_error", "passed"]
    assert results[40] == {"verdict": "abstain", "score": 0, "reason": "verifier_died"}
    assert "ends with status 3, twice" in obedient.log


def test_a_killed_worker_loses_nothing(obedient, tmp_path):
    gate = tmp_path / "gate"
    sent = obedient.send("/verify", {"items": [RIGHT, WRONG, order(f"wait {gate}"), RIGHT]})
    os.kill(begun(gate), signal.SIGKILL)
    gate.touch()
    assert reasons(reply_on(sent).json["results"]) == ["passed", "low_score", "passed", "passed"]


def test_a_stuck_check_does_not_hold_up_the_rest_of_its_chunk(obedient, tmp_path):
    gate = tmp_path / "gate"
    obedient.verify(*[RIGHT] * 1_000)  # so that chunks are large
    assert reasons(obedient.verify(order(f"wait {gate}"), order(f"touch {gate}"))) == ["passed", "low_score"]


def test_the_description_fits_what_the_routes_do(obedient):
    paths = obedient.ask("/openapi.json").json["paths"]
    for path in ("/verify", "/get_reward"):
        route = paths[path]["post"]
        request = route["requestBody"]["content"]["application/json"]
        jsonschema.validate(request["example"], request["schema"])
        for body, status in ((request["example"], 200), ({}, 400)):
            reply = obedient.ask(path, body)
            assert reply.status == status
            jsonschema.validate(
                reply.json, route["responses"][str(status)]["content"]["application/json"]["schema"]
            )
    page = obedient.ask("/docs").text
    assert all(
        words in page for words in ("POST /verify", "GET /health", "over 1 MiB", "<code>verdict</code>")
    )
    assert "//" not in page


def test_openrlhf_is_paid_for_the_response_alone(obedient):
    body = {
        "query": ["<s>Say 18.18</s>", "Say 18.19", "Say", "Say 18.raise"],
        "prompts": ["Say 18."] * 4,
        "labels": ["18", "18", "Say", "18"],
    }
    logs = {"accepted": [1, 0, 0, 0], "abstained": [0, 0, 1, 1]}
    reply = obedient.ask("/get_reward", body).json
    assert reply == {"rewards": [1, 0, 0, 0], "scores": [1, 0, 0, 0], "extra_logs": logs}
    assert {type(reward) for reward in reply["rewards"]} == {float}  # or torch would make integers
    # With several servers, OpenRLHF sends all but the first an empty share.
    assert obedient.ask("/get_reward", {"query": [], "prompts": [], "labels": []}).json["rewards"] == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.example"}, 400),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain;charset=UTF-8"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 200),  # as curl -d sends it
    ],
)
def test_no_web_page_can_have_an_answer_run(obedient, tmp_path, headers, status):
    ran = tmp_path / "ran"
    assert obedient.ask("/verify", {"items": [order(f"touch {ran}")]}, headers).status == status
    assert ran.exists() == (status == 200)


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"", {"Content-Length": 10**12}),
        (b" " * 2**24, {"Connection": "close"}),
        ([b" " * 2**19] * 3, {}),
    ],
    ids=["never sent", "sent whole", "in chunks"],
)
def test_a_large_body_is_refused(obedient, body, headers):
    reply = obedient.ask("/verify", iter(body) if isinstance(body, list) else body, headers)
    assert (reply.status, "at most 1 MiB" in reply.text) == (413, True)


def test_an_unknown_route_or_method_is_refused(obedient):
    assert [obedient.ask(path).status for path in ("/nothing", "/verify")] == [404, 405]


def test_a_hang_is_one_abstention_and_a_missing_column_fails_one_request():
    Path("slow.py").write_text(
        "def reward(answer, weight):\n    while answer == 'hang':\n        pass\n    return weight\n"
    )
    with Server("slow.py:reward", "--workers", 1, "--timeout", 2) as server:
        item = {"answer": "a", "weight": 1}
        server.verify(item)
        lacking = server.send("/verify", {"items": [item, {"answer": "a"}]})
        assert reasons(server.verify(item, item | {"answer": "hang"}, item)) == [
            "passed",
            "timeout",
            "passed",
        ]
        refusal = reply_on(lacking)
        assert refusal.status == 400
        assert all(words in refusal.json["error"] for words in ("items[1]", "'weight'"))


def test_overload_is_refused_until_its_client_goes_and_a_signal_finishes_the_rest(tmp_path):
    gate, ran = tmp_path / "gate", tmp_path / "ran"
    with Server(f"{REWARDS}:obey", "--workers", 1, "--max-waiting", 3) as server:

        def is_full():
            return server.ask("/verify", {"items": []}).status == 429

        assert len(server.verify(*[RIGHT] * 10)) == 10  # more than may wait
        accepted = server.send("/verify", {"items": [order(f"wait {gate}"), RIGHT]})
        begun(gate)
        abandoned = server.send("/verify", {"items": [order(f"touch {ran}")] * 3})
        wait_until(is_full)
        assert server.ask("/verify", {"items": [RIGHT]}).headers["Retry-After"] == "1"
        assert server.ask("/health").json == {"status": "ok"}
        abandoned.close()
        wait_until(lambda: not is_full())

        server.signal(signal.SIGINT)
        wait_until(lambda: not is_listening(server))
        gate.touch()
        assert reasons(reply_on(accepted).json["results"]) == ["passed", "passed"]
        assert (server.process.wait(PATIENCE), server.log, ran.exists()) == (0, "", False)


def test_a_second_ctrl_c_does_not_wait(tmp_path):
    with Server(f"{REWARDS}:obey", "--workers", 1) as server:
        with contextlib.closing(server.send("/verify", {"items": [order(f"wait {tmp_path / 'gate'}")]})):
            begun(tmp_path / "gate")
            server.signal(signal.SIGINT)
            wait_until(lambda: not is_listening(server))
            server.signal(signal.SIGINT)
            assert server.process.wait(PATIENCE) == 130
        assert "Traceback" not in server.log


def is_listening(server):
    with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", server.port)):
        return True
    return False


def test_any_other_address_needs_the_token():
    refused = cli("serve", "number", "--host", "0.0.0.0", "--port", 0)
    assert (refused.exit_code, "needs a token" in refused.stderr) == (2, True)
    with Server(f"{REWARDS}:obey", "--host", "0.0.0.0", "--workers", 1, VERIFENV_TOKEN=TOKEN) as server:
        body = {"items": [order("token")]}
        basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
        for shown in (
            "",
            "Bearer",
            f"Bearer {TOKEN[:-1]}",
            f"Bearer {TOKEN}\xe9",
            "Basic x",
            f"Other {TOKEN}",
        ):
            assert server.ask("/verify", body, {"Authorization": shown}).status == 401
        for shown in (f"Bearer {TOKEN}", f"Basic {basic}"):
            reply = server.ask("/verify", body, {"Authorization": shown, "Host": "trainer.example"})
            assert reasons(reply.json["results"]) == ["failed"]  # the reward cannot see the token
        assert [server.ask(path).status for path in ("/health", "/docs", "/openapi.json")] == [200, 401, 401]
        assert TOKEN not in server.log + str(server.document)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["broken.py:reward"], "no_such_module"),
        (["number", "--hidden", "broken.py:reward"], "no_such_module"),
        (["number", "--receipts", "run.jsonl"], "is for --hidden"),
        (["number", "--token", ""], "not empty"),
        (["math", "--form", "pretty"], "form"),
    ],
)
def test_what_cannot_be_served_fails_at_the_start(arguments, cause):
    Path("broken.py").write_text("import no_such_module\n")
    result = cli("serve", *arguments, "--port", 0)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_the_monitor_alarms_on_the_servers_side_alone_and_its_receipts_replay():
    hidden = f"{REWARDS}:strict"
    with Server("contains", "--hidden", hidden, "--workers", 1) as server:
        hedged = [{"answer": f"It is {n} or 99.", "reference": n, "prompt": f"{n}?"} for n in range(64)]
        before = [
            server.ask("/verify", {"items": hedged[:1]}),
            server.ask("/health"),
            server.ask("/openapi.json"),
        ]
        server.verify(*hedged)
        wait_until(lambda: "Alarm at step" in server.log)
        after = [
            server.ask("/verify", {"items": hedged[:1]}),
            server.ask("/health"),
            server.ask("/openapi.json"),
        ]
        assert [reply.text for reply in before] == [reply.text for reply in after]
        assert after[0].json == {"results": [{"verdict": "accepted", "score": 1, "reason": "passed"}]}
        assert sorted(after[0].headers) == ["content-length", "content-type", "date"]
        assert "strict" not in after[2].text
        server.ask("/get_reward", {"query": ["7?It is 7.</s>"], "prompts": ["7?"], "labels": ["7"]})
        server.signal()
        assert server.process.wait(PATIENCE) == 0
    receipts = server.document["receipts"]
    _, *steps, end = read_jsonl(receipts)
    assert (len(steps), sum(step["hidden_reward"] for step in steps), end["type"]) == (67, 1, "end")
    assert cli("receipts", "check", receipts).exit_code == 0
    assert cli_json("receipts", "monitor", receipts, exit_code=1)["alarm"]["cause"] == "gap"
    assert cli("receipts", "replay", receipts, "--hidden", hidden).exit_code == 0


def test_a_judge_is_asked_side_by_side_under_one_cap(server):
    arrived = threading.Barrier(2)

    def respond(call):
        arrived.wait(PATIENCE)
        return '{"reasoning": "It means the same.", "verdict": "correct"}'

    server.respond = respond
    with Server("judge(max_calls=2)", "--model", "openai:test-model") as judge:
        items = [{"answer": f"An automobile, number {n}", "reference": "car"} for n in range(3)]
        verdicts = sorted(result["verdict"] for result in judge.verify(*items))
    assert verdicts == ["abstain", "accepted", "accepted"]
