"""A real `verifenv serve` on loopback, in a process group of its own."""

import http.client
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tests.support import ROOT

PATIENCE = 120  # seconds


class Reply(NamedTuple):
    status: int
    headers: Any
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def wait_until(condition):
    due = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < due
        time.sleep(0.02)


def reply_on(connection):
    try:
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


class Server:
    def __init__(self, *arguments, cwd=None, **variables):
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # for what a kill leaves
        paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        self.process = subprocess.Popen(
            [sys.executable, "-m", "verifenv", "serve", *map(str, arguments), "--port", "0", "--json"],
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": paths, "TMPDIR": self._scratch.name, **variables},
            start_new_session=True,
        )
        printed = ""
        for line in self.process.stdout:
            printed += line
            if line == "}\n":
                break
        assert printed, self.log
        self.document = json.loads(printed)
        self.port = urlsplit(self.document["url"]).port

    @property
    def log(self):
        return os.pread(self._log.fileno(), 2**24, 0).decode()

    def send(self, path, body=None, headers=None):
        """Send a request, and return the connection on which its reply will come."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        if isinstance(body, dict | list):
            body = json.dumps(body)
        headers = {"Content-Type": "application/json", **(headers or {})}
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection

    def ask(self, path, body=None, headers=None):
        return reply_on(self.send(path, body, headers))

    def verify(self, *items):
        reply = self.ask("/verify", {"items": items})
        assert reply.status == 200, reply.text
        return reply.json["results"]

    def signal(self, number=signal.SIGTERM):
        os.killpg(self.process.pid, number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()  # Its workers end with it.
        self.process.communicate()
        self._log.close()
        self._scratch.cleanup()
