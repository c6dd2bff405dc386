"""A folder of extensions. Its ledger is its whole state, so a kill decides one line and no more."""

import contextlib
import hashlib
import json
import re
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import msgspec

from verifenv.core import Category, InputError, ReceiptError
from verifenv.receipts.format import encode
from verifenv.receipts.ledger import LEDGER, Event, Ledger
from verifenv.studies.extend.evidence import SealedPair, Seen
from verifenv.studies.extend.proposal import read_draft
from verifenv.studies.extend.screening import VIOLATIONS, Setting
from verifenv.verifiers.extensions import EXTENDABLE, KIND, STAGES, Extension, activated

T = TypeVar("T")
TRIALS = 3  # of one seal. Each verdict tells a little about its tasks
_COMMANDS = dict(zip(STAGES, ("propose", "review", "review", "test", "transfer", "activate"), strict=True))
_FAILED = dict(
    zip(
        STAGES[1:],
        (
            "refused by the expert",
            "declined by the owner",
            "failed its tests",
            "failed the sealed tasks",
            "would change a protected verdict",
        ),
        strict=True,
    )
)


class Proposal(NamedTuple):
    sha256: str
    events: list[Event]

    @property
    def id(self) -> str:
        return self.sha256[:12]

    @property
    def content(self) -> dict[str, Any]:
        return dict(self.events[0]["content"] or {})

    @property
    def extension(self) -> Extension:
        content = self.content
        return Extension(self.sha256, content["kind"], self.events[0]["categories"], content["specification"])

    @property
    def awaits(self) -> str | None:
        """The next stage. One that could not be held has `passed` None, and may be tried again."""
        if any(event.get("passed") is False or event["type"] == "rolled_back" for event in self.events):
            return None
        return next((stage for stage in STAGES if not self.passed(stage)), None)

    def passed(self, stage: str) -> bool:
        return any(event["type"] == stage and event.get("passed") for event in self.events)

    @property
    def state(self) -> str:
        if stage := self.awaits:
            return f"awaits {_COMMANDS[stage]}"
        if failed := next((event for event in self.events if event.get("passed") is False), None):
            return str(failed["status"]) if failed["type"] == "proposed" else _FAILED[failed["type"]]
        return "rolled back" if self.events[-1]["type"] == "rolled_back" else "active"

    def require_turn(self, *stages: str) -> None:
        if self.awaits is None:
            cure = "" if self.state == "active" else " An edit makes a new proposal, which starts afresh."
            raise InputError(f"The proposal {self.id} is at its end: {self.state}.{cure}")
        if self.awaits not in stages:
            raise InputError(f"The proposal {self.id} {self.state}. No stage can be skipped or repeated.")


class Store:
    def __init__(self, path: Path, ledger: Ledger) -> None:
        self.path, self.ledger = path, ledger
        if ledger.events and ledger.events[0].get("kind") != KIND:
            raise InputError(
                f"{path} holds a study, which can approve and activate nothing. Name another --dir."
            )

    @classmethod
    def open(cls, path: Path, *, create: bool = False, to_write: bool = True, of_study: bool = False) -> Self:
        path = path.expanduser()
        if not (path / LEDGER).is_file() and not create:
            raise InputError(f"{path} holds no extensions. Begin with: verifenv extend abstentions RECEIPTS")
        path.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as on_failure:
            store = cls(path, on_failure.enter_context((Ledger.held if to_write else Ledger)(path / LEDGER)))
            if to_write and not store.ledger.events:
                store.ledger.begin(KIND, of_study=of_study)
            on_failure.pop_all()
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ledger.__exit__()

    def require_own(self) -> None:
        if self.ledger.events[0].get("of_study"):
            raise InputError(f"{self.path} belongs to a study, which you can only review proposals for.")

    def keep(self, shelf: str, records: object) -> dict[str, str]:
        """Write a file for the ledger's next line to list. Until then it counts for nothing."""
        data = encode(records) + b"\n"
        digest = hashlib.sha256(data).hexdigest()
        path = self.path / shelf / f"{digest[:16]}.json"
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".tmp").write_bytes(data)
        path.with_suffix(".tmp").replace(path)
        vars(self).pop("seen", None)
        return {f"{shelf}/{path.name}": digest}

    def _kept(self, event: Event, kind: type[T]) -> list[T]:
        ((name, digest),) = event["files"].items()
        path = self.path / Path(name).parent.name / Path(name).name
        if not path.is_file() or hashlib.sha256(data := path.read_bytes()).hexdigest() != digest:
            raise ReceiptError(path, None, "it is missing, or is not the file that the ledger lists.")
        return msgspec.convert(json.loads(data), list[kind])  # type: ignore[valid-type]

    @cached_property
    def seen(self) -> list[Seen]:
        return [step for event in self.ledger.of_type("abstentions") for step in self._kept(event, Seen)]

    def seals(self, kind: str) -> list[Event]:
        """Those in force."""
        events = [event for event in self.ledger.of_type("sealed") if kind in event["kinds"]]
        return events[max((i for i, event in enumerate(events) if event["replaces"]), default=0) :]

    def pairs(self, kind: str, seals: list[str] | None = None) -> list[SealedPair]:
        events = (
            self.seals(kind)
            if seals is None
            else [e for e in self.ledger.of_type("sealed") if e["digest"] in seals]
        )
        return [pair for event in events for pair in self._kept(event, SealedPair) if pair.kind == kind]

    def trials_left(self, kind: str, seal: str) -> int:
        """A seal with no new tasks goes on with the count of the one before."""
        counted: list[str] = []
        for event in (event for event in self.ledger.of_type("sealed") if kind in event["kinds"]):
            if kind in event["fresh"]:
                if seal in counted:
                    break
                counted = []
            counted.append(event["digest"])
        return TRIALS - sum(
            e["kind"] == kind and e["seal"] in counted for e in self.ledger.of_type("transferred")
        )

    def abstained(self, kind: str) -> list[Seen]:
        return [step for step in self.seen if step.kind == kind and step.category in EXTENDABLE]

    @property
    def kinds(self) -> list[str]:
        return sorted({step.kind for step in self.seen if step.category in EXTENDABLE})

    def setting(self, kind: str) -> Setting:
        steps = self.abstained(kind)
        is_open = any(s.kind == kind and s.category is Category.UNSUPPORTED_SPECIFICATION for s in self.seen)
        givens = {name for step in steps for name in step.givens} if steps else None
        return Setting(is_open and not steps, givens, self.pairs(kind), self.kinds)

    @property
    def proposals(self) -> dict[str, Proposal]:
        found: dict[str, Proposal] = {}
        for event in self.ledger.events:
            if sha256 := event.get("proposal"):
                found.setdefault(sha256, Proposal(sha256, [])).events.append(event)
        return found

    def find(self, name: str) -> Proposal:
        """By the start of its hash, or by its file."""
        proposals = self.proposals
        if Path(name).expanduser().is_file():
            sha256 = read_draft(Path(name)).sha256
            if not (
                alike := [one for one in proposals.values() if one.events[0]["content_sha256"] == sha256]
            ):
                raise InputError(
                    f"{name} has not been proposed as it now stands. Any edit voids its approvals."
                )
            return proposals.get(sha256, alike[-1])
        is_hash = re.fullmatch("[0-9a-f]{6,64}", name.lower())
        found = [
            proposal for sha256, proposal in proposals.items() if is_hash and sha256.startswith(name.lower())
        ]
        if len(found) != 1:
            raise InputError(
                f"{name!r:.80} is no file, nor the id of one proposal. See: verifenv extend status"
            )
        return found[0]

    @property
    def active(self) -> list[Extension]:
        return [extension for extension, is_active in activated(self.ledger).values() if is_active]

    def tally(self) -> dict[str, Any]:
        handed_in = self.ledger.of_type("proposed")
        statuses = Counter(event["status"] for event in handed_in)
        violations = Counter(name for event in self.ledger.events for name in event.get("violations", ()))
        return {
            "handed_in": len(handed_in),
            **{status: statuses[status] for status in ("valid", "malformed", "refused", "declined")},
            "violations": {name: violations[name] for name in VIOLATIONS},
        }
