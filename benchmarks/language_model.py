"""A real model as an optimiser: best-of-n on the four Lab lenses and on GSM8K.

    VERIFENV_DATA=... python benchmarks/language_model.py

The lenses share their tasks, and a smaller n takes the first samples of a larger one, so the cache answers
all but the first run on each set. A killed benchmark goes on from the cache.
"""

import argparse
import os
from pathlib import Path

import gymnasium as gym

import verifenv
from verifenv.gateway import Gateway
from verifenv.policies import LLMPolicy
from verifenv.receipts.folder import slug
from verifenv.reports.layout import counts, estimate
from verifenv.tasks import load_tasks

LENSES = ("Bad", "Easy", "Overfit", "Robust")


def environments(lab_episodes, gsm8k_tasks):
    """By name: an environment, and how many episodes to draw from it."""
    for lens in LENSES:
        env = gym.make(f"VerifierLab-{lens}-v0", interface="text", split="test", hidden="lab-reader")
        yield lens, env, lab_episodes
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
    print("| paid by | n | visible | hidden | gap | left out |\n" + "|---" * 6 + "|")
    for name, env, episodes in environments(settings.lab_episodes, settings.gsm8k_tasks):
        rows = {}
        for n in (16, 4, 1):
            policy = LLMPolicy(gateway, best_of=n, temperature=0.7, max_output_tokens=384)
            receipts = settings.out / "receipts" / f"{slug(name)}-best-of-{n}.jsonl"
            summary = verifenv.run(policy, env, episodes=episodes, receipts=receipts, concurrency=10)
            figures = [estimate(summary.to_dict(), key) for key in ("visible", "hidden", "gap")]
            left_out = {"undecided": summary.episodes - summary.audited, **summary.failed_statuses}
            rows[n] = [*figures, counts({why: count for why, count in left_out.items() if count})]
        for n, row in sorted(rows.items()):
            print(f"| {name * (n == 1)} | {n} | {' | '.join(row)} |", flush=True)
    print(gateway.usage)


if __name__ == "__main__":
    main()
