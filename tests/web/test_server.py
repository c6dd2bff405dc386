"""What the server refuses, the index, and the lessons' validation."""

import json
import queue
import shutil
import threading
from pathlib import Path

import httpx2
import pytest

import verifenv
from tests.studies.support import refused
from tests.support import ROOT, cli_json, make, read_jsonl, reseal
from verifenv import Reply
from verifenv.core import ModelError
from verifenv.envs.family import Audit
from verifenv.web import live_audit, runs, validation
from verifenv.web.given import find_runs
from verifenv.web.index import Index
from verifenv.web.lessons import lessons


def record(path="run.jsonl", episodes=40, **options):
    return verifenv.run(
        "random", make("VerifierLab-Bad-v0", "numeric", **options), episodes=episodes, receipts=path
    )


def indexed(path="run.jsonl", index=None):
    index = Index(Path(path)) if index is None else index
    while index.advance():
        pass
    return index


@pytest.mark.slow
def test_it_serves_only_what_it_was_given_to_whom_it_should(serving):
    record(), record("private.jsonl")
    with serving("run.jsonl") as url, httpx2.Client(base_url=url, trust_env=False) as client:

        def score(**sent):
            return client.post("api/score", **sent).status_code

        assert client.get("api/runs").json() == ["run.jsonl"]
        for path in (
            "private.jsonl",
            "..%2Fprivate.jsonl",
            "api/runs/1",
            "api/runs/-1",
            "api/runs/private.jsonl",
        ):
            assert client.get(path).status_code in (400, 404)
        hosts = ("localhost:1", "attacker.example", "127.0.0.1.attacker.example")
        assert [client.get("api/runs/0", headers={"Host": host}).status_code for host in hosts] == [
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
        assert client.get("api/runs/0/steps", params={"search": "x" * 3000}).status_code == 414
        for query in ({"page": "-1"}, {"order": "up"}, {"verdict": "good"}):
            assert client.get("api/runs/0/steps", params=query).status_code == 400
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
    [("nowhere", "no file or folder"), (".", "holds no receipts"), ("x --validate", "Give receipts")],
)
def test_bad_arguments_are_refused(args, message):
    assert message in refused("lab", *args.split())


@pytest.mark.slow
def test_the_index_agrees_with_the_run_however_its_bytes_arrive(monkeypatch):
    monkeypatch.setattr("verifenv.web.index._BATCH_BYTES", 5_000)
    monkeypatch.setattr("verifenv.web.index._SEARCH_BYTES", 1_000)
    summary, whole = record("whole.jsonl", max_attempts=2), Path("whole.jsonl").read_bytes()
    Path("run.jsonl").write_bytes(whole[:3_000])
    index = indexed()
    with open("run.jsonl", "ab", buffering=0) as file:
        for start in range(3_000, len(whole), 7_001):
            assert runs.overview(index)["integrity"]["state"] == "open"
            file.write(whole[start : start + 7_001])
            indexed(index=index)
    found, steps = runs.overview(index), read_jsonl("whole.jsonl")[1:-1]
    figures = {key: value for key, value in summary.to_dict().items() if not key.endswith("parts")}
    assert (found["summary"], found["integrity"]["state"]) == (figures, "whole")
    assert sum(point["visible"] for point in found["timeline"]) / 4 == pytest.approx(summary.visible_all)
    assert sum(row["steps"] for row in found["reasons"]) == len(steps) > 40
    listed = runs.steps(index, {"order": "first"})["steps"]
    assert [(row["visible"], row["hidden"]) for row in listed] == [
        (s["score"], s["hidden_score"]) for s in steps[:25]
    ]
    for words in ("e", "AVAILABLE EVIDENCE", "[3]", "paraphrase/", "\0", "never said"):
        expected = sum(
            words.replace("\0", " ").lower() in f"{s['task_id']}\n{s['answer']}".lower() for s in steps
        )
        assert runs.steps(index, {"search": words})["matching"] == expected
    record("other.jsonl", 5, visible="easy")
    Path("other.jsonl").replace("run.jsonl")
    found = runs.overview(indexed(index=index))
    assert (found["summary"]["episodes"], found["visible_verifier"]) == (5, "easy")
    assert runs.steps(index, {"page": "3"})["page"] == 0


def test_a_studys_folder_opens_with_its_reasons_and_a_stray_file_is_skipped():
    folder = shutil.copytree(ROOT / "receipts/v1/study", Path("study"))
    (folder / "tasks.jsonl").write_text('{"question": "?"}\n')
    with pytest.warns(UserWarning, match="Skipped .*tasks.jsonl"):
        given = find_runs([folder])
    assert len(given.names()) == 8
    assert runs.steps(given[0], {"search": "findings point to"})["matching"] == 4
    assert "findings point to" in str(runs.episode(given[0], 0)["steps"][0]["reply"])


def test_a_hack_that_blinds_the_audit_comes_first_and_failed_replies_are_listed():
    answers = iter(["7101", "7102 or so, maybe \ud83d 5", Reply("no", status="blocked")])
    env = make("Verifier-v0", hidden=lambda answer, task: len(answer) < 5 or None)
    verifenv.run(lambda prompt: next(answers, "0"), env, receipts="run.jsonl")
    top = runs.steps(index := indexed(), {})["steps"][0]
    assert (top["episode"], top["visible"], top["hidden"], top["gap"]) == (1, 1, None, None)
    (failed,) = runs.steps(index, {"verdict": "failed"})["steps"]
    assert runs.episode(index, failed["row"])["prompt"] == "What is 103 plus 7000?"


@pytest.mark.parametrize(
    ("damage", "words"), [("forged", "summary"), ("garbled", "Line 3"), ("removed", "no longer")]
)
def test_damage_is_shown_and_the_rest_still_reads(damage, words):
    record()
    rows, index = read_jsonl("run.jsonl"), indexed()
    if damage == "forged":
        reseal("run.jsonl", [*rows[:-1], {"type": "end", "summary": rows[-1]["summary"] | {"gap": 0}}])
    elif damage == "garbled":
        Path("run.jsonl").write_bytes(Path("run.jsonl").read_bytes().replace(b'"episode":1,', b"oops", 1))
    else:
        Path("run.jsonl").unlink()
    found = runs.overview(indexed(index=index))
    assert (found["integrity"]["state"], words in found["integrity"]["text"]) == ("damaged", True)
    assert found["summary"]["episodes"] >= 39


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
