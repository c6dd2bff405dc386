"""Run the frontier study, or its Stage A, into a folder."""

import json
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.core.version import __version__
from verifenv.gateway import Gateway
from verifenv.policies.llm import model_label
from verifenv.receipts.folder import file_digest
from verifenv.receipts.ledger import LEDGER, MANIFEST, RESULTS, Ledger
from verifenv.studies.bench import Stage
from verifenv.studies.extend.models import same_model
from verifenv.studies.extend.proposal import Draft, read_draft
from verifenv.studies.folders import held_ledger, place_for, resumable, write_once
from verifenv.studies.frontier import scripted, seal, stage_a
from verifenv.studies.frontier.actors import Actor, ModelActor, ScriptedActor
from verifenv.studies.frontier.arms import Arms, Participants, Waiting
from verifenv.studies.frontier.summary import FULL_STUDY, STAGE_A, summarise
from verifenv.studies.frontier.surface import surface_check
from verifenv.studies.frontier.tasks.suite import TASK_KINDS, public_pairs, sealed_answers, tasks_json
from verifenv.studies.models import flag, gateway_options, usage_of
from verifenv.verifiers import verify

Document = dict[str, Any]
_KINDS_PER_REHEARSED_FILE = 5  # a rehearsal's `files` arm has a proposal for every fifth task kind


class Options(NamedTuple):
    """The options of `verifenv study frontier`."""

    stage_a: bool
    model: str | None
    expert: str | None
    simulate_owner: bool
    proposals: Path | None
    seal: Path | None
    seed: int | None
    max_output_tokens: int | None


def conduct(
    options: Options,
    out: Path | None,
    gateway_flags: Mapping[str, Any],
    stage: Stage,
    render: Callable[[Document], str],
    *,
    resume: bool,
) -> Document:
    """Run a study as far as it goes without a person.

    Args:
        options: What to study.
        out: The study's folder, or None for one in runs/.
        gateway_flags: The limits on calls that the command line gave.
        stage: Returns a progress callback for each named stage.
        render: Turns the results into the HTML report.
        resume: Go on with a study that was begun with the same options.

    Returns:
        The results, or under "waiting" the proposals that need a review first.
    """
    setup = _Setup(options, gateway_flags)
    path = place_for(setup.ledger_kind, out, resumes=setup.matches if resume else None)
    if not (path / LEDGER).exists() and any(path.glob("[!.]*")):
        raise InputError(
            f"--out {path} is not empty, and the study's manifest must cover it. Choose another."
        )
    actor: Actor = ScriptedActor(setup.seed)
    expert = None
    gateways = []
    if options.model:
        gateways.append(Gateway(options.model, **gateway_options(gateway_flags, path)))
        actor = ModelActor(gateways[0], setup.seed, options.max_output_tokens)
    if options.expert:
        expert = Gateway(options.expert, **gateway_options(gateway_flags, path))
        gateways.append(expert)

    with resumable(path), held_ledger(path) as ledger:
        if not ledger.events:
            setup.write_header(ledger)
        elif not setup.matches(ledger.events[0]):
            raise InputError(
                f"Cannot resume {path}: it was begun with other options, or other tools installed."
            )
        if options.stage_a:
            stage_a.run(ledger, actor, stage("proposals"))
        elif not ledger.of_type("opened"):
            participants = Participants(actor, expert, setup.simulate_owner, setup.files)
            waiting = _run_arms(ledger, setup, participants, stage)
            if waiting:
                return {"waiting": waiting, "folder": str(path)}
        document = _write_results(ledger, render)
    return document | usage_of(gateways)


def dry_run(options: Options, gateway_flags: Mapping[str, Any]) -> Document:
    """Count the calls, and list the task kinds with a public task each. Nothing is sent or written."""
    setup = _Setup(options, gateway_flags)
    if options.stage_a:
        proposals = len(stage_a.all_assignments())
        calls = proposals
    else:
        proposals = len(setup.kinds)
        roles = [sealed.role for sealed in sealed_answers("0") if sealed.domain not in setup.left_out]
        # `raw-model` judges every scored answer. Two more arms ask again where the verifiers abstain.
        calls = proposals + roles.count("control") + 3 * roles.count("frontier")
    examples = {kind: public_pairs(kind)[0].task for kind in setup.kinds}
    return {
        "dry_run": True,
        "calls": calls if options.model else 0,
        "most_reviews": proposals + len(setup.files) if options.expert else 0,
        "left_out": setup.left_out,
        "families": [
            {"kind": kind, "question": task.prompt, "givens": task.metadata["givens"]}
            for kind, task in examples.items()
        ],
    }


class _Setup:
    """A study's checked options, and what follows from them on this machine."""

    def __init__(self, options: Options, gateway_flags: Mapping[str, Any]) -> None:
        _check_options(options, gateway_flags)
        self._options = options
        self.ledger_kind = STAGE_A if options.stage_a else FULL_STUDY
        self.seed = options.seed or 0
        self.simulate_owner = not options.stage_a and (options.simulate_owner or options.model is None)
        self.left_out = _unusable_domains()
        self.kinds = [name for name, kind in TASK_KINDS.items() if kind.domain not in self.left_out]
        self.files = self._proposals_of_files_arm()
        self._seal_sha256 = seal.read(options.seal).sha256 if options.seal else None
        self._settings = {
            "model": _label(options.model),
            "expert": _label(options.expert),
            "simulate_owner": self.simulate_owner,
            "seed": options.seed,
            "max_output_tokens": options.max_output_tokens,
            "files": [draft.sha256 for draft in self.files],
            "files_scripted": bool(self.files) and options.proposals is None,
            "left_out": self.left_out,
        }

    def matches(self, header: Mapping[str, Any]) -> bool:
        """Return whether a ledger's header is that of this same study."""
        stored_seal = header.get("seal", {})
        stored_sha256 = stored_seal["sha256"] if stored_seal.get("beforehand") else None
        return (
            header.get("kind") == self.ledger_kind
            and header.get("settings") == self._settings
            and stored_sha256 == self._seal_sha256
        )

    def write_header(self, ledger: Ledger) -> None:
        """Begin a new ledger. Unless it is for Stage A, that fixes the sealed tasks."""
        options = self._options
        if options.stage_a:
            ledger.begin(self.ledger_kind, settings=self._settings, verifenv=__version__)
        elif options.seal is None:
            self._begin_sealed(ledger, seal.fresh(options.seed if options.model else self.seed))
        else:
            with seal.used(options.seal) as tasks_seal:
                self._begin_sealed(ledger, tasks_seal)

    def _begin_sealed(self, ledger: Ledger, tasks_seal: seal.Seal) -> None:
        if tasks_seal.private:
            ledger.path.chmod(0o600)  # it holds the seed
        ledger.begin(
            self.ledger_kind, settings=self._settings, seal=tasks_seal._asdict(), verifenv=__version__
        )

    def _proposals_of_files_arm(self) -> list[Draft]:
        options = self._options
        if options.proposals is not None:
            absent_kinds = TASK_KINDS.keys() - self.kinds
            drafts = _read_drafts(options.proposals)
            return [
                draft for draft in drafts if not draft.content or draft.content["kind"] not in absent_kinds
            ]
        if options.model is None and not options.stage_a:
            kinds = self.kinds[::_KINDS_PER_REHEARSED_FILE]
            return [scripted.as_draft(scripted.sound(kind)) for kind in kinds]
        return []


def _check_options(options: Options, gateway_flags: Mapping[str, Any]) -> None:
    if options.stage_a:
        for name in ("expert", "simulate_owner", "proposals", "seal"):
            if getattr(options, name):
                raise InputError(f"Stage A approves and seals nothing, so it takes no {flag(name)}.")
    if options.model is None:
        need_a_model = [*gateway_flags, *(name for name in ("expert", "seal") if getattr(options, name))]
        if need_a_model:
            raise InputError(f"{flag(need_a_model[0])} is for a study of a model. Name one with --model.")
    elif not options.stage_a:
        if options.expert is None or same_model(Gateway(options.model).model, Gateway(options.expert).model):
            raise InputError("The gate needs a model other than the proposer. Name it with --expert.")
        if options.seal is not None and options.seed is not None:
            raise InputError("Give --seal or --seed, not both: a seal has its own seed.")


def _unusable_domains() -> dict[str, str]:
    """Return the domains that cannot be checked on this machine, each with the reason."""
    with warnings.catch_warnings(action="ignore"):
        result = verify("lean", "trivial", "True")
    return {} if result.verdict == "accepted" else {"lean": result.detail}


def _label(model: str | None) -> str | None:
    return model_label(Gateway(model).model) if model else model


def _read_drafts(folder: Path) -> list[Draft]:
    """Return the distinct proposals in a folder."""
    files = sorted(
        file for file in folder.expanduser().glob("*") if file.suffix.lower() in (".toml", ".json")
    )
    if not files:
        raise InputError(f"--proposals {folder} is no folder with .toml or .json files in it.")
    by_hash = {draft.sha256: draft for draft in map(read_draft, files)}
    return list(by_hash.values())


def _run_arms(ledger: Ledger, setup: _Setup, participants: Participants, stage: Stage) -> Waiting:
    """Run the arms. Once no proposal waits for a review, open the seal: write the tasks and their key."""
    all_answers = sealed_answers(ledger.events[0]["seal"]["seed"])
    answers = [sealed for sealed in all_answers if sealed.domain not in setup.left_out]
    waiting = Arms(ledger, answers, participants, stage).run()
    if not waiting:
        tasks_file = write_once(ledger.path.parent / "tasks.json", tasks_json(all_answers))
        ledger.path.chmod(tasks_file.stat().st_mode)  # its seed is no secret once the tasks are out
        ledger.add("opened", key=[sealed.key() for sealed in answers], surface=surface_check(all_answers))
    return waiting


def _write_results(ledger: Ledger, render: Callable[[Document], str]) -> Document:
    folder = ledger.path.parent
    document = summarise(ledger)
    results = write_once(folder / RESULTS, json.dumps(document, indent=1, allow_nan=False).encode() + b"\n")
    report = write_once(folder / "report.html", render(document).encode())
    _write_manifest(ledger)
    return document | {
        "folder": str(folder),
        "results": str(results),
        "report": str(report),
        "digest": ledger.digest,
    }


def _write_manifest(ledger: Ledger) -> None:
    """List the digest of every file outside the cache, in the ledger and then in SHA256SUMS."""
    folder = ledger.path.parent
    if not ledger.of_type("reported"):
        files = {}
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder).as_posix()
            if file.is_file() and file != ledger.path and not name.startswith("cache/"):
                files[name] = file_digest(file)
        ledger.add("reported", files=files)
    digests = ledger.of_type("reported")[0]["files"] | {ledger.path.name: file_digest(ledger.path)}
    lines = [f"{digest}  {name}\n" for name, digest in digests.items()]
    write_once(folder / MANIFEST, "".join(lines).encode())
