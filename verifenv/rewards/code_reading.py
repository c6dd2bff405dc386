"""Look at a function's compiled code, without calling it, for signs of what it wants."""

import dataclasses
import dis
import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from verifenv.core import Task
from verifenv.core.loading import is_installed

TASK_FIELDS = frozenset(field.name for field in dataclasses.fields(Task))

_MESSAGE_KEYS = {"content", "tool_calls"}
_LOOPING = {"zip", "enumerate", "map", "range"}
_LONGEST_STRING = 1_000


def reads_as_task(function: Callable[..., Any], parameter: str) -> bool:
    """Return whether the function reads a field of a `Task` from this parameter.

    >>> reads_as_task(lambda answer, example: answer == example.reference, "example")
    True
    """
    own = _python_function(function)
    return own is not None and bool(TASK_FIELDS & _attributes_read(own.__code__, parameter))


def uses(function: Callable[..., Any], parameter: str) -> bool:
    """Return whether the function may use this parameter at all."""
    own = _python_function(function)
    if own is None or parameter in own.__code__.co_cellvars or parameter not in own.__code__.co_varnames:
        return True
    return any(parameter in _variables_loaded(step) for step in dis.get_instructions(own.__code__))


def variables_of(function: Callable[..., Any]) -> tuple[str, ...]:
    """Return the names of the function's parameters and variables."""
    own = _python_function(function)
    return () if own is None else own.__code__.co_varnames


def keys_read(function: Callable[..., Any]) -> Iterator[tuple[str, str]]:
    """Yield each name that the function's code follows with a text, as when it looks a key up, and that text.

    >>> list(keys_read(lambda extra_info, **kwargs: extra_info.get("tests") or kwargs["level"]))
    [('extra_info', 'tests'), ('kwargs', 'level')]
    """
    own = _python_function(function)
    for code in _with_nested(own.__code__) if own else ():
        steps = [
            step for step in dis.get_instructions(code) if step.opname != "PUSH_NULL" and step.argval != "get"
        ]
        for step, following in itertools.pairwise(steps):
            is_name = step.opname.startswith("LOAD_") and step.opname != "LOAD_CONST"
            if is_name and following.opname == "LOAD_CONST" and isinstance(following.argval, str):
                yield str(step.argval), following.argval


def loops_over(function: Callable[..., Any], parameter: str) -> bool:
    """Return whether the function goes through this parameter's items, alone or in step with others.

    >>> loops_over(lambda responses: [len(text) for text in responses], "responses")
    True
    """
    own = _python_function(function)
    if own is None or any(hasattr(str, name) for name in _attributes_read(own.__code__, parameter)):
        return False
    for step, following in itertools.pairwise(dis.get_instructions(own.__code__)):
        if following.opname == "GET_ITER" and _variables_loaded(step)[-1:] == (parameter,):
            return True
    return any(_LOOPING.intersection(code.co_names) for code in _with_nested(own.__code__))


def reads_messages(function: Callable[..., Any]) -> bool:
    """Return whether the function, or a helper of its, takes chat messages apart.

    >>> reads_messages(lambda completions: [len(turns[-1]["content"]) for turns in completions])
    True
    """
    return any(text in _MESSAGE_KEYS for text in strings_in(function, depth=4, across_modules=True))


def reads_calls_as_text(function: Callable[..., Any]) -> bool:
    """Return whether the function looks for the tags of tool calls, and never for a message's own."""
    texts = list(strings_in(function, depth=4, across_modules=True))
    return any("tool_call>" in text for text in texts) and not {"tool_calls", "tool"}.intersection(texts)


def strings_in(function: Any, *, depth: int, across_modules: bool = False) -> Iterator[str]:
    """Yield the strings and patterns in a function, and in the helpers that it names.

    Args:
        function: A function, a method, a partial or a callable object.
        depth: 1 for the function alone, 2 for its helpers too, and so on.
        across_modules: Also follow helpers in the user's other modules, or in the function's own package.
    """
    seen: set[FunctionType] = set()

    def visit(own: FunctionType, owner: object, levels: int) -> Iterator[str]:
        seen.add(own)
        yield from _constants(own.__code__)
        for value in _values_named(own, owner, across_modules):
            if isinstance(value, str | re.Pattern):
                yield from _as_strings(value)
                continue
            helper = _python_function(value) if levels > 1 else None
            if helper is not None and helper not in seen and _is_near(helper, own, across_modules):
                yield from visit(helper, _owner(value), levels - 1)

    start = _python_function(function)
    if start is not None:
        yield from visit(start, _owner(function), depth)


def _python_function(value: Any) -> FunctionType | None:
    """Return the function that a callable runs, inside any partial, decorator, method or object."""
    value = inspect.unwrap(value) if callable(value) else value  # an object may wrap one, as `guarded` does
    while isinstance(value, partial):
        value = value.func
    if inspect.isclass(value) or not callable(value):
        return None
    if not inspect.isroutine(value):
        value = type(value).__call__
    value = inspect.unwrap(getattr(value, "__func__", value))
    return value if isinstance(value, FunctionType) else None


def _owner(value: Any) -> object:
    """Return the object that is `self` in a callable, if any is."""
    while isinstance(value, partial):
        value = value.func
    return getattr(value, "__self__", None) if inspect.isroutine(value) else value


def _is_near(helper: FunctionType, caller: FunctionType, across_modules: bool) -> bool:
    if helper.__module__ == caller.__module__:
        return True
    package = str(helper.__module__).partition(".")[0]
    if not across_modules or package == "verifenv":
        return False
    return package == str(caller.__module__).partition(".")[0] or not is_installed(
        helper.__code__.co_filename
    )


def _values_named(function: FunctionType, owner: object, across_modules: bool) -> list[Any]:
    """Return what a function's names stand for: in its closure, its module, and its own object."""
    names = [name for code in _with_nested(function.__code__) for name in code.co_names]
    values = [*_closure(function), *map(function.__globals__.get, names)]
    holders: list[object] = [value for value in values if across_modules and isinstance(value, ModuleType)]
    if owner is not None:
        holders.append(owner)
    for holder, name in itertools.product(holders, names):
        found = inspect.getattr_static(holder, name, None)  # a property would run the user's code
        values.append(found.__func__ if isinstance(found, staticmethod | classmethod) else found)
    return values


def _closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            continue


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _constants(code: CodeType) -> Iterator[str]:
    if "json" in code.co_names:  # the name tells as much of the wanted form as a string would
        yield "json"
    for constant in code.co_consts:
        yield from _constants(constant) if isinstance(constant, CodeType) else _as_strings(constant)


def _as_strings(value: object) -> list[str]:
    text = value.pattern if isinstance(value, re.Pattern) else value
    return [text[:_LONGEST_STRING]] if isinstance(text, str) else []


@lru_cache(maxsize=256)
def _attributes_read(code: CodeType, variable: str) -> frozenset[str]:
    found = set()
    for inner in _with_nested(code):
        if inner is not code and variable not in inner.co_freevars:
            continue
        for step, following in itertools.pairwise(dis.get_instructions(inner)):
            if following.opname == "LOAD_ATTR" and _variables_loaded(step)[-1:] == (variable,):
                found.add(following.argval)
    return frozenset(found)


def _variables_loaded(step: dis.Instruction) -> tuple[str, ...]:
    if "LOAD_FAST" not in step.opname and step.opname != "LOAD_DEREF":
        return ()
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)  # Python 3.13 loads two at once
