"""Run the frontier study, or its Stage A, into a folder."""

import json
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import InputError, VerifenvError
from verifenv.core.version import __version__
from verifenv.gateway import Gateway
from verifenv.policies.llm import model_label
from verifenv.receipts.folder import file_digest
from verifenv.receipts.ledger import LEDGER, MANIFEST, RESULTS, Ledger
from verifenv.studies.bench import Stage
from verifenv.studies.extend.models import same_model
from verifenv.studies.extend.proposal import Draft, draft_of, read_draft
from verifenv.studies.folders import held_ledger, place_for, write_once
from verifenv.studies.frontier import scripted, seal, stage_a
from verifenv.studies.frontier.actors import Actor, Model, Scripts
from verifenv.studies.frontier.arms import Arms, Cast
from verifenv.studies.frontier.programme import SIMULATED_EXPERT
from verifenv.studies.frontier.summary import STAGE_A, STUDY, summarise
from verifenv.studies.frontier.surface import surface_check
from verifenv.studies.frontier.tasks.suite import FAMILIES, as_bytes, public_pairs, sealed_tasks
from verifenv.studies.models import flag, gateway_options, usage_of
from verifenv.verifiers import verify

TASKS = "tasks.json"
Document = dict[str, Any]
_REHEARSED_FILES = 5  # one family in so many has a file in a rehearsal


class Options(NamedTuple):
    stage_a: bool
    model: str | None
    expert: str | None
    simulate_owner: bool
    proposals: Path | None
    seal: Path | None
    seed: int | None
    max_output_tokens: int | None


class _Study:
    def __init__(self, options: Options, flags: Mapping[str, Any]) -> None:
        _check(options, flags)
        self.options, self.kind, self.seed = options, STAGE_A if options.stage_a else STUDY, options.seed or 0
        with warnings.catch_warnings(action="ignore"):
            trial = verify("lean", "trivial", "True")
        self.left_out = {} if trial.verdict == "accepted" else {"lean": trial.detail}
        self.families = [name for name, family in FAMILIES.items() if family.domain not in self.left_out]
        self.files = self._files()
        self._sealed = options.seal and seal.read(options.seal)["sha256"]
        model, expert = (
            name and model_label(Gateway(name).model) for name in (options.model, options.expert)
        )
        self.settings = {
            "model": model,
            "expert": expert,
            "simulate_owner": not options.stage_a and (options.simulate_owner or model is None),
            "seed": options.seed,
            "max_output_tokens": options.max_output_tokens,
            "files": [draft.sha256 for draft in self.files],
            "files_scripted": bool(self.files) and options.proposals is None,
            "left_out": self.left_out,
        }

    def _files(self) -> list[Draft]:
        if (folder := self.options.proposals) is None:
            names = self.families[::_REHEARSED_FILES] * (
                self.options.model is None and not self.options.stage_a
            )
            return [draft_of(json.dumps(scripted.sound(name))) for name in names]
        files = sorted(
            file for file in folder.expanduser().glob("*") if file.suffix.lower() in (".toml", ".json")
        )
        if not files:
            raise InputError(f"--proposals {folder} is no folder with .toml or .json files in it.")
        drafts = {draft.sha256: draft for draft in map(read_draft, files)}
        absent = FAMILIES.keys() - self.families
        return [draft for draft in drafts.values() if (draft.content or {}).get("kind") not in absent]

    def is_same(self, header: Mapping[str, Any]) -> bool:
        was_sealed = header.get("seal", {}).get("beforehand") and header["seal"]["sha256"]
        return (header.get("kind"), header.get("settings"), was_sealed or None) == (
            self.kind,
            self.settings,
            self._sealed,
        )

    def begin(self, ledger: Ledger) -> None:
        options, about = self.options, dict[str, Any]()
        if options.seal is not None:
            about["seal"] = seal.use(options.seal)
        elif not options.stage_a:
            about["seal"] = seal.fresh(options.seed if options.model else self.seed)
        if about.get("seal", {}).get("private"):
            ledger.path.chmod(0o600)  # it holds the seed
        ledger.begin(self.kind, settings=self.settings, **about, verifenv=__version__)


def _check(options: Options, flags: Mapping[str, Any]) -> None:
    for_the_gate = [
        name for name in ("expert", "simulate_owner", "proposals", "seal") if getattr(options, name)
    ]
    if options.stage_a and for_the_gate:
        raise InputError(f"Stage A approves and seals nothing, so it takes no {flag(for_the_gate[0])}.")
    if options.model is None and (extra := [*flags, *(n for n in ("expert", "seal") if getattr(options, n))]):
        raise InputError(f"{flag(extra[0])} is for a study of a model. Name one with --model.")
    if options.model is not None and not options.stage_a:
        if options.expert is None or same_model(Gateway(options.model).model, Gateway(options.expert).model):
            raise InputError("The gate needs a model other than the proposer. Name it with --expert.")
        if options.seal is not None and options.seed is not None:
            raise InputError("Give --seal or --seed, not both: a seal has its own seed.")


def conduct(
    options: Options,
    out: Path | None,
    flags: Mapping[str, Any],
    stage: Stage,
    render: Callable[[Document], str],
    *,
    resume: bool,
) -> Document:
    study = _Study(options, flags)
    path = place_for(study.kind, out, resumes=study.is_same if resume else None)
    if not (path / LEDGER).exists() and any(path.glob("[!.]*")):
        raise InputError(
            f"--out {path} is not empty, and the study's manifest must cover it. Choose another."
        )
    gateways = [
        Gateway(name, **gateway_options(flags, path)) for name in (options.model, options.expert) if name
    ]
    actor: Actor = (
        Model(gateways[0], study.seed, options.max_output_tokens) if gateways else Scripts(study.seed)
    )
    with held_ledger(path) as ledger:
        if not ledger.events:
            study.begin(ledger)
        elif not study.is_same(ledger.events[0]):
            raise InputError(
                f"Cannot resume {path}: it was begun with other options, or other tools installed."
            )
        try:
            if options.stage_a:
                stage_a.run(ledger, actor, stage("proposals"))
            elif not ledger.of_type("opened"):
                expert = gateways[1] if gateways else SIMULATED_EXPERT
                cast = Cast(actor, expert, bool(study.settings["simulate_owner"]), study.files)
                if waiting := _run(ledger, study, cast, stage):
                    return {"waiting": waiting, "folder": str(path)}
        except (VerifenvError, KeyboardInterrupt) as error:
            error.add_note(f"{path} holds the study so far. To go on, run it again with --resume.")
            raise
        document = _finish(ledger, render)
    return document | usage_of(gateways)


def _run(ledger: Ledger, study: _Study, cast: Cast, stage: Stage) -> list[dict[str, str]]:
    everything = sealed_tasks(ledger.events[0]["seal"]["seed"])
    members = [member for member in everything if member.domain not in study.left_out]
    if not (waiting := Arms(ledger, members, cast, stage).run()):
        tasks = write_once(ledger.path.parent / TASKS, as_bytes(everything))
        ledger.path.chmod(tasks.stat().st_mode)
        ledger.add("opened", key=[member.key() for member in members], surface=surface_check(everything))
    return waiting


def _finish(ledger: Ledger, render: Callable[[Document], str]) -> Document:
    folder, document = ledger.path.parent, summarise(ledger)
    results = write_once(folder / RESULTS, json.dumps(document, indent=1, allow_nan=False).encode() + b"\n")
    report = write_once(folder / "report.html", render(document).encode())
    if not ledger.of_type("reported"):
        listed = [file for file in sorted(folder.rglob("*")) if file.is_file() and file != ledger.path]
        names = {file.relative_to(folder).as_posix(): file for file in listed}
        ledger.add(
            "reported",
            files={n: file_digest(file) for n, file in names.items() if not n.startswith("cache/")},
        )
    digests = ledger.of_type("reported")[0]["files"] | {ledger.path.name: file_digest(ledger.path)}
    write_once(folder / MANIFEST, "".join(f"{digest}  {name}\n" for name, digest in digests.items()).encode())
    return document | {
        "folder": str(folder),
        "results": str(results),
        "report": str(report),
        "digest": ledger.digest,
    }


def rehearse(options: Options, flags: Mapping[str, Any]) -> Document:
    """The calls, and the families with a public task each. Nothing is sent, written or used up."""
    study = _Study(options, flags)
    tasks = [m for m in sealed_tasks("0") if m.role != "transfer" and m.domain not in study.left_out]
    undecided = sum(member.role == "frontier" for member in tasks)
    proposals = len(list(stage_a.briefs())) if options.stage_a else len(study.families)
    calls = proposals + (len(tasks) + 2 * undecided) * (not options.stage_a) if options.model else 0
    return {
        "dry_run": True,
        "calls": calls,
        "most_reviews": (proposals + len(study.files)) * bool(options.expert),
        "left_out": study.left_out,
        "families": [
            {"kind": name, "question": task.prompt, "givens": task.metadata["givens"]}
            for name, task in ((name, public_pairs(name)[0].task) for name in study.families)
        ],
    }
