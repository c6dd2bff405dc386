"""What keeps the source easy to read, beyond what ruff and import-linter check."""

import ast
import graphlib
import importlib
import inspect
import re

import grimp
import pytest

from tests.support import ROOT

SOURCES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes())
    for path in (ROOT / "verifenv").rglob("*.py")
}
PACKAGES = "audit gateway guards monitor policies receipts repair scan tasks testing training"
PUBLIC_MODULES = [
    "verifenv",
    *(f"verifenv.{name}" for name in PACKAGES.split()),
    *(f"verifenv.integrations.{name}" for name in dir(importlib.import_module("verifenv.integrations"))),
]


def nodes(kind):
    for name, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, kind):
                yield f"{name}:{node.lineno}", node


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_a_value_gets_its_own_line_and_no_walrus():
    assert [place for place, _ in nodes(ast.NamedExpr)] == []


def test_no_module_imports_what_is_private_to_another():
    private = [
        place
        for place, node in nodes(ast.ImportFrom)
        if (node.module or "").startswith("verifenv")
        and any(map(is_private, [*node.module.split("."), *(alias.name for alias in node.names)]))
    ]
    assert private == []


def test_there_is_no_import_cycle_even_inside_functions():
    graph = grimp.build_graph("verifenv", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 300


def test_every_module_says_what_it_is_for():
    assert [name for name, tree in SOURCES.items() if not ast.get_docstring(tree)] == []


@pytest.mark.slow  # it imports every trainer
@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_a_public_name_explains_each_argument_and_a_function_has_an_example(module):
    module = importlib.import_module(module)
    lacking = []
    for name in module.__all__:
        value = getattr(module, name)
        if not callable(value) or not value.__module__.startswith("verifenv"):
            continue
        # A subclass adds to the arguments that its bases explain.
        doc = value.__doc__ and "\n".join(one.__doc__ or "" for one in getattr(value, "__mro__", [value]))
        doc = doc or ""
        is_function = inspect.isfunction(value)
        has_own_arguments = is_function or (
            "__init__" in vars(value) and not value.__dict__.get("_is_protocol")
        )
        parameters = inspect.signature(value).parameters if has_own_arguments else ()
        wanted = [rf"^ +\**{parameter}:" for parameter in parameters if not is_private(parameter)]
        wanted += [r">>> "] if is_function else [r"\w"]
        lacking += [(name, pattern) for pattern in wanted if not re.search(pattern, doc, re.M)]
    assert lacking == []
