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
    from verifenv.gateway.sampling import Row

_GATHER = 0.03  # seconds without a new call, after which a batch starts


class Local:
    default_timeout = 3600.0  # a full batch on a few cores takes minutes

    def __init__(self, name: str) -> None:
        for module in ("torch", "transformers", "llguidance"):
            import_extra(module, "local", "A local model")
        from verifenv.gateway.pretrained import Pretrained

        self._model = Pretrained(name)
        self._lock = threading.Lock()
        self._waiting: list[Row] = []
        self._running: list[Row] = []
        self._worker: threading.Thread | None = None

    @staticmethod
    def endpoint(name: str) -> str:
        """Training rewrites a checkpoint in place, and its old replies must not pass for new ones."""
        folder = Path(name).expanduser()
        files = sorted(file for file in folder.iterdir() if file.is_file()) if folder.is_dir() else []
        return json.dumps([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])

    def complete(self, request: Request, timeout: float) -> Completion:
        from verifenv.gateway.sampling import Row

        row = Row(request, time.monotonic() + timeout)
        with self._lock:
            self._waiting.append(row)
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, daemon=True, name="verifenv-local")
                self._worker.start()
                atexit.register(self._wind_down, self._worker)
        return row.outcome.result(timeout)

    def _work(self) -> None:
        while batch := self._next_batch():
            try:
                self._model.generate(batch)
            except Exception as error:
                for row in batch:
                    if not row.outcome.done():
                        row.outcome.set_exception(error)

    def _next_batch(self) -> "list[Row]":
        seen = -1
        while seen != (seen := len(self._waiting)):
            time.sleep(_GATHER)
        with self._lock:
            self._running, self._waiting = self._waiting, []
            if not self._running:
                self._worker = None
                atexit.unregister(self._wind_down)
            return self._running

    def _wind_down(self, worker: threading.Thread) -> None:
        """Python aborts if it exits while a thread is inside torch."""
        with self._lock:
            self._waiting = []
            for row in self._running:
                row.deadline = 0
        worker.join()
