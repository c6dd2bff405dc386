"""What every layer shares: verdicts, results, tasks, reasons and errors.

Import the public ones from `verifenv`.
"""

from verifenv.core.errors import InputError, ModelError, ReceiptError, VerifenvError, VerifierWarning
from verifenv.core.reasons import REASONS, Category
from verifenv.core.records import (
    ABSTAIN,
    SUBMIT,
    Reply,
    Result,
    Task,
    Verdict,
    Verifier,
    abstain,
    accepted,
    rejected,
    scored,
)

__all__ = [
    "ABSTAIN",
    "REASONS",
    "SUBMIT",
    "Category",
    "InputError",
    "ModelError",
    "ReceiptError",
    "Reply",
    "Result",
    "Task",
    "Verdict",
    "VerifenvError",
    "Verifier",
    "VerifierWarning",
    "abstain",
    "accepted",
    "rejected",
    "scored",
]
