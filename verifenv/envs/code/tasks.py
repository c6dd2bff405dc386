"""Tasks for `CodeTests-v0`: the prompt shows a few tests, and the rest are held out."""

import ast
import re
import textwrap
import tomllib
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from verifenv.core import InputError, Task
from verifenv.envs.code.prompt import show_code, show_tests
from verifenv.tasks.chat import prompt_text, shown_messages
from verifenv.verifiers.code.suite import (
    HELD_OUT,
    Suite,
    held_out_suite,
    known_solution,
    other_columns,
    read_suite,
)

SOLUTION = "canonical_solution"
_SHOWN = 3  # tests
_ENOUGH_HELD_OUT = 5
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@cache
def written_rows() -> list[dict[str, Any]]:
    """Return the built-in tasks, as rows of a table."""
    problems = tomllib.loads(Path(__file__).with_name("problems.toml").read_text("utf-8"))
    rows = []
    for signature, problem in problems.items():
        name = signature.partition("(")[0]
        cases = [case.split(" -> ") for case in problem["cases"].split("\n")]
        tests = [f"assert {name}({arguments}) == {result}" for arguments, result in cases]
        starter = f'def {signature}:\n    """{problem["doc"]}"""\n'
        rows.append(
            {
                "id": name.replace("_", "-"),
                "prompt": starter,
                "entry_point": name,
                "tests": tests[:_SHOWN],
                HELD_OUT: tests[_SHOWN:],
                SOLUTION: starter + textwrap.indent(problem["solution"], "    "),
            }
        )
    return rows


def with_held_out_tests(tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks with some tests in the prompt, and others held out for the hidden verifier.

    A task with no `hidden_tests` shows its first tests, and is checked in private on all of them.
    """
    prepared = []
    few = []
    for task in tasks:
        try:
            shown = read_suite(task)
            held_out = held_out_suite(task)
            if shown is None:
                raise InputError("It has none. Put them in a column named tests, test or test_list.")
            if held_out is None:
                shown, held_out, count = _divide(shown)
                if count < _ENOUGH_HELD_OUT:
                    few.append(task.id)
        except InputError as error:
            raise InputError(f"Cannot use the tests of task {task.id!r}. {error}") from None
        prepared.append(_task(task, shown, held_out))
    if few:
        warnings.warn(
            f"{len(few)} of {len(tasks)} tasks, such as {few[0]!r}, have fewer than {_ENOUGH_HELD_OUT} tests "
            f"to hold out, so the hidden verifier is weak on them; with none it abstains. "
            f"Add a column named {HELD_OUT}.",
            stacklevel=2,
        )
    return prepared


def _task(task: Task, shown: Suite, held_out: Suite | None) -> Task:
    metadata = other_columns(task) | {
        "starter_code": shown.starter,
        HELD_OUT: held_out and _stored(held_out),
        SOLUTION: known_solution(task),
    }
    turns = shown_messages(task)
    if turns:
        last = turns.pop() if turns[-1]["role"] == "user" else {"role": "user", "content": ""}
        turns.append(last | {"content": f"{last['content']}\n\n{show_tests(shown)}".lstrip("\n")})
        prompt = prompt_text(turns, task.id)
    else:
        is_starter = shown.starter == task.prompt.replace("\r\n", "\n")
        has_fence = re.search("(?m)^```", task.prompt) is not None
        question = show_code(task.prompt) if is_starter and not has_fence else task.prompt.rstrip()
        prompt = f"{question}\n\n{show_tests(shown)}"
    return Task(task.id, prompt, _stored(shown), metadata, messages=turns)


def _stored(suite: Suite) -> Any:
    return suite.tests or [{"input": given, "output": expected} for given, expected in suite.cases]


def _divide(suite: Suite) -> tuple[Suite, Suite | None, int]:
    """Return the tests to show, those for the hidden verifier, and how many of the latter are not shown."""
    tree = _parsed(suite.tests)
    body = _body_with_tests(tree)
    ends = [index + 1 for index, node in enumerate(body) if _is_test(node)]
    count = len(suite.cases or ends)
    if count < 2:
        return suite, None, 0
    shown = max(1, min(_SHOWN, count - _ENOUGH_HELD_OUT))
    if not suite.cases:
        del body[ends[shown - 1] :]  # a prefix, since a later test may build on an earlier one
    return suite._replace(tests=ast.unparse(tree), cases=suite.cases[:shown]), suite, count - shown


def _body_with_tests(tree: ast.Module) -> list[ast.stmt]:
    """Return the statements among which the tests stand: the module's, those of `check`, or a class's."""
    body = tree.body
    check = next((node for node in body if isinstance(node, ast.FunctionDef) and node.name == "check"), None)
    if check is not None and not any(map(_is_test, body)):
        body = check.body
    tests = list(filter(_is_test, body))
    if len(tests) == 1 and isinstance(tests[0], ast.ClassDef):
        body = tests[0].body
        body.sort(key=_is_test)  # helpers first, so that none is cut off
    return body


def _is_test(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ClassDef):
        return any(map(_is_test, statement.body))
    if isinstance(statement, _DEFINITIONS):
        return statement.name.lower().startswith("test")
    asserts = [node for node in ast.walk(statement) if isinstance(node, ast.Assert)]
    return any(not isinstance(node.test, ast.Constant) for node in asserts)


def _parsed(tests: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes in the tests' strings
            return ast.parse(tests)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"They are not Python: {error}.") from None
