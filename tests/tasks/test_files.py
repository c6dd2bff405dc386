import datetime
import gzip
import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from xopen import xopen

import verifenv
from tests.support import cli_json, write_jsonl
from verifenv import InputError
from verifenv.tasks import load_tasks
from verifenv.tasks.answers import Answers

ROWS = [{"id": f"t{n}", "question": f"Köln {n}?", "answer": str(n), "response": "1"} for n in range(12)]
FRAME = pd.DataFrame(ROWS)
EXPECTED = load_tasks(ROWS)
COMPRESSIONS = ["gz", "zst", "xz", "bz2"]


def compress(name, text, encoding="utf-8"):
    with xopen(name, "wb", threads=0) as file:
        file.write(text.encode(encoding))
    return Path(name)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def folder(*names):
    Path("data").mkdir()
    for name in names:
        write_jsonl(f"data/{name}", ROWS[:1])
    return "data"


@pytest.mark.parametrize("ending", COMPRESSIONS)
def test_compressed_files(ending):
    assert load_tasks(compress(f"t.csv.{ending}", FRAME.to_csv(index=False), "utf-16")) == EXPECTED
    assert load_tasks(compress(f"t.json.{ending}", json.dumps(ROWS)).rename("no-ending")) == EXPECTED


@pytest.mark.parametrize("ending", COMPRESSIONS)
@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda data: data[:12] + bytes(30) + data[42:]])
def test_a_damaged_archive_is_refused(ending, damage):
    path = compress(f"t.jsonl.{ending}", FRAME.to_json(orient="records", lines=True))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{path} is damaged or cut off"):
        load_tasks(path)


def test_the_limit_on_size_holds_after_decompression(monkeypatch):
    monkeypatch.setattr("verifenv.tasks.tables.MAX_FILE", 10_000)
    with pytest.raises(InputError, match=r"is over .* GiB"):
        load_tasks(compress("t.csv.gz", "question\n" + "why?\n" * 10_000))


def test_a_workbook_gives_its_one_table_with_the_types_that_were_typed():
    table = [
        ["My quiz"],
        [],
        [None, "Question", "Answer", "day"],
        [None, "2 + 2?", 4, datetime.date(2024, 2, 1)],
    ]
    table += [[], [None, "Bond?", "007"], [None, "Half?", 0.5]]
    tasks = load_tasks(workbook(notes=[["Read me"]], hidden=[["question"], ["old"]], quiz=table))
    assert repr([task.row["reference"] for task in tasks]) == "[4, '007', 0.5]"
    assert tasks[0].metadata == {"day": "2024-02-01"}


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"a": [["question"], ["?"]], "b": [["question"], ["!"]]}, r"several sheets \('a', 'b'\)"),
        ({"a": [[], ["question", "answer"], ["?", 1], [None, 2]]}, "row 4: the prompt"),
        ({"a": [["question", "question"]]}, "row 1: two columns"),
        ({}, "no rows"),
    ],
)
def test_a_bad_workbook_is_refused(sheets, message):
    with pytest.raises(InputError, match=message):
        load_tasks(workbook(**sheets))


def test_shards_are_read_in_natural_order_without_what_is_no_data():
    folder("_SUCCESS", ".part-1.jsonl.crc", "README.md", "dataset_info.json")
    for number, row in enumerate(ROWS[:-2]):
        write_jsonl(f"data/part-{number}.jsonl", [row])
    compress("data/part-10.csv.gz", FRAME[10:11].to_csv(index=False))
    FRAME[11:].to_parquet("data/part-11.parquet", index=False)
    assert load_tasks("data") == EXPECTED
    assert [row["id"] for row in cli_json("verify", "exact", "--file", "data")["results"]] == list(FRAME.id)


def test_what_a_folder_leaves_out_is_named():
    with pytest.warns(UserWarning, match=r"not 2\.jsonl\.tmp"):
        assert len(load_tasks(folder("1.jsonl", "2.jsonl.tmp"))) == 1


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["README.md", "rows.arrow"], "no JSONL.*It has rows.arrow"),
        (["rows.jsonl", "rows.jsonl.gz"], "perhaps the same rows"),
        (["train-0.jsonl", "test-0.jsonl"], r"several splits \(test, train\)"),
        (["rows.jsonl", "scores.csv"], "several formats"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(names, message):
    with pytest.raises(InputError, match=message):
        load_tasks(folder(*names))


def test_a_shard_with_no_responses_is_not_scored_as_empty_ones():
    write_jsonl(folder("1.jsonl") + "/2.jsonl", [{"answer": "1", "reply": "1"}])
    with pytest.raises(InputError, match=r"2\.jsonl has no column 'response'"):
        list(verifenv.verify_batch("exact", "data", workers=0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "count"),
    [
        ("verify exact --file -", lambda document: document["rows"]),
        ("run Verifier-v0 --tasks - --responses - --policy replay", lambda document: document["episodes"]),
        ("bench Verifier-v0 --tasks -", lambda document: document["runs"][-1]["episodes"]),
    ],
)
def test_standard_input_can_be_read_more_than_once(command, count):
    data = gzip.compress(FRAME.to_csv(index=False).encode())
    arguments = [sys.executable, "-m", "verifenv", *command.split(), "--json"]
    done = subprocess.run(arguments, input=data, capture_output=True, timeout=120, check=True)
    assert count(json.loads(done.stdout)) == len(ROWS)


def test_a_list_of_responses_in_a_csv_cell_is_several_only_under_a_plural_name():
    for column, expected in (("responses", ["18", "19"]), ("response", ["['18', '19']"])):
        Path("a.csv").write_text(f"answer,{column}\n18,\"['18', '19']\"\n")
        assert [text for text, _ in Answers("a.csv", {}, reference=None, needs_reference=True)] == expected
