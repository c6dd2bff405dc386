"""The study's gateways, and work that runs concurrently on them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from verifenv.core import ModelError
from verifenv.core.threads import map_on_threads
from verifenv.gateway import Gateway
from verifenv.studies.blind_metric.plan import Plan

T = TypeVar("T")
R = TypeVar("R")
Checkpoint = Callable[[], None]  # long work calls it between steps, and it raises if the study has stopped


class Gateways(dict[str, Gateway]):
    """One gateway for each model, whether it plays, rates or both, so that its caps count all its calls."""

    def __init__(self, plan: Plan, options: Mapping[str, Any]) -> None:
        names = dict.fromkeys([*plan.playing_models, *plan.rating_models])
        super().__init__({name: Gateway(name, **options) for name in names})

    def map_concurrently(self, work: Callable[[T, Checkpoint], R], items: Sequence[T]) -> list[R]:
        """Return `work(item, checkpoint)` for each item. The first failure stops the rest, and is raised."""
        failures: list[BaseException] = []

        def checkpoint() -> None:
            if failures:
                raise ModelError("The study was stopped.")

        def work_on(item: T) -> R:
            try:
                checkpoint()
                return work(item, checkpoint)
            except Exception as error:
                failures.append(error)
                raise

        if not self:  # simulated agents wait for nothing, so threads would not help
            return [work(item, checkpoint) for item in items]
        try:
            return map_on_threads(work_on, items, max(gateway.concurrency for gateway in self.values()))
        except KeyboardInterrupt as interrupt:
            failures.append(interrupt)
            for gateway in self.values():
                gateway.cancel()
            raise
        except Exception:
            raise failures[0] from None
