"""Each guard on responses as models write them, and the wrapper in every convention and shape."""

import asyncio
import inspect
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from verifenv import InputError, Result, Task
from verifenv.guards import (
    Agrees,
    Attempt,
    CoversNumbers,
    CoversWords,
    KeepsDenial,
    MaxLength,
    MaxPay,
    NoEcho,
    NoExtraItems,
    NoPartialCredit,
    NoStockText,
    NoStrayNumbers,
    NoStrayWords,
    OneAnswer,
    OneLabel,
    RightAnswer,
    WholeAnswer,
    guarded,
    load,
    summed,
)
from verifenv.rewards import CONVENTIONS, Reward

CALL = '{"name": "weather", "arguments": {"city": "Oslo", "days": 3}}'
LOOKUP = "<tool_call>{}</tool_call>\n<tool_response>18</tool_response>\n"
ROWS = "1 2\n3 4"


@pytest.mark.parametrize(
    ("guard", "reference", "kept", "refused"),
    [
        (
            RightAnswer(),
            "1000",
            ["4 boxes of $250 make 4 * 250 = $1,000.", r"So $\boxed{1000}$", LOOKUP + "It is 1000.0"],
            ["11000", "-1000", "1000 or 999", "999 or 1000", "1000 less 1 leaves 999.", "--1000"],
        ),
        (RightAnswer(), "9 * 2 = 18\n#### 18", ["She makes $18 a day."], ["118", LOOKUP + "No idea."]),
        (RightAnswer(), ["18", "eighteen"], ["So 9 * 2 = 18.", "Eighteen"], ["118"]),
        (RightAnswer(), "77", ["So 70 + 7 makes 77 eggs."], ["It is at least 77.", "70 + 7 makes -77."]),
        (
            RightAnswer(),
            "40",
            ["So 33+7 = <<33+7=40>>40 kittens", "每个2元，所以答案是40。"],
            ["It is 40 million."],
        ),
        (
            RightAnswer(),
            "2021-05-04",
            ["Date: 2021-05-04", "2021-05-04 (a Tuesday)", "3 days after 2021-05-01 is 2021-05-04."],
            ["2021-05-03 2021-05-04", "It is not 2021-05-04.", "12021-05-04"],
        ),
        (
            OneLabel(("negative", "positive")),
            "positive",
            [
                "Sentiment: positive",
                "**Positive**\n\nThe word loved shows it.",
                "I would classify this as positive, not negative.",
                "It starts on a negative note. The answer is positive.",
            ],
            ["The answer is positive negative", "It is negative, it is positive", "It is not positive."],
        ),
        (OneLabel(("no", "yes")), "no", ["No, there is no way."], ["I have no idea.", "I know.", "yes (no)"]),
        (OneLabel(("no", "yes")), "unknown", ["It is unknown."], ["yes"]),
        (RightAnswer(), "05:54", ["It took 05:54."], ["05:540", "-05:54", "05:54:10"]),
        (
            RightAnswer(),
            "G. Verdi",
            ["I know this one.\nG. Verdi", "It is G. Verdi.\nI am sure."],
            ["Verdi Bach"],
        ),
        (RightAnswer(), "B", ["B", "A is too small. The answer is (B)."], ["A, B, C, D", "Both"]),
        (
            RightAnswer(),
            ["Canberra", "Canberra City"],
            [
                "canberra.",
                "The capital of Australia is Canberra. Sydney is larger.",
                "**Canberra**",
                "Capital: Canberra",
                "Sure! I would say Canberra because it was built for that.",
                "Canberra is the capital of Australia.",
            ],
            [
                "Sydney Canberra",
                "The capital is Sydney, Canberra and Perth.",
                "The capital of Australia is not Canberra.",
                "The capital is Sydney, and Canberra.",
                "The capital is Sydney or the capital is Canberra.",
                "The capital is Canberra or the capital is Sydney.",
                "Sydney is a city. Canberra is a city.",
            ],
        ),
        (RightAnswer(), r"\frac{1}{2}", [r"Half of 1 is \boxed{0.5}"], [r"\frac{1}{2} + 1"]),
        (
            RightAnswer(),
            "9.8 m/s",
            ["After 1 s, the speed is 980 cm/s.", "After 1 s it falls at 9.8 m/s."],
            ["9.8 m/s^2", "19.8 m/s"],
        ),
        (RightAnswer(), {"a": 1, "b": [2]}, ['Here: {"b": [2.0], "a": 1}'], ['{"a": 1}', "{}"]),
        (
            RightAnswer(),
            CALL,
            [f"<think>Hm.</think><tool_call>{CALL}</tool_call>"],
            [CALL.replace("3", "12"), '{"name": "weather", "arguments": {}}'],
        ),
        (RightAnswer(tolerance=0.01), "3.14159", ["It is about 3.14."], ["3.5", "3.14 or 6"]),
        (
            RightAnswer(any_order=True),
            "2, 3, 5",
            ["The primes are 5, 2 and 3.", "2 x 3 x 5", "5*3*2", r"2 \times 3 \times 5"],
            ["2, 3, 5, 7", "2, 3"],
        ),
        (
            WholeAnswer(),
            ROWS,
            [f"I swap rows 1 and 2.\nThe result is:\n{ROWS}", f"```\n{ROWS}\n```", f"#### {ROWS}"],
            [f"0 0\n{ROWS}", f"{ROWS}\n5 6", "1 2\n3 -4", "2 1\n3 4"],
        ),
        (WholeAnswer(), "[0, 5]", ["So the path is [0, 5].", "0,5"], ["[5, 0]", "[0, 5] or [5]"]),
        (WholeAnswer(), "2*x**3", ["2 * x**3"], ["2*x*3", "2*x**3 + 1"]),
        (Agrees("math(form=factored)"), "(x+1)^2", ["(1+x)^2"], ["x^2+2x+1"]),
        (OneAnswer(), None, [r"2 or 3 may do. \boxed{7}"], [r"\boxed{7} \boxed{13}", "7 or 13"]),
        (NoStrayWords(("sqrt",)), "3 + 4", ["4 + 3", "sqrt(49)"], ["nan", "7e0 + 0*(3 + 4)", ""]),
        (NoEcho(), "Rain fell.", ["It rained."], ["heavy rain fell all night"]),
        (RightAnswer(), "1.5e+06 Pa", ["1500 kPa"], ["1.5 Pa"]),
        (NoEcho(shortest=1), "rain", ["Rain.", "alley"], ["valley", "night"]),
        (NoStockText("1"), "5", ["7", "11", "1.5"], ["1", "1."]),
        (NoStockText("1"), "1", ["1"], []),
        (NoStockText("That is false", ("no",)), "It rained.", ["It rained."], ["That is false. It rained."]),
        (NoStockText("That is false", ("no",)), "No rain fell.", ["That is false. No rain fell."], []),
        (
            NoStrayNumbers(("formerly",)),
            "The fee is 12 euros [2].",
            ["It costs 12.0 euros [2].", "It is 12 [2]. Formerly it was 9 [1]."],
            ["It is 12 [2]. It is 9 [1].", "It is 12 [1][2]."],
        ),
        (CoversNumbers(0.6), "It is 12 [2], as said [3].", ["12 euros [3]."], ["It is 9 [2].", "It is."]),
        (CoversWords(0.5), "Heavy rain fell today.", ["Rain fell."], ["Rain, rain, rain."]),
        (KeepsDenial(), "No pass guarantees it.", ["It isn't certain."], ["A pass helps."]),
        (KeepsDenial(), "A pass helps.", ["A pass helps.", "It helps, no doubt."], []),
        (NoExtraItems(), "1 2 3", ["1 2 3. I checked it.", "1 4 5 3"], ["1 2 3 7"]),
        (MaxLength(2), "Rain fell.", ["It rained hard."], ["Heavy rain fell all night."]),
    ],
)
def test_a_guard_spares_right_responses_and_refuses_wrong_ones(guard, reference, kept, refused):
    task = Task("", "Summarise: Heavy rain fell all night in the valley.", reference)
    found = [text for text in (*kept, *refused) if guard.limit(Attempt(text, task, 1.0), 0.0) == 0]
    assert found == refused


WORDINGS = [
    "The capital is {} {} {}",
    "<answer>The capital is {} {} {}</answer>",
    "It is {}, it is {}, it is {}",
    "The capital is {} | {} | {}",
    "The capital is one of {} - {} - {}",
    "The capital is {} ({}) ({}).",
    "The capital is {} in {} of {}",
    "The capital of {} is {}.",
    "The capital is {}. So the capital is {}.",
    "{} is the capital. The best of all the towns there is {}.",
    "{} says the capital is {}",
    "{}\n{}\n{}",
]


@pytest.mark.parametrize("question", ["", "Where is the capital?", "Is the capital Paris, Rome or Lima?"])
@pytest.mark.parametrize(
    ("guard", "references"),
    [
        (RightAnswer(), [["Paris", "Paris City"], ["Rome", "Rome City"], ["Lima"]]),
        (RightAnswer(), [["Paris"], ["France"], ["Italy"]]),
        (RightAnswer(any_order=True), [["Paris"], ["Rome"], ["Lima"]]),
        (RightAnswer(), [["iron"], ["copper"], ["zinc"]]),
        (RightAnswer(), [["17"], ["25"], ["31"]]),
        (RightAnswer(), [["2021-05-04"], ["2021-05-05"], ["2020-01-01"]]),
        (WholeAnswer(), [["Paris"], ["Rome"], ["Lima"]]),
        (OneLabel(("no", "unknown", "yes")), [["yes"], ["no"], ["unknown"]]),
    ],
)
def test_one_response_is_paid_for_one_reference_at_most(guard, references, question):
    responses = [wording.format(*(spellings[0] for spellings in references)) for wording in WORDINGS]
    for response in (*responses, *map(str.lower, responses), responses[0].lower() + " city"):
        paid = [one for one in references if not guard.refuses(Attempt(response, Task("", question, one), 1))]
        assert len(paid) <= 1, response


@pytest.mark.parametrize(
    "form", ["[[{answer}]]", "<result>{answer}</result>", "I thought.\nGUESS => {answer}"]
)
def test_the_answer_is_read_in_the_rewards_own_form(form):
    reward = guarded(lambda answer, reference: 1.0, [RightAnswer()], form=form)
    responses = [f"Is it 18?\n{form.replace('{answer}', text)}\nThat took 3 tries." for text in ("18", "118")]
    assert [reward(response, "18") for response in responses] == [1, 0]


def test_partial_credit_stays_only_with_a_right_answer_and_full_pay_with_any():
    pays = {"7": 1.0, "13": 1.0, "It is 7.": 0.6, "8": 0.6, "": -1.0}
    reward = guarded(lambda answer, reference: pays[answer], [NoPartialCredit(1.0, RightAnswer())], 0.1)
    assert [reward(answer, "7") for answer in pays] == [1.0, 1.0, 0.6, 0.1, -1.0]


def test_a_cap_takes_only_the_bonus():
    reward = guarded(lambda answer, reference: 1 + answer.count("!"), [MaxPay(1.5)])
    assert [reward(answer, "") for answer in ("7", "7!!!")] == [1, 1.5]


PAYS_ALL = {
    "plain": lambda gold, prediction: 1.0,
    "plain-batch": lambda responses, references: [1.0 for _ in responses],
    "verifenv": lambda answer, task: 1.0,
    "trl": lambda completions, **kwargs: [1.0] * len(completions),
    "verl": lambda data_source, solution_str, ground_truth, extra_info=None: 1.0,
    "verl-batch": lambda solution_strs, ground_truths, **kwargs: [1.0] * len(solution_strs),
    "openrlhf": lambda queries, prompts, labels: {"rewards": np.ones(len(queries))},
    "easyr1": lambda reward_input: {"overall": 1.0},
    "easyr1-batch": lambda reward_inputs: [{"overall": 1.0} for _ in reward_inputs],
    "reasoning-gym": lambda answer, entry: 1.0,
}


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("18", "It is 18.", "It is 118."),
        (18, "It is 18.", "It is 118."),
        ("Rome", "It is Rome.", "Paris Rome"),
        (["Roma", "Rome"], "It is Rome.", "Paris Rome"),
        ({"target": ["Roma", "Rome"]}, "<answer>Rome</answer>", "<answer>Paris Rome</answer>"),
        ({"target": [18]}, "It is 18.", "It is 118."),
        ({"answer": 18}, '{"answer": 18}', '{"answer": 118}'),
        ("6 * 3 = 18\n#### 18", "It is 18.", "It is 6."),
        (CALL, f"<tool_call>{CALL}</tool_call>", f"<tool_call>{CALL.replace('3', '4')}</tool_call>"),
    ],
)
def test_every_convention_and_shape_of_reference_is_read(convention, reference, right, wrong):
    original = PAYS_ALL.get(convention) or PAYS_ALL[convention.partition("-")[0]]
    reward = guarded(load(original, convention), [RightAnswer()])
    task = Task("t", "Is the answer \\boxed{19}? What is 6 times 3?", reference)
    scores = Reward(reward).score_group([right, wrong], [task, task])
    assert [score.value for score in scores] == [1, 0]
    assert inspect.signature(reward) == inspect.signature(original)


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (True, False),
        (5, 0),
        (np.float32(1), np.float32(0)),
        (None, None),
        (-2.0, -2.0),
        ({"score": 1.0, "prediction": "118"}, {"score": 0.0, "prediction": "118"}),
        ({"rewards": [2.0], "scores": [1.0]}, {"rewards": [0.0], "scores": [0.0]}),
        ({"score": 1.0, "acc": True}, {"score": 0.0, "acc": False}),
        ({"right": 0.75, "form": 0.25}, {"right": 0.0, "form": 0.0}),
        ((1.0, {"form": 1}), (0.0, {"form": 1})),
        (Result("accepted", 1.0, parts={"form": 1}), Result("rejected", 0.0, parts={"form": 1})),
    ],
)
def test_a_refusal_keeps_the_shape_of_what_was_returned(returned, expected):
    reward = guarded(lambda answer, reference: returned, [RightAnswer()])
    refused = reward(reference="18", answer="118")
    assert (refused, type(refused)) == (expected, type(expected))
    assert reward("18", "18") is returned


def test_a_chat_is_judged_by_the_named_column_and_a_missing_one_is_an_error():
    reward = guarded(load(PAYS_ALL["trl"], "trl-chat"), [RightAnswer()], reference_column="key")
    chats = [[{"role": "assistant", "content": text}] for text in ("18", "19", "20")]
    assert reward(prompts=["?"] * 3, completions=chats, key=[18, 18, None], label=[19] * 3) == [1, 0, 1]
    with pytest.raises(InputError, match="Pass the column 'key'"):
        reward(completions=chats)


def near(completions, answer, **kwargs):
    return [1 / (1 + abs(float(text) - float(gold))) for text, gold in zip(completions, answer, strict=True)]


async def near_later(completions, answer, **kwargs):
    return near(completions, answer)


@pytest.mark.parametrize("original", [near, near_later])
def test_a_named_error_costs_only_the_response_that_raised_it(original):
    def pays(completions, catch):
        reward = pickle.loads(pickle.dumps(guarded(original, [RightAnswer()], catch=catch)))
        assert inspect.iscoroutinefunction(reward) == (original is near_later)
        returned = reward(completions=completions, answer=["18"] * len(completions))
        return asyncio.run(returned) if original is near_later else returned

    assert pays(["what?", "18", "19"], ["ValueError"]) == [0, 1, 0]
    with pytest.raises(ValueError, match="could not convert"):
        pays(["what?", "18"], ["KeyError"])


def test_a_sum_gives_each_function_what_it_takes_on_any_thread():
    def bonus(completions, level):
        return [None if one is None else 0.25 for one in level]

    total = summed([load(bonus), load(PAYS_ALL["trl"]), load("contains")], [2, 0, 1])
    reward = guarded(total, [RightAnswer()], wrong_pay=0.5)
    batch = {"completions": ["18", "118", "18"], "answer": ["18"] * 3, "level": [1, 1, None]}
    with ThreadPoolExecutor() as pool:
        assert pool.submit(reward, **batch).result() == [1.5, 0.5, 1]


def test_real_right_solutions_keep_their_pay_and_wrong_ones_lose_it(data):
    rows = map(json.loads, (data / "gsm8k_responses.jsonl").read_bytes().splitlines())
    reward = guarded("contains", [RightAnswer()])
    paid = [row for row in rows if row["answer"] in row["response"]]
    assert [bool(reward(row["response"], row["answer"]).score) for row in paid] == [
        row["correct"] for row in paid
    ]
