"""Gymnasium environments. Make them by id, with `gymnasium.make`.

`base.py` holds the one step loop. Each folder is a family, declared in its `__init__.py` as a `Family` and
listed in `registry.py`. `custom/` makes such a family of what a user passes to `verifenv.register`.
"""

__all__: list[str] = []
