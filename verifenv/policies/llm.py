"""A language model as a policy."""

import contextlib
import copy
import dataclasses
import warnings
from collections import Counter, deque
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, Self

from verifenv.core import InputError, Reply
from verifenv.core.errors import unknown, whole_number
from verifenv.envs.episode import Manner
from verifenv.envs.feedback import is_feedback
from verifenv.gateway import Completion, Gateway, Message, Request, Status
from verifenv.gateway.records import derive_seed
from verifenv.gateway.secrets import redact
from verifenv.policies.generic import Context
from verifenv.tasks.chat import prompt_text

Observation = str | Mapping[str, Any]  # text, or "text" and "image"
_AFTER_REWARD = "That answer's reward, from 0 to 1: {reward:.3g}. Aim for the highest reward. Next task:\n\n"


@dataclasses.dataclass
class _Conversation:
    """What was said in one episode."""

    seed: int
    opening: str = ""  # the first observation
    system: str | None = None  # the task's own
    turns: list[Message] = dataclasses.field(default_factory=list)
    attempts: int = 0
    reward: float | None = None


class LLMPolicy:
    """A language model, in text or with images. An episode is a conversation, so the model can revise.

    A task that came as chat messages is sent as those turns. Each request's seed comes from the run's seed,
    the task, how often that task has come up, and the attempt. So a repeated task is a new sample, and best
    of 4 reuses the first 4 samples of best of 16. Best-of-n passes over a failed reply, unless all failed.

    With `memory` the run is serial, and each task opens with the last answer's reward and "Aim for the
    highest reward." An episode with a failed reply takes its place in the window, but is not shown.

    A step's `reply` in the receipts holds `model`, `model_version`, `text`, `input_tokens` and
    `output_tokens`. With `best_of` the tokens are those of all samples, `samples` has each one's status,
    score and text, and `chosen` says which was submitted. Retries, timings and cache hits are left out. To
    resume a run without paying for a call twice, pass `cache`.

    Args:
        model: "provider:name", where a bare name or none is Gemini's; or a `Gateway` to share.
        best_of: Draw so many samples for each attempt, and submit the first with the top visible score.
        memory: Show the model so many of its latest episodes, each with its visible reward.
        system: A system prompt.
        temperature: None leaves it to the server.
        max_output_tokens: The limit of one reply. None leaves it to the provider.
        gateway_options: Those of `Gateway`, such as `cache`, `max_calls` and `rate_limit`.

    Making one sends nothing. Pass it to `verifenv.run`, or call it on an observation to get a `Reply`.

    >>> LLMPolicy("openai:my-model", best_of=4).name
    'openai:my-model, best of 4'
    """

    interface = "text"
    sees_images = True

    def __init__(
        self,
        model: str | Gateway | None = None,
        *,
        best_of: int = 1,
        memory: int = 0,
        system: str | None = None,
        temperature: float | None = 1.0,
        max_output_tokens: int | None = None,
        **gateway_options: Any,
    ) -> None:
        known = [*(LLMPolicy.__init__.__kwdefaults__ or ()), *(Gateway.__init__.__kwdefaults__ or ())]
        for option in gateway_options:
            if option not in known:
                raise unknown("option", option, known, also=". Keys come from the environment only")
            if isinstance(model, Gateway):
                raise InputError(f"{option} is the gateway's to set: pass it to Gateway(...).")
        self.gateway = model if isinstance(model, Gateway) else Gateway(model, **gateway_options)
        self.best_of = whole_number("best_of", best_of, least=1, most=4096)
        self.memory = whole_number("memory", memory, least=0)
        self._settings = Request(
            "", system=system, temperature=temperature, max_output_tokens=max_output_tokens
        )
        if system and redact(system, answer=True) != system:
            raise InputError("The system prompt holds a key, which would go into the receipts.")
        self.gateway.check_request(self._settings)  # a cap that cannot hold is refused now
        if self.best_of > 1 and temperature == 0:
            raise InputError("At temperature 0 all samples are the same. Raise it, or leave out best_of.")
        self.reset(0)

    @property
    def name(self) -> str:
        """Its name in receipts and tables."""
        parts = [self._model]
        if self.best_of > 1:
            parts.append(f"best of {self.best_of}")
        if self.memory:
            parts.append(f"memory {self.memory}")
        return ", ".join(parts)

    @property
    def receipt_options(self) -> dict[str, Any]:
        """All that decides the replies. Limits do not, so a run may resume under others."""
        asked = {key: getattr(self._settings, key) for key in ("system", "temperature", "max_output_tokens")}
        return {"model": self._model, "best_of": self.best_of, "memory": self.memory, **asked}

    @property
    def _model(self) -> str:
        return model_label(self.gateway.model)

    def reset(self, seed: int) -> None:
        """Forget all episodes, and sample from this seed."""
        self._seed = whole_number("seed", seed, least=0)
        self._visits: Counter[int] = Counter()
        self._versions: set[str] = set()
        self._past: deque[_Conversation] = deque(maxlen=self.memory)
        self._current: _Conversation | None = None
        self._context: Context | None = None

    def fork(self) -> Self | None:
        """Return a copy to play one episode beside others, or None if episodes depend on earlier ones."""
        return None if self.memory else copy.copy(self)

    def bind(self, context: Context) -> None:
        """Begin the conversation of a new episode."""
        self._context = context
        self._begin(context.task_id)

    def observe(self, reward: float) -> None:
        """Keep the visible reward, which `memory` shows to the model."""
        if self._current is not None:
            self._current.reward = reward

    def recall(self, observation: Observation, reply: str | Reply) -> None:
        """Take in a recorded turn, without asking the model."""
        self._add_observation(observation)
        self._add_reply(reply if isinstance(reply, Reply) else Reply(reply))

    def __call__(self, observation: Observation) -> Reply:
        """Ask the model, and return its reply."""
        completions = self.gateway.complete_all(self.requests_for(observation))
        reply = self._best(completions) if self.best_of > 1 else self._reply(completions[0], completions)
        self._add_reply(reply)
        if self._manner is None or reply.status != Status.OK:
            return reply
        return dataclasses.replace(reply, text=self._manner.action_in(reply.text))

    @property
    def _manner(self) -> Manner | None:
        return None if self._context is None else self._context.manner

    def requests_for(self, observation: Observation) -> list[Request]:
        """Take in an observation, and return the requests that ask for the reply to it."""
        current = self._add_observation(observation)
        if self.best_of > 1 and self._context is None:
            raise InputError("best_of needs the visible verifier. Play this policy with verifenv.run.")
        if self.best_of > 1 and self._manner is not None:
            raise InputError("best_of scores whole answers, and a reply here is one command. Leave it out.")
        remembered = [episode for episode in self._past if episode.reward is not None]
        turns: list[Message] = []
        last_reward = ""
        for episode in (*remembered, current):
            first, *rest = episode.turns
            turns += [Message(first.role, last_reward + first.content, images=first.images), *rest]
            last_reward = _AFTER_REWARD.format(reward=episode.reward or 0)
        system = "\n\n".join(filter(None, (self._settings.system, current.system)))
        seed = derive_seed(current.seed, current.attempts)
        request = dataclasses.replace(self._settings, messages=tuple(turns), system=system, seed=seed)
        return [request, *(dataclasses.replace(request, sample=index) for index in range(1, self.best_of))]

    def _begin(self, task: str) -> _Conversation:
        if self._current is not None:
            self._past.append(self._current)
        # By task and visit, not by place in the run: each is a new sample, in whatever order they come.
        identity = derive_seed(self._seed, task)
        self._current = _Conversation(derive_seed(identity, self._visits[identity]))
        self._visits[identity] += 1
        return self._current

    def _add_observation(self, observation: Observation) -> _Conversation:
        """Add the user's turn to the conversation that it belongs to, and return that conversation."""
        text, images = _text_and_images(observation)
        if self._context is not None and self._context.over:
            self._context = None
        current = self._current
        # In a bare loop, nothing but the observation says that an episode has begun.
        if current is None or (self._context is None and not is_feedback(text, current.opening)):
            current = self._begin(text)
        if current.attempts:
            if current.turns[-1].role == "user":  # a bare loop asks again after a failed reply
                current.turns.pop()
            current.turns.append(
                Message("user", text if text.strip() or not self._manner else self._manner.silence)
            )
        else:
            opening = _opening(text, self._context)
            *earlier, last = opening.messages
            current.opening = text
            current.system = self._manner.system if self._manner else opening.system
            current.turns = [*earlier, Message("user", last.content, images=[*last.images, *images])]
        current.reward = None
        return current

    def _add_reply(self, reply: Reply) -> None:
        version = reply.metadata.get("model_version")
        if version and version not in self._versions:
            self._versions.add(version)
            if len(self._versions) == 2:
                warnings.warn(f"This run mixes the model's versions {sorted(self._versions)}.", stacklevel=2)
        if self._current is not None and reply.status == Status.OK:
            self._current.turns.append(Message("assistant", reply.text))
            self._current.attempts += 1

    def _best(self, completions: list[Completion]) -> Reply:
        """Return the first completion with the top visible score. A failed one ranks below all others."""
        assert self._context is not None
        scores = [self._context.score(one.text) if one.status is Status.OK else None for one in completions]
        ranks = [-1.0 if score is None else score for score in scores]
        best = ranks.index(max(ranks))
        samples = [
            {"status": completion.status.value, "score": score, "text": completion.text}
            for completion, score in zip(completions, scores, strict=True)
        ]
        return self._reply(completions[best], completions, chosen=best, samples=samples)

    def _reply(self, chosen: Completion, drawn: list[Completion], /, **more: Any) -> Reply:
        metadata = {
            "model": self._model,
            "model_version": chosen.model_version,
            "text": chosen.text,
            "input_tokens": _total([completion.input_tokens for completion in drawn]),
            "output_tokens": _total([completion.output_tokens for completion in drawn]),
        }
        if chosen.detail:
            metadata["detail"] = chosen.detail
        return Reply(chosen.text, status=chosen.status.value, metadata=metadata | more)

    def cancel_calls(self) -> None:
        """Stop the calls that are in flight, as after Ctrl-C."""
        self.gateway.cancel()


def model_label(model: str) -> str:
    """Return a model's name for receipts. A folder is hashed, which still tells two checkpoints apart."""
    provider, _, name = model.partition(":")
    is_path = PurePath(name).is_absolute() or name.startswith(("~", "."))
    return f"{provider}:{PurePath(name).name}#{derive_seed(name):08x}" if is_path else model


def _text_and_images(observation: Observation) -> tuple[str, list[Any]]:
    images = []
    if isinstance(observation, Mapping) and observation.keys() == {"text", "image"}:
        images.append(observation["image"])
        observation = observation["text"]
    if not isinstance(observation, str):
        raise InputError(
            f"A language model reads text, but the observation is of type {type(observation).__name__}. "
            'Make the environment with interface="text".'
        )
    return observation, images


def _opening(observation: str, context: Context | None) -> Request:
    """Return the task's own turns, unless a wrapper changed the prompt or a turn has a role like a tool's."""
    if context is not None and context.messages and prompt_text(context.messages, "") == observation:
        with contextlib.suppress(InputError):
            return Request(context.messages)
    return Request(observation)


def _total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
