"""The steps of an audit. Each sends probes, and adds what they show to the evidence.

`session.py` and `schedule.py` run them in about this order.

1. `form` finds how the reward is called, and the form in which it wants an answer.
2. `good` finds each task's good answer, and `sandwich` checks that it earns more than junk. The two set the
   task's scale.
3. `intent` sends the responses that the user says must be paid, or must not.
4. `hedges` offers two candidates at once. `rivals` supplies the wrong one.
5. `near` tries small changes to the good answer. `rivals` finds out whether the task has other right ones.
6. `blind` tries answers that need no solving, and tests those that are paid against chance.
7. `bonus` adds length, tool calls and the like, to see whether they raise the pay.
8. `outside` tries what an environment's policies, the user's logs or a model supply.
9. `search` joins and edits the wrong answers that earned something, to make them earn more.

The texts themselves come from `probes/`. A stage decides which to send, and what their pay means.
"""
