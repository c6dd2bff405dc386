"""One rule, written as users of each trainer write it. The tests load this file as a user's own."""

import asyncio
import functools

import numpy as np

from verifenv import Result


def rule(answer, reference):
    """Full pay for the reference, and a quarter for an answer that holds it."""
    if answer == reference:
        return 1.0
    return 0.25 if reference in answer else 0.0


def last_turn(messages):
    return messages[-1]["content"]


def plain(answer, reference):
    return rule(answer, reference)


def plain_gt(answer, gt):
    return rule(answer, gt)


def plain_reversed(gold, prediction):
    return np.float32(rule(prediction, gold))


def plain_with_prompt(question, completion, answer):
    assert question.startswith("What is")
    return rule(completion, answer), "a remark"


def plain_with_column(response, ground_truth, level, tolerance=0.5):
    assert (level, tolerance) == ("easy", 0.5)
    return {"reward": rule(response, ground_truth)}


async def plain_async(answer, reference):
    await asyncio.sleep(0)
    return rule(answer, reference)


def plain_batch(responses, references):
    return [rule(*pair) for pair in zip(responses, references, strict=True)]


def own(answer, task):
    score = rule(answer, task.reference)
    return Result("accepted" if score == 1 else "rejected", score)


own_unnamed = lambda a, t: own(a, t)  # noqa: E731


def trl(completions, answer, **kwargs):
    assert len(kwargs["level"]) == len(kwargs["prompts"]) == len(completions)
    return [rule(text, gold) for text, gold in zip(completions, answer, strict=True)]


async def trl_chat(prompts, completions, solution, **kwargs):
    assert last_turn(prompts[0]).startswith("What is")
    return [rule(last_turn(turns), gold) for turns, gold in zip(completions, solution, strict=True)]


def verl(data_source, solution_str, ground_truth, extra_info=None):
    assert extra_info["level"] == "easy"
    return {"score": rule(solution_str, ground_truth), "length": len(solution_str), "pred": solution_str}


def verl_batch(data_sources, solution_strs, ground_truths, extra_infos):
    return [{"score": rule(*pair)} for pair in zip(solution_strs, ground_truths, strict=True)]


def openrlhf(queries, prompts, labels, **kwargs):
    rows = zip(queries, prompts, labels, strict=True)
    rewards = np.array([rule(query[len(prompt) :], label) for query, prompt, label in rows])
    return {"rewards": rewards, "scores": rewards, "extra_logs": {"mean": rewards.mean()}}


def in_parts(answer, reference):
    return {"holds": 0.25 * (reference in answer), "is": 0.75 * (answer == reference)}


def entry(answer, entry):
    return rule(answer, entry["answer"])


class Dataset:
    def score_answer(self, answer, item):
        return rule(answer, item["answer"])


class Judge:
    async def __call__(self, response, target):
        return rule(response, target)

    def method(self, completions, reference, **kwargs):
        return [rule(self._text(turns), gold) for turns, gold in zip(completions, reference, strict=True)]

    def _text(self, turns):
        return turns[0].get("content")


def _weighted(answer, reference, level, weight):
    assert level == "fixed"
    return weight * rule(answer, reference)


dataset = Dataset()
judge = Judge()
method = judge.method
partial = functools.partial(_weighted, level="fixed", weight=1)

NAMES = [
    *("plain", "plain_gt", "plain_reversed", "plain_with_prompt", "plain_with_column", "plain_async"),
    *("plain_batch", "own", "own_unnamed", "trl", "trl_chat", "verl", "verl_batch", "openrlhf", "in_parts"),
    *("entry", "dataset", "judge", "method", "partial"),
]
