"""Inspect's logs: a `.eval` archive with a file for each sample, or one `.json` document."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from verifenv.core import InputError
from verifenv.tasks.chat import Messages, last_reply, words_of
from verifenv.tasks.columns import none_if_blank
from verifenv.tasks.files import MAX_FILE, Source, natural_order, refuse_too_large
from verifenv.tasks.logs.cells import NO_NUMBER, as_reward, failed_check, is_cut_off, step_among
from verifenv.tasks.logs.documents import ScoreChoice, decoded, read_document, steps_of_runs
from verifenv.tasks.logs.messages import transcript
from verifenv.tasks.logs.rollout import Damage, Notes, Origin, Rollout

# Inspect compresses with zstd.
if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

SUFFIX = ".eval"

_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"version":\s*\d+,\s*"status":.{1,40}"eval":', re.S)
_HEADERS = ("header.json", "_journal/start.json")  # A run that has not ended has only the second.
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(?:/sample)?\.json", re.S)
_VALUES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "no": 0.0}
_ATTACHMENT = "attachment://"


class _Spec(Struct):
    task: str
    task_id: str = ""
    created: str = ""
    model: str = ""
    task_args: dict[str, Any] = {}
    metadata: dict[str, Any] | None = None


class _Score(Struct):
    value: Any = None
    metadata: dict[str, Any] | None = None


class _Choice(Struct):
    message: dict[str, Any]
    stop_reason: str | None = None


class _Output(Struct):
    choices: list[_Choice] = []
    completion: str = ""


class _Sample(Struct):
    id: int | str
    input: str | list[dict[str, Any]]
    epoch: int = 1
    target: Any = None
    choices: list[str] | None = None
    messages: list[dict[str, Any]] = []
    output: _Output = msgspec.field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    limit: dict[str, Any] | None = None
    attachments: dict[str, str] = {}


class _Header(Struct):
    eval: _Spec


class _Document(Struct):
    samples: list[_Sample] | None = None


def is_inspect(source: Source) -> bool:
    """Return whether a file is named or begins as a log of Inspect's."""
    if source.suffix == SUFFIX:
        return True
    if source.magic == b"PK\x03\x04":  # from a pipe, or renamed
        with source.path.open("rb") as file:
            return b"_journal/" in file.read(64)
    return _START.match(source.head()) is not None


class InspectReader:
    """Reads one or more logs. A sample's epochs are a group, and logs of one task are its steps."""

    format = "Inspect"
    has_rewards = True

    def __init__(self, sources: Sequence[Source], reward: str | None, notes: Notes) -> None:
        self._scores = ScoreChoice(reward, notes)
        self._unreadable: list[str] = []
        logs = []
        for source in sources:
            try:
                logs.append((source, _spec(source)))
            except InputError as error:
                self._unreadable.append(str(error))
        logs.sort(key=lambda log: log[1].created)
        # A retry keeps the task's id, and copies the samples that were done.
        self._logs = list({spec.task_id or source.name: (source, spec) for source, spec in logs}.values())
        if len(self._logs) < len(logs):
            notes.add("Of the logs of an evaluation that was retried, only the last was read.")
        self._steps = _steps(self._logs, notes)

    def rollouts(self, damage: Damage) -> Iterator[Rollout]:
        """Read the log from its start."""
        for problem in self._unreadable:
            damage.add(problem)
        for source, spec in self._logs:
            for sample in _samples(source, damage):
                where = f"{source.name}, sample {sample.id}, epoch {sample.epoch}"
                scores = _named_scores(sample)
                paid = self._scores.of(scores, spec.task, where)
                try:
                    rollout = _rollout(sample, paid, Origin(where, withheld=frozenset(["scores"])), scores)
                except (ValueError, TypeError, LookupError, AttributeError) as error:
                    damage.add(f"{where}: {error}")
                    continue
                rollout.group = f"{spec.task}/{sample.id}"
                if rollout.step is None:
                    rollout.step = self._steps[source.name]
                yield rollout


def _steps(logs: list[tuple[Source, _Spec]], notes: Notes) -> dict[str, int | None]:
    by_task = defaultdict(list)
    for source, spec in logs:
        stated = step_among({**spec.task_args, **(spec.metadata or {})})
        by_task[spec.task].append((source.name, [f"step {stated}", spec.model, source.stem]))
    steps: dict[str, int | None] = {}
    for runs in by_task.values():
        files, names = zip(*runs, strict=True)
        steps.update(zip(files, steps_of_runs(names, "logs of one task", notes), strict=True))
    return steps


def _is_archive(source: Source) -> bool:
    return source.suffix == SUFFIX or source.magic.startswith(b"PK")


def _archive(source: Source) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source.path)
    except (zipfile.BadZipFile, OSError, ValueError) as error:
        raise InputError(f"{source.name}: the archive is cut off or damaged ({error}).") from None


def _member(archive: zipfile.ZipFile, name: str, where: str) -> bytes:
    refuse_too_large(where, archive.getinfo(name).file_size, MAX_FILE)
    try:
        return archive.read(name)
    except Exception as error:  # Each decompressor has errors of its own, with no common base.
        raise InputError(f"{where}: this part of the archive is damaged ({error}).") from None


def _spec(source: Source) -> _Spec:
    if not _is_archive(source):
        return read_document(source, _Header).eval
    with _archive(source) as archive:
        for name in _HEADERS:
            if name in archive.namelist():
                return decoded(_member(archive, name, source.name), _Header, source.name).eval
    raise InputError(f"{source.name}: the archive has no header, so it is no log of Inspect's.")


def _samples(source: Source, damage: Damage) -> Iterator[_Sample]:
    if not _is_archive(source):
        try:
            yield from read_document(source, _Document).samples or ()
        except InputError as error:
            damage.add(str(error))
        return
    with _archive(source) as archive:
        # A sample that was run again is there twice, and its name gives the later.
        for name in sorted(set(filter(_SAMPLE.fullmatch, archive.namelist())), key=natural_order):
            where = f"{source.name}, {name}"
            if name.endswith("/sample.json"):
                damage.add(f"{where}: a sample in chunks is not read. Use the log as it was first written.")
                continue
            try:
                yield decoded(_member(archive, name, where), _Sample, where)
            except InputError as error:
                damage.add(str(error))


def _named_scores(sample: _Sample) -> dict[str, Any]:
    """Return each scorer's value by its name, and those in a dict as "scorer.key"."""
    scores: dict[str, Any] = {}
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            scores |= {f"{scorer}.{key}": value for key, value in score.value.items()}
        else:
            scores[scorer] = score.value
    return scores


def _number(value: Any) -> float | None:
    """Return a score as Inspect's metrics read it. Other text, or a list, is no number."""
    if isinstance(value, str):
        value = _VALUES.get(value, _VALUES.get(value.lower(), value))
    try:
        return as_reward(value)
    except ValueError:
        return None


def _rollout(sample: _Sample, paid: Any, origin: Origin, scores: Mapping[str, Any]) -> Rollout:
    given = _resolved(sample.input, sample.attachments)
    turns = _turns(sample)
    choices = {"choices": sample.choices} if sample.choices else {}
    stop = sample.output.choices[0].stop_reason if sample.output.choices else None
    rollout = Rollout(
        step=step_among(sample.metadata or {}),
        prompt=given if isinstance(given, str) else words_of(given),
        response=transcript(turns),
        reward=_number(paid),
        reference=none_if_blank(sample.target) or None,
        cells={**(sample.metadata or {}), **choices, "scores": scores},
        origin=origin,
        cut_off=True if sample.limit else is_cut_off(stop),
        messages=None if isinstance(given, str) else [_plain(turn) for turn in given],
        turns=turns,
        task_id=str(sample.id),
    )
    if rollout.reward is None:
        rollout.failure = str((sample.error or {}).get("message") or NO_NUMBER)[:200]
    for score in (sample.scores or {}).values():
        rollout.failure = rollout.failure or failed_check((score.metadata or {}).get("reason"))
    return rollout


def _turns(sample: _Sample) -> Messages:
    """Return the turns from the model's first on. A solver may set the output with no message."""
    chat = _resolved(sample.messages, sample.attachments)
    is_reply = [turn["role"] == "assistant" and turn.get("source") != "input" for turn in chat]
    turns = [_plain(turn) for turn in chat[is_reply.index(True) :]] if any(is_reply) else []
    completion = sample.output.completion or last_reply(
        [choice.message for choice in sample.output.choices[:1]]
    )
    completion = _resolved(completion, sample.attachments)
    if completion.strip() and completion.strip() not in last_reply(turns):
        turns.append({"role": "assistant", "content": completion})
    return turns


def _plain(turn: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a message in OpenAI's style."""
    content = turn.get("content") or (turn.get("error") or {}).get("message", "")
    if isinstance(content, list):  # The reasoning that a provider has redacted is a cipher.
        content = [
            part | {"reasoning": part.get("summary")} if part.get("redacted") else part for part in content
        ]
    calls = [
        {"name": call["function"], "arguments": call["arguments"]} for call in turn.get("tool_calls") or ()
    ]
    return {"role": turn["role"], "content": content, **({"tool_calls": calls} if calls else {})}


def _resolved(value: Any, attachments: Mapping[str, str]) -> Any:
    """Put back the long texts that Inspect stores once for a sample."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if attachments and isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if attachments and isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return value
