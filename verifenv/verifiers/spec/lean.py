"""Statements for Lean, from a template and terms.

Lean's judge elaborates a statement, and elaborating can run code. So whatever goes into one, from the
proposal, the task or the answer, is held to a small vocabulary that has no tactics, commands or macros.
"""

import re
from collections.abc import Collection, Mapping

from verifenv.core import InputError, Result, Task, abstain, rejected
from verifenv.core.fences import code_blocks
from verifenv.verifiers.answers.programs import without_prose_marks
from verifenv.verifiers.lean import lean
from verifenv.verifiers.spec.syntax import NAME, Prove

MAX_TERM = 1_000  # characters
_MEMORY_MB = 1024  # for each of the prover and the judge
_SLOT = re.compile(rf"\{{({NAME})\}}")
_BOXED = re.compile(r"[\s$]*\\boxed\{([^{}]*)\}[\s$.]*")
_TOKEN = re.compile(
    r"\s+|\d{1,30}(?!\w)|(?P<word>\.?[A-Za-z][A-Za-z0-9]*'?)(?![\w!?%])|<->|->|=>|<=|>=|\+\+|::|&&|\|\||[=!]="
    r"|:(?!=)|/(?!-)|-(?![-/])|[+*^%=<>≤≥≠¬∧∨→↔∀∃∣∈∉,()\[\]]",
    re.A,
)
WORDS = frozenset("Nat Int Bool List Prop True False true false fun if then else min max xs ys".split())
FIELDS = frozenset(
    "length reverse sum map filter take drop range replicate count append gcd lcm natAbs toNat succ".split()
)


def fault_in(term: str) -> str | None:
    position, depth = 0, 0
    while position < len(term):
        if not (token := _TOKEN.match(term, position)):
            return f"{term[position : position + 12]!r} is outside the vocabulary"
        word = token["word"] or "x"
        if not (
            word[1:] in FIELDS if word[0] == "." else word in WORDS or re.fullmatch(r"[A-Za-z]\d?'?", word)
        ):
            return f"{word!r:.40} is outside the vocabulary, in which a variable is one letter"
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if depth < 0:  # it would close the brackets that it is put in
            break
        position = token.end()
    return "its brackets do not match" if depth else None if term.strip() else "it is empty"


def check_template(template: str, names: Collection[str]) -> None:
    if strangers := [name for name in _SLOT.findall(template) if name not in names]:
        raise InputError(f"{{{strangers[0]}}} must be declared above, as a number or a term.")
    if fault := fault_in(_SLOT.sub(" x ", template)):
        raise InputError(f"In the statement, {fault}.")


def slots_of(template: str) -> set[str]:
    return set(_SLOT.findall(template))


def read_term(text: str) -> str | None:
    text = without_prose_marks(text)
    text = boxed[1] if (boxed := _BOXED.fullmatch(text)) else text
    blocks = code_blocks(text, ("lean", "lean4"))
    term = " ".join((blocks[0] if len(blocks) == 1 else text)[: 2 * MAX_TERM].split())
    return None if len(text) > 100_000 or len(term) > MAX_TERM or fault_in(term) else term


def prove(step: Prove, terms: Mapping[str, str], proof: str, seconds: float) -> Result:
    claim = _SLOT.sub(lambda slot: f"({terms[slot[1]]})", step.template)
    if step.tactic is None:
        result = _checked(claim, proof, seconds)
        # The statement is not shown, so one that is worded otherwise may be just as good.
        return abstain("undecided") if result.reason == "other_statement" else result
    result = _checked(claim, _tactic(step.tactic), seconds / 2)
    if result.reason == "invalid_statement":  # the template has passed its tests, so the term is at fault
        return abstain("unreadable_answer")
    if result.verdict != "rejected":
        return result
    # A tactic that fails has shown nothing. Only a proof of the opposite rejects.
    refuted = (
        step.tactic == "decide" and _checked(f"¬ ({claim})", "by decide", seconds / 2).verdict == "accepted"
    )
    return rejected("requirement_failed") if refuted else abstain("undecided")


def _tactic(name: str) -> str:
    return "by decide" if name == "decide" else f"by\n  intros\n  {name}"


def _checked(claim: str, proof: str, seconds: float) -> Result:
    # With no implicit variables, a stray letter in an answer is an error, not a quantifier.
    statement = f"set_option autoImplicit false\ntheorem claim : {claim}"
    return lean(proof, Task("", "", statement), timeout=seconds, memory_mb=_MEMORY_MB)
