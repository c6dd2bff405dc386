"""A private seed, with the hash of the tasks that it gives, and a count of the runs that have used it."""

import secrets
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.receipts.ledger import LEDGER, Ledger
from verifenv.studies.folders import held_ledger, place_for
from verifenv.studies.frontier.tasks.suite import seal_of, sealed_tasks

KIND = "frontier-seal"


def fresh(seed: int | None) -> dict[str, Any]:
    """From a seed that anyone could know, or else a private one."""
    text = secrets.token_hex(16) if seed is None else str(seed)
    about = {"beforehand": False, "private": seed is None, "earlier_runs": 0}
    return {"sha256": seal_of(sealed_tasks(text)), **about, "seed": text}


def make(out: Path | None) -> dict[str, Any]:
    path, seal = place_for(KIND, out, resumes=None), fresh(None)
    with held_ledger(path) as ledger:
        ledger.path.chmod(0o600)
        ledger.begin(KIND, sha256=seal["sha256"], seed=seal["seed"])
    return {"sha256": seal["sha256"], "folder": str(path)}


def read(path: Path) -> dict[str, Any]:
    events = Ledger(path.expanduser() / LEDGER).events
    if not events or events[0].get("kind") != KIND:
        raise InputError(f"{path} holds no seal. Make one with: verifenv study seal")
    if seal_of(sealed_tasks(events[0]["seed"])) != events[0]["sha256"]:
        raise InputError(
            f"This verifenv makes other tasks from the seed in {path} than were sealed. Seal anew."
        )
    about = {"beforehand": True, "private": True, "earlier_runs": len(events) - 1}
    return {"sha256": events[0]["sha256"], **about, "seed": events[0]["seed"]}


def use(path: Path) -> dict[str, Any]:
    """The run is counted before it begins, so that one that is given up counts too."""
    read(path)
    with Ledger.held(path.expanduser() / LEDGER) as ledger:
        seal = read(path)
        ledger.add("used")
    return seal
