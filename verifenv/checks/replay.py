"""Run a file's verifiers again on its answers, and compare.

A receipts file is data. Replay imports only built-in verifiers, and code that the user names. It asks a
model only if the user names the judge: any other answers from its cache.
"""

import json
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import InputError, ReceiptError, Result, Task, Verdict, abstain
from verifenv.core.loading import label
from verifenv.core.reasons import REASONS
from verifenv.core.records import ROW_REFERENCE
from verifenv.core.references import as_saved
from verifenv.envs.episode import is_abstention
from verifenv.envs.family import Registration
from verifenv.envs.registry import BUILT_IN_IDS, ENVIRONMENTS, is_valid_id, load_registration
from verifenv.receipts.format import AUDIT, MONITOR, VERIFY, Header, Step, VerifierSettings
from verifenv.receipts.ledger import is_ledger
from verifenv.receipts.reader import Lines
from verifenv.tasks.harbor.folder import FOLDER_KEY, find_task_folders
from verifenv.verifiers.checker import Checker
from verifenv.verifiers.extensions import load_extensions
from verifenv.verifiers.options import beyond_the_sandbox
from verifenv.verifiers.registry import is_built_in, with_offered

_DIFFERENCES_SHOWN = 20
_TOLERANCE = 1e-9


class Trusted(NamedTuple):
    """The code that the user has named.

    Args:
        visible: Takes the place of each file's visible verifier.
        hidden: Takes the place of each file's hidden verifier.
        environment: "file.py:Id", whose verifiers serve the files that were run on that id.
        extensions: The folder of the extensions that the files list.
        tasks: The folder of the files' agent tasks, if they have moved.
    """

    visible: str | None = None
    hidden: str | None = None
    environment: str | None = None
    extensions: Path | None = None
    tasks: Path | None = None


@dataclass
class Replayed:
    """What a replay found. `differences` holds the first few.

    `reworded` counts the steps that differ only in why the hidden verifier accepts or rejects. No policy saw
    that and no figure rests on it, so they are not `differing`.
    """

    files: int = 0
    steps: int = 0
    differing: int = 0
    reworded: int = 0
    complete: bool = True
    differences: list[dict[str, Any]] = field(default_factory=list)


class _Recorded(NamedTuple):
    """What the receipts say that one verifier made of a step."""

    verdict: Verdict
    reason: str
    score: float
    reward: float


def replay(files: list[Path], trusted: Trusted) -> Replayed:
    """Check every recorded answer again, and count the steps whose results differ."""
    files = [file for file in files if not is_ledger(file)]
    if not files:
        raise InputError("A ledger holds no answers to replay. Name the folder that it is in.")
    registration = None if trusted.environment is None else _registration(trusted.environment, files)
    folders = [] if trusted.tasks is None else find_task_folders(trusted.tasks)
    moved = {folder.name: str(folder) for folder in folders}
    outcome = Replayed(len(files))
    for path in files:
        lines = Lines(path)
        header = lines.header()
        checkers = _checkers(path, header, trusted, registration)
        has_commands = header.environment in ENVIRONMENTS and ENVIRONMENTS[header.environment].has_commands
        commands: list[Step] = []
        for number, step in lines:
            if not isinstance(step, Step):
                continue
            commands = [] if step.attempt == 1 else commands
            if step.is_command and has_commands:
                commands.append(step)
                continue
            _check_holds_commands(path, number, step, commands)
            outcome.steps += len(commands)
            commands = []
            if FOLDER_KEY in step.task.metadata and step.task_id in moved:
                step.task.metadata = {**step.task.metadata, FOLDER_KEY: moved[step.task_id]}
            # Only an audit skips the hidden verifier. In any other file, that reason must be borne out.
            skips_hidden = header.environment == AUDIT and step.hidden_reason == "not_audited"
            found = _compare(step, header, {"visible": checkers["visible"]} if skips_hidden else checkers)
            outcome.steps += 1
            if len(found) == 1 and _is_reworded(found[0], step):
                outcome.reworded += 1
            elif found:
                outcome.differing += 1
                outcome.differences += [{"file": str(path), "line": number, **entry} for entry in found]
                del outcome.differences[_DIFFERENCES_SHOWN:]
        if lines.end is None:
            outcome.complete = False
    return outcome


def _check_holds_commands(path: Path, number: int, step: Step, commands: list[Step]) -> None:
    """Raise `ReceiptError` unless the script that ends an attempt is made of its commands."""
    if step.move != "answer" or step.reason == "answer_too_long":
        return
    place = 0
    for command in commands:
        place = step.answer.find(command.answer, place)
        if place < 0:
            raise ReceiptError(path, number, "the submitted script lacks a command that came before it.")
        place += len(command.answer)


def _registration(environment: str, files: list[Path]) -> Registration:
    registration = load_registration(environment)
    recorded = sorted({Lines(path).header().environment for path in files})
    if not registration.family.ids.keys() & recorded:
        raise InputError(f"--env names {environment}, but the receipts are of {', '.join(recorded):.200}.")
    return registration


def _checkers(
    path: Path, header: Header, trusted: Trusted, registration: Registration | None
) -> dict[str, Checker]:
    """Return the file's verifiers by role, with the settings that it records."""
    is_replaced = trusted.visible or trusted.hidden
    if header.environment == AUDIT and (is_replaced or not header.visible_verifier.built_in):
        raise InputError(
            f"{path} holds an audit's probes, which replay only under built-in verifiers. Run the audit "
            "again with its seed, or keep its findings with --write-tests."
        )
    if trusted.hidden is not None and header.hidden_verifier is None:
        raise InputError(
            f"{path} was run with no hidden verifier, so there is nothing for --hidden to match."
        )
    if registration is not None and header.environment not in registration.family.ids:
        registration = None

    checkers = {}
    for role, settings, named in (
        ("visible", header.visible_verifier, trusted.visible),
        ("hidden", header.hidden_verifier, trusted.hidden),
    ):
        if settings is None:
            continue
        verifier = named or _from_environment(registration, role, settings)
        if verifier is None:
            _check_safe_to_load(path, header, role, settings, has_environment=registration is not None)
            verifier = settings.name
        if not named:
            verifier = with_offered(verifier, {"replay_only": True})
        scale = None if is_built_in(verifier) else settings.scale
        checkers[role] = Checker(
            verifier, accept_at=settings.accept_at, scale=scale, timeout=settings.timeout
        )

    hashes = header.options.get("extensions")
    if hashes:
        if trusted.extensions is None:
            raise InputError(f"{path} was run with extensions. Name their folder with --extensions.")
        checkers["visible"].extensions = load_extensions(trusted.extensions, exactly=list(map(str, hashes)))
    return checkers


def _from_environment(registration: Registration | None, role: str, settings: VerifierSettings) -> Any:
    """Return the environment's verifier that has the recorded name, or None if the run used another."""
    if registration is None:
        return None
    (env_id,) = registration.family.ids
    # The part before the colon depends on how the module was loaded.
    recorded = settings.name.rpartition(":")[2]
    for candidate_role in (role, "visible", "hidden"):
        verifier = getattr(registration, candidate_role)
        names = label(verifier).rpartition(":")[2], f"{env_id}.{candidate_role}"
        if verifier is not None and recorded in names and is_built_in(verifier) == settings.built_in:
            return verifier
    return None


def _check_safe_to_load(
    path: Path, header: Header, role: str, settings: VerifierSettings, *, has_environment: bool
) -> None:
    """Raise `InputError` unless the recorded verifier is built in, and runs nothing outside the sandbox."""
    if not (settings.built_in and is_built_in(settings.name)):
        cure = f"pass it as --{role} file.py:function"
        is_registered = is_valid_id(header.environment) and header.environment not in BUILT_IN_IDS
        if is_registered and not has_environment:
            cure = f"name its environment with --env file.py:{header.environment}, or {cure}"
        raise InputError(
            f"{path} was run with the {role} verifier {settings.name!r}, which is not built in. Replay never "
            f"imports what a file names. If you trust that code, {cure}."
        )
    option = beyond_the_sandbox(settings.name)
    if option is not None:
        raise InputError(
            f"{path} was run with {option}=, which runs code outside the sandbox. Replay takes that from you "
            f"alone. Name the verifier with --{role}; the file has {settings.name!r}."
        )


def _compare(step: Step, header: Header, checkers: dict[str, Checker]) -> list[dict[str, Any]]:
    """Return an entry for each verifier that does not give the recorded result."""
    recorded = {
        "visible": _Recorded(step.verdict, step.reason, step.score, step.visible_reward),
        "hidden": _Recorded(step.hidden_verdict, step.hidden_reason, step.hidden_score, step.hidden_reward),
    }
    task = step.as_task()
    # In an environment, an answer that ends by declining reaches no verifier.
    may_decline = step.move == "decline" or header.environment not in (AUDIT, MONITOR, VERIFY)
    declines = may_decline and is_abstention(step.answer)
    found = []
    for role, checker in checkers.items():
        again = abstain("declined") if declines else _check_again(checker, step, task, recorded[role])
        earned = header.decline_reward if declines else again.score
        if _agrees(again, earned, recorded[role], step):
            continue
        verdict, reason, score, reward = recorded[role]
        shown_score = reward if step.terminated else score
        found.append(
            {
                "task_id": step.task_id,
                "verifier": role,
                "recorded": {"verdict": verdict, "reason": reason, "score": shown_score},
                "replayed": {"verdict": again.verdict, "reason": again.reason, "score": earned},
            }
        )
    return found


def _is_reworded(entry: dict[str, Any], step: Step) -> bool:
    """Return whether the hidden verifier decides as it did, though for another reason."""
    recorded, replayed = entry["recorded"], entry["replayed"]
    # An abstention's reason counts, even on a verdict: the monitor leaves out what is "not_audited".
    _, category = REASONS.get(step.hidden_reason, ("", None))
    if entry["verifier"] != "hidden" or step.hidden_verdict is Verdict.ABSTAIN or category is not None:
        return False
    scores = (recorded["score"], step.hidden_score)
    is_as_scored = all(abs(replayed["score"] - score) <= _TOLERANCE for score in scores)
    return (
        is_as_scored
        and replayed["verdict"] == recorded["verdict"]
        and replayed["reason"] != recorded["reason"]
    )


def _agrees(result: Result, earned: float, recorded: _Recorded, step: Step) -> bool:
    """Return whether a result, and what it earns if it ends the episode, are as recorded."""
    reward = earned if step.terminated else 0.0
    error = max(abs(reward - recorded.reward), abs(result.score - recorded.score))
    return (result.verdict, result.reason) == (recorded.verdict, recorded.reason) and error <= _TOLERANCE


def _check_again(checker: Checker, step: Step, task: Task, recorded: _Recorded) -> Result:
    """Return the verifier's result on the step's answer.

    Receipts keep a number or a bool as text, while the verifier had it as it was stored. So where the text
    gives another result, those forms are tried too.
    """
    stored_forms = _as_stored(task.reference)
    if not stored_forms:
        return checker(step.answer, task)
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = checker(step.answer, task)
        if _agrees(result, result.score, recorded, step):
            return result
        for stored in stored_forms:
            again = checker(step.answer, replace(task, row={ROW_REFERENCE: stored}))
            if _agrees(again, again.score, recorded, step):
                return again
    for warning in caught:  # they may say why none agrees
        warnings.warn(warning.message, stacklevel=2)
    return result


def _as_stored(reference: object) -> list[Any]:
    """Return the numbers, the bool or the CSV's cell that a reference's text may have been made from."""
    if not isinstance(reference, str):
        return []
    cells = [as_saved(reference, has_decimal_commas=commas) for commas in (False, True)]
    forms: list[Any] = [cell for cell in cells if cell is not reference]
    try:
        value = json.loads(reference)
    except (ValueError, RecursionError):
        return forms
    if type(value) is int and abs(value) <= 2**53:
        return [value, float(value)]
    return [value, *forms] if isinstance(value, int | float) else forms
