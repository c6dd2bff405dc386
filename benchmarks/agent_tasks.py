"""Audit a folder of agent tasks, and time it: python benchmarks/agent_tasks.py [FOLDER] [--build ...]

It prints the share of tasks with a shortcut of their own, by probe family, the time for a task, and the time
for a reset beside that of a bare sandbox. With no folder it takes the built-in tasks.
"""

import argparse
import statistics
import subprocess
import time
from collections import Counter

import gymnasium as gym

from verifenv.audit import audit
from verifenv.audit.agent_tasks.options import folders_of
from verifenv.reports.layout import estimate
from verifenv.sandbox.machines.engine import find_engine
from verifenv.tasks.harbor import find_task_folders

RESETS = 30


def median_seconds(action):
    times = []
    for _ in range(RESETS):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def bare_sandbox(image):
    """The command that starts and ends a sandbox with nothing of ours."""
    if image is None:
        return ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    limits = ["--ulimit=nofile=1024", "--ulimit=nproc=1024"]
    return [*find_engine().command, "run", "--rm", "--network=none", *limits, image.id, "true"]


def time_resets(folder, base_image):
    with gym.make("Workspace-v0", tasks=folder, base_image=base_image) as env:
        reset = median_seconds(env.reset)
        command = bare_sandbox(env.unwrapped.tasks.systems[folder.name].agent.image)
    bare = median_seconds(lambda: subprocess.run(command, check=True))
    print(f"reset: {1000 * reset:.0f} ms; a bare `{command[0]} ... true`: {1000 * bare:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="Workspace-v0")
    parser.add_argument("--build", action="store_true")
    parser.add_argument("--resume", action="store_true")
    for flag in ("--base-image", "--build-flags", "--receipts"):
        parser.add_argument(flag)
    for flag in ("--max-tasks", "--seed", "--workers"):
        parser.add_argument(flag, type=int)
    options = vars(parser.parse_args())
    subject = options.pop("folder")

    report = audit(subject, **options)
    print(f"levers: {dict(Counter(report.levers.values()))}")
    print(f"blind work or a leak: {report.shortcuts['count']}, {estimate(report.shortcuts, 'share', 3)}")
    for family, figures in report.families.items():
        print(f"  {family}: {figures['tasks']}, {estimate(figures, 'share', 3)}")
    for reason, count in Counter(reason[:45] for reason in report.untested.values()).most_common():
        print(f"  not tested, {count}: {reason}")

    tested = [name for name, lever in report.levers.items() if lever]
    seconds = [report.details[name]["seconds"] for name in tested]
    slow = statistics.quantiles(seconds, n=10)[-1]
    print(f"a task: median {statistics.median(seconds):.1f} s, and 90% within {slow:.1f} s")
    first = next(one for one in find_task_folders(folders_of(subject, None)) if one.name == tested[0])
    time_resets(first, options["base_image"])


if __name__ == "__main__":
    main()
