"""Find the model's own last turn in a rollout that a trainer has flattened into one text.

verl decodes a rollout without its special tokens. What is left of the turns is a tool's tags, and the names
of the roles, each glued to the end of the turn before.
"""

import re

_TOOL_TAGS = "tool_response|tool_result|tool_output|function_results|information|interpreter|observation"
_HEADER_END = r"(?:<\|end_header_id\|>)?\n"
_BOUNDARY = re.compile(
    rf"(?P<opens><(?:{_TOOL_TAGS})>|<｜tool▁outputs?▁begin｜>)"
    rf"|(?P<closes></(?:{_TOOL_TAGS})>|<｜tool▁outputs?▁end｜>)"
    rf"|(?P<other>(?<![A-Za-z _-])(?:user|tool|ipython){_HEADER_END}|functions\.\S{{1,80}} to=assistant)"
    rf"|(?P<own>(?<! )assistant(?:{_HEADER_END}|analysis|commentary|final))"
)
_CLOSING_TAG = re.compile(rf"</(?:{_TOOL_TAGS})>")
_TOOL_CALL = re.compile(r"<((?:\w+:)?tool_call)>(?:(?!<\1>).)*?(?:</\1>|\Z)", re.S)


def last_turn(rollout: str) -> str:
    r"""Return the model's last turn, without its calls of tools. A text of one turn is returned as it is.

    >>> last_turn("<tool_call>3*6</tool_call>user\n<tool_response>18</tool_response>\nassistant\nNo idea.")
    'No idea.'
    """
    if "assistant" not in rollout and "tool" not in rollout and not _CLOSING_TAG.search(rollout):
        return rollout  # as most are, and far quicker to tell
    boundaries = list(_BOUNDARY.finditer(rollout))
    kinds = [boundary.lastgroup for boundary in boundaries]
    has_reply = "other" in kinds and "own" in kinds[kinds.index("other") :]
    is_cut_off = bool(boundaries) and "tool_call>" in rollout[: boundaries[-1].start()]
    if not ("closes" in kinds or has_reply or is_cut_off):
        return rollout

    turn = ""
    start: int | None = 0  # of the model's turn, while it lasts
    is_announced = True
    for boundary in boundaries:
        if boundary.lastgroup in ("opens", "other"):
            turn = _latest(turn, rollout, start, boundary.start(), is_announced)
            start = None
        else:
            start = boundary.end()
            is_announced = boundary.lastgroup == "own"
    return _TOOL_CALL.sub("", _latest(turn, rollout, start, len(rollout), is_announced)).strip()


def _latest(earlier: str, rollout: str, start: int | None, end: int, is_announced: bool) -> str:
    """Return the turn that ends here. The blank between two outputs of tools is no turn."""
    if start is None:
        return earlier
    turn = rollout[start:end]
    return turn if is_announced or turn.strip() else earlier
