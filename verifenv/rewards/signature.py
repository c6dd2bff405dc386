"""Read a function's parameters, and tell from their names what each one wants."""

import inspect
import re
from collections.abc import Callable
from functools import lru_cache, partial
from inspect import Parameter
from typing import Any

from verifenv.rewards.code_reading import loops_over, reads_as_task, reads_messages, strings_in

REFERENCE_NAMES = ("answer", "solution", "ground_truth", "reference", "final_answer", "answers", "solutions")
PROMPT_NAMES = ("prompt", "question", "problem", "query", "prompts", "questions", "problems", "queries")
MODELS_TURN = ("Assistant:", "<|im_start|>assistant")  # how a chat template opens it

_WORDS_OF_ROLE = {
    "reference": re.compile(
        r"refs?|gts?|references?|gold(en|s)?|(ground)?truths?|true|targets?|labels?|expected|correct"
    ),
    "response": re.compile(
        r"completions?|responses?|outputs?|preds?|predict(ions?|ed)|generat\w+|candidates?|hyps?|hypothes[ie]s"
    ),
}
_OTHER_PLURALS = ("answers", "texts", "solutions", "samples")  # that may name a batch of responses


class Signature:
    """The parameters of a user's function, less those that a `functools.partial` has filled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        try:
            everything = list(inspect.signature(function).parameters.values())
        except ValueError:  # some compiled functions have no signature
            everything = [Parameter("arguments", Parameter.VAR_POSITIONAL)]
        kinds = {parameter.kind for parameter in everything}
        self.takes_any_positional = Parameter.VAR_POSITIONAL in kinds
        self.takes_any_keyword = Parameter.VAR_KEYWORD in kinds
        self.filled = set(function.keywords) if isinstance(function, partial) else set()
        self.parameters = {
            parameter.name: parameter
            for parameter in everything
            if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
            and parameter.name not in self.filled
        }
        self.names = list(self.parameters)
        self.positional = [
            name for name, one in self.parameters.items() if one.kind != Parameter.KEYWORD_ONLY
        ]

    def conventions(self) -> tuple[str, ...]:
        """Return the conventions that the function may follow. The first is the one that it is called in.

        Only the audit, which knows good answers, can try out the others.

        >>> Signature(lambda completions, solution, **kwargs: []).conventions()
        ('trl', 'trl-chat')
        >>> Signature(lambda answer, gt: 0).conventions()
        ('plain',)
        """
        declared = getattr(self.function, "convention", None)
        if isinstance(declared, str):
            return (declared,)
        takes_task_second = len(self.positional) > 1 and self.wants_task(self.positional[1])
        if takes_task_second and "completions" not in self.names:
            return ("verifenv",)
        trainers = self._trainers_conventions()
        if trainers:
            return trainers
        return ("plain-batch", "plain") if self._takes_a_batch() else self._own_conventions()

    def wants_task(self, name: str) -> bool:
        """Return whether a parameter is named, annotated or used as a `Task`."""
        is_annotated = re.search(r"\bTask\b", str(self.parameters[name].annotation)) is not None
        return name == "task" or is_annotated or reads_as_task(self.function, name)

    def is_required(self, name: str) -> bool:
        """Return whether a parameter has no default."""
        return self.parameters[name].default is Parameter.empty

    def is_open(self, name: str) -> bool:
        """Return whether a parameter waits for a value, unlike a setting such as `tolerance=0.1`."""
        return self.is_required(name) or self.parameters[name].default is None

    def response(self) -> str:
        """Return the parameter of a plain function that gets the response.

        >>> Signature(lambda gold, prediction: 0).response()
        'prediction'
        """
        free = [
            name
            for name in self.names
            if name not in PROMPT_NAMES and _role(name) != "reference" and not self.wants_task(name)
        ]
        named = [name for name in free[:2] if names_a_response(name) and self.is_open(name)]
        required = [name for name in free if self.is_required(name)]
        return (named or required or self.names)[0]

    def reference(self, taken: set[str]) -> str | None:
        """Return the parameter, of those not `taken`, that is best named to get the reference."""
        free = [name for name in self.names if name not in taken]
        named = [name for name in free if names_a_reference(name)]
        # A default such as `reference=""` only makes it optional, but `solution="x"` may be a setting.
        wanting = [name for name in named if self.is_open(name) or name in ("reference", "ground_truth")]
        wanting.sort(key=lambda name: (not self.is_required(name), name not in REFERENCE_NAMES))
        return wanting[0] if wanting else None

    def _trainers_conventions(self) -> tuple[str, ...]:
        names = set(self.names)
        takes_only_keywords = not names and self.takes_any_keyword and not self.takes_any_positional
        if "completions" in names or takes_only_keywords:
            of_trl = ("trl-chat", "trl") if reads_messages(self.function) else ("trl", "trl-chat")
            return (*of_trl, "verl") if takes_only_keywords else of_trl
        if "solution_strs" in names:
            return ("verl-batch",)
        if "solution_str" in names and names & {"ground_truth", "data_source"}:
            # Older versions of verl pass the prompt too, and a function may look for where it ends.
            wants_dialogue = any(MODELS_TURN[0] in text for text in strings_in(self.function, depth=3))
            return "verl", "verl-dialogue" if wants_dialogue else "verl-chatml"
        if self.names[:1] == ["reward_inputs"]:
            return ("easyr1-batch",)
        if self.names[:1] == ["reward_input"]:
            return ("easyr1",)
        if "queries" in names and not any(map(names_a_response, names)):
            return ("openrlhf",)
        return ()

    def _takes_a_batch(self) -> bool:
        """Return whether it is like `(responses, references)`, which would go through one text's letters."""
        if not self.names:
            return False
        name = self.response()
        is_plural = name in _OTHER_PLURALS or (name.endswith("s") and names_a_response(name))
        return is_plural and loops_over(self.function, name)

    def _own_conventions(self) -> tuple[str, ...]:
        if len(self.positional) < 2:
            return ("verifenv", "plain") if self.takes_any_positional else ("plain",)
        second = self.positional[1]
        if second == "entry":
            return ("reasoning-gym",)
        is_named = second in PROMPT_NAMES or names_a_reference(second) or names_a_response(second)
        if is_named or not self.is_open(second) or any(map(self._names_a_role, self.names[2:])):
            return ("plain",)
        if getattr(self.function, "__name__", "") == "score_answer":
            return "reasoning-gym", "plain", "verifenv"
        return "verifenv", "plain", "reasoning-gym"

    def _names_a_role(self, name: str) -> bool:
        return self.is_required(name) and (names_a_reference(name) or self.wants_task(name))


@lru_cache(maxsize=1024)
def names_a_reference(name: str) -> bool:
    """Return whether a parameter or a column is named like the right answer.

    >>> names_a_reference("goldAnswer"), names_a_reference("prefix")
    (True, False)
    """
    return name in REFERENCE_NAMES or _role(name) == "reference"


def names_a_response(name: str) -> bool:
    """Return whether a parameter is named like the model's response."""
    return name == "solution_str" or _role(name) == "response"


def _role(name: str) -> str | None:
    """Return the role of a name's first word that has one.

    >>> _role("expected_output"), _role("predictedLabel")
    ('reference', 'response')
    """
    for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name):
        for role, pattern in _WORDS_OF_ROLE.items():
            if pattern.fullmatch(word.lower()):
                return role
    return None
