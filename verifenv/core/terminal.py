"""Make untrusted text safe to print."""

import re

# Control characters, lone surrogates, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spell out whatever a terminal would obey.

    >>> print(printable("\x1b[2Jhello"))
    \x1b[2Jhello
    """
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def shorten(text: str, width: int) -> str:
    """Return one printable line of at most `width` characters.

    The middle goes, since a final answer comes last.
    """
    line = printable(" ".join(text.split()))
    head = width // 2
    return line if len(line) <= width else f"{line[:head]}…{line[head + 1 - width :]}"
