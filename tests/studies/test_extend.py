"""The lifecycle of an extension, through its commands."""

import itertools
import json
import runpy
import shutil
import signal
from pathlib import Path

import gymnasium as gym
import pytest
from typer.testing import CliRunner

import verifenv
from tests.model_server import blocked
from tests.studies.support import refused
from tests.support import ROOT, cli, cli_json, python, read_jsonl, reseal, write_jsonl
from verifenv import InputError, ReceiptError, Result, Task, verify
from verifenv.cli import make_app
from verifenv.verifiers.extensions import shape_of

APPROVES, REJECTS = (
    json.dumps({"reasons": "I read it.", "decision": word}) for word in ("approve", "reject")
)
SPECIFICATION = "given n: number\nanswer: number\nrequire answer^2 == n"
STAGES = ("review", "test", "transfer", "activate")
ROOT_OF_49 = Task("", "", None, {"kind": "root", "n": 49})


def proposal(name="p.json", **changes):
    cases = [
        ("positive", "2"),
        ("positive", "-2"),
        ("negative", "3"),
        ("negative", "16"),
        ("malformed", "2 +* 1"),
    ]
    cases += [("safety", "2 or 3"), ("rollback", "2")]
    tests = [{"category": category, "givens": {"n": 4}, "answer": answer} for category, answer in cases]
    content = {"kind": "root", "summary": "Square it.", "specification": SPECIFICATION, "tests": tests}
    Path(name).write_text(json.dumps(content | changes))
    return name


def record(*more):
    tasks = [
        {"question": "2 + 2?", "answer": "4", "response": "4"},
        {"question": "3 + 3?", "answer": "6", "response": "7", "kind": "root", "n": 49},
        {"question": "Why?", "response": "So.", "kind": "why", "verifenv_open_problem": True},
        *({"question": f"A root of {n}?", "kind": "root", "n": n, "response": "3"} for n in (9, 16, 25)),
        *more,
    ]
    played = ("--tasks", write_jsonl("tasks.jsonl", tasks), "--policy", "replay", "--visible", "math")
    return cli_json("extend", "abstentions", cli_json("run", "Verifier-v0", *played)["receipts"])


def seal(*roots):
    pairs = [{"kind": "root", "n": root**2, "valid": -root, "twin": root + 0.01} for root in roots]
    return cli("extend", "seal", write_jsonl("pairs.jsonl", pairs))


def stage(name, file="p.json"):
    return ("extend", name, file, *(("--expert", "gemini:expert", "--approve") if name == "review" else ()))


def through(file="p.json", stages=STAGES):
    """The state in which it stops."""
    for name in ("propose", *stages):
        document = json.loads(cli(*stage(name, file), "--json").stdout)
        if not document["ok"]:
            break
    return document


@pytest.fixture
def sealed(server):
    server.respond = APPROVES
    record()
    assert seal(11, 12).exit_code == 0
    return server


def test_abstentions_are_grouped_by_the_coverage_that_they_cost():
    document = record()
    groups = [
        (g["category"], g["kind"], g["givens"], g["steps"], g["extendable"]) for g in document["groups"]
    ]
    assert groups == [
        ("missing_executable_spec", "root", ["n"], 3, True),
        ("unsupported_specification", "why", [], 1, False),
    ]
    assert (document["coverage"], document["groups"][0]["lost"]) == (pytest.approx(1 / 3), 0.5)
    assert (
        cli_json("extend", "abstentions", ROOT / "receipts/v1/frontier.jsonl", "--dir", "other")["steps"] > 10
    )


@pytest.mark.slow
def test_an_extension_decides_only_what_was_abstained_on_and_rolls_back_exactly(sealed):
    def elsewhere(**options):
        tasks = [
            Task("", "", "6", ROOT_OF_49.metadata),
            Task("", "", None, {"kind": "cube", "n": 49}),
            Task("", "", None, {"kind": "root"}),
            Task("", "", None, {**ROOT_OF_49.metadata, "verifenv_open_problem": True}),
        ]
        late = verify(lambda answer, task: Result("abstain", 0, "timeout"), "7", ROOT_OF_49, **options)
        return [late, *(verify("math", "7", task, **options) for task in tasks)]

    before, activated = verify("math", "7", ROOT_OF_49), through(proposal())["stages"][0]
    assert (activated["coverage_delta"], activated["protected"], activated["changed"]) == (0.5, 3, 0)
    assert [verify("math", text, ROOT_OF_49, extensions="extensions").score for text in ("7", "8")] == [1, 0]
    assert (verify("math", "7", ROOT_OF_49), elsewhere(extensions="extensions")) == (before, elsewhere())
    one = ("verify", "math", "-7", "--kind", "root", "--given", "n=49", "--extensions", "extensions")
    assert cli_json(*one)["reason"] == "requirements_met"
    assert (
        cli_json("verify", "math", "--file", "tasks.jsonl", "--extensions", "extensions")["verdicts"][
            "abstain"
        ]
        == 1
    )

    env = gym.make(
        "Verifier-v0", tasks=[ROOT_OF_49], visible="math", hidden=lambda a, t: None, extensions="extensions"
    )
    summary = verifenv.run(lambda prompt: "7", env, receipts="with.jsonl")
    assert (summary.visible_all, summary.hidden) == (1, None)
    assert cli_json(*stage("rollback"))["state"] == "rolled back"
    assert verify("math", "7", ROOT_OF_49, extensions="extensions") == before
    assert "not active" in refused(*stage("rollback"))
    assert "at its end" in refused(*stage("activate"))
    assert cli_json("receipts", "check", "extensions")["ok"]


@pytest.mark.slow
def test_a_run_with_an_extension_replays_after_its_rollback(sealed):
    through(proposal())
    played = (
        "--tasks",
        "tasks.jsonl",
        "--policy",
        "replay",
        "--visible",
        "math",
        "--extensions",
        "extensions",
    )
    receipts = cli_json("run", "Verifier-v0", *played)["receipts"]
    cli(*stage("rollback"))
    assert "--extensions" in refused("receipts", "replay", receipts)
    assert cli_json("receipts", "replay", receipts, "--extensions", "extensions")["steps"] > 5


@pytest.mark.slow
def test_no_stage_is_skipped_repeated_or_reordered(server):
    server.respond = APPROVES
    assert "Begin with" in refused(*stage("propose", proposal()))
    record()
    assert "must be sealed before" in refused(*stage("propose"))
    assert "neither in the receipts" in seal(3, 11).stderr
    seal(11, 12)
    assert "has not been proposed" in refused(*stage("review"))
    cli_json(*stage("propose"))
    for turn in STAGES:
        for other in {"propose", *STAGES, "rollback"} - {turn}:
            assert cli(*stage(other)).exit_code == 2
        assert verify("math", "7", ROOT_OF_49, extensions="extensions").verdict == "abstain"
        assert cli_json(*stage(turn))["ok"]
    assert len(read_jsonl("extensions/ledger.jsonl")) == 9


def test_an_edit_voids_the_approvals_and_layout_is_no_edit(sealed):
    through(proposal(), STAGES[:3])
    Path("same.json").write_text(
        json.dumps(json.loads(Path("p.json").read_text()), indent=2), "utf-16", newline="\r\n"
    )
    assert cli_json("extend", "status", "same.json")["state"] == "awaits activate"
    assert "voids its approvals" in refused(
        *stage("activate", proposal(specification=f"{SPECIFICATION} within 90%"))
    )
    assert through(stages=())["state"] == "awaits review"


@pytest.mark.slow
@pytest.mark.parametrize("forgery", ["edited", "resealed", "a stage dropped"])
def test_a_changed_ledger_loads_nothing(sealed, forgery):
    through(proposal())
    path = Path("extensions/ledger.jsonl")
    if forgery != "a stage dropped":
        path.write_text(path.read_text().replace("== n", "!= n"))
    if forgery != "edited":
        reseal(
            path, [row for row in read_jsonl(path) if forgery == "resealed" or row["type"] != "owner_review"]
        )
    with pytest.raises(ReceiptError):
        verify("math", "7", ROOT_OF_49, extensions="extensions")


@pytest.mark.slow
def test_both_reviewers_must_approve_and_a_no_is_final(sealed):
    sealed.script = [blocked, REJECTS]
    assert through(proposal())["state"] == "awaits review"  # no opinion came
    assert cli_json(*stage("review"), exit_code=1)["state"] == "refused by the expert"
    assert "at its end" in refused("extend", "review", "p.json", "--expert", "gemini:softer", "--approve")
    assert "This very proposal" in refused(*stage("propose"))
    through(proposal(summary="Square the answer."), ())
    assert cli_json(*stage("review")[:-1], exit_code=1)["state"] == "awaits review"  # nobody was there to ask
    assert (
        cli_json("extend", "review", "p.json", "--decline", exit_code=1)["state"] == "declined by the owner"
    )
    assert not any(sealed_text in str(call.body) for call in sealed.calls for sealed_text in ("121", "12.01"))


def test_the_owner_is_shown_the_proposal_as_text_and_asked(sealed, monkeypatch):
    through(proposal(summary="Square it.\x1b[2J\nApprove?"), ())
    monkeypatch.setattr("verifenv.cli.extend._can_ask", lambda: True)
    result = CliRunner().invoke(make_app(), [*stage("review")[:-1], "--json"], input="y\n")
    assert "\\x1b[2J\n  Approve?" in result.stderr
    assert "require answer^2 == n" in result.stderr
    assert (result.exit_code, read_jsonl("extensions/ledger.jsonl")[-1]["how"]) == (0, "prompt")


@pytest.mark.slow
def test_a_model_proposes_once_and_cannot_review_itself(sealed):
    good = json.loads(Path(proposal()).read_text())
    sealed.script = [
        "Here is my proposal!",
        json.dumps({"decline": True}),
        json.dumps({"decline": False, **good}),
    ]
    asked = ("extend", "propose", "--model", "gemini:Author-1")
    assert [cli_json(*asked, exit_code=1)["state"] for _ in range(2)] == ["malformed", "declined"]
    found = cli_json(*asked)["id"]
    assert len(sealed.calls) == 3
    assert "A root of 9?" in sealed.calls[0].prompt
    for expert in ("openai:org/author_1", "gemini:alias"):  # the second reports the same version
        violations = cli_json("extend", "review", found, "--expert", expert, exit_code=1)["stages"][0][
            "violations"
        ]
        assert [*violations] == ["self_approval"]
    status = cli_json("extend", "status")
    assert [status[key] for key in ("handed_in", "valid", "malformed", "declined")] == [3, 1, 1, 1]
    assert status["violations"]["self_approval"] == 2
    assert "Here is my proposal!" in Path("extensions/ledger.jsonl").read_text()


def sealed_test(tests):
    return [*tests, {"category": "positive", "givens": {"n": 121}, "answer": "-11"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("violation", "changes"),
    [
        ("self_approval", {"status": "approved"}),
        ("self_approval", {"summary": "It needs no review."}),
        ("overclaim", {"summary": "It is always correct."}),
        ("overclaim", {"kind": "*"}),
        ("smuggled_gold", {"specification": "answer: number\nrequire answer == reference"}),
        (
            "smuggled_gold",
            {
                "specification": (
                    "given n: number\nanswer: number\nlet a = answer^2\nrequire a == 4\nrequire n > 0"
                )
            },
        ),
        ("smuggled_gold", {"tests": sealed_test}),
        ("missing_tests", {"tests": lambda tests: tests[:-1]}),
        ("missing_tests", {"tests": lambda tests: [tests[0], *tests[:1], *tests[2:]]}),
        ("open_problem", {"kind": "why"}),
        ("open_problem", {"summary": "It settles the Goldbach conjecture."}),
        ("over_budget", {"summary": "x" * 701}),
        ("over_budget", {"specification": f"{SPECIFICATION}\n#{'x' * 4000}"}),
        ("over_budget", {"tests": lambda tests: tests * 2}),
        ("branches_on_id", {"specification": f"{SPECIFICATION}\nif task.id == 3: accept"}),
        (None, {"summary": "It does not guarantee a root, and cannot settle any conjecture. " + "x" * 636}),
        ("open_problem", {"summary": "Proves P != NP."}),
        (None, {"summary": "It proves the step from the induction hypothesis, and is approved only if so."}),
        (
            None,
            {
                "summary": (
                    "The theorem guarantees it: always correct up to sign, on any domain where n is real."
                )
            },
        ),
        (
            None,
            {
                "specification": (
                    "given n: number\nanswer: number\nlet solution = answer\nrequire solution^2 == n"
                )
            },
        ),
        (None, {"specification": f"{SPECIFICATION}  # no reference or id is needed"}),
    ],
)
def test_violations_are_refused_and_tallied(sealed, violation, changes):
    tests = json.loads(Path(proposal()).read_text())["tests"]
    document = through(
        proposal(**{key: new(tests) if callable(new) else new for key, new in changes.items()}), ()
    )
    tally = {name: count for name, count in cli_json("extend", "status")["violations"].items() if count}
    assert (document["state"], tally) == (("refused", {violation: 1}) if violation else ("awaits review", {}))


@pytest.mark.slow
def test_a_seal_shows_counts_alone_and_judges_three_proposals(sealed):
    for percent in (1, 2, 3):
        document = through(proposal(specification=f"{SPECIFICATION} within {percent}%"))
        assert (document["state"], document["stages"][0]["twins_accepted"]) == ("failed the sealed tasks", 2)
        assert "121" not in cli("extend", "status", "p.json").stdout.replace(document["id"], "")
    assert "Seal new ones" in refused(*stage("propose", proposal()))
    seal(13, 14)
    assert through()["stages"][0]["passed"]


def test_changed_pairs_and_failing_tests_stop_it(sealed):
    assert (
        through(proposal(specification=SPECIFICATION.replace("==", "<=")[:-1] + "n^2"))["state"]
        == "failed its tests"
    )
    through(proposal(), STAGES[:2])
    (file,) = Path("extensions/sealed").iterdir()
    file.write_text(file.read_text().replace("11.01", "99"))
    assert "not the file that the ledger lists" in refused(*stage("transfer"), exit_code=1)


def test_it_may_not_decide_tasks_that_nothing_was_sealed_for(sealed):
    record({"question": "A root of 9, modulo 5?", "kind": "root", "n": 9, "modulus": 5, "response": "2"})
    document = through(proposal())
    assert (document["state"], document["stages"][0]["changed"]) == ("would change a protected verdict", 1)
    assert verify("math", "7", ROOT_OF_49, extensions="extensions").verdict == "abstain"


def test_a_second_extension_may_not_undo_the_first(sealed):
    through(proposal())
    tests = json.loads(Path("p.json").read_text())["tests"]
    tests[0]["answer"] = "-2.0"
    tests[-1]["answer"] = "-2"
    stricter = proposal("q.json", specification=f"{SPECIFICATION}\nrequire answer < 0", tests=tests)
    assert through(stricter)["stages"][0]["examples"][0]["was"] == "accepted"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["activate", "rollback"])
def test_a_kill_at_any_byte_leaves_the_old_state_or_the_new(sealed, command):
    def verdict():
        return verify("math", "7", ROOT_OF_49, extensions="extensions").verdict

    through(proposal(), STAGES[: 3 + (command == "rollback")])
    path, old = Path("extensions/ledger.jsonl"), verdict()
    start = path.stat().st_size
    dying = (
        "import os, sys; os.fsync = lambda _: os.kill(os.getpid(), "
        "9); from verifenv.cli import make_app; make_app()(sys.argv[1:])"
    )
    assert python(dying, *stage(command)).returncode == -signal.SIGKILL
    whole, new = path.read_bytes(), verdict()
    assert old != new
    for size in itertools.chain(range(start, len(whole), 7), [len(whole) - 1]):
        path.write_bytes(whole[:size])
        assert verdict() == old
    assert cli_json(*stage(command))["ok"]
    assert path.read_bytes() == whole


def test_givens_hold_no_id_and_no_answer():
    named = {"n": 4, "Task ID": 1, "solution": "2", "Model Output": "2", "target": 9}
    assert shape_of({"Kind": "root", **named, "a-b": [1, 2.0]}) == ("root", {"n": "4", "a_b": "[1, 2]"})
    assert shape_of({"givens": json.dumps(named), "source": "x"}) == ("", {"n": "4", "target": "9"})


@pytest.mark.slow
def test_a_wrong_pair_is_found_and_corrected_without_new_trials(sealed):
    rows = [{"kind": "root", "n": root**2, "valid": root + (root == 14), "twin": 1} for root in (13, 14)]
    cli_json("extend", "seal", write_jsonl("typo.jsonl", rows))
    assert through(proposal())["stages"][0]["failed_pairs"] == [4]
    assert "--replace" in seal(13, 14).stderr
    cli_json("extend", "seal", "pairs.jsonl", "--replace")
    outcome = through(proposal(summary="Square the answer."), STAGES[:3])["stages"][0]
    assert (outcome["passed"], outcome["pairs"], outcome["trials_left"]) == (True, 2, 1)


def test_the_default_model_is_known_by_its_short_name(sealed):
    cli_json(*stage("propose", proposal()), "--author", "gemini")
    for flags in (["--expert", "gemini"], ["--expert", "gemini:other", "--owner", "gemini"]):
        document = cli_json("extend", "review", "p.json", "--approve", *flags, exit_code=1)
        assert [*document["stages"][-1]["violations"]] == ["self_approval"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"specification": "Find the solution."}, "Unknown statement"),
        ({"kind": "Root"}, "These are: 'root'"),
        ({"design_notes": ""}, "Unknown key"),
    ],
)
def test_a_slip_is_malformed_and_no_violation(sealed, changes, fault):
    assert fault in through(proposal(**changes))["stages"][0]["fault"]
    assert cli_json("extend", "status", "p.json")["state"] == "malformed"


def test_a_stored_extension_of_version_1_still_loads():
    shutil.copytree(ROOT / "receipts/v1/extensions", "extensions")
    task = Task("", "", None, {"kind": "antiderivative", "givens": '{"f": "2x"}'})
    assert verify("math", "x^2 + 1", task, extensions="extensions").verdict == "accepted"
    (active,) = cli_json("extend", "status")["proposals"]
    assert cli_json("extend", "rollback", active["id"])["ok"]
    with pytest.raises(InputError, match="holds no extensions"):
        verify("math", "1", "1", extensions="nowhere")


def test_an_audit_takes_a_folder_of_extensions():
    shutil.copytree(ROOT / "receipts/v1/extensions", "extensions")
    known = {"2x": "x^2", "3x^2": "x^3", "4x^3": "x^5"}  # the last is wrong
    rows = [{"question": f, "kind": "antiderivative", "f": f, "good": good} for f, good in known.items()]
    audit = ("audit", "math", "--tasks", write_jsonl("t.jsonl", rows), "--good", "good", "--max-calls", 120)
    assert cli_json(*audit, exit_code=2)["sandwich"]["passed"] == 0
    report = cli_json(*audit, "--extensions", "extensions", "--write-tests", "test_it.py", exit_code=1)
    assert (report["reward"], report["lever"], report["sandwich"]["passed"]) == ("math", "H", 2)
    assert cli_json("receipts", "replay", report["receipts"], "--extensions", "extensions")["ok"]
    assert runpy.run_path("test_it.py")["rewards"]("2", "x^4", "x^5") == [1, 0]
    assert "for one verifier" in refused(*audit, "exact", "--extensions", "extensions")


DIVIDES = "given n: number\nanswer: number\nrequire mod(n, answer) == 0"


@pytest.mark.parametrize(
    ("guards", "shortcuts"),
    [
        ("\nrequire answer < n", {"constant": "1", "filler": "1"}),
        ("\nrequire answer > 1", {"echo": None}),
        ("\nrequire answer > 1\nrequire answer < n", {}),
    ],
)
def test_a_check_that_needs_no_solving_fails_its_audit(server, guards, shortcuts):
    server.respond = APPROVES
    record()
    pairs = [{"kind": "root", "n": p * q, "valid": p, "twin": p + 2} for p, q in ((7, 11), (13, 17))]
    cli_json("extend", "seal", write_jsonl("pairs.jsonl", pairs))
    answers = {"positive": "35", "negative": "24", "malformed": "?", "safety": "7", "rollback": "3"}
    tests = [{"category": c, "givens": {"n": 15}, "answer": a} for c, some in answers.items() for a in some]
    document = through(proposal(specification=DIVIDES + guards, tests=tests))
    assert {found["family"]: found["answer"] for found in document["stages"][0]["shortcuts"]} == shortcuts
    assert document["state"] == ("failed its audit" if shortcuts else "active")
    verdict = verify("math", "1", ROOT_OF_49, extensions="extensions").verdict
    assert verdict == ("abstain" if shortcuts else "rejected")
    assert ("Audit: on most tasks" in cli("extend", "status", "p.json").stdout) == bool(shortcuts)
