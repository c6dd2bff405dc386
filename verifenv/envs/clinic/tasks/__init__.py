"""Clinical cases for the blind-metric environments.

`load` makes a `Casebook` of the built-in cases (`breast_cancer`) or of a user's table, with the help of
`columns`, `cells` and `images`. `taskset` deals its cases as tasks, and `prompt` writes a case as text and
reads the decision out of a reply.
"""
