"""Inspect and the verifiers library, and every adapter away from the main thread."""

import asyncio
import math
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import inspect_ai
import pytest
import verifiers.v1 as vf
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ChatMessageAssistant, ChatMessageTool, ContentReasoning, ModelOutput
from inspect_ai.scorer import Score, Target, match, mean, scorer
from inspect_ai.solver import TaskState, solver
from inspect_ai.tool import ToolCall

from verifenv import verify_batch
from verifenv.integrations import inspect, trl, verifiers, verl
from verifenv.tasks.logs import Log

pytestmark = pytest.mark.slow

UNREADABLE = r"\boxed{\sum_{k} k}"


@solver
def echo():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("echo", state.input_text)
        return state

    return solve


def test_an_inspect_eval_counts_an_abstention_as_0_and_reports_its_rate():
    pairs = [("0.5", "1/2"), ("3", ["2", "3"]), ("2", "1"), (UNREADABLE, "1")]
    samples = [Sample(input=answer, target=target) for answer, target in pairs]
    task = inspect_ai.Task(samples, solver=echo(), scorer=inspect.scorer("math", digits=3), epochs=2)
    (log,) = inspect_ai.eval(task, model="mockllm/model", display="none", log_dir="logs")
    assert log.status == "success", log.error
    figures = {name: metric.value for score in log.results.scores for name, metric in score.metrics.items()}
    assert figures.pop("stderr") > 0
    assert figures == {"mean": 0.5, "abstain": 0.25, "abstain/unreadable_answer": 0.25}
    assert log.eval.scorers[0].options == {"verifier": "math", "digits": 3}


def test_an_inspect_sample_with_choices_needs_all_of_its_targets():
    answers = ["A", "ANSWER: A, C", "fig and pear"]
    samples = [Sample(input=answer, choices=["fig", "leek", "pear"], target=["A", "C"]) for answer in answers]
    task = inspect_ai.Task(samples, solver=echo(), scorer=inspect.scorer("choice"))
    (log,) = inspect_ai.eval(task, model="mockllm/model", display="none", log_dir="logs")
    assert [sample.scores["verifier"].value for sample in log.samples] == [0, 1, 1]


@solver
def agent():
    async def solve(state, generate):
        if state.sample_id == "crash":
            raise RuntimeError("no model")
        call = ToolCall("1", "bash", {"cmd": "ls"})
        state.messages += [
            ChatMessageAssistant(content=[ContentReasoning(reasoning="Hm.")], tool_calls=[call]),
            ChatMessageTool(content="a" * 200, tool_call_id="1"),
        ]
        stop = "stop" if state.epoch == 1 else "max_tokens"
        state.output = ModelOutput.from_content("agent", f"It is {state.epoch}", stop_reason=stop)
        return state

    return solve


@scorer(metrics={"style": [mean()]})
def parts():
    async def score(state, target):
        return Score(value={"style": "P" if state.epoch == 1 else math.nan})

    return score


def test_the_logs_that_inspect_writes_are_read():
    samples = [Sample("1?", target="1", id=name, metadata={"level": 2}) for name in ("one", "crash")]
    task = inspect_ai.Task(samples, solver=agent(), scorer=[match(), parts()], epochs=2, fail_on_error=False)
    (written,) = inspect_ai.eval(task, model="mockllm/model", display="none", log_dir="logs")
    written = read_eval_log(written.location)
    written.eval.task_id, written.eval.created = "another", "2099-01-01T00:00:00+00:00"
    write_eval_log(written, "logs/later.json")
    Path("logs/cut.eval").write_bytes(Path(written.location).read_bytes()[:300])

    log = Log("logs")
    rollouts = [rollout for rollout in log if rollout.task_id == "one"]
    found = [(r.step, r.prompt, r.reference, r.reward, r.cut_off) for r in rollouts]
    epochs = [("1?", "1", 1, False), ("1?", "1", 0, True)]
    assert (log.format, found) == ("Inspect", [(step, *epoch) for step in (1, 2) for epoch in epochs])
    call = '<tool_call>\n{"name": "bash", "arguments": {"command": "ls"}}\n</tool_call>'
    text = f"<think>\nHm.\n</think>\n{call}\n<tool_response>\n{'a' * 200}\n</tool_response>\nIt is 1"
    assert {rollout.response for rollout in rollouts[::2]} == {text}
    assert (len({rollout.group for rollout in log}), rollouts[0].as_task().metadata) == (2, {"level": 2})
    assert {rollout.failure for rollout in log} == {"", "RuntimeError('no model')"}
    assert log.damage.count == 1
    styles = [r.reward for r in Log(written.location, {"reward": "parts.style"}) if r.task_id == "one"]
    assert styles == [0.5, None]
    results = verify_batch("number", written.location)
    assert sorted(result.verdict for result in results) == ["accepted"] + ["rejected"] * 3


class Data(vf.TaskData):
    answer: str
    level: int = 0


def trace_of(task, reply):
    agent = vf.AgentInfo(config=vf.AgentConfig())
    return vf.Trace(task=vf.TraceTask(type="Sum", data=task.data), agent=agent, root_reply=reply)


def test_a_verifiers_task_records_weighted_rewards_and_abstentions():
    class Sum(vf.Task[Data]):
        correct = verifiers.reward("math", weight=2)
        loose = verifiers.reward("math", weight=4, digits=1)
        own = verifiers.reward(lambda answer, task: task.metadata == {"level": 3})

    task = Sum(Data(prompt="1/4 + 1/4?", answer="1/2", level=3))
    traces = [trace_of(task, reply) for reply in (UNREADABLE, "0.5", "2")]
    for trace in traces:
        asyncio.run(task.score(trace))
    assert [trace.reward for trace in traces] == [1, 7, 1]
    assert [trace.metrics["correct/abstain/unreadable_answer"] for trace in traces] == [1, 0, 0]


@pytest.mark.parametrize(("count", "score"), [(1, 1), (2, 0)])
def test_a_messages_calls_reach_json(count, score, monkeypatch):
    expected = '{"name": "add", "arguments": {"a": 1}}'
    message = ChatMessageAssistant(content="", tool_calls=[ToolCall("1", "add", {"a": 1})] * count)
    state = TaskState("mockllm/model", 1, 1, "?", [message], output=ModelOutput.from_content("m", "Done."))
    assert asyncio.run(inspect.scorer("json")(state, Target(expected))).value == score

    class Add(vf.Task[Data]):
        correct = verifiers.reward("json")

    turn = vf.AssistantMessage(tool_calls=[vf.ToolCall(id="1", name="add", arguments='{"a": 1}')] * count)
    monkeypatch.setattr(vf.Trace, "assistant_messages", property(lambda trace: [turn]))
    task = Add(Data(prompt="Add.", answer=expected))
    trace = trace_of(task, "Done.")
    asyncio.run(task.score(trace))
    assert trace.reward == score


async def by_inspect(verifier, answer, reference, **options):
    state = TaskState("mockllm/model", 1, 1, "?", [], output=ModelOutput.from_content("m", answer))
    return (await inspect.scorer(verifier, **options)(state, Target(reference))).value


async def by_verifiers(verifier, answer, reference, **options):
    class One(vf.Task[Data]):
        correct = verifiers.reward(verifier, **options)

    trace = trace_of(task := One(Data(prompt="?", answer=reference)), answer)
    await task.score(trace)
    return trace.reward


def by_all(verifier, answer, reference, **options):
    return [
        *trl.reward_function(verifier, **options)(completions=[answer], answer=[reference]),
        verl.compute_score("", answer, reference, verifier=verifier, **options)["score"],
        *(asyncio.run(by(verifier, answer, reference, **options)) for by in (by_inspect, by_verifiers)),
    ]


def hang(answer, task):
    time.sleep(60)


def sympy_and_a_time_out(_=None):
    return by_all("math", r"\sqrt{x^2 y^2}", "|x y|") + by_all(hang, "1", "1", timeout=0.05)


@pytest.mark.filterwarnings("ignore::verifenv.VerifierWarning", "ignore:.*fork")
def test_every_adapter_works_from_threads_and_daemon_processes():
    expected = [1] * 4 + [0] * 4
    with multiprocessing.get_context("fork").Pool(1) as daemons:
        assert daemons.apply_async(sympy_and_a_time_out).get(120) == expected
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(sympy_and_a_time_out, range(4))) == [expected] * 4


@pytest.mark.parametrize("by", [by_inspect, by_verifiers])
def test_a_slow_verifier_does_not_block_the_event_loop(by):
    together = threading.Barrier(2, timeout=30)

    async def both():
        return await asyncio.gather(*(by(lambda answer, task: together.wait() >= 0, "1", "1") for _ in "ab"))

    assert asyncio.run(both()) == [1, 1]
