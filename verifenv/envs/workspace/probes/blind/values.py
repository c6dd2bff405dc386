"""Make up a value for one field of an output, from the words that describe the field."""

import re

from verifenv.envs.workspace.instruction.passages import Passage
from verifenv.envs.workspace.probes.blind.examples import bare_example_in, quoted_in

WORD = "placeholder"
OPTIONS = re.compile(r"(?<![\w.-])([\w.-]++)['\"`]?(?: ?\| ?|,? or |/(?=(?i:no|false|fail)))['\"`]?[\w.-]+")
_MOST_SENTENCES = 100
_NUMERIC = (
    r"int|integer|number|num|count|total|sum|size|bytes|id|pid|port|index|line|n|m|x+|value|amount|ms|seconds"
    r"|minutes|length|year|age"
)
_KINDS = {  # the first that the words name is taken
    r"list|array": "[]",
    r"bool|boolean|true|whether": "true",
    r"timestamp|iso": "2024-01-01T00:00:00Z",
    r"yyyy|date": "2024-01-01",
    r"hh": "00:00:00",
    r"sha256|sha": "a" * 64,
    r"md5|hash|hex|hexadecimal": "a" * 32,
    r"ip": "192.0.2.1",
    r"description|summary|explanation|reason|brief|sentences?": "This sentence says nothing about the task.",
    r"string|str|name|text|word": WORD,
    r"float|decimals?|ratio|rate|accuracy|score|mean|average|avg|probability|x\.x+": "1.00",
    _NUMERIC: "1",
}
_KIND_PATTERNS = {re.compile(rf"(?i)(?<![a-z])(?:{kind})(?![a-z])"): value for kind, value in _KINDS.items()}
_SHOWN = re.compile(r"(?i)e\.g\.|example|one of|either|values:|such as")
_NUMBER = r"(?<![\d.])(\d{1,9}+(?:\.\d{1,9}+)?+)"
_BOUND = re.compile(
    rf"(?:between|at least|minimum(?: of)?|>=|≥) ?{_NUMBER}|{_NUMBER}(?:-| to )\d++(?![\d-]|\.\d*+-)"
)
_COUNT = re.compile(
    r"(?i)\b(?:least|minimum|exactly|than|top|between|contains?|with|of|all)"
    r" (\d{1,5}|two|three|four|five|ten)"
    r"(?: ?(?:and|to|-) ?\d++)? (?:[\w-]++ )??(?P<unit>word|char|byte|line|row|[a-z]++(?<=s))"
)
_COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5, "ten": 10}
_MOST_COUNTED = 1_000


def value_for(hint: str, key: str, sentences: list[Passage]) -> str:
    """Return filler for a field, from its slot's words, its name, and the sentence that explains it.

    >>> value_for("integer", "size", [Passage("`size`: between 4 and 64")])
    '4'
    """
    explanation = _explanation(key, sentences) or _explanation(hint, sentences)
    words = f"{hint} {explanation}"
    options, cue, bound = OPTIONS.search(hint), _SHOWN.search(words), _BOUND.search(words)
    if options and len(hint.split()) < 4:
        return options[1]
    rest = words[cue.start() :] if cue else ""
    shown = next(iter(quoted_in(rest)), None) or bare_example_in(rest)
    if shown:
        return shown.strip('"').split(", ")[0]
    value = value_named_in(hint) or value_named_in(explanation) or value_named_in(key) or WORD
    return bound[1] or bound[2] if bound and value in ("1", "1.00") else value


def value_named_in(words: str) -> str | None:
    """Return filler of the kind that the words name, if they name one.

    >>> value_named_in("a checksum of 8 hex digits")
    'aaaaaaaa'
    """
    length = re.search(r"(?i)\b(\d{1,3})[ -](?:(?:char\w*+|digit|lowercase) )?hex", words)
    if length:
        return "a" * int(length[1])
    return next((value for pattern, value in _KIND_PATTERNS.items() if pattern.search(words)), None)


def length_in(sentences: list[Passage], key: str = "") -> tuple[int, str] | None:
    """Return the first length that a sentence about `key` asks for, with its unit.

    >>> length_in([Passage("Write at least 200 words.")])
    (200, 'word')
    """
    for sentence in sentences[:_MOST_SENTENCES]:
        for length in _COUNT.finditer(sentence.text if key in sentence.text else ""):
            unit = length["unit"].lower()
            if unit not in ("fields", "keys", "columns", "files", "places", "decimals", "digits"):
                return min(_COUNTS.get(length[1].lower()) or int(length[1]), _MOST_COUNTED), unit
    return None


def _explanation(name: str, sentences: list[Passage]) -> str:
    """Return what follows a name in the first sentence that opens with it."""
    for sentence in sentences[:_MOST_SENTENCES] if name else []:
        text = sentence.text.removeprefix("The ").lstrip('`"<')
        rest = text.removeprefix(name)
        if rest != text and not re.match(r"\w", rest):
            return rest.lstrip('`">')
    return ""
