"""Hash-chained records of every step. The format is described in docs/receipts.md."""

from verifenv.receipts.reader import read

__all__ = ["read"]
