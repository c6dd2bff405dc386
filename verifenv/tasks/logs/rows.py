"""Make rollouts of a table's rows, once its columns are known."""

from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial
from typing import Any

from verifenv.core.records import scalar_as_text
from verifenv.tasks.chat import Messages, parsed_cell, words_of
from verifenv.tasks.columns import cell_at, names_several_responses, none_if_blank
from verifenv.tasks.logs.cells import NO_NUMBER, as_failure, as_reward, as_step, failed_check, is_cut_off
from verifenv.tasks.logs.layout import Layout
from verifenv.tasks.logs.messages import as_chat, begins_a_chat, first_reply, last_question, transcript
from verifenv.tasks.logs.records import Record, Records
from verifenv.tasks.logs.rollout import Damage, Origin, Rollout

_ABSENT = "\0"  # the name of no column

_Response = tuple[str, Messages | None, bool | None]
"""Its text, its turns if it was a chat, and whether it was cut off."""


class Rows:
    """The rows of one file.

    Args:
        file: The file.
        layout: Its columns.
        step: The step of a row that has none.
        has_rewards: Whether a row with no reward is one that the grader failed on.
        given_turns: Whether a chat's turns up to the user's last are its prompt.
    """

    def __init__(
        self, file: Records, layout: Layout, step: int | None, has_rewards: bool, given_turns: bool
    ) -> None:
        self._layout = layout
        self._step = step
        self._has_rewards = has_rewards
        self._given_turns = given_turns
        taken = frozenset(filter(None, (layout.prompt, layout.reference)))
        self._origin = Origin(
            file.source.name, file.unit, taken, frozenset([layout.response]), file.delimiter
        )
        names = (layout.prompt, layout.response, layout.reward, layout.reference, layout.step)
        self._names = [name or _ABSENT for name in names]
        self._is_nested = not set(layout.present).issuperset(filter(None, names))
        self._has_more = bool(
            layout.ends or layout.failures or layout.reasons or layout.group or layout.task_id
        )
        # CSV and spreadsheets hold chats and lists as text. Otherwise text is text, however it looks.
        self._parses_prompts = layout.holds_chats_as_text(layout.prompt)
        self._parses_responses = layout.holds_chats_as_text(layout.response)
        self._lists_responses = names_several_responses(layout.response)
        self._latest: tuple[Any, str, Messages | None] = (None, "", None)  # a group repeats its prompt

    def read(
        self, records: Iterator[Record], damage: Damage, *, may_widen: bool
    ) -> Generator[Rollout, None, Record | None]:
        """Yield rollouts up to a row that has further columns, and return that row."""
        origin = self._origin
        file_step = self._step
        has_more = self._has_more
        present = frozenset(self._layout.present)
        prompt_at, response_at, reward_at, reference_at, step_at = self._names
        needs_parsing = self._parses_prompts or self._parses_responses or self._lists_responses
        is_plain = not (self._is_nested or self._layout.chat or needs_parsing)
        is_unpaid = not self._has_rewards and self._layout.reward is None
        for number, cells in records:
            if may_widen and not present.issuperset(cells):
                return number, cells
            # Most rows hold plain text and numbers. They are taken with no call, which would double the time.
            prompt = cells.get(prompt_at, "")
            response = cells.get(response_at)
            reward = cells.get(reward_at)
            step = cells.get(step_at, file_step)
            if type(reward) is int and -(2**53) < reward < 2**53:
                reward = float(reward)
            has_reward = type(reward) is float and reward - reward == 0  # neither NaN nor infinite
            has_step = type(step) is int or step is file_step
            if is_plain and type(prompt) is type(response) is str and (has_reward or is_unpaid) and has_step:
                reference = cells.get(reference_at)
                if reference == "" or reference != reference:
                    reference = None
                rollout = Rollout(step, prompt, prompt, response, reward, reference, cells, origin, number)
                yield self._complete(rollout) if has_more else rollout
                continue
            try:
                yield from self._of_any_row(number, cells)
            except (ValueError, TypeError, RecursionError) as error:
                damage.add(f"{origin.place(number)}: {error}")
        return None

    def _complete(self, rollout: Rollout) -> Rollout:
        """Add what few logs have."""
        layout, cells = self._layout, rollout.cells
        if layout.group:
            rollout.group = _text(cell_at(cells, layout.group)) or rollout.group
        if layout.task_id:
            rollout.task_id = _text(cells.get(layout.task_id))
        for name in layout.ends:
            is_cut = is_cut_off(cells.get(name))
            if is_cut is not None:
                rollout.cut_off = is_cut or bool(rollout.cut_off)
        for name in layout.failures if rollout.reward is not None else layout.failures + layout.errors:
            rollout.failure = as_failure(name, cells.get(name)) or rollout.failure
        for name in layout.reasons:
            rollout.failure = failed_check(cells.get(name)) or rollout.failure
        return rollout

    def _of_any_row(self, number: int, cells: Mapping[str, Any]) -> list[Rollout]:
        get: Callable[[str], Any] = partial(cell_at, cells) if self._is_nested else cells.get
        asked, replied, paid, reference, counted = map(get, self._names)
        if not replied and self._is_empty(cells):
            return []
        prompt, messages = self._prompt(asked)
        responses: list[_Response]
        if self._layout.chat:
            messages, rest = self._split(replied)
            prompt = words_of(messages) or prompt
            responses = [(transcript(rest), rest, None)]
        else:
            responses = self._responses(replied)
        step = self._step if counted is None else as_step(counted)
        reference = none_if_blank(reference) if reference == reference else None
        # With no prompt, a row of several responses is still one group.
        group = prompt if prompt or len(responses) == 1 else self._origin.place(number)
        rollouts = []
        for (text, turns, is_cut), cell in zip(responses, _rewards(paid, len(responses)), strict=True):
            reward = as_reward(cell, self._origin.delimiter)
            rollout = Rollout(step, prompt, group, text, reward, reference, cells, self._origin, number)
            rollout.cut_off = is_cut
            rollout.messages = messages or None
            rollout.turns = turns
            if reward is None and self._has_rewards:
                rollout.failure = NO_NUMBER
            rollouts.append(self._complete(rollout) if self._has_more or reward is None else rollout)
        return rollouts

    def _is_empty(self, cells: Mapping[str, Any]) -> bool:
        """Return whether a row is blank, and refuse any other that lacks the column of responses."""
        if all(none_if_blank(cell) is None for cell in cells.values()):
            return True
        name = self._layout.response
        if name not in cells and name.partition(".")[0] not in cells:
            raise ValueError(f"the row has no {name!r}.")
        return False

    def _prompt(self, cell: Any) -> tuple[str, Messages | None]:
        if cell != self._latest[0]:
            chat = None if isinstance(cell, str) and not self._parses_prompts else as_chat(cell)
            self._latest = cell, _text(cell, "prompt") if chat is None else words_of(chat), chat
        return self._latest[1:]

    def _responses(self, cell: Any) -> list[_Response]:
        """Return the one or more responses in a cell."""
        if isinstance(cell, str):
            if self._parses_responses or (self._lists_responses and cell.startswith("[")):
                cell = parsed_cell(cell)
            else:
                return [(cell, None, None)]
        if isinstance(cell, dict) and isinstance(cell.get("choices"), list):
            cell = cell["choices"]
        is_several = isinstance(cell, list) and cell and not begins_a_chat(cell[0])
        return list(map(_response, cell)) if is_several else [_response(cell)]

    def _split(self, cell: Any) -> tuple[Messages, Messages]:
        """Return a chat's prompt, and the turns that followed it."""
        chat = as_chat(cell)
        if chat is None:
            raise ValueError(f"expected a list of messages, got {cell!r:.40}.")
        start = first_reply(chat, last_question(chat) if self._given_turns else 0)
        return chat[:start], chat[start:]


def _text(cell: Any, role: str = "id") -> str:
    if isinstance(cell, str):
        return cell
    if role != "id" and cell and isinstance(cell, dict | list | bytes):
        raise ValueError(f"the {role} is {cell!r:.40}, which is neither text nor a chat.")
    text = scalar_as_text(cell)
    return str(text) if text else ""


def _response(cell: Any) -> _Response:
    is_cut = None
    if isinstance(cell, dict):
        is_cut = is_cut_off(cell.get("finish_reason") or cell.get("stop_reason"))
        cell = cell if "role" in cell else cell.get("message", cell.get("text", cell))
    chat = None if isinstance(cell, str) else as_chat(cell)
    if chat is None:
        return _text(cell, "response"), None, is_cut
    turns = chat if chat[0]["role"] == "assistant" else chat[first_reply(chat) :]
    return transcript(turns), turns, is_cut


def _rewards(cell: Any, responses: int) -> list[Any]:
    """Return a cell for each of a row's responses."""
    if responses == 1 or cell is None:
        return [cell] * responses
    rewards = parsed_cell(cell) if isinstance(cell, str) else cell
    if not isinstance(rewards, list) or len(rewards) != responses:
        raise ValueError(f"the row has {responses} responses, but its rewards are {cell!r:.40}.")
    return rewards
