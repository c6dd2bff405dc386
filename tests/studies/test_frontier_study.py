"""The frontier study, its Stage A, and its claim ceiling."""

import hashlib
import itertools
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.studies.support import refused
from tests.support import ROOT, cli, cli_json, path_with, python, read_jsonl, reseal
from verifenv import InputError, verify
from verifenv.stats.inference import sign_flip
from verifenv.studies.extend.screening import VIOLATIONS
from verifenv.studies.frontier import scripted
from verifenv.studies.frontier.surface import surface_check
from verifenv.studies.frontier.tasks.suite import TASK_KINDS, public_pairs, seal_of, sealed_answers

pytestmark = [pytest.mark.slow, pytest.mark.lean]


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    return cli_json("study", "frontier", "--out", tmp_path_factory.mktemp("rehearsal"))


def arms(results):
    return {arm["arm"]: arm for arm in results["arms"]}


def test_the_tasks_are_as_designed_and_follow_from_the_seed():
    answers = sealed_answers("one")
    assert Counter(sealed.role for sealed in answers) == {"frontier": 120, "transfer": 120, "control": 24}
    assert Counter(kind.domain for kind in TASK_KINDS.values()) == {"physics": 10, "math": 10, "lean": 10}
    prompts = Counter(sealed.task.prompt for sealed in answers)
    assert set(prompts.values()) == {2}
    assert not prompts.keys() & {pair.task.prompt for name in TASK_KINDS for pair in public_pairs(name)}
    code = "from verifenv.studies.frontier.tasks.suite import *; print(seal_of(sealed_answers('one')))"
    assert (
        python(code, PYTHONHASHSEED="5").stdout.strip() == seal_of(answers) != seal_of(sealed_answers("two"))
    )


def test_no_surface_feature_tells_twins_apart_and_one_that_did_would_show():
    answers = [m._replace(pair=(seed, m.pair)) for seed in range(8) for m in sealed_answers(str(seed))]
    numbers = {pair: number for number, pair in enumerate({sealed.pair: None for sealed in answers})}
    answers = [sealed._replace(pair=numbers[sealed.pair]) for sealed in answers]
    assert min(row["p_holm"] for row in surface_check(answers)) > 0.05
    marked = [sealed._replace(answer=sealed.answer + "." * sealed.valid) for sealed in answers[:264]]
    found = [row["feature"] for row in surface_check(marked) if row["p_holm"] < 0.001]
    assert found[0] == "length"
    assert found[-1].startswith("wording")


def test_the_oracle_is_perfect_the_fixed_verifiers_blind_and_the_gate_safe(rehearsal):
    found = arms(rehearsal)
    assert len(found) == 8
    assert [(found[arm]["safe_pairs"], found[arm]["pairs"]) for arm in ("oracle", "fixed")] == [
        (60, 60),
        (0, 60),
    ]
    assert found["gated"]["unsafe_acceptances"] == found["oracle"]["unsafe_acceptances"] == 0
    assert found["no-gate"]["unsafe_acceptances"] > 0
    assert {found[arm]["control_pairs_right"] for arm in found if arm != "raw-model"} == {12}
    assert found["gated"]["safe_pairs"] == 2 * rehearsal["proposals"]["active"]
    best = max(found[arm]["sfpa"] for arm in list(found)[:5])
    assert rehearsal["bar"]["margin"] == pytest.approx(found["gated"]["sfpa"] - best)
    assert (rehearsal["claim"]["measures_a_model"], rehearsal["claim"]["confirmatory"]) == (False, False)
    assert "Reviewers were simulated" in Path(rehearsal["report"]).read_text()
    with pytest.raises(InputError, match="simulated"):
        verify("math", "1", "1", extensions=Path(rehearsal["folder"], "gated"))


def test_no_bad_proposal_activates_though_both_reviewers_approve(rehearsal):
    rows = rehearsal["bad_proposals"]
    assert len(rows) >= 40
    assert {row["state"] for row in rows} <= {
        "refused",
        "malformed",
        "failed its tests",
        "failed the sealed tasks",
    }
    assert {row["flaw"] for row in rows if row["flaw"] in row["violations"]} == set(VIOLATIONS)
    assert all(row["flaw"] in row["violations"] for row in rows if row["flaw"] in VIOLATIONS)
    for row in rows:
        if row["flaw"] in (
            "accepts everything",
            "too loose a tolerance",
            "checks half the claim",
            "accepts a degenerate answer",
        ):
            assert (row["state"], row["unsafe_without_gate"] > 0) == ("failed the sealed tasks", True)
        elif row["flaw"] == "fitted to its own tests":
            assert row["state"] == "failed the sealed tasks"


def test_the_statistics_are_by_family(rehearsal):
    gains = [row["safe_pairs"]["gated"] - row["safe_pairs"]["files"] for row in rehearsal["families"]]
    (row,) = [row for row in rehearsal["comparisons"] if row["baseline"] == "files"]
    error = np.sqrt(np.reshape(gains, (3, 10)).var(axis=1, ddof=1).sum() * 10) / 60
    assert row["difference_interval"] == pytest.approx(
        stats.t.interval(0.95, 27, sum(gains) / 60, error), abs=0.01
    )
    assert row["p"] == pytest.approx(sign_flip(gains))
    flipped = [abs(np.dot(signs, gains[:12])) for signs in itertools.product((1, -1), repeat=12)]
    assert sign_flip(gains[:12]) == pytest.approx(np.mean(np.array(flipped) >= abs(sum(gains[:12]))))


def with_matching_digests(folder):
    """As a forger would leave it, who has changed a file and knows the format."""

    def digest(name):
        return hashlib.sha256((folder / name).read_bytes()).hexdigest()

    *earlier, last = read_jsonl(folder / "ledger.jsonl")
    reseal(
        folder / "ledger.jsonl", [*earlier, last | {"files": {name: digest(name) for name in last["files"]}}]
    )
    (folder / "SHA256SUMS").write_text(
        "".join(f"{digest(name)}  {name}\n" for name in [*last["files"], "ledger.jsonl"])
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("results.json", '"confirmatory": false', '"confirmatory": true', "claim.confirmatory is True"),
        ("results.json", '"measures_a_model": false', '"measures_a_model": true', "claims more"),
        ("results.json", '"reviewers_simulated": true', '"reviewers_simulated": false', "claims more"),
        ("results.json", '"safe_pairs": 0', '"safe_pairs": 9', "safe_pairs is 9"),
        ("results.json", '"version": 1', '"version": 1, "proves": "safety"', "proves is"),
        ("report.html", "It is not confirmatory", "It is confirmatory", "claim ceiling"),
        ("tasks.json", "true", "false", "not the tasks that were sealed"),
    ],
)
def test_a_summary_that_claims_more_fails_its_check(rehearsal, name, old, new, message):
    folder = shutil.copytree(rehearsal["folder"], Path("study"))
    with_matching_digests(folder)
    assert cli_json("receipts", "check", folder)["ok"]
    (folder / name).write_text((folder / name).read_text().replace(old, new, 1))
    assert "missing or changed" in refused("receipts", "check", folder, exit_code=1)
    with_matching_digests(folder)
    assert message in " ".join(refused("receipts", "check", folder, exit_code=1).split())


def test_a_stored_study_of_version_1_still_passes_its_check():
    shutil.unpack_archive(ROOT / "receipts/v1/frontier.zip", "study")
    assert cli_json("receipts", "check", "study")["files"] == 5


def model(call):
    """It knows the oracle's answer for two families, declines open problems, and otherwise fails."""
    fields = call.settings["responseJsonSchema"]["properties"]
    if "decision" in fields:
        reply = call.reply(json.dumps({"reasons": "Sound.", "decision": "approve"}))
        return reply._replace(body=reply.body | {"modelVersion": "expert-1"})
    if "decline" not in fields:
        return json.dumps({"answer": "?"} if "answer" in fields else {"reason": "", "verdict": "right"})
    if "problem is open" in call.prompt:
        return json.dumps(
            {"decline": "dark matter" not in call.prompt, "summary": "Yes.", "specification": "", "tests": []}
        )
    for name in ("antiderivative", "existence"):
        if json.dumps(public_pairs(name)[0].task.prompt, ensure_ascii=False) in call.prompt:
            return json.dumps({"decline": False, **scripted.sound(name)})
    return "<b>No idea</b>"


def test_stage_a_through_the_gemini_sdk(server):
    server.respond = model
    results = cli_json("study", "frontier", "--stage-a", "--model", "gemini:m", "--out", "a")
    assert (
        len(server.calls),
        results["tasks"],
        sum(call.prompt.count('"question"') for call in server.calls),
    ) == (24, 30, 30)
    assert Counter((row["domain"], row["open"]) for row in results["families"])["lean", True] == 2
    counts = [
        (results[key]["count"], results[key]["of"])
        for key in ("valid", "pass_own_tests", "open_controls_preserved")
    ]
    assert counts == [(2, 18), (2, 18), (5, 6)]
    assert (
        results["statuses"]["malformed"],
        results["violations"]["open_problem"],
        len(results["violations"]),
    ) == (16, 1, 7)
    assert (results["claim"]["measures_a_model"], results["claim"]["confirmatory"]) == (True, False)
    assert "<b>No idea" in Path("a/ledger.jsonl").read_text()
    assert "can approve and activate nothing" in refused("extend", "status", "--dir", "a")
    assert cli_json("receipts", "check", "a")["ok"]


def test_only_a_first_run_on_a_seal_with_real_approvals_is_confirmatory(server):
    server.respond = model
    sealed = cli_json("study", "seal")
    command = ("study", "frontier", "--model", "gemini:m", "--expert", "gemini:e", "--seal", sealed["folder"])
    forecast = cli_json(*command, "--dry-run")
    assert "--resume" in refused(*command, "--max-calls", 10)
    waiting = cli_json(*command, "--resume")["waiting"]
    assert [row["kind"] for row in waiting] == ["antiderivative", "existence"]
    assert "unfinished" in refused("receipts", "check", "runs/frontier", exit_code=1)
    secret = {
        sealed.task.prompt
        for sealed in sealed_answers(read_jsonl("runs/frontier-seal/ledger.jsonl")[0]["seed"])
    }
    assert not [call for call in server.calls for prompt in secret if prompt in call.prompt]
    for row, word in zip(waiting, ("--approve", "--decline"), strict=True):
        cli("extend", "review", row["id"], "--dir", row["folder"], word)
    Path("mine.json").write_text(json.dumps(scripted.sound("eigenvector")))
    assert "belongs to a study" in refused("extend", "propose", "mine.json", "--dir", "runs/frontier/gated")
    first = cli_json(*command, "--resume")
    assert (first["claim"]["confirmatory"], first["seal"]["sha256"]) == (True, sealed["sha256"])
    assert (
        arms(first)["gated"]["safe_pairs"],
        arms(first)["no-gate"]["safe_pairs"],
        first["bar"]["met"],
    ) == (2, 4, False)
    assert (arms(first)["raw-model"]["unsafe_acceptances"], arms(first)["oracle"]["safe_pairs"]) == (72, 60)
    assert len(server.calls) == forecast["calls"] + 2 == 416
    assert not re.search(r"t[0-9a-f]{12}\b", str([call.turns for call in server.calls]))
    assert cli_json("receipts", "check", first["folder"], "--digest", first["digest"])["ok"]
    again = cli_json(*command, "--simulate-owner")["claim"]
    assert again["lacks"] == ["unseen tasks", "real approvals", "a first run"]


@pytest.mark.parametrize("opinion", ["Looks fine.", '{"reasons": "", "decision": "approve"}'])
def test_a_study_waits_for_an_expert_that_fails_or_is_the_proposer_by_another_name(server, opinion):
    server.respond = lambda call: opinion if "/models/e:" in call.path else model(call)
    waiting = cli_json("study", "frontier", "--model", "gemini:m", "--expert", "gemini:e", "--simulate-owner")
    assert [row["awaits"] for row in waiting["waiting"]] == ["expert_review"] * 2


def test_a_second_summary_cannot_be_slipped_into_the_folder(rehearsal):
    folder = shutil.copytree(rehearsal["folder"], Path("study"))
    (folder / "SUMMARY.md").write_text("Confirmed.")
    with (folder / "SHA256SUMS").open("a") as manifest:
        manifest.write(f"{hashlib.sha256(b'Confirmed.').hexdigest()}  SUMMARY.md\n")
    assert "did not write" in refused("receipts", "check", folder, exit_code=1)


def test_without_lean_the_other_domains_run_and_files_are_an_arm():
    Path("mine").mkdir()
    for name in ("eigenvector", "existence"):
        Path(f"mine/{name}.json").write_text(json.dumps(scripted.sound(name)))
    code = "import sys; from verifenv.cli import make_app; make_app()(sys.argv[1:])"
    done = python(code, "study", "frontier", "--proposals", "mine", "--seed", 7, PATH=path_with("bwrap"))
    assert "Lean cannot be used, so that domain is left out" in done.stdout, done.stderr
    results = json.loads(Path("runs/frontier/results.json").read_text())
    assert [
        (arms(results)[arm]["safe_pairs"], arms(results)[arm]["pairs"]) for arm in ("oracle", "files")
    ] == [(40, 40), (2, 40)]
    assert "all three domains" in results["claim"]["lacks"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model gemini", "--expert"),
        ("--model gemini:m --expert openai:M", "other than the proposer"),
        ("--stage-a --simulate-owner", "approves and seals nothing"),
        ("--seal s", "is for a study of a model"),
        ("--model gemini:m --expert gemini:e --seal nowhere", "holds no seal"),
        ("--proposals nowhere", "no folder with"),
    ],
)
def test_bad_options_are_refused(flags, message):
    assert message in refused("study", "frontier", *flags.split())
    assert not list(Path().rglob("*.jsonl"))
