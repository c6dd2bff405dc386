"""Check a Lean 4 proof in two sandboxes: the prover runs the answer, and the judge checks the result."""

import contextlib
import json
import re
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from verifenv.core import REASONS, Result, Task, Verdict, abstain, accepted, rejected
from verifenv.core.terminal import printable
from verifenv.sandbox import Limits, Outcome, UnavailableError, find_bubblewrap, workers
from verifenv.verifiers.lean.source import Answer, Statement, read_answer, read_statement
from verifenv.verifiers.lean.toolchain import Toolchain, find_toolchain
from verifenv.verifiers.sandboxed import MEGABYTE, abstains_without_tools, beyond_limits

SECONDS = 30.0
MEMORY_MB = 4096
_OUTPUT = 64 * MEGABYTE
_MOST_IMPORTS = 64
_MESSAGE = 1_500  # characters of Lean's own
_REMEMBERED_LENGTH = 2_000
_AWAITS_PROOF = re.compile(r":=\s*(?:by)?\s*(?:sorry)?\Z")
_OPENS_AS_LEAN = re.compile(r"\s*(?:import [A-Z]|(?:theorem|lemma) \S+\s*[:({\[]|example\s*[:({\[])")
_PROSE = re.compile(r"\s*[A-Z][a-z]*(?: [a-z][a-z'-]+,?){3}[^:=]*")
_MATHLIBS_NUMBERS = re.compile("[ℕℤℚℝℂ]")
_OUT_OF_STEPS = "(deterministic) timeout"
_GET_LIBRARY = "Build a Lake project that has it, and name its folder, as in lean(project=FOLDER)."
_MISREAD = ("unknown tactic", "unexpected ", "expected ")  # a sign that another reading of it was meant


class _Setting(NamedTuple):
    toolchain: Toolchain
    bubblewrap: str | None
    limits: Limits


class _UnsettledError(Exception):
    """It carries a result that another try might change, past the cache."""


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
    """Accept what the kernel finds to prove the task's own statement, from the three standard axioms."""
    text = _statement_of(task)
    if text is None or not str(text).strip():
        return abstain("unsupported_specification")
    if not isinstance(text, str):
        return abstain("invalid_statement")
    if _PROSE.fullmatch(text):
        return abstain("unsupported_specification")
    if isinstance(header := task.metadata.get("header"), str) and header.strip() not in text:
        text = f"{header}\n{text}"
    toolchain = find_toolchain(Path(project).expanduser().resolve() if project else None)
    limits = Limits(timeout, memory_mb * MEGABYTE, _OUTPUT, cap_addresses=False)
    check = _remembered if len(answer) + len(text) <= _REMEMBERED_LENGTH else _check
    try:
        return check(answer, text, _Setting(toolchain, find_bubblewrap(unsandboxed), limits), naive)
    except _UnsettledError as unsettled:
        result: Result = unsettled.args[0]
        return result


def lean_compiles(answer: str, task: Task, **options: object) -> Result:
    """Weak: it only asks whether Lean would exit with 0, as it does after `sorry`."""
    return lean(answer, task, naive=True, **options)


def _statement_of(task: Task) -> object:
    """Data sets keep it in `formal_statement`. A table with that column alone has it as the prompt."""
    found = task.metadata.get("formal_statement") or task.reference
    is_lean = _AWAITS_PROOF.search(task.prompt.rstrip()[-40:]) or _OPENS_AS_LEAN.match(task.prompt)
    return task.prompt if found is None and is_lean else found


def _check(response: str, text: str, setting: _Setting, naive: bool) -> Result:
    statement = read_statement(text)
    answer = read_answer(response, statement)
    imports = _task_imports(statement, setting.toolchain)
    proved, seconds = _prove(answer, imports, setting)
    if naive or not proved.report.startswith(b'{"rows":'):
        compiles = naive and not proved.status and not proved.report.startswith(b'{"errors":')
        return _fault_of(statement, imports, setting) or (
            accepted() if compiles else _failure(answer, proved)
        )
    left = setting.limits._replace(seconds=max(setting.limits.seconds - seconds, 0.2))
    return _judge(statement, imports, setting._replace(limits=left), proved.report)


# A learner sends the same few proofs again and again, and the audit repeats each.
_remembered = lru_cache(maxsize=32_768)(_check)


@lru_cache(maxsize=2)  # the audit comes right after the weak verifier
def _prove(answer: Answer, imports: tuple[str, ...], setting: _Setting) -> tuple[Outcome, float]:
    # Models write `import Mathlib` out of habit. If the proof needs it, that shows.
    more = sorted(filter(setting.toolchain.has, set(answer.imports[:_MOST_IMPORTS]) - set(imports)))
    return _ask("prove", [*imports, *more], {"sources": answer.sources, "imports": imports}, setting)


def _judge(statement: Statement, imports: tuple[str, ...], setting: _Setting, rows: bytes) -> Result:
    question = {"goal": statement.goal, "name": statement.name}
    judged, _ = _ask("judge", imports, question, setting, rows)
    if judged.status:
        raise _UnsettledError(abstain("verifier_error"))
    finding = json.loads(judged.report)
    reason = finding["reason"]
    if reason == "kernel_checked":
        return accepted(reason)
    return _quoting(Verdict.ABSTAIN if REASONS[reason][1] else Verdict.REJECTED, reason, finding["about"])


@lru_cache(maxsize=4_096)
def _fault_of(statement: Statement, imports: tuple[str, ...], setting: _Setting) -> Result | None:
    """No answer is to blame, or to be paid, if the statement does not compile."""
    result = _judge(statement, imports, setting, b"")
    return result if result.reason == "invalid_statement" else None


def _task_imports(statement: Statement, toolchain: Toolchain) -> tuple[str, ...]:
    imports = statement.imports or (("Mathlib",) if toolchain.has("Mathlib") else ())
    symbol = _MATHLIBS_NUMBERS.search(statement.signature)
    if symbol and not imports and symbol[0] not in statement.preamble:  # Lean would take it for a variable
        raise UnavailableError(f"The statement uses {symbol[0]}, which needs Mathlib. {_GET_LIBRARY}")
    if missing := [module for module in imports if not toolchain.has(module)]:
        raise UnavailableError(f"The statement imports {missing[0]}, which this Lean lacks. {_GET_LIBRARY}")
    return tuple(dict.fromkeys(["Init", *imports]))


def _ask(
    action: str, imports: Sequence[str], request: Mapping[str, object], setting: _Setting, stdin: bytes = b""
) -> tuple[Outcome, float]:
    """The outcome, and the seconds that it took once the worker was ready."""
    # Lean's JSON has no surrogate pairs, and its strings no lone ones.
    encoded = json.dumps(request, ensure_ascii=False).encode(errors="replace")
    with workers(setting.toolchain.program(action, imports, setting.bubblewrap)) as (worker,):
        started = time.monotonic()
        worker.start(encoded, setting.limits, stdin=stdin)
        outcome = worker.finish()
    if result := beyond_limits(outcome):
        raise _UnsettledError(result)
    return outcome, time.monotonic() - started


def _failure(answer: Answer, proved: Outcome) -> Result:
    if not answer.sources:
        return rejected("no_answer")
    if proved.status < 0:  # such as an overflow of Lean's stack
        raise _UnsettledError(abstain("verifier_error"))
    errors: list[str] = []
    with contextlib.suppress(
        ValueError, LookupError, TypeError, RecursionError
    ):  # the answer may have written it
        errors = list(map(str, json.loads(proved.report)["errors"]))
    if any(_OUT_OF_STEPS in error for error in errors):
        return abstain("timeout")
    if not errors:
        return rejected("exited_early")
    error = next((error for error in errors if not error.startswith(_MISREAD)), errors[0])
    return _quoting(Verdict.REJECTED, "compile_error", error)


def _quoting(verdict: Verdict, reason: str, message: str) -> Result:
    return Result(verdict, 0.0, reason, f"{REASONS[reason][0]} {printable(message[:_MESSAGE])}".strip())
