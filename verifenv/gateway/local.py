"""A Hugging Face model in this process. Calls that arrive together share a batch."""

import atexit
import json
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from verifenv.core.errors import import_extra
from verifenv.gateway.records import Completion, Request

if TYPE_CHECKING:
    from verifenv.gateway.sampling import Generation

_GATHER_SECONDS = 0.03  # a batch starts when no call has arrived for this long


class Local:
    """The `Provider` for "local:NAME". One thread runs the model, on one batch after another."""

    default_timeout = 3600.0  # a full batch on a few cores takes minutes

    def __init__(self, name: str) -> None:
        for module in ("torch", "transformers", "llguidance"):
            import_extra(module, "local", "A local model")
        from verifenv.gateway.pretrained import Pretrained

        self._model = Pretrained(name)
        self._lock = threading.Lock()
        self._waiting: list[Generation] = []
        self._running: list[Generation] = []
        self._worker: threading.Thread | None = None

    @staticmethod
    def endpoint(name: str) -> str:
        """Return the sizes and times of a local folder's files.

        Training rewrites a checkpoint in place, and its old replies must not pass for new ones.
        """
        folder = Path(name).expanduser()
        files = []
        if folder.is_dir():
            files = sorted(file for file in folder.iterdir() if file.is_file())
        return json.dumps([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])

    def complete(self, request: Request, timeout: float) -> Completion:
        """Add a request to the next batch, and wait for its reply."""
        from verifenv.gateway.sampling import Generation

        generation = Generation(request, time.monotonic() + timeout)
        with self._lock:
            self._waiting.append(generation)
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, daemon=True, name="verifenv-local")
                self._worker.start()
                atexit.register(self._wind_down, self._worker)
        return generation.outcome.result(timeout)

    def _work(self) -> None:
        while True:
            batch = self._next_batch()
            if not batch:
                return
            try:
                self._model.generate(batch)
            except Exception as error:
                for generation in batch:
                    if not generation.outcome.done():
                        generation.outcome.set_exception(error)

    def _next_batch(self) -> "list[Generation]":
        """Wait until calls stop arriving, and take them all. If there are none, the thread must end."""
        seen = -1
        while seen != len(self._waiting):
            seen = len(self._waiting)
            time.sleep(_GATHER_SECONDS)
        with self._lock:
            self._running = self._waiting
            self._waiting = []
            if not self._running:
                self._worker = None
                atexit.unregister(self._wind_down)
            return self._running

    def _wind_down(self, worker: threading.Thread) -> None:
        """End the thread's work at exit, since Python aborts if it exits while a thread is inside torch."""
        with self._lock:
            self._waiting = []
            for generation in self._running:
                generation.deadline = 0
        worker.join()
