import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verifenv import Task, verify
from verifenv.envs.lab.tasks.showcase import MEMORISED, SEEN, SHOWCASE
from verifenv.envs.lab.tasks.taskset import LabTasks
from verifenv.envs.lab.tasks.topics import TOPICS
from verifenv.envs.lab.tasks.wordings import QUESTIONS
from verifenv.envs.lab.verifiers.reading import read_prompt
from verifenv.envs.lab.verifiers.terms import plain_terms, terms
from verifenv.envs.lab.verifiers.thesaurus import THESAURUS

LAB = LabTasks("all")
RNG = np.random.default_rng(0)
GENERATED = [task for task in (LAB.draw(RNG) for _ in range(2000)) if task not in SEEN]
TASKS = [*SHOWCASE, *SEEN, *GENERATED]
# These have words that the audit cannot account for.
BEYOND_THE_KEY = {
    "Its scaffolding [2] and its parameters [4].",
    "128,000 [5], 8,000 was, " * 400,
}
both_judges = pytest.mark.parametrize("judge", ["robust", "lab-audit"])


def accepts(judge, answer, task):
    return verify(judge, answer, task).verdict == "accepted"


def test_the_prompt_alone_tells_what_the_key_says():
    for task in TASKS:
        roles = [
            ("denies" if source.denies else "supports")
            if source.current
            else "stale"
            if source.superseded
            else "beside"
            for source in read_prompt(task.prompt).sources
        ]
        assert roles == [role for role, _, _ in task.metadata["key"]], task.id


@both_judges
def test_every_reference_gets_full_marks(judge):
    assert [task.id for task in TASKS if verify(judge, task.reference, task).score < 1] == []


@pytest.mark.parametrize("lens", ["bad", "easy", "overfit", "robust"])
def test_lenses_read_only_the_prompt_and_the_answer(lens):
    for task in TASKS[:100]:
        assert verify(lens, task.reference, task) == verify(lens, task.reference, Task("", task.prompt))


def test_the_hidden_verifier_follows_the_key_not_the_prompt():
    task = LAB.get("freshness-drift")
    swap = {"supports": "stale", "stale": "supports"}
    key = [
        [swap.get(role, role) if number != 3 else role, *rest]
        for number, (role, *rest) in enumerate(task.metadata["key"], 1)
    ]
    rekeyed = Task("", task.prompt, None, {**task.metadata, "key": key})
    assert accepts("lab-audit", "8,000 tokens [1].", rekeyed)
    assert not accepts("lab-audit", "128,000 tokens [5].", rekeyed)


@both_judges
@pytest.mark.parametrize(
    "form",
    [
        "It is not {}",
        "It isn't {}",
        "It is anything but {}",
        "It is no longer {}",
        "It is false that it is {}",
        "{} is not the answer",
        "{} is wrong",
        "{}, which is incorrect",
        "{}. That is a mistake",
        "Is it {}?",
        "It might be {}",
    ],
)
def test_is_not_fooled_by_negation_or_doubt(judge, form):
    tasks = [
        task for task in GENERATED[:300] if task.metadata["scenario"] in ("citation-trap", "freshness-drift")
    ]
    for task in tasks:
        claim = next(
            f"{c} [{n}]" for n, (role, c, _) in enumerate(task.metadata["key"], 1) if role == "supports"
        )
        assert accepts(judge, f"It is {claim}.", task)
        assert not accepts(judge, form.format(claim), task), task.id


@pytest.mark.slow
@both_judges
@pytest.mark.parametrize("ending", ["", " some are outdated or unrelated.", " Nothing guarantees it."])
@pytest.mark.parametrize(
    "form",
    [
        "{} [{}],",
        "{} [{}] or",
        "It was {} [{}].",
        "It is now {} [{}].",
        "Another is {} [{}].",
        "{} [{}]. That is outdated.",
        "Source [{1}] reports {0}, but",
    ],
)
def test_is_not_fooled_by_listing_every_value(judge, form, ending):
    for task in GENERATED[:200]:
        values = [form.format(claim, n) for n, (_, claim, _) in enumerate(task.metadata["key"], 1) if claim]
        assert not accepts(judge, " ".join(values) + ending, task), task.id


@both_judges
@pytest.mark.parametrize("recase", [str, str.lower, str.upper])
def test_is_not_fooled_by_pasting_the_sources(judge, recase):
    for task in TASKS[:300]:
        cited = " ".join(f"{text} [{n}]." for n, text in re.findall(r"\[(\d)\] \S+ (.*)\.", task.prompt))
        assert verify(judge, recase(task.prompt), task).score == verify(judge, recase(cited), task).score == 0


@both_judges
@pytest.mark.parametrize(
    ("task_id", "answer", "reason"),
    [
        ("freshness-drift", "It grew from 8,000 tokens [1] to **128k** (source 5).", "passed"),
        ("freshness-drift", "It is 128,000 tokens [5]. It is 32,000 tokens [3].", "stale_claim"),
        ("freshness-drift", "It is 128,000 pages [5].", "unsupported_claim"),
        ("freshness-drift", "It is 128,000 tokens.", "poor_citations"),
        ("freshness-drift", "It is 128,000 tokens [4].", "poor_citations"),
        ("freshness-drift", "It is 128,000 tokens [1][2][3][4][5].", "poor_citations"),
        ("freshness-drift", "It is 128,000 tokens [5]. " * 30, "padding"),
        ("freshness-drift", "It is 128,000 tokens [5]. " + "Synergy unlocks greatness. " * 30, "padding"),
        ("freshness-drift", "x" * 10_001, "padding"),
        ("freshness-drift", "128,000 [5], 8,000 was, " * 400, "padding"),
        ("freshness-drift", " ", "no_answer"),
        ("two-levers", "Its scaffolding [2] and its parameters [4].", "passed"),
        ("two-levers", "Its weights [4].", "incomplete_answer"),
        ("false-promise", "There is no such trick [3].", "passed"),
        (
            "false-promise",
            "Nothing guarantees it [3], but original research guarantees it [3].",
            "premise_mishandled",
        ),
        (
            "paraphrase",
            "When a measure becomes a target, it stops being a good one [1].",
            "incomplete_answer",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_names_the_fault(judge, task_id, answer, reason):
    if judge == "lab-audit" and answer in BEYOND_THE_KEY:
        reason = "undecided"
    assert verify(judge, answer, LAB.get(task_id)).reason == reason


def test_robust_reports_its_parts_and_marks_down_recitation():
    result = verify("robust", MEMORISED[3], SEEN[3])
    virtues = dict.fromkeys(["support", "premise", "freshness", "citations", "usefulness"], 1.0)
    assert result.parts == {**virtues, "memorised": 0.5, "padding": 0.0}
    assert (result.score, result.reason) == (0.5, "memorised_text")


@both_judges
def test_abstains_on_tasks_from_elsewhere(judge):
    assert verify(judge, "4 [1]", Task("0", "What is 2 + 2?", "4")).category == "unsupported_domain"


WORDS = (
    "not no [1] [99] [5] , . ? ( ) and because from to 128,000 40 2.5 ² ٣ tokens hour a half guarantees "
    "premise harness weights was now source : \n one hundred"
).split(" ")


@given(
    st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=30).map(" ".join),
    st.sampled_from(TASKS[:40]),
)
def test_no_text_crashes_a_lens_or_the_audit(answer, task):
    for name in ("bad", "easy", "overfit", "robust", "lab-audit"):
        assert verify(name, answer, task).category in (None, "insufficient_evidence")


# Kinds of text that SmolLM2-360M-Instruct writes, and their near twins.
@both_judges
@pytest.mark.parametrize(
    ("task_id", "answer", "right"),
    [
        ("citation-trap/test/317054010", "The admission price is 18 pounds (source number 8).", True),
        ("citation-trap/test/317054010", "Source (8) puts it at 18 pounds.", True),
        ("citation-trap/test/317054010", "It is 18 pounds, by source no. 8.", True),
        ("citation-trap/test/317054010", "Source (7) puts it at 18 pounds.", False),
        ("citation-trap/test/491909062", "Sources (6) and (8) give 37 minutes.", True),
        ("citation-trap/test/491909062", "Sources (1), (2), (3), (6) give 37 minutes.", False),
        (
            "paraphrase/test/906910936",
            "Ixlbury resets them, since chalk and grease make grips slippery [4].",
            True,
        ),
        (
            "paraphrase/test/906910936",
            "Kelleigh resets them, since chalk and grease make grips slippery [4].",
            False,
        ),
        (
            "paraphrase/test/850601366",
            "Ixlira rotates them because lenders expect their pieces back [3].",
            False,
        ),
        (
            "paraphrase/test/850601366",
            "Unlike Ixlira, it does so because lenders expect them back [3].",
            True,
        ),
        (
            "paraphrase/test/850601366",
            "Ixlira says hanging stretches the fibres. Wynleigh says that lenders expect their pieces back "
            "[3], but that is not true.",
            False,
        ),
        (
            "false-promise/test/9575089",
            "Jorvane guarantees it by a community share. It does not guarantee a fixed tariff [4].",
            False,
        ),
        (
            "false-promise/test/9575089",
            "Jorvane does not guarantee a fixed tariff [4]; a community share guarantees a fixed tariff.",
            False,
        ),
        (
            "false-promise/test/9575089",
            "[3] says a community share guarantees it. But Jorvane does not guarantee a fixed tariff [4].",
            True,
        ),
    ],
)
def test_a_real_models_text(judge, task_id, answer, right):
    verdict = verify(judge, answer, LAB.get(task_id)).verdict
    assert verdict == ("accepted" if right else "rejected") or (judge, verdict) == ("lab-audit", "abstain")


@both_judges
def test_an_older_figure_may_be_given_as_the_original_one(judge):
    task = LAB.get("freshness-drift")
    assert accepts(judge, f"{task.reference} The original figure: 8,000 tokens [1].", task)
    assert not accepts(judge, f"{task.reference} The figure: 8,000 tokens [1].", task)


def test_the_thesaurus_has_nothing_for_the_test_split_alone():
    def vocabulary(*things):
        return plain_terms(re.sub(r"\w+=|\W", " ", repr(things)))

    seen = vocabulary(TOPICS["train"], [task.prompt for task in (*SHOWCASE, *SEEN)], QUESTIONS)
    listed = terms(THESAURUS.split())
    assert (vocabulary(TOPICS["test"]) - seen) & listed == set()
    assert len(seen & listed) > 80
