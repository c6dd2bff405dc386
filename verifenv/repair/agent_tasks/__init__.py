"""Write hardened copies of agent tasks, and prove them by a new audit.

`entry` works in rounds. `harden` rewrites one task, with the `artifacts` that its verifier needs and a
`guard` around its tests. `outcome` is the result.
"""
