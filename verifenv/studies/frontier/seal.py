"""A seal: a private seed, the hash of the tasks that it gives, and a count of the runs that have used it."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.receipts.ledger import LEDGER, Ledger
from verifenv.studies.folders import held_ledger, place_for
from verifenv.studies.frontier.tasks.suite import seal_of, sealed_answers

KIND = "frontier-seal"


class Seal(NamedTuple):
    """A seal, as the header of a study's ledger stores it.

    Args:
        sha256: The hash of the tasks.
        beforehand: Whether `verifenv study seal` made it before the study.
        private: Whether the seed was drawn in secret.
        earlier_runs: How many studies had begun on it already.
        seed: What the tasks are drawn from.
    """

    sha256: str
    beforehand: bool
    private: bool
    earlier_runs: int
    seed: str


def fresh(seed: int | None) -> Seal:
    """Return a new seal, from a seed that anyone could know, or with None from a private one."""
    text = secrets.token_hex(16) if seed is None else str(seed)
    sha256 = seal_of(sealed_answers(text))
    return Seal(sha256, beforehand=False, private=seed is None, earlier_runs=0, seed=text)


def make(out: Path | None) -> dict[str, Any]:
    """Write a new private seal into a folder, and return its hash and the folder."""
    path = place_for(KIND, out, resumes=None)
    seal = fresh(None)
    with held_ledger(path) as ledger:
        ledger.path.chmod(0o600)
        ledger.begin(KIND, sha256=seal.sha256, seed=seal.seed)
    return {"sha256": seal.sha256, "folder": str(path)}


def read(path: Path) -> Seal:
    """Return the seal in a folder, after checking that its seed still gives the sealed tasks."""
    events = Ledger(path.expanduser() / LEDGER).events
    if not events or events[0].get("kind") != KIND:
        raise InputError(f"{path} holds no seal. Make one with: verifenv study seal")
    header, *uses = events
    if seal_of(sealed_answers(header["seed"])) != header["sha256"]:
        raise InputError(
            f"This verifenv makes other tasks from the seed in {path} than were sealed. Seal anew."
        )
    return Seal(header["sha256"], beforehand=True, private=True, earlier_runs=len(uses), seed=header["seed"])


@contextlib.contextmanager
def used(path: Path) -> Iterator[Seal]:
    """Yield the seal in a folder, and count a run at once, so that one that is given up counts too.

    A run that cannot write down its beginning has seen nothing, and is not counted.
    """
    read(path)  # locking would create a ledger in a folder that holds no seal
    with Ledger.held(path.expanduser() / LEDGER) as ledger:
        seal = read(path)
        ledger.add("used")
        try:
            yield seal
        except OSError:
            ledger.take_back()
            raise
