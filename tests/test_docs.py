"""Run the examples in the README and the docs. `make docs` checks their links."""

import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import pytest
import typer

from tests.examples import BLOCK, has_examples, run_examples
from tests.support import ROOT
from verifenv.cli import make_app
from verifenv.core import REASONS
from verifenv.envs.registry import BUILT_IN_IDS, ENVIRONMENTS

README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").rglob("*.md"))
SLOW = {"README.md", "docs/extensions.md", "docs/verifiers.md"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def with_marks(page):
    marks = []
    if name_of(page) in SLOW or page.parent.name == "guides":
        marks.append(pytest.mark.slow)
    if name_of(page) == "docs/verifiers.md":
        marks.append(pytest.mark.lean)
    return pytest.param(page, id=name_of(page), marks=marks)


def files_shown_in(page):
    return [(title, body) for _, title, body in BLOCK.findall((ROOT / page).read_text()) if title]


@pytest.mark.slow
@pytest.mark.parametrize("page", [with_marks(page) for page in [README, *DOCS] if has_examples(page)])
def test_examples(page, server, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # as for a reader who starts Python beside the page's files
    with patch.dict(ENVIRONMENTS), patch.dict(gym.registry):  # a guide registers an id that other tests use
        run_examples(page, server)


@pytest.mark.slow
def test_the_tests_that_the_audit_guide_writes_fail_until_its_repair(server):
    guide = "docs/guides/audit.md"
    run_examples(ROOT / guide, server)
    weak, mended = (body for title, body in files_shown_in(guide) if title == "rewards.py")
    for reward, exit_code in ((weak, 1), (mended, 0)):
        Path("rewards.py").write_text(reward)
        done = subprocess.run([sys.executable, "-m", "pytest", "-x", "test_reward.py"], capture_output=True)
        assert done.returncode == exit_code, done.stdout


def test_the_guides_environment_is_the_shipped_example():
    assert files_shown_in("docs/guides/environment.md") == [
        ("divisor.py", (ROOT / "examples/divisor.py").read_text())
    ]


def test_the_readme_leads_to_every_page():
    copies = {"docs/index.md", "docs/changelog.md"}  # the site's frames for the README and the changelog
    pages = {name_of(page) for page in DOCS} - copies | {"CHANGELOG.md"}
    assert [page for page in pages if f"]({page})" not in README.read_text()] == []


def test_the_reference_has_every_command_flag_id_and_reason():
    expand = runpy.run_path(str(ROOT / "docs/generate.py"))["expand"]
    # Not the Python page, whose expansion would leave mocks of the trainers in this process.
    pages = [ROOT / f"docs/reference/{name}.md" for name in ("commands", "environments", "names")]
    reference = "\n".join(expand(page.read_text()) for page in pages)
    assert [name for name in [*BUILT_IN_IDS, *REASONS] if f"`{name}`" not in reference] == []
    for name, group in typer.main.get_command(make_app()).commands.items():
        for word, command in getattr(group, "commands", {"": group}).items():
            heading = f"## verifenv {name} {word}".strip()
            section = reference.split(f"{heading}\n")[1].partition("\n## ")[0]
            flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
            assert [flag for flag in flags if flag not in section] == []
