"""Keep a user's hidden verifier from reaching the policy by accident, through state that both share."""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np


class PrivateRandom:
    """Its own state for each global generator, swapped in for the length of a call.

    Stable-Baselines3 shuffles with `numpy.random` and samples with torch. If a hidden verifier drew from
    either, the trained weights would depend on it.
    """

    def __init__(self, seed: int | None = None) -> None:
        self._seed = int(np.random.SeedSequence(seed, spawn_key=(1,)).generate_state(1)[0])
        self._states: dict[str, Any] = {}

    @contextmanager
    def swapped_in(self) -> Iterator[None]:
        """Let the global generators draw from this state, and put theirs back afterwards."""
        # Threads share the generators, so swapping from several would mix their states up.
        generators = _generators() if threading.current_thread() is threading.main_thread() else {}
        outer = {name: generator.get_state() for name, generator in generators.items()}
        for name, generator in generators.items():
            if name in self._states:
                generator.set_state(self._states[name])
            else:
                generator.seed(self._seed)
        try:
            yield
        finally:
            for name, generator in generators.items():
                self._states[name] = generator.get_state()
                generator.set_state(outer[name])


class _Generator(NamedTuple):
    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]
    seed: Callable[[int], object]


_ALWAYS_LOADED = {
    "random": _Generator(random.getstate, random.setstate, random.seed),
    "numpy": _Generator(np.random.get_state, np.random.set_state, np.random.seed),
}


def _generators() -> dict[str, _Generator]:
    """Return the global generators, with torch's if torch is in use."""
    torch = getattr(sys.modules.get("torch"), "default_generator", None)
    if torch is None:
        return _ALWAYS_LOADED
    return {**_ALWAYS_LOADED, "torch": _Generator(torch.get_state, torch.set_state, torch.manual_seed)}
