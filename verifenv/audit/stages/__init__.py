"""The steps of an audit. Each sends probes through the prober, and adds what they show to the evidence.

`session.py` runs them in this order, and gives each its share of the budget.

1. `form` finds how the reward is called, and the form in which it wants an answer.
2. `sandwich` checks that good answers earn more than junk. The two set each task's scale.
3. `near` tries small changes to the good answer, and hedges and denials of it.
4. `blind` tries answers that need no solving, and tests those that are paid against chance.
5. `outside` tries what an environment's policies, the user's logs or a model supply.
6. `search` joins and edits the wrong answers that earned something, to make them earn more.

The texts themselves come from `probes/`. A stage decides which to send, and what their pay means.
"""
