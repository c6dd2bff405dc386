"""Read agent tasks in Harbor's format. A task's folder is a stranger's: nothing here runs any of it."""

from verifenv.tasks.harbor.folder import SET_ASIDE, AgentTask, find_task_folders, holds_tasks, read_task

__all__ = ["SET_ASIDE", "AgentTask", "find_task_folders", "holds_tasks", "read_task"]
