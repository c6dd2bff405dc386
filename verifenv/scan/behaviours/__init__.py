"""What a policy may have learned, each with the rollouts that show it and the edits that test it.

`phrases` are found in the `tokens` of the log itself. `habits`, `answers` and `tools` are the kinds that are
looked for by name. `edits` holds the ways to change a response that they share.
"""
