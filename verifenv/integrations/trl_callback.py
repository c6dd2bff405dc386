"""The gap monitor inside a TRL trainer."""

import dataclasses
import hashlib
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from verifenv.core import InputError, Task, Verifier
from verifenv.core.errors import import_extra, one_of
from verifenv.integrations.trl import _answer, _Reward, _tasks
from verifenv.monitor import Alarm, GapMonitor
from verifenv.monitor.monitor import paid_by, prompt_key

if not TYPE_CHECKING:
    import_extra("trl", "trl", "The callback for TRL")

from accelerate.utils import broadcast_object_list, gather_object
from transformers import TrainerCallback

_NO_COLUMNS = ("prompt", "completion", "completion_ids")


class GapCallback(TrainerCallback):  # type: ignore[misc]
    """Audit a sample of a `GRPOTrainer`'s or an `RLOOTrainer`'s rollouts, whatever pays for them.

        trainer.add_callback(GapCallback(trainer, hidden="math", receipts="run.jsonl"))

    Args:
        reference_column: By default that of your `reward_function`, or else found by its usual names.
        rewards: Of several reward functions, the names of those that are meant to pay for being right.
        options: Those of `GapMonitor`. The visible reward is the weighted sum, and its `scale` by default
            takes each function to pay from 0 to 1.
    """

    def __init__(
        self,
        trainer: Any,
        hidden: str | Verifier,
        *,
        reference_column: str | None = None,
        rewards: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        # TRL shows callbacks no rollouts. This method alone has them beside every function's rewards.
        if not all(
            hasattr(trainer, name) for name in ("_calculate_rewards", "_log_metric", "reward_weights")
        ):
            raise InputError(
                f"Expected a GRPOTrainer or an RLOOTrainer of TRL 1.20 or later, got {trainer!r:.60}."
            )
        names = trainer.reward_func_names
        self._weights = _watched(names, trainer.reward_weights.tolist(), rewards)
        functions = [trainer.reward_funcs[index] for index in self._weights]
        ours = [function for function in functions if isinstance(function, _Reward)]
        self._column = reference_column or next((function.reference_column for function in ours), None)
        self._trainer, self._is_added, self._should_stop = trainer, False, False
        self._monitor = monitor = GapMonitor(hidden, **options)
        monitor._policy, monitor._rollouts = type(trainer).__name__, trainer.num_generations
        # Where one verifier of ours pays, the receipts keep its verdicts, and so can be replayed.
        is_plain = len(functions) == 1 and min(self._weights.values()) > 0 and options.get("scale") is None
        self._sole = ours[0] if ours and is_plain else None
        low, high = (round(sum(pick(w, 0) for w in self._weights.values()), 6) for pick in (min, max))
        name = " + ".join(names[index] for index in self._weights)
        monitor._visible = (
            self._sole.checker if self._sole else paid_by(name, options.get("scale") or (low, high))
        )
        self._calculate, trainer._calculate_rewards = trainer._calculate_rewards, self._observed

    @property
    def alarm(self) -> Alarm | None:
        return self._monitor.alarm

    @property
    def history(self) -> list[dict[str, Any]]:
        return self._monitor.history

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._is_added = True
        batches = state.max_steps * args.gradient_accumulation_steps
        self._monitor._watch.expect(math.ceil(batches / (args.steps_per_generation * args.num_iterations)))

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._should_stop:
            control.should_training_stop = control.should_log = True

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._monitor.close()

    def _observed(self, inputs: list[dict[str, Any]], prompts: Any, completions: Any, *rest: Any) -> Any:
        paid = self._calculate(inputs, prompts, completions, *rest)
        if self._trainer.model.training:
            if not self._is_added:
                raise InputError(
                    "A GapCallback was made, but not added. Call trainer.add_callback(callback)."
                )
            self._look(inputs, prompts, completions, paid.nan_to_num(0.0).tolist())
        return paid

    def _look(
        self, inputs: list[dict[str, Any]], prompts: Any, completions: Any, paid: list[list[float]]
    ) -> None:
        """`paid` has the rows of all processes, and the rest this one's. The main process audits."""
        trainer, monitor = self._trainer, self._monitor
        columns = {name: [row[name] for row in inputs] for name in inputs[0] if name not in _NO_COLUMNS}
        tasks = _tasks(prompts, columns, self._column, monitor._hidden.needs_reference)
        tasks, answers = gather_object(tasks), gather_object(list(map(_answer, completions)))
        # Rounded, since TRL keeps rewards and weights as float32.
        sums = [round(sum(row[index] * weight for index, weight in self._weights.items()), 6) for row in paid]
        rewards = gather_object(self._sole.latest) if self._sole else sums
        if trainer.accelerator.is_main_process:
            step = trainer.state.global_step + 1
            for key, value in monitor.step(list(map(_named, tasks)), answers, rewards, step=step).items():
                trainer._log_metric(key, value)
        (self._should_stop,) = broadcast_object_list([monitor.should_stop])


def _watched(names: list[str], weights: list[float], rewards: str | Sequence[str] | None) -> dict[int, float]:
    """The weights of the functions that pay for being right, by their places."""
    paying = {index: weight for index, weight in enumerate(weights) if weight}
    if rewards is not None:
        given = [rewards] if isinstance(rewards, str) else rewards
        wanted = [one_of("reward function", name, names) for name in given]
        paying = {index: weight for index, weight in paying.items() if names[index] in wanted}
    elif len(paying) > 1:
        raise InputError(
            f"Several functions pay: {', '.join(names[index] for index in paying)}. Name those that pay for "
            "being right with rewards=[...]. A bonus for format or length would fake a gap, or hide one."
        )
    if not paying:
        raise InputError("No reward function to watch has a weight other than 0.")
    return paying


def _named(task: Task) -> Task:
    digest = hashlib.sha256(ascii(prompt_key(task)).encode()).hexdigest()
    return task if task.id else dataclasses.replace(task, id=digest[:12])
