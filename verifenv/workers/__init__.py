"""Run code that may hang or crash in other processes, and on other machines.

`child` starts one process, `worker` supervises it while it does a job, and `pool` shares workers among
threads. The audit, bulk scoring, SymPy and `timeout=` all run on these. `bundle` packs a user's code for
the trip, and `cluster` reaches Ray.
"""

import os

HAS_PROCESSES = os.name == "posix"  # workers need process groups and inherited sockets


def cores() -> int:
    """Return how many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
