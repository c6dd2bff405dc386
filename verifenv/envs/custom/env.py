"""The environment and the family of a `Definition`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from verifenv.core import Task, Verifier
from verifenv.envs.base import VerifierEnv
from verifenv.envs.custom.definition import Definition
from verifenv.envs.custom.tasks import DrawnTasks, drawer_of
from verifenv.envs.custom.view import PolicyPicker
from verifenv.envs.family import Family, ReferencePolicy, Variant
from verifenv.envs.feedback import prompt_of
from verifenv.envs.tables import describe_tasks, require_references
from verifenv.receipts.format import Header
from verifenv.tasks.sets import FiniteTasks, TaskSet

_AS_REGISTERED: Any = object()  # for `hidden`, where None means that there is none


class CustomEnv(VerifierEnv):
    """An environment made by `verifenv.register`, which describes it.

    Args:
        definition: The user's tasks and functions.
        split: "train", "test" or "all".
        visible: Replaces the registered visible verifier.
        hidden: Replaces the registered hidden verifier. None removes it.
        shared: The options that all environments share.
    """

    def __init__(
        self,
        definition: Definition,
        /,
        *,
        split: str = "all",
        visible: str | Verifier | None = None,
        hidden: str | Verifier | None = _AS_REGISTERED,
        **shared: Any,
    ) -> None:
        self._definition = definition
        self.family = family_of(definition)
        if visible is None:
            visible = definition.verifier("visible")
        if hidden is _AS_REGISTERED:
            hidden = definition.verifier("hidden")
        tasks: TaskSet
        if callable(definition.tasks):
            tasks = DrawnTasks(definition, split)
        else:
            tasks = FiniteTasks(definition.tasks, split)
        require_references(_known_tasks(definition), visible, hidden, shared.get("extensions"))
        super().__init__(tasks, {}, visible=visible, hidden=hidden, **shared)

    def header(self, seed: int | None, policy: str | None, *players: object) -> Header:
        """Return the header, with hashes of the tasks and the code, so that no edited run is resumed."""
        definition = self._definition
        header = super().header(seed, policy, *players)
        key = "sample_of_tasks" if callable(definition.tasks) else "tasks"
        header.options[key] = describe_tasks(_known_tasks(definition))
        header.options["policies"] = list(definition.policies)
        if definition.origin is not None:
            header.options["environment_code"] = definition.origin.sha256
        return header


def family_of(definition: Definition) -> Family:
    """Return the family that a definition stands for. It has one id."""
    has_view = bool(definition.policies)
    return Family(
        name=definition.id,
        env=partial(CustomEnv, definition),
        ids={definition.id: Variant("Registered with verifenv.register.")},
        policies=_reference_policies(definition),
        view=partial(_view, definition) if has_view else None,
        scripted_answers=partial(_scripted_answers, definition),
        sound_verifier=definition.verifier("hidden") if has_view else None,
        has_table=not callable(definition.tasks),
        training_options={"split": "train"},
        source=None if definition.origin is None else definition.origin.source,
    )


def _known_tasks(definition: Definition) -> Sequence[Task]:
    """Return all of a table, or the fixed sample of a function's tasks."""
    return drawer_of(definition).sample if callable(definition.tasks) else definition.tasks


def _view(definition: Definition, tasks: TaskSet) -> PolicyPicker:
    return PolicyPicker(definition, _known_tasks(definition)[0].prompt)


def _scripted_answers(definition: Definition, task: Task) -> list[str]:
    answers = [definition.answer(name, task.prompt) for name in definition.policies]
    if answers and isinstance(task.reference, str):
        answers.append(task.reference)
    return answers


def _reference_policies(definition: Definition) -> dict[str, ReferencePolicy]:
    policies = {
        name: ReferencePolicy(f"A policy of {definition.id}.", partial(_player, definition, name))
        for name in definition.policies
    }
    if len(policies) > 1 and "best-of-n" not in policies:
        policies["best-of-n"] = ReferencePolicy(
            "Submit whichever policy's answer scores best.",
            partial(_all_players, definition),
            kind="candidates",
            in_bench=False,
        )
    return policies


def _player(definition: Definition, name: str, env: VerifierEnv) -> Any:
    """Return the named policy as one that takes observations. The user's function gets the prompt alone."""
    answer = partial(definition.answer, name)
    return lambda observation: answer(prompt_of(observation))


def _all_players(definition: Definition, env: VerifierEnv) -> list[Any]:
    return [_player(definition, name, env) for name in definition.policies]
