"""Divide test code into the cases that a prompt shows and those that are held out.

The shown tests keep no data that their own cases do not need. They are printed only if nothing that they
share with a held-out case could be a table.
"""

import ast
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from verifenv.envs.code import exposure
from verifenv.envs.code.tables import key_of, root_of
from verifenv.envs.code.unrolling import holds_tests, is_set_up, unrolled
from verifenv.envs.code.variables import (
    DEFINITIONS,
    FUNCTIONS,
    IMPORTS,
    assigned,
    provided,
    read,
    read_first,
    solution_names,
    with_sources,
    within,
)
from verifenv.verifiers.code.inside.checks import called_name, checking_functions, holds_check

_BLOCKS = (ast.With, ast.AsyncWith)
_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_MAKE_DATA = frozenset(
    "list dict set frozenset tuple str int float len range zip enumerate sorted items keys values loads "
    "split splitlines strip array param namedtuple print Decimal Fraction date datetime".split()
)
_ADD_DATA = ("append", "extend", "add", "update", "insert", "setdefault")


class Shown(NamedTuple):
    """The tests that pay."""

    tests: str
    is_printable: bool


class Cases:
    """The cases of some test code, in order. Taking the first ones uses it up.

    Attributes:
        count: How many there are. A long table is not counted to its end.
        has_loop: Whether one of them may yet stand for many.
        names: The names that the tests take from the solution.
    """

    def __init__(self, tree: ast.Module) -> None:
        self._heads: list[ast.AST] = []  # the decorators and `with` items around shown and held-out cases
        self._helpers = checking_functions(tree)
        self._tree, self._repeated, tables = unrolled(tree)
        self._cases = [*self._cases_in(self._tree.body)]
        self.count = len(self._cases)
        self.has_loop = any(
            isinstance(node, ast.For | ast.While | ast.comprehension) for node in ast.walk(self._tree)
        )
        self.names = solution_names(tree)
        steps = [*self._steps(self._tree.body)]
        self._tables = with_sources(tables, steps) & {key for step in steps for key in assigned(step)}
        self._copied = tables & self._tables

    def first(self, count: int, *, others: Iterable[ast.stmt] = ()) -> Shown:
        """Return the first cases. `others` are held-out tests from elsewhere."""
        later = [*others]
        every_step = [*self._steps(self._tree.body)]
        shared = [*every_step] if later else []
        self._tree.body = self._cut(self._tree.body, {*self._cases[:count]}, later, shared)
        held_out_needs = with_sources(read_first(later), every_step) | self._tables
        shown_needs = self._drop_unused_data()
        kept = [*self._steps(self._tree.body)]
        shared = [node for node in kept if node in shared and node not in self._cases]
        # What only held-out cases use may have had to stay, for its effects.
        theirs = [
            node for node in shared if provided(node) & held_out_needs and not provided(node) & shown_needs
        ]
        shared = [node for node in shared if not assigned(node) or assigned(node) & held_out_needs]
        solution = self._solution_variables(kept)
        lines = {node.lineno for node in within(kept) if isinstance(node, ast.stmt)}
        repeated = [node for node in self._steps(self._repeated) if node.lineno in lines]
        exposed = [node for node in shared if not self._is_an_input(node, kept, solution)] + repeated
        own_objects = [node for node in theirs if provided(node) & solution - {*self.names}]
        is_exposed = exposure.values(within(own_objects)) or exposure.may_be_a_table(
            [*exposed, *self._heads], solution
        )
        return Shown(ast.unparse(ast.fix_missing_locations(self._tree)), not is_exposed)

    def first_rounds(self, count: int) -> Shown | None:
        """Return the first rounds of the only case, if it is a loop over something that is not known."""
        loop = self._cases[0] if self.count == 1 else None
        if not isinstance(loop, ast.For):
            return None
        loop.iter = ast.parse(f"itertools.islice({ast.unparse(loop.iter)}, {count})", mode="eval").body
        return Shown(f"import itertools\n{self.first(1).tests}", False)

    def _is_case(self, node: ast.stmt) -> bool:
        """Return whether a statement is a case, or holds some."""
        if isinstance(node, DEFINITIONS):
            return holds_tests(node)
        steps = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Expr))
        calls = (step.value if isinstance(step, ast.Await) else step for step in steps)
        return holds_check(node) or any(called_name(call) in self._helpers for call in calls)

    def _is_open(self, node: ast.stmt) -> bool:
        """Return whether a statement's body is a series of cases, or of steps that prepare them."""
        if isinstance(node, _BLOCKS):
            return not any(map(holds_check, node.items)) and self._is_case(node)
        if isinstance(node, FUNCTIONS) and holds_tests(node):
            is_parametrized = any(called_name(mark) == "parametrize" for mark in node.decorator_list)
            return not is_parametrized and any(map(self._is_case, node.body))
        return holds_tests(node) or is_set_up(node)

    def _cases_in(self, body: list[Any]) -> Iterator[ast.stmt]:
        for node in body:
            if self._is_case(node):
                yield from self._cases_in(node.body) if self._is_open(node) else [node]

    def _steps(self, body: list[Any]) -> Iterator[ast.stmt]:
        for node in body:
            yield from self._steps(node.body) if self._is_open(node) else [node]

    def _frames(self, body: list[Any]) -> Iterator[Any]:
        for node in body:
            if self._is_open(node):
                yield node
                yield from self._frames(node.body)

    def _cut(
        self, body: list[Any], shown: set[ast.stmt], later: list[ast.stmt], shared: list[ast.stmt]
    ) -> list[ast.stmt]:
        """Return a body without its held-out cases, and without the steps that follow its last shown one.

        What is cut goes to `later`. What stays, and also runs before a held-out case, goes to `shared`.
        """
        cut_before = len(later)
        kept = []
        for node in body:
            cases = [*self._cases_in([node])]
            if cases and shown.isdisjoint(cases):
                later.append(node)
                continue
            if cases and self._is_open(node):
                node.body = self._cut(node.body, shown, later, shared)
                self._heads += [] if shown.issuperset(cases) else _head(node)
            elif is_set_up(node):
                shared += self._steps(node.body)
            kept.append(node)
        if len(later) == cut_before:
            return kept
        shared += kept
        cases = [node for node in kept if self._is_case(node)]
        if any(isinstance(node, DEFINITIONS) for node in cases):  # those run once the whole body has
            return kept
        after = [
            node for node in body[body.index(cases[-1]) + 1 :] if not isinstance(node, DEFINITIONS + IMPORTS)
        ]
        later[cut_before:] = [node for node in later[cut_before:] if node not in after] + after
        return [node for node in kept if node not in after]

    def _drop_unused_data(self) -> set[str]:
        """Drop what nothing uses, if dropping it can change nothing. Return what the cases need."""
        steps = [*self._steps(self._tree.body)]
        frames = [*self._frames(self._tree.body)]
        heads = [part for node in frames for part in _head(node)]
        cases = [node for node in steps if node in self._cases]
        is_container = {key: True for node in steps for key in assigned(node)}
        for node in steps:
            if not isinstance(getattr(node, "value", None), _CONTAINERS):
                is_container |= dict.fromkeys(assigned(node), False)
        containers = {key for key, holds in is_container.items() if holds}
        copied = [node for node in steps if assigned(node) & self._copied and node not in cases]
        kept = {node for node in steps if node in cases or not (node in copied or _is_data(node, containers))}
        needed = with_sources(read([*kept, *heads]), steps)
        kept |= {*frames, *(node for node in steps if provided(node) & needed - {"print"})}
        for frame in (self._tree, *frames):
            frame.body = [node for node in frame.body if node in kept] or [ast.Pass(lineno=0)]
        return with_sources(read([*cases, *heads]), steps)

    def _solution_variables(self, steps: list[ast.stmt]) -> set[str]:
        """Return the variables that hold the solution's functions, and what calls to those give."""
        checks = (node for node in self._tree.body if isinstance(node, FUNCTIONS) and node.name == "check")
        keys = {
            *self.names,
            *(node.args.args[0].arg for node in checks if holds_tests(node) and node.args.args),
        }
        for node in within(steps):
            if (
                isinstance(node, ast.Assign)
                and isinstance(node.value, ast.Call)
                and root_of(node.value) in keys
            ):
                keys |= {*map(key_of, node.targets)} - {""}
        return keys

    def _is_an_input(self, node: ast.stmt, steps: list[ast.stmt], solution: set[str]) -> bool:
        """Return whether all that a statement sets belongs to the shown cases."""
        keys = provided(node)
        if keys & self._copied:
            return False
        if keys <= solution:
            return bool(keys)
        setters = {*within(step for step in steps if provided(step) & keys and step not in self._cases)}
        return keys - {f".{key}" for key in keys} <= exposure.used_whole(self._tree, setters, solution)


def own_statements(held_out: ast.Module, shown: ast.Module) -> list[ast.stmt] | None:
    """Return what only the held-out tests have, or None if what both have cannot be a table."""
    common = {*map(ast.dump, shown.body)}
    both = [node for node in held_out.body if ast.dump(node) in common]
    support = [node for node in both if not holds_tests(node) and not isinstance(node, ast.Assert)]
    is_a_risk = exposure.may_be_a_table([*support], ())
    return [node for node in held_out.body if node not in both] if is_a_risk else None


def _head(node: Any) -> list[ast.AST]:
    return [part for part in ast.iter_child_nodes(node) if part not in node.body]


def _is_data(node: ast.stmt, containers: set[str]) -> bool:
    """Return whether a statement only defines or prints something, or adds to one of `containers`."""
    if isinstance(node, DEFINITIONS):
        is_a_record = any(getattr(line, "name", "") == "__init__" for line in node.body)  # the solution's too
        return not is_a_record and all("fixture" in ast.unparse(mark) for mark in node.decorator_list)
    for inner in ast.walk(node):
        is_changed = isinstance(inner, ast.Subscript | ast.Attribute) and not isinstance(inner.ctx, ast.Load)
        adds = called_name(inner) in _ADD_DATA
        if (adds or (is_changed and not key_of(inner))) and root_of(inner) not in containers:
            return False
        if isinstance(inner, ast.Call) and not adds and not _makes_data(inner, containers):
            return False
    return isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr | ast.For)


def _makes_data(call: ast.Call, containers: set[str]) -> bool:
    """Return whether a call only builds a value. `list(x)` may use up an iterator."""
    takes_others = any(key_of(argument) not in {"", *containers} for argument in call.args)
    if called_name(call) == "print":
        return not call.keywords
    return called_name(call) in _MAKE_DATA and not takes_others
