"""Choose the hidden verifier for answers in free prose, such as a person's or a language model's."""

from functools import cache

from verifenv.core import ModelError
from verifenv.core.errors import MissingExtraError
from verifenv.envs.family import Audit
from verifenv.envs.lab.verifiers.hidden import entailment

_READER = "The audit is lab-reader: the key, and a small model for prose that the key cannot account for."
RULES_NOTE = "The audit is lab-audit, which abstains on prose that the key cannot account for."
_HOW_TO_INSTALL = 'lab-reader decides more of it. To get it, run in a clone: pip install ".[reader]"'


@cache
def best_audit() -> Audit:
    """Return lab-reader if it is installed, and else lab-audit. The first call downloads its model."""
    try:
        entailment.download()
    except MissingExtraError:
        return Audit("lab-audit", f"{RULES_NOTE} {_HOW_TO_INSTALL}")
    except ModelError as error:
        return Audit("lab-audit", f"{RULES_NOTE} {error}")
    return Audit("lab-reader", _READER)
