"""Tasks from your own lists and files."""

from verifenv.tasks.load import load_tasks

__all__ = ["load_tasks"]
