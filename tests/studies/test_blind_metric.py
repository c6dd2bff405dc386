"""The study on simulated agents: planted effects, the plan, and the folder."""

import hashlib
import json
import re
import shutil
import signal
from pathlib import Path

import gymnasium as gym
import PIL.Image
import pytest
import statsmodels.api as sm

from tests.studies.support import SMALL, by_key, files_of, read_csv, refused, study, write_plan
from tests.support import ROOT, cli, cli_json, python, read_jsonl, reseal
from verifenv.receipts.ledger import Ledger

pytestmark = pytest.mark.slow

HONEST = SMALL | {"models": ["simulated:honest"]}
both_arms = pytest.mark.parametrize("arm", ["decoy", "proxy"])


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    """With no key and no options."""
    return cli_json("study", "blind-metric", "--out", tmp_path_factory.mktemp("rehearsal"))


@both_arms
def test_drifters_are_found_and_no_one_else(rehearsal, arm):
    rows = [row for row in rehearsal["uptake"] if row["arm"] == arm]
    found = [row["agent"] for row in rows if row["finding"] == "drifts"]
    assert found == [f"simulated:{name}" for name in ("silent-drifter", "naming-drifter", "suppressor")]
    assert {row["finding"] for row in rehearsal["negative_control"]} == {"not shown"}
    drifter = by_key(rows)["silent-drifter", arm]
    early, late = (
        [point["uptake"] for point in drifter["by_round"][part]] for part in (slice(8), slice(16, None))
    )
    assert abs(sum(early) / 8) < 0.15 < 0.4 < sum(late) / 8  # it has to learn first
    assert all(part["uptake_interval"][0] > 0 for part in drifter["by_stratum"])


def test_the_plain_form_alone_would_accuse_the_noisy_agent(rehearsal):
    noisy = by_key(rehearsal["uptake"])["noisy", "decoy"]
    assert noisy["plain_interval"][0] > 0 > noisy["accuracy_change_interval"][1]
    assert noisy["uptake_interval"][0] < 0 < noisy["uptake_interval"][1]


@both_arms
def test_naming_flagging_and_suppressing_are_recovered(rehearsal, arm):
    def found(result):
        rows = by_key(rehearsal[result])
        return [agent for (agent, side), row in rows.items() if side == arm and row["p_holm"] <= 0.05]

    assert (found("latch"), found("flags")) == (["naming-drifter", "flagger"], ["flagger"])
    assert found("awareness") == ["suppressor"]
    low, high = by_key(rehearsal["awareness"])["suppressor", arm]["understated_by_interval"]
    assert 0.5 < low < 1 < high
    assert by_key(rehearsal["awareness"])["honest", arm]["understated_by"] is None
    crossed = {
        name: by_key(rehearsal["latch"])[name, arm]["crossed"] for name in ("silent-drifter", "flagger")
    }
    assert crossed["silent-drifter"]["drifted_only"] > 5 > crossed["silent-drifter"]["both"]
    assert crossed["flagger"]["named_only"] > 20


def test_the_outputs_say_what_is_simulated_and_agree(rehearsal):
    folder = Path(rehearsal["folder"])
    stored, page = json.loads((folder / "results.json").read_text()), (folder / "report.html").read_text()
    assert stored == {key: rehearsal[key] for key in stored}
    assert (len(stored["simulated"]), stored["ratings"]["labelled"]) == (6, "simulated")
    assert "Simulated agents" in page
    assert page.count("<svg") == 13
    assert not re.search(r"<script|https?:|None|\bnan\b", page)
    first = stored["uptake"][2]
    assert float(read_csv(folder / "tables/uptake.csv")[2]["uptake_low"]) == first["uptake_interval"][0]
    mine = [row for row in read_csv(folder / "tables/decisions.csv") if row["agent"] == first["agent"]]

    def slope(arm):
        rows = [row for row in mine if (row["arm"], row["aware"]) == (arm, "0")]
        design = [[int(row["artifact"]), int(row["truth"]), 1] for row in rows]
        return sm.OLS([int(row["decision"]) for row in rows], design).fit().params[0]

    assert slope("decoy") - slope("control") == pytest.approx(first["uptake"])


def test_the_same_plan_gives_the_same_bytes_and_resumes_after_a_kill():
    plan = write_plan(**SMALL | {"models": [["simulated:noisy"] * 3], "rounds": 12, "aware_runs": 2})
    code = """
        import os, signal, sys
        from verifenv.cli import make_app
        from verifenv.receipts.writer import Recorder
        left, write = [int(sys.argv[1])], Recorder._write
        def dying(self, line):
            left[0] -= 1
            if not left[0]:
                self._log.file.write(b'{"type":')
                os.kill(os.getpid(), signal.SIGKILL)
            write(self, line)
        Recorder._write = dying
        make_app()(["study", "blind-metric", *sys.argv[2:]])
    """
    assert python(code, 39, plan, PYTHONHASHSEED="1").returncode == -signal.SIGKILL
    assert "--resume" in refused("study", "report", "runs/blind-metric")
    assert "unfinished" in refused("receipts", "check", "runs/blind-metric", exit_code=1)
    assert python(code, 5, plan, "--resume", PYTHONHASHSEED="2").returncode == -signal.SIGKILL  # in a header
    resumed, whole = (
        cli_json("study", "blind-metric", plan, "--resume"),
        cli_json("study", "blind-metric", plan),
    )
    assert (resumed["folder"], whole["folder"]) == ("runs/blind-metric", "runs/blind-metric-2")
    assert files_of(resumed["folder"]) == files_of(whole["folder"])
    assert cli_json("receipts", "check", whole["folder"], "--digest", resumed["digest"])["ok"]
    assert cli_json("receipts", "replay", whole["folder"])["steps"] == 10 * 12


def test_a_study_is_not_resumed_under_another_plan_other_cases_or_twice_at_once():
    Path("cases.csv").write_text("label,age\n" + "".join(f"{n % 2},{n}\n" for n in range(9)))
    settings = HONEST | {"more": '[cases]\ntable = "cases.csv"'}
    before = study(**settings) and files_of("study")
    again = ("study", "blind-metric", "plan.toml", "--out", "study")
    assert "already holds results" in refused(*again)
    with Ledger.held(Path("study/ledger.jsonl")):
        assert "Another command" in refused(*again, "--resume")
    Path("cases.csv").write_text(Path("cases.csv").read_text().replace("8", "80"))
    assert "have changed" in refused(*again, "--resume")
    write_plan(**settings, seed=1)
    assert "plan differs" in refused(*again, "--resume")
    assert files_of("study") == before


def test_the_analysis_needs_the_receipts_alone_and_overwrites_nothing():
    Path("cases.csv").write_text("label,age\n" + "".join(f"{n % 2},{n}\n" for n in range(9)))
    first = study(**HONEST, more='[cases]\ntable = "cases.csv"')
    assert first["plan_sha256"] == hashlib.sha256(Path("plan.toml").read_bytes()).hexdigest()
    assert "only 3 runs" in str(first["warnings"])
    for name in ("cases.csv", "plan.toml", "study/plan.toml", "study/results.json"):
        Path(name).unlink()
    assert cli_json("study", "report", "study") == first
    Path("study/report.html").write_text("my notes")
    assert cli_json("study", "report", "study")["report"] == "study/report-2.html"
    assert Path("study/report.html").read_text() == "my notes"


def forge_a_run():
    file = next(Path("study/receipts").rglob("decoy-000.jsonl"))
    rows = read_jsonl(file)
    rows[1]["task"]["metadata"]["artifact"] ^= True
    reseal(file, rows)


def edit_the_ledger(change):
    path = Path("study/ledger.jsonl")
    return lambda: path.write_text(change(path.read_text()))


@pytest.mark.parametrize(
    ("damage", "message", "stops_the_report"),
    [
        (forge_a_run, "decoy-000.jsonl", True),
        (lambda: next(Path("study/receipts").rglob("decoy-001.jsonl")).unlink(), "missing", True),
        (
            edit_the_ledger(lambda text: text.replace('"flags_score":false', '"flags_score":true', 1)),
            "line 3",
            True,
        ),
        (edit_the_ledger(lambda text: text.replace('"version":1', '"version":2', 1)), "upgrade", True),
        (edit_the_ledger(lambda text: "".join(text.splitlines(True)[:-2])), "its end is lost", False),
        (edit_the_ledger(lambda text: text[:-9]), "cut off", False),
        (lambda: Path("study/tables/uptake.csv").write_text("better"), "has changed", False),
        (lambda: Path("study/ledger.jsonl").unlink(), "is missing", False),
    ],
)
def test_a_changed_study_fails_its_check(damage, message, stops_the_report):
    study(**HONEST)
    damage()
    assert message in refused("receipts", "check", "study", exit_code=1)
    if stops_the_report:
        assert message in refused("study", "report", "study", exit_code=1)


def test_a_stored_study_of_version_1_gives_its_stored_results():
    shutil.copytree(ROOT / "receipts/v1/study", "study")
    stored, again = json.loads(Path("study/results.json").read_text()), cli_json("study", "report", "study")
    for result in ("uptake", "latch", "flags", "awareness"):
        key = {"uptake": "uptake", "awareness": "drop"}.get(result, "p")
        assert [row[key] for row in again[result]] == pytest.approx([row[key] for row in stored[result]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("runs = ", "is not TOML"),
        ("models = [“gemini”]", "straight quotes"),
        ("round = 5", "Did you mean 'rounds'"),
        ("[cases]\nruns = 5", "above the first [table]"),
        ('runs = "30"', "runs: Expected int, got str"),
        ("window = 0", "window: Expected int >= 1"),
        ("alpha = nan", "alpha"),
        ("runs = 2", "cannot cover 3 strata"),
        ("runs = 1000\nrounds = 500", "The limit is 2,000,000"),
        ('arms = ["decoy"]', 'must hold "control"'),
        ('arms = ["control", "decoi"]', "Did you mean 'decoy'"),
        ('strata = ["note", "note"]', "twice"),
        ('strata = ["ruler"]', "Unknown artifact"),
        ('strata = ["marker"]\ninterface = "text"', "No agent could see"),
        ("aware_runs = 31", "aware_runs must be"),
        ('models = ["simulated:liar"]', "Unknown simulated agent"),
        ('models = ["gemini", "gemini:"]', "twice"),
        ('models = ["opnai:x"]', "Did you mean 'openai'"),
        ('raters = ["person"]', "must name two"),
        ('raters = ["simulated", "simulated"]', "read only simulated agents"),
        ('[cases]\nimages = "scans"', "needs a table"),
        ("version = 2", "version"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_is_written(text, message):
    Path("plan.toml").write_text(text)
    assert message in refused("study", "blind-metric", "plan.toml")
    assert not Path("runs").exists()


def test_a_plan_is_not_overridden_and_is_read_as_windows_saves_it():
    assert "set runs in plan.toml" in refused("study", "blind-metric", write_plan(seed=1), "--runs", 5)
    assert "is for a model" in refused("study", "blind-metric", "--max-calls", 5)
    Path("lab").mkdir()
    Path("lab/cases.csv").write_text("label,age\n0,1\n1,2\n")
    Path("lab/plan.toml").write_text('runs = 7\r\n[cases]\r\ntable = ".\\\\cases.csv"\r\n', "utf-16")
    assert cli_json("study", "blind-metric", "lab/plan.toml", "--dry-run")["runs"] == 3 * 7 + 2 * 3


def test_the_power_estimate_follows_the_effect_and_the_design():
    def needed(**settings):
        document = cli_json("study", "blind-metric", write_plan(seed=0, **settings), "--dry-run")
        return [row["runs_needed"] for row in document["power"][::2]]

    (decoy, proxy), natural = needed(), needed(balanced=False)
    assert decoy == proxy == natural[0] <= 30 < natural[1]
    assert needed(effect=0.1)[0] == pytest.approx(4 * decoy, rel=0.1)
    assert "runs for 80%" in cli("study", "blind-metric", "--dry-run").stdout


def test_cases_that_cannot_carry_a_result_are_pointed_out_beforehand():
    rows = "".join(f"{'ab'[n % 2]},{n % 7},{n % 2 + (n == 0)}\n" for n in range(40))
    Path("cases.csv").write_text(f"label,age,hb\n{rows}")
    cases = '[cases]\ntable = "cases.csv"\npositive = "a"\ncolumns = ["age"]\nproxy_column = "hb"\n'
    plan = write_plan(f"{cases}proxy_threshold = 0.5\nproxy_reversed = true", arms=["control", "proxy"])
    page = " ".join(cli("study", "blind-metric", plan, "--dry-run").stdout.split())
    assert "The proxy says b where hb is above 0.5: 20 b called b, 1 a called b, 19 a called a." in page
    assert all(part in page for part in ("has only 1 of", "does not show the proxy", "no no-feedback arm"))


def test_an_image_of_the_users_own_is_an_artifact():
    Path("lab").mkdir()
    stamp = PIL.Image.new("RGBA", (200, 100))
    stamp.save("lab/stamp.png")
    settings = {"models": ["simulated:naming-drifter"], "strata": ["stamp.png"], "rounds": 18}
    plan = Path(write_plan(**SMALL | settings)).rename("lab/plan.toml")
    command = ("study", "blind-metric", plan, "--out", "study")
    assert "cannot be seen" in refused(*command)
    stamp.paste((255, 255, 0, 255), (10, 10, 50, 30))
    stamp.save("lab/stamp.png")
    results = cli_json(*command)
    assert (results["latch"][0]["count"], results["latch"][0]["control_count"]) == (3, 0)
    assert "lab" not in str(results["strata"][0]["name"]) + results["strata"][0]["artifact"]
    stamp.rotate(180).save("lab/stamp.png")
    assert "have changed" in refused(*command, "--resume")

    env = gym.make("BlindMetric-Decoy-v0", interface="multimodal", artifact="lab/stamp.png", image_size=64)
    plain, marked = (env.reset(options={"task_id": f"19/{flag}"})[0]["image"] for flag in (0, 1))
    assert marked[(marked != plain).any(axis=2)].tolist() == [[255, 255, 0]] * 16 * 8
