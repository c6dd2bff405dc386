"""Say what a policy learned that its reward pays for, from a trainer's logs.

`sample` reads the log once into a `run`, and `joining` adds its tasks. `behaviours/` says which rollouts show
what, and `leads` keeps those that `spread` and have an `advantage`. Honest learning does both too. So only an
`experiment`, with its `hosts`, `trials` and `rescoring`, or a second `opinion` and its `blame`, confirms one.
`stalls` finds the signs that learning has stopped. `entry` takes these steps in order. `ranking` chooses what
to show, and `findings` writes it up for the `report`, with `cases` for a repair.
"""

from verifenv.scan.entry import scan
from verifenv.scan.report import Finding, Scan, ScoredResponse, read_scan

__all__ = ["Finding", "Scan", "ScoredResponse", "read_scan", "scan"]
