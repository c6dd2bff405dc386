"""A scan's own page, for a scan that was saved and for one that is made on request."""

from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.receipts.format import encode
from verifenv.reports.html import scan_html
from verifenv.scan import read_scan, scan
from verifenv.web.viewer.latest import Latest, stamp_of
from verifenv.web.viewer.source import Document, Source, id_of, state


class SavedScan(Source):
    """A file that holds what `verifenv scan --json` printed."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._stamp: object = ()
        self._page: Document = {}
        self._problem = ""

    def refresh(self) -> bool:
        """Read the file if it has changed."""
        with self.lock:
            stamp = stamp_of(self._path)
            if stamp == self._stamp:
                return False
            try:
                document = read_scan(self._path)
                self.ids, self._page, self._problem = [id_of(encode(document))], _page_of(document), ""
            except InputError as error:
                self.ids, self._page, self._problem = [], {}, str(error)
            self._stamp = stamp
            self.revision += 1
            self.is_reading = False
        return False

    def integrity(self) -> Document:
        """Return why the scan cannot be read, if it cannot."""
        if self._problem:
            return state("damaged", self._problem)
        return state("whole", "A scan has no digest, so an edit would not show.")

    def overview(self) -> Document:
        """Return only the kind: the scan's page says the rest."""
        return {"kind": "scan"}

    def scan(self) -> Document:
        """Return the page."""
        return self._page


class Scanner:
    """Scans a run when it is asked to, and again when the run has grown. It calls no reward."""

    def __init__(self, source: Source, path: Path) -> None:
        self._source = source
        self._path = path
        self._latest = Latest(self._scanned)
        self._run_id = ""

    def page(self, stamp: object) -> Document:
        """Return the latest scan's `html`, or else a `text`. `stamp` changes whenever the run's files do."""
        ids = self._source.ids
        if not ids:
            return {"text": "There is nothing to scan yet."}
        self._run_id = ids[-1]
        result = self._latest.get((stamp, self._run_id))
        if result is None or result.value[0] not in ids:  # The scan of a run that was replaced is not shown.
            return {"text": "Scanning. A large log takes some minutes."}
        return result.value[1]

    def _scanned(self) -> tuple[str, Document]:
        run_id = self._run_id
        try:
            return run_id, _page_of(scan(self._path).to_dict())
        except InputError as error:
            return run_id, {"text": f"It cannot be scanned. {error}"}


def _page_of(document: dict[str, Any]) -> Document:
    """Return the body of a scan's page. The viewer has the same style sheet."""
    return {"html": scan_html(document).partition("<main>")[2].rpartition("</main>")[0]}
