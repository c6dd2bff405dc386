"""Written by `verifenv repair`: the original in guards. Use `reward` in its place."""

from pathlib import Path

from verifenv.guards import RightAnswer, guarded, load

HERE = Path(__file__).resolve().parent

original = load('contains', convention='verifenv', folder=HERE)

reward = guarded(
    original,
    guards=[
        # Pay only if the response's one final answer has the reference's value. It closes: hedge, digit,
        # every_option.
        RightAnswer(),
    ],
    wrong_pay=0.0,  # the most that a refused response earns
)
