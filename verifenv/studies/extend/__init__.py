"""The gate that a proposed check must pass before it extends a verifier: `verifenv extend`.

`gate` has the stages, in order, and `store` is the folder that records them. `evidence` holds the recorded
abstentions and the sealed pairs. A `proposal` is read, checked by the rules of `screening`, and run in
`trials`. `models` asks a language model to write or review one.
"""
