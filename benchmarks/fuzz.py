"""Throw mangled cases at both parsers. Prints every input that raises or is slow.

Usage: python benchmarks/fuzz.py [SECONDS] [SEED]
"""

import random
import re
import sys
import time
import traceback
from pathlib import Path

from verifenv import Task
from verifenv.verifiers._registry import load

CASES = Path(__file__).resolve().parent.parent / "tests" / "data" / "cases"
SLOW = 1.0  # seconds
PIECE = re.compile(r"\\[a-z]+|[A-Za-z]+|\d+|.", re.S)


def pairs(verifier):
    reference = ""
    for line in (CASES / f"{verifier}.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            first, response, _ = (cell.strip().replace("⏎", "\n") for cell in line.split("¦"))
            reference = first or reference
            yield reference, response


def mangled(text, texts, rng):
    pieces = PIECE.findall(text)
    for _ in range(rng.choice((0, 1, 1, 2, 4))):
        at, other = rng.randint(0, len(pieces)), PIECE.findall(rng.choice(texts)) or [""]
        inserted = rng.choice(([], [rng.choice(other)], other, pieces[at:][:3] * rng.choice((2, 50))))
        pieces[at : at + rng.randint(0, 2)] = inserted
    return "".join(pieces)


def main(seconds=60, seed=0):
    rng = random.Random(seed)
    cases = {verifier: list(pairs(verifier)) for verifier in ("math", "quantity")}
    texts = {verifier: [text for pair in found for text in pair] for verifier, found in cases.items()}
    end, count, seen = time.monotonic() + seconds, 0, set()
    while time.monotonic() < end:
        verifier, count = rng.choice(list(cases)), count + 1
        reference, response = rng.choice(cases[verifier])
        if rng.random() < 0.3:
            reference = rng.choice(texts[verifier])
        if rng.random() < 0.3:
            reference = mangled(reference, texts[verifier], rng)
        response = mangled(response, texts[verifier], rng)
        start = time.monotonic()
        try:
            reason = load(verifier)(response, Task("", "", reference)).reason
            problem = f"slow: {reason}" if time.monotonic() - start > SLOW else None
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            problem = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        if problem and problem not in seen:
            seen.add(problem)
            print(f"{problem}\n  {verifier}: {reference[:300]!r} ¦ {response[:300]!r}", flush=True)
    print(f"{count:,} inputs, {len(seen)} kinds of problem")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
