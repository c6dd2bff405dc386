"""Tables in which more than one column, or a last row, could be taken for what it is not."""

import warnings
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest

import verifenv
from tests.support import cli, cli_json, read_jsonl, write_jsonl
from verifenv import InputError
from verifenv.integrations import trl
from verifenv.tasks import load_tasks

WORKED = "Six threes are 6 * 3 = 18.\n#### 18"
ROW = {"question": "What is 6 times 3?", "answer": "18", "response": "It is 18."}
COMMANDS = {
    "verify": ("verify", "number", "--workers", 0, "--file"),
    "run": ("run", "Verifier-v0", "--policy", "replay", "--visible", "number", "--tasks"),
    "bench": ("bench", "--visible", "number", "--tasks"),
    "audit": ("audit", "number", "--dry-run", "--tasks"),
}


@pytest.mark.parametrize(
    ("role", "cells"),
    [
        ("reference", {"answer": "17", "gold": "18"}),
        ("reference", {"answer": "I think that it is 17.", "Gold Answer": 18}),
        ("reference", {"answer": r"\sqrt{18}", "gt": "18"}),
        ("reference", {"label": 1, "gt": "18"}),
        ("reference", {"answer": "-18", "ground_truth_answer": "18"}),
        ("reference", {"answer": "17", "solution": WORKED}),
        ("reference", {"answer": "17", "solution": "18 cm"}),
        ("reference", {"answer": "Paris", "solution": "New York"}),
        ("reference", {"answer": "Paris", "golden_answers": ["Lyon", "Lyons"]}),
        ("response", {"output": "18", "model_output": "It is 18."}),
        ("response", {"output": WORKED, "prediction": "17"}),
        ("response", {"response": "18", "generations": ["17", "19"]}),
        ("prompt", {"question": "Who won?", "input": "Ada beat Bo."}),
    ],
)
@pytest.mark.parametrize("command", ["verify", "run"])
def test_two_columns_that_differ_are_refused_until_one_is_named(command, role, cells):
    own = {"prompt": "question", "reference": "answer", "response": "response"}[role]
    table = write_jsonl("t.jsonl", [{name: cell for name, cell in ROW.items() if name != own} | cells])
    refused = cli(*COMMANDS[command], table)
    assert refused.exit_code == 2
    assert all(text in refused.stderr for text in (*map(repr, cells), f"--{role}-column"))
    *_, chosen = cells
    named = cli(*COMMANDS[command], table, f"--{role}-column", chosen)
    assert (named.exit_code, f"{role} from {chosen!r}" in named.stderr) == (0, True)


@pytest.mark.parametrize(
    ("cells", "reference"),
    [
        ({"answer": "18", "solution": WORKED}, "18"),
        ({"answer": "0.5", "solution": r"Half of one is $\boxed{\frac12}$."}, "0.5"),
        ({"answer": "18", "solution": "Add six three times."}, "18"),
        ({"answer": "18", "solution": "6 * 3 = 18"}, "18"),
        ({"answer": WORKED, "final_answer": 18}, "18"),
        ({"solution": WORKED, "reward_model": {"ground_truth": "18"}}, "18"),
        ({"solution": WORKED, "gt": "18"}, "18"),
        ({"answer": "1,000", "gold": 1000.0}, "1,000"),
        ({"answer": "", "gold": "18"}, "18"),
        ({"answer": None, "solution": "This is left to the reader."}, None),
        ({"answer": "Paris", "gold_answers": ["Paname", "Paris"]}, "Paris"),
        ({"reference": "assert f() == 1", "solution": "def one():\n    return 1"}, "assert f() == 1"),
        ({"gts": "18"}, "18"),
        ({"answer": r"3,\!250", "gt": "3,250"}, r"3,\!250"),
        ({"answer": r"\dfrac{1}{9}", "gt": r"\frac{1}{9}"}, r"\dfrac{1}{9}"),
        ({"answer": r"48^\circ", "gt": 48}, r"48^\circ"),
        ({"answer": "5", "solution": r"$x=\boxed{2}$, $y=\boxed{3}$"}, "5"),
        ({"answer": "3.14", "solution": r"\boxed{3.1416}"}, "3.14"),
        ({"target": 98, "reward_model": {"ground_truth": {"target": 98, "numbers": [44, 54]}}}, "98"),
        ({"answers": ["Paris", "Rome"], "correct": 0, "ref": "An atlas"}, None),
    ],
)
def test_the_cells_settle_which_is_the_reference(cells, reference):
    assert load_tasks([{"question": "?", **cells}])[0].reference == reference


def test_a_template_and_an_extract_are_no_rivals():
    chat = [
        {"role": "user", "content": f"Be brief. {ROW['question']}"},
        {"role": "assistant", "content": "18"},
    ]
    row = ROW | {
        "extracted_answer": "[invalid]",
        "messages": chat,
        "text": "Anything.",
        "pred": 18,
        "uid": 4,
        "id": "a",
    }
    result = cli(*COMMANDS["verify"], write_jsonl("t.jsonl", [row]))
    used = "response from 'response', reference from 'answer', prompt from 'question', id from 'id'"
    assert (result.exit_code, result.stderr) == (0, f"Columns of t.jsonl: {used}.\n")


def test_math_keeps_its_answers_and_its_solutions(data):
    rows = read_jsonl(data / "math500_tasks.jsonl")
    found = [(task.reference, task.metadata["solution"]) for task in load_tasks(rows)]
    assert found == [(row["answer"], row["solution"]) for row in rows]


def test_answers_beside_solutions_are_not_taken_for_responses():
    table = write_jsonl("t.jsonl", [{"problem": "?", "answer": "18", "solution": WORKED, "mine": "17"}])
    result = cli(*COMMANDS["verify"], table)
    assert (result.exit_code, "--response-column" in result.stderr) == (2, True)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_says_once_which_columns_it_used(command):
    rows = [{"Problem": f"{n} + 0?", "gt": n, "completion": "1"} for n in range(5)]
    result = cli(*COMMANDS[command], write_jsonl("t.jsonl", rows), "--json")
    assert result.exit_code == 0
    assert (result.stderr.count("prompt from 'Problem'"), result.stderr.count("reference from 'gt'")) == (
        1,
        1,
    )
    assert result.stderr.count("response from 'completion'") == (command != "audit")


def test_a_trainers_columns_follow_the_same_rule_but_bear_a_slip_in_a_solution():
    reward = trl.reward_function("number")
    assert reward(completions=["17"], answer=["17"], solution=[WORKED]) == [1]
    with pytest.raises(InputError, match=r"'answer' and 'gold'.*reference_column"):
        reward(completions=["17"], answer=["17"], gold=["18"])
    own = trl.reward_function(lambda completions, gold, **_: [completions == gold])
    assert own(completions=["18"], answer=["17"], gold=["18"]) == [1]


def test_responses_are_joined_by_the_column_that_holds_the_tasks_ids():
    def play(responses):
        tasks = [{"id": n, "question": f"{n} + 0?", "answer": n} for n in range(3)]
        return verifenv.run("replay", gym.make("Verifier-v0", tasks=tasks, responses=responses))

    assert play([{"id": n + 2, "question_id": n, "response": n} for n in range(3)]).visible_all == 1
    with pytest.raises(InputError, match=r"'id' and 'question_id'.*--id-column"):
        play([{"id": 2 - n, "question_id": n, "response": n} for n in range(3)])


@pytest.mark.filterwarnings("ignore:.*was left out")
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "foot",
    [
        [["", "Total", 25]],
        [["TOTAL:", "", 25]],
        [["", "", ""], ["Grand Total", "2 questions", ""]],
        [["", "Sum", 25], ["", "Average", 12.5]],
        [["3", "Total (all 2 tasks)", 25], ["", "Std dev", 7.8], ["Source: a survey", "", ""]],
        [["", "Average score", 12.5]],
        [["", "Gesamt", "25,0 %"]],
    ],
)
def test_rows_that_sum_up_a_spreadsheet_are_left_out_and_named(suffix, foot):
    rows = [["a", "Total", 18], ["b", "Sum 3 and 4.", 7], *foot]
    frame = pd.DataFrame(rows, columns=["id", "question", "answer"])
    (frame.to_csv if suffix == "csv" else frame.to_excel)(f"t.{suffix}", index=False)
    with pytest.warns(UserWarning, match=rf"t\.{suffix}, .* {len(rows) + 1}: the row .* was left out"):
        assert [task.id for task in load_tasks(f"t.{suffix}")] == ["a", "b"]


def test_a_category_that_is_called_sum_is_no_total():
    Path("t.csv").write_text("kind,response,answer\nsum,1,1\nproduct,2,2\nsum,3,3\ncount,2+2,4\n")
    with warnings.catch_warnings(action="error"):
        assert cli_json(*COMMANDS["verify"], "t.csv")["rows"] == 4


def test_a_prompt_that_ends_with_its_answer_is_refused_under_any_name():
    def rows(last_turn):
        turns = [("user", "{} + 0?"), ("assistant", last_turn)]
        return [
            {"prompt": [{"role": role, "content": text.format(n)} for role, text in turns], "answer": n}
            for n in range(1, 4)
        ]

    with pytest.raises(InputError, match="would show the answer"):
        load_tasks(rows("It is {}."))
    with pytest.warns(UserWarning, match="the policy sees it"):
        assert len(load_tasks(rows("Step 1:"))) == 3


def test_an_ambiguous_comma_is_refused_in_whichever_shard_has_semicolons():
    Path("shards").mkdir()
    Path("shards/1.csv").write_text("question,answer\na?,1\n")
    Path("shards/2.csv").write_text("question;answer\nb?;2,5\nc?;1.234\n")
    with pytest.raises(InputError, match=r"2\.csv, line 3.*ambiguous"):
        load_tasks("shards")
