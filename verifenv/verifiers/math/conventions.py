"""Where custom, and not arithmetic, says what counts as the same answer."""

from verifenv.verifiers.math.tree import PI, Node, substituted, variables, walk


def with_the_same_constant(answer: Node, reference: Node) -> Node | None:
    """Return the answer with the reference's letter for an arbitrary constant, or None if it has none.

    Such a constant may have any of its usual letters: + C or + c, and 2πk or 2πn.
    """
    given = variables(answer)
    wanted = variables(reference)
    if len(given - wanted) != 1 or len(wanted - given) != 1:
        return None
    (letter,) = given - wanted
    (wanted_letter,) = wanted - given
    letters = {letter, wanted_letter}
    is_period = letters == {"k", "n"} and PI in walk(reference)
    is_added = (
        letters <= {"c", "C", "K"} and reference[0] == "add" and reference[-1] == ("sym", wanted_letter)
    )
    return substituted(answer, {("sym", letter): ("sym", wanted_letter)}) if is_period or is_added else None


def without_percent_or_degrees(node: Node) -> Node | None:
    """Return the number before a percent or degree sign, or None if there is no such sign."""
    if node[0] in ("percent", "degrees"):
        return None if PI in walk(node) else node[1]
    if node[0] not in ("neg", "mul", "inv"):
        return None
    inner = without_percent_or_degrees(node[-1])
    return (*node[:-1], inner) if inner else None


def is_time(ratio: Node) -> bool:
    """Return whether a ratio looks like a time of day. 4:30 is not 2:15, although 4:6 is 2:3."""
    if len(ratio) != 3 or any(term[0] != "num" for term in ratio[1:]):
        return False
    hours, minutes = (term[1] for term in ratio[1:])
    return 0 <= hours <= 24 and minutes in (0, *range(15, 60, 5))
