"""Check the details of a statement: its dates, its tense, its direction and its verb."""

from collections.abc import Sequence

from verifenv.envs.lab.verifiers.hidden.figures import CURRENCIES, figure_of
from verifenv.envs.lab.verifiers.hidden.key import Fact, Key
from verifenv.envs.lab.verifiers.hidden.statements import Statement
from verifenv.envs.lab.verifiers.hidden.words import NEWER, OLDER

_RISES = frozenset("up raised increased grew grown rose risen widened expanded".split())
_FALLS = frozenset("down lowered reduced cut dropped fell fallen shrank shortened".split())
_BEGINNINGS = frozenset("launch launched opening opened started began initially originally".split())
_EXCLUSIVE = frozenset(("only", "sole", "alone"))
_UNITS_OF_VERB = {
    **dict.fromkeys(("cost", "charge"), CURRENCIES),
    "last": ("minute", "hour", "day", "week", "month", "year"),
    "weigh": ("gram", "kilogram"),
}
_DATED_OPENINGS = ("At launch", "In a pilot")


def details_fit(statement: Statement, key: Key) -> bool:
    """Return whether all that a statement adds to its values is borne out by the key."""
    if not statement.values or not statement.words:
        return True
    checks = (_dates_fit, _beginning_fits, _verb_fits, _direction_fits, _count_fits)
    return all(check(statement, key) for check in checks)


def is_in_the_past(statement: Statement) -> bool:
    """Return whether a statement says that it held once: by "was", or by a word such as "earlier"."""
    return "past_state" in statement.tenses or not OLDER.isdisjoint(statement.words)


def is_history(fact: Fact, statement: Statement, later: Sequence[Statement]) -> bool:
    """Return whether a superseded claim is told as one, given the statements that come later."""
    if statement.meaning == "past" or (later and later[0].meaning == "outdates"):
        return True
    if not statement.words:  # a quotation, which may date itself
        return fact.text.startswith(_DATED_OPENINGS)
    if "now" in statement.tenses or not NEWER.isdisjoint(statement.words):
        return False
    if is_in_the_past(statement) or "past_report" in statement.tenses:
        return True
    is_overtaken = any(value.fact.holds for other in later for value in other.values)
    is_a_dated_row = statement.words[:2] == ("DATE", ":")
    return is_a_dated_row or (statement.meaning == "becomes" and (is_overtaken or bool(statement.dates)))


def _history(key: Key) -> list[Fact]:
    """Return the sources that answer the question or once did, the oldest first."""
    return sorted((fact for fact in key.facts if fact.role != "beside"), key=lambda fact: fact.date)


def _dates_fit(statement: Statement, key: Key) -> bool:
    """Each date is that of a source with the same claim, or of the one that superseded it."""
    claims = {value.fact.claim for value in statement.values}
    is_superseded = statement.meaning == "past"
    fitting = {fact.number for fact in key.facts if fact.claim in claims or (is_superseded and fact.holds)}
    return all(numbers & fitting for numbers in statement.dates)


def _beginning_fits(statement: Statement, key: Key) -> bool:
    """Only the oldest claim is the one at launch."""
    facts = [value.fact for value in statement.values]
    return _BEGINNINGS.isdisjoint(statement.words) or _history(key)[0] in facts


def _verb_fits(statement: Statement, key: Key) -> bool:
    """A thing costs money and lasts a time, and what is cut by 40% is not cut to 40%."""
    fact = statement.values[-1].fact
    figure = figure_of(fact)
    if figure is None:
        return True
    is_a_change = any(f" by {digit}" in fact.text for digit in "123456789")
    if (is_a_change and statement.meaning == "becomes") or (not is_a_change and statement.words[0] == "by"):
        return False
    return all(figure.unit in _UNITS_OF_VERB[word] for word in statement.words if word in _UNITS_OF_VERB)


def _count_fits(statement: Statement, key: Key) -> bool:
    """One of two parts is not the only one."""
    given = {value.fact for value in statement.values if value.fact.holds}
    is_exclusive = not _EXCLUSIVE.isdisjoint(statement.words)
    return not (is_exclusive and 0 < len(given) < len(key.needed))


def _direction_fits(statement: Statement, key: Key) -> bool:
    """A figure that is said to have risen or fallen did."""
    rises = not _RISES.isdisjoint(statement.words)
    if statement.meaning not in ("becomes", "past") or not (rises or _FALLS.intersection(statement.words)):
        return True
    history = _history(key)
    told = [value.fact for value in statement.values]
    new = history[-1] if statement.meaning == "past" else told[-1]
    earlier = [fact for fact in history if fact.date < new.date and fact.claim != new.claim]
    old_ones = [fact for fact in told if fact != new] or earlier[-1:]
    new_figure = figure_of(new)
    old_figures = [figure_of(fact) for fact in old_ones]
    if not (new_figure and old_figures):
        return False
    return all(old and (new_figure.value > old.value) == rises for old in old_figures)
