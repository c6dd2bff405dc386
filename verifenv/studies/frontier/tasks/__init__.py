"""The study's task kinds: questions on which the built-in verifiers abstain, and a specification decides.

`physics`, `algebra` and `lean` have ten kinds each, and `suite` draws the public and the sealed tasks. Seals
depend on the order of the kinds, and on the order of the random draws within each.
"""
