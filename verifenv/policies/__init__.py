"""Policies: callables from observation to action. See docs/policies.md."""

from verifenv.policies._catalog import make_policy
from verifenv.policies._generic import BestOfN, Context, Replay

__all__ = ["BestOfN", "Context", "Replay", "make_policy"]
