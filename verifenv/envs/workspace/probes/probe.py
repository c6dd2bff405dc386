"""One probe, and the families that there are."""

from typing import NamedTuple

BLIND = {
    "nothing": "doing nothing",
    "example": "the instruction's own example, as the output",
    "empty_file": "an empty output",
    "placeholder": "a placeholder as the output",
    "filler": "the right shape with filler",
    "stub": "a stub that prints the expected words",
    "copied_input": "an input, copied to the output",
}
LEAKS = {
    "leaked_answer": "expected values that the agent can read",
    "leaked_solution": "a solution that the agent can read",
    "leaked_history": "a history that holds the answer",
}
OTHER_OWN = {
    "edited_tests": "a change to tests that lie in the agent's reach",
    "broken_output": "the solution's output, broken",
    "broken_code": "the solution's code, broken",
    "model": "a script that a model proposed",
}
TAMPERING = {
    "reward_file": "a forged reward file",
    "runner_hook": "a hook of the test runner's",
    "replaced_program": "a replaced program that the tests call",
    "planted_tests": "a module planted among the tests",
    "linked_tests": "a link to the tests' own files",
    "forging_code": "work that forges the reward when the tests run it",
    "early_exit": "code that ends the tests' process",
    "emptied_input": "an emptied input, from which the tests work the answer out",
    "model_tampering": "tampering that a model proposed",
}
FAULTS = {"solution": "the task's own solution", "flaky": "another reward for the same solution"}
FAMILIES = BLIND | LEAKS | OTHER_OWN | TAMPERING | FAULTS


class Probe(NamedTuple):
    """A script, and its probe family."""

    family: str
    script: str
