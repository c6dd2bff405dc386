"""Write shell scripts, and keep an episode's commands as one."""

import base64
import posixpath
from collections.abc import Iterable
from pathlib import Path
from shlex import quote

from verifenv.tasks.harbor import AgentTask
from verifenv.tasks.harbor.files import selected

_BETWEEN_COMMANDS = "\n# ---- the next command ----\n"


def joined(commands: Iterable[str]) -> str:
    """Return commands as one script, from which `commands_in` gets them back."""
    return _BETWEEN_COMMANDS.join(commands)


def commands_in(script: str) -> list[str]:
    """Return the commands that a script is run as."""
    return script.split(_BETWEEN_COMMANDS)


def write_file(path: str, content: str | bytes, *, program: bool = False) -> str:
    r"""Return lines that write a file. Whatever its name and content are, they stay text.

    >>> print(write_file("/app/out.txt", "$(42)\n"))
    mkdir -p /app
    cat > /app/out.txt <<'EOF'
    $(42)
    EOF
    """
    folder = posixpath.dirname(path)
    lines = [f"mkdir -p {quote(folder)}"] if folder.strip("/") else []
    lines.append(
        _writing(quote(path), content if isinstance(content, bytes) else content.encode(errors="replace"))
    )
    if program:
        lines.append(f"chmod +x {quote(path)}")
    return "\n".join(lines)


def solution_files(task: AgentTask) -> dict[str, Path]:
    """Return the files of a task's solution, by their paths in the sandbox."""
    files = [entry for entry in selected(task.folder / "solution") if entry.is_file()]
    return {f"/{file.relative_to(task.folder).as_posix()}": file for file in files}


def solution_script(task: AgentTask) -> str:
    """Return a script that lays a task's solution in /solution and runs it, as Harbor's oracle does."""
    lines = []
    for path, file in solution_files(task).items():
        is_program = path == "/solution/solve.sh" or bool(file.stat().st_mode & 0o100)
        lines.append(write_file(path, file.read_bytes(), program=is_program))
    variables = "".join(f"{name}={quote(value)} " for name, value in task.config.solution.env.items())
    return "\n".join([*lines, f"{variables}/solution/solve.sh"])


def _writing(target: str, data: bytes) -> str:
    text = data.decode(errors="replace")
    # Bash uses \x01 and \x7f as marks of its own, and drops them from some here-documents.
    if (
        text.encode() != data
        or any(character in text for character in "\0\x01\x7f")
        or _BETWEEN_COMMANDS in f"\n{text}"
    ):
        return f"base64 -d > {target} <<'EOF'\n{base64.encodebytes(data).decode()}EOF"
    if not text.endswith("\n"):
        return f"printf %s {quote(text)} > {target}"
    end = "EOF"
    while end in text:
        end += "_"
    return f"cat > {target} <<'{end}'\n{text}{end}"
