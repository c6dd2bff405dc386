"""Agent tasks: work in a terminal, paid by the task's own tests and checked in private on the work alone."""
