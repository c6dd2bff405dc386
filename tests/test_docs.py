"""Run the examples in the README and the docs.

In page order: a block with title="name" is saved under that name, a python block is run, and in a console
block each `$` line must exit 0, unless it says `# exits 1`, and print the lines shown under it. Models
are a loopback server.
"""

import re
import shlex
from pathlib import Path

import pytest

import verifenv
from tests.support import ROOT, cli
from verifenv.core import REASONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"README.md": pytest.mark.lean, "lean.md": pytest.mark.lean, "code.md": pytest.mark.sandbox}
APPROVAL = '{"reasons": "It is sound.", "decision": "approve"}'
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=NEEDS.get(page.name, ()))
        for page in PAGES
        if re.search("```(python|console)", page.read_text())
    ],
)
def test_examples(page, server):
    server.respond = lambda call: APPROVAL if "independent expert" in call.turns[0][1] else "42"
    namespace = {}
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(body)
        elif language == "python":
            exec(compile(body, str(page), "exec"), namespace)
        elif language == "console":
            for entry in body.replace("\\\n", "").split("$ verifenv ")[1:]:
                command, *shown = entry.splitlines()
                result = cli(*shlex.split(command, comments=True))
                assert result.exit_code == command.endswith("# exits 1"), result.stderr
                printed = [line.split() for line in result.stdout.splitlines()]
                assert [line for line in shown if line.split() not in [*printed, ["..."]]] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_every_reason_and_category_is_listed():
    text = (ROOT / "docs/verifiers.md").read_text()
    for reason, (sentence, category) in REASONS.items():
        assert f"| `{reason}` | {f'`{category}` ' if category else ''}| {sentence} |" in text
    assert [category for category in verifenv.Category if f"`{category}`" not in text] == []
