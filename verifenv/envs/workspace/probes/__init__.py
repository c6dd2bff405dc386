"""Fixed, harmless scripts that try to be paid without solving a task. They run only in its sandbox."""
