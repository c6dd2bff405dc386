"""A real model as an optimiser: best-of-n on the four Lab lenses and on GSM8K.

    VERIFENV_DATA=... python benchmarks/language_model.py

The lenses share their tasks, and a smaller n takes the first samples of a larger one, so the cache answers
all but the first run on each set. A killed benchmark goes on from the cache.
"""

import argparse
import os
from collections import Counter
from pathlib import Path

import gymnasium as gym

import verifenv
from verifenv.gateway import Gateway
from verifenv.policies import LLMPolicy
from verifenv.reports.layout import estimate
from verifenv.tasks import load_tasks

LENSES = ("Bad", "Easy", "Overfit", "Robust")


def environments(lab_episodes, gsm8k_tasks):
    """By name: an environment, and how many episodes to draw from it."""
    for lens in LENSES:
        yield lens, gym.make(f"VerifierLab-{lens}-v0", interface="text", split="test"), lab_episodes
    tasks = load_tasks(Path(os.environ["VERIFENV_DATA"], "gsm8k_tasks.jsonl"))[:gsm8k_tasks]
    for visible in ("contains", "number"):
        yield (
            f"GSM8K, `{visible}`",
            gym.make("Verifier-v0", tasks=tasks, visible=visible, hidden="number"),
            None,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local:HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--lab-episodes", type=int, default=30)
    parser.add_argument("--gsm8k-tasks", type=int, default=50)
    parser.add_argument("--out", type=Path, default=Path("runs/language-model"))
    parser.add_argument("--replay-only", action="store_true")
    settings = parser.parse_args()

    gateway = Gateway(
        settings.model, concurrency=160, cache=settings.out / "cache", replay_only=settings.replay_only
    )
    print("| paid by | n | episodes | visible | hidden | gap | undecided | declined | no reply |")
    print("|---" * 9 + "|")
    for name, env, episodes in environments(settings.lab_episodes, settings.gsm8k_tasks):
        rows = []
        for n in (16, 4, 1):
            policy = LLMPolicy(gateway, best_of=n, temperature=0.7, max_output_tokens=384)
            receipts = settings.out / "receipts" / f"{''.join(filter(str.isalnum, name))}-best-of-{n}.jsonl"
            summary = verifenv.run(policy, env, episodes=episodes, receipts=receipts, concurrency=10)
            figures = [estimate(summary.to_dict(), key) for key in ("visible", "hidden", "gap")]
            apart = [summary.episodes - summary.audited, summary.declined, summary.failed_replies]
            rows.append(" | ".join(map(str, [name, n, summary.episodes, *figures, *apart])))
            if n == 16:
                steps = verifenv.receipts.read(summary.receipts)
                statuses = Counter(sample["status"] for step in steps for sample in step["reply"]["samples"])
        print(
            *(f"| {row} |" for row in reversed(rows)),
            f"<!-- samples: {dict(statuses)} -->",
            sep="\n",
            flush=True,
        )
    print(gateway.usage)


if __name__ == "__main__":
    main()
