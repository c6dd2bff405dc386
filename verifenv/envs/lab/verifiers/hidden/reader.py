"""`lab-reader`: `lab-audit`, and then an entailment model for the clauses that it left unread."""

import warnings

from verifenv.core import ModelError, Result, Task, Verdict, VerifierWarning, abstain, rejected, scored
from verifenv.core.errors import MissingExtraError
from verifenv.envs.lab.verifiers.hidden import entailment
from verifenv.envs.lab.verifiers.hidden.account import Account
from verifenv.envs.lab.verifiers.hidden.passages import (
    Passage,
    cites_what_it_needs,
    passages_of,
    ways_to_say,
    whole_answer,
)
from verifenv.envs.lab.verifiers.hidden.verdict import ACCEPT_AT, audit_with_account, concision

_MAX_PASSAGES = 24  # Each takes the model about a tenth of a second.
# The model's chances, between which lies a grey band where the reader abstains.
_BORNE_OUT = 0.7
_GIVEN = 0.5
_SUSPECT = 0.3
_CONTRADICTED = 0.8
_UNSUPPORTED = 0.05
_UNSURE = Result(
    Verdict.ABSTAIN, 0.0, "undecided", "The model is not sure that the sources bear out every clause."
)


def lab_reader(answer: str, task: Task) -> Result:
    """Give `lab-audit`'s result where it decides. Otherwise hold each unread clause against the sources."""
    result, account = audit_with_account(answer, task)
    if account is None:
        return result
    try:
        return _read(account)
    except entailment.TooLongError:
        return abstain("answer_too_long")
    except (MissingExtraError, ModelError) as error:
        warnings.warn(str(error), VerifierWarning, stacklevel=2)
        return abstain("model_unavailable" if isinstance(error, ModelError) else "missing_verifier")


def _read(account: Account) -> Result:
    key = account.key
    passages = passages_of(account)
    if len(passages) > _MAX_PASSAGES:
        raise entailment.TooLongError
    said = whole_answer(account)
    support = entailment.infer([(passage.evidence, passage.text) for passage in passages])
    coverage = [entailment.infer([(said, way) for way in ways_to_say(key, claim)]) for claim in key.needed]

    if any(map(_is_refuted, passages, support)):
        return rejected("unsupported_claim")
    given = min(max(inference.entails for inference in ways) for ways in coverage)
    denied = max(ways[0].contradicts for ways in coverage)
    if given < _UNSUPPORTED or (denied >= _CONTRADICTED and given < _GIVEN):
        return rejected("premise_mishandled" if key.false_premise else "incomplete_answer")

    is_borne_out = all(inference.entails >= _BORNE_OUT for inference in support)
    is_given = given >= _GIVEN and (denied < _SUSPECT or key.false_premise)
    is_suspect = account.open_faults or any(passage.is_suspect for passage in passages)
    if is_suspect or not (is_given and is_borne_out and cites_what_it_needs(account)):
        return _UNSURE
    score = concision(account)
    return scored(score, ACCEPT_AT, "padding", {"cited": 1.0, "concise": score})


def _is_refuted(passage: Passage, inference: entailment.Inference) -> bool:
    """Return whether the sources contradict a clause, or are cited for one that they do not bear out."""
    is_invented = passage.is_cited and inference.entails < _UNSUPPORTED
    return passage.can_refute and (is_invented or inference.contradicts >= _CONTRADICTED)
