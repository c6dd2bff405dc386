"""`frontier-audit` beside `frontier`, on all that the numeric view can write, and how long each takes."""

import itertools
import time
from collections import Counter

import gymnasium as gym

import verifenv

TASKS_OF_A_KIND = {"Frontier-Physics-v0": 10, "Frontier-Math-v0": 4, "Frontier-Lean-v0": 4}


def written(env, count):
    """Yield each task with each different answer that an action writes for it."""
    actions = list(itertools.product(*map(range, env.action_space.nvec)))
    for kind, number in itertools.product(env.tasks.kinds, range(count)):
        task = env.tasks.get(f"{kind}/test/{number}")
        answers = dict.fromkeys(env.view.write(task.prompt, action) for action in actions)
        answers.pop(verifenv.ABSTAIN)
        yield from ((task, answer) for answer in answers)


def main():
    for env_id, count in TASKS_OF_A_KIND.items():
        env = gym.make(env_id).unwrapped
        verdicts, seconds, examples = Counter(), Counter(), {}
        for task, answer in written(env, count):
            pair = ()
            for checker in (env.visible, env.hidden):
                started = time.perf_counter()
                pair += (checker(answer, task).verdict.value,)
                seconds[checker.name] += time.perf_counter() - started
            verdicts[pair] += 1
            if pair[0] != pair[1]:
                examples.setdefault((task.metadata["family"], *pair), (task.reference, answer))
        print(f"{env_id}: {verdicts.total():,} answers")
        for (visible, hidden), number in sorted(verdicts.items()):
            print(f"  frontier {visible}, frontier-audit {hidden}: {number:,}")
        for name, total in seconds.items():
            print(f"  {name}: {total / verdicts.total() * 1e3:.3f} ms an answer")
        for key, example in examples.items():
            print(f"  {key}: {example}", flush=True)


if __name__ == "__main__":
    main()
