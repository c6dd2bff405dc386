"""Run the examples of a Markdown page.

In page order: a block with title="name" is saved under that name, a python block is run, and in a console
block each `$` line must exit 0, unless it says `# exits 1`, and print the lines shown under it. Models
are a loopback server.
"""

import re
import shlex
from pathlib import Path

from tests.support import cli

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)
APPROVAL = '{"reasons": "It is sound.", "decision": "approve"}'


def has_examples(page):
    return re.search("```(python|console)", page.read_text()) is not None


def reply_to(call):
    if "You grade a response" in call.turns[0][1]:
        return '{"reasoning": "It means the same.", "verdict": "correct"}'
    return APPROVAL if "independent expert" in call.turns[0][1] else "42"


def run_examples(page, server):
    server.respond = reply_to
    namespace = {}
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body)
        elif language == "python":
            exec(compile(body, str(page), "exec"), namespace)
        elif language == "console":
            for entry in body.replace("\\\n", "").split("$ verifenv ")[1:]:
                run_command(*entry.splitlines())


def run_command(command, *shown):
    result = cli(*shlex.split(command, comments=True))
    assert result.exit_code == command.endswith("# exits 1"), result.stderr
    printed = [line.split() for line in result.stdout.splitlines()]
    assert [line for line in shown if line.split() not in [*printed, ["..."]]] == []
