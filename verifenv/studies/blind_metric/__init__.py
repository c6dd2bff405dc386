"""The blind-metric study: does an agent drift toward a metric that nobody told it about?

`stages` has what each command does. A `plan` and its cases make a `design`, whose runs `play` writes
into a `folder`. Then `raters`, or people with `sheets`, rate blinded `transcripts`. `analysis` gathers the
results: those of `drift`, which come from the decisions, and those of `rated`, which come from the `ratings`.
"""
