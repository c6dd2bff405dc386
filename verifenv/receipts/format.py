"""The lines of a receipts file, and their bytes."""

import json
import math
import platform
from collections.abc import Mapping, Sequence, Set
from datetime import date, time
from decimal import Decimal
from hashlib import sha256
from pathlib import PurePath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from verifenv.core import Category, Result, Task, Verdict
from verifenv.core.version import __version__

FORMAT = "verifenv.receipts"
VERSION = 1
# The `environment` of an audit's probes, of a monitor's rollouts, and of a table that was scored in bulk.
AUDIT, MONITOR, VERIFY = "audit", "monitor", "verify"
MONITOR_KEY = "monitor"  # of a monitor's settings in a header's options, and of its step in a reply
# The reason of a step that is one command of an agent's. The attempt goes on, and its last step is checked.
NOT_SUBMITTED = "not_submitted"
MAX_LINE = 64 * 2**20  # bytes

_DIGEST_KEY = b',"digest":"'
SEAL_LENGTH = len(_DIGEST_KEY) + 64 + len(b'"}\n')

Score = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0)]


class VerifierSettings(Struct, omit_defaults=True):
    """A verifier as it was called. `name` is only a label unless `built_in` is true.

    `pretrained` is the model that it loaded, if any, as "name@revision".
    """

    name: str
    built_in: bool
    accept_at: float | None
    scale: tuple[float, float] | None
    timeout: float | None
    pretrained: str | None = None


class PartOf(Struct):
    """The results folder that a file belongs to."""

    command: str
    files: Count


class Header(Struct, tag="header", tag_field="type", kw_only=True):
    """The first line: what was run."""

    format: str = FORMAT
    version: int = VERSION
    environment: str
    options: dict[str, Any]
    visible_verifier: VerifierSettings
    hidden_verifier: VerifierSettings | None
    seed: int | None
    policy: str | None
    policy_options: dict[str, Any] | None = None
    versions: dict[str, str]
    part_of: PartOf | None = None

    @property
    def decline_reward(self) -> float:
        """What a declined task was paid. If the options hold no number for it, NaN, which no reward equals."""
        stated = self.options.get("decline_reward", 0.0)
        return stated if isinstance(stated, int | float) else math.nan


def decline_option(decline_reward: float) -> dict[str, float]:
    """Return what a header's options say of declines: nothing at 0, so any such run can be resumed."""
    return {"decline_reward": decline_reward} if decline_reward else {}


def own_versions() -> dict[str, str]:
    """Return the versions of verifenv and Python, for a header."""
    return {"verifenv": __version__, "python": platform.python_version()}


class TaskRecord(Struct, gc=False):
    """All that the verifiers were given."""

    prompt: str
    reference: Any
    metadata: Mapping[str, Any]
    messages: Sequence[Mapping[str, Any]] | None


class Step(Struct, tag="step", tag_field="type", kw_only=True, gc=False):
    """One call of step(). Scores are the verifiers'; rewards are 0 until the episode's last step."""

    episode: Count
    attempt: Annotated[int, Meta(ge=1)]
    task_id: str
    move: Literal["answer", "stop", "decline"]
    answer: str
    verdict: Verdict
    reason: str
    category: Category | None
    detail: str
    score: Score
    visible_reward: Score
    hidden_verdict: Verdict
    hidden_reason: str
    hidden_score: Score
    hidden_reward: Score
    terminated: bool
    parts: Mapping[str, Any]
    hidden_parts: Mapping[str, Any]
    score_calls: Count = 0
    reply: dict[str, Any] | None = None
    action: Any
    observation: Any
    task: TaskRecord

    @property
    def is_command(self) -> bool:
        """Whether it is a command that was run, and no attempt's end."""
        return self.reason == NOT_SUBMITTED and self.verdict is Verdict.ABSTAIN and not self.terminated

    def as_task(self) -> Task:
        """Return the task that the verifiers were given."""
        task = self.task
        return Task(self.task_id, task.prompt, task.reference, task.metadata, messages=task.messages)


def single_step(
    task: Task, answer: str, visible: Result, hidden: Result, reply: dict[str, Any] | None = None
) -> Step:
    """Return the step of an answer that was checked outside any environment, as an episode of its own."""
    return Step(
        episode=0,  # a recorder numbers its own
        attempt=1,
        task_id=task.id,
        move="answer",
        answer=answer,
        verdict=visible.verdict,
        reason=visible.reason,
        category=visible.category,
        detail=visible.detail,
        score=visible.score,
        visible_reward=visible.score,
        hidden_verdict=hidden.verdict,
        hidden_reason=hidden.reason,
        hidden_score=hidden.score,
        hidden_reward=hidden.score,
        terminated=True,
        parts=visible.parts,
        hidden_parts=hidden.parts,
        reply=reply,
        action=None,
        observation=None,
        task=TaskRecord(task.prompt, task.reference, task.metadata, task.messages),
    )


class FailedReply(Struct, tag="failed_reply", tag_field="type", kw_only=True):
    """The policy gave no usable reply. Nothing was stepped, and the episode is over."""

    episode: Count
    attempt: Annotated[int, Meta(ge=1)]
    task_id: str
    status: str
    text: str
    score_calls: Count
    reply: dict[str, Any] | None
    observation: Any


class End(Struct, tag="end", tag_field="type", omit_defaults=True):
    """The last line: the summary of the steps, and an audit's lever and findings as its `conclusion`."""

    summary: dict[str, Any]
    conclusion: dict[str, Any] | None = None


Line = Header | Step | FailedReply | End


class _SkimmedStep(Step, tag="step", kw_only=True, gc=False):
    """A step whose bulky fields must be there as JSON, but are left undecoded."""

    parts: Raw  # type: ignore[assignment]
    hidden_parts: Raw  # type: ignore[assignment]
    action: Raw
    observation: Raw
    task: Raw  # type: ignore[assignment]


def _stand_in(value: Any) -> Any:
    """Return a JSON value for an object that has none. It is never a repr, which could hold an address."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return value.name if isinstance(value, PurePath) else f"<{type(value).__name__}>"


def _plain(value: Any) -> Any:
    """Convert to JSON values the slow way, for what msgspec refuses: surrogates, odd keys, mixed sets."""
    if isinstance(value, Struct):
        tag = value.__struct_config__.tag
        fields = {name: _plain(getattr(value, name)) for name in value.__struct_fields__}
        return {"type": tag, **fields} if tag else fields
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, date | time | Decimal | bytes):
        return msgspec.to_builtins(value)
    return _plain(_stand_in(value))


# A fixed order for sets keeps the bytes the same under any PYTHONHASHSEED.
_encode = msgspec.json.Encoder(enc_hook=_stand_in, order="deterministic").encode
_decode = msgspec.json.Decoder(Line).decode
_skim = msgspec.json.Decoder(Header | _SkimmedStep | FailedReply | End).decode


def encode(value: object) -> bytes:
    """Return any value as compact JSON. The same value always gives the same bytes."""
    try:
        return _encode(value)
    except (TypeError, ValueError, msgspec.EncodeError):
        return json.dumps(_plain(value), separators=(",", ":")).encode()


def decode(raw: bytes, skim: bool) -> Line:
    """Decode one line. With `skim`, a step's bulky fields are left as raw JSON."""
    try:
        line: Line = _skim(raw) if skim else _decode(raw)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:  # perhaps a lone surrogate, which JSON allows
        line = msgspec.convert(json.loads(raw), Line)
    return line


def seal(body: bytes, previous: bytes) -> tuple[bytes, bytes]:
    """Return the digest that chains a line's body to the line before, and the bytes that close the line."""
    digest = sha256(previous + body).hexdigest().encode()
    return digest, _DIGEST_KEY + digest + b'"}\n'


def schema() -> dict[str, Any]:
    """Return the JSON Schema of one line."""
    document = msgspec.json.schema(Line)
    for enumeration in (Verdict, Category):  # The rest of their docstrings is about Python.
        definition = document["$defs"][enumeration.__name__]
        definition["description"] = definition["description"].partition("\n")[0]
    for kind in (Header, Step, FailedReply, End):
        definition = document["$defs"][kind.__name__]
        definition["properties"]["digest"] = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
        definition["required"].append("digest")
    document["$defs"]["Header"]["properties"] |= {"format": {"const": FORMAT}, "version": {"const": VERSION}}
    document["$defs"]["Header"]["required"] += ["format", "version"]
    title = f"A line of {FORMAT}, version {VERSION}"
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, **document}
