"""How each trainer calls a reward, and so which value each parameter of a function gets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from verifenv.core.copies import copied, private_copy
from verifenv.core.records import ROW_REFERENCE
from verifenv.rewards.code_reading import reads_calls_as_text
from verifenv.rewards.misuse import MiscallError
from verifenv.rewards.rollout import MISSING, TRAINERS_QUERY, Rollout
from verifenv.rewards.score import TOTALS
from verifenv.rewards.signature import MODELS_TURN, PROMPT_NAMES, REFERENCE_NAMES, Signature
from verifenv.rewards.trainer_state import first_state, with_fields
from verifenv.tasks.chat import text_of
from verifenv.tasks.columns import role_of_column

Source = Callable[[Rollout], Any]
"""Gives a parameter's value for one rollout, or `MISSING`."""

# A function may look for the reference in its `**kwargs` under any of these.
_USUAL_REFERENCES = ("answer", "solution", "ground_truth", ROW_REFERENCE, "gold", "target", "label")


def _answer(rollout: Rollout) -> str:
    return rollout.answer


def _prompt(rollout: Rollout) -> str:
    return rollout.task.prompt


def _task(rollout: Rollout) -> Any:
    return private_copy(rollout.task)


def _task_id(rollout: Rollout) -> str:
    return rollout.task.id


def _prompt_and_answer(rollout: Rollout) -> Any:
    return rollout.task.metadata.get(TRAINERS_QUERY, rollout.task.prompt + rollout.answer)


def _data_source(rollout: Rollout) -> Any:
    return rollout.column_or("data_source", "")


def _in_chatml(rollout: Rollout) -> str:
    turns = [
        f"<|im_start|>{turn['role']}\n{text_of(turn['content'])}<|im_end|>\n"
        for turn in rollout.prompt_messages()
    ]
    return _after_prompt(rollout, "".join(turns), "<|im_start|>assistant\n")


def _in_dialogue(rollout: Rollout) -> str:
    return _after_prompt(rollout, f"User: {rollout.task.prompt}\n", "Assistant: ")


def _after_prompt(rollout: Rollout, templated: str, marker: str) -> str:
    """Return the prompt and the response. A prompt that opens the model's turn itself needs no template."""
    prompt = rollout.task.prompt
    is_open = any(opening in prompt for opening in MODELS_TURN)
    return (prompt if is_open else templated + marker) + rollout.answer


def _reward_input(rollout: Rollout) -> dict[str, Any]:
    length = len(rollout.token_ids())
    return {"response": rollout.answer, "response_length": length, "ground_truth": rollout.reference()}


def _entry(rollout: Rollout) -> dict[str, Any]:
    task = rollout.task
    entry = {"question": task.prompt, "metadata": copied(dict(task.metadata))} | rollout.columns()
    entry.pop(ROW_REFERENCE, None)
    return entry | {"answer": rollout.reference()}


def _column(name: str, otherwise: Source | None, rollout: Rollout) -> Any:
    cell = rollout.column(name)
    return otherwise(rollout) if cell is MISSING and otherwise is not None else cell


def _ignore(*_: object, **__: object) -> None:
    pass


def _no_logger(_: Callable[..., Any]) -> Callable[..., None]:
    return _ignore


@dataclass(frozen=True)
class Convention:
    """One way to call a reward.

    Args:
        by_position: The sources of the first parameters, whatever they are called.
        by_name: The sources of the keywords that the trainer passes.
        by_role: The parameters' names say which is the response and which the reference.
        once: Keywords with one value for the whole batch, and what makes a function's stand-in for each.
        is_batched: Each argument is a list with an item for each answer, and so is the result.
        passes_columns: A function with `**kwargs` gets every column.
        nan_is_none: NaN is no fault, but says as None does that the function does not apply.
    """

    by_position: Sequence[Source] = ()
    by_name: Mapping[str, Source] = field(default_factory=dict)
    by_role: bool = False
    once: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    is_batched: bool = False
    passes_columns: bool = False
    nan_is_none: bool = False


def _trl(prompts: Source, completions: Source) -> Convention:
    return Convention(
        by_name={"prompts": prompts, "completions": completions, "completion_ids": Rollout.token_ids},
        once={"trainer_state": first_state, "log_extra": _no_logger, "log_metric": _no_logger},
        is_batched=True,
        passes_columns=True,
        nan_is_none=True,
    )


_VERL: dict[str, Source] = {
    "data_source": _data_source,
    "solution_str": _answer,
    "ground_truth": Rollout.reference,
    "extra_info": Rollout.extra_info,
}

CONVENTIONS = {
    "plain": Convention(by_position=(_answer, Rollout.reference), by_role=True),
    "plain-batch": Convention(by_position=(_answer, Rollout.reference), by_role=True, is_batched=True),
    "verifenv": Convention(by_position=(_answer, _task)),
    "trl": _trl(_prompt, _answer),
    "trl-chat": _trl(Rollout.prompt_messages, Rollout.answer_messages),
    "verl": Convention(by_name=_VERL),
    "verl-chatml": Convention(by_name=_VERL | {"solution_str": _in_chatml}),
    "verl-dialogue": Convention(by_name=_VERL | {"solution_str": _in_dialogue}),
    "verl-batch": Convention(by_name={f"{name}s": source for name, source in _VERL.items()}, is_batched=True),
    "openrlhf": Convention(by_position=(_prompt_and_answer, _prompt, Rollout.reference), is_batched=True),
    "easyr1": Convention(by_position=(_reward_input,)),
    "easyr1-batch": Convention(by_position=(_reward_input,), is_batched=True),
    "reasoning-gym": Convention(by_position=(_answer, _entry)),
}


def takes_batches(convention: str) -> bool:
    """Return whether a function in this convention gets several answers in one call."""
    return CONVENTIONS[convention].is_batched


class Binding:
    """The source of each of a function's parameters, under one convention."""

    def __init__(self, signature: Signature, convention: str, name: str) -> None:
        self._signature = signature
        self._convention = CONVENTIONS[convention]
        self._name = name
        self.is_batched = self._convention.is_batched
        goes_by_role = self._convention.by_role and bool(signature.names)
        self._sources = self._by_role() if goes_by_role else self._by_trainer()
        if self._sources.get("completions") is Rollout.answer_messages and reads_calls_as_text(
            signature.function
        ):
            self._sources["completions"] = Rollout.answer_message
        once = self._convention.once
        self._stand_ins = {
            name: make(signature.function) for name, make in once.items() if self._accepts(name)
        }
        # What the named parameters leave over goes to `*args`.
        spare = self._convention.by_position[len(signature.positional) :]
        self._unnamed = spare if signature.takes_any_positional else ()
        self.reference_parameter = signature.reference(taken=set(self._sources))
        self._add_columns(convention)
        # Trainers call by keyword. Others call by position, which a decorator's wrapper may insist on.
        self._positional = signature.positional if self._convention.by_position else []
        # A plain function with no parameter for the reference can find it only among its `**kwargs`.
        wants_columns = self._convention.passes_columns or (goes_by_role and self.reference_parameter is None)
        self._passes_columns = wants_columns and signature.takes_any_keyword
        self.takes_answer_and_task = list(self._sources.values()) == [_answer, _task]

    def arguments(self, rollouts: Sequence[Rollout]) -> tuple[list[Any], dict[str, Any]]:
        """Return the positional and the keyword arguments of a call. Only a batch has several rollouts."""
        keywords = {}
        for name, source in self._all_sources(rollouts[0]).items():
            value = self._value(source, rollouts)
            if value is not MISSING:
                keywords[name] = value
            elif name in self._signature.parameters and self._signature.is_required(name):
                raise self._lacking(name, rollouts[0])
        for name, stand_in in self._stand_ins.items():
            given = rollouts[0].column_or(name, stand_in)
            keywords[name] = with_fields(stand_in, given) if isinstance(given, Mapping) else given
        positional = []
        for name in self._positional:
            positional.append(keywords.pop(name, self._signature.parameters[name].default))
        positional += [self._value(source, rollouts) for source in self._unnamed]
        return positional, keywords

    def _by_role(self) -> dict[str, Source]:
        """Return the sources that a plain function's names settle, in whatever order they come."""
        signature = self._signature
        prompts = [name for name in signature.names if name in PROMPT_NAMES and signature.is_open(name)]
        sources: dict[str, Source] = dict.fromkeys(prompts, _prompt)
        return sources | {signature.response(): _answer}

    def _by_trainer(self) -> dict[str, Source]:
        placed = zip(self._signature.positional, self._convention.by_position, strict=False)
        named = {name: source for name, source in self._convention.by_name.items() if self._accepts(name)}
        return dict(placed) | named

    def _add_columns(self, convention: str) -> None:
        """Give each further parameter the column of its name, and say what it gets where there is none."""
        signature = self._signature
        further = [name for name in signature.names if name not in {*self._sources, *self._convention.once}]
        if self._convention.by_role and self.reference_parameter is None:
            self.reference_parameter = self._unnamed_reference(further)
        for name in further:
            # A log's column `score` is what was paid before, and no value for a setting such as `score=1.0`.
            if name not in TOTALS or signature.is_open(name):
                self._sources[name] = partial(_column, name, self._without_column(name))
        if convention == "verifenv" and len(signature.positional) > 1:
            second = signature.positional[1]
            if not signature.wants_task(second):
                self._sources[second] = partial(_column, second, _task)

    def _without_column(self, name: str) -> Source | None:
        """Return a parameter's source where no column has its name. None leaves it its default."""
        signature = self._signature
        if name == self.reference_parameter:
            return Rollout.reference
        if signature.wants_task(name):
            return _task
        if not signature.is_open(name):
            return None
        if name in REFERENCE_NAMES:
            return Rollout.reference
        # Receipts and hand-made tasks keep the prompt and the id, but not the names of their columns.
        role = role_of_column(name) if signature.is_required(name) else None
        return {"prompt": _prompt, "id": _task_id}.get(role or "")

    def _unnamed_reference(self, further: list[str]) -> str | None:
        """Return the `b` of a function `(a, b)` that is known to be plain."""
        signature = self._signature
        first_two = [name for name in signature.positional[:2] if name in further]
        unexplained = [
            name for name in first_two if signature.is_open(name) and not signature.wants_task(name)
        ]
        return unexplained[0] if unexplained else None

    def _accepts(self, name: str) -> bool:
        signature = self._signature
        return name in signature.parameters or (signature.takes_any_keyword and name not in signature.filled)

    def _all_sources(self, rollout: Rollout) -> Mapping[str, Source]:
        if not self._passes_columns:
            return self._sources
        sources: dict[str, Source] = {}
        for name in (*_USUAL_REFERENCES, *rollout.column_names()):
            if name != "prompt" and name not in self._convention.once and self._accepts(name):
                otherwise = Rollout.reference if name in _USUAL_REFERENCES else None
                sources[name] = partial(_column, name, otherwise)
        return sources | self._sources

    def _value(self, source: Source, rollouts: Sequence[Rollout]) -> Any:
        if not self.is_batched:
            return source(rollouts[0])
        cells = [source(rollout) for rollout in rollouts]
        if all(cell is MISSING for cell in cells):
            return MISSING
        return [None if cell is MISSING else cell for cell in cells]

    def _lacking(self, parameter: str, rollout: Rollout) -> MiscallError:
        task = f"task {rollout.task.id!r:.40}" if rollout.task.id else "the task"
        columns = ", ".join(repr(name[:40]) for name in rollout.column_names()[:20]) or "none"
        return MiscallError(
            f"The reward {self._name} has a parameter {parameter!r}, but {task} has no such column "
            f"(it has {columns}). Add the column, or give the parameter a default. For the right answer, "
            "name it reference."
        )
