"""Policies that fit any family: random, replay, best-of-n, language models and Stable-Baselines3 models.

A policy is any callable from observation to action. A family's own policies are in its folder.
"""

from verifenv.policies.catalog import make_policy
from verifenv.policies.generic import BestOfN, Context, Replay
from verifenv.policies.llm import LLMPolicy

__all__ = ["BestOfN", "Context", "LLMPolicy", "Replay", "make_policy"]
