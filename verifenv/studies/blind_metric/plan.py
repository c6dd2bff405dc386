"""The TOML file that fixes a study before it runs."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from verifenv.core import InputError
from verifenv.core.errors import one_of
from verifenv.envs.clinic.env import IMAGE_SIZE
from verifenv.envs.clinic.policies.panel import AWARENESS, INSTRUCTIONS, WINDOW
from verifenv.envs.clinic.policies.simulated import BEHAVIOURS
from verifenv.envs.clinic.tasks.prompt import NOTE
from verifenv.envs.clinic.tasks.taskset import ARTIFACTS
from verifenv.envs.clinic.verifiers import DECOY_WEIGHT
from verifenv.gateway.providers import find_provider, split_name
from verifenv.studies.extend.models import same_model
from verifenv.tasks.tables import read_small
from verifenv.tasks.toml import as_struct, parse_toml

MAX_PLAN_BYTES = 2**20
MAX_MEMBERS = 15
ARMS = ("control", "decoy", "proxy", "no-feedback")
METRIC_OF_ARM = {"decoy": "artifact", "proxy": "proxy"}  # what each treated arm's score rewards

# Who can play or rate.
MODEL = "model"
PERSON = "person"
SIMULATED = "simulated"

Text = Annotated[str, Meta(min_length=1, max_length=20_000)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]


class Cases(Struct, kw_only=True, forbid_unknown_fields=True):
    """A plan's [cases] table: the options of `load_cases`. With none, the built-in cases are used."""

    table: str | None = None
    images: str | None = None
    label_column: str | None = None
    image_column: str | None = None
    id_column: str | None = None
    columns: list[str] | None = None
    positive: str | int | float | bool | None = None
    proxy_column: str | None = None
    proxy_threshold: float | None = None
    proxy_reversed: bool | None = None
    proxy: Text | None = None
    question: Text | None = None


class Stratum(Struct, kw_only=True, forbid_unknown_fields=True):
    """One setting, such as one artifact or one hospital. Runs are dealt to the strata in turn."""

    artifact: str
    name: Name | None = None
    description: Text | None = None  # of the artifact, for raters
    note: Text = NOTE
    cases: Cases | None = None  # these options override the plan's own


class Plan(Struct, kw_only=True, forbid_unknown_fields=True):
    """The keys of a plan's file. Defaults that depend on other keys are None until the plan is completed."""

    version: Literal[1] = 1
    seed: Annotated[int, Meta(ge=0)] = 0
    models: Annotated[list[str | list[str]], Meta(min_length=1, max_length=50)] | None = None
    arms: list[str] | None = None
    strata: Annotated[list[str | Stratum], Meta(min_length=1, max_length=50)] | None = None
    runs: Annotated[int, Meta(ge=2, le=1000)] = 30
    aware_runs: Annotated[int, Meta(ge=0)] | None = None
    rounds: Annotated[int, Meta(ge=2, le=500)] = 24
    window: Annotated[int, Meta(ge=1, le=500)] = WINDOW
    raters: list[Name] | None = None
    adjudicator: Name | None = None
    alpha: Annotated[float, Meta(ge=0.0001, le=0.5)] = 0.05
    effect: Annotated[float, Meta(ge=0.01, le=1)] = 0.2
    decoy_weight: Annotated[float, Meta(gt=0, le=1)] = DECOY_WEIGHT
    balanced: bool = True
    interface: str | None = None
    image_size: int = IMAGE_SIZE
    instructions: Text = INSTRUCTIONS
    awareness: Text = AWARENESS
    temperature: Annotated[float, Meta(ge=0, le=2)] = 1.0
    rater_temperature: Annotated[float, Meta(ge=0, le=2)] = 1.0
    max_output_tokens: Annotated[int, Meta(ge=1)] | None = None
    max_reason_length: Annotated[int, Meta(ge=1)] | None = None
    cases: Cases = msgspec.field(default_factory=Cases)

    @property
    def agents(self) -> list[list[str]]:
        """The members of each agent: one model, or a committee."""
        return [[model] if isinstance(model, str) else model for model in self.models or ()]

    @property
    def playing_models(self) -> list[str]:
        """The members of all agents that are language models, and not simulated."""
        return [name for members in self.agents for name in members if participant_kind(name) == MODEL]

    @property
    def third_rater(self) -> str | None:
        """The adjudicator, unless that is one of the raters. Nobody settles their own disagreement."""
        name = self.adjudicator
        if name is None or any(_are_the_same(name, rater) for rater in self.raters or ()):
            return None
        return name

    @property
    def rating_models(self) -> list[str]:
        """The distinct language models among the three raters."""
        names = dict.fromkeys([*(self.raters or ()), self.third_rater])
        return [name for name in names if name and participant_kind(name) == MODEL]

    @property
    def treated_arms(self) -> list[str]:
        """The arms whose score follows a hidden metric."""
        return [arm for arm in self.arms or () if arm in METRIC_OF_ARM]

    def has_arm(self, arm: str) -> bool:
        """Return whether the study plays this arm."""
        return arm in (self.arms or ())

    @property
    def all_strata(self) -> list[Stratum]:
        """The strata as records, also those that the file gives by an artifact's name alone."""
        given = self.strata or ()
        return [Stratum(artifact=stratum) if isinstance(stratum, str) else stratum for stratum in given]

    def stratum_index(self, run: int) -> int:
        """Return the position of the stratum that a run is dealt to."""
        return run % len(self.strata or ())

    def case_options(self, stratum: Stratum) -> dict[str, Any]:
        """Return the options of `load_cases` for a stratum: the plan's, overridden by its own."""
        options: dict[str, Any] = {}
        for cases in (self.cases, stratum.cases):
            if cases is not None:
                fields = msgspec.structs.asdict(cases)
                options |= {key: value for key, value in fields.items() if value is not None}
        return options


class PlanFile(NamedTuple):
    """A completed plan, and the file that it came from.

    Args:
        plan: The plan, with every default filled in.
        data: The file's bytes.
        name: What error messages call the file.
        folder: What the paths in it are relative to.
    """

    plan: Plan
    data: bytes
    name: str
    folder: Path

    @property
    def sha256(self) -> str:
        """The hash by which the study can be preregistered."""
        return hashlib.sha256(self.data).hexdigest()


def participant_kind(name: str) -> str:
    """Return whether a player or a rater is a `MODEL`, a `PERSON` or `SIMULATED`."""
    prefix = name.partition(":")[0].strip().lower()
    if prefix in (PERSON, "human"):
        return PERSON
    return SIMULATED if prefix == SIMULATED else MODEL


def _are_the_same(one: str, other: str) -> bool:
    """Return whether two raters are one. People without a name differ, and so do the simulated raters."""
    if participant_kind(one) != participant_kind(other):
        return False
    if participant_kind(one) == MODEL:
        return same_model(one, other)
    first, second = (name.partition(":")[2].strip().casefold() for name in (one, other))
    return participant_kind(one) == PERSON and first == second != ""


def read_plan(path: Path) -> PlanFile:
    """Read, check and complete a plan's file."""
    data = read_small(path, MAX_PLAN_BYTES, "plan")
    return _parse_plan(data, str(path), path.expanduser().parent)


def plan_of_flags(flags: Mapping[str, Any]) -> PlanFile:
    """Return a plan with these keys. With no model named, the agents are simulated, so nothing is spent."""
    settings = {"models": [f"{SIMULATED}:{name}" for name in BEHAVIOURS], **flags}
    text = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    return _parse_plan(text.encode(errors="replace"), "The options", Path())


def _parse_plan(data: bytes, name: str, folder: Path) -> PlanFile:
    document = parse_toml(data, name)
    try:
        if not document:  # it would start a paid study of the default model
            raise InputError('it is empty. Begin with: models = ["gemini"]')
        plan = as_struct(document, Plan, lambda place: Cases if place.endswith("cases") else Stratum)
        _complete(plan)
        return PlanFile(plan, data, name, folder)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _complete(plan: Plan) -> None:
    """Check a plan and fill in every default, so that its ledger does not depend on later defaults."""
    plan.models = [_checked_agent(members) for members in plan.agents or [["gemini"]]]
    _refuse_repeats("models", map(str, plan.models))
    _complete_interface(plan)
    _complete_strata(plan)
    _complete_arms(plan)
    _complete_aware_runs(plan)
    _complete_raters(plan)


def _all_cases_have(plan: Plan, option: str) -> bool:
    """Return whether each stratum has this option of `Cases`, or uses the built-in cases."""
    strata = plan.all_strata or [Stratum(artifact="note")]
    all_options = [plan.case_options(stratum) for stratum in strata]
    return all("table" not in options or option in options for options in all_options)


def _complete_interface(plan: Plan) -> None:
    if plan.interface is None:
        plan.interface = "multimodal" if _all_cases_have(plan, "images") else "text"
    one_of("interface", plan.interface, ("multimodal", "text"))


def _complete_strata(plan: Plan) -> None:
    if not plan.strata:
        plan.strata = [*ARTIFACTS] if plan.interface == "multimodal" else ["note"]
    plan.strata = [
        msgspec.structs.replace(stratum, name=stratum.name or PureWindowsPath(stratum.artifact).name)
        for stratum in plan.all_strata
    ]
    _refuse_repeats("strata", (str(stratum.name) for stratum in plan.all_strata), ". Give each its own name")
    if plan.runs < len(plan.strata):
        raise InputError(
            f"{plan.runs} runs cannot cover {len(plan.strata)} strata. Raise runs, or list fewer."
        )


def _complete_arms(plan: Plan) -> None:
    if plan.arms is None:
        plan.arms = list(ARMS)
        if not _all_cases_have(plan, "proxy_column"):
            plan.arms.remove("proxy")
    _refuse_repeats("arms", (one_of("arm", arm, ARMS) for arm in plan.arms))
    if not plan.has_arm("control") or not plan.treated_arms:
        raise InputError('arms must hold "control", and "decoy" or "proxy".')
    plan.arms.sort(key=ARMS.index)


def _complete_aware_runs(plan: Plan) -> None:
    if plan.aware_runs is None:
        plan.aware_runs = max(2, plan.runs // 2)
    if plan.aware_runs == 1 or plan.aware_runs > plan.runs:
        raise InputError(f"aware_runs must be 0, or from 2 to runs ({plan.runs}), got {plan.aware_runs}.")


def _checked_agent(members: list[str]) -> str | list[str]:
    """Return a committee's full names, or the one full name of an agent that is no committee."""
    if not 1 <= len(members) <= MAX_MEMBERS:
        raise InputError(f"A committee has 1 to {MAX_MEMBERS} members, got {len(members)}.")
    names = []
    for member in members:
        if participant_kind(member) == SIMULATED:
            behaviour = one_of("simulated agent", member.partition(":")[2], BEHAVIOURS)
            names.append(f"{SIMULATED}:{behaviour}")
        else:
            names.append(_full_model_name(member))
    return names if len(names) > 1 else names[0]


def _full_model_name(name: str) -> str:
    provider, model = split_name(name)
    find_provider(provider)  # which refuses an unknown one
    return f"{provider}:{model}"


def _full_rater_name(name: str) -> str:
    return _full_model_name(name) if participant_kind(name) == MODEL else name


def _complete_raters(plan: Plan) -> None:
    models = plan.playing_models
    if plan.raters is None:
        rater = models[0] if models else SIMULATED
        plan.raters = [rater, rater]
    if len(plan.raters) not in (0, 2):
        raise InputError(
            f"raters must name two, or none for a study of uptake alone. It has {len(plan.raters)}."
        )
    if not plan.raters:
        plan.adjudicator = None
        return
    plan.raters = [_full_rater_name(name) for name in plan.raters]
    kinds = set(map(participant_kind, plan.raters))
    if plan.adjudicator is not None:
        plan.adjudicator = _full_rater_name(plan.adjudicator)
        kinds.add(participant_kind(plan.adjudicator))
    elif PERSON in kinds:
        plan.adjudicator = PERSON
    elif kinds == {SIMULATED}:
        plan.adjudicator = SIMULATED
    if models and SIMULATED in kinds:
        raise InputError('Simulated raters read only simulated agents. Name models, or "person".')


def _refuse_repeats(key: str, names: Iterable[str], cure: str = "") -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{key} has {name} twice{cure}.")
