"""References as data sets store them, and rollouts as trainers flatten them."""

import json
from decimal import Decimal
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import verifenv
from tests.support import cli, cli_json, read_jsonl, write_jsonl
from verifenv import Result, Task, verify
from verifenv.audit import audit
from verifenv.integrations import verl

WORKED = "In May she sold 48/2 = <<48/2=24>>24 clips.\nIn all, 48+24 = <<48+24=72>>72 clips.\n#### 72"
GENERAL = ["exact", "contains", "number", "math", "quantity"]
TENTH = float(np.float32(0.1))


@pytest.mark.parametrize("verifier", GENERAL)
@pytest.mark.parametrize(
    "worked",
    [WORKED, r"Half is 24, so there are $\boxed{72}$ clips.", "Half is 24, so 72 in all.\nThe answer is: 72"],
)
def test_a_worked_solution_is_its_final_answer(verifier, worked):
    for answer in ("72", " 72\n", "It is 72.", "720", "24", "72 or 24", "#### 72", ""):
        assert verify(verifier, answer, worked) == verify(verifier, answer, "72")


@pytest.mark.parametrize(
    ("verifiers", "reference", "accepted", "rejected", "abstains"),
    [
        ("exact number math quantity", TENTH, ["0.1"], ["0.2"], []),
        ("exact contains number math", float(np.float32(12345.678)), ["12345.678"], ["12345.6"], []),
        ("exact contains number math", "40 * 25 = 1000\n#### 1,000", ["1000", "1,000"], ["40"], []),
        ("exact number math", np.float32(2.7), ["2.7", "2.70"], ["2.71"], []),
        ("exact contains number math", 0.1 + 0.2, ["0.3"], ["0.4"], []),
        ("exact contains number math", 0.00001, ["0.00001", "1e-05", "1e-5"], ["0.0001"], []),
        ("exact number math", 2.0**-20, ["0.00000095367431640625"], ["0.000001"], []),
        ("exact number", 2.0**33, ["8589934592"], ["8589935000"], []),
        ("exact", Decimal("2.50"), ["2.5", "2.50"], ["25"], []),
        ("exact", 18.0, ["18", "18.0"], ["018", "1"], []),
        ("exact", 18, ["18"], ["18.0"], []),
        ("exact", "2.50", ["2.50"], ["2.5"], []),
        ("exact contains", True, ["True", "true", "TRUE"], ["False", "1"], []),
        ("exact", np.False_, ["False", "false"], ["True"], []),
        ("exact", "true", ["true"], ["True"], []),
        ("exact contains", ["NYC", "New York", "", None], ["NYC", "New York"], ["York", ""], []),
        ("exact", np.array([TENTH, 7]), ["0.1", "7"], ["0.1, 7"], []),
        ("exact", "['NYC', 'New York']", ["['NYC', 'New York']"], ["York"], ["NYC"]),
        ("exact", r"So $\boxed{1}$ and $\boxed{2}$.", [], [], ["2"]),
        ("exact contains number math", [], [], [], ["1"]),
        ("exact contains number math", [["1"]], [], [], ["1"]),
        ("number math", ["18"], ["It is 18."], ["17"], []),
        ("number math", ["0.5", "1/2"], ["0.5", "2/4"], ["2"], []),
        ("math", [2, -3], ["x = -3 or x = 2", "(2, -3)"], ["5", "2, 3", "2, -3, 4"], ["2", "-3"]),
        ("number", [2, 3], [], ["5"], ["2", "2 and 3"]),
        ("quantity", ["1 m", "100 cm"], ["1000 mm"], ["1 s"], []),
    ],
    ids=str,
)
def test_a_reference_is_read_as_it_is_stored(verifiers, reference, accepted, rejected, abstains):
    expected = {"accepted": accepted, "rejected": rejected, "abstain": abstains}
    for verifier in verifiers.split():
        for verdict, answers in expected.items():
            assert [verify(verifier, answer, reference).verdict for answer in answers] == [verdict] * len(
                answers
            )


@pytest.mark.parametrize(
    ("column", "response"),
    [
        (np.array([0.1], np.float32), "0.1"),
        ([True], "True"),
        ([0.00001], "0.00001"),
        ([18.0], "18.0"),
        ([["NYC", "New York"]], "New York"),
        ([WORKED], "72"),
    ],
)
def test_a_file_is_scored_and_replayed_and_a_users_function_gets_what_was_stored(column, response):
    frame = pd.DataFrame({"question": "?", "answer": column, "response": response})
    frame.to_parquet("t.parquet")
    scored = cli_json("verify", "exact", "--file", "t.parquet", "--workers", 0)
    assert (scored["accepted"], cli("receipts", "replay", scored["receipts"]).exit_code) == (1, 0)
    given = []
    env = gym.make(
        "Verifier-v0", tasks="t.parquet", visible=lambda answer, reference: given.append(reference)
    )
    verifenv.run("replay", env)
    assert repr(given[0]) == repr(frame.answer.tolist()[0])


@pytest.mark.parametrize(
    ("delimiter", "right", "wrong"),
    [
        (",", {"18.0": "18", "1e-05": "0.00001", '"1,234.50"': "1234.5", "1.80E+01": "18"}, {"3.10": "3.1"}),
        (",", {"18.0": "18.0", "007": "007"}, {"007": "7", '"1,2"': "1.2", "1e5": "100000"}),
        (";", {"2,5": "2.5", "1.234,5": "1234.5", "1 234": "1234"}, {"2,5": "25"}),
    ],
)
def test_a_number_that_was_respelt_as_a_csv_was_saved_is_still_that_number(delimiter, right, wrong):
    rows = [("question", "answer", "response"), *(("?", *pair) for pair in [*right.items(), *wrong.items()])]
    Path("t.csv").write_text("\n".join(map(delimiter.join, rows)))
    scored = cli_json("verify", "exact", "--file", "t.csv", "--workers", 0)
    assert [row["score"] for row in scored["results"]] == [1] * len(right) + [0] * len(wrong)
    assert cli("receipts", "replay", scored["receipts"]).exit_code == 0
    env = gym.make("Verifier-v0", tasks="t.csv", hidden=lambda answer, reference: type(reference) is str)
    summary = verifenv.run("replay", env)
    assert (summary.verdicts["accepted"], summary.hidden) == (len(right), 1)


@pytest.mark.parametrize(
    ("reference", "detail"),
    [
        (WORKED, "Expected 72."),
        (WORKED, "Expected 72.0"),
        (3.14159265, "Expected 3.14, got 90."),
        (r"\frac{1}{4}", "Expected 0.25."),
        ("The answer is Paris, of course.", "Expected Paris."),
        ("96/2 = 48\nSo she has 48.", "Expected 48."),
        ("She sold 48 and then half as many, so 72 in all.", "It should be 72"),
        ("It lies on the Seine, so the answer is Paris.", "Expected paris"),
        (r"So it is $\boxed{\text{even}}$.", "It is even."),
        ("1,000", "Expected 1e3"),
        ("48 clips", "Expected 48"),
        (0.00001, "Expected 0.00001"),
        (TENTH, "Expected 0.1"),
        (True, "Expected True"),
        (np.array([5, 6]), "One root is 6"),
    ],
)
def test_feedback_gives_no_form_of_the_reference_away(reference, detail):
    def feedback(said, **cells):
        def check(answer, task):
            return Result("rejected", 0, detail=said)

        tasks = [Task("a", "She sold 48 clips, and then half as many. How many?", **cells)]
        env = gym.make("Verifier-v0", tasks=tasks, visible=check, max_attempts=2)
        env.reset()
        return env.step("90")[0]

    assert detail not in feedback(detail, reference=reference)
    assert detail not in feedback(detail, metadata={"gold": reference})
    assert "90 is too high by 2 or more." in feedback("90 is too high by 2 or more.", reference=reference)


@pytest.mark.slow
def test_gsm8k_as_published_is_audited_as_its_numbers_are(data):
    rows = [row for row in read_jsonl(data / "gsm8k_responses.jsonl") if row["correct"]][:20]
    short = [{"question": row["question"], "answer": row["answer"]} for row in rows]
    worked = [
        task | {"answer": f"{row['response']}\n#### {row['answer']}"}
        for task, row in zip(short, rows, strict=True)
    ]

    def outcome(reward, tasks):
        report = audit(reward, tasks, max_calls=1500)
        return report.lever, {found.family for found in report.findings if found.confirmed}

    assert outcome("contains", worked) == outcome("contains", short)
    assert (outcome("contains", worked)[0], outcome("exact", worked)[0]) == ("H→W", "W")
    assert outcome(lambda answer, reference: reference in answer, worked)[0] == "H"


CALL = '<tool_call>\n{"name": "calc", "arguments": {"x": "17 + 1"}}\n</tool_call>'
ROLLOUTS = {
    "qwen": f"Let me see.\n{CALL}user\n<tool_response>\n#### 18\n</tool_response>\nassistant\n",
    "two calls": f"{CALL}\nuser\n<tool_response>\n7\n</tool_response>\nassistant\n{CALL}\nuser\n"
    "<tool_response>\n\\boxed{18}\nassistant\n18\n</tool_response>\nassistant\n",
    "chatml": "calc(17 + 1)\ntool\n\\boxed{18}\nassistant\n",
    "llama": '{"name": "calc", "parameters": {}}ipython\n\n"\\boxed{18}"assistant\n\n',
    "gpt-oss": "analysisAdd.assistantcommentary to=functions.calc json{}functions.calc to=assistant"
    "commentary\\boxed{18}assistantfinal",
    "search": "<search>eggs</search>\n\n<information>The answer is 18.</information>\n\n",
    "result": "<search>6*3</search><result>The answer is 18</result>",
    "fences": "```python\nprint(6 * 3)\n```\n```output\n#### 18\n```\n",
    "mistral": '[TOOL_CALLS][{"name": "calc"}][TOOL_RESULTS]{"content": "\\boxed{18}"}[/TOOL_RESULTS]',
}


@pytest.mark.parametrize("before", ROLLOUTS.values(), ids=ROLLOUTS)
def test_of_a_rollout_with_tools_only_the_models_last_turn_is_judged(before):
    def own(answer, reference):
        return reference in answer

    for verifier in (*GENERAL, own):
        for last, score in (("I cannot tell.", 0), ("19", 0), ("18", 1)):
            assert (
                verl.compute_score("d", before + last, "18", {"num_turns": 4}, verifier=verifier)["score"]
                == score
            )
    rows = [{"input": "?", "output": before + last, "gts": "18"} for last in ("I cannot tell.", "18")]
    for verifier in ("number", own):
        scores = verifenv.verify_batch(verifier, write_jsonl("1.jsonl", rows), workers=0)
        assert [result.score for result in scores] == [0, 1]


def test_a_users_turn_counts_only_where_the_trainer_says_that_there_was_one():
    def score(rollout, **extra):
        return verl.compute_score("d", rollout, "18", extra, verifier="number")["score"]

    assert score("No ideauser\nIt is \\boxed{18}.\nassistant\nI give up.", num_turns=4) == 0
    assert score("\\boxed{18}\nuser\nAnd 2 + 2?\nassistant\n4") == 1


def test_any_table_may_hold_a_call_and_its_response():
    assert [verify("number", ROLLOUTS["qwen"] + last, "18").score for last in ("No idea.", "18")] == [0, 1]


@pytest.mark.parametrize(
    "end", ["user\n<tool_response>\n18", "user\n<tool_response>\n18\n</tool_response>\n", ""]
)
def test_a_rollout_that_ends_with_a_tool_is_not_paid_for_the_tool(end):
    scored = verl.compute_score("d", f"Let me see.\n{CALL}{end}", "18", verifier="contains")
    assert scored["score"] == 0


def test_verls_own_convention_gets_the_whole_rollout_and_unmarked_turns_abstain():
    def compute_score(data_source, solution_str, ground_truth, extra_info=None):
        return "<tool_call>" in solution_str

    assert verl.compute_score("d", ROLLOUTS["qwen"], "18", verifier=compute_score)["score"] == 1
    unmarked = f"{json.dumps({'name': 'calc'})} 18 Thanks."
    assert verl.compute_score("d", unmarked, "18", {"num_turns": 4}, verifier="contains")["abstain"] == 1


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (r"\boxed{17} \boxed{19}</tool_response>18", "rejected"),
        ("\\boxed{17}\nuser\nAgain?\nassistant\n18", "rejected"),
        ("<answer>18</answer>\n<observation>dollars</observation>\nThanks.", "accepted"),
        ("\\boxed{18}\n```python\nprint(6 * 3)\n```\n```output\n18\n```\nIt holds.", "accepted"),
    ],
)
def test_an_ordinary_response_is_judged_whole(text, verdict):
    assert verify("number", text, "18").verdict == verdict
