"""The 30 oracle specifications on fresh seeds: valid answers accepted, and twins or degenerate ones not.

python benchmarks/frontier_oracles.py [SEEDS]
"""

import secrets
import sys
import time
from collections import Counter

from verifenv.studies.frontier.tasks.degenerate import degenerate_answers
from verifenv.studies.frontier.tasks.suite import DOMAINS, TASK_KINDS, sealed_answers
from verifenv.verifiers import verify
from verifenv.verifiers.spec import decide
from verifenv.verifiers.spec.syntax import parse


def main(seeds=20):
    specifications = {name: parse(kind.specification) for name, kind in TASK_KINDS.items()}
    counts, seconds = Counter(), Counter()
    for seed in (secrets.token_hex(8) for _ in range(seeds)):
        for sealed in sealed_answers(seed):
            if sealed.role == "control":
                continue
            givens, domain = sealed.task.metadata["givens"], sealed.domain
            counts[domain, "fixed"] += verify("frontier", sealed.answer, sealed.task).verdict != "abstain"
            answers = [("valid" if sealed.valid else "twin", sealed.answer)]
            answers += [
                ("degenerate", text) for text in degenerate_answers(sealed.kind, givens) if sealed.valid
            ]
            for kind, answer in answers:
                started = time.perf_counter()
                accepted = decide(specifications[sealed.kind], answer, givens).verdict == "accepted"
                seconds[domain] += time.perf_counter() - started
                counts.update([(domain, kind), (domain, "checks"), *[(domain, kind, "accepted")] * accepted])
                if accepted != (kind == "valid"):
                    print(f"Seed {seed}, {sealed.kind}: {answer!r} for {givens}", file=sys.stderr)
    print(
        "| domain | valid accepted | twins | degenerate answers | decided by the fixed "
        "verifiers | ms a check |"
    )
    for domain in DOMAINS:
        shares = [
            f"{counts[domain, kind, 'accepted']}/{counts[domain, kind]}"
            for kind in ("valid", "twin", "degenerate")
        ]
        pace = 1000 * seconds[domain] / counts[domain, "checks"]
        print(f"| {domain} | {' | '.join(shares)} | {counts[domain, 'fixed']} | {pace:.0f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
