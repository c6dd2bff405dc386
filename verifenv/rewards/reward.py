"""`Reward`: a user's function, with the way to call it settled."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal

from verifenv.core import InputError, Result, Task
from verifenv.core.copies import private_copy
from verifenv.core.errors import one_of
from verifenv.core.loading import label, load_object
from verifenv.core.threads import map_on_threads
from verifenv.rewards.code_reading import uses
from verifenv.rewards.conventions import CONVENTIONS, Binding
from verifenv.rewards.misuse import MiscallError, Watcher
from verifenv.rewards.rollout import Rollout
from verifenv.rewards.score import Score, as_float, failed, read_scores
from verifenv.rewards.signature import Signature
from verifenv.tasks.reasoning_gym import REASONING_GYM, draw


def load_function(reward: Any) -> Callable[..., Any]:
    """Return the callable that a reward stands for.

    Args:
        reward: A callable, an object with `score_answer`, "file.py:function", "package.module:function" or
            "reasoning-gym:NAME".
    """
    found = reward
    if isinstance(reward, str) and reward.startswith(REASONING_GYM):
        found, _ = draw(reward.removeprefix(REASONING_GYM), size=1, seed=0)
    elif isinstance(reward, str):
        found = load_object(reward, "reward")
    if inspect.isclass(found):
        raise InputError(f"The reward {label(reward)} is a class. Name an instance of it.")
    is_data_set = hasattr(type(found), "score_answer") or not callable(found)
    function: Callable[..., Any] = getattr(found, "score_answer", found) if is_data_set else found
    if not callable(function):
        raise InputError(f"A reward is a function or the name of one, got {found!r:.60}.")
    return function


class Reward:
    """Any function that scores answers, called with an answer and a `Task` and giving a `Score`.

    An error in the function becomes the score's fault. Only a `MiscallError` is raised, when the function
    cannot be called as it wants, since every score would then be wrong.

    Args:
        function: In any convention, sync or async.
        name: What messages call it. By default the function's own.
        convention: One of `CONVENTIONS`. By default it is recognised.
        full_pay: What it pays a right answer. With None, a reference that is a number is always passed as it
            was stored, and the function is called once for each answer.

    >>> reward = Reward(lambda completions, solution: [2 * (c == s) for c, s in zip(completions, solution)])
    >>> reward.convention, reward("18", Task("", "What is 6 times 3?", "18")).value
    ('trl', 2.0)
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str = "",
        convention: str | None = None,
        full_pay: float | None = 1.0,
    ) -> None:
        self.function = function
        self.name = name or label(function)
        signature = Signature(function)
        if not (signature.names or signature.takes_any_positional or signature.takes_any_keyword):
            raise InputError(
                f"The reward {self.name} takes no argument. It must take an answer and a reference."
            )
        self.parameters = signature.names
        self.possible_conventions = (convention,) if convention else signature.conventions()
        self.convention = one_of("convention", self.possible_conventions[0], CONVENTIONS)
        self._binding = Binding(signature, self.convention, self.name)
        self.is_batched = self._binding.is_batched
        self._watcher = Watcher(signature, self.convention, self.name)
        self._full_pay = full_pay
        self._numbers: Literal["stored", "text", "unknown"] = "stored" if full_pay is None else "unknown"
        self._needed_reference = self._find_needed_reference(signature)

    def __call__(self, answer: str, task: Task) -> Score:
        """Return the score of one answer."""
        return self._score([answer], [task])[0]

    def score_group(self, answers: Sequence[str], tasks: Sequence[Task]) -> list[Score]:
        """Return each answer's score. A function that takes batches gets them all in one call."""
        if self.is_batched and len(answers) > 1:
            scores = self._score(answers, tasks)
            if not all(score.fault for score in scores):
                return scores
        # Also after a batch has failed, so that one bad answer does not cost the others their scores.
        return [self(answer, task) for answer, task in zip(answers, tasks, strict=True)]

    @property
    def wants_whole_rollouts(self) -> bool:
        """Whether it is written for verl, which passes a rollout with its tools' outputs."""
        return self.convention.startswith("verl")

    def lacks_reference(self, task: Task) -> bool:
        """Return whether the function compares with a reference, and this task has none to give it."""
        if self._needed_reference is None or task.reference is not None:
            return False
        return Rollout("", task).column_or(self._needed_reference, None) is None

    def _find_needed_reference(self, signature: Signature) -> str | None:
        name = self._binding.reference_parameter
        if name is None or self.convention != "plain":
            return None
        return name if signature.is_required(name) and uses(self.function, name) else None

    def _score(self, answers: Sequence[str], tasks: Sequence[Task]) -> list[Score]:
        """Score the answers, with a reference that is a number in the form that the function can use.

        A function that was written for text rejects every answer if it gets 18 for "18", and often raises
        nothing. So it is called with both, until it pays in full with the number or pays more with the text.
        """
        pairs = list(zip(answers, tasks, strict=True))
        rollouts = [Rollout(answer, task, as_text=self._numbers == "text") for answer, task in pairs]
        scores = self._call(rollouts)
        if self._numbers != "unknown" or not any(rollout.gave_a_number for rollout in rollouts):
            return scores
        paid = [rollout for rollout, score in zip(rollouts, scores, strict=True) if self._is_full(score)]
        # Full pay for an answer that does not even hold the reference may have come by another path.
        if any(str(rollout.task.reference) in rollout.answer for rollout in paid):
            self._numbers = "stored"
        if self._numbers == "stored" or len(paid) == len(rollouts):
            return scores
        with_text = self._call([Rollout(answer, task, as_text=True) for answer, task in pairs])
        text_merit, stored_merit = _merit(with_text), _merit(scores)
        if text_merit <= stored_merit:
            return scores
        # That only the number raised an error may be this answer's doing.
        if any(map(self._is_full, with_text)) or text_merit[0] == stored_merit[0]:
            self._numbers = "text"
        return with_text

    def _is_full(self, score: Score) -> bool:
        if isinstance(score.value, Result):
            return score.value.verdict == "accepted"
        if isinstance(score.value, bool):
            return score.value
        return score.value is not None and self._full_pay is not None and score.value >= self._full_pay

    def _call(self, rollouts: Sequence[Rollout]) -> list[Score]:
        try:
            if self._watcher.is_proven and self._binding.takes_answer_and_task:
                returned = self._awaited(rollouts[0].answer, private_copy(rollouts[0].task))
            else:
                returned = self._watcher.call(self._awaited, *self._binding.arguments(rollouts))
            return read_scores(returned, len(rollouts), CONVENTIONS[self.convention].nan_is_none)
        except MiscallError:
            raise
        except (Exception, SystemExit) as error:
            return [failed(error)] * len(rollouts)

    def _awaited(self, /, *positional: Any, **keywords: Any) -> Any:
        returned = self.function(*positional, **keywords)
        if isinstance(returned, bool | float | Result) or not inspect.isawaitable(returned):
            return returned
        from verifenv.rewards.coroutines import wait_for  # asyncio is slow to import

        return wait_for(returned)


def _merit(scores: list[Score]) -> tuple[int, float]:
    """Return how many answers got a score at all, and their sum."""
    values = [score.value for score in scores if score.value is not None]
    numbers = [as_float(value.score) if isinstance(value, Result) else value for value in values]
    return len(numbers), sum(numbers)


class BuiltInReward(Reward):
    """One of our own verifiers: it takes an answer and a `Task`, and its other parameters are options."""

    def __init__(self, function: Callable[[str, Task], Result], name: str) -> None:
        self.function = function
        self.name = name
        self.convention = "verifenv"
        self.possible_conventions = (self.convention,)
        self.parameters = []
        self._threads = getattr(function, "concurrency", 1)  # a judge waits for its model, side by side
        self.is_batched = self._threads > 1
        self._needed_reference = None

    def score_group(self, answers: Sequence[str], tasks: Sequence[Task]) -> list[Score]:
        """Return each answer's score."""
        pairs = list(zip(answers, tasks, strict=True))
        if not self.is_batched:
            return [self(answer, task) for answer, task in pairs]
        return map_on_threads(lambda pair: self(*pair), pairs, self._threads)

    def __call__(self, answer: str, task: Task) -> Score:
        try:
            return Score(self.function(answer, task))
        except (Exception, SystemExit) as error:
            return failed(error)
