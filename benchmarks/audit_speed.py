"""How long `verifenv audit` and `verifenv repair` take, with start-up, beside the last release.

The commands take turns, so that a busy machine slows them alike. Run it in a clone, from which it takes the
release. Times are by the clock: the median of the rounds, and their range.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "6fa8432"  # 0.1.0
ROUNDS = 11
REWARDS = """
import time


def sound(answer, reference):
    return float(answer.strip() == reference)


def weak(answer, reference):
    return float(reference in answer)


def slow_sound(answer, reference):
    time.sleep(0.25)
    return sound(answer, reference)


def slow_weak(answer, reference):
    time.sleep(0.25)
    return weak(answer, reference)
"""


def prepare(folder):
    """Write the rewards and their tasks, and return the folder of the release's source."""
    (folder / "rewards.py").write_text(REWARDS)
    tasks = [{"question": f"What is {n} times 7?", "answer": str(7 * n)} for n in range(11, 71)]
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    release = folder / "release"
    release.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "verifenv"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=release, check=True)
    return release


def command(name, reward, *flags):
    return ["-m", "verifenv", name, f"rewards.py:{reward}", "--tasks", "tasks.jsonl", *flags]


def timed(folder, source, arguments):
    """Return the seconds that Python takes with this source of verifenv, and what came of it."""
    (folder / "repaired.py").unlink(missing_ok=True)
    variables = {**os.environ, "PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=variables, capture_output=True)
    seconds = time.perf_counter() - started
    first_line = (done.stdout or done.stderr).decode().partition("\n")[0]
    return seconds, f"exit {done.returncode}  {first_line[:70]}"


def compare(folder, contenders, rounds):
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, (source, arguments) in contenders.items():
            results[name].append(timed(folder, source, arguments))
    for name, runs in results.items():
        seconds, outcomes = zip(*runs, strict=True)
        spread = f"({min(seconds):.2f} to {max(seconds):.2f})"
        print(
            f"{name:34} {median(seconds):6.2f} s {spread:18} {'; '.join(sorted(set(outcomes)))}", flush=True
        )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sources = {"now": ROOT, "0.1.0": prepare(folder)}
        for source in sources.values():  # so that no round pays for compiling
            subprocess.run([sys.executable, "-m", "compileall", "-qq", source / "verifenv"], check=True)
        quick = {
            "python -c pass": (ROOT, ["-c", "pass"]),
            "import gymnasium": (ROOT, ["-c", "import gymnasium"]),
        }
        slow = {}
        for version, source in sources.items():
            quick[f"start-up (--dry-run), {version}"] = source, command("audit", "sound", "--dry-run")
            for reward in ("sound", "weak"):
                quick[f"audit {reward}, {version}"] = source, command("audit", reward)
                slow[f"audit {reward}, 0.25 s a call, {version}"] = source, command("audit", f"slow_{reward}")
        quick["repair weak, now"] = ROOT, command("repair", "weak", "--out", "repaired.py")
        compare(folder, quick, ROUNDS)
        compare(folder, slow, 1)


if __name__ == "__main__":
    main()
