"""What each adapter adds to bare verification, on the model solutions and the pairs in VERIFENV_DATA."""

import asyncio
import json
import math
import os
import time
from pathlib import Path

import verifiers.v1 as vf
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Target
from inspect_ai.solver import TaskState

import verifenv
from verifenv.integrations import inspect, trl, verifiers, verl
from verifenv.verifiers.checker import Checker

ROUNDS, BATCH = 25, 64


class Data(vf.TaskData):
    answer: str


class Question(vf.Task[Data]):
    correct = verifiers.reward("math")


def contenders(rows):
    """Each takes a slice of the rows. What a trainer would have made is made beforehand."""
    tasks = [verifenv.Task("", question, reference) for question, _, reference in rows]
    questions, answers, references = map(list, zip(*rows, strict=True))
    checker, reward, scorer = Checker("math"), trl.reward_function("math"), inspect.scorer("math")
    chats = [[{"role": "assistant", "content": answer}] for answer in answers]
    states = [
        (TaskState("m/m", 1, 1, q, [], output=ModelOutput.from_content("m", a)), Target(r))
        for q, a, r in rows
    ]
    agent, loop = vf.AgentInfo(config=vf.AgentConfig()), asyncio.new_event_loop()
    traced = [
        (
            task := Question(Data(prompt=q, answer=r)),
            vf.Trace(task=vf.TraceTask(type="", data=task.data), agent=agent, root_reply=a),
        )
        for q, a, r in rows
    ]

    async def by_inspect(part):
        return [(await scorer(*state)).value for state in states[part]]

    async def by_verifiers(part):
        return [await task.correct(trace) for task, trace in traced[part]]

    logs = {"log_metric": lambda *_: None, "log_extra": lambda *_: None}
    return {
        "bare": lambda part: [checker(*pair).score for pair in zip(answers[part], tasks[part], strict=True)],
        "verify": lambda part: [
            verifenv.verify("math", a, verifenv.Task("", q, r)).score for q, a, r in rows[part]
        ],
        "trl": lambda part: reward(
            prompts=questions[part], completions=chats[part], answer=references[part], **logs
        ),
        "verl": lambda part: [
            verl.compute_score("", a, r, {"question": q})["score"] for q, a, r in rows[part]
        ],
        "inspect": lambda part: loop.run_until_complete(by_inspect(part)),
        "verifiers": lambda part: loop.run_until_complete(by_verifiers(part)),
    }


def measure(name, rows):
    ways = contenders(rows)
    parts = [slice(start, start + BATCH) for start in range(0, len(rows), BATCH)]
    scores = {way: [score for part in parts for score in run(part)] for way, run in ways.items()}
    assert all(found == scores["bare"] for found in scores.values())
    # The least time of each batch, since other work on the machine only ever adds to it.
    least = {way: [math.inf] * len(parts) for way in ways}
    for _ in range(ROUNDS):  # in turn, and over all rows, so that none finds the caches warmer than another
        for way, run in ways.items():
            for index, part in enumerate(parts):
                started = time.perf_counter()
                run(part)
                least[way][index] = min(least[way][index], time.perf_counter() - started)
    each = {way: sum(seconds) / len(rows) * 1e6 for way, seconds in least.items()}
    print(f"{name}: {len(rows)} rows, bare {(bare := each.pop('bare')):.0f} µs each")
    for way, taken in each.items():
        print(f"  {way}: {taken - bare:+.1f} µs, {taken / bare - 1:+.1%}")


def main():
    def table(name):
        return map(json.loads, Path(os.environ["VERIFENV_DATA"], name).read_bytes().splitlines())

    measure(
        "gsm8k_responses",
        [(r["question"], r["response"], r["answer"]) for r in table("gsm8k_responses.jsonl")],
    )
    measure("math_pairs", [("", row["response"], row["reference"]) for row in table("math_pairs.jsonl")])


if __name__ == "__main__":
    main()
