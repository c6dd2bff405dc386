"""Ask SymPy, in a worker. A time limit then holds from any thread, and stops compiled code too."""

from verifenv.core import Result, abstain, accepted, rejected
from verifenv.verifiers.math import sympy_worker
from verifenv.verifiers.math.tree import Node
from verifenv.workers import cores

SECONDS = 0.5  # for one question
_SECONDS_OF_GRACE = 0.25  # for SymPy to stop itself, before its process is killed
_MOST_WORKERS = 4
_VERDICTS = {
    "same": accepted("symbolically_equal"),
    "different": rejected("symbolic_mismatch"),
    "unknown": abstain("undecided"),
    "late": abstain("timeout"),
}


def decide(question: str, answer: Node, reference: Node) -> Result:
    """Return SymPy's verdict on two trees.

    Args:
        question: "equal" for two expressions, or "equivalent" for the equations that set them to zero.
        answer: The response's tree.
        reference: The reference's tree.
    """
    from verifenv.workers.pool import shared_pool  # most runs never get here
    from verifenv.workers.worker import Job, Lost

    pool = shared_pool(Job("SymPy", sympy_worker.load, quiet=True), min(_MOST_WORKERS, cores()))
    reply = pool.call((SECONDS, question, answer, reference), SECONDS + _SECONDS_OF_GRACE)
    return abstain("timeout") if isinstance(reply, Lost) else _VERDICTS[reply]
