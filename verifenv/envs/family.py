"""How a family of environments is declared.

Where a field holds code, a built-in family gives "package.module:name" in its place, so that registering the
family imports none of it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from verifenv.core import Task
from verifenv.core.builtin import BuiltIn, resolve

USUAL_TRAINING_STEPS = 30_000


class Variant(NamedTuple):
    """One id of a family.

    Args:
        description: Its line in `verifenv list`.
        options: What `gymnasium.make` passes to the family's environment for this id.
        training_steps: About what PPO needs.
    """

    description: str
    options: Mapping[str, Any] = {}
    training_steps: int = USUAL_TRAINING_STEPS


class ReferencePolicy(NamedTuple):
    """A policy that is known by name.

    Args:
        description: Its line in `verifenv list`.
        build: Makes the policy, given the environment. The policy itself never gets the environment.
        kind: What `build` returns: a "policy", "candidates" for `BestOfN`, or "responses" for `Replay`.
        interface: The one that it plays. None means any.
        sees_images: Whether it plays the multimodal interface too.
        optional: Whether it needs something that the tasks may lack.
        in_bench: Whether `verifenv bench` plays it unasked.
    """

    description: str
    build: Callable[[Any], Any]
    kind: Literal["policy", "candidates", "responses"] = "policy"
    interface: str | None = "text"
    sees_images: bool = False
    optional: bool = False
    in_bench: bool = True


def scripted(policy: Callable[[str], str]) -> ReferencePolicy:
    """Declare a function from observation to answer as a reference policy. Its docstring describes it."""
    return ReferencePolicy(policy.__doc__ or "", lambda env: policy)


class Audit(NamedTuple):
    """A hidden verifier's name, and a sentence that tells the user why it is the one that speaks."""

    name: str
    note: str


class Family(NamedTuple):
    """Tasks, verifiers, reference policies and perhaps a numeric view, under one or more ids.

    Args:
        name: A short name, such as "lab".
        env: Makes the environment, given the options of `gymnasium.make`.
        ids: Its ids.
        verifiers: The verifiers that it adds to the built-in ones, by name.
        policies: Its own reference policies, by name.
        view: Makes its `NumericView`, given the environment's task set. Without one it has text alone.
        has_images: Whether it offers the multimodal interface.
        scripted_answers: Writes answers to a task, with the likeliest to be right last. An audit tries them.
        sound_verifier: What `verifenv audit --train` repairs it with, by default.
        prose_audit: Chooses the hidden verifier for a language model's runs, if that is not the default one.
        selected_by: Options that it alone has, so that `verifenv bench` plays it when one is given.
        takes_tasks: Whether it has the option `tasks`.
        needs_tasks: Whether it has no tasks of its own.
        has_commands: Whether an attempt is many commands in a sandbox. Text is then its first interface, and
            `verifenv bench` plays it only when it is named.
        has_table: Whether it was registered with a table of tasks, which a bench then plays whole.
        training_options: The options that `verifenv.training.train` passes, unless it is given others.
        source: The user's file or module that registers it, if any does.
    """

    name: str
    env: Callable[..., Any] | str
    ids: Mapping[str, Variant]
    verifiers: Mapping[str, BuiltIn] = {}
    policies: Mapping[str, ReferencePolicy] | str = {}
    view: Callable[[Any], Any] | str | None = None
    has_images: bool = False
    scripted_answers: Callable[[Task], Sequence[str]] | str | None = None
    sound_verifier: Any = None
    prose_audit: Callable[[], Audit] | str | None = None
    selected_by: tuple[str, ...] = ()
    takes_tasks: bool = False
    needs_tasks: bool = False
    has_commands: bool = False
    has_table: bool = False
    training_options: Mapping[str, Any] = {}
    source: str | None = None

    @property
    def interfaces(self) -> tuple[str, ...]:
        """The interfaces that it offers, the default first."""
        offered = {"numeric": self.view is not None, "text": True, "multimodal": self.has_images}
        names = tuple(name for name, is_offered in offered.items() if is_offered)
        return names[::-1] if self.has_commands else names

    def own_policies(self) -> Mapping[str, ReferencePolicy]:
        """Load and return its own reference policies."""
        return resolve(self.policies)

    def audit_for_prose(self) -> Audit | None:
        """Return the hidden verifier for a language model's runs, or None if the default one serves."""
        if self.prose_audit is None:
            return None
        choose: Callable[[], Audit] = resolve(self.prose_audit)
        return choose()

    def answers_to(self, task: Task) -> list[str]:
        """Return its scripted answers to a task, with the likeliest to be right last."""
        if self.scripted_answers is None:
            return []
        write: Callable[[Task], Sequence[str]] = resolve(self.scripted_answers)
        return list(write(task))


class Registration(NamedTuple):
    """What `verifenv.register` leaves in the module that called it, under the environment's id.

    So "my_env.py:Divisor-v0" finds what that file registered, whatever else has had the id since, and
    "my_env.py:Divisor-v0.visible" names a verifier that has no name of its own.
    """

    family: Family
    visible: Any
    hidden: Any
    definition: Any
