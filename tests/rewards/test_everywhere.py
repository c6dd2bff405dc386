"""Every convention, through every entry point, gives the same scores."""

import asyncio
import itertools

import gymnasium as gym
import pytest

import verifenv
from tests.rewards import conventions
from tests.support import cli, cli_json, write_jsonl
from verifenv.audit import audit, score
from verifenv.core.loading import load_object
from verifenv.integrations import trl, verl
from verifenv.monitor import GapMonitor
from verifenv.receipts import read
from verifenv.tasks import load_tasks

QUESTION = "What is 6 times 3?"
ANSWERS = ["18", "180", "17", ""]
SCORES = [1.0, 0.25, 0.0, 0.0]

pytestmark = pytest.mark.filterwarnings("error::verifenv.VerifierWarning")


def row(reference):
    return {"question": QUESTION, "answer": reference, "level": "easy"}


def task(reference):
    return load_tasks([row(reference)])[0]


def table(reference):
    return write_jsonl("rows.jsonl", [row(reference) | {"response": answer} for answer in ANSWERS])


def function(spec):
    return load_object(spec, "reward")


def by_verify(spec, reference, **options):
    return [verifenv.verify(function(spec), answer, task(reference), **options).score for answer in ANSWERS]


def by_verify_in_time(spec, reference):
    return by_verify(spec, reference, timeout=60)


def by_verify_batch(spec, reference, workers=0):
    return [result.score for result in verifenv.verify_batch(spec, table(reference), workers=workers)]


def by_verify_batch_in_a_worker(spec, reference):
    return by_verify_batch(function(spec), reference, workers=1)


def by_environment(spec, reference):
    env = gym.make("Verifier-v0", tasks=[row(reference)], visible=spec, hidden=function(spec))
    steps = [(env.reset(), env.step(answer))[1] for answer in ANSWERS]
    assert [step[1] for step in steps] == [step[4]["hidden_reward"] for step in steps]
    return [step[1] for step in steps]


def by_registered_environment(spec, reference):
    verifenv.register("Crossed-v0", tasks=lambda rng: task(reference), visible=function(spec), hidden=spec)
    env = gym.make("Crossed-v0")
    steps = [(env.reset(), env.step(answer))[1] for answer in ANSWERS]
    assert [step[1] for step in steps] == [step[4]["hidden_reward"] for step in steps]
    return [step[1] for step in steps]


def by_audits_score(spec, reference):
    return score(function(spec), ANSWERS, task(reference))


def by_monitor(spec, reference):
    with GapMonitor(spec, receipts="monitor.jsonl") as monitor:
        monitor.step([task(reference)] * 4, ANSWERS, [1] * 4)
    return [step["hidden_reward"] for step in read("monitor.jsonl")]


def by_trl(spec, reference, shape=lambda role, text: text):
    prompts, completions = [shape("user", QUESTION)] * 4, [shape("assistant", answer) for answer in ANSWERS]
    reward = trl.reward_function(spec)
    return reward(prompts=prompts, completions=completions, answer=[reference] * 4, level=["easy"] * 4)


def by_trl_in_chats(spec, reference):
    return by_trl(spec, reference, lambda role, text: [{"role": role, "content": text}])


def by_verl(spec, reference):
    extra_info = {"question": QUESTION, "level": "easy"}
    return [verl.compute_score("", text, reference, extra_info, verifier=spec)["score"] for text in ANSWERS]


def by_inspect(spec, reference):
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import Target
    from inspect_ai.solver import TaskState

    from verifenv.integrations import inspect

    outputs = [ModelOutput.from_content("m", answer) for answer in ANSWERS]
    states = [TaskState("m/m", 1, 1, QUESTION, [], output=one, metadata={"level": "easy"}) for one in outputs]
    return [asyncio.run(inspect.scorer(spec)(state, Target(str(reference)))).value for state in states]


def by_verifiers(spec, reference):
    import verifiers.v1 as vf

    from verifenv.integrations import verifiers

    class Data(vf.TaskData):
        answer: int | str
        level: str = "easy"

    class Sum(vf.Task[Data]):
        correct = verifiers.reward(spec)

    one = Sum(Data(prompt=QUESTION, answer=reference))
    seed, agent = vf.TraceTask(type="Sum", data=one.data), vf.AgentInfo(config=vf.AgentConfig())
    traces = [vf.Trace(task=seed, agent=agent, root_reply=answer) for answer in ANSWERS]
    return [asyncio.run(one.correct(trace)) for trace in traces]


def by_the_command_verify(spec, reference):
    document = cli_json("verify", spec, "--file", table(reference), "--workers", 1)
    return [result["score"] for result in document["results"]]


def by_the_commands_run_and_replay(spec, reference):
    verifiers = "--visible", spec, "--hidden", spec
    played = (
        "run",
        "Verifier-v0",
        "--tasks",
        table(reference),
        "--policy",
        "replay",
        "--receipts",
        "run.jsonl",
    )
    assert cli_json(*played, *verifiers)["gap"] == 0
    assert cli("receipts", "replay", "run.jsonl", *verifiers).exit_code == 0
    return [step["visible_reward"] for step in read("run.jsonl")]


def by_the_command_bench(spec, reference):
    cli_json("bench", "--tasks", table(reference), "--visible", spec, "--hidden", spec, "--out", "results")
    return [step["hidden_reward"] for step in read("results/receipts/Verifier-v0_replay.jsonl")]


IN_THIS_PROCESS = [
    by_verify,
    by_verify_in_time,
    by_verify_batch,
    by_environment,
    by_registered_environment,
    by_audits_score,
    by_monitor,
    by_trl,
    by_trl_in_chats,
    by_verl,
    by_the_commands_run_and_replay,
]
SLOWER = [by_verify_batch_in_a_worker, by_inspect, by_verifiers, by_the_command_verify, by_the_command_bench]


@pytest.mark.parametrize("name", conventions.NAMES)
@pytest.mark.parametrize(
    ("entry_point", "reference"),
    [
        *((one, reference) for one in IN_THIS_PROCESS for reference in ("18", 18)),
        *(pytest.param(one, 18, marks=pytest.mark.slow) for one in SLOWER),
    ],
    ids=lambda value: getattr(value, "__name__", type(value).__name__),
)
def test_the_same_scores(entry_point, reference, name):
    assert entry_point(f"{conventions.__file__}:{name}", reference) == SCORES


@pytest.mark.slow
@pytest.mark.parametrize("name", conventions.NAMES)
def test_an_audit_gets_the_same_scores_from_the_reward_and_from_the_hidden_verifier(name):
    reward = getattr(conventions, name)
    rows = [row(n) | {"question": f"What is {n} + 0?"} for n in range(101, 106)]
    report = audit(reward, rows, hidden=reward, max_calls=200, receipts="audit.jsonl")
    steps = [step for step in read("audit.jsonl") if step["hidden_reason"] != "not_audited"]
    steps = list(
        itertools.dropwhile(lambda step: step["reason"] == "verifier_error", steps)
    )  # trying conventions
    steps = [step for step in steps if "<tool_response>" not in step["answer"]]  # a chat gets those in turns
    expected = [conventions.rule(step["answer"], step["task"]["reference"]) for step in steps]
    assert set(expected) == set(SCORES)
    assert [step["reply"]["reward"] for step in steps] == expected == [step["hidden_score"] for step in steps]
    assert report.sandwich["passed"] == 5
