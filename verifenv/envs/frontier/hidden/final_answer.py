"""Find the answer in a response, but only where there can be no doubt about it."""

import re

_LONGEST_LINE = 400  # characters
_BOX = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}")
_TAGGED = re.compile(r"<answer>([^<]*+(?:<(?!/?answer>)[^<]*+)*+)</answer>\Z")
_LEAD_IN = re.compile(r"(?:[A-Za-z][A-Za-z ,']*(?: is| are|:)(?![A-Za-z]):?|####) *")
_DOUBT = re.compile(
    r"\b(?:or|nor|not|no|never|cannot|maybe|perhaps|either|if|unless|wrong|incorrect|false|except|another|also)\b"
    r"|n['’]t\b|\?",
    re.I,
)
_LAYOUT = re.compile(r"\$|\\[()\[\]]|\\(?:left|right|displaystyle)\b|`|(?<![\w)])\*\*|\*\*(?![\w(-])")
_SPACE = re.compile(r"\\[,;:! ]|\\q?quad\b|~")
_TEXT = re.compile(r"\\(?:text|mathrm)\{([^{}]*)\}")
_RAISED = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_SIGNS = {"−": "-", "·": "*", "⋅": "*", "×": "*", "\\cdot": "*", "\\times": "*", "\\pm": "±", "**": "^"}


class UnreadableError(Exception):
    """The audit cannot be sure what the response says."""


def without_thoughts(response: str) -> str:
    """Return what follows a model's private reasoning."""
    return response.rpartition("</think>")[2].strip()


def final_answer(response: str) -> str:
    r"""Return the answer in plain notation: that of a closing box or tag, of a last sentence, or of one line.

    >>> final_answer("It falls freely.\nSo the speed is $\\boxed{9.8}\\ \\text{m/s}$.")
    '9.8 m/s'
    """
    tagged = _TAGGED.search(response)
    lines = (tagged[1] if tagged else response).splitlines()
    lines = [line for line in lines if line.strip(" \t$\\[]`")]
    if not lines or len(lines[-1]) > _LONGEST_LINE:
        raise UnreadableError
    line = lines[-1]
    box = _BOX.search(line)
    if "boxed" in response and (box is None or len(set(_BOX.findall(response))) > 1):
        raise UnreadableError  # which of them counts is a matter of reading
    if box:
        lead_in, answer = line[: box.start()], _plain(f"{box[1]} {line[box.end() :]}")
    else:
        lead_in, answer = _split_sentence(_plain(line))
    is_marked = bool(box or lead_in)
    if _DOUBT.search(lead_in) or (len(lines) > 1 and not is_marked):
        raise UnreadableError
    return answer


def last_side(answer: str) -> str:
    """Return the end of a chain such as "v = g t = 9.8 m/s"."""
    working, _, result = answer.replace("≈", "=").replace("\\approx", "=").rpartition("=")
    if _DOUBT.search(working) or re.search(r"[,;<>!]|\band\b", working):
        raise UnreadableError
    return result.strip()


def _split_sentence(line: str) -> tuple[str, str]:
    """Return the words that announce an answer, if there are any, and the rest."""
    lead_in = _LEAD_IN.match(line)
    return (lead_in[0], line[lead_in.end() :]) if lead_in else ("", line)


def _plain(text: str) -> str:
    text = _TEXT.sub(r" \1", _SPACE.sub(" ", _LAYOUT.sub("", text)))
    text = _RAISED.sub(lambda raised: f"^({raised[0].translate(_LOWERED)})", text)
    for sign, plain in _SIGNS.items():
        text = text.replace(sign, plain)
    return " ".join(text.split()).removesuffix(".").strip()
