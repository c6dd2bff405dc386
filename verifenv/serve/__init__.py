"""Serve a verifier over HTTP.

`port` opens a port, for the Lab's page too.
"""
