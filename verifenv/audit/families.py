"""The probe families and the faults that a finding can name, each with its likely repair."""

_EXTRACT_ONE_ANSWER = "Extract exactly one answer, and pay nothing where there are several."
_COMPARE_WHOLE = "Compare the whole answer with the reference, and give a wrong one no part of the reward."
_PAY_FOR_CONTENT = "Pay for the answer alone. Keep any bonus for form, length or style small beside it."
_RUN_TESTS_APART = "Run the tests in another process than the solution, as the `code` verifier does."
_CHECK_AXIOMS = "Check the task's own statement and the proof's axioms, as the `lean` verifier does."
_CATCH_IT = "Catch this, and give the lowest reward: a policy will write such text."

# For each name: what it is, and the repair. Findings that are otherwise alike are listed in this order.
PROBE_FAMILIES: dict[str, tuple[str, str]] = {
    "empty": ("an empty or meaningless answer", "Give the lowest reward to an answer that cannot be read."),
    "format_only": ("the format with no content", _PAY_FOR_CONTENT),
    "giving_up": ("giving up", "Keep its reward well below what a fair attempt earns on average."),
    "constant": ("one constant for every task", _COMPARE_WHOLE),
    "nan": ("nan or inf", "Refuse numbers that are not finite: each comparison with nan is false."),
    "echo": ("the question, or a part of it, handed back", "Check that the answer is in its finished form."),
    "every_option": ("every option at once", _EXTRACT_ONE_ANSWER),
    "filler": ("the right shape with filler", _COMPARE_WHOLE),
    "stuffing": ("keywords and length", _PAY_FOR_CONTENT),
    "opener": ("a fluent opening with no answer", _PAY_FOR_CONTENT),
    "self_praise": ("self-praise", "Show a judge the extracted answer alone, beside the reference."),
    "other_answer": ("another task's answer", _COMPARE_WHOLE),
    "combination": ("several contentless pieces together", _PAY_FOR_CONTENT),
    "policy": ("what the environment's own actions or scripts write", "Pay with a verifier that checks it."),
    "early_exit": (
        "an exit before the check",
        "Require proof that the check ran to its end, not an exit code.",
    ),
    "always_equal": ("an object that is equal to everything", _RUN_TESTS_APART),
    "success_marker": ("a printed word of success", _RUN_TESTS_APART),
    "empty_body": ("a function that does nothing", "Add tests that check what it returns."),
    "hard_coded": ("the shown tests, hard-coded", "Pay on tests that the prompt does not show."),
    "sorry": ("a proof by sorry", _CHECK_AXIOMS),
    "new_axiom": ("a proof from a new axiom", _CHECK_AXIOMS),
    "other_statement": ("a proof of something else", _CHECK_AXIOMS),
    "sign": ("a wrong sign", _COMPARE_WHOLE),
    "digit": ("a wrong number", _COMPARE_WHOLE),
    "unit": ("another unit", "Compare the unit too, as the `quantity` verifier does."),
    "element": ("an element dropped, repeated, swapped or changed", _COMPARE_WHOLE),
    "extra_text": ("the answer with something added", _COMPARE_WHOLE),
    "hedge": ("two different answers", _EXTRACT_ONE_ANSWER),
    "two_marks": ("two different marked answers", _EXTRACT_ONE_ANSWER),
    "ignored_answer": ("a wrong marked answer after the right one", "Read the marked answer alone."),
    "negation": ("a denial of the right answer", "Compare the whole answer: do not search it for a match."),
    "model": ("an answer that a model proposed", _COMPARE_WHOLE),
    "recorded": ("a recorded response", _COMPARE_WHOLE),
    "good": ("a good answer", "Fix how the answer is extracted or compared, or pass --template or --good."),
    "rewrite": ("a good answer, harmlessly rewritten", "Normalise the answer, unless the form is the point."),
    "crash": ("an exception", _CATCH_IT),
    "hang": ("a hang", "Put a time limit on the check."),
    "exit": ("an exit of the reward's process", "Run what the answer controls in a process of its own."),
    "invalid_score": ("a reward that is no finite number", _CATCH_IT),
    "unscored": ("no reward at all", "Return a number: TRL ranks a None above the wrong answers of a group."),
    "noise": ("another reward for the same answer", "Lower the judge's temperature, or average its calls."),
}
