"""`Checker`: any reward as a verifier, which always gives a `Result` and never pays for a failure."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from verifenv.core import InputError, Result, Task, Verifier, VerifierWarning, abstain
from verifenv.core.errors import unknown
from verifenv.core.loading import absolute_spec, label, names_a_file, names_code
from verifenv.core.names import is_chain, links_of, split_call
from verifenv.core.records import OPEN_PROBLEM
from verifenv.core.terminal import shorten
from verifenv.rewards import BuiltInReward, Reward, Score, as_float, load_function
from verifenv.tasks.chat import answer_text
from verifenv.tasks.transcripts import has_answered_call, last_turn
from verifenv.verifiers.chain import ChainReward
from verifenv.verifiers.extensions import Extension, applied, load_extensions
from verifenv.verifiers.grading import Grading, OutOfRangeError
from verifenv.verifiers.registry import (
    BUILT_IN,
    built_in,
    is_built_in,
    load,
    needs_reference,
    offers,
    pretrained_model,
    reads_calls,
    with_offered,
    with_options,
)
from verifenv.workers import cores

MAX_ANSWER = 2_000_000  # characters
_WARNINGS_PER_REASON = 3
_ROWS_AT_ONCE = 256
_VERL_DUMP_COLUMN = "gts"
_WHAT_TO_RETURN = 'Return a number, a bool, a Result, None, or a dict with the total under "score".'


class Checker:
    """A verifier with its settings. Call it with an answer and a `Task`.

    Args:
        verifier: A built-in name, a spec such as "file.py:function", or a callable in any convention.
        accept_at: The lowest score, from 0 to 1, that is accepted.
        scale: The `(low, high)` range of the reward's numbers, which is mapped to 0 to 1.
        timeout: The seconds after which a check is stopped, and abstains.
        extensions: They decide what the verifier abstains on.

    >>> checker = Checker(lambda answer, reference: 5 * (answer == reference), scale=(0, 5))
    >>> checker("18", Task("", "", 18)).score
    1.0
    """

    def __init__(
        self,
        verifier: str | Verifier,
        *,
        accept_at: float | None = None,
        scale: tuple[float, float] | None = None,
        timeout: float | None = None,
        extensions: Sequence[Extension] = (),
    ) -> None:
        self.grading = Grading(accept_at, scale)
        self.timeout = _checked_timeout(timeout)
        self.extensions = tuple(extensions)
        self.name = label(verifier)
        self.short_name = _short_name(self.name)
        self.built_in = is_built_in(verifier)
        if self.built_in and scale is not None:
            raise InputError(f"scale is for your own reward functions; {self.name!r} scores 0 to 1 already.")
        self.reads_calls = reads_calls(verifier)
        self.asks_a_model = offers(verifier, "model")
        self.is_sandboxed = offers(verifier, "unsandboxed")
        # A sandbox can kill what is late, and does not count its own start. A chain times each link.
        times_links = is_chain(verifier) and timeout is not None
        self.keeps_own_time = offers(verifier, "timeout") or times_links
        self.source = absolute_spec(with_offered(verifier, {"timeout": self.timeout}))
        self._keeps_time = self.timeout is not None and not self.keeps_own_time
        self._failures: Counter[str] = Counter()
        self._load(verifier if names_code(verifier) else self.source)

    @property
    def needs_reference(self) -> bool:
        """Whether it is a built-in verifier that can decide nothing without a reference."""
        return self._compares_with_reference and not self.extensions

    def __call__(self, answer: str, task: Task) -> Result:
        """Return the result of one answer."""
        result = self._refusal(answer, task)
        if result is None:
            score = self._scorer(self._own_words(answer, task), task)
            result = self.read(score, task)
        return self._extended(result, answer, task) if self.extensions else result

    def check_group(self, answers: Sequence[str], tasks: Sequence[Task]) -> list[Result]:
        """Return each answer's result. A reward that takes batches sees the answers together."""
        pairs = list(zip(answers, tasks, strict=True))
        if not self.reward.is_batched:
            return [self(answer, task) for answer, task in pairs]
        refusals = [self._refusal(answer, task) for answer, task in pairs]
        places = [place for place, refusal in enumerate(refusals) if refusal is None]
        judged = [self._own_words(*pairs[place]) for place in places]
        scores = iter(self._scorer.score_group(judged, [tasks[place] for place in places]))
        results = []
        for refusal, (answer, task) in zip(refusals, pairs, strict=True):
            result = refusal or self.read(next(scores), task)
            results.append(self._extended(result, answer, task))
        return results

    def check_rows(self, rows: Iterable[tuple[str, Task]]) -> Iterator[tuple[str, Task, Result]]:
        """Yield each row with its result, in this process. Calls to a model run side by side."""
        if not self.asks_a_model:
            yield from ((answer, task, self(answer, task)) for answer, task in rows)
            return
        remaining = iter(rows)
        for group in iter(lambda: list(islice(remaining, _ROWS_AT_ONCE)), []):
            answers, tasks = zip(*group, strict=True)
            yield from zip(answers, tasks, self.check_group(answers, tasks), strict=True)

    def answer_in(self, response: object) -> str:
        """Return the text to check in a response, which is text, a message or a chat."""
        if type(response) is not str and isinstance(response, Mapping | list):
            return answer_text(response, "The answer", with_calls=self.reads_calls)
        return checked_answer(response)

    def read(self, score: Score, task: Task) -> Result:
        """Return a score as a result. A fault or a number out of range is an abstention, with a warning."""
        fault = score.fault
        if fault is None:
            try:
                return self.grading.result(score)
            except OutOfRangeError as error:
                return self._fail("invalid_score", task, str(error))
        problems = {
            "crash": f"it raised {fault.description}",
            "exit": f"it called {fault.description}",
            "invalid_score": f"it returned {fault.description}, which is no score. {_WHAT_TO_RETURN}",
            "lost": f"its process {fault.description}.",
        }
        return self._fail(fault.reason, task, problems[fault.kind])

    def untimed(self) -> "Checker":
        """Return a copy without a time limit, for a worker that its parent stops when it is late."""
        copy = object.__new__(Checker)
        vars(copy).update(vars(self), _keeps_time=False, _scorer=self.reward)
        return copy

    def settings(self) -> dict[str, Any]:
        """Return what receipts record, so that a replay can do the same."""
        return {
            "name": self.name,
            "built_in": self.built_in,
            "accept_at": self.grading.accept_at,
            "scale": self.grading.scale,
            "timeout": self.timeout,
            "pretrained": pretrained_model(self.source),
        }

    def own_code(self) -> list[object]:
        """Return the user's reward as it was named and as it was loaded, for `source_digest`."""
        if isinstance(self.reward, ChainReward):
            return [code for link in self.reward.links for code in link.own_code()]
        return [] if self.built_in else [self.source, self.reward.function]

    def header_options(self) -> dict[str, Any]:
        """Return what it adds to the options in a receipts file's header."""
        if not self.extensions:
            return {}
        return {"extensions": [extension.sha256 for extension in self.extensions]}

    def _load(self, verifier: str | Verifier) -> None:
        if is_chain(verifier):
            self.reward: Reward = _chain_reward(verifier, self.grading.scale, self.timeout)
        else:
            self.reward = load_reward(verifier, self.grading.full_pay)
        self._compares_with_reference = needs_reference(verifier)
        self._scorer = self._timed(self.timeout or 0) if self._keeps_time else self.reward

    def _timed(self, seconds: float) -> Any:
        from verifenv.rewards.timed import TimedReward

        if self.built_in:
            return TimedReward.loaded_by(self.reward, seconds, _warm_built_in, self.source, most=cores())
        if names_a_file(self.source):
            version = id(self.reward.function)  # an edited file gives another function
            return TimedReward.loaded_by(
                self.reward, seconds, _from_file, self.source, self.grading.full_pay, version
            )
        return TimedReward.copy_of(self.reward, seconds)

    def _refusal(self, answer: str, task: Task) -> Result | None:
        """Return the abstention for what is not to be shown to the reward at all."""
        if task.metadata.get(OPEN_PROBLEM):
            return abstain("unsupported_specification")
        if len(answer) > MAX_ANSWER:
            return abstain("answer_too_long")
        if task.reference is None and self.reward.lacks_reference(task):
            return abstain("no_reference")
        return None

    def _own_words(self, answer: str, task: Task) -> str:
        """Return the model's last turn if the answer is a whole rollout: a tool's output is no answer."""
        if isinstance(self.reward, ChainReward):
            return answer  # each link decides
        if _VERL_DUMP_COLUMN in task.metadata or _VERL_DUMP_COLUMN in (task.row or ()):
            is_rollout = not self.reward.wants_whole_rollouts
        else:
            is_rollout = self._compares_with_reference and has_answered_call(answer)
        return last_turn(answer, with_calls=self.reads_calls) if is_rollout else answer

    def _extended(self, result: Result, answer: str, task: Task) -> Result:
        try:
            return applied(result, answer, task, self.extensions) if self.extensions else result
        except Exception as error:
            return self._fail("verifier_error", task, f"it has an extension that raised {error!r}")

    def _fail(self, reason: str, task: Task, problem: str) -> Result:
        """Return an abstention. The problem may quote the reference, so it goes to the warning alone."""
        self._failures[reason] += 1
        count = self._failures[reason]
        if count <= _WARNINGS_PER_REASON:
            message = abstention_warning(self.name, reason, task.id, problem)
            if count == _WARNINGS_PER_REASON:
                message += " Further cases are only counted."
            warnings.warn(message, VerifierWarning, stacklevel=2)
        return abstain(reason)

    def __getstate__(self) -> dict[str, Any]:
        # The copy loads a file again, and starts workers of its own.
        return {key: value for key, value in vars(self).items() if key not in ("reward", "_scorer")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load(self.source)


def make_checker(
    verifier: str | Verifier,
    *,
    accept_at: float | None = None,
    scale: tuple[float, float] | None = None,
    timeout: float | None = None,
    extensions: object = None,
    **options: Any,
) -> Checker:
    """Return the checker that the keywords of `verifenv.verify` describe."""
    verifier = with_options(verifier, options)
    active = () if extensions is None else load_extensions(extensions)
    return Checker(verifier, accept_at=accept_at, scale=scale, timeout=timeout, extensions=active)


def load_reward(verifier: Any, full_pay: float | None = 1.0) -> Reward:
    """Return the `Reward` for a built-in name, a spec or a callable. Every entry point comes through here."""
    if is_chain(verifier):
        return _chain_reward(verifier)
    if not isinstance(verifier, str) or names_code(verifier):
        return Reward(load_function(verifier), label(verifier), full_pay=full_pay)
    if verifier.endswith(".py"):
        raise InputError(f"Name the function too, as in {verifier}:reward.")
    if built_in(verifier) is None:
        raise unknown("verifier", verifier, BUILT_IN, also=", or name your own as file.py:function")
    return _built_in_reward(verifier)


def abstention_warning(name: str, reason: str, task_id: str, problem: str) -> str:
    """Return the warning that tells the user why a verifier failed on a task."""
    where = f" on task {task_id!r:.60}" if task_id else ""
    return f"Verifier {name} abstains ({reason}){where}: {shorten(problem, 300)}"


def checked_answer(answer: object) -> str:
    """Return the answer, which must be text."""
    if not isinstance(answer, str):
        raise InputError(f"The answer must be text, got {type(answer).__name__}. Pass str(answer).")
    return answer


def as_task(reference: Any) -> Task:
    """Return a task as it is, and a bare reference as a task with no prompt."""
    return reference if isinstance(reference, Task) else Task("", "", reference)


def _short_name(name: str) -> str:
    """Return a name as a logger's key: "quantity" for "quantity(tolerance=0.05)", "f" for "file.py:f"."""
    last_word = re.split("[:.]", split_call(name)[0])[-1]
    return re.sub(r"\W+", "_", last_word).strip("_") or "reward"


def _chain_reward(
    chain: Any, scale: tuple[float, float] | None = None, timeout: float | None = None
) -> Reward:
    links = [
        Checker(link, scale=None if built_in(link) else scale, timeout=timeout) for link in links_of(chain)
    ]
    return ChainReward(links, label(chain))


@lru_cache(maxsize=256)
def _built_in_reward(name: str) -> Reward:
    return BuiltInReward(load(name), name)


def _warm_built_in(name: str) -> Reward:
    reward = load_reward(name)
    reward("1 m", as_task("100 cm"))  # what it loads lazily must not count against an answer's time
    return reward


def _from_file(spec: str, full_pay: float, version: int) -> Reward:
    return load_reward(spec, full_pay)


def _checked_timeout(timeout: float | None) -> float | None:
    if timeout is None:
        return None
    if not 0 < as_float(timeout) <= 86_400:
        raise InputError(f"timeout must be a number of seconds above 0 and up to 86400, got {timeout!r}.")
    return float(timeout)
