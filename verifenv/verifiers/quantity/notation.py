"""Rewrite the LaTeX, Unicode and idioms around quantities as plain text."""

import re

from verifenv.verifiers.latex import SPACE_OR_DELIMITER, Rewriter, commands, standardised
from verifenv.verifiers.math.tokens import MAX_FORMULA
from verifenv.verifiers.math.tree import TooLargeError
from verifenv.verifiers.numerals import spell_as_digits

_WRAPPED = commands("text", "box", "unit") + r"\s?\{((?:[^{}]|\{[^{}]*\})*)\}"
_DECIMAL = r"(?<![\d.])(?:\d++(?:\.\d++)?|\.\d++)"
_PLUS_MINUS = r" ?(?:±|\\pm|\+/-) ?"
_AFTER_A_PREFIX = r"(?:(?<=kilo)|(?<=mega)|(?<=milli)|(?<=micro)|(?<=centi)|(?<=nano))"
_PRECISION = r"(?:significant \w+|sig\.? ?figs?|s\.f\.|d\.p\.|decimal places?)"
_SIUNITX = (
    "kilo|mega|milli|centi|nano|micro|joule|mole|met(?:er|re)|second|gram|newton|kelvin|watt|volt|ohm|per"
)


def _without_uncertainty(match: re.Match[str]) -> str:
    """Drop an uncertainty, unless it is so wide that the value says nothing."""
    value, unit, uncertainty = match.groups("")
    return value + unit if float(uncertainty) < float(value) / 2 else match[0]


_without_latex = Rewriter(
    ("", r"\\(?:r|mathring|(?:overset|stackrel)\{\\circ\}) ?\{(?:\\[a-z]+\{A\}|A)\}|\\AA\b|\\angstrom", "Å"),
    ("", r"\\(?:SI|qty)\{([^{}]*)\}", r"\1 \\text"),
    ("", commands("ornament") + r"|\\hat ?\{?(?:\\mathrm\{)?i\}*", " "),
    ("", r"(?<=\d)\\(?:mathrm|text)\{([eE])\}\{?([-+]?\d+)\}?", r"\1\2"),
    *[("{", _WRAPPED, r" \1 ")] * 3,  # once for each level of nesting
    ("\\", rf"{commands('text', 'style', 'gap')}|{SPACE_OR_DELIMITER}|\\\$", " "),
    ("\\", rf"\\({_SIUNITX})(?![a-z])", r" \1"),
    ("\\", r"\\(?:cdotp|textperiodcentered)", "·"),
    ("elsius", r"\\(?:celsius|degreeCelsius)", "°C"),
    ("mu", r"\\(?:up|text)?mu(?![a-z])", "μ"),
    ("\\Omega", r"\\Omega\b", "Ω"),
    ("\\%", r"\\%", "%"),
)
_with_plain_signs = Rewriter(
    ("", r"\"unit\":|[\s$~`\"“”]+", " "),
    ("", r"(?:\{ ?\} ?)?\^ ?(?:\{ ?(?:\\circ|o) ?\}|\\circ)|" + commands("°"), "°"),
    ("°", r"° ?(?=Celsius|Fahrenheit)", " "),
    ("°", r"° (?=[CFK]\b)", "°"),
    ("°", r"(?<=\d) ?([CF]) ?°", r" Δ\1"),  # "5 C°" is a difference of temperatures
    ("", rf"(?<=\bμ) |(?<=\b[kMGm]) (?=Ω)|{_AFTER_A_PREFIX}[- ]+", ""),
    ("0", r"\b(?:a_? ?\{? ?0 ?\}?)(?!\d)(?! ?=)", "bohr"),
    ("E_", r"\bE_\{? ?h ?\}?(?! ?=)", "hartree"),
    ("μ", r"μ ?_\{? ?B ?\}?", "bohr magneton"),
    ("M_", r"\bM_\{?(?:\\odot|☉)\}?", "solar mass"),
    ("", r"\\hbar|ħ", " hbar"),
    ("a.", r"\ba\. ?u\.?", "au"),
    ("", commands("~") + r"|\\cong|[≈≃≅]", " ~ "),
    ("frac", commands("frac") + r" ?\{([^{}\d][^{}]*(?:\{[^{}]*\}[^{}]*)*|1)\} ?\{(?= ?[^\W\d_])", r"{\1}/{"),
    ("(", rf"\( ?({_DECIMAL})(){_PLUS_MINUS}({_DECIMAL}) ?\)", _without_uncertainty),
    ("", rf"({_DECIMAL})( [^\s\d]{{1,9}})?{_PLUS_MINUS}({_DECIMAL})(?(2)\2)", _without_uncertainty),
    (".", r"(?<=\.\d\d)\(\d\d?\)|(?<=\d)\.(?= [a-z]{1,2}\b)|(?<=\bin)\.(?=/)", ""),
    ("-", r"(?<=\d) ?(?:[xX×*·]|\\times) ?10(-\d\d?)(?= ?[^\W\d])|(?<=\d) [eE](-\d\d?)\b", r"e\1\2"),
    ("10", r"(?<=\d) ?[xX] ?(?=10 ?(?:\^|\*\*))", "*"),
    (",", r"(?<![\d,])(?:(0),(\d+)|(\d+),(\d\d?|\d{4,}))(?= ?[^\W\d]| ?[°%*×·\\])", r"\1\3.\2\4"),  # 2,5 m
    ("", r"(?<=\d)-(?=[A-Za-z])|(?<=\dh)(?=\d)", " "),
    (")", r"^ ?\(?[a-eA-E]\) |(?<=is )\([A-E]\) ", ""),  # a choice's label
)
_without_idioms = Rewriter(
    ("", rf"\(?\b(?:(?:rounded )?to )?\w{{1,5}} {_PRECISION}\)?", ""),
    ("", r"\b(?:negative|minus) (?=[\d.])", "-"),
    ("or ", r"(?:,? or|\(or) (?:approximately|about|roughly)\b", " ~ "),
    ("i.e.", r",? i\.e\.,?", " or "),
    ("", r"\b(?:approximately|approx\.?|about|roughly|around|exactly)(?!\w)", ""),
    ("", r"(?<=[a-z] )(?:an?|each|every|for each) (?=(?:second|minute|hour|day|year|mole)\b)", "per "),
    ("per ", r" (?:of [\w{}]+ |released |absorbed )?\(?(per \w+)\)?", r" \1"),
    ("", r"\b(?:rms|ac|dc|abs|ccw|cw|wt(?= ?%))\b|(?<=V)(?:rms|ac|dc)\b|[-_]\{?rxn\}?", ""),
    ("us gal", r"\bUS (?=gal)", ""),
    ("° ", r"(?<=° )[NSEW](?= of\b)", ""),
    ("  ", r" {2,}", " "),
    flags=re.I,
)


def plain(text: str) -> str:
    """Return `text` with its LaTeX, Unicode and idioms written as plain numbers and names of units."""
    text = standardised(text)
    if len(text) > MAX_FORMULA:
        raise TooLargeError
    if " or " in text or not re.search(r"\d", text):
        text = spell_as_digits(text).replace(" and a half", ".5")
    if "\\" in text or "{" in text:
        text = _without_latex(text)
    return _without_idioms(_with_plain_signs(text)).strip()
