"""Time and peak memory of `verifenv receipts check` on 1,000,000 lines. Needs 3 GB of scratch space.

The lines are 5,000 real Lab steps, written over and over. Hashing the same bytes is the peer.
"""

import hashlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym

import verifenv
from verifenv.receipts.format import Step
from verifenv.receipts.reader import Lines
from verifenv.receipts.writer import Recorder

LINES = 1_000_000


def write(folder):
    sample = verifenv.run("random", gym.make("VerifierLab-Robust-v0"), episodes=5_000, receipts=folder)
    lines = Lines(sample.receipts)
    steps = [line for _, line in lines if isinstance(line, Step)]
    recorder = Recorder(lines.header(), Path(folder, "million.jsonl"))
    for step in itertools.islice(itertools.cycle(steps), LINES - 2):
        recorder.add(step)
    print(recorder.end().receipts)


def main():
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own: a child's peak memory starts from its parent's.
        path = Path(subprocess.check_output([sys.executable, __file__, folder], text=True).strip())
        os.sync()
        start = time.perf_counter()
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")
        print(f"SHA-256 of the {path.stat().st_size / 1e9:.2f} GB file: {time.perf_counter() - start:.1f} s")
        for _ in range(3):
            start = time.perf_counter()
            child = subprocess.Popen([sys.executable, "-m", "verifenv", "receipts", "check", path])
            _, status, usage = os.wait4(child.pid, 0)
            megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            print(f"check: exit {status}, {time.perf_counter() - start:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    write(sys.argv[1]) if sys.argv[1:] else main()
