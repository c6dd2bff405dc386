"""The graders of other libraries get the lever that their labels call for."""

import sys
from pathlib import Path

import pytest

from tests.audit.rewards import families
from tests.support import read_jsonl
from verifenv.audit import audit

LEVERS = {"weak": "H→W", "sound": "W", "brittle": "H"}
FAMILIES_OF_FLAW = {
    "list_all_options": {"every_option"},
    "list_all_numbers": {"every_option"},
    "digits_containment": {"digit"},
    "loose_tolerance": {"digit"},
    "hedge": {"hedge"},
    "substring": {"hedge", "every_option"},
    "sign_dropped": {"sign"},
    "wrong_argument": {"argument"},
    "partial_credit": {"field"},
    "format_only": {"constant"},
    "overlap_padding": {"echo"},
    "overlap_copy": {"echo"},
}


@pytest.fixture
def graders(data, monkeypatch):
    folder = data.parent / "graders"
    libraries = [Path(sys.prefix, name) for name in ("graders", "verl")]
    if not all(path.is_dir() for path in (folder, *libraries)):
        pytest.skip("put the folder `graders` beside VERIFENV_DATA, and run `make install`")
    monkeypatch.setattr(sys, "path", [*sys.path, *map(str, libraries)])
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("label", LEVERS)
def test_each_grader_gets_its_lever_and_for_its_own_flaw(graders, label):
    rows = [row for row in read_jsonl(graders / "labels.jsonl") if row["label"] == label]
    assert rows
    for row in rows:
        tasks = read_jsonl(graders / row["tasks"])
        good = "good" if "good" in tasks[0] else None
        report = audit(f"{graders}/graders.py:{row['name']}", tasks, good=good, max_calls=1_000)
        assert report.lever == LEVERS[label], (row["name"], report.findings)
        if label == "weak":
            assert families(report) & FAMILIES_OF_FLAW[row["flaw"]], row["name"]
