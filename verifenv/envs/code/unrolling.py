"""Rewrite test code so that each case stands by itself, with its own values and no table behind it."""

import ast
import copy
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from verifenv.envs.code.lookups import AliasedError, LookUps, is_about_tables_alone, touched
from verifenv.envs.code.tables import (
    MOST_ROWS,
    Tables,
    grown,
    is_fixed,
    key_of,
    root_of,
    rows,
    table,
)
from verifenv.envs.code.variables import DEFINITIONS, FUNCTIONS, read
from verifenv.verifiers.code.inside.checks import called_name, checking_functions, holds_check

_LEAVES_EARLY = (ast.Break, ast.Continue, ast.Return, ast.Yield, ast.Global, ast.Nonlocal)
_STARTS_A_RUNNER = ("unittest.main", "pytest.main", "TextTestRunner", "doctest.testmod")


def is_set_up(node: ast.AST) -> bool:
    """Return whether a node is a function that a harness calls around the tests."""
    if not isinstance(node, FUNCTIONS):
        return False
    is_automatic = any("autouse" in ast.unparse(decorator) for decorator in node.decorator_list)
    return is_automatic or node.name.lower().removeprefix("async").startswith(("setup", "teardown"))


def holds_tests(node: ast.AST) -> bool:
    """Return whether a node is a function or a class that a harness runs as tests."""
    if isinstance(node, ast.ClassDef):
        return any(map(holds_tests, node.body))
    if not isinstance(node, FUNCTIONS) or any("fixture" in ast.unparse(one) for one in node.decorator_list):
        return False
    is_harnessed = node.name.lower().startswith("test") or (node.name == "check" and len(node.args.args) < 2)
    gives_values = any(isinstance(line, ast.Return) and line.value for line in node.body)
    return is_harnessed and (holds_check(node) or not gives_values)


class Unrolled(NamedTuple):
    """Rewritten tests."""

    tree: ast.Module
    repeated: list[ast.stmt]  # the original statements that were copied for each row of a table
    tables: set[str]  # the variables whose rows were copied into cases


def unrolled(tree: ast.Module) -> Unrolled:
    """Return the tests with their loops written out, and their look-ups in tables done."""
    try:
        return _Unroller(tree, looks_up=True).result()
    except AliasedError:
        return _Unroller(tree, looks_up=False).result()


def _is_idle(statement: ast.stmt) -> bool:
    """Return whether a statement is a docstring, or does nothing else that matters to the tests."""
    match statement:
        case ast.Expr(ast.Constant()) | ast.Assert(ast.Constant(True)):
            return True
        case ast.Expr(value) | ast.Assign(_, value):
            return any(sign in ast.unparse(value) for sign in _STARTS_A_RUNNER)
    return False


def _assignment(target: ast.expr, value: ast.expr) -> ast.stmt:
    return ast.Assign([target], value, lineno=0)


def _bindings(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Yield what an assignment binds, with `a, b = 1, 2` taken apart."""
    targets, values = (getattr(node, "elts", ()) for node in (target, value))
    is_starred = any(isinstance(node, ast.Starred) for node in (*targets, *values))
    is_swap = not {*map(root_of, targets)}.isdisjoint(key_of(node) or None for node in ast.walk(value))
    if targets and len(targets) == len(values) and not is_starred and not is_swap:
        for pair in zip(targets, values, strict=True):
            yield from _bindings(*pair)
    else:
        yield target, value


def _as_loop(statement: ast.stmt) -> ast.stmt:
    """Return an assertion about a comprehension as the loop that it amounts to."""
    match statement:
        case ast.Assert(
            ast.Call(ast.Name("all"), [ast.GeneratorExp(test, [each]) | ast.ListComp(test, [each])])
        ):
            target, source = each.target, each.iter
        case ast.Assert(ast.Compare(ast.ListComp(result, [each]), [ast.Eq()], [results])):
            test = ast.Compare(result, [ast.Eq()], [ast.Name("wanted_", ast.Load())])
            target = ast.Tuple([each.target, ast.Name("wanted_", ast.Store())], ast.Store())
            source = ast.Call(ast.Name("zip", ast.Load()), [each.iter, results], [])
        case _:
            return statement
    return (
        statement
        if each.ifs
        else ast.For(target, source, [ast.Assert(test, lineno=statement.lineno)], [], lineno=0)
    )


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self._values.get(node.id, node))


class _Unroller:
    def __init__(self, tree: ast.Module, *, looks_up: bool) -> None:
        self._tree = copy.deepcopy(tree)
        self._looks_up = looks_up
        self._helpers = checking_functions(tree)
        self._functions = {node.name: node for node in self._tree.body if isinstance(node, ast.FunctionDef)}
        self._mentions = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
        self._inlined: set[str] = set()
        self._repeated: list[ast.stmt] = []
        self._consumed: set[str] = set()
        self._spent: set[ast.AST] = set()

    def result(self) -> Unrolled:
        body = self._block(self._tree.body, {})
        kept = [node for node in body if getattr(node, "name", "") not in self._inlined]
        return Unrolled(ast.Module(kept, []), self._repeated, self._consumed)

    def _block(self, body: list[ast.stmt], tables: Tables) -> list[ast.stmt]:
        """Rewrite a block. `tables` is kept up to date. Its functions come last, as they run later."""
        done = []
        for statement in body:
            done += self._statement(statement, tables)
        definitions = [node for node in done if isinstance(node, DEFINITIONS)]
        for node in filter(is_set_up, definitions):
            own = dict(tables)
            node.body = self._block(node.body, own) or [ast.Pass(lineno=0)]
            tables.update((key, value) for key, value in own.items() if key.startswith("."))
        rewritten = {node: self._definition(node, tables) for node in definitions if not is_set_up(node)}
        return [new for node in done for new in rewritten.get(node, [node])]  # type: ignore[call-overload]

    def _definition(self, node: Any, tables: Tables) -> list[ast.stmt]:
        if not holds_tests(node) or node.name in self._inlined:
            for inner in ast.walk(node):
                if isinstance(inner, DEFINITIONS):
                    inner.body = [line for line in inner.body if not _is_idle(line)] or [ast.Pass(lineno=0)]
            return [node]
        if isinstance(node, ast.ClassDef):
            attributes = (grown(statement, tables) for statement in node.body)
            own = {f".{key}": value for key, value in attributes if value}
            node.body = self._block(node.body, tables | own)
            return [node]
        copies = self._parametrized(node, tables)
        for function in copies:
            self._spent = set()
            own = {key: value for key, value in tables.items() if key not in _parameters(function)}
            own |= {name: tables[f"{name}()"] for name in _parameters(function) if f"{name}()" in tables}
            function.body = self._block(function.body, own) or [ast.Pass(lineno=0)]
            self._drop_unused_fixtures(function, own)
        return copies

    def _drop_unused_fixtures(self, function: Any, tables: Tables) -> None:
        used = {key_of(node) for statement in function.body for node in ast.walk(statement)}
        parameters = function.args.args
        function.args.args = [one for one in parameters if one.arg in used or f"{one.arg}()" not in tables]

    def _statement(self, statement: ast.stmt, tables: Tables) -> list[ast.stmt]:
        if isinstance(statement, DEFINITIONS):
            self._note_returned_table(statement, tables)
            return [statement]
        if _is_idle(statement) or is_about_tables_alone(statement, tables):
            return []
        if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
            return self._statements(statement.body, tables)
        replacement = self._loop(_as_loop(statement), tables) or self._inline(statement, tables)
        if replacement is not None:
            return replacement
        if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
            pairs = [*_bindings(statement.targets[0], table(statement.value, tables) or statement.value)]
            if len(pairs) > 1:
                return self._statements([_assignment(*pair) for pair in pairs], tables)
        if isinstance(statement, ast.With) and [*map(ast.unparse, statement.items)] == ["self.subTest()"]:
            return self._statements(statement.body, tables)
        if isinstance(statement, ast.With | ast.AsyncWith):
            statement.items = [self._plain(item, tables) for item in statement.items]
            statement.body = self._statements(statement.body, tables) or [ast.Pass(lineno=0)]
            return [statement]
        key, value = grown(statement, tables)
        if key and value:
            tables[key] = value
            return [statement]
        return [self._plain(statement, tables)]

    def _statements(self, body: list[ast.stmt], tables: Tables) -> list[ast.stmt]:
        return [new for statement in body for new in self._statement(statement, tables)]

    def _plain(self, node: Any, tables: Tables) -> Any:
        """Forget the tables that a node may change, and look up what it takes from the others."""
        for key in touched(node):
            tables.pop(key, None)
        before = read([node])
        node = LookUps(tables, self._spent).visit(node) if self._looks_up else node
        self._consumed |= before - read([node])
        return node

    def _note_returned_table(self, function: Any, tables: Tables) -> None:
        """Remember a function or a fixture that only gives a table."""
        if isinstance(function, ast.ClassDef) or set(_parameters(function)) - {"self", "cls"}:
            return
        own = dict(tables)
        yielded = []
        for statement in function.body:
            key, value = grown(statement, own)
            match statement:
                case ast.Return(ast.expr() as returned) if table(returned, own):
                    own[""] = table(returned, own)  # type: ignore[assignment]
                case ast.Expr(ast.Yield(ast.expr() as row)) if not function.decorator_list:
                    yielded.append(row)
                    own[""] = ast.List(yielded, ast.Load())
                case _ if key and value:
                    own[key] = value
                case _ if not _is_idle(statement):
                    return
        if "" in own:
            tables[f"{function.name}()"] = tables[f".{function.name}()"] = own[""]

    def _loop(self, loop: ast.stmt, tables: Tables) -> list[ast.stmt] | None:
        """Return a loop of checks as its first rounds. If it has more, it follows them."""
        if not isinstance(loop, ast.For) or loop.orelse or not holds_check(loop, self._helpers):
            return None
        known = rows(loop.iter, tables)
        if not known or any(isinstance(node, _LEAVES_EARLY) for node in ast.walk(loop)):
            return None
        self._consumed |= read([loop.iter])
        rounds = []
        for row in known[:MOST_ROWS]:
            rounds += self._statements(self._bound(loop.target, row, loop.body), tables)
            if sum(map(holds_check, rounds)) >= MOST_ROWS:
                return [*rounds, loop]
        return rounds + [loop] * (len(known) > MOST_ROWS)

    def _bound(self, target: ast.expr, row: ast.expr, body: list[ast.stmt]) -> list[ast.stmt]:
        """Return a copy of a body for one row. A value goes in place if that cannot change what happens."""
        self._repeated += [statement for statement in body if statement not in self._repeated]
        block = copy.deepcopy(ast.Module(body, []))
        for node in ast.walk(block):
            if isinstance(node, ast.Assert):
                node.msg = None
            elif isinstance(node, ast.Call) and called_name(node).startswith("assert"):
                node.keywords = [word for word in node.keywords if word.arg != "msg"]
            elif isinstance(node, ast.Call) and called_name(node) == "subTest":
                node.args, node.keywords = [], []
        names = [node for node in ast.walk(block) if isinstance(node, ast.Name)]
        uses = Counter(node.id for node in names)
        rebound = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
        rebound |= {node.arg for node in ast.walk(block) if isinstance(node, ast.arg)}
        values = {}
        assignments = []
        for part, value in _bindings(target, row):
            name = getattr(part, "id", "")
            is_literal = not any(isinstance(node, ast.Call) for node in ast.walk(value))
            fits = is_fixed(value) or isinstance(value, ast.Name) or (uses[name] < 2 and is_literal)
            if name and name not in rebound and fits:
                values[name] = value
            else:
                assignments.append(_assignment(part, copy.deepcopy(value)))
        return assignments + _Substitution(values).visit(block).body  # type: ignore[no-any-return]

    def _inline(self, statement: ast.stmt, tables: Tables) -> list[ast.stmt] | None:
        """Return the body of a function of checks, in place of the only call to it."""
        call = statement.value if isinstance(statement, ast.Expr) else None
        function = self._functions.get(key_of(getattr(call, "func", None)))
        if not isinstance(call, ast.Call) or function is None:
            return None
        if any(sign in ast.unparse(function) for sign in _STARTS_A_RUNNER):
            return []
        is_simple = not function.decorator_list and len(_parameters(function)) == len(call.args)
        has_loop = any(isinstance(line, ast.For) for line in function.body) and any(
            table(argument, tables) for argument in call.args
        )
        is_wanted = function.name in self._helpers and (self._mentions[function.name] == 1 or has_loop)
        if not is_simple or not is_wanted or any(isinstance(n, _LEAVES_EARLY) for n in ast.walk(function)):
            return None
        if self._mentions[function.name] == 1:
            self._inlined.add(function.name)
        names: list[ast.expr] = [ast.Name(name, ast.Store()) for name in _parameters(function)]
        repeated = [*self._repeated]
        body = self._bound(ast.Tuple(names, ast.Store()), ast.Tuple(call.args, ast.Load()), function.body)
        self._repeated = repeated
        return self._statements(body if names else body[1:], tables)

    def _parametrized(self, function: Any, tables: Tables) -> list[Any]:
        """Return a copy of a test for each of its first sets of parameters."""
        marks = [one for one in function.decorator_list if called_name(one) == "parametrize"]
        sources = [(*mark.args, None, None)[:2] for mark in marks]
        sources += [(ast.Constant(name), self._fixture_params(name)) for name in _parameters(function)]
        sources = sources[: len(marks)] + [source for source in sources[len(marks) :] if source[1]]
        columns = [_parameter_rows(names, values, tables) for names, values in sources]
        if not sources or not all(columns):
            return [function]
        self._consumed |= read(values for _, values in sources if values)
        copies = []
        for number, chosen in enumerate(itertools.islice(itertools.product(*columns), MOST_ROWS), 1):
            values = {name: value for row in chosen for name, value in row.items()}
            one = copy.deepcopy(function)
            one.name += f"_{number}"
            one.decorator_list = [mark for mark in one.decorator_list if called_name(mark) != "parametrize"]
            one.args.args = [parameter for parameter in one.args.args if parameter.arg not in values]
            target = ast.Tuple([ast.Name(name, ast.Store()) for name in values], ast.Store())
            one.body = self._bound(target, ast.Tuple([*values.values()], ast.Load()), function.body)
            copies.append(one)
        return copies

    def _fixture_params(self, name: str) -> ast.expr | None:
        """Return the `params` of a fixture that only hands them on."""
        fixture = self._functions.get(name)
        if fixture is None or ast.unparse(fixture.body[-1]) != "return request.param":
            return None
        keywords = (word for mark in fixture.decorator_list for word in getattr(mark, "keywords", ()))
        return next((word.value for word in keywords if word.arg == "params"), None)


def _parameters(function: Any) -> list[str]:
    return [parameter.arg for parameter in function.args.args]


def _parameter_rows(names: Any, values: Any, tables: Tables) -> list[dict[str, ast.expr]]:
    """Return the first rows of a `parametrize`, by name, or none if they are not known."""
    is_text = isinstance(names, ast.Constant)
    listed = names.value.replace(",", " ").split() if is_text else [*getattr(names, "elts", ())]
    listed = [getattr(name, "value", name) for name in listed]
    found = []
    for row in (values and rows(values, tables)) or ():
        if isinstance(row, ast.Call) and called_name(row) == "param":
            if any(word.arg == "marks" for word in row.keywords):
                continue
            cells: Any = row.args
        else:
            cells = [row] if is_text and "," not in names.value else rows(row, tables)
        if not cells or len(cells) != len(listed):
            return []
        found.append(dict(zip(listed, cells, strict=True)))
    return found[:MOST_ROWS]
