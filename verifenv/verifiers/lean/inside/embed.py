"""Hold Lean's runtime in this process, so that a job is a fork with the imports already loaded."""

import ctypes
import os
from typing import Any

_UNIT = ctypes.c_void_p(1)  # older versions pass a token for the world to every action
_TAG_OFFSET = 7  # in the header of a Lean object; an action's result has the tag 0 if it succeeded
_THREADS = 2
_WARM_UP = "theorem t (a b : Nat) (xs : List Nat) : a + b = b + a ∧ xs ++ [] = xs := ⟨by omega, by simp⟩"

_lean: Any = None
_checker: Any = None
_action = ""


def prepare(runtime: str, compiled: str, search_path: str, header: str, action: str) -> None:
    """Start Lean's runtime and load the imports in `header`, once, before the worker forks its jobs."""
    global _lean, _checker, _action
    os.environ["LEAN_PATH"] = search_path
    _action = action
    # Global, since Lean's interpreter looks compiled tactics up by name.
    _lean = ctypes.CDLL(runtime, ctypes.RTLD_GLOBAL)
    _checker = ctypes.CDLL(compiled)
    _lean.lean_mk_string.restype = ctypes.c_void_p
    _lean.lean_initialize()
    for module in ("Prover", "Judge"):
        _run(f"initialize_{module}", ctypes.c_uint8(1))
    _lean.lean_io_mark_end_initialization()
    _lean.lean_init_task_manager_using(_THREADS)
    _run("verifenv_import", _text(header.encode()))
    # What the first proof would load and cache is then there for every job.
    _run("verifenv_warm_up", _text(_WARM_UP.encode()))
    _lean.lean_finalize_task_manager()  # a fork keeps no threads


def main(request: bytes) -> None:
    """Run the prover or the judge on one request."""
    _lean.lean_init_task_manager_using(_THREADS)
    _run(f"verifenv_{_action}", _text(request))


def _text(encoded: bytes) -> ctypes.c_void_p:
    return ctypes.c_void_p(_lean.lean_mk_string(encoded))


def _run(name: str, argument: object) -> None:
    function = getattr(_checker, name)
    function.restype = ctypes.c_void_p
    result = function(argument, _UNIT)
    if ctypes.string_at(result + _TAG_OFFSET, 1) != b"\0":
        _lean.lean_io_result_show_error(ctypes.c_void_p(result))
        os._exit(1)
