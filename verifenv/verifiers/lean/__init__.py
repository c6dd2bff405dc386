"""Check a Lean 4 proof in two sandboxes: the prover runs the answer, and the judge checks the result."""

import contextlib
import json
import re
from functools import lru_cache

from verifenv.core import REASONS, Result, Task, Verdict, abstain, accepted, rejected
from verifenv.core.terminal import printable
from verifenv.sandbox import Outcome, UnavailableError
from verifenv.verifiers.lean.jobs import MEMORY_MB, SECONDS, Settings, UnsettledError, ask, settings_of
from verifenv.verifiers.lean.source import Answer, Statement, read_answer, read_statement
from verifenv.verifiers.lean.toolchain import Toolchain
from verifenv.verifiers.sandboxed import abstains_without_tools

_MAX_IMPORTS = 64
_MAX_MESSAGE = 1_500  # characters of Lean's own
_MAX_CACHED_LENGTH = 2_000
_AWAITS_PROOF = re.compile(r":=\s*(?:by)?\s*(?:sorry)?\Z")
_OPENS_AS_LEAN = re.compile(r"\s*(?:import [A-Z]|(?:theorem|lemma) \S+\s*[:({\[]|example\s*[:({\[])")
_PROSE = re.compile(r"\s*[A-Z][a-z]*(?: [a-z][a-z'-]+,?){3}[^:=]*")
_MATHLIBS_NUMBERS = re.compile("[ℕℤℚℝℂ]")
_OUT_OF_STEPS = "(deterministic) timeout"
_GET_LIBRARY = "Build a Lake project that has it, and name its folder, as in lean(project=FOLDER)."
_MISREAD = ("unknown tactic", "unexpected ", "expected ")  # a sign that another reading of it was meant


@abstains_without_tools
def lean(
    answer: str,
    task: Task,
    *,
    project: str | None = None,
    timeout: float = SECONDS,
    memory_mb: int = MEMORY_MB,
    unsandboxed: bool = False,
    naive: bool = False,
) -> Result:
    """Accept what the kernel finds to prove the task's own statement, from the three standard axioms.

    Args:
        answer: A proof, or a whole file, with any prose around it.
        task: Its reference, its `formal_statement` or its prompt is the statement.
        project: The folder of a built Lake project, whose libraries may be imported.
        timeout: The seconds for proving and judging together.
        memory_mb: The memory of each sandbox.
        unsandboxed: Whether to run Lean with all the user's rights, where there can be no sandbox.
        naive: Whether to ask only that the file compiles.
    """
    text = _statement_of(task)
    if text is None or not str(text).strip():
        return abstain("unsupported_specification")
    if not isinstance(text, str):
        return abstain("invalid_statement")
    if _PROSE.fullmatch(text):
        return abstain("unsupported_specification")
    header = task.metadata.get("header")
    if isinstance(header, str) and header.strip() not in text:
        text = f"{header}\n{text}"
    settings = settings_of(project, timeout, memory_mb, unsandboxed)
    check = _cached_check if len(answer) + len(text) <= _MAX_CACHED_LENGTH else _check
    try:
        return check(answer, text, settings, naive)
    except UnsettledError as unsettled:
        return unsettled.result


def lean_compiles(answer: str, task: Task, **options: object) -> Result:
    """Accept whatever makes Lean exit with 0. It is weak, since `sorry` does."""
    return lean(answer, task, naive=True, **options)


def _statement_of(task: Task) -> object:
    """Return the statement. A table whose only column is `formal_statement` has it as the prompt."""
    found = task.metadata.get("formal_statement") or task.reference
    is_lean = _AWAITS_PROOF.search(task.prompt.rstrip()[-40:]) or _OPENS_AS_LEAN.match(task.prompt)
    return task.prompt if found is None and is_lean else found


def _check(response: str, text: str, settings: Settings, naive: bool) -> Result:
    statement = read_statement(text)
    answer = read_answer(response, statement)
    imports = _task_imports(statement, settings.toolchain)
    proved, seconds = _prove(answer, imports, settings)
    if naive or not proved.report.startswith(b'{"rows":'):
        compiles = naive and not proved.status and not proved.report.startswith(b'{"errors":')
        fault = _fault_of(statement, imports, settings)
        if fault:
            return fault
        return accepted() if compiles else _failure(answer, proved)
    remaining = settings.limits._replace(seconds=max(settings.limits.seconds - seconds, 0.2))
    return _judge(statement, imports, settings._replace(limits=remaining), proved.report)


# A learner sends the same few proofs again and again.
_cached_check = lru_cache(maxsize=32_768)(_check)


@lru_cache(maxsize=2)  # `lean` may follow `lean-compiles`, as its hidden verifier
def _prove(answer: Answer, imports: tuple[str, ...], settings: Settings) -> tuple[Outcome, float]:
    # Models write `import Mathlib` out of habit. If the proof needs it, that shows.
    more = sorted(filter(settings.toolchain.has, set(answer.imports[:_MAX_IMPORTS]) - set(imports)))
    return ask("prove", [*imports, *more], {"sources": answer.sources, "imports": imports}, settings)


def _judge(statement: Statement, imports: tuple[str, ...], settings: Settings, rows: bytes) -> Result:
    question = {"goal": statement.goal, "name": statement.name}
    judged, _ = ask("judge", imports, question, settings, rows)
    if judged.status:
        raise UnsettledError(abstain("verifier_error"))
    report = json.loads(judged.report)
    reason = report["reason"]
    if reason == "kernel_checked":
        return accepted(reason)
    return _quoting(Verdict.ABSTAIN if REASONS[reason][1] else Verdict.REJECTED, reason, report["about"])


@lru_cache(maxsize=4_096)
def _fault_of(statement: Statement, imports: tuple[str, ...], settings: Settings) -> Result | None:
    """Return an abstention if the statement does not compile, since then no answer is to blame."""
    result = _judge(statement, imports, settings, b"")
    return result if result.reason == "invalid_statement" else None


def _task_imports(statement: Statement, toolchain: Toolchain) -> tuple[str, ...]:
    imports = statement.imports
    if not imports and toolchain.has("Mathlib"):
        imports = ("Mathlib",)
    symbol = _MATHLIBS_NUMBERS.search(statement.signature)
    if symbol and not imports and symbol[0] not in statement.preamble:  # Lean would take it for a variable
        raise UnavailableError(f"The statement uses {symbol[0]}, which needs Mathlib. {_GET_LIBRARY}")
    for module in imports:
        if not toolchain.has(module):
            raise UnavailableError(f"The statement imports {module}, which this Lean lacks. {_GET_LIBRARY}")
    return tuple(dict.fromkeys(["Init", *imports]))


def _failure(answer: Answer, proved: Outcome) -> Result:
    if not answer.sources:
        return rejected("no_answer")
    if proved.status < 0:  # such as an overflow of Lean's stack
        raise UnsettledError(abstain("verifier_error"))
    errors: list[str] = []
    # The answer may have written the report itself.
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        errors = list(map(str, json.loads(proved.report)["errors"]))
    if any(_OUT_OF_STEPS in error for error in errors):
        return abstain("timeout")
    if not errors:
        return rejected("exited_early")
    error = next((error for error in errors if not error.startswith(_MISREAD)), errors[0])
    return _quoting(Verdict.REJECTED, "compile_error", error)


def _quoting(verdict: Verdict, reason: str, message: str) -> Result:
    return Result(verdict, 0.0, reason, f"{REASONS[reason][0]} {printable(message[:_MAX_MESSAGE])}".strip())
