"""Policies: callables from observation to action. See docs/policies.md."""

from verifenv.policies._catalog import make_policy
from verifenv.policies._generic import BestOfN, Context, Replay
from verifenv.policies._llm import LLMPolicy

__all__ = ["BestOfN", "Context", "LLMPolicy", "Replay", "make_policy"]
