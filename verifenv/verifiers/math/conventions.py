"""Where custom, and not arithmetic, says what counts as the same answer."""

from verifenv.verifiers.math.tree import PI, Node, substituted, variables, walk


def with_the_same_constant(answer: Node, reference: Node) -> Node | None:
    """An arbitrary constant may have any of its usual letters: + C or + c, and 2πk or 2πn."""
    given, wanted = variables(answer), variables(reference)
    if len(given - wanted) != 1 or len(wanted - given) != 1:
        return None
    (ours,), (theirs,) = given - wanted, wanted - given
    is_period = {ours, theirs} == {"k", "n"} and PI in walk(reference)
    is_added = (
        {ours, theirs} <= {"c", "C", "K"} and reference[0] == "add" and reference[-1] == ("sym", theirs)
    )
    return substituted(answer, {("sym", ours): ("sym", theirs)}) if is_period or is_added else None


def unmarked(node: Node) -> Node | None:
    """The number before a percent or degree sign."""
    if node[0] in ("percent", "degrees"):
        return None if PI in walk(node) else node[1]
    last = node[-1] if node[0] in ("neg", "mul", "inv") else None
    inner = unmarked(last) if last else None
    return (*node[:-1], inner) if inner else None


def is_time(ratio: Node) -> bool:
    """4:30 is not 2:15, although 4:6 is 2:3."""
    terms = [term[1] if term[0] == "num" else -1 for term in ratio[1:]]
    return (
        len(terms) == 2
        and 0 <= terms[0] <= 24
        and (terms[1] == 0 or (terms[1] < 60 and terms[1] in range(15, 60, 5)))
    )
