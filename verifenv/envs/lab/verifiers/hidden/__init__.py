"""The Lab's hidden verifiers, which go by the task's private key and share no code or words with a lens.

`lab-audit` accepts an answer only if it can account for all of it. An answer goes through these modules.

1. `layout` splits it into sentences.
2. `quotations` recognises those that the key knows word for word.
3. `symbols` puts the key's names, matters and claims into the others, and `statements` reads them by a closed
   grammar. One unknown word leaves a sentence unread.
4. `account` holds each statement against the `key`, and `fit` checks its dates, tense and the like.
5. If a sentence is left unread, `failures` and `denials` look for what is wrong in any reading of it.
6. `verdict` accepts, rejects or abstains.

`lab-reader`, in `reader`, hands what is left to the model of `entailment`, as `passages`. It passes over
`remarks`.
"""
