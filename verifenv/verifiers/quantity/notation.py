"""Rewrite the LaTeX, Unicode and idioms around quantities as plain text."""

import re

from verifenv.verifiers.math.tokens import MAX_FORMULA
from verifenv.verifiers.math.tree import TooLargeError
from verifenv.verifiers.numerals import (
    LATEX_DECIMAL_COMMA,
    LATEX_THOUSANDS,
    latex_for_unicode,
    spell_as_digits,
)

_WRAPPED = (
    r"\\(?:text[a-z]{0,2}|math[a-z]{2}|mbox|operatorname|boxed|unit|si|ce)\s?\{((?:[^{}]|\{[^{}]*\})*)\}"
)
_DECIMAL = r"(?<![\d.])(?:\d++(?:\.\d++)?|\.\d++)"
_PLUS_MINUS = r" ?(?:±|\\pm|\+/-) ?"
_SIUNITX = (
    "kilo|mega|milli|centi|nano|micro|joule|mole|met(?:er|re)|second|gram|newton|kelvin|watt|volt|ohm|per"
)


def _central(match: re.Match[str]) -> str:
    """An uncertainty is dropped, unless it is so wide that the value says nothing."""
    return match[1] + (match[2] or "") if float(match[3]) < float(match[1]) / 2 else match[0]


_LATEX = (
    (LATEX_THOUSANDS, ""),
    (LATEX_DECIMAL_COMMA, "."),
    (r"\\(?:r|mathring|(?:overset|stackrel)\{\\circ\}) ?\{(?:\\[a-z]+\{A\}|A)\}|\\AA\b|\\angstrom", "Å"),
    (r"(\\[dt]?frac) ?([a-zA-Z\d]) ?(\d)", r"\1{\2}{\3}"),
    (r"\\(?:SI|qty)\{([^{}]*)\}", r"\1 \\text"),
    (r"\\(?:hspace|tag|label)\{[^{}]*\}|\\(?:checkmark|thinspace|space|hat ?\{?(?:\\mathrm\{)?i\}*)", " "),
    (r"(?<=\d)\\(?:mathrm|text)\{([eE])\}\{?([-+]?\d+)\}?", r"\1\2"),
    *[(_WRAPPED, r" \1 ")] * 3,
    (
        r"\{\\rm\b([^{}]*)\}|\\(?:left|right|displaystyle|rm|mathrm|text|q?quad)\b|\\[,;:! ()\[\]]|\\\$",
        r" \1",
    ),
    (rf"\\({_SIUNITX})(?![a-z])", r" \1"),
    (r"\\(?:cdotp|textperiodcentered)", "·"),
    (r"\\(?:celsius|degreeCelsius)", "°C"),
    (r"\\(?:up|text)?mu(?![a-z])", "μ"),
    (r"\\Omega\b", "Ω"),
    (r"\\%", "%"),
)
_PLAIN = (
    (r"\"unit\":|[\s$~`\"“”]+", " "),
    (r"(?:\{ ?\} ?)?\^ ?(?:\{ ?(?:\\circ|o) ?\}|\\circ)|\\(?:circ|degree|textdegree)\b", "°"),
    (r"° ?(?=Celsius|Fahrenheit)", " "),
    (r"° (?=[CFK]\b)", "°"),
    (r"(?<=\d) ?([CF]) ?°", r" Δ\1"),
    (
        r"(?<=\bμ) |(?<=\b[kMGm]) (?=Ω)"
        r"|(?:(?<=kilo)|(?<=mega)|(?<=milli)|(?<=micro)|(?<=centi)|(?<=nano))[- ]+",
        "",
    ),
    (r"\b(?:a_? ?\{? ?0 ?\}?)(?!\d)(?! ?=)", "bohr"),
    (r"\bE_\{? ?h ?\}?(?! ?=)", "hartree"),
    (r"μ ?_\{? ?B ?\}?", "bohr magneton"),
    (r"\bM_\{?(?:\\odot|☉)\}?", "solar mass"),
    (r"\\hbar|ħ", " hbar"),
    (r"\ba\. ?u\.?", "au"),
    (r"\\approx|\\simeq|\\cong|\\sim\b|[≈≃≅]", " ~ "),
    (r"\\[dtc]?frac ?\{([^{}\d][^{}]*(?:\{[^{}]*\}[^{}]*)*|1)\} ?\{(?= ?[^\W\d_])", r"{\1}/{"),
    (rf"\( ?({_DECIMAL})(){_PLUS_MINUS}({_DECIMAL}) ?\)", _central),
    (rf"({_DECIMAL})( [^\s\d]{{1,9}})?{_PLUS_MINUS}({_DECIMAL})(?(2)\2)", _central),
    (r"(?<=\.\d\d)\(\d\d?\)|(?<=\d)\.(?= [a-z]{1,2}\b)|(?<=\bin)\.(?=/)", ""),
    (r"(?<=\d) ?(?:[xX×*·]|\\times) ?10(-\d\d?)(?= ?[^\W\d])|(?<=\d) [eE](-\d\d?)\b", r"e\1\2"),
    (r"(?<=\d) ?[xX] ?(?=10 ?(?:\^|\*\*))", "*"),
    (r"(?<![\d,])(?:0,\d+|\d+,(?:\d\d?|\d{4,}))(?= ?[^\W\d]| ?[°%*×·\\])", lambda m: m[0].replace(",", ".")),
    (r"(?<=\d)-(?=[A-Za-z])|(?<=\dh)(?=\d)", " "),
    (r"^ ?\(?[a-eA-E]\) |(?<=is )\([A-E]\) ", ""),
)
_PROSE = (
    (
        r"\(?\b(?:(?:rounded )?to )?\w{1,5} "
        r"(?:significant \w+|sig\.? ?figs?|s\.f\.|d\.p\.|decimal places?)\)?",
        "",
    ),
    (r"\b(?:negative|minus) (?=[\d.])", "-"),
    (r"(?:,? or|\(or) (?:approximately|about|roughly)\b", " ~ "),
    (r",? i\.e\.,?", " or "),
    (r"\b(?:approximately|approx\.?|about|roughly|around|exactly)(?!\w)", ""),
    (r"(?<=[a-z] )(?:an?|each|every|for each) (?=(?:second|minute|hour|day|year|mole)\b)", "per "),
    (r" (?:of [\w{}]+ |released |absorbed )?\(?(per \w+)\)?", r" \1"),
    (r"\b(?:rms|ac|dc|abs|ccw|cw|wt(?= ?%))\b|(?<=V)(?:rms|ac|dc)\b|[-_]\{?rxn\}?", ""),
    (r"\bUS (?=gal)", ""),
    (r"(?<=° )[NSEW](?= of\b)", ""),
    (r" {2,}", " "),
)
_REWRITES = [
    [(re.compile(pattern, flags), replacement) for pattern, replacement in table]
    for table, flags in ((_LATEX, 0), (_PLAIN, 0), (_PROSE, re.I))
]


def plain(text: str) -> str:
    if len(text := latex_for_unicode(text)) > MAX_FORMULA:
        raise TooLargeError
    if " or " in text or not re.search(r"\d", text):
        text = spell_as_digits(text).replace(" and a half", ".5")
    for table in _REWRITES[0 if "\\" in text or "{" in text else 1 :]:
        for pattern, replacement in table:
            text = pattern.sub(replacement, text)
    return text.strip()
