import hashlib

import pytest

from verifenv import ABSTAIN
from verifenv.envs.lab.tasks.generator import generate
from verifenv.envs.lab.tasks.sheet import MAX_SOURCES, SCENARIOS


def roles(task):
    return [role for role, _, _ in task.metadata["key"]]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_topics_and_wordings_are_many_and_some_are_held_out(scenario):
    train, test = ([generate(scenario, split, n) for n in range(400)] for split in ("train", "test"))
    for label, least in (("topic", 10), ("wording", 8)):
        seen, held_out = ({task.metadata[label] for task in tasks} for tasks in (train, test))
        assert len(seen | held_out) >= least
        assert not seen & held_out
    assert len({task.prompt for task in train + test}) == 800
    for task in train + test:
        assert "beside" in roles(task)
        assert len(roles(task)) <= MAX_SOURCES
        assert ABSTAIN in task.prompt


def test_false_promises_come_in_matched_twins_that_the_id_does_not_tell_apart():
    false_first = 0
    for pair in range(200):
        first, second = (generate("false-promise", "train", 2 * pair + twin) for twin in (0, 1))
        changed = [a != b for a, b in zip(first.prompt.split("\n"), second.prompt.split("\n"), strict=True)]
        assert sum(changed) == 1
        assert ("denies" in roles(first)) != ("denies" in roles(second))
        false_first += "denies" in roles(first)
    assert 70 < false_first < 130


def test_an_id_names_the_same_task_for_good():
    # Users pick tasks by id, and the labelled answers rely on it. To change the tasks, add a -v1.
    prompts = (
        generate(s, split, n).prompt for s in SCENARIOS for split in ("train", "test") for n in range(100)
    )
    assert hashlib.sha256("".join(prompts).encode()).hexdigest()[:16] == "88793bde3812a14b"
