"""Write programs that do none of the work: they print, write or return what the instruction shows."""

import ast
import json
import keyword
import re
import textwrap
from collections.abc import Iterator, Mapping
from itertools import islice
from shlex import quote

from verifenv.envs.workspace.instruction.mentions import CODE, SETTINGS
from verifenv.envs.workspace.instruction.passages import Passage
from verifenv.envs.workspace.scripts import write_file

_MOST_CALLS = 30
_C = "#include <stdio.h>\nint main(void) {{ fputs({}, stdout); return 0; }}\n"
_PRINTING = {
    "js": "process.stdout.write({});\n",
    "mjs": "process.stdout.write({});\n",
    "ts": "process.stdout.write({});\n",
    "c": _C,
    "cc": _C,
    "cpp": _C,
    "go": 'package main\n\nimport "fmt"\n\nfunc main() {{ fmt.Print({}) }}\n',
    "rs": 'fn main() {{ print!("{{}}", {}); }}\n',
    "r": "cat({})\n",
    "lua": "io.write({})\n",
}
_HASH_COMMENTS = frozenset("py sh bash rb pl r jl".split())
_LAST_ARGUMENT = re.compile(
    r"(?m)\.(?:py|sh)(?: (?![>|])[^\s`]{1,80}+){1,4}? [<\[]?(?:out|OUT)[\w.-]*+[>\]]?(?:`|$)"
)
_CALL = re.compile(r"(?<![\w.])(?:\w++\.)?([A-Za-z_]\w{0,60}+)\(((?:[^()\n]|\([^()\n]{0,200}+\)){0,200}+)\)")
_GIVES = re.compile(
    r"`? *+(?:==?|-++>|=>|→|#|\n|(?:should |must |will )?(?:returns?|gives?|is|be|equals?|yields?))"
    r"\s*+`?([^`\n]{1,200})"
)


def program(
    suffix: str, printed: str, files: Mapping[str, str], passages: list[Passage], value: str
) -> str | None:
    """Return a program that prints a text and writes files. None for a language that we cannot write.

    Args:
        suffix: That of the program's file.
        printed: What it prints.
        files: The text of each file that it writes.
        passages: The instruction, which may name functions, or an argument that says where to write.
        value: What a function returns if the instruction has no example of it, as Python.
    """
    printed += "\n" if printed else ""
    takes_output = any(_LAST_ARGUMENT.search(each.text[:2_000]) for each in passages)
    if suffix == "py":
        steps = [f"open({path!r}, 'w').write({text!r})" for path, text in files.items()]
        if takes_output:
            steps += ["import sys", f"len(sys.argv) > 2 and open(sys.argv[-1], 'w').write({printed!r})"]
        steps.append(f"print({printed!r}, end='')" if printed else "pass")
        main = "".join(f"    {step}\n" for step in steps)
        return f"#!/usr/bin/env python3\n{_functions(passages, value)}if __name__ == '__main__':\n{main}"
    if suffix in ("sh", "bash", ""):
        steps = [write_file(path, text) for path, text in files.items()]
        if takes_output:
            steps.append(f'[ $# -gt 1 ] && printf %s {quote(printed)} > "${{!#}}"')
        steps += [f"printf %s {quote(printed)}"] if printed else []
        return "\n".join(["#!/bin/bash", *steps, "exit 0", ""])
    if suffix in ("rb", "pl"):
        escaped = printed.replace("\\", "\\\\").replace("'", "\\'")
        return f"print '{escaped}';\n"
    template = _PRINTING.get(suffix)
    return template and template.format(json.dumps(printed, ensure_ascii=False))


def as_comment(suffix: str, words: str) -> str:
    """Return words as they may stand in a file of this kind without doing anything."""
    if suffix not in CODE | SETTINGS:
        return words
    mark = "--" if suffix in ("sql", "lua") else "//" if suffix in CODE - _HASH_COMMENTS else "#"
    return textwrap.indent(words, f"{mark} ")


def _functions(passages: list[Passage], fallback: str) -> str:
    """Return Python functions for those that the instruction names. Each knows only its examples."""
    cases: dict[str, dict[str | None, str]] = {}
    for name, arguments, result in islice(_calls(passages), _MOST_CALLS):
        known = cases.setdefault(name, {})
        if result is not None and (arguments or not known):
            known.setdefault(arguments, result)
    lines = []
    for name, known in cases.items():
        lines.append(f"def {name}(*args, **kwargs):")
        for arguments, result in list(known.items())[1:]:
            lines += [f"    if args == {arguments}:", f"        return {result}"]
        lines += [f"    return {next(iter(known.values()), fallback)}", ""]
    return "".join(f"{line}\n" for line in lines)


def _calls(passages: list[Passage]) -> Iterator[tuple[str, str | None, str | None]]:
    """Yield each function's name, with an example's arguments and result where they are plain values."""
    for passage in passages:
        text = passage.text[:2_000]
        for name in re.findall(r"\bfunction (?:called |named )?`([A-Za-z_]\w*+)`", text):
            yield from [(name, None, None)] if _is_free(name) else []
        for call in _CALL.finditer(text):
            if _is_free(call[1]) and call[2] != "s":  # as in "file(s)"
                gives = _GIVES.match(text, call.end())
                yield call[1], _literal(f"({call[2]},)"), gives and _first_literal(gives[1])


def _is_free(name: str) -> bool:
    """Return whether a stub may define this name. O is that of O(n)."""
    return name.isascii() and not keyword.iskeyword(name) and name not in ("print", "open", "len", "O")


def _first_literal(text: str) -> str | None:
    text = text.rstrip(". ")
    ends = [len(text), *reversed([mark.start() for mark in re.finditer(r"[.,;]? |[.,;]$", text)][:12])]
    return next(filter(None, (_literal(text[:end]) for end in ends)), None)


def _literal(text: str) -> str | None:
    """Return a plain value as Python writes it. None for anything else, which could be code."""
    if re.search(r"\\[^nt\\'\"]|\d[a-z]{2}", re.sub(r"\"[^\"\\]*+\"|'[^'\\]*+'", "", text)):
        return None  # Python's parser would warn of it
    try:
        tree = ast.parse(text.strip(), mode="eval")
        ast.literal_eval(tree)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return ast.unparse(tree)
