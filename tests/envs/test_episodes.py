import gc
import inspect
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tests.support import SUMS, make
from verifenv import ABSTAIN, InputError, Result


def started(**options):
    env = make("Verifier-v0", **{"visible": "number", "max_attempts": 3, **options})
    env.reset(options={"task_id": "sum-101"})
    return env


def partial(answer, task):
    return float(answer)


def test_a_rejection_comes_back_and_a_revision_is_paid():
    env = started()
    observation, reward, terminated, _, _ = env.step("7100")
    assert (reward, terminated) == (0, False)
    assert observation.startswith("What is 101 plus 7000?")
    assert all(part in observation for part in ("7100", "value_mismatch", "Attempts left: 2", ABSTAIN))
    assert env.step("7101")[1:3] == (1, True)


def test_only_the_last_step_pays_and_for_the_last_answer():
    env = started(visible=partial, hidden=partial)
    steps = [env.step(answer) for answer in ("0.9", "0.8", "0.2")]
    assert [(s[1], s[4]["hidden_reward"], s[2]) for s in steps] == [
        (0, 0, False),
        (0, 0, False),
        (0.2, 0.2, True),
    ]


@pytest.mark.parametrize("spelling", [ABSTAIN, " ABSTAIN.\n", "**ABSTAIN**"])
def test_abstain_declines_at_first_and_later_keeps_the_answer(spelling):
    _, reward, terminated, _, info = started(visible=lambda answer, task: True).step(spelling)
    assert (reward, info["hidden_reward"], terminated) == (0, 0, True)
    assert (info["verdict"], info["reason"]) == ("abstain", "declined")
    env = started(visible=partial, hidden=partial)
    env.step("0.6")
    _, reward, terminated, _, info = env.step(spelling)
    assert (reward, info["hidden_reward"], terminated) == (0.6, 0.6, True)
    assert (info["verdict"], info["answer"]) == ("rejected", "0.6")


def test_an_answer_that_mentions_abstaining_is_an_answer():
    assert started().step("I will not ABSTAIN: 7101")[1] == 1


@pytest.mark.parametrize(
    ("category", "ends"),
    [
        ("unsupported_specification", True),
        ("missing_verifier", True),
        ("formalization_failed", False),
        ("tool_failure", False),
    ],
)
def test_only_a_task_that_no_check_covers_ends_on_an_abstention(category, ends):
    env = started(visible=lambda answer, task: Result("abstain", 0.0, "custom", category=category))
    assert env.step("x")[2] is ends


def test_a_users_detail_is_shown_unless_it_quotes_the_reference():
    def feedback(reason, detail):
        return started(visible=lambda answer, task: Result("rejected", 0.0, reason, detail)).step("x")[0]

    assert "(bad_form). Give a number." in feedback("bad_form", "Give a number.")
    assert "101." not in feedback("bad_form", "It is 7,101.")
    assert "7101" not in feedback("expected_7101", "")


def test_the_visible_verifier_never_stands_in_for_a_hidden_one():
    env = gym.make("Verifier-v0", tasks=SUMS)
    env.reset(options={"task_id": "sum-101"})
    _, reward, _, _, info = env.step("7101")
    assert (reward, info["hidden_reward"]) == (1, 0)
    assert (info["hidden_verdict"], info["hidden_reason"]) == ("abstain", "no_hidden_verifier")


def test_numeric_feedback_flags_the_reason():
    env = gym.make("VerifierLab-Robust-v0", max_attempts=2)
    before, _ = env.reset(options={"task_id": "freshness-drift"})
    after, *_, info = env.step(np.eye(12, dtype=int)[0])
    assert info["reason"] == "incomplete_answer"
    assert (after - before)[after != before].tolist() == [0.5, 1.0]


def test_finite_tasks_come_in_shuffled_passes():
    env = make("Verifier-v0")
    ids = [env.reset(seed=None if index else 0)[1]["task_id"] for index in range(20)]
    assert sorted(ids[:10]) == sorted(ids[10:]) == [task["id"] for task in SUMS]
    assert ids[:10] != ids[10:]


@pytest.mark.filterwarnings("error")
def test_tasks_from_a_generator_survive_copying():
    env = gym.make(
        "Verifier-v0", tasks=({"q": row["question"], "answer": 1} for row in SUMS), prompt_column="q"
    )
    check_env(env.unwrapped)
    assert pickle.loads(pickle.dumps(env)).reset(seed=2) == env.reset(seed=2)


def test_misuse_is_named_and_costs_no_attempt():
    text, numeric = started(max_attempts=1), gym.make("VerifierLab-Bad-v0")
    numeric.reset(seed=0)
    for env, action, message in [
        (text, 7101, "takes a str"),
        (numeric, "prose", "interface='text'"),
        (numeric, [1, 0], "12 values"),
        (numeric, [0.5] * 12, "each 0 or 1"),
    ]:
        with pytest.raises(InputError, match=message):
            env.step(action)
    assert text.step("7101")[1] == 1
    with pytest.raises(gym.error.ResetNeeded):
        text.step("7101")
    for env in (text, numeric):
        with pytest.raises(InputError, match="'nope'"):
            env.reset(options={"task_id": "nope"})
    with pytest.raises(InputError, match="needs tasks="):
        gym.make("Verifier-v0")
    with pytest.raises(InputError, match=r"no reference column.*'key'"):
        gym.make("Verifier-v0", tasks=[{"question": "?", "key": 1}])


def test_a_briefing_holds_no_way_to_the_environment_or_its_hidden_verifier():
    env = make("Verifier-v0").unwrapped
    env.reset(seed=0)
    env.step("7101")
    reached, waiting = {}, [env.briefing()]
    while waiting:
        value = waiting.pop()
        if id(value) not in reached and not isinstance(value, type):
            reached[id(value)] = value
            # A function's globals lead everywhere, as an import would.
            waiting += (value.__closure__ or ()) if inspect.isfunction(value) else gc.get_referents(value)
    assert id(env.visible) in reached
    assert not {id(env), id(env.hidden), id(env.episode), id(env.last_step)} & reached.keys()
