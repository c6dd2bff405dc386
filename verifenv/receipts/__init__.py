"""Hash-chained records of every step, and what is made of them.

`format` defines the lines, `log` is the append-only file beneath them, `writer` and `reader` record and read
a run, and `summary` counts it. `ledger` records events other than episodes, and `folder` holds several runs.
"""

from verifenv.receipts.reader import read, read_header

__all__ = ["read", "read_header"]
