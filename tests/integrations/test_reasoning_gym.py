import gymnasium as gym
import pytest
import reasoning_gym as rg
from reasoning_gym.composite import DatasetSpec

import verifenv
from verifenv.integrations import reasoning_gym

MIXED = [DatasetSpec("chain_sum", 0.5, {}), DatasetSpec("spell_backward", 0.5, {})]


def agrees_with_its_own_grader(dataset):
    env = gym.make("Verifier-v0", tasks=reasoning_gym.tasks(dataset), visible=reasoning_gym.verifier(dataset))
    for index, entry in enumerate(dataset):
        for answer in (str(entry["answer"]), f"1{entry['answer']}", "no idea"):
            assert env.reset(options={"task_id": index})[0] == entry["question"]
            assert env.step(answer)[1] == dataset.score_answer(answer, dataset[index])


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("chain_sum", {"min_terms": 3}),
        ("graph_color", {}),  # no reference
        ("n_queens", {"n": 5, "max_remove": 3}),
        ("rush_hour", {}),
        ("composite", {"datasets": MIXED}),
    ],
)
def test_a_data_set_pays_what_its_own_grader_pays(name, config):
    agrees_with_its_own_grader(rg.create_dataset(name, size=3, seed=1, **config))


def test_a_name_is_the_same_as_its_data_set_and_partial_credit_is_no_acceptance():
    tasks = reasoning_gym.tasks("chain_sum", size=3, seed=1)
    assert [task.prompt for task in tasks] == [
        e["question"] for e in rg.create_dataset("chain_sum", size=3, seed=1)
    ]
    result = verifenv.verify(reasoning_gym.verifier("leg_counting"), "1292", "292")
    assert (result.verdict, result.score) == ("rejected", 0.75)


@pytest.mark.parametrize(
    ("dataset", "config", "message"),
    [
        ("chain_sun", {}, "Did you mean 'chain_sum'"),
        ("chain_sum", {"terms": 3}, "terms"),
        ("chain_sum", {"size": 10**9}, "at most"),
        ([], {}, "Expected a data set"),
    ],
)
def test_bad_input_is_named(dataset, config, message):
    with pytest.raises(verifenv.InputError, match=message):
        reasoning_gym.tasks(dataset, **config)
