"""Policies: callables from observation to action. See docs/policies.md."""

from verifenv.policies.catalog import make_policy
from verifenv.policies.generic import BestOfN, Context, Replay
from verifenv.policies.llm import LLMPolicy

__all__ = ["BestOfN", "Context", "LLMPolicy", "Replay", "make_policy"]
