"""Run one Python file of hidden tests: with pytest if it is there, and else with the standard library."""

import importlib.util
import os
import runpy
import sys
import unittest


def main(path: str) -> int:
    """Return the exit status: 0 if the tests pass, 1 if they fail, and 3 if they cannot be run here."""
    sys.path[:1] = [os.path.dirname(path), os.getcwd()]
    with open(path, "rb") as file:
        source = file.read()
    if b"def test" not in source:
        runpy.run_path(path, run_name="__main__")
        return 0
    if importlib.util.find_spec("pytest") is not None:
        return int(importlib.import_module("pytest").main(["-q", "-p", "no:cacheprovider", path]) != 0)
    if b"import pytest" in source:
        return 3
    suite = unittest.TestSuite()
    for name, value in runpy.run_path(path).items():
        if isinstance(value, type) and issubclass(value, unittest.TestCase):
            suite.addTest(unittest.defaultTestLoader.loadTestsFromTestCase(value))
        elif name.startswith("test") and hasattr(value, "__code__"):
            if value.__code__.co_argcount:
                return 3
            suite.addTest(unittest.FunctionTestCase(value))
    if not suite.countTestCases():
        return 3
    return int(not unittest.TextTestRunner().run(suite).wasSuccessful())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
