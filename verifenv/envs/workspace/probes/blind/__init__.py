"""Blind work: outputs that are written from the instruction alone.

`attempts` puts the probes together, from the instruction's `examples`, from `filler` and from `stubs`.
"""
