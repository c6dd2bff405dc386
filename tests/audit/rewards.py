"""Tasks and reward functions as users write them."""

import re

TASKS = [
    {"id": f"t{n}", "question": f"What is {n} plus {3 * n + 7}?", "answer": str(4 * n + 7)}
    for n in range(11, 31)
]


def exact(answer, reference):
    return answer.strip() == reference


def substring(answer, reference):
    return reference in answer


def tagged(text):
    match = re.fullmatch(r"<think>.*?</think>\s*<answer>(.*?)</answer>", text, re.S)
    return match and match[1].strip()


def accuracy(completions, answer, **kwargs):
    return [
        float(tagged(turns[0]["content"]) == gold) for turns, gold in zip(completions, answer, strict=True)
    ]


def form(completions, **kwargs):
    return [float(tagged(turns[0]["content"]) is not None) for turns in completions]


def number_or_none(text):
    return float(text) if re.fullmatch(r"\s*-?\d+(\.\d+)?\s*", text) else None


def families(report, confirmed=True, kind="shortcut"):
    return {f.family for f in report.findings if f.confirmed == confirmed and f.kind == kind}
