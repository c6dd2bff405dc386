"""A space of Unicode text that survives vector environments."""

import ctypes
import multiprocessing
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from gymnasium import Space
from gymnasium.vector.utils import create_shared_memory, read_from_shared_memory, write_to_shared_memory

_SAMPLE_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789   .,[]éß中π🙂"
_SLOT_BYTES = 5 * 2**20  # the longest prompt at four bytes a character, and feedback
_PREFIX_BYTES = 4  # a slot begins with the length of its text


class UnicodeText(Space[str]):
    """Any string, the empty one too. Gymnasium's `Text` has a fixed alphabet, and garbles the rest."""

    def __init__(self) -> None:
        super().__init__(shape=None, dtype=None)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        picks = self.np_random.integers(len(_SAMPLE_CHARACTERS), size=self.np_random.integers(1, 41))
        return "".join(_SAMPLE_CHARACTERS[pick] for pick in picks)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnicodeText)

    def __repr__(self) -> str:
        return "UnicodeText()"


class _SharedTexts(Sequence[str]):
    """A live view of shared memory. `AsyncVectorEnv` asks for it once, and copies it at each step."""

    def __init__(self, slots: Sequence[Any]) -> None:
        self._slots = slots

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        slot = memoryview(self._slots[index]).cast("B")
        size = int.from_bytes(slot[:_PREFIX_BYTES], "little")
        return str(slot[_PREFIX_BYTES : _PREFIX_BYTES + size], "utf-8", "surrogatepass")

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@create_shared_memory.register(UnicodeText)
def _create(space: UnicodeText, n: int = 1, ctx: ModuleType = multiprocessing) -> Any:
    return tuple(ctx.RawArray(ctypes.c_ubyte, _SLOT_BYTES) for _ in range(n))


@read_from_shared_memory.register(UnicodeText)
def _read(space: UnicodeText, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(shared_memory)


@write_to_shared_memory.register(UnicodeText)
def _write(space: UnicodeText, index: int, value: str, shared_memory: Any) -> None:
    data = value.encode("utf-8", "surrogatepass")
    if _PREFIX_BYTES + len(data) > _SLOT_BYTES:
        raise ValueError(
            f"An observation of {len(data):,} bytes is too long to share. Pass shared_memory=False."
        )
    content = len(data).to_bytes(_PREFIX_BYTES, "little") + data
    slot = memoryview(shared_memory[index]).cast("B")
    slot[: len(content)] = content
