"""Gymnasium environments. Make them by id, with `gymnasium.make`."""

__all__: list[str] = []
