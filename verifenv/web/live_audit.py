"""The audit of a visitor's own answer. The page never waits for its model."""

import threading

from verifenv.core import ModelError
from verifenv.envs.lab.audits import RULES_NOTE, best_audit
from verifenv.envs.lab.verifiers.hidden import entailment
from verifenv.web.bench import HIDDEN, Document

_LOADING = f"{RULES_NOTE} lab-reader takes over once its model has loaded, which may need a download."
_REFUSED = f"{RULES_NOTE} Without --no-reader, lab-reader decides more of it."
_FAILED = f"{RULES_NOTE} lab-reader failed to load, and the terminal says why."


class LiveAudit:
    """Is lab-audit at first, and lab-reader once that has loaded.

    Args:
        use_reader: Whether to look for lab-reader at all.

    Attributes:
        loading: Held while the model loads. Other work that looks at torch must not see it half imported.
    """

    def __init__(self, *, use_reader: bool) -> None:
        self._audit = {"name": HIDDEN, "note": _LOADING if use_reader else _REFUSED}
        self._is_due = use_reader
        self._lock = threading.Lock()
        self.loading = threading.Lock()

    def current(self) -> Document:
        """Return the `name` of the audit that speaks now, and a `note`. The first call begins loading."""
        with self._lock:
            if self._is_due:
                self._is_due = False
                threading.Thread(target=self._load, daemon=True).start()
        return self._audit

    def _load(self) -> None:
        found = {"name": HIDDEN, "note": _FAILED}
        try:
            best = best_audit()
            if best.name != HIDDEN:
                with self.loading:
                    entailment.infer([])  # which loads the model, so that no answer waits for that
            found = best._asdict()
        except ModelError as error:
            found["note"] = f"{RULES_NOTE} {error}"
        finally:
            self._audit = found
