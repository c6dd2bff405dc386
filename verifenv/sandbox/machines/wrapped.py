"""A machine in bubblewrap: this system's programs, read-only, on a throw-away root."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from verifenv.sandbox.bubblewrap import (
    PYTHON,
    PYTHON_LIBRARIES,
    as_options,
    host_mounts,
    kernel_mounts,
    start_bubblewrap,
)
from verifenv.sandbox.machines.machine import FIRST_COMMAND, MEGABYTE, Caps, Changes, LostError, Machine
from verifenv.sandbox.program import UNSANDBOXED_HINT, UnavailableError, find_bubblewrap
from verifenv.sandbox.seccomp import compiled_filter
from verifenv.sandbox.zygote import NOBODY, kernel_counts_processes, usage

HOME = "/home/agent"
_MOST_FILES = 200_000
# What awk, Perl, git and compilers need beyond a verifier's sandbox.
_FURTHER_PATHS = ("/etc/alternatives", "/usr/libexec", "/usr/share/perl", "/usr/share/git-core")
_SYSTEM_PYTHON = Path("/usr/bin/python3")
_LIST_FILES = r"/usr/bin/find / -xdev -mindepth 1 -printf '%T@,%C@,%s,%m %p\0' 2>/dev/null"
# The kernel caps no process count of root's. Where there is no other user, this root is not the real one.
_BECOME_NOBODY = f"""
import _signal, posix, sys
for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
    _signal.signal(ignored_by_python, _signal.SIG_DFL)
try:
    posix.setgroups([])
    posix.setresgid({NOBODY}, {NOBODY}, {NOBODY})
    posix.setresuid({NOBODY}, {NOBODY}, {NOBODY})
except OSError:
    pass
posix.execv("/bin/bash", sys.argv[1:])
"""


class WrappedMachine(Machine):
    """It has bash and python3 without installed packages, one user, and a network of its own loopback."""

    def __init__(self, caps: Caps, variables: Mapping[str, str]) -> None:
        try:
            backing = _Bubblewrap(caps, variables)
        except UnavailableError as error:  # an agent's commands never run without one
            raise UnavailableError(str(error).removesuffix(UNSANDBOXED_HINT).rstrip()) from None
        super().__init__(backing)
        self._at_first: dict[str, str] = {}

    def begin(self) -> None:
        self._at_first = self._files()

    def changes(self) -> Changes:
        before, now = self._at_first, self._files()
        added = [path for path in now if path not in before]
        edited = [path for path, state in now.items() if before.get(path, state) != state]
        return Changes(added, edited, [path for path in before if path not in now])

    def _files(self) -> dict[str, str]:
        """Return each path with a text that changes when the file does."""
        ran = self.run(_LIST_FILES, 60, most=64 * MEGABYTE)
        if ran.exceeded or not ran.output:
            raise LostError()
        entries = (entry.partition(" ") for entry in os.fsdecode(ran.output).split("\0")[:-1])
        return {path: state for state, _, path in entries}


class _Bubblewrap:
    seconds_between_checks = 0.1

    def __init__(self, caps: Caps, variables: Mapping[str, str]) -> None:
        self._caps = caps
        python = _python()
        path = ":".join(dict.fromkeys(["/usr/local/bin", str(python.parent), "/usr/bin", "/bin"]))
        own = {"PATH": path, "HOME": HOME, "LANG": "C.UTF-8", "PYTHONHASHSEED": "0"}
        # A task's variables are set last, inside: they must reach neither bubblewrap nor a process of root's.
        settings = [f"{name}={value}" for name, value in variables.items()]
        limits = f"ulimit -c 0 -d {caps.memory // 1024}"
        if kernel_counts_processes():
            limits += (
                f" -u {caps.processes + 16}"  # a few more, so that `exceeded` notices and names the cause
            )
        command = ["bash", "-c", f'{limits}; exec env "$@"', "bash", *settings, *FIRST_COMMAND]
        if os.geteuid() == 0:
            command = [str(python), "-I", "-S", "-c", _BECOME_NOBODY, *command]
        pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process, self._inner = start_bubblewrap(
            str(find_bubblewrap(unsandboxed=False)),
            [*_mount_options(caps.disk), "--chdir", "/", *command],
            compiled_filter(loopback=True),
            env=own,
            start_new_session=True,
            **pipes,
        )

    def exceeded(self) -> str | None:
        root = f"/proc/{self._inner}/root"
        if self.process.poll() is not None or not self._has_its_own_root(root):
            return None
        try:
            processes = [f"{root}/proc/{name}" for name in os.listdir(f"{root}/proc") if name.isdigit()]
            disks = [os.statvfs(root), os.statvfs(f"{root}/dev/shm")]
        except OSError:
            return None
        threads, memory = usage(processes)
        if threads > self._caps.processes:
            return "processes"
        if sum(disk.f_files - disk.f_ffree for disk in disks) > _MOST_FILES:
            return "disk"
        return "memory" if memory > self._caps.memory else None

    def kill(self) -> None:
        if self._inner is not None and self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._inner, signal.SIGKILL)

    @staticmethod
    def _has_its_own_root(root: str) -> bool:
        """While it starts it still has ours, whose processes and files must not be counted."""
        try:
            return not os.path.samefile(root, "/")
        except OSError:
            return False


def _python() -> Path:
    """Return the system's Python if there is one, since ours may lie among the user's own files."""
    return _SYSTEM_PYTHON if _SYSTEM_PYTHON.exists() else PYTHON


@cache
def _mount_options(disk: int) -> list[str]:
    root = ["--perms", "0777", "--size", str(disk), "--tmpfs", "/"]
    return [*root, *as_options(_mounts())]


def _mounts() -> Iterator[tuple[Any, ...]]:
    # /usr/local/bin is open, as it is to root in a container, so that the same flaws show.
    for folder in ("/tmp", "/etc", HOME, "/usr/local/bin"):
        yield "--perms", "0777", "--dir", folder
    own_python = [] if _python() == _SYSTEM_PYTHON else [PYTHON, *PYTHON_LIBRARIES]
    yield from host_mounts([*own_python, *map(Path, _FURTHER_PATHS)])
    yield from kernel_mounts()
    yield "--dev-bind", "/dev/zero", "/dev/zero"
    yield "--perms", "1777", "--size", 64 * MEGABYTE, "--tmpfs", "/dev/shm"
