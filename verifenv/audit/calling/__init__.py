"""Call the audited reward in a worker, where a crash, a hang or an exit is a finding.

`scorer` is the audit's side and `serve` the worker's. `records` pass between them, and `journal` keeps every
outcome, so that a killed audit can go on. `overlap` makes slow calls side by side, and `watching` finds what
a reward lacks where it raises nothing.
"""
