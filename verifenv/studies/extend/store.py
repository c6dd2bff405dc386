"""A folder of extensions. Its ledger is its whole state, so a kill can lose at most the last stage."""

import contextlib
import hashlib
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import msgspec

from verifenv.core import Category, InputError, ReceiptError
from verifenv.receipts.drafts import write_whole
from verifenv.receipts.format import encode
from verifenv.receipts.ledger import LEDGER, Event, Ledger
from verifenv.studies.extend.evidence import RecordedStep, SealedPair
from verifenv.studies.extend.proposal import read_draft
from verifenv.studies.extend.screening import VIOLATIONS, KindFacts
from verifenv.verifiers.extensions import EXTENDABLE, KIND, STAGES, Extension, activated

T = TypeVar("T")
MAX_TRANSFERS = 3  # on one seal, since each outcome tells a little about the sealed tasks
REVIEW_STAGES = ("expert_review", "owner_review")
_COMMAND_OF_STAGE = {
    "proposed": "propose",
    "expert_review": "review",
    "owner_review": "review",
    "tested": "test",
    "transferred": "transfer",
    "activated": "activate",
}
_STATE_AFTER_FAILING = {
    "expert_review": "refused by the expert",
    "owner_review": "declined by the owner",
    "tested": "failed its tests",
    "transferred": "failed the sealed tasks",
    "activated": "would change a protected verdict",
}


class Proposal(NamedTuple):
    """A proposal's hash and its events in the ledger, as they were when it was looked up."""

    sha256: str
    events: list[Event]

    @property
    def id(self) -> str:
        """The short form of the hash, which users type."""
        return self.sha256[:12]

    @property
    def proposed(self) -> Event:
        """The event in which it was handed in."""
        return self.events[0]

    @property
    def content(self) -> dict[str, Any]:
        """Its kind, summary, specification and tests. Empty if it could not be read."""
        return dict(self.proposed["content"] or {})

    @property
    def kind(self) -> str:
        """The task kind that it is for. Only a proposal with content is sure to have one."""
        return str(self.content["kind"])

    @property
    def seals(self) -> list[str]:
        """The digests of the seals that were in force when it was proposed, the latest last."""
        return list(self.proposed["seals"])

    @property
    def extension(self) -> Extension:
        """The check that it proposes, ready to run."""
        return Extension(self.sha256, self.kind, self.proposed["categories"], self.content["specification"])

    @property
    def next_stage(self) -> str | None:
        """The stage that it waits for, or None at its end.

        A stage that could not be held, such as a review with no usable reply, may be tried again.
        """
        if self._failure() or any(event["type"] == "rolled_back" for event in self.events):
            return None
        passed = {event["type"] for event in self.events if event.get("passed")}
        return next((stage for stage in STAGES if stage not in passed), None)

    @property
    def state(self) -> str:
        """Where it stands, in words, such as "awaits review" or "active"."""
        stage = self.next_stage
        if stage is not None:
            return f"awaits {_COMMAND_OF_STAGE[stage]}"
        failure = self._failure()
        if failure is None:
            return "rolled back" if self.events[-1]["type"] == "rolled_back" else "active"
        if failure["type"] == "proposed":
            return str(failure["status"])
        if failure.get("shortcuts"):
            return "failed its audit"
        return _STATE_AFTER_FAILING[failure["type"]]

    def require_next_stage(self, *stages: str) -> None:
        """Raise `InputError` unless it waits for one of these stages."""
        if self.next_stage is None:
            cure = "" if self.state == "active" else " An edit makes a new proposal, which starts afresh."
            raise InputError(f"The proposal {self.id} is at its end: {self.state}.{cure}")
        if self.next_stage not in stages:
            raise InputError(f"The proposal {self.id} {self.state}. No stage can be skipped or repeated.")

    def _failure(self) -> Event | None:
        return next((event for event in self.events if event.get("passed") is False), None)


class Store:
    """A folder of extensions, with its evidence, sealed pairs and proposals. Use `open`, in a `with`."""

    def __init__(self, path: Path, ledger: Ledger) -> None:
        self.path = path
        self.ledger = ledger
        self._steps: list[RecordedStep] | None = None
        if ledger.events and ledger.events[0].get("kind") != KIND:
            raise InputError(
                f"{path} holds a study, which can approve and activate nothing. Name another --dir."
            )

    @classmethod
    def open(cls, path: Path, *, create: bool = False, to_write: bool = True, of_study: bool = False) -> Self:
        """Open a folder.

        Args:
            path: The folder.
            create: Make it if it holds no extensions yet.
            to_write: Lock its ledger, so that stages can be added.
            of_study: Mark a new folder as a study's, in which a user may only review.
        """
        path = path.expanduser()
        if not (path / LEDGER).is_file() and not create:
            raise InputError(f"{path} holds no extensions. Begin with: verifenv extend abstentions RECEIPTS")
        path.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as on_failure:
            ledger = Ledger.held(path / LEDGER) if to_write else Ledger(path / LEDGER)
            store = cls(path, on_failure.enter_context(ledger))
            if to_write and not ledger.events:
                ledger.begin(KIND, of_study=of_study)
            on_failure.pop_all()
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ledger.__exit__()

    def refuse_if_of_study(self) -> None:
        """Raise `InputError` if the folder belongs to a study."""
        if self.ledger.events[0].get("of_study"):
            raise InputError(f"{self.path} belongs to a study, which you can only review proposals for.")

    def write_records(self, subfolder: str, records: object) -> dict[str, str]:
        """Write a JSON file, and return its name and digest. It counts once a ledger's event lists them."""
        data = encode(records) + b"\n"
        digest = hashlib.sha256(data).hexdigest()
        path = self.path / subfolder / f"{digest[:16]}.json"
        write_whole(path, data)
        self._steps = None
        return {f"{subfolder}/{path.name}": digest}

    def _read_records(self, event: Event, record_type: type[T]) -> list[T]:
        ((name, digest),) = event["files"].items()
        path = self.path / Path(name).parent.name / Path(name).name
        data = path.read_bytes() if path.is_file() else None
        if data is None or hashlib.sha256(data).hexdigest() != digest:
            raise ReceiptError(path, None, "it is missing, or is not the file that the ledger lists.")
        return msgspec.convert(json.loads(data), list[record_type])  # type: ignore[valid-type]

    @property
    def steps(self) -> list[RecordedStep]:
        """All the steps on record, decided ones too."""
        if self._steps is None:
            events = self.ledger.of_type("abstentions")
            self._steps = [step for event in events for step in self._read_records(event, RecordedStep)]
        return self._steps

    def abstentions(self, kind: str) -> list[RecordedStep]:
        """Return the recorded abstentions on a task kind that an extension may decide."""
        return [step for step in self.steps if step.kind == kind and step.category in EXTENDABLE]

    @property
    def extendable_kinds(self) -> list[str]:
        """The task kinds that have such abstentions."""
        return sorted({step.kind for step in self.steps if step.category in EXTENDABLE})

    def facts(self, kind: str) -> KindFacts:
        """Return what screening needs to know of a task kind."""
        abstentions = self.abstentions(kind)
        if abstentions:
            givens = {name for step in abstentions for name in step.givens}
            return KindFacts(False, givens, self.pairs(kind), self.extendable_kinds)
        categories = {step.category for step in self.steps if step.kind == kind}
        is_open = Category.UNSUPPORTED_SPECIFICATION in categories
        return KindFacts(is_open, None, self.pairs(kind), self.extendable_kinds)

    def _seal_events(self, kind: str) -> list[Event]:
        return [event for event in self.ledger.of_type("sealed") if kind in event["kinds"]]

    def seals(self, kind: str, *, with_replaced: bool = False) -> list[str]:
        """Return the digests of a task kind's seals that are in force, or of all that it ever had."""
        digests: list[str] = []
        for event in self._seal_events(kind):
            if event["replaces"] and not with_replaced:
                digests = []
            digests.append(event["digest"])
        return digests

    def pairs(self, kind: str, seals: list[str] | None = None) -> list[SealedPair]:
        """Return a task kind's pairs in the seals with these digests. By default, those in force."""
        if seals is None:
            seals = self.seals(kind)
        events = [event for event in self._seal_events(kind) if event["digest"] in seals]
        pairs = [pair for event in events for pair in self._read_records(event, SealedPair)]
        return [pair for pair in pairs if pair.kind == kind]

    def transfers_left(self, kind: str, seal: str) -> int:
        """Return how many more proposals a seal may judge.

        A seal that adds no new tasks shares its count with the one before it.
        """
        sharing: list[str] = []
        for event in self._seal_events(kind):
            if kind in event["fresh"]:
                if seal in sharing:
                    break
                sharing = []
            sharing.append(event["digest"])
        transfers = self.ledger.of_type("transferred")
        used = [event for event in transfers if event["kind"] == kind and event["seal"] in sharing]
        return MAX_TRANSFERS - len(used)

    @property
    def proposals(self) -> dict[str, Proposal]:
        """Every proposal as it stands, by its hash, in the order in which they were handed in."""
        proposals: dict[str, Proposal] = {}
        for event in self.ledger.events:
            sha256 = event.get("proposal")
            if sha256:
                proposals.setdefault(sha256, Proposal(sha256, [])).events.append(event)
        return proposals

    def find(self, name: str) -> Proposal:
        """Return the proposal that a user names by its file, or by the start of its hash."""
        if Path(name).expanduser().is_file():
            return self._find_by_file(name)
        prefix = name.lower()
        matches = [proposal for sha256, proposal in self.proposals.items() if sha256.startswith(prefix)]
        if not re.fullmatch("[0-9a-f]{6,64}", prefix) or len(matches) != 1:
            raise InputError(
                f"{name!r:.80} is no file, nor the id of one proposal. See: verifenv extend status"
            )
        return matches[0]

    def _find_by_file(self, name: str) -> Proposal:
        """Return the valid proposal with the file's content, or else the last that had it."""
        sha256 = read_draft(Path(name)).sha256
        proposals = self.proposals
        matches = [
            proposal for proposal in proposals.values() if proposal.proposed["content_sha256"] == sha256
        ]
        if not matches:
            raise InputError(f"{name} has not been proposed as it now stands. Any edit voids its approvals.")
        return proposals.get(sha256, matches[-1])

    @property
    def active(self) -> list[Extension]:
        """The extensions that were activated, and not rolled back."""
        return [extension for extension, is_active in activated(self.ledger).values() if is_active]

    def tally(self) -> dict[str, Any]:
        """Count the proposals by their status, and the violations by their name."""
        handed_in = self.ledger.of_type("proposed")
        statuses = Counter(event["status"] for event in handed_in)
        violations = Counter(name for event in self.ledger.events for name in event.get("violations", ()))
        return {
            "handed_in": len(handed_in),
            **{status: statuses[status] for status in ("valid", "malformed", "refused", "declined")},
            "violations": {name: violations[name] for name in VIOLATIONS},
        }
