"""Check a proof as a person would: compile it under the question's statement, and read `#print axioms`.

The visible check exports a proof to a judge of its own, so it can let any code run. This one trusts Lean's
own messages, so it takes only a lone proof with no way to run code. Of any other answer it can still show
that the statement is false. The two share Lean, and the way in which it is started in the sandbox.
"""

import json
import re
import textwrap
from functools import lru_cache
from typing import Any

from verifenv.core import Result, abstain, accepted, rejected
from verifenv.verifiers.lean.jobs import Settings, UnsettledError, ask, settings_of
from verifenv.verifiers.sandboxed import abstains_without_tools

_STANDARD_AXIOMS = {"propext", "Quot.sound", "Classical.choice"}
_LONGEST_RESPONSE = 20_000  # characters
_BLOCK = re.compile(r"^```(?:lean4?)?[ \t]*\n(.*?)^```", re.M | re.S)
_COMMENT = re.compile(r"--[^\n]*|/-.*?-/", re.S)
_HEADER = re.compile(r"(?m)^(?:import|open) .*\n")
# With none of these, a proof can neither run code of its own nor leave its brackets, nor forge a message.
_BEYOND_A_PROOF = re.compile(r"""["`#«\\]|'[()]'|--|/-|-/|set_option|run_|_elab|unsafe|eval|include_str""")
# Only errors come back, and `#guard_msgs` makes one of any message.
_ASK_FOR_AXIOMS = "#guard_msgs in\n#print axioms t\n"
_AXIOMS = re.compile(
    r"[^\n]*`#guard_msgs`[^\n]*[-+\s]+"
    r"info: 't' (?:does not depend on any axioms|depends on axioms: \[([^]]*)\])"
)
_MISLAID = ("unknown tactic", "unexpected ", "expected ", "unterminated ")

_BINDER = re.compile(r"\(([\w ]+) : ([^()]+)\)")
_SMALL_VALUES = {"Nat": "List.range 12", "List Nat": "[[], [1], [1, 2]]", "Prop": "[true, false]"}


def check(response: str, question: str, **options: Any) -> Result:
    """Check a response against the Lean statement in a question."""
    statement = _BLOCK.search(question)
    if statement is None or "theorem t " not in statement[1]:
        return abstain("unsupported_task")
    return _check_with_lean(response, statement[1].strip(), **options)


@abstains_without_tools
def _check_with_lean(response: str, statement: str, **options: Any) -> Result:
    settings = settings_of(**options)
    try:
        result = _check_proof(response, statement, settings)
        if result.verdict == "abstain" and _has_counter_example(statement, settings):
            return rejected("counter_example")
        return result
    except UnsettledError as unsettled:
        return unsettled.result


def _check_proof(response: str, statement: str, settings: Settings) -> Result:
    if len(response) > _LONGEST_RESPONSE:
        return abstain("unreadable_answer")
    blocks = _BLOCK.findall(response)
    code = _COMMENT.sub(" ", blocks[-1] if blocks else response)
    proof = _proof_alone(_HEADER.sub("", code), statement)
    if not proof or _BEYOND_A_PROOF.search(proof) or not _stays_in_brackets(proof):
        return abstain("unreadable_answer")
    # A failure counts only where the response can have meant nothing else.
    is_all_there = len(blocks) <= 1 and not _HEADER.search(code)
    if re.match(r"by\b", proof):
        result = _compile(statement, proof, settings)
    else:
        is_all_there = is_all_there and "\n" not in proof
        result = _compile(statement, f"by\n{textwrap.indent(proof, '  ')}", settings)
        as_term = _compile(statement, proof, settings) if result.verdict != "accepted" else result
        if as_term.reason in ("kernel_checked", "unfinished_proof"):
            result = as_term
    return result if is_all_there or result.verdict == "accepted" else abstain("undecided")


def _proof_alone(code: str, statement: str) -> str:
    """Return the code without the statement, if it begins by repeating that."""
    theorem = statement[statement.index("theorem t ") :]
    for repeated in (statement, theorem, ""):
        head = re.match(r"\s*" + r"\s+".join(map(re.escape, repeated.split())) + r"\s*:=", code)
        if head:
            return code[head.end() :].strip()
    return textwrap.dedent(code).strip()


def _stays_in_brackets(proof: str) -> bool:
    depth = 0
    for bracket in re.findall("[()]", proof):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            return False
    return depth == 0


@lru_cache(maxsize=32_768)  # a learner sends the same few proofs again and again
def _compile(statement: str, proof: str, settings: Settings) -> Result:
    """Return what Lean says of a theorem named t. No command can stand within the proof's brackets."""
    error = _first_error(f"{statement} := (\n{proof}\n)\n{_ASK_FOR_AXIOMS}", settings)
    printed = _AXIOMS.match(error)
    if printed:
        others = set(re.findall(r"[^\s,+]+", printed[1] or "")) - _STANDARD_AXIOMS
        if "sorryAx" in others:
            return rejected("unfinished_proof")
        return rejected("forbidden_axiom") if others else accepted("kernel_checked")
    if "(deterministic) timeout" in error:
        return abstain("timeout")
    if not error or "`#guard_msgs`" in error:  # this Lean does not word it as expected
        return abstain("verifier_error")
    return abstain("unreadable_answer") if error.startswith(_MISLAID) else rejected("compile_error")


def _has_counter_example(statement: str, settings: Settings) -> bool:
    """Return whether Lean finds the statement false for some small values of its variables."""
    definitions, _, signature = statement.partition("theorem t ")
    conditions = ""
    binder = _BINDER.match(signature)
    while binder:
        names, kind = binder.groups()
        if kind in _SMALL_VALUES:
            conditions += "".join(f"∀ {name} ∈ {_SMALL_VALUES[kind]}, " for name in names.split())
        else:
            conditions += f"({kind}) → "
        signature = signature[binder.end() :].lstrip()
        binder = _BINDER.match(signature)
    negation = f"{definitions}theorem t : ¬ ({conditions}{signature.removeprefix(':')})"
    return _compile(negation, "by decide", settings).verdict == "accepted"


def _first_error(source: str, settings: Settings) -> str:
    imports = ("Init", "Mathlib") if settings.toolchain.has("Mathlib") else ("Init",)
    outcome, _ = ask("prove", imports, {"sources": [source], "imports": imports}, settings)
    if outcome.status:
        raise UnsettledError(abstain("verifier_error"))
    errors: list[str] = json.loads(outcome.report).get("errors", [])
    return errors[0] if errors else ""
