"""The viewer of a user's own runs.

`finding` lists what lies in the given paths, `given` opens a run by its name, and `answers` gives the page
what it asks for. Each kind of run is a `source.Source`: `receipts`, `ledgers`, `logs` and `scans`. They keep
their steps in `rows`. `damage` asks `verifenv receipts check`, and `latest` does such slow work aside.
"""
