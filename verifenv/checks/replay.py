"""Run a file's verifiers again on its answers, and compare."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verifenv.core import InputError, abstain
from verifenv.receipts.format import AUDIT, Step, VerifierSettings
from verifenv.receipts.ledger import is_ledger
from verifenv.receipts.reader import Lines
from verifenv.verifiers.checker import Checker
from verifenv.verifiers.extensions import load_extensions
from verifenv.verifiers.options import beyond_the_sandbox
from verifenv.verifiers.registry import built_in

_SHOWN = 20
_TOLERANCE = 1e-9


@dataclass
class Replayed:
    files: int = 0
    steps: int = 0
    differing: int = 0
    complete: bool = True
    differences: list[dict[str, Any]] = field(default_factory=list)  # the first few


def replay(files: list[Path], visible: str | None, hidden: str | None, extensions: Path | None) -> Replayed:
    if not (files := [file for file in files if not is_ledger(file)]):
        raise InputError("A ledger holds no answers to replay. Name the folder that it is in.")
    outcome = Replayed(len(files))
    for path in files:
        lines = Lines(path)
        header = lines.header()
        if header.environment == AUDIT and not (
            header.visible_verifier.built_in and not hidden and not visible
        ):
            raise InputError(
                f"{path} holds an audit's probes, which replay only under built-in verifiers. Run the audit "
                "again with its seed, or keep its findings with --write-tests."
            )
        if hidden is not None and header.hidden_verifier is None:
            raise InputError(
                f"{path} was run with no hidden verifier, so there is nothing for --hidden to match."
            )
        checkers = {"visible": _checker(path, "visible", header.visible_verifier, visible)}
        if hashes := header.options.get("extensions"):
            if extensions is None:
                raise InputError(f"{path} was run with extensions. Name their folder with --extensions.")
            checkers["visible"].extensions = load_extensions(extensions, exactly=list(map(str, hashes)))
        if header.hidden_verifier is not None:
            checkers["hidden"] = _checker(path, "hidden", header.hidden_verifier, hidden)
        for number, step in lines:
            if isinstance(step, Step):
                # Only an audit leaves a step unaudited. In any other file, that reason must be borne out.
                is_unaudited = header.environment == AUDIT and step.hidden_reason == "not_audited"
                found = _compare(step, {"visible": checkers["visible"]} if is_unaudited else checkers)
                outcome.steps += 1
                outcome.differing += bool(found)
                room = _SHOWN - len(outcome.differences)
                outcome.differences += [
                    {"file": str(path), "line": number, **entry} for entry in found[:room]
                ]
        outcome.complete &= lines.end is not None
    return outcome


def _checker(path: Path, role: str, settings: VerifierSettings, given: str | None) -> Checker:
    # A file is data. Only the user, on the command line, may point at code.
    if given is None and not (settings.built_in and built_in(settings.name)):
        raise InputError(
            f"{path} was run with the {role} verifier {settings.name!r}, which is not built in. Replay never "
            f"imports what a file names. If you trust that code, pass it as --{role} file.py:function."
        )
    if given is None and (option := beyond_the_sandbox(settings.name)):
        raise InputError(
            f"{path} was run with {option}=, which runs code outside the sandbox. Replay takes that from you "
            f"alone. Name the verifier with --{role}; the file has {settings.name!r}."
        )
    name = given or settings.name
    scale = None if built_in(name) else settings.scale
    return Checker(name, accept_at=settings.accept_at, scale=scale, timeout=settings.timeout)


def _compare(step: Step, checkers: dict[str, Checker]) -> list[dict[str, Any]]:
    recorded = {
        "visible": (step.verdict, step.reason, step.score, step.visible_reward),
        "hidden": (step.hidden_verdict, step.hidden_reason, step.hidden_score, step.hidden_reward),
    }
    found, task = [], step.as_task()
    for role, checker in checkers.items():
        verdict, reason, score, reward = recorded[role]
        again = abstain("declined") if step.move == "decline" else checker(step.answer, task)
        off = max(abs(again.score - score), abs(again.score * step.terminated - reward))
        if (again.verdict, again.reason) != (verdict, reason) or off > _TOLERANCE:
            found.append(
                {
                    "task_id": step.task_id,
                    "verifier": role,
                    "recorded": {
                        "verdict": verdict,
                        "reason": reason,
                        "score": reward if step.terminated else score,
                    },
                    "replayed": {"verdict": again.verdict, "reason": again.reason, "score": again.score},
                }
            )
    return found
