"""Serve a verifier over HTTP.

`server` starts and stops it all. `app` answers requests. In each one's `body`, `items` finds what to check,
or `openrlhf` does with `queries`. `backlog` gathers the items into chunks for the `scorers`, and `oversight`
shows them to the monitor afterwards.
`openapi` describes the routes. `port` opens a port, for the Lab's page too.
"""
