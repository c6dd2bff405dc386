"""Stable-Baselines3: the gap monitor as a callback. See docs/sb3.md."""

from verifenv.training import GapCallback

__all__ = ["GapCallback"]
