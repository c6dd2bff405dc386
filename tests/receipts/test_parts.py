import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.support import ROOT, cli, cli_json, read_jsonl, write_jsonl
from verifenv.receipts.parts import MAX_PART_NAMES, PartMeans

REWARD = """
from verifenv import Result

def check(answer, task):
    return Result("accepted", 1.0, parts={"length": len(answer), "polite": "please" in answer})
"""


def figures(*steps):
    means = PartMeans()
    for parts in steps:
        means.add(parts)
    return means.figures()


def test_a_part_on_any_scale_gets_students_interval():
    values = 1e9 + np.array([3.0, -4.0, 10.0, 7.5])
    found = figures(*({"length": value} for value in values))["length"]
    assert found["mean_interval"] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(), abs=1e-5
    )


def test_a_part_of_yes_and_no_gets_wilsons_interval():
    found = figures({"ok": True}, {"ok": np.False_}, {"ok": 1})["ok"]
    assert found["mean_interval"] == pytest.approx(stats.binomtest(2, 3).proportion_ci(method="wilson"))


def test_only_finite_numbers_count():
    odd = [math.nan, math.inf, None, "3", [1], 10**400]
    found = figures({"a": 5}, {}, *({"a": value, "b": value} for value in odd))
    assert found == {"a": {"mean": 5.0, "mean_interval": None, "count": 1}}
    json.dumps(figures({"a": 1.7e308}, {"a": -1.7e308}), allow_nan=False)


def test_the_number_of_names_is_bounded():
    found = figures(*({f"test {number}": 1, "all": 1} for number in range(1_000)))
    assert (len(found), found["all"]["count"]) == (MAX_PART_NAMES, 1_000)


def test_parts_reach_each_summary_and_are_not_stored_in_it():
    Path("reward.py").write_text(REWARD)
    write_jsonl("t.jsonl", [{"question": text, "response": text} for text in ("please", "no")])
    verify = ("verify", "reward.py:check", "--file", "t.jsonl", "--workers", "0")
    run = ("run", "Verifier-v0", "--tasks", "t.jsonl", "--policy", "replay")
    run += ("--visible", "reward.py:check", "--hidden", "reward.py:check")
    played = cli_json(*run)
    assert played["hidden_parts"] == played["parts"]
    for command in (verify, run, ("receipts", "show", played["receipts"])):
        parts = cli_json(*command)["parts"]
        assert (parts["length"]["mean"], parts["polite"]["mean"], parts["polite"]["count"]) == (4, 0.5, 2)
        assert "4.000 [-21.412,29.412]" in cli(*command).stdout
    assert "parts" not in read_jsonl(played["receipts"])[-1]["summary"]
    assert cli_json("receipts", "check", played["receipts"])["ok"]


def test_stored_receipts_show_their_parts():
    path = ROOT / "receipts/v1/bad.jsonl"
    lengths = [line["parts"]["length"] for line in read_jsonl(path) if line.get("terminated")]
    assert cli_json("receipts", "show", path)["parts"]["length"]["mean"] == pytest.approx(np.mean(lengths))
