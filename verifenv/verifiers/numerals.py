"""Read whole numbers that are written in English words."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
NUMBER_WORDS = dict(zip([*_SMALL, *_TENS], [*range(20), *range(20, 100, 10)], strict=True))

_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_SMALL[1:10])})\b)?|{'|'.join(_SMALL)})\b"
_SCALE = rf"(?:{'|'.join(SCALES)})\b"
_SPELLED = re.compile(
    rf"\b(?:{_UNDER_100}|a(?= {_SCALE}))(?:[ -]{_SCALE}(?:(?: and)?[ -]{_UNDER_100})?){{0,8}}", re.I
)


def spell_as_digits(text: str) -> str:
    """Return `text` with its numbers in words written in digits.

    >>> spell_as_digits("One hundred and twenty-five, not six")
    '125, not 6'
    """
    return _SPELLED.sub(_digits, text)


def _digits(match: re.Match[str]) -> str:
    total = group = 0
    for word in re.split("[ -]", match[0].lower()):
        if word == "hundred":
            group *= 100
        elif word in SCALES:
            total += group * SCALES[word]
            group = 0
        else:
            group += 1 if word == "a" else NUMBER_WORDS.get(word, 0)
    return str(total + group)
