"""The Lab's verifiers: four lenses that pay an agent, and two hidden verifiers that score it in private.

- `weak` has the three lenses that are easy to game. `memory` serves the one that pays for recital.
- `robust/` is the strict lens. It works out the right answer from the prompt alone, with `reading`.
- `notation`, `terms` and `thesaurus` turn text into words for the lenses.
- `hidden/` goes by the task's private key. It uses none of the above, so a lens's mistakes show as a gap.
"""
