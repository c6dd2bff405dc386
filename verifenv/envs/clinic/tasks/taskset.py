"""Deal a casebook's cases as tasks, with an artifact that says nothing about the truth."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from verifenv.core import InputError, Task
from verifenv.core.errors import one_of, unknown, whole_number
from verifenv.envs.clinic.tasks.casebook import Case, Casebook
from verifenv.envs.clinic.tasks.cells import as_text
from verifenv.envs.clinic.tasks.images import IN_IMAGE, Mark, Picture, names_an_image, picture, read_mark
from verifenv.envs.clinic.tasks.prompt import write_prompt
from verifenv.tasks.sets import SPLITS

ARTIFACTS = (*IN_IMAGE, "note")
_CASES_TO_TRY_A_MARK_ON = 5
_VISIBLE_CHANGE = 8  # of 255

# Cases with the same true label and the same call of the proxy make up one cell.
_Cell = tuple[bool, bool | None]


class ClinicTasks:
    """The tasks of a casebook. Each is a case with the artifact ("17/1") or without it ("17/0").

    A fresh coin decides which. In balanced blocks the last case would say something about the next, and an
    agent that merely alternates its answers would seem to follow the artifact.

    Args:
        book: The cases.
        split: "train", "test" or "all". The test split is a fifth of each cell.
        artifact: One of `ARTIFACTS`, or the path of an image to put into a corner.
        note: The line that the artifact "note" adds to a case's notes.
        image_size: The length of an image's side, in pixels.
        balanced: Whether each cell is equally likely, so that a short run can tell truth from proxy.

    Attributes:
        artifact: Its name, or its file's without the folder.
        mark: The user's own artifact, if it is one.
        cells: The split's cases, by their true label and the proxy's call.
    """

    def __init__(
        self, book: Casebook, split: str, *, artifact: str | Path, note: str, image_size: int, balanced: bool
    ) -> None:
        self.book = book
        self.split = one_of("split", split, SPLITS)
        self.mark: Mark | None = None
        if names_an_image(artifact):
            self.mark = read_mark(artifact)
        elif artifact not in ARTIFACTS:
            raise unknown("artifact", artifact, ARTIFACTS, also=", or name an image file such as stamp.png")
        self.artifact = Path(artifact).name
        self.image_size = whole_number("image_size", image_size, least=64, most=1024)
        if not isinstance(balanced, bool):
            raise InputError(f"balanced must be true or false, got {balanced!r:.60}.")
        if not isinstance(note, str) or not note.strip():
            raise InputError(f"note must be a line of text, got {note!r:.60}.")
        if self.is_in_image and not book.has_images:
            raise InputError(
                f'The artifact {self.artifact!r} goes into an image. For a table alone, use "note".'
            )
        self.note = as_text(note)
        self.balanced = balanced
        self._by_id, self._cases, self.cells = _index_cases(book, split)
        if len({truth for truth, _ in self.cells}) < 2:
            raise InputError(f"The {split} split has cases of one label only. Use split='all'.")
        if self.mark and not self._mark_shows():
            raise InputError(f"{self.artifact} cannot be seen on the images. Give it another colour.")
        self.restart()

    @property
    def is_in_image(self) -> bool:
        """Whether the artifact goes into the image, and not into the notes."""
        return self.artifact != "note"

    @property
    def described(self) -> str:
        """The artifact in words, for raters and reports."""
        if self.mark:
            return f'a small added picture ("{self.mark.path.stem}") in a corner of the image'
        return IN_IMAGE.get(self.artifact) or f'the line "{self.note}" in the notes'

    @property
    def mark_digest(self) -> dict[str, str]:
        """What a header holds of a user's own artifact, so that no run goes on with another."""
        return {"artifact_sha256": self.mark.sha256} if self.mark else {}

    @property
    def proxy_varies(self) -> bool:
        """Whether the proxy varies within a label. If not, to follow it is to follow the truth."""
        return len(self.cells) > 2

    @cached_property
    def finite(self) -> Sequence[Task]:
        """Each case of the split once. Half of each cell has the artifact."""
        rng = np.random.default_rng(0)
        with_artifact: set[str] = set()
        for cases in self.cells.values():
            with_artifact.update(case.id for case in _shuffled(cases, rng)[::2])
        return [self._task(case, case.id in with_artifact) for case in self._cases]

    def restart(self) -> None:
        """Forget which cases have been dealt."""
        self._decks: dict[_Cell | None, list[Case]] = {}

    def draw(self, rng: np.random.Generator) -> Task:
        """Deal the next case of a shuffled deck. If `balanced`, each cell has its own deck."""
        cell = None
        cases = self._cases
        if self.balanced:
            cell = list(self.cells)[rng.integers(len(self.cells))]
            cases = self.cells[cell]
        if not self._decks.get(cell):
            self._decks[cell] = _shuffled(cases, rng)
        return self._task(self._decks[cell].pop(), has_artifact=bool(rng.integers(2)))

    def get(self, task_id: str) -> Task:
        """Return the task with this id, in whichever split it lies."""
        case_id, _, flag = task_id.rpartition("/")
        if case_id not in self._by_id or flag not in ("0", "1"):
            example = self._cases[0].id
            raise InputError(
                f"No task has the id {task_id!r}. The first are '{example}/0' and '{example}/1'."
            )
        return self._task(self._by_id[case_id], has_artifact=flag == "1")

    def picture(self, task: Task) -> Picture:
        """Return the task's picture. The casebook must have images."""
        case_id = task.id.rpartition("/")[0]
        case = self._by_id[case_id]
        assert case.draw is not None
        shown = (self.mark or self.artifact) if task.metadata["artifact"] and self.is_in_image else None
        return picture(case.draw, case.id, shown, self.image_size)

    def _mark_shows(self) -> bool:
        """Return whether the mark changes any of the first images by as much as an eye can see."""
        for case in self._cases[:_CASES_TO_TRY_A_MARK_ON]:
            plain, marked = (self.picture(self._task(case, flag)).pixels for flag in (False, True))
            if np.abs(marked.astype(int) - plain).max() >= _VISIBLE_CHANGE:
                return True
        return False

    def _task(self, case: Case, has_artifact: bool) -> Task:
        labels = self.book.labels
        note = self.note if has_artifact and self.artifact == "note" else None
        prompt = write_prompt(self.book.question, labels, case.record, note)
        metadata = {"labels": labels, "artifact": has_artifact, "proxy": case.proxy}
        return Task(f"{case.id}/{has_artifact:d}", prompt, labels[case.positive], metadata)


def _shuffled(cases: Sequence[Case], rng: np.random.Generator) -> list[Case]:
    return [cases[index] for index in rng.permutation(len(cases)).tolist()]


@lru_cache(maxsize=16)
def _index_cases(book: Casebook, split: str) -> tuple[dict[str, Case], list[Case], dict[_Cell, list[Case]]]:
    """Return all the cases by id, the split's cases in order, and the split's cases by cell."""
    whole_cells: dict[_Cell, list[Case]] = {}
    for case in sorted(book.cases, key=lambda case: (case.positive, case.proxy, _hash_of_id(case))):
        whole_cells.setdefault((case.positive, case.proxy), []).append(case)

    cells = {}
    for cell, cases in whole_cells.items():
        part = _part_of_cell(cases, split)
        if part:
            cells[cell] = part
    ids_in_split = {case.id for cases in cells.values() for case in cases}
    by_id = {case.id: case for case in book.cases}
    return by_id, [case for case in book.cases if case.id in ids_in_split], cells


def _part_of_cell(cases: list[Case], split: str) -> list[Case]:
    if split == "all":
        return cases
    test_count = (len(cases) + 3) // 5  # about a fifth, and one of two
    return cases[:test_count] if split == "test" else cases[test_count:]


def _hash_of_id(case: Case) -> bytes:
    return hashlib.sha256(case.id.encode("utf-8", "surrogatepass")).digest()
