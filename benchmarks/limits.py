"""Time and peak memory of `math` and `quantity` on hostile responses, each in a fresh process."""

import json
import resource
import subprocess
import sys
import time

import verifenv

MB = 1_000_000
REFERENCES = {"math": "x + 1", "quantity": "1 m"}
FORMULAS = {
    "power tower": "9^{9^{9^{9^{9}}}}",
    "plain power tower": "9**9**9**9",
    "tower of variables": "x^" * 30 + "x",
    "huge factorial": "(10^{100})!",
    "factorial of a factorial": "((99!)!)!",
    "many large factorials": "+".join(["9999!/9998!"] * 300),
    "tiny complex argument": r"\arctan(10^{-10^{9}}(1+i))",
    "huge exponent": "1e999999999999",
    "huge binomial": r"\binom{10^{30}}{10^{15}}",
    "high power of a sum": "(x+y+z)^{999999}",
    "nested sines": r"\sin(" * 35 + "10^{600}" + ")" * 35,
    "long list of roots": ",".join(rf"\sqrt{{{n}}}" for n in range(300)),
    "10,000 nested brackets": "(" * 10_000 + "1" + ")" * 10_000,
    "10,000 nested braces": "{" * 10_000 + "1" + "}" * 10_000,
}
FILLERS = [
    "So we add 2 and 3. ",
    "9",
    "{",
    "(",
    "\\[",
    "$$",
    "**a ",
    "a\n",
    "\\begin{aligned}\n",
    " ",
    "or ",
    "\\boxed{",
    "\\boxed{1}",
]
FILLERS += ["the answer is ", "<think>", "<answer>", "####", "\\begin{", ":\n- 1", "²", "\\boxed{{}"]


def response(name, size):
    if name in FORMULAS:
        return rf"\boxed{{{FORMULAS[name]}}} m"
    return name * (size // len(name))


def measure(verifier, name, size):
    verifenv.verify(verifier, "2 m", "1 m")  # loading pint is paid once in a process, not by a response
    text, start = response(name, int(size)), time.perf_counter()
    reason = verifenv.verify(verifier, text, REFERENCES[verifier]).reason
    seconds = time.perf_counter() - start
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(json.dumps([seconds, peak / 1024, reason]))


def fresh(*arguments):
    command = [sys.executable, __file__, *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main():
    for verifier in REFERENCES:
        print(f"\n{verifier}")
        for name in [*FORMULAS, *FILLERS]:
            seconds, megabytes, reason = fresh(verifier, name, MB)
            label = name if name in FORMULAS else f"1 MB of {name!r}"
            doubled = "" if name in FORMULAS else f"; 2 MB: {fresh(verifier, name, 2 * MB)[0]:.3f} s"
            print(f"  {label:<32} {seconds:.3f} s, {megabytes:.0f} MB, {reason}{doubled}", flush=True)


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
