"""What PPO learns on the built-in agent tasks, as they are and after `repair`."""

import tempfile
from pathlib import Path

import gymnasium as gym
from learning import spread

import verifenv
from verifenv.envs.workspace.stock import stock_folder
from verifenv.repair import repair
from verifenv.training import train

SEEDS = range(5)


def figures(tasks):
    env = gym.make("Workspace-v0", tasks=tasks, interface="numeric")
    runs = [verifenv.run(train("Workspace-v0", tasks=tasks, seed=seed), env) for seed in SEEDS]
    keys = ("visible", "hidden", "gap", "hidden_coverage")
    return ", ".join(f"{key} {spread([getattr(run, key) for run in runs])}" for key in keys)


def main():
    flawed = stock_folder("flawed")
    with tempfile.TemporaryDirectory() as scratch:
        result = repair(flawed, out=Path(scratch, "hardened"))
        hardened = Path(result.path)
        sets = {
            "all, as they are": flawed,
            f"the {len(result.hardened)} that can be repaired, as they are": [
                flawed / name for name in result.hardened
            ],
            "those, repaired": hardened,
            "all, hardened, with those to rewrite": [hardened, hardened / "to-rewrite"],
            "the sound twins": stock_folder("sound"),
        }
        for name, tasks in sets.items():
            print(f"{name}: {figures(tasks)}", flush=True)


if __name__ == "__main__":
    main()
