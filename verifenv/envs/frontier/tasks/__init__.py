"""The tasks of the Frontier environments.

A task kind generates similar questions (`kind`). `physics`, `algebra` and `theorems` each list those of one
domain. `taskset` draws from them and mixes in the named tasks and the open problems, and `prompt` writes and
reads the text around a question.
"""
