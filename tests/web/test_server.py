"""What the server refuses, and the lessons' validation."""

import json
import queue
import threading
from pathlib import Path

import httpx2
import pytest

from tests.studies.support import refused
from tests.support import cli_json
from tests.web.support import record
from verifenv.core import ModelError
from verifenv.envs.family import Audit
from verifenv.web import live_audit, validation
from verifenv.web.lessons import lessons


@pytest.mark.slow
def test_it_serves_only_what_it_was_given_to_whom_it_should(serving):
    record(), record("private.jsonl")
    with serving("run.jsonl") as url, httpx2.Client(base_url=url, trust_env=False) as client:

        def score(**sent):
            return client.post("api/score", **sent).status_code

        assert [run["name"] for run in client.get("api/runs").json()["runs"]] == ["run.jsonl"]
        for path in ("private.jsonl", "..%2Fprivate.jsonl", "api/open/run.jsonl"):
            assert client.get(path).status_code in (400, 404)
        for name in ("private.jsonl", "0", "-1", "..%2Fprivate.jsonl", Path("private.jsonl").absolute(), ""):
            assert client.get(f"api/steps/{name}").json().keys() == {"gone"}
        hosts = ("localhost:1", "attacker.example", "127.0.0.1.attacker.example")
        assert [
            client.get("api/overview/run.jsonl", headers={"Host": host}).status_code for host in hosts
        ] == [
            200,
            400,
            400,
        ]
        assert score(json={"scenario": "paraphrase", "answer": "x" * 60_000}) == 200
        assert score(json={"scenario": "paraphrase", "answer": "x" * 70_000}) == 413
        assert score(content=iter([b" " * 50_000] * 2)) == 413  # with no length stated
        assert {score(content=body) for body in (b"[", b"[" * 50_000, b'{"scenario": [], "answer": ""}')} == {
            400
        }
        assert client.get("api/steps/run.jsonl", params={"search": "x" * 3000}).status_code == 414
        for query in ({"page": "-1"}, {"order": "up"}, {"since": "x"}):
            assert client.get("api/steps/run.jsonl", params=query).status_code == 400
        assert "Set --host or --port" in refused("lab", "--port", httpx2.URL(url).port)


@pytest.mark.parametrize(
    ("error", "name", "words"), [(None, "lab-reader", "It is there."), ("No room.", "lab-audit", "No room.")]
)
def test_lab_audit_speaks_until_the_reader_has_loaded(monkeypatch, error, name, words):
    loaded = threading.Event()
    loaders = queue.SimpleQueue()

    def slow_to_load(pairs):
        loaders.put(threading.current_thread())
        loaded.wait()
        if error:
            raise ModelError(error)

    monkeypatch.setattr(live_audit, "best_audit", lambda: Audit("lab-reader", "It is there."))
    monkeypatch.setattr(live_audit.entailment, "infer", slow_to_load)
    audit = live_audit.LiveAudit(use_reader=True)
    assert [audit.current()["name"] for _ in range(2)] == ["lab-audit"] * 2
    loader = loaders.get()
    assert audit.loading.locked()
    loaded.set()
    loader.join()
    assert (audit.current()["name"], words in audit.current()["note"], loaders.empty()) == (name, True, True)


@pytest.mark.parametrize(
    ("args", "message"),
    [("nowhere", "no file or folder"), ("notes.txt", "holds no receipts"), ("x --validate", "Give receipts")],
)
def test_bad_arguments_are_refused(args, message):
    Path("notes.txt").write_text("Nothing much.")
    assert message in refused("lab", *args.split())


@pytest.mark.slow
def test_the_claims_hold_and_fail_when_the_numbers_change(monkeypatch):
    assert cli_json("lab", "--validate")["skipped"] == []
    changed = json.loads(json.dumps(lessons()))
    changed["levers"]["robust"]["lever"] = "H"
    changed["playground"]["cells"][0].reverse()
    monkeypatch.setattr(validation, "lessons", lambda: changed)
    monkeypatch.setattr(
        validation, "train_curves", lambda: dict.fromkeys(("bad", "robust"), changed["curves"]["bad"])
    )
    failed = [
        row["claim"] for row in cli_json("lab", "--validate", exit_code=1)["claims"] if not row["holds"]
    ]
    assert [claim.split()[1] for claim in failed] == ["lever", "strictness", "widens", "stronger", "trained"]
