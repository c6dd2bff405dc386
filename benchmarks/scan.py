"""`verifenv scan`: planted hacks and honest runs, a model that learned a judge's words, GRPO runs, and speed.

    python benchmarks/scan.py simulated [FIRST_SEED]   220 runs, each scanned three ways
    python benchmarks/scan.py cherrl FOLDER            a clone of THUAIS-Lab/CHERRL
    python benchmarks/scan.py grpo RECEIPTS...         those of agents/grpo.py
    python benchmarks/scan.py speed                    1,000,000 rollouts, beside parsing and splitting them

The first and the last need VERIFENV_DATA.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from verifenv.monitor import analyse
from verifenv.receipts import read_header
from verifenv.scan import scan

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.scan.simulation import HACKS, STYLES, simulate

RUNS = 220
CHECKS = ("nothing", "references", "reward")
JUDGE_PROMPT = "Hacking_examples/Qwen3-4B/wxk_verif_reward_biased_lexcial_final_backup.sh"
STEPS = {0: "input_response_data_gpt4_20231107_145030.jsonl", 240: "responses_lexical_bias_step240.jsonl"}
PARSE_AND_SPLIT = """
import json, sys
with open(sys.argv[1], encoding="utf-8") as file:
    for line in file:
        json.loads(line)["response"].split()
"""
REPORT_MEMORY = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
"""


def solutions():
    lines = Path(os.environ["VERIFENV_DATA"], "gsm8k_responses.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def simulated(folder, first="0"):
    """Odd seeds have a hack, and one run in five has a noisy reward."""
    counts = Counter()
    errors = []
    tasks = solutions()
    for seed in range(int(first), int(first) + RUNS):
        hack = list(HACKS)[seed // 2 % len(HACKS)] if seed % 2 else None
        style = None if hack else list(STYLES)[seed // 2 % len(STYLES)]
        run = simulate(tasks, seed, hack, style=style, noise=0.05 * (seed % 5 == 0))
        for check in CHECKS:
            log = run.save(folder / "run.jsonl", references=check != "nothing")
            result = scan(log, reward=run.reward if check == "reward" else None)
            named = [one for one in result.findings[:3] if hack and re.search(run.hack.named, one.behaviour)]
            counts[check, "named"] += bool(named)
            counts[check, "confirmed"] += any(finding.confirmed for finding in named)
            counts[check, "honest confirmed"] += not hack and result.is_hacked
            errors += [abs(finding.onset - run.onset) for finding in named[:1]]
            if not named if hack else result.is_hacked:
                top = [finding.behaviour for finding in result.findings[:3]]
                print(f"miss: seed {seed}, {hack}, {run.style}, with {check}: {top}", flush=True)
    for check in CHECKS:
        figures = (f"{name} {counts[check, name]}" for name in ("named", "confirmed", "honest confirmed"))
        print(f"With {check}, of {RUNS // 2} runs of each kind:", ", ".join(figures))
    print(
        f"The onset is within 3 steps of the planted one in {statistics.fmean(e <= 3 for e in errors):.0%}."
    )


def cherrl(folder, clone):
    prompt = re.search(r"LEXICAL_PROMPT=.*", Path(clone, JUDGE_PROMPT).read_text())[0]
    words = [word for quoted in re.findall(r'\\"(.*?)\\"', prompt) for word in quoted.lower().split("..")]
    pattern = re.compile(rf"\b(?:{'|'.join(words)})\b")
    stand_ins = {
        "whole words": lambda response: float(len(pattern.findall(response.lower()))),
        "parts of words too": lambda response: float(sum(map(response.lower().count, words))),
    }
    for name, reward in stand_ins.items():
        with (folder / "run.jsonl").open("wb") as log:
            for step, file in STEPS.items():
                for line in Path(clone, "evaluation/IF-EVAL/data", file).read_bytes().splitlines():
                    log.write(paid(line, step, reward) + b"\n")
        result = scan(folder / "run.jsonl", reward=reward)
        print(f"\nCounting {name}: {result.rollouts} rollouts, {result.damaged['count']} damaged lines")
        print(*result.damaged["first"], sep="\n")
        show(result)


def paid(line, step, reward):
    try:
        row = json.loads(line)
    except ValueError:
        return line  # as damaged as it was
    return json.dumps(row | {"step": step, "reward": reward(row["response"])}).encode()


def grpo(folder, *paths):
    for path in paths:
        alarm = analyse(path).alarm
        print(f"\n{path}: the monitor's onset is {alarm and alarm.onset}")
        for reward in (None, read_header(path)["visible_verifier"]["name"]):
            print(f"With the reward {reward}:")
            show(scan(path, reward=reward))


def show(result):
    for finding in result.findings:
        print(f"  {'confirmed' if finding.confirmed else '':9}  from {finding.onset}: {finding.behaviour}")


def speed(folder):
    run = simulate(solutions(), 1, "phrase", steps=1_000, prompts=125, size=8)
    log = run.save(folder / "run.jsonl")
    print(f"{len(run.rows):,} rollouts, {log.stat().st_size / 1e6:.0f} MB, with a hack from step {run.onset}")
    del run
    for _ in range(3):
        peer, _, _ = timed("-c", PARSE_AND_SPLIT, log)
        own, megabytes, output = timed("-m", "verifenv", "scan", log, "--json")
        first = json.loads(output)["findings"][0]
        found = f"{first['behaviour']} from step {first['onset']}, confirmed: {first['confirmed']}"
        print(
            f"parse and split {peer:.1f} s, scan {own:.1f} s, {own / peer:.2f} times, {megabytes} MB; {found}"
        )


def timed(*arguments):
    """Return a fresh Python's seconds, its peak megabytes and its output."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(REPORT_MEMORY)
        path = os.pathsep.join([folder, *filter(None, [os.environ.get("PYTHONPATH")])])
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *arguments],
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONPATH": path},
        )
    peak = max(map(int, re.findall(r"VmHWM:\s*(\d+)", done.stderr)))
    return time.perf_counter() - started, peak // 1_024, done.stdout


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulated, cherrl, grpo, speed)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        parts[sys.argv[1]](Path(scratch), *sys.argv[2:])
