"""The Lab's verifiers: four lenses that pay an agent, and the hidden verifier that scores it in private.

- `weak` has the three lenses that are easy to game. `memory` serves the one that pays for recital.
- `robust/` is the sound lens. It works out the right answer from the prompt alone, with `reading`.
- `hidden/` is the hidden verifier. It goes by the task's private key.

Robust and the hidden verifier share how text becomes words (`notation`, `conversion`), what the words mean
(`terms`, `thesaurus`) and two checks on quotations (`tampering`). Each decides in its own way what an answer
commits to, so that they do not make the same mistakes.
"""
