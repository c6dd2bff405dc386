"""The frontier study: can a model extend the verifiers safely? It is `verifenv study frontier`.

`study` runs it into a folder. A model or a script (`actors`) proposes an extension for each task kind in
`tasks`, `lifecycle` takes the proposals through the gate, `arms` records each arm's verdicts on the sealed
tasks, and `summary` turns the ledger into results. Stored files call a task kind a "family".
"""
