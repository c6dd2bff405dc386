"""Read a unit, such as "kJ mol^-1" or "cubic metres per second", from plain text."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice, product
from typing import NamedTuple

from verifenv.verifiers.answers.assertions import FUNCTION_WORDS
from verifenv.verifiers.math.tokens import looks_like_word
from verifenv.verifiers.math.tree import TooLargeError, UnreadableError
from verifenv.verifiers.quantity.vocabulary import ALSO, ALSO_IN_ANSWERS, SYMBOLS, WORDS

Unit = tuple[tuple[str, int | Fraction], ...]  # pint's names, each with its exponent

_MAX_FACTORS = 12
_MAX_READINGS = 16
_NAME = re.compile(r" ?(°[CFKR]\b|[°%]|[^\W\d_]+)")
_PHRASE = re.compile(r" ?([^\W\d_]+)[ -]([^\W\d_]+)(?: ([^\W\d_]+))?")
_EXPONENT = re.compile(
    r" ?(?:\^|\*\*) ?(?:[{(] ?([-+]? ?\d{1,2}(?: ?/ ?[1-9]|\.5)?) ?[})]|([-+]?\d{1,2}(?:\.5)?))(?!\d)"
    r"|(-[1-9]|[2-4])(?![\d_]|\.\d|[A-Z][a-z]?(?:\d|$))| (squared|cubed)\b"
)
_TIMES = re.compile(r" ?(?:[*·⋅∙×]|\\cdot|\\times)|[-.](?=[^\W\d_])")
_PER = re.compile(r" ?(?:/|per\b(?! cent\b))")
_POWER_WORD = re.compile(r" ?(square|sq\.?|cubic|cu\.?|inverse|reciprocal) ")
_POWERS = {"sq": 2, "cu": 3, "in": -1, "re": -1}
_ELEMENTS = r"[A-Z][a-z]?(?:_?\{?\d+\}?)?"
# What was measured: NaCl and H_2O anywhere, and N2, C or HF after moles or grams.
_SUBSTANCE = re.compile(
    rf" (?:(?=\S*(?:[a-z\d_]|OH))(?:{_ELEMENTS}|\([A-Z]+\)\d?){{2,}}|[A-Z][a-z]?_\{{?\d\}}?"
    r"|(?:(?<=mol )|(?<= g ))(?:[HNOF]2|[CH]|HF|e\^?-))(?![\w^-]| \^)"
)
_NOT_GLUED = frozenset("Nm Ns Js As Vs Ws Wb Cm Am Vm Tm Pas".split())


class UnitReading(NamedTuple):
    readings: list[Unit]  # the likeliest first: "ms^-1" is per millisecond, or metres per second
    end: int


def read_unit(text: str, start: int = 0, *, is_answer: bool = True) -> UnitReading:
    """The unit at `start`, up to the first word that is no part of one. All after a slash divides."""
    reader = _Reader(text, start, ALSO | ALSO_IN_ANSWERS if is_answer else ALSO)
    factors = reader.factors()
    readings = [sum(choice, ()) for choice in islice(product(*factors), _MAX_READINGS)]
    return UnitReading(readings, reader.at)


def _raised(choices: Sequence[Unit], power: int | Fraction) -> list[Unit]:
    return [tuple((name, exponent * power) for name, exponent in unit) for unit in choices]


class _Reader:
    def __init__(self, text: str, start: int, also: dict[str, list[str]]) -> None:
        self.text, self.at, self.also = text, start, also
        self.count = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def factors(self) -> list[list[Unit]]:
        factors: list[list[Unit]] = []
        sign = 1
        while True:
            before = self.at
            divides = self.take(_PER) is not None
            joined = divides or (bool(factors) and self.take(_TIMES) is not None)
            sign = -1 if divides else sign
            group = self.factor(is_expected=joined, is_first=not factors)
            if group is None:
                if divides and factors:
                    raise UnreadableError  # "J per widget" is not J
                self.at = before
                return factors
            factors += [_raised(choices, sign) for choices in group]

    def factor(self, *, is_expected: bool, is_first: bool) -> list[list[Unit]] | None:
        self.count += 1
        if self.count > 2 * _MAX_FACTORS:
            raise TooLargeError
        if is_first and (one := re.match(r" ?1(?= ?/)", self.text[self.at : self.at + 4])):
            self.at += one.end()
            return [[()]]
        if opening := re.match(r" ?[(\[{]", self.text[self.at : self.at + 2]):
            self.at += opening.end()
            inner = self.factors()
            closing = re.match(r" ?[)\]}]", self.text[self.at : self.at + 2])
            if not inner or not closing:
                return None
            self.at += closing.end()
            power = self.exponent()
            if opening[0] == " (" and power == 1 and not is_first and not is_expected:
                return None  # after a unit and a space, "(m/s)" more likely repeats it than multiplies it
            return [_raised(choices, power) for choices in inner]
        word = self.take(_POWER_WORD)
        if (names := self.names(is_expected=is_expected or word is not None, is_first=is_first)) is None:
            return None
        power = self.exponent() * (_POWERS[word[1][:2]] if word else 1)
        return [[(*((name, 1) for name in split[:-1]), (split[-1], power)) for split in names]]

    def exponent(self) -> int | Fraction:
        if not (match := self.take(_EXPONENT)):
            return 1
        if match[4]:
            return _POWERS[match[4][:2]]
        power = Fraction(match[match.lastindex or 0].replace(" ", ""))
        return int(power) if power.denominator == 1 else power

    def names(self, *, is_expected: bool, is_first: bool) -> list[list[str]] | None:
        """Each way to read the next word, as the units that are run together in it."""
        if (name := self.phrase()) is not None:
            return [[name]]
        match = _NAME.match(self.text, self.at)
        if not match:
            return None
        word, end = match[1], match.end()
        has_power = _EXPONENT.match(self.text, end) is not None
        goes_on = re.match(r" [a-z]{2}| [A-Z]", self.text[end : end + 3]) is not None
        if word == "in" and not is_expected and not has_power and (goes_on or not is_first):
            return None
        name = SYMBOLS.get(word) or WORDS.get(word.lower()) or WORDS.get(word.lower().removesuffix("s"))
        if (
            name in ("count", "turn", "cup", "stone")
            and len(word) > 4
            and not (is_first or is_expected or has_power)
        ):
            return None  # "5 kg stone"
        is_known = name is not None and len(word) > 1
        if not (is_first or is_expected or is_known) and (substance := self.take(_SUBSTANCE)):
            return [["count"]] if re.match(r" ?(?:/|per |\))", self.text[substance.end() :]) else None
        splits = [[name]] if name else []
        if name in self.also:
            splits += [[other] for other in self.also[name]]
        is_prose = word.lower() in FUNCTION_WORDS or looks_like_word(word)
        if (word == "ms" and has_power) or (not name and (has_power or not is_prose or word in _NOT_GLUED)):
            splits += list(islice(_splits(word), 3))[len(splits) :] if len(word) < 12 else []
        if splits:
            self.at = end
        return splits or None

    def phrase(self) -> str | None:
        """ "Degrees Celsius", "light years" and the like."""
        if match := _PHRASE.match(self.text, self.at):
            for count in (3, 2):
                words = [word.lower() for word in match.groups()[:count] if word]
                for spelled in (
                    words,
                    [word.removesuffix("s") for word in words],
                    [words[0][:-1], *words[1:]],
                ):
                    if len(words) == count and (name := WORDS.get(" ".join(spelled))):
                        self.at = match.end(count)
                        return name
        return None


def _splits(word: str) -> Iterator[list[str]]:
    """ "kgm" is kg m, and "JK" is J K."""
    for length in range(len(word), 0, -1):
        if (name := SYMBOLS.get(word[:length])) and word[:length] not in ("e", "c", "d", "t", "u", "y"):
            for rest in _splits(word[length:]) if length < len(word) else [[]]:
                yield [name, *rest]
