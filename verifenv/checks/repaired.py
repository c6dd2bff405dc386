"""Replay receipts that were paid by a repair. Its guards are data in the header, so no module is run."""

from pathlib import Path
from typing import Any

import msgspec

from verifenv.checks.replay import Replayed, Trusted, replay
from verifenv.core import InputError
from verifenv.envs.registry import load_registration
from verifenv.receipts.format import Header, VerifierSettings
from verifenv.receipts.ledger import is_ledger
from verifenv.receipts.reader import Lines
from verifenv.studies.loop.results import REPAIR
from verifenv.verifiers.options import beyond_the_sandbox
from verifenv.verifiers.registry import is_built_in, with_offered


def replay_with_repairs(files: list[Path], trusted: Trusted) -> Replayed:
    """Replay as `replay` does, but put the visible verifier in any guards that a file holds."""
    headers = {file: Lines(file).header() for file in files if not is_ledger(file)}
    repaired = [file for file, header in headers.items() if REPAIR in header.options]
    others = [file for file in headers if file not in repaired]
    if not repaired:
        return replay(files, trusted)
    outcomes = [replay(others, trusted)] if others else []
    for file in repaired:
        outcomes.append(replay([file], trusted._replace(visible=_rebuilt(file, headers[file], trusted))))
    return Replayed(
        files=len(headers),
        steps=sum(outcome.steps for outcome in outcomes),
        differing=sum(outcome.differing for outcome in outcomes),
        reworded=sum(outcome.reworded for outcome in outcomes),
        complete=all(outcome.complete for outcome in outcomes),
        differences=next((outcome.differences for outcome in outcomes if outcome.differences), []),
    )


def _rebuilt(file: Path, header: Header, trusted: Trusted) -> Any:
    """Return the file's repaired verifier. Its original must be safe to load, or come from the user."""
    from verifenv.repair.stored import rebuild  # here, since few replays need the audit's many modules

    stored = header.options[REPAIR]
    try:
        settings = msgspec.convert(stored["original"], VerifierSettings)
    except (msgspec.ValidationError, LookupError, TypeError):
        raise InputError(f"{file} holds a repair, but does not say of which verifier.") from None
    if trusted.visible is not None:
        return rebuild(trusted.visible, stored)
    is_ours = settings.built_in and is_built_in(settings.name)
    if is_ours and beyond_the_sandbox(settings.name) is None:
        return rebuild(with_offered(settings.name, {"replay_only": True}), stored)
    if trusted.environment is not None and not is_ours:
        return rebuild(load_registration(trusted.environment).visible, stored)
    raise InputError(
        f"{file} was paid by a repair of {settings.name!r}, which replay takes from you alone. If you trust "
        "that code, name it with --visible, or its environment with --env."
    )
