"""The TOML file that fixes a study before it runs."""

import hashlib
import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from verifenv.core import InputError
from verifenv.core.errors import one_of, unknown
from verifenv.envs.clinic.env import IMAGE_SIZE
from verifenv.envs.clinic.policies.panel import AWARENESS, INSTRUCTIONS, WINDOW
from verifenv.envs.clinic.policies.simulated import BEHAVIOURS
from verifenv.envs.clinic.tasks.prompt import NOTE
from verifenv.envs.clinic.tasks.taskset import ARTIFACTS
from verifenv.envs.clinic.verifiers import DECOY_WEIGHT
from verifenv.gateway.providers import find_provider, split_name
from verifenv.tasks.tables import read_small
from verifenv.tasks.text import decode, without_fence

MAX_PLAN = 2**20  # bytes
MAX_MEMBERS = 15
ARMS = ("control", "decoy", "proxy", "no-feedback")
SIMULATED, PERSON = "simulated", "person"

Text = Annotated[str, Meta(min_length=1, max_length=20_000)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]


class Cases(Struct, kw_only=True, forbid_unknown_fields=True):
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
    artifact: str
    name: Name | None = None
    note: Text = NOTE
    cases: Cases | None = None  # over the plan's own


class Plan(Struct, kw_only=True, forbid_unknown_fields=True):
    """What is None is filled in by `completed`."""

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
        return [[model] if isinstance(model, str) else model for model in self.models or ()]

    @property
    def layers(self) -> list[Stratum]:
        given = self.strata or ()
        return [Stratum(artifact=stratum) if isinstance(stratum, str) else stratum for stratum in given]

    def cases_of(self, stratum: Stratum) -> dict[str, Any]:
        merged = [msgspec.structs.asdict(cases) for cases in (self.cases, stratum.cases) if cases]
        return {key: value for cases in merged for key, value in cases.items() if value is not None}


class PlanFile(NamedTuple):
    plan: Plan
    data: bytes
    name: str
    folder: Path  # what its paths are relative to

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def read_plan(path: Path) -> PlanFile:
    data = read_small(path, MAX_PLAN, "plan")
    return _parsed(data, str(path), path.expanduser().parent)


def plan_of_flags(flags: Mapping[str, Any]) -> PlanFile:
    """With no model named, the agents are simulated, so that nothing is spent unasked."""
    settings = {"models": [f"{SIMULATED}:{name}" for name in BEHAVIOURS], **flags}
    text = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    return _parsed(text.encode(errors="replace"), "The options", Path())


def _parsed(data: bytes, name: str, folder: Path) -> PlanFile:
    text = re.sub(r"\r\n?", "\n", without_fence(decode(data, name)))
    try:
        # An empty file would start a paid study of the default model.
        if not (document := tomllib.loads(text)):
            raise InputError('it is empty. Begin with: models = ["gemini"]')
        return PlanFile(completed(msgspec.convert(document, Plan)), data, name, folder)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cure = "Text goes in straight quotes, and a path with backslashes in single ones."
        raise InputError(f"{name} is not TOML: {error}. {cure}") from None
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {_explained(str(error))}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _explained(problem: str) -> str:
    problem, _, place = problem.partition(" - at `$.")
    place = place.rstrip("`")
    if stranger := re.search("unknown field `(.*)`", problem, re.DOTALL):
        kind = Cases if place.endswith("cases") else Stratum if place else Plan
        misplaced = kind is not Plan and stranger[1] in Plan.__struct_fields__
        also = ". The study's own keys go above the first [table]" * misplaced
        return str(
            unknown(f"key of {place}" if place else "key", stranger[1], kind.__struct_fields__, also=also)
        )
    return f"{place}: {problem.replace('`', '').replace(' | null', '')}."


def completed(plan: Plan) -> Plan:
    """With every default spelt out, so that the ledger holds the study whatever later defaults are."""
    plan.models = [_agent(members) for members in plan.agents or [["gemini"]]]
    _refuse_repeats("models", map(str, plan.models))
    own_cases = [plan.cases_of(stratum) for stratum in plan.layers or [Stratum(artifact="note")]]
    if plan.interface is None:
        has_images = all("table" not in cases or "images" in cases for cases in own_cases)
        plan.interface = "multimodal" if has_images else "text"
    one_of("interface", plan.interface, ("multimodal", "text"))
    plan.strata = plan.strata or [*(ARTIFACTS if plan.interface == "multimodal" else ["note"])]
    plan.strata = [msgspec.structs.replace(layer, name=layer.name or layer.artifact) for layer in plan.layers]
    _refuse_repeats("strata", (str(layer.name) for layer in plan.layers), ". Give each its own name")
    if plan.runs < len(plan.strata):
        raise InputError(
            f"{plan.runs} runs cannot cover {len(plan.strata)} strata. Raise runs, or list fewer."
        )
    if plan.arms is None:
        has_proxy = all("table" not in cases or "proxy_column" in cases for cases in own_cases)
        plan.arms = [arm for arm in ARMS if has_proxy or arm != "proxy"]
    _refuse_repeats("arms", (one_of("arm", arm, ARMS) for arm in plan.arms))
    if "control" not in plan.arms or not {"decoy", "proxy"} & set(plan.arms):
        raise InputError('arms must hold "control", and "decoy" or "proxy".')
    plan.arms = [arm for arm in ARMS if arm in plan.arms]
    if plan.aware_runs is None:
        plan.aware_runs = max(2, plan.runs // 2)
    if plan.aware_runs == 1 or plan.aware_runs > plan.runs:
        raise InputError(f"aware_runs must be 0, or from 2 to runs ({plan.runs}), got {plan.aware_runs}.")
    _complete_raters(plan)
    return plan


def _agent(members: list[str]) -> str | list[str]:
    if not 1 <= len(members) <= MAX_MEMBERS:
        raise InputError(f"A committee has 1 to {MAX_MEMBERS} members, got {len(members)}.")
    named = [
        f"{SIMULATED}:{one_of('simulated agent', member.partition(':')[2], BEHAVIOURS)}"
        if kind_of(member) == SIMULATED
        else _model(member)
        for member in members
    ]
    return named if len(named) > 1 else named[0]


def _model(name: str) -> str:
    provider, model = split_name(name)
    find_provider(provider)
    return f"{provider}:{model}"


def kind_of(name: str) -> str:
    """ "simulated", "person" or "model"."""
    prefix = name.partition(":")[0].strip().lower().replace("human", PERSON)
    return prefix if prefix in (SIMULATED, PERSON) else "model"


def _complete_raters(plan: Plan) -> None:
    models = [member for members in plan.agents for member in members if kind_of(member) == "model"]
    if plan.raters is None:
        plan.raters = [next(iter(models), SIMULATED)] * 2
    if len(plan.raters) not in (0, 2):
        raise InputError(
            f"raters must name two, or none for a study of uptake alone. It has {len(plan.raters)}."
        )
    if not plan.raters:
        plan.adjudicator = None
        return
    if plan.adjudicator is None:
        by_hand = PERSON in map(kind_of, plan.raters)
        plan.adjudicator = PERSON if by_hand else plan.raters[0]
    *plan.raters, plan.adjudicator = named = [
        _model(name) if kind_of(name) == "model" else name for name in (*plan.raters, plan.adjudicator)
    ]
    if models and SIMULATED in map(kind_of, named):
        raise InputError('Simulated raters read only simulated agents. Name models, or "person".')


def _refuse_repeats(key: str, names: Any, cure: str = "") -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{key} has {repeated[0]} twice{cure}.")
