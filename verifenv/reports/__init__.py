"""Results as a person reads them. Internal.

A function named `..._page` takes the document that `--json` prints and lays it out for a terminal, with the
parts in `layout`. `html` fills the templates with the same words and tables, and with `charts`.
"""
