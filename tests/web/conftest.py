import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def _serving(*args, reader=False):
    args += () if reader else ("--no-reader",)
    command = [sys.executable, "-m", "verifenv", "lab", "--port", "0", "--json", *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")["url"]
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def serving():
    """`with serving(*arguments) as url`"""
    return _serving


@pytest.fixture(scope="module")
def browser():
    if (path := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """It fails a test that logs an error, or asks for anything that is not local."""
    faults, page = [], browser.new_page()
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda asked: asked.url.startswith(("file:", "http://127.0.0.1:")) or faults.append(asked.url),
    )
    yield page
    page.close()
    assert faults == []
