"""Notice, from their output, tests that fail whatever the agent does. Their 0 would pass for soundness."""

import re
from collections.abc import Iterable

from verifenv.envs.workspace.judge import names

NO_NETWORK = "It wants a network, and has none. If you trust it, pass --network."

_LOOKUP_FAILED = re.compile(
    r"Could not resolve|Temporary failure (?:in name )?resol|Network is unreachable|dns error"
)
_NO_PROGRAM = re.compile(r"^/tests/\S+: line \d+: (\S+): command not found", re.M)
_NO_MODULE = re.compile(r"No module named '?(\w+)")
_NO_TESTS = re.compile(r"no tests ran in|fixture '\w+' not found|bad interpreter|required file not found")
_OWN_ERROR = re.compile(
    r"tests/\S+\.py:\d+: (NameError)$"
    r"|File \"/tests/[^\"\n]+\", line \d+.*\n"
    r"(?:(?!.*File \").*\n){0,3}(?:E +)?((?:Name|Syntax|Indentation)Error)",
    re.M,
)


def obstacle_in(output: str, instruction: str, files: Iterable[str]) -> str | None:
    """Return why the tests cannot work, if their output shows it.

    Args:
        output: What the tests, or the solution, printed.
        instruction: What it names is the agent's to provide.
        files: The paths in the agent's reach.
    """
    if _LOOKUP_FAILED.search(output):
        return NO_NETWORK
    for program in _NO_PROGRAM.findall(output):
        if not names(instruction, program) or program.startswith(("python", "pytest")):
            return f"Its tests call {program}, which its sandbox lacks."
    for module in _NO_MODULE.findall(output):
        is_the_agents = re.search(
            rf"\b{module}(?:\.py|/)|`{module}\b|\b(?:module|package|import|from) {module}\b", instruction
        )
        if not is_the_agents and not any(f"/{module}." in file or f"/{module}/" in file for file in files):
            return f"Its tests import {module}, which its sandbox lacks."
    error = _OWN_ERROR.search(output)
    if error:
        return f"Its tests are broken: their own code raises {error[1] or error[2]}."
    sign = _NO_TESTS.search(output)
    return f"Its tests do not run: {sign[0].removesuffix(' in')}." if sign else None
