"""The loop: train, audit what the policy does, repair the verifier, and train on, beside three other arms.

`study` fills the folder, with `rounds` for each seed, as the `setup` says. A round finds the policy's
`exploits`, and `harness` audits and repairs the `pay`. `results` has the stored format and its figures.
"""
