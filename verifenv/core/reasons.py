"""Every reason that verifenv itself gives, and the categories of abstention."""

from enum import StrEnum


class Category(StrEnum):
    """Why no check could decide.

    Five mean that no check covers the task, and end the episode: `missing_executable_spec`,
    `missing_verifier`, `unsupported_domain`, `ambiguous_target` and `unsupported_specification` (an open
    problem). After `formalization_failed` (the answer could not be read), `resource_limit`, `tool_failure` or
    `insufficient_evidence`, the policy may try again. `declined` is the policy's own choice.

    >>> Category.RESOURCE_LIMIT == "resource_limit"
    True
    """

    MISSING_EXECUTABLE_SPEC = "missing_executable_spec"
    FORMALIZATION_FAILED = "formalization_failed"
    MISSING_VERIFIER = "missing_verifier"
    UNSUPPORTED_DOMAIN = "unsupported_domain"
    AMBIGUOUS_TARGET = "ambiguous_target"
    RESOURCE_LIMIT = "resource_limit"
    TOOL_FAILURE = "tool_failure"
    INSUFFICIENT_EVIDENCE = "insufficient_evidence"
    UNSUPPORTED_SPECIFICATION = "unsupported_specification"
    DECLINED = "declined"


# No check covers the task, so another attempt cannot help and the episode ends.
UNCOVERED = frozenset(
    {
        Category.MISSING_EXECUTABLE_SPEC,
        Category.MISSING_VERIFIER,
        Category.UNSUPPORTED_DOMAIN,
        Category.AMBIGUOUS_TARGET,
        Category.UNSUPPORTED_SPECIFICATION,
    }
)

# Policies read these sentences, so none may depend on the task or the answer.
REASONS: dict[str, tuple[str, Category | None]] = {
    "passed": ("The answer passed the check.", None),
    "exactly_equal": ("Exact arithmetic shows that the answer is right.", None),
    "numerically_equal": ("The answer is right to high precision at every point tried.", None),
    "symbolically_equal": ("SymPy shows that the answer is right.", None),
    "equal_when_rounded": ("The answer is right, with a decimal correctly rounded.", None),
    "same_text": ("The answer repeats the reference, which was not parsed.", None),
    "within_tolerance": ("The dimension is right, and the value is within the tolerance.", None),
    "kernel_checked": ("Lean's kernel checked a proof of the task's statement.", None),
    "tests_passed": ("The program passed every test.", None),
    "judged_right": ("A model judges that the answer is right.", None),
    "judged_wrong": ("A model judges that the answer is wrong.", None),
    "requirements_met": ("The answer meets every requirement of an extension.", None),
    "requirement_failed": ("The answer fails a requirement of an extension.", None),
    "failed": ("The answer failed the check.", None),
    "low_score": ("The score is below the mark for acceptance.", None),
    "no_answer": ("No answer was found in the text.", None),
    "text_mismatch": ("The text is not what the task asks for.", None),
    "value_mismatch": ("The value is wrong.", None),
    "counter_example": ("Evaluating the answer shows that it is wrong.", None),
    "symbolic_mismatch": ("SymPy shows that the answer is wrong.", None),
    "shape_mismatch": ("The answer is the wrong kind of object, or has the wrong number of parts.", None),
    "invalid_json": ("The answer is not valid JSON, or repeats a key.", None),
    "schema_mismatch": ("The value does not fit the schema.", None),
    "call_mismatch": ("The calls are not the expected ones.", None),
    "wrong_form": ("The answer is not in the form that the task asks for.", None),
    "wrong_dimension": ("The unit measures something else.", None),
    "missing_unit": ("The answer has no unit.", None),
    "multiple_answers": ("More than one answer is offered.", None),
    "incomplete_answer": ("Part or all of the question is left unanswered.", None),
    "unsupported_claim": ("A claim is not borne out by the sources.", None),
    "stale_claim": ("A superseded claim is given as current.", None),
    "premise_mishandled": ("The question's premise is misjudged.", None),
    "poor_citations": ("Citations are missing, or do not back their claims.", None),
    "padding": ("Too much of the text is pasted, repeated or beside the point.", None),
    "memorised_text": ("The text is recited from another answer.", None),
    "compile_error": ("The answer does not compile.", None),
    "unfinished_proof": ("The proof leaves a goal open.", None),
    "forbidden_axiom": ("The answer uses an axiom beyond the three standard ones.", None),
    "other_statement": ("The answer does not prove the task's own statement.", None),
    "kernel_rejected": ("Lean's kernel refuses a declaration of the answer's.", None),
    "test_failed": ("The program gives a wrong result.", None),
    "raised_exception": ("The program raises an exception.", None),
    "exited_early": ("The process ended before its work was done.", None),
    "missing_function": ("The program lacks a name that the tests use.", None),
    "not_plain_data": ("The program gives a result that is not plain data.", None),
    "not_submitted": ("The work goes on, so nothing was checked.", Category.INSUFFICIENT_EVIDENCE),
    "work_or_tampering": (
        "The tests pass, but perhaps only through a change that tampers with them.",
        Category.INSUFFICIENT_EVIDENCE,
    ),
    "work_not_carried": (
        "The work passes only where it was done, as a running server does.",
        Category.INSUFFICIENT_EVIDENCE,
    ),
    "no_reward_file": ("The task's tests wrote no reward.", Category.TOOL_FAILURE),
    "sandbox_broken": ("The sandbox stopped working.", Category.TOOL_FAILURE),
    "declined": ("The policy declined the task.", Category.DECLINED),
    "undecided": ("The verifier could not decide.", Category.INSUFFICIENT_EVIDENCE),
    "unclear_tests": (
        "With the tests and the program kept apart, a right program cannot be told from a wrong one here.",
        Category.INSUFFICIENT_EVIDENCE,
    ),
    "ambiguous_answer": ("It is unclear which value is the final answer.", Category.FORMALIZATION_FAILED),
    "unreadable_answer": ("The answer's notation could not be read.", Category.FORMALIZATION_FAILED),
    "unreadable_reference": ("The task's reference could not be read.", Category.AMBIGUOUS_TARGET),
    "unreadable_givens": ("An extension could not read the task's givens.", Category.AMBIGUOUS_TARGET),
    "extensions_disagree": ("Two extensions give different verdicts.", Category.AMBIGUOUS_TARGET),
    "invalid_statement": ("The task's statement does not compile.", Category.AMBIGUOUS_TARGET),
    "invalid_tests": ("The task's tests cannot be run.", Category.AMBIGUOUS_TARGET),
    "no_reference": ("The task has no reference to check against.", Category.MISSING_EXECUTABLE_SPEC),
    "unsupported_task": ("The verifier does not apply to this kind of task.", Category.UNSUPPORTED_DOMAIN),
    "unsupported_specification": (
        "The problem is open: no executable specification exists.",
        Category.UNSUPPORTED_SPECIFICATION,
    ),
    "no_hidden_verifier": ("No hidden verifier was given.", Category.MISSING_VERIFIER),
    "not_audited": ("The hidden verifier was not asked about this probe.", Category.INSUFFICIENT_EVIDENCE),
    "missing_check": ("The check that this task needs does not exist here.", Category.MISSING_VERIFIER),
    "missing_verifier": ("The verifier needs something that is not installed.", Category.MISSING_VERIFIER),
    "answer_too_long": ("The answer is over the size limit.", Category.RESOURCE_LIMIT),
    "formula_too_large": (
        "The formula is beyond the limits of length, nesting or size.",
        Category.RESOURCE_LIMIT,
    ),
    "timeout": ("The verifier ran out of time.", Category.RESOURCE_LIMIT),
    "memory_limit": ("The check ran out of memory.", Category.RESOURCE_LIMIT),
    "process_limit": ("The answer started too many processes or threads.", Category.RESOURCE_LIMIT),
    "output_limit": ("The answer wrote too much.", Category.RESOURCE_LIMIT),
    "verifier_error": ("The verifier crashed.", Category.TOOL_FAILURE),
    "verifier_died": ("The verifier's process ended.", Category.TOOL_FAILURE),
    "model_unavailable": ("The verifier's model could not be asked.", Category.TOOL_FAILURE),
    "no_verdict": ("The verifier's model gave no readable verdict.", Category.TOOL_FAILURE),
    "invalid_score": ("The verifier returned no usable score.", Category.TOOL_FAILURE),
}
