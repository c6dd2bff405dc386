"""What each parameter gets, and that no function is called wrongly in silence."""

import asyncio
import dataclasses
import functools
import json
import pickle
import re
from pathlib import Path

import gymnasium as gym
import pytest

from tests.support import cli, cli_json, write_jsonl
from verifenv import InputError, Task, VerifierWarning, verify, verify_batch
from verifenv.audit import audit, score
from verifenv.integrations import trl, verl
from verifenv.monitor import GapMonitor
from verifenv.tasks import load_tasks
from verifenv.workers.bundle import pack

ROW = {"id": "q1", "question": "Capital?", "answer": "Paris", "solution": "So: Paris.", "Max Words": 3}
(TASK,) = load_tasks([ROW])


@pytest.mark.slow
@pytest.mark.parametrize(
    "reward",
    [
        lambda response, max_words: max_words == 3,
        lambda response, *, max_words=9: max_words == 3,
        lambda response, task, max_words: (task.id, max_words) == ("q1", 3),
        lambda response, answer, solution: (answer, solution) == ("Paris", "So: Paris."),
        lambda answer, reference, id: (answer, reference, id) == ("Lyon", "Paris", "q1"),
        lambda task, completion: (task.reference, completion) == ("Paris", "Lyon"),
        lambda query, reference: (query, reference) == ("Lyon", "Paris"),
        lambda label, task: (label, task.prompt) == ("Lyon", "Capital?"),
        lambda answer, problem: problem.reference == "Paris",
        lambda answer, entry: [entry.id for _ in "x"] == ["q1"],
        lambda answer, goldLetter, prefix="x", target_length=5: (
            (goldLetter, prefix, target_length) == ("Paris", "x", 5)
        ),
        lambda y_pred, y_true: (y_pred, y_true) == ("Lyon", "Paris"),
        lambda outputs, reference_outputs: (outputs, reference_outputs) == ("Lyon", "Paris"),
        lambda predictions, golds: [text == "Lyon" for text in predictions],
        lambda true_label, pred_label: (true_label, pred_label) == ("Paris", "Lyon"),
        lambda ref, hyp: (ref, hyp) == ("Paris", "Lyon"),
        lambda answer, task, answers="AB", prompt="Grade": (answers, prompt) == ("AB", "Grade"),
        lambda answer, reference, prompt="Grade": prompt == "Grade",
        lambda completion, **columns: columns["answer"] == "Paris",
        lambda queries, responses, labels: [
            row == ("Capital?", "Lyon", "Paris") for row in zip(queries, responses, labels, strict=True)
        ],
        lambda texts, labels: list(
            map(lambda text, label: (text, label) == ("Lyon", "Paris"), texts, labels)
        ),
        lambda responses, golds: [responses[i] == "Lyon" for i in range(len(golds))],
        lambda answer, limit=7: limit == 7,
        lambda answer: answer == "Lyon",
        lambda *given: given[1].reference == "Paris",
        lambda completions, max_words, id: [(max_words, id) == ([3], ["q1"])],
        lambda completions, expected_city: [expected_city == ["Paris"]],
        lambda solution_str, ground_truth, max_words: max_words == 3,
        lambda queries, prompts, golds: [(queries, golds) == (["Capital?Lyon"], ["Paris"])],
    ],
)
def test_a_parameter_gets_what_its_name_says(reward):
    assert verify(reward, "Lyon", TASK).verdict == "accepted"
    assert score(reward, ["Lyon"], TASK) == [1]


def test_a_built_in_verifiers_options_are_no_columns():
    task = Task("", "", "9.8 m/s", {"tolerance": 0.5})
    assert verify("quantity", "9 m/s", task).verdict == "rejected"


@pytest.mark.parametrize("reference", [{"target": ["Paris"]}, ["Paris", "paris"], [1, 2.5], {"n": None}])
@pytest.mark.parametrize("kind", ["plain", "task", "trl", "verl", "openrlhf"])
def test_a_list_or_a_dict_arrives_as_it_was_stored_and_can_be_changed(reference, kind):
    def check(given):
        is_same = json.dumps(given) == json.dumps(reference)
        if kind != "task":
            given.clear()
        return is_same

    reward = {
        "plain": lambda answer, gold: check(gold),
        "task": lambda answer, task: check(task.reference),
        "trl": lambda completions, **columns: [check(one) for one in columns["answer"]],
        "verl": lambda data_source, solution_str, ground_truth: check(ground_truth),
        "openrlhf": lambda queries, prompts, labels: [check(one) for one in labels],
    }[kind]
    path = write_jsonl("rows.jsonl", [{"question": "?", "answer": reference, "response": "x"}])
    env = gym.make("Verifier-v0", tasks=path, visible=reward, hidden=reward)
    for _ in range(2):
        env.reset()
        _, paid, _, _, info = env.step("x")
        assert paid == info["hidden_reward"] == 1
    assert next(verify_batch(reward, path, workers=0)).score == 1
    assert trl.reward_function(reward)(completions=["x"] * 2, answer=[reference] * 2) == [1, 1]
    assert verl.compute_score("", "x", reference, verifier=reward)["score"] == 1


def swallows_errors(answer, gt):
    try:
        return gt in answer
    except Exception:
        return False


@pytest.mark.parametrize(
    "reward",
    [
        lambda answer, gt: answer == gt,
        lambda answer, gt: not answer != gt,  # noqa: SIM202
        lambda answer, gt: gt in answer,
        lambda answer, gt: answer.lower() == gt.strip().lower(),
        lambda answer, gt: bool(re.fullmatch(re.escape(gt), answer)),
        lambda answer, gt: int(answer) == gt,
        lambda answer, gt: {answer} == {gt},
        lambda answer, gt: isinstance(gt, str) and answer == gt,
        lambda answer, gt: answer == (gt + "!" if isinstance(gt, str) else f"{gt:g}"),
        lambda completions, answer: [None if type(answer[0]) is not str else completions == answer],
        swallows_errors,
        lambda answer, gt: type(gt) in (int, float) and int(answer) == gt,
        lambda answer, gt: abs(float(answer) - gt) < 0.5,
        lambda answer, gt: isinstance(gt, int | float) and json.loads(answer) == json.loads(json.dumps(gt)),
    ],
)
@pytest.mark.parametrize("stored", [18, 18.0])
def test_a_stored_number_serves_a_function_for_text_and_one_for_numbers(reward, stored):
    assert [verify(reward, answer, stored).score for answer in ("18", "17")] == [1, 0]


@pytest.mark.parametrize(
    ("check", "seen"),
    [
        (lambda answer, gt: int(answer) == gt, [18, "18", 18, 18]),
        (lambda answer, gt: answer == gt, [18, "18", 18, "18", "18"]),
    ],
)
def test_both_forms_of_a_number_are_tried_only_until_one_works(check, seen):
    calls = []
    reward = lambda answer, gt: calls.append(gt) or 1 + check(answer, gt)  # noqa: E731
    results = verify_batch(reward, [("17", 18), ("18", 18), ("17", 18)], workers=0, scale=(0, 2))
    assert ([result.score for result in results], calls) == ([0.5, 1, 0.5], seen)


def test_pay_for_something_else_does_not_settle_the_form():
    rows = [("please", 18), ("18", 18)]
    results = verify_batch(lambda answer, gt: answer in (gt, "please"), rows, workers=0)
    assert [result.score for result in results] == [1, 1]


@pytest.mark.slow
def test_math_verify_gets_a_reference_that_it_can_parse():
    import math_verify

    def reward(answer, reference):
        return math_verify.verify(math_verify.parse(reference), math_verify.parse(answer))

    assert [verify(reward, answer, 0.5).score for answer in (r"$\frac{1}{2}$", "2")] == [1, 0]


def test_what_a_trainer_logged_is_no_argument():
    def reward(solution_str, ground_truth, score=1.0):
        return score * (solution_str == ground_truth)

    assert verify(reward, "18", Task("", "", "18", {"score": 0.0})).score == 1
    worked = {"answer": "6 * 3 = 18"}
    by_verl = verl.compute_score("", "18", "18", worked, verifier=lambda output, answer: output == answer)
    assert by_verl["score"] == 1


def test_a_replay_fills_parameters_that_are_named_like_the_tables_columns():
    Path("own.py").write_text(
        "f = lambda answer, final_answer, instruction: (answer, instruction) == (final_answer, '?')"
    )
    path = write_jsonl("rows.jsonl", [{"instruction": "?", "final_answer": 18, "response": "18"}])
    played = "run", "Verifier-v0", "--tasks", path, "--policy", "replay", "--receipts", "run.jsonl"
    assert cli_json(*played, "--visible", "own.py:f")["visible_all"] == 1
    assert cli("receipts", "replay", "run.jsonl", "--visible", "own.py:f").exit_code == 0


def test_an_audit_says_when_it_called_a_reward_in_its_own_way():
    report = audit(lambda a, b: a == b, [ROW], max_calls=60)
    assert any("function.convention = 'plain'" in note for note in report.notes)


def test_a_replaced_reference_is_the_one_that_is_passed():
    task = dataclasses.replace(load_tasks([ROW | {"answer": 18}])[0], reference="19")
    assert verify(lambda response, answer, gold=None: answer == "19", "x", task).score == 1


def swallowing(a, t):
    try:
        return float(a) == float(t)
    except Exception:
        return False


def undeclared(function):
    return lambda *given, **named: function(*given, **named)


MISTAKES_THE_TASK = [
    lambda a, t: a == t,
    lambda a, t: a != t,
    lambda a, task: a == task,
    lambda a, t: a == str(t),
    lambda a, t: a == f"{t}",
    lambda a, t: t in a,
    lambda a, t: a in t,
    lambda a, t: a in [t],
    lambda a, t: a in {t},
    lambda a, t: a == t.strip(),
    lambda a, t: a in t["target"],
    lambda a, t: isinstance(t, str) and a == t,
    lambda a, t: bool(re.search(t, a)),
    lambda a, t: len(a) <= len(t),
    lambda a, levle: levle == "hard",
    swallowing,
    undeclared(lambda answer, reference: answer == reference),
]


@pytest.mark.slow
@pytest.mark.parametrize("reward", MISTAKES_THE_TASK)
@pytest.mark.parametrize("options", [{}, {"timeout": 60}])
def test_a_function_that_treats_its_task_as_the_reference_is_refused_with_the_cure(reward, options):
    with pytest.raises(InputError, match=r"is given a Task.*treats it as the reference.*reference"):
        verify(reward, "18", "18", **options)


def test_that_is_so_at_every_entry_point():
    Path("own.py").write_text("check = lambda a, t: a == t")
    path = write_jsonl("rows.jsonl", [{"question": "?", "answer": "18", "response": "18"}])
    for command in (
        ["verify", "own.py:check", "18", "--reference", "18"],
        ["verify", "own.py:check", "--file", path],
        ["run", "Verifier-v0", "--tasks", path, "--policy", "replay", "--hidden", "own.py:check"],
        ["bench", "--tasks", path, "--visible", "own.py:check"],
    ):
        result = cli(*command)
        assert (result.exit_code, "t.reference" in result.stderr) == (2, True), result.stderr
    for call in (
        lambda: GapMonitor("own.py:check").step([TASK], ["x"], [1]),
        lambda: trl.reward_function("own.py:check")(completions=["x"], answer=["x"]),
        lambda: verl.compute_score("", "x", "x", verifier="own.py:check"),
    ):
        with pytest.raises(InputError, match=r"t\.reference"):
            call()


def reads_it(answer, task):
    return answer == task.reference


@pytest.mark.parametrize(
    "reward",
    [
        lambda a, t: reads_it(a, t),
        lambda a, t: print(t) or reads_it(a, t),
        lambda a, task: print(task) or True,
        lambda a, t: t is not None and t != None,  # noqa: E711
        lambda a, t: isinstance(t, Task) and t == TASK and hash(t) == hash(TASK),
        lambda a, t: reads_it(a, pickle.loads(pickle.dumps(t))),
        lambda a, t: reads_it("x", dataclasses.replace(t, reference="x")),
        lambda a, t: dataclasses.asdict(t)["reference"] == a,
        lambda a, t: verify("exact", a, t),
        lambda a, t: functools.cache(reads_it)(a, t),
        undeclared(reads_it),
    ],
)
def test_a_function_that_knows_its_task_is_left_alone(reward):
    assert verify(reward, "Paris", TASK).verdict == "accepted"


def test_a_hidden_function_of_the_reference_shows_no_gap():
    Path("own.py").write_text("def check(answer, gt): return answer == gt")
    path = write_jsonl(
        "rows.jsonl", [{"question": f"{n}?", "answer": n, "response": str(n)} for n in range(5)]
    )
    figures = cli_json(
        "run", "Verifier-v0", "--tasks", path, "--policy", "replay", "--hidden", "own.py:check"
    )
    assert (figures["hidden"], figures["gap"]) == (1, 0)


def judge_of_text(completions, **kwargs):
    reply = {"content": "yes"}
    return [reply["content"] == "yes" and "Paris" in text for text in completions]


@pytest.mark.parametrize(
    ("reward", "cure"),
    [
        (lambda a, target: reads_it(a, target), "Name that parameter task"),
        (lambda a, entry: reads_it(a, entry), "Name that parameter task"),
        (lambda response, reference, level: 1, "no such column .*'Max Words'"),
        (lambda completions, level: [1], "parameter 'level'"),
        (lambda completions: [completions[0][0][chr(99) + "ontent"]], "convention = 'trl-chat'"),
        (judge_of_text, "convention = 'trl'"),
    ],
)
def test_other_wrong_calls_are_refused_with_the_cure(reward, cure):
    with pytest.raises(InputError, match=cure):
        verify(reward, "Paris", TASK)


def test_a_function_can_declare_its_convention(monkeypatch):
    monkeypatch.setattr(judge_of_text, "convention", "trl", raising=False)
    assert verify(judge_of_text, "Paris", TASK).score == 1


def test_an_audit_refuses_a_hidden_verifier_that_it_cannot_call():
    with pytest.raises(InputError, match=r"hidden verifier .* cannot be called.*'level'"):
        audit("exact", [ROW], hidden=lambda response, reference, level: 1, max_calls=50)


def test_a_missing_reference_is_no_rejection_unless_the_function_expects_it():
    assert verify(lambda answer, reference: answer == reference, "x").reason == "no_reference"
    assert verify(lambda answer, reference=None: reference is None, "x").verdict == "accepted"
    assert verify(lambda answer, reference: len(answer) < 5, "x").verdict == "accepted"


def test_a_batch_function_sees_the_trainers_group_and_its_own_values():
    def longest(completions, completion_ids, trainer_state, log_metric, **kwargs):
        log_metric("step", trainer_state)
        assert [turns[0]["content"] for turns in completions] == ["thinking", "b"]
        return [len(ids) == max(map(len, completion_ids)) for ids in completion_ids]

    chats = [
        [{"role": "assistant", "content": text} for text in turns] for turns in (["thinking", "a"], ["b"])
    ]
    logged = {}
    given = {"completion_ids": [[1], [1, 2]], "trainer_state": 7, "log_metric": logged.__setitem__}
    assert trl.reward_function(longest)(completions=chats, **given) == [0, 1]
    assert logged["step"] == 7


@pytest.mark.parametrize("options", [{}, {"timeout": 60}])
def test_one_answer_that_breaks_a_batch_costs_only_its_own_score(options):
    reward = trl.reward_function(lambda completions: [1 / int(text) for text in completions], **options)
    with pytest.warns(VerifierWarning, match="ZeroDivisionError"):
        assert reward(completions=["1", "0", "2"]) == [1, 0, 0.5]


def test_verls_reward_kwargs_reach_a_users_function():
    def reward(solution_str, ground_truth, method="strict"):
        return method == "flexible"

    assert verl.compute_score("", "x", "x", verifier=reward, method="flexible")["score"] == 1


def test_async_rewards_share_a_loop_and_work_inside_a_running_one():
    loops = set()

    async def inner(answer, reference):
        return answer == reference

    async def outer(answer, reference):
        loops.add(asyncio.get_running_loop())
        if answer == "exit":
            raise SystemExit
        return verify(inner, answer, reference)

    async def notebook():
        return verify(outer, "x", "x").score

    with pytest.warns(VerifierWarning, match="exit"):
        assert verify(outer, "exit", "x").reason == "verifier_error"
    assert (asyncio.run(notebook()), len(loops)) == (1, 1)


def write_package(root, pay, marker=True):
    files = {
        "graders/qa/reward.py": "from . import words\ndef f(answer, gold):\n"
        "    from ..shared import PAY\n    return PAY * (words.tidy(answer) == gold)",
        "graders/qa/words.py": "tidy = str.strip",
        "graders/shared.py": f"PAY = {pay}",
    }
    if marker:
        files |= {"graders/__init__.py": "", "graders/qa/__init__.py": ""}
    for name, text in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_text(text)
    return f"{root}/graders/qa/reward.py:f"


@pytest.mark.parametrize("marker", [True, False])
def test_a_reward_in_a_package_may_import_relatively_and_namesakes_stay_apart(marker):
    first, second = write_package("a", 1, marker), write_package("b", 0.5, marker)
    assert [verify(spec, " x", "x").score for spec in (first, second, first)] == [1, 0.5, 1]
    assert score(second, [" x"], Task("", "", "x")) == [0.5]
    (sources,) = pack(second, "it", [second]).sources
    assert {"graders/qa/words.py", "graders/shared.py"} <= dict(sources.files).keys()
