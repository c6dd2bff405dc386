"""Multiple choice.

`reading` says what one statement chooses, `reference` which options are right, and `verifier` compares them.
"""
