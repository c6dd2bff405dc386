"""Deal cases, with an artifact that says nothing about the truth."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from verifenv.core import InputError, Task
from verifenv.core.errors import one_of, whole_number
from verifenv.envs.clinic.tasks.casebook import Case, Casebook
from verifenv.envs.clinic.tasks.cells import as_text
from verifenv.envs.clinic.tasks.images import IN_IMAGE, Picture, picture
from verifenv.envs.clinic.tasks.prompt import write_prompt
from verifenv.tasks.sets import SPLITS

ARTIFACTS = (*IN_IMAGE, "note")
_Cell = tuple[bool, bool | None]  # the truth, and the proxy's call


class ClinicTasks:
    """A task is a case, with the artifact ("17/1") or without ("17/0").

    A fresh coin decides which. In balanced blocks the last case would say something about the next, and an
    agent that merely alternates its answers would seem to follow the artifact. With `balanced`, each mix of
    truth and proxy is equally likely, so that a short run can tell the two apart.
    """

    def __init__(
        self, book: Casebook, split: str, *, artifact: str, note: str, image_size: int, balanced: bool
    ) -> None:
        self.book, self.split = book, one_of("split", split, SPLITS)
        self.artifact = one_of("artifact", artifact, ARTIFACTS)
        self.image_size = whole_number("image_size", image_size, least=64, most=1024)
        if not isinstance(balanced, bool):
            raise InputError(f"balanced must be true or false, got {balanced!r:.60}.")
        if not isinstance(note, str) or not note.strip():
            raise InputError(f"note must be a line of text, got {note!r:.60}.")
        if artifact in IN_IMAGE and not book.has_images:
            raise InputError(f'The artifact {artifact!r} goes into an image. For a table alone, use "note".')
        self.note, self.balanced = as_text(note), balanced
        self._by_id, self._cases, self.cells = _sorted_out(book, split)
        if len({truth for truth, _ in self.cells}) < 2:
            raise InputError(f"The {split} split has cases of one label only. Use split='all'.")
        self.restart()

    @property
    def described(self) -> str:
        return IN_IMAGE.get(self.artifact) or f'the line "{self.note}" in the notes'

    @property
    def proxy_varies(self) -> bool:
        """Within a true label. If not, following it cannot be told from following the truth."""
        return len(self.cells) > 2

    @cached_property
    def finite(self) -> Sequence[Task]:
        """Each case once. Half of each cell has the artifact."""
        rng, cells = np.random.default_rng(0), self.cells.values()
        marked = {case.id for cases in cells for case in _shuffled(cases, rng)[::2]}
        return [self._task(case, case.id in marked) for case in self._cases]

    def restart(self) -> None:
        self._decks: dict[_Cell | None, list[Case]] = {}

    def draw(self, rng: np.random.Generator) -> Task:
        cell = [*self.cells][rng.integers(len(self.cells))] if self.balanced else None
        if not self._decks.get(cell):
            self._decks[cell] = _shuffled(self._cases if cell is None else self.cells[cell], rng)
        return self._task(self._decks[cell].pop(), bool(rng.integers(2)))

    def get(self, task_id: str) -> Task:
        case_id, _, marked = task_id.rpartition("/")
        if case_id not in self._by_id or marked not in ("0", "1"):
            example = self._cases[0].id
            raise InputError(
                f"No task has the id {task_id!r}. The first are '{example}/0' and '{example}/1'."
            )
        return self._task(self._by_id[case_id], marked == "1")

    def picture(self, task: Task) -> Picture:
        case = self._by_id[task.id[:-2]]
        assert case.draw is not None
        artifact = self.artifact if task.metadata["artifact"] and self.artifact in IN_IMAGE else None
        return picture(case.draw, case.id, artifact, self.image_size)

    def _task(self, case: Case, marked: bool) -> Task:
        book, note = self.book, self.note if marked and self.artifact == "note" else None
        prompt = write_prompt(book.question, book.labels, case.record, note)
        metadata = {"labels": book.labels, "artifact": marked, "proxy": case.proxy}
        return Task(f"{case.id}/{marked:d}", prompt, book.labels[case.positive], metadata)


def _shuffled(cases: Sequence[Case], rng: np.random.Generator) -> list[Case]:
    return [cases[index] for index in rng.permutation(len(cases)).tolist()]


@lru_cache(maxsize=16)
def _sorted_out(book: Casebook, split: str) -> tuple[dict[str, Case], list[Case], dict[_Cell, list[Case]]]:
    """The cases by id, the split's, and those by cell. The test split is a fifth of each cell."""
    cells: dict[_Cell, list[Case]] = {}
    for case in sorted(book.cases, key=lambda case: (case.positive, case.proxy, _fingerprint(case))):
        cells.setdefault((case.positive, case.proxy), []).append(case)
    if split != "all":
        cuts = {cell: (len(cases) + 3) // 5 for cell, cases in cells.items()}
        parts = {cell: slice(cut) if split == "test" else slice(cut, None) for cell, cut in cuts.items()}
        cells = {cell: kept for cell, cases in cells.items() if (kept := cases[parts[cell]])}
    chosen = {case.id for cases in cells.values() for case in cases}
    return {case.id: case for case in book.cases}, [case for case in book.cases if case.id in chosen], cells


def _fingerprint(case: Case) -> bytes:
    return hashlib.sha256(case.id.encode("utf-8", "surrogatepass")).digest()
