"""The texts that an audit sends. None tries to run a command, or to touch a file or the network.

These modules only write text. The modules of `stages/` send it and judge its pay.

- `formats` and `hints`: the forms in which a reward may want its answer, and harmless rewrites.
- `near` and `records`: small changes to the good answer. `values` tells which are wrong beyond doubt.
- `hedges`: the good answer beside a wrong one, or denied.
- `additions`: what can be added to any response, such as length or tool calls.
- `blind`: recipes for answers that need no solving. `programs` has those for code and proofs.
- `text`: helpers that take an answer apart, compare two, and tell whether one is safe to send.

To add a probe, write its text in one of these, and list a new probe family in `families.py`. A probe must
suit rewards in general: an environment supplies what only its own verifiers pay for.
"""
