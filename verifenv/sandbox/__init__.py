"""Run untrusted programs and proofs under bubblewrap.

Describe what to run as a `Program`, borrow a `Worker` for it with `workers`, and start a job on that.
A worker is a warm Python in a sandbox of its own. It forks once for each job and never reads a job itself, so
every job starts from the same memory. An agent, whose commands build on each other, gets one of
the `machines` instead.
"""

from verifenv.sandbox.pool import workers
from verifenv.sandbox.program import Limits, Outcome, Program, UnavailableError, find_bubblewrap
from verifenv.sandbox.worker import Worker

__all__ = ["Limits", "Outcome", "Program", "UnavailableError", "Worker", "find_bubblewrap", "workers"]
