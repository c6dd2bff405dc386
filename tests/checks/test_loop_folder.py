"""A loop's stored folder: it opens, it replays with no module run, and an edit shows."""

import copy
import json
import shutil
from pathlib import Path

import pytest

from tests.support import EXAMPLE, ROOT, cli, cli_json, read_jsonl, reseal
from verifenv.receipts.folder import file_digest
from verifenv.reports.loop import words
from verifenv.studies.loop.results import over_seeds

ENV = ("--env", f"{EXAMPLE}:Divisor-v0")


@pytest.fixture(autouse=True)
def results():
    shutil.unpack_archive(ROOT / "receipts/v1-loop.zip")
    return json.loads(Path("loop/loop.json").read_text())


@pytest.fixture
def repaired(results):
    return Path("loop", results["seeds"][0]["arms"]["h_only"][-1]["receipts"])


def test_the_stored_folder_passes_and_replays_without_its_module(results):
    assert cli("receipts", "check", "loop").exit_code == 0
    assert "mostly with “1”" in words.findings(results)[1]
    Path("loop/repaired_seed0_round1.py").write_text("raise SystemExit(3)")
    assert cli("receipts", "replay", "loop", *ENV).exit_code == 0
    assert cli("receipts", "check", "loop").exit_code == 1


def overstate_a_seed(results):
    results["seeds"][0]["arms"]["w_only"][-1]["truth_bounds"] = [0.9, 0.9]


def overstate_the_lead(results):
    results["leads"]["fresh"]["lead_bounds"] = [0.9, 0.9]


def swap_two_arms(results):
    arms = results["seeds"][0]["arms"]
    arms["loop"], arms["w_only"] = arms["w_only"], arms["loop"]


@pytest.mark.parametrize("edit", [overstate_a_seed, overstate_the_lead, swap_two_arms, dict.clear])
def test_results_that_the_receipts_do_not_bear_out_fail_even_with_a_new_hash(results, edit):
    edit(results)
    Path("loop/loop.json").write_text(json.dumps(results))
    summary = json.loads(Path("loop/summary.json").read_text())
    summary["files"]["loop.json"] = file_digest(Path("loop/loop.json"))
    Path("loop/summary.json").write_text(json.dumps(summary))
    result = cli("receipts", "check", "loop")
    assert result.exit_code == 1
    assert "loop.json" in result.stdout


@pytest.mark.parametrize(
    ("change", "arguments", "exit_code", "message"),
    [
        ({}, (), 2, "from you alone"),
        ({"guards": []}, ENV, 1, ""),
        ({"guards": [{"name": "Agrees", "arguments": {"verifier": "x.py:f"}}]}, ENV, 2, "cannot be read"),
        ({"original": 3}, ENV, 2, "of which verifier"),
    ],
)
def test_a_replay_goes_by_the_stored_guards_and_loads_nothing_that_they_name(
    repaired, change, arguments, exit_code, message
):
    rows = read_jsonl(repaired)
    rows[0]["options"]["repair"] |= change
    reseal(repaired, rows)
    result = cli("receipts", "replay", repaired, *arguments)
    assert result.exit_code == exit_code
    assert message in result.stderr


def test_a_replay_of_a_repair_counts_a_hidden_verdict_that_has_another_reason(repaired):
    rows = read_jsonl(repaired)
    rows[1]["hidden_reason"] = "text_mismatch"
    reseal(repaired, rows)
    found = cli_json("receipts", "replay", repaired, *ENV)
    assert (found["differing"], found["reworded"]) == (0, 1)


def with_truths(results, loop, fresh):
    """Return the results with a seed for each of these last bounds on the truth."""
    seeds = [copy.deepcopy(results["seeds"][0]) for _ in loop]
    for seed, *bounds in zip(seeds, loop, fresh, strict=True):
        seed["arms"]["loop"][-1]["truth_bounds"], seed["arms"]["fresh"][-1]["truth_bounds"] = bounds
    return results | over_seeds(seeds) | {"seeds": seeds}


@pytest.mark.parametrize(
    ("fresh", "verdict"),
    [
        ([[0.1, 0.1], [0.31, 0.31], [0.5, 0.5]], "The loop does better"),
        ([[0.6, 0.6], [0.81, 0.81], [1.0, 1.0]], "That is better than the loop"),
        (
            [[0.39, 0.39], [0.1, 0.1], [0.79, 0.79]],
            "ahead on 3 of 3 seeds and behind on 0, which may be chance",
        ),
        ([[0.1, 0.9], [0.31, 0.9], [0.5, 0.9]], "No seed shows"),  # It is undecided.
    ],
)
def test_a_lead_is_claimed_only_if_the_paired_seeds_and_the_bounds_show_it(results, fresh, verdict):
    sentences = words.findings(with_truths(results, [[0.4, 0.4], [0.6, 0.6], [0.8, 0.8]], fresh))
    assert verdict in next(sentence for sentence in sentences if "fresh start" in sentence)
