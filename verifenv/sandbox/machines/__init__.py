"""Machines: isolated systems that keep their state from one shell command to the next.

`machine` talks to any of them. `wrapped` starts one in bubblewrap, and `container` on an `engine`.
"""
