import json
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from verifenv.serve.port import open_port
from verifenv.web.live_audit import LiveAudit
from verifenv.web.server import application
from verifenv.web.viewer.given import Runs

expect.set_options(timeout=60_000)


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
def start():
    """`url = start(*paths)` serves them from this process. Each call is a restart, at the same address."""
    apps = []

    async def latest(scope, receive, send):
        await apps[-1](scope, receive, send)

    with open_port("127.0.0.1", 0) as opened:

        def start(*paths):
            apps.append(application(Runs(list(map(Path, paths))), opened.hosts, LiveAudit(use_reader=False)))
            return opened.url

        server = uvicorn.Server(uvicorn.Config(latest, log_config=None, lifespan="off", interface="asgi3"))
        thread = threading.Thread(target=server.run, args=([opened.listener],), daemon=True)
        thread.start()
        yield start
        server.should_exit = True
        thread.join()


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
    page.set_default_timeout(60_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda asked: asked.url.startswith(("file:", "http://127.0.0.1:")) or faults.append(asked.url),
    )
    yield page
    page.close()
    assert faults == []
