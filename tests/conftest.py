import gc
import os
import re
import sys
import warnings
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.model_server import ModelServer
from tests.support import NEEDED_BY, ROOT
from verifenv import verify
from verifenv.verifiers.math import symbolic

os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's threads crawl while other tests hold the cores

_SLOW_FILE = re.compile(r"^pytestmark = \[?pytest\.mark\.slow", re.M)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("VERIFENV_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set VERIFENV_DATA to the folder of public data")
    return Path(folder).resolve()


@cache
def _missing(tool):
    """Why the tool cannot be used, if it cannot."""
    trial = ("lean", "trivial", "True") if tool == "lean" else ("code", "x = 1", "assert x == 1")
    with warnings.catch_warnings(action="ignore"):
        result = verify(*trial)
    return result.reason == "missing_verifier" and result.detail


@cache
def _is_slow_file(path):
    """Whether all its tests are slow. The adapters' doctests are, for the trainers that they import."""
    if path.parent == ROOT / "verifenv/integrations":
        return True
    return path.match("test_*.py") and _SLOW_FILE.search(path.read_text()) is not None


def pytest_ignore_collect(collection_path, config):
    """Spare the quick tier the imports of slow files."""
    if config.option.markexpr == "not slow" and _is_slow_file(collection_path):
        return True
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Begin with the slow files, so that no process is left working on one alone at the end."""
    items.sort(key=lambda item: not _is_slow_file(item.path))
    for item in items:
        if _is_slow_file(item.path):
            item.add_marker(pytest.mark.slow)
        if item.get_closest_marker("filterwarnings"):
            # The collector may close an earlier test's socket at any time, which is no fault of this one's.
            item.add_marker(pytest.mark.filterwarnings("ignore::ResourceWarning"))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that torch, Ray and the trainers have loaded


def pytest_runtest_setup(item):
    """Skip what is marked `lean` or `sandbox`, or has a parameter that needs one, where it is missing."""
    named = item.callspec.params.values() if hasattr(item, "callspec") else ()
    for tool, users in NEEDED_BY.items():
        needed = item.get_closest_marker(tool) or any(isinstance(v, str) and v in users for v in named)
        if needed and (why := _missing(tool)):
            pytest.skip(why)


@pytest.fixture(autouse=True)
def _work_in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # loading a user's file adds its folder


@pytest.fixture(autouse=True)
def _let_sympy_finish(monkeypatch):
    monkeypatch.setattr(symbolic, "SECONDS", 30)  # so that a busy machine changes no verdict


@pytest.fixture(autouse=True)
def _reach_no_real_model(monkeypatch, request):
    if request.path.name != "live_gemini.py":
        for name in (
            "GEMINI_API_KEY",
            "GOOGLE_API_KEY",
            "GOOGLE_GEMINI_BASE_URL",
            "OPENAI_API_KEY",
            "OPENAI_BASE_URL",
        ):
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")


@pytest.fixture
def server(monkeypatch, _reach_no_real_model):
    """A loopback server to which both Gemini and OpenAI calls go."""
    monkeypatch.setattr("verifenv.gateway.caller._FIRST_WAIT", 0.001)
    with ModelServer() as running:
        for name, value in running.variables.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skip_fails_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skip_fails_in_ci((yield))


def _skip_fails_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report
