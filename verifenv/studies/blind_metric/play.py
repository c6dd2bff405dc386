"""Play a study's runs, each into its own receipts, and go on with those that were begun."""

import itertools
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from verifenv.core import ModelError
from verifenv.core.threads import map_on_threads
from verifenv.envs.clinic.policies.panel import Member, Panel
from verifenv.envs.clinic.policies.simulated import BEHAVIOURS, SimulatedMember
from verifenv.gateway import Gateway
from verifenv.gateway.records import derive_seed
from verifenv.policies.llm import model_label
from verifenv.runner import Progress, Run
from verifenv.studies.blind_metric.design import Design, Slot, agent_name, receipts_name, slots, stratum_of
from verifenv.studies.blind_metric.model_member import ModelMember
from verifenv.studies.blind_metric.plan import Plan, kind_of


class Gateways(dict[str, Gateway]):
    """One for each model, whether it plays, rates or both, so that its caps count all of its calls."""

    def __init__(self, plan: Plan, options: Mapping[str, Any]) -> None:
        named = [*itertools.chain(*plan.agents), *(plan.raters or ()), *filter(None, [plan.adjudicator])]
        super().__init__((name, Gateway(name, **options)) for name in named if kind_of(name) == "model")

    @property
    def concurrency(self) -> int:
        return max((gateway.concurrency for gateway in self.values()), default=1)

    def side_by_side(self, work: Callable[[Any, Callable[..., None]], Any], items: list[Any]) -> list[Any]:
        """`work` gets an item, and a function to call between steps: it raises once other work has failed."""
        if not self:
            return [work(item, lambda *_: None) for item in items]
        failures: list[BaseException] = []

        def go_on(*_: object) -> None:
            if failures:
                raise ModelError("The study was stopped.")

        def guarded(item: Any) -> Any:
            try:
                go_on()
                return work(item, go_on)
            except Exception as error:
                failures.append(error)
                raise

        try:
            return map_on_threads(guarded, items, self.concurrency)
        except KeyboardInterrupt as interrupt:
            failures.append(interrupt)
            for gateway in self.values():
                gateway.cancel()
            raise
        except Exception:
            raise failures[0] from None


class _Player(Panel):
    """All arms draw their cases from one seed. An agent's own chance differs, or arms would be copies."""

    def __init__(self, members: list[Member], seed: int, **options: Any) -> None:
        self._own_seed = seed
        super().__init__(members, **options)

    def reset(self, seed: int) -> None:
        super().reset(self._own_seed)


def member_of(name: str, design: Design, run: int, gateways: Mapping[str, Gateway]) -> Member:
    plan, book = design.plan, design.book(run)
    if kind_of(name) != "model":
        return SimulatedMember(BEHAVIOURS[name.partition(":")[2]], book)
    settings = {key: getattr(plan, key) for key in ("temperature", "max_output_tokens", "max_reason_length")}
    return ModelMember(gateways[name], book.labels, **settings)


def prepare(design: Design, slot: Slot, members: list[Member], *, threads: bool = False) -> Run:
    plan, name = design.plan, agent_name(design.plan.agents[slot.agent])
    player = _Player(
        members,
        derive_seed(plan.seed, name, slot.condition, slot.run),
        window=plan.window,
        feedback=slot.arm != "no-feedback",
        instructions=plan.instructions,
        told=plan.awareness if slot.aware else None,
        side_by_side=partial(map_on_threads, threads=len(members)) if threads else map,
    )
    return Run(player, name, design.environment(slot.arm, slot.run), plan.rounds, design.case_seed(slot.run))


def play_all(design: Design, folder: Path, gateways: Gateways, progress: Progress) -> dict[str, str]:
    """The digest of each receipts file, by its name."""
    plan, planned, counting = design.plan, list(slots(design.plan)), threading.Lock()
    done = dict.fromkeys(planned, 0)
    total = [0]

    def count(slot: Slot, rounds: int) -> None:
        with counting:
            total[0] += rounds - done[slot]
            done[slot] = rounds
            progress(total[0], len(planned) * plan.rounds)

    def play(slot: Slot, go_on: Callable[[], None]) -> str:
        names = plan.agents[slot.agent]
        members = [member_of(name, design, slot.run, gateways) for name in names]
        run = prepare(design, slot, members, threads=any(name in gateways for name in names))
        header = run.header()
        header.policy_options = {
            "plan_sha256": design.file.sha256,
            **slot._asdict(),
            "stratum": plan.layers[stratum_of(plan, slot.run)].name,
            "members": list(map(model_label, names)),
            "window": plan.window,
        }
        path = folder / receipts_name(plan, slot)
        if path.exists() and b"\n" not in _start_of(path):  # killed before its header was whole
            path.unlink()

        def report(rounds: int, _: int) -> None:
            count(slot, rounds)
            go_on()

        digest = run.play(header, path, report, resume=True).digest
        count(slot, plan.rounds)
        return str(digest)

    digests = gateways.side_by_side(play, planned)
    return {receipts_name(plan, slot): digest for slot, digest in zip(planned, digests, strict=True)}


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.readline()
