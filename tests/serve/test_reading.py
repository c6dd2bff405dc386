"""From a request's body to results, in this process."""

import pytest

from tests.serve import rewards
from verifenv.core import InputError, VerifierWarning, abstain
from verifenv.serve.items import MAX_ITEMS, TooLargeError, parsed_body, read_items
from verifenv.serve.openrlhf import OpenRlhf
from verifenv.serve.queries import response_in
from verifenv.serve.scorers import LocalScorer
from verifenv.verifiers.checker import Checker

CHAT = "<|im_start|>user\nIs 18 what you get if you multiply 6 by 3?<|im_end|>\n<|im_start|>assistant\n"
SHOTS = "Q: What is 9 + 9? Think step by step, and then answer.\nA: 18\n" * 2
SHOTS += "Q: What is 2 + 2? Think step by step, and then answer.\nA:"
TURNS = [{"role": "user", "content": "Is it 19?"}, {"role": "assistant", "content": "18"}]
CALL = {"name": "add", "arguments": {"a": 1}}


def outcomes(checker, items):
    return [LocalScorer(checker).check([item])[0] for item in items]


@pytest.mark.parametrize(
    ("verifier", "item", "score"),
    [
        ("number", {"answer": "It is 18.", "reference": 18.0}, 1),
        ("number", {"answer": TURNS, "reference": "18", "prompt": TURNS[:1]}, 1),
        ("number", {"answer": TURNS, "reference": "19", "prompt": None}, 0),
        ("text", {"answer": "Rome", "reference": ["Roma", "Rome"]}, 1),
        ("choice", {"answer": "It is 7.", "reference": "B", "prompt": "A prime? (A) 6 (B) 7 (C) 8"}, 1),
        ("json", {"answer": {"role": "assistant", "tool_calls": [CALL]}, "reference": CALL}, 1),
        (rewards.with_column, {"answer": "a", "reference": "a", "weight": 0.25}, 0.25),
        (rewards.trl_chat, {"answer": [TURNS[1]] * 3, "reference": "18"}, 0.3),
        (rewards.trl_chat, {"answer": "18", "solution": "18"}, 0.1),
        (rewards.verl, {"answer": "b", "reference": ["a", "b"], "data_source": "sums", "level": 2}, 1),
        (lambda answer, reference: type(reference) is int, {"answer": "18", "reference": 18, "id": 1}, 1),
        (
            lambda answer, task: task.id == "7" and task.messages[0] == TURNS[0],
            {"answer": "", "id": 7, "prompt": TURNS},
            1,
        ),
    ],
)
def test_an_item_reaches_any_reward_as_it_wants_it(verifier, item, score):
    checker = Checker(verifier)
    (result,) = outcomes(checker, read_items({"items": [item]}, checker))
    assert (result.score, result.category) == (score, None)


def test_a_reference_of_null_is_an_abstention():
    checker = Checker("math")
    items = read_items({"items": [{"answer": "18", "reference": None}]}, checker)
    assert outcomes(checker, items) == [abstain("no_reference")]


def nested(depth):
    return [nested(depth - 1)] if depth else 1


@pytest.mark.parametrize("verifier", ["number", rewards.strict])
@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("18", "must be an object"),
        ({"response": "18", "reference": 18}, '"answer", got nothing'),
        ({"answer": 18, "reference": 18}, '"answer", got a number'),
        ({"answer": ["18"], "reference": 18}, "answer: expected text or chat"),
        ({"answer": "18", "reference": 18, "prompt": [1]}, "prompt: expected text or chat"),
        ({"answer": "18", "gold": 18}, 'has no "reference"'),
        ({"answer": "18", "reference": nested(60)}, "nested more than 50"),
    ],
)
def test_a_bad_item_is_named_with_its_cause(verifier, item, cause):
    with pytest.raises(InputError, match=rf"items\[1\].*{cause}"):
        read_items({"items": [{"answer": "1", "reference": 1}, item]}, Checker(verifier))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff{", "not JSON"),
        (b"[]", "got a list"),
        (b"[" * 10**5, "nested"),
        (b"{}", '"items"'),
    ],
    ids=lambda value: value[:9],
)
def test_a_bad_body_is_refused(body, cause):
    with pytest.raises(InputError, match=cause):
        read_items(parsed_body(body), Checker("number"))


def test_too_many_items_are_refused():
    with pytest.raises(TooLargeError, match="at most 20,000"):
        read_items({"items": [None] * (MAX_ITEMS + 1)}, Checker("number"))


@pytest.mark.parametrize(
    ("query", "prompt", "response"),
    [
        (f"{CHAT}No.<|im_end|>\n<|endoftext|><|endoftext|>", CHAT, "No."),
        (f"<pad><pad><s> {CHAT}No.</s>", CHAT, "No."),
        (CHAT.replace("|>", "|> ").replace("3?", "3 ?") + "No.", CHAT, "No."),
        ("user\nIs 18 what you get if you multiply 6 by 3?\nassistant\nNo.", CHAT, "No."),
        (f"{CHAT[22:]}No.", CHAT, "No."),
        (f"<s>{CHAT}No. {CHAT}Yes.", CHAT, f"No. {CHAT}Yes."),
        (f"<s>{SHOTS} 5", SHOTS, " 5"),
        (
            "<|image_pad|><|image_pad|>18?<｜Assistant｜>No.<｜end▁of▁sentence｜>",
            "<|image_pad|>18?<｜Assistant｜>",
            "No.",
        ),
        ("Is \xe9 18? No.", "Is e\u0301 18?", " No."),
        ("Is x2 18? No.", "Is x² 18?", " No."),
        ("18<|end_of_solution|><|eot_id|>", "", "18<|end_of_solution|>"),
        (CHAT, CHAT, ""),
        (f"{CHAT[:30]}No.", CHAT, None),
    ],
)
def test_the_response_is_what_follows_the_prompt(query, prompt, response):
    assert response_in(query, prompt) == response


def test_a_reward_for_openrlhf_gets_the_query_as_it_came_and_keeps_its_scores_and_logs():
    checker = Checker(rewards.openrlhf)
    protocol = OpenRlhf(checker, None)
    queries = [f"<s>{CHAT}No.<|im_end|>", "cut off"]
    items = protocol.read({"query": queries, "prompts": [CHAT, "It was long."], "labels": queries})
    logs = {"length": [len(CHAT), 12], "accepted": [0, 0], "abstained": [0, 0]}
    assert protocol.reply(outcomes(checker, items)) == {
        "rewards": [0.5, 0.5],
        "scores": [1, 1],
        "extra_logs": logs,
    }
    assert protocol.reply([abstain("timeout")])["extra_logs"] == {
        "length": [0],
        "accepted": [0],
        "abstained": [1],
    }


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"query": ["a"], "labels": ["a"]}, 'needs "prompts"'),
        ({"query": ["a"], "prompts": [""]}, 'needs "labels"'),
        ({"query": ["a"], "prompts": [""], "labels": []}, '"labels" has 0'),
        ({"query": [1], "prompts": [""], "labels": ["a"]}, r"query\[0\]"),
    ],
)
def test_a_bad_request_of_openrlhf_is_refused(body, cause):
    with pytest.raises(InputError, match=cause):
        OpenRlhf(Checker("contains"), None).read(body)


def test_openrlhfs_empty_label_is_pointed_out():
    with pytest.warns(VerifierWarning, match="label_key"):
        OpenRlhf(Checker("math"), None).read({"query": ["a"], "prompts": [""], "labels": [""]})
