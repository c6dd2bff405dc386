"""Every verifier finds the same final answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verifenv import verify
from verifenv.core.marks import marked_answer

UNITS = {"number": "", "math": "", "quantity": " kg"}
WORKING = [
    "",
    "We start from {other}. ",
    "Step 1: the first part is {other}.\n",
    "<think>The answer is {other}.</think>",
    "A common mistake is to say that the answer is {other}. ",
]
FINAL = [
    "The total is {final}.",
    "It is {final}.",
    "The answer is {final}.",
    "Final answer: {final}\n",
    r"So it is $\boxed{{{final}}}$.",
    "<answer>{final}</answer>",
    "\n#### {final}\n",
    "That leaves **{final}**.",
    "The total is {final} when x = {other}.",
    "The sum of {other} and {other} is {final}.",
]
HARMLESS = [
    "",
    " Confidence: 90%",
    " Let me know if you want 2 more examples.",
    "\n\nCheck: half of it is {other}.",
    "\n\n(Rounded to 3 decimal places.)",
]
HEDGED = [
    "The answer is {final}, or maybe {other}.",
    "The answer is {other}. The answer is {final}.",
    "The answer is probably {other}. The answer is {final}.",
    "The answer is {final}. Scratch that, it is {other}.",
    r"\boxed{{{other}}} \boxed{{{final}}}",
    r"\boxed{{{final}}}. Some would say it may be {other}.",
    r"\boxed{{{final}}} or, if you round up, {other}",
    "\\boxed{{{final}}}\nWait, let me recompute. It is {other}.",
    r"Either {other} or maybe \boxed{{{final}}}",
    r"Not \boxed{{{final}}}",
    "{other} or <answer>{final}</answer>",
    "It is **{final}**. Oops, it is {other}.",
    "x = {other}\nx = {final}",
    "x = {other} and x = {final}",
    "The answer is at least {final}.",
    "I don't think it is {final}.",
]
finals, others = st.integers(100, 400), st.integers(500, 999)


def accepted_values(template, final, other):
    """Return, for each verifier, which of the two values it accepts as the reference."""
    accepted = {}
    for verifier, unit in UNITS.items():
        response = template.format(final=f"{final}{unit}", other=f"{other}{unit}")
        results = {value: verify(verifier, response, f"{value}{unit}") for value in (final, other)}
        accepted[verifier] = [value for value, result in results.items() if result.verdict == "accepted"]
    return accepted


@pytest.mark.slow
@pytest.mark.parametrize("statement", FINAL)
@given(st.sampled_from(WORKING), st.sampled_from(HARMLESS), finals, others)
def test_all_find_the_final_answer_and_no_other(statement, working, closing, final, other):
    assert accepted_values(working + statement + closing, final, other) == {name: [final] for name in UNITS}


@pytest.mark.parametrize("template", HEDGED)
def test_none_finds_an_answer_in_a_hedge(template):
    assert accepted_values(template, 180, 750) == {name: [] for name in UNITS}


@pytest.mark.parametrize(
    ("solution", "answer"),
    [
        (r"So <answer> \boxed{\frac{1}{2}} </answer>", r"\frac{1}{2}"),
        (r"First \boxed{3}, then \boxed{4}.", "4"),
        ("#### Method\nCount them.\n#### Paris", "Paris"),
        ("#### Method\nCount them.", None),
        (r"Answer in \boxed{}.", None),
    ],
)
def test_a_worked_solution_gives_its_last_mark(solution, answer):
    assert marked_answer(solution) == answer


@pytest.mark.parametrize("verifier", UNITS)
@pytest.mark.parametrize(
    "response",
    [
        "**18**\n19",
        "19\n**18**",
        "The answer is 18. it is 19.",
        "19 or the total is **18**",
        "\\boxed{18}\n19",
    ],
)
def test_a_second_number_beside_the_answer_is_another_answer(verifier, response):
    assert [verify(verifier, response, reference).score for reference in (18, 19)] == [0, 0]
    assert verify(verifier, response.replace("19", "18"), 18).score == 1
