"""Stable-Baselines3: the gap monitor as a callback."""

from verifenv.training import GapCallback

__all__ = ["GapCallback"]
