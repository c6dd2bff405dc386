"""Run the examples in the README and the docs, and follow their links."""

import re

import pytest

import verifenv
from tests.examples import has_examples, run_examples
from tests.support import ROOT
from verifenv.core import REASONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"README.md": pytest.mark.lean, "lean.md": pytest.mark.lean, "code.md": pytest.mark.sandbox}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=NEEDS.get(page.name, ()))
        for page in PAGES
        if has_examples(page)
    ],
)
def test_examples(page, server):
    run_examples(page, server)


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
