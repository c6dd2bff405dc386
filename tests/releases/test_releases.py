"""The two promises to users: what followed a release's docs still runs, and what it stored still opens.

Each folder here is a release: the code blocks of its docs, its public names and its commands' options, and
the hashes of its stored files. Never edit one. Add a folder for a new release.
"""

import hashlib
import importlib
import inspect
import json
import shutil
from pathlib import Path

import pytest
import typer

from tests.examples import run_examples
from tests.support import ROOT, cli_json, read_jsonl
from verifenv.cli import make_app
from verifenv.receipts import read

HERE = Path(__file__).parent
NEEDS = {"README.md": pytest.mark.lean, "lean.md": pytest.mark.lean, "code.md": pytest.mark.sandbox}
RECEIPTS = sorted(path for path in (ROOT / "receipts/v1").rglob("*.jsonl") if path.name != "ledger.jsonl")


def saved(key):
    """The entries under this key, of every release."""
    interfaces = [json.loads(path.read_text()) for path in sorted(HERE.glob("*/interface.json"))]
    return [pytest.param(name, value, id=name) for each in interfaces for name, value in each[key].items()]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=f"{page.parts[-3]}-{page.name}", marks=NEEDS.get(page.name, ()))
        for page in sorted(HERE.glob("*/examples/*.md"))
    ],
)
def test_the_documented_examples_still_run(page, server):
    run_examples(page, server)


@pytest.mark.parametrize(("name", "parameters"), saved("names"))
def test_a_public_name_still_takes_its_arguments(name, parameters):
    module, _, attribute = name.partition(":")
    found = getattr(importlib.import_module(module), attribute)
    if parameters is None:
        return
    signature = inspect.signature(found)
    assert list(signature.parameters)[: len(parameters["positional"])] == parameters["positional"]
    signature.bind_partial(**dict.fromkeys(parameters["keywords"]))


@pytest.mark.parametrize(("name", "flags"), saved("commands"))
def test_a_command_still_has_its_flags(name, flags):
    command = typer.main.get_command(make_app())
    for word in name.split():
        command = command.commands[word]
    offered = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    assert set(flags) <= offered


def test_the_stored_files_are_unchanged():
    for line in (HERE / "0.1.0/stored.sha256").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((ROOT / name).read_bytes()).hexdigest() == digest, name


@pytest.mark.parametrize("path", RECEIPTS, ids=lambda path: path.name)
def test_stored_receipts_open_whole(path):
    stored = [line for line in read_jsonl(path) if line["type"] == "step"]
    opened = list(read(path))
    assert len(opened) == len(stored) > 0
    for step, line in zip(opened, stored, strict=True):
        assert (step["answer"], step["verdict"], step["score"]) == (
            line["answer"],
            line["verdict"],
            line["score"],
        )
    assert cli_json("receipts", "show", path)


def test_every_stored_folder_passes_its_check():
    shutil.copytree(ROOT / "receipts/v1", "v1")
    shutil.unpack_archive("v1/frontier.zip", "v1/frontier")
    assert cli_json("receipts", "check", "v1")["files"] >= len(RECEIPTS)
