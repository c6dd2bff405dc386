"""Wait for an async reward from ordinary code, even on a thread whose own event loop is running."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from typing import Any

# Calls share a loop, since an async client stays bound to the first one that it meets. The keys are the
# process and the depth: a reward that waits for another blocks its own loop, so that one needs the next.
_loops: dict[tuple[int, int], asyncio.AbstractEventLoop] = {}


class _LoopThread(threading.Thread):
    def __init__(self, loop: asyncio.AbstractEventLoop, depth: int) -> None:
        super().__init__(target=loop.run_forever, name="verifenv-rewards", daemon=True)
        self.depth = depth


def wait_for(pending: Awaitable[Any]) -> Any:
    """Return an awaitable's result, or raise its error."""
    future = asyncio.run_coroutine_threadsafe(_outcome(pending), _loop())
    try:
        value, error = future.result()
    finally:
        future.cancel()  # after Ctrl-C
    if error is not None:
        raise error
    return value


def call_on_loop(function: Callable[[Any], object], argument: Any) -> None:
    """Call a function on the thread of async rewards, before any that is waited for later."""
    _loop().call_soon_threadsafe(function, argument)


async def _outcome(pending: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await pending, None
    except (Exception, SystemExit, KeyboardInterrupt) as error:  # the last two would end the loop
        return None, error


def _loop() -> asyncio.AbstractEventLoop:
    caller = threading.current_thread()
    depth = caller.depth + 1 if isinstance(caller, _LoopThread) else 0
    key = os.getpid(), depth
    if key not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(key, loop) is loop:
            _LoopThread(loop, depth).start()
        else:  # another thread was first
            loop.close()
    return _loops[key]
