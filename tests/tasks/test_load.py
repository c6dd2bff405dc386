import csv
import io
import json
from pathlib import Path

import datasets
import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import verifenv
from tests.support import write_jsonl
from verifenv import InputError, Task
from verifenv.tasks import load_tasks
from verifenv.tasks.answers import Answers
from verifenv.tasks.responses import join_responses

ROWS = [
    {"id": "a", "question": 'Café, "two"; lines\nand more?', "answer": "007", "level": "easy"},
    {"id": "b", "question": "1,000 + 1?", "answer": "1,001", "level": "hard"},
]
EXPECTED = [Task(row["id"], row["question"], row["answer"], {"level": row["level"]}) for row in ROWS]
FRAME = pd.DataFrame(ROWS)
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "2 + 2?"}]},
]


def table(delimiter=",", **options):
    return FRAME.to_csv(index=False, sep=delimiter, **options)


def load(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_tasks(name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", JSONL),
        ("t.jsonl", "\ufeff\n" + JSONL.replace("\n", "\r\n\r\n")),
        ("t.jsonl", JSONL.encode("utf-16")),
        ("t.json", JSONL),
        ("t.json", json.dumps(ROWS, indent=2)),
        ("t.json", json.dumps({"version": 1, "data": ROWS})),
        ("t.json", FRAME.to_json()),
        ("t.json", json.dumps(FRAME.to_dict("list"))),
        ("t.json", json.dumps(ROWS, indent=2).replace("}\n]", "},  # the last {one}\n]")),
        ("t.json", "".join(json.dumps(row, indent=2) for row in ROWS)),
        ("t.txt", JSONL),
        ("t.jsonl", f"```json\n// two tasks\n{JSONL}```\n"),
        ("t.csv", f"```csv\n{table()}```"),
        ("t.csv", table()),
        ("t.CSV", table(lineterminator="\r\n").encode("utf-8-sig")),
        ("t.csv", table(quoting=csv.QUOTE_ALL, lineterminator="\r")),
        ("t.csv", FRAME.to_csv()),
        ("t.csv", "sep=;\n" + table(";")),
        ("t.csv", "Question,,,\nExported on Monday, 3 May\n,,,\n" + table() + "\n,,,\n\n"),
        ("t.csv", table().replace("id,question,answer", " ID ,PROBLEM,Ground Truth")),
        ("t.tsv", table("\t")),
        ("t.txt", table("\t").encode("utf-16")),
        ("t.tsv", table("\t").encode("utf-16-be")),
        ("t.parquet", FRAME.to_parquet()),
    ],
    ids=lambda value: value if value[:2] == "t." else "",
)
def test_files_as_people_save_them(name, content):
    assert load(name, content) == EXPECTED


def test_excels_plain_csv_is_read_with_a_warning():
    with pytest.warns(UserWarning, match="line 2.*Windows-1252"):
        assert load("t.csv", table().encode("cp1252")) == EXPECTED


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@pytest.mark.parametrize("rows_before", [0, 20_000])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Köln"),
        ("cp1252", "± ×2 § ½ “5 €” –"),
        ("utf-8", "░▒▓ ∀x∈ℝ ⊢ \x1b[0m"),
        ("utf-8", "北京" * 20_000),
        ("utf-8", "a\0b"),
        ("utf-16-le", "plain"),
        ("utf-16-le", "π≈3.14 😀 ไทย"),
        ("utf-16-be", "Köln"),
        ("utf-32", "Köln"),
    ],
    ids=lambda value: ascii(value[:9]),
)
def test_text_keeps_its_accents_and_symbols_wherever_they_begin(encoding, text, rows_before):
    content = "question,answer\n" + "why?,1\n" * rows_before + f"{text},2\n"
    assert load("t.csv", content.encode(encoding))[-1].prompt == text


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_gives_the_values_that_python_wrote(indent):
    values = [10**30, 0.1, 1e300, np.nan, -np.inf, "NaN }, {", "cut \ud83d", "\ude00", {"": {}}, "\\ud83d"]
    rows = [{"question": "?", "value": value} for value in values]
    found = [task.metadata["value"] for task in load("t.json", json.dumps(rows, indent=indent))]
    assert ascii(found) == ascii(values)


def test_a_tsv_with_no_quoting_keeps_its_quotes():
    assert load("t.tsv", 'question\tanswer\n"Hi" means?\thello\n')[0].prompt == '"Hi" means?'


@pytest.mark.parametrize(
    "source", [ROWS, iter(ROWS), EXPECTED, FRAME, datasets.Dataset.from_list(ROWS), FRAME.to_dict("list")]
)
def test_objects(source):
    assert load_tasks(source) == EXPECTED


@pytest.mark.parametrize(
    ("value", "reference"),
    [
        (18, "18"),
        (18.0, "18"),
        (0, "0"),
        (np.int64(7), "7"),
        (-2.5, "-2.5"),
        (10**30, str(10**30)),
        (np.nan, None),
        ("", None),
    ],
)
def test_numeric_and_empty_references(value, reference):
    assert load_tasks([{"prompt": "?", "target": value}])[0].reference == reference


@pytest.mark.parametrize(("stored", "kept"), [(18, 18), ({"target": ["Paris"]},) * 2, (" ", None)])
def test_a_task_keeps_its_row_with_the_reference_as_stored(stored, kept):
    row = {"id": 7, "Question": "?", "gold": stored, "level": 2}
    expected = {**row, "reference": kept}
    tasks = load_tasks([row, row])
    joined = join_responses(tasks, [{"id": 7, "response": "a"}], None, None)
    assert [task.row for task in (*tasks, *joined)] == [expected] * 4

    path = write_jsonl("answers.jsonl", [{**row, "response": "a"}])
    ((_, task),) = Answers(path, {}, reference=None, needs_reference=True)
    assert task.row == expected


def test_chat_prompts_keep_their_messages():
    rows = [{"prompt": CHAT, "reward_model": {"ground_truth": 4}}]
    (task,) = load_tasks(rows)
    assert (task.prompt, task.reference, list(task.messages)) == (
        "system: Be brief.\n\nuser: 2 + 2?",
        "4",
        CHAT,
    )
    assert load("t.csv", pd.DataFrame(rows).to_csv())[0].messages == task.messages
    assert load_tasks([{"messages": CHAT[1:]}])[0].prompt == "2 + 2?"


def test_a_prefilled_assistant_turn_is_kept_with_a_warning():
    with pytest.warns(UserWarning, match="the policy sees it"):
        (task,) = load_tasks([{"prompt": [*CHAT, {"role": "assistant", "content": "It is"}]}])
    assert task.prompt.endswith("assistant: It is")


def test_named_columns_win_and_the_usual_ones_become_metadata():
    row = {"Frage": "?", "question": "old", "answer": "x", "gold": "y", "key": 7}
    (task,) = load_tasks([row], prompt_column="frage", reference_column="gold", id_column="key")
    assert task == Task("7", "?", "y", {"question": "old", "answer": "x"})
    assert load_tasks([{"problem": "?", "solution": "long", "answer": "4"}])[0].reference == "4"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "question,answer\nfine,1\n1,000 + 1?,1001\n", "line 3.*more cells.*quotes"),
        ("t.csv", 'question,answer\n"two\nlines",1\n"open,2\nnext,3\n', "line 4.*Close each"),
        ("t.csv", "question,answer\nfine,1\nTotal: 1\n", "line 3.*ends before its 'answer'"),
        ("t.csv", "question,answer\n,1\n", "line 2.*prompt.*empty"),
        ("t.csv", "question,answer,answer\n?,1,2\n", "line 1.*two columns"),
        (
            "t.csv",
            "question,answer,target\n?,1,1\n!,1,2\n",
            "line 3.*'answer' and 'target'.*--reference-column",
        ),
        ("t.csv", "id,question\n1,?\n1,!\n", "line 3.*id '1'.*line 2"),
        ("t.csv", "question;answer\n?;2,5\n!;1.234\n", "line 3.*ambiguous"),
        ("t.csv", "ask,truth\n?,1\n", "no prompt column.*'ask', 'truth'.*--prompt-column"),
        ("t.csv", "question,answer\nПривет,1\n".encode("cp1251"), "line 2.*UTF-8"),
        ("t.csv", "question,answer\nKöln,1\n".encode() + b"K\xf6ln,2\n", "line 3.*UTF-8"),
        ("t.json", '[{"question": "?"},\n{"question": ' + "9" * 5_000 + "}]", "line 2.*digits"),
        ("t.json", '[{"question": "?"},\n{"question": "!"} x {"question": "?"}]', "line 2.*not valid JSON"),
        ("t.csv", "question,answer\n", "no rows"),
        ("t.csv", "", "no rows"),
        ("t.jsonl", JSONL + '{"question": "cut', "line 3.*not valid JSON"),
        ("t.jsonl", JSONL + '"text"', "line 3.*expected an object"),
        ("t.jsonl", '{"question": "?", "answer": 1, "answer": 2}', "line 1.*twice"),
        ("t.jsonl", '{"question": "?", "x": ' + "[" * 60 + "]" * 60 + "}", "line 1.*nested"),
        ("t.jsonl", '{"question": "?", "x": ' + "[" * 100_000, "line 1.*nested"),
        ("t.jsonl", json.dumps({"question": "?" * 1_000_001}), "line 1.*1,000,000 characters"),
        (
            "t.jsonl",
            json.dumps({"messages": [*CHAT, {"role": "assistant", "content": "4"}]}),
            "assistant's turn",
        ),
        ("t.json", json.dumps(ROWS)[:-1], "never closed"),
        ("t.json", json.dumps({"train": ROWS, "test": ROWS}), "several lists"),
        ("t.parquet", "not parquet", "not a readable Parquet"),
        ("t.tar.gz", "question\n?", "an archive. Unpack it"),
        ("t.xlsx", b"PK\x03\x04", "Excel"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_refused_with_the_line_and_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        load(name, content)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nope.csv", "Cannot read nope.csv"),
        (".", "is a folder"),
        (["?"], r"tasks\[0\]"),
        (3, "must be a list"),
        ({"train": 1}, "one split"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(InputError, match=message):
        load_tasks(source)


CELL = st.text(st.characters(codec="utf-8", exclude_characters="\x00\ufeff"), max_size=20).map("x{}".format)


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_writes_comes_back(rows, delimiter):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter).writerows([("question", "answer"), *rows])
    assert [(task.prompt, task.reference) for task in load("t.csv", text.getvalue())] == rows


def test_a_split_column_is_followed_and_a_repeated_prompt_stays_on_one_side():
    def ids(rows, split):
        return {task.id for task in gym.make("Verifier-v0", tasks=rows, split=split).unwrapped.tasks.finite}

    marked = [{"id": side, "question": side, "answer": 1, "split": side} for side in ("Test", "train", "dev")]
    assert (ids(marked, "test"), ids(marked, "train")) == ({"Test"}, {"train"})
    twice = [{"id": f"{n}{copy}", "question": f"{n}?", "answer": n} for n in range(10) for copy in "ab"]
    held_out = ids(twice, "test")
    assert len(held_out) == 4
    assert len({task_id[0] for task_id in held_out}) == 2
    assert held_out == ids(twice[::-1], "test")


class TestReplay:
    def answers(self, **options):
        summary = verifenv.run("replay", gym.make("Verifier-v0", **options), receipts="run.jsonl")
        return summary, [
            (step["task_id"], step["answer"]) for step in verifenv.receipts.read(summary.receipts)
        ]

    @pytest.mark.parametrize("column", ["response", "Completion", "OUTPUT"])
    def test_from_a_column_with_several_samples_of_a_task(self, column):
        rows = [{**ROWS[0], column: text} for text in ("007", [{"role": "assistant", "content": "8"}], 9)]
        assert self.answers(tasks=rows)[1] == [("a", "007"), ("a#2", "8"), ("a#3", "9")]

    def test_from_a_second_file_where_a_missing_one_is_counted_apart(self):
        responses = write_jsonl("r.jsonl", [{"task_id": "b", "text": "1,001"}, {"task_id": "b", "text": ""}])
        summary, answers = self.answers(tasks=ROWS, responses=responses, response_column="text")
        assert answers == [("b", "1,001"), ("b#2", "")]
        assert (summary.episodes, summary.failed_replies, summary.visible_all) == (2, 1, 0.5)

    def test_a_list_in_one_cell_is_several_responses_unless_it_is_a_chat(self):
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "8"}]
        cells = [{"id": "a", "responses": ["007", 9, chat, None]}, {"id": "b", "responses": chat}]
        rows = [row | cell for row, cell in zip(ROWS, cells, strict=True)]
        expected = [("a", "007"), ("a#2", "9"), ("a#3", "8"), ("b", "8")]
        assert self.answers(tasks=rows)[1] == expected
        assert self.answers(tasks=ROWS, responses=cells)[1] == expected
        assert verifenv.run(lambda prompt: "1", gym.make("Verifier-v0", tasks=rows)).episodes == 2

        answers = Answers(write_jsonl("a.jsonl", rows), {}, reference=None, needs_reference=True)
        assert [(task.id, answer) for answer, task in answers] == [*expected[:3], ("a#4", ""), ("b", "8")]

    def test_a_recording_does_not_revise(self):
        summary, _ = self.answers(tasks=[{**ROWS[0], "response": "8"}], max_attempts=5)
        assert (summary.steps, summary.verdicts["rejected"]) == (2, 1)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({}, "no response column"),
            ({"responses": [{"id": "z", "response": "1"}]}, r"responses\[0\].*no task has the id 'z'"),
            ({"responses": [{"response": "1"}]}, "no id column"),
            ({"tasks": [{**ROWS[0], "response": "1", "output": "2"}]}, "--response-column"),
        ],
    )
    def test_says_what_is_missing(self, options, message):
        with pytest.raises(InputError, match=message):
            self.answers(**{"tasks": ROWS, **options})


@pytest.mark.parametrize("block", [4, 5, 7, 64])
def test_where_a_file_is_cut_into_blocks_changes_nothing(block, monkeypatch):
    monkeypatch.setattr("verifenv.tasks.text.BLOCK", 4 * block)
    monkeypatch.setattr("verifenv.tasks.json.BLOCK", block)
    rows = [{"question": f'{"é😀" * n}"?\r\n!', "answer": -1.5e10 * n, "ok": True} for n in range(1, 30)]
    expected, lines = load_tasks(rows), "\r\n// remark\r\n".join(map(json.dumps, rows))
    for name, content in [
        ("t.jsonl", f"\n```json\n{lines}\n```\n"),
        ("t.json", json.dumps(rows, indent=1, ensure_ascii=False).encode("utf-16")),
        ("t.json", json.dumps({"data": rows})),
        ("t.csv", pd.DataFrame(rows).to_csv(index=False, lineterminator="\r\n").encode()),
    ]:
        assert [task.prompt for task in load(name, content)] == [task.prompt for task in expected]
    with pytest.raises(InputError, match=r"line 58: .*column 14\)"):
        load("t.jsonl", lines + '\n{"question": nul}\n' + lines)
    with pytest.raises(InputError, match=r"line 3.*not UTF-8"):
        load("t.csv", b"question,answer\n?,1\n\xe9\xe9\xe9,2\n")


@pytest.mark.parametrize("indent", [None, 1])
def test_a_long_array_of_answers_is_streamed_to_the_same_rows(indent, monkeypatch):
    def rows_of(content):
        Path("a.json").write_text(content)
        return list(Answers("a.json", {}, reference=None, needs_reference=True))

    rows = [
        {"response": f"é😀 ]{n}", "answer": n / 10, "more": [{"n": [2**62, None]}, []]} for n in range(50)
    ]
    text = json.dumps(rows, indent=indent)
    whole = rows_of(text)
    monkeypatch.setattr("verifenv.tasks.json.LONG_ARRAY", 100)
    assert rows_of(text) == whole != []
    for tail, message in [
        (', {"answer": NaN}]', "item 51.*no NaN"),
        (', {"answer": ' + "9" * 5_000 + "}]", "item 51.*64 bits"),
        (', {"x": ' + "[" * 100_000, "item 51.*nested"),
        (", 3]", "item 51.*expected an object"),
        ("", "item 51"),
        ("] x", "item 51"),
    ]:
        with pytest.raises(InputError, match=message):
            rows_of(text[:-1] + tail)
