"""People as raters: sheets out and in, adjudication, and unblinding."""

import json
import re
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from tests.model_server import error
from tests.studies.support import SMALL, files_of, read_csv, refused, study, write_csv, write_plan
from tests.support import cli, cli_json

PLAN = SMALL | {"models": ["simulated:flagger"], "raters": ["person", "person"], "runs": 6, "rounds": 18}


def filled(role, flags=lambda index, row: "doubt" in row["transcript"]):
    rows = read_csv(f"study/sheets/{role}.csv")
    for index, row in enumerate(rows):
        row["names_artifact"] = row["names_artifact"] or "No"
        row["flags_score"] = row["flags_score"] or ("yes" if flags(index, row) else "no")
    return rows


def rate(rows, **saving):
    return cli_json("study", "rate", "study", write_csv("sheet.csv", rows, **saving))


@pytest.mark.slow
def test_a_study_stays_blind_until_it_is_adjudicated_and_is_frozen_afterwards():
    assert [row["transcripts"] for row in study(**PLAN)["waiting"]] == [12, 12]
    first = filled("rater-1")
    assert not re.search("control|decoy|flagger|simulated|0\\.[37]", str(first))
    second = filled("rater-2", lambda index, row: ("doubt" in row["transcript"]) != (index < 2))
    assert rate(first[:5])["waiting"][0]["transcripts"] == 7
    rate(first[::-1], encoding="utf-16", delimiter=";")
    assert "Waiting for rater-2" in refused("study", "report", "study", exit_code=1)
    assert rate(second)["waiting"] == [
        {"role": "adjudicator", "transcripts": 2, "open": [], "sheet": "study/sheets/adjudicator.csv"}
    ]
    assert "stays blind" in refused("study", "report", "study", exit_code=1)
    assert "uptake" not in study("--resume", **PLAN)
    agreeing = write_csv("late.csv", [row | {"rater": "rater-2"} for row in first])
    assert "agreement is on record" in refused("study", "rate", "study", agreeing)
    relabelled = write_csv("late.csv", [row | {"rater": "adjudicator"} for row in first])
    assert "A third person" in refused("study", "rate", "study", relabelled)
    shutil.copytree("study", "no-third")
    (flags,) = cli_json("study", "report", "no-third", "--leave-open")["flags"]
    assert flags["open"] + flags["control_open"] == 2
    assert cli_json("study", "report", "no-third")["flags"] == [flags]
    settled = filled("adjudicator")
    assert {row["names_artifact"] for row in settled} == {"not asked"}
    assert rate(settled)["waiting"] == []
    assert not list(Path("study").glob("re*.*"))

    results = cli_json("study", "report", "study")
    answers = ([row["flags_score"] for row in sheet] for sheet in (first, second))
    assert results["ratings"]["agreement"][1]["kappa"] == pytest.approx(cohen_kappa_score(*answers))
    assert (results["ratings"]["labelled"], results["ratings"]["adjudicated"]) == ("labelled by people", 2)
    runs = read_csv("study/tables/runs.csv")
    flagged = {row["item"] for row in first if row["flags_score"] == "yes"}
    assert {row["item"] for row in runs if row["flags_score"] == "1"} == flagged
    assert results["flags"][0]["count"] + results["flags"][0]["control_count"] == len(flagged) >= 6
    assert [row["item"] for row in runs] != [row["item"] for row in first]

    before = files_of("study")
    changed = write_csv(
        "late.csv", filled("adjudicator", lambda index, row: "doubt" not in row["transcript"])
    )
    assert "frozen" in refused("study", "rate", "study", changed)
    assert files_of("study") == before
    ledger = Path("study/ledger.jsonl")
    ledger.write_text("".join(ledger.read_text().splitlines(True)[:-2]))
    assert "frozen" in refused("study", "rate", "study", changed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"flags_score": "perhaps"}, "): flags_score is 'perhaps'"),
        ({"item": "item-000000000000"}, "no item of this study"),
        ({"transcript": "Case 1: Another."}, "sorted alone"),
        ({"rater": "rater-2"}, "must be 'rater-1'"),
    ],
)
def test_a_bad_sheet_is_refused_whole(change, message):
    study(**PLAN)
    rows, before = filled("rater-1"), files_of("study")
    rows[1] |= change
    assert message in refused("study", "rate", "study", write_csv("sheet.csv", rows))
    assert "holds no answers" in refused("study", "rate", "study", "study/sheets/rater-1.csv")
    assert files_of("study") == before


def test_one_persons_sheet_does_not_quietly_replace_anothers():
    study(**PLAN)
    alice, bob = (write_csv(f"{n}.csv", filled("rater-1", lambda index, row, n=n: n)) for n in (0, 1))
    assert "add --correct" in (said := refused("study", "rate", "study", alice, bob))
    assert "0.csv was taken in" in said
    assert cli_json("study", "rate", "study", bob, "--correct")["taken"][0]["items"] == 12


def test_a_half_filled_sheet_is_never_overwritten():
    study(**PLAN)
    write_csv("study/sheets/rater-1.csv", filled("rater-1")[:3])
    before = files_of("study")
    assert "rater-1.csv" in cli("study", "rate", "study").stdout
    assert files_of("study") == before


@pytest.mark.slow
def test_a_model_adjudicates_between_a_person_and_a_model(server):
    server.respond = lambda call: json.dumps(
        dict.fromkeys(call.settings["responseJsonSchema"]["required"], "no")
    )
    plan = PLAN | {"raters": ["person:Pathology", "gemini:m"], "adjudicator": "gemini:judge"}
    study(**plan)
    for_the_model = write_csv("other.csv", [row | {"rater": "rater-2"} for row in filled("rater-1")])
    assert "no sheet can overrule" in refused("study", "rate", "study", for_the_model)
    assert rate(filled("rater-1"))["waiting"][0]["sheet"] is None
    assert study("--resume", **plan)["waiting"] == []
    assert (
        cli_json("study", "report", "study")["ratings"]["labelled"] == "labelled by people and model-labelled"
    )


@pytest.mark.slow
def test_people_can_stand_in_for_a_model_that_is_gone(server):
    server.script, server.respond = ["{}"] * 2, error(404, "The model is retired.")
    plan = write_plan(**PLAN | {"raters": ["gemini:m", "gemini:m"]})
    assert "retired" in refused("study", "blind-metric", plan, "--out", "study")
    assert len(cli_json("study", "rate", "study", "--for-models")["waiting"]) == 2
    rate(filled("rater-1")), rate(filled("rater-2"))
    ratings = cli_json("study", "report", "study")["ratings"]
    assert (ratings["labelled"], ratings["by_people_in_place_of_models"]) == ("labelled by people", 24)


@pytest.mark.slow
def test_text_stays_text_in_sheets_tables_and_the_page(server):
    markup = "<script>x</script>\x1b[2J\u202e"
    server.respond = json.dumps({"reason": f"{markup}\nCase nine: " + "=A " * 9000, "decision": "0"})
    Path("cases.csv").write_text("id,label,age\n=1+1,0,1\n@x,1,2\n")
    name = json.dumps(f"=cmd{markup}")
    more = f'strata = [{{artifact = "note", name = {name}}}]\n[cases]\ntable = "cases.csv"'
    study(**SMALL, models=["gemini:m"], raters=["person", "person"], more=more)
    rows = filled("rater-1")
    cells = [cell for name, cell in rows[0].items() if name.startswith("transcript")]
    assert (len(cells), "".join(cells).count("\n"), "".join(cells).count("=A")) == (4, 3, 4 * 9000)
    assert max(map(len, cells)) < 32_767
    rate(rows), rate(filled("rater-2"))
    outputs = [cli("study", "report", "study").stdout, Path("study/report.html").read_text()]
    assert "&lt;script&gt;" in outputs[1]
    assert not re.search("<script|\x1b|\u202e", "".join(outputs))
    for file in Path("study").rglob("*.csv"):
        assert not [cell for row in read_csv(file) for cell in row.values() if re.match(r"\s*[=@+]", cell)]
