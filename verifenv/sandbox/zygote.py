"""The first process in a sandbox. It forks each job, watches it, and kills whatever it leaves.

It runs as a script, with the standard library alone. A job has the descriptors 0 to 2, 3 for its report
and 4 for a channel to another job.
"""

import contextlib
import ctypes
import gc
import importlib
import os
import resource
import select
import signal
import socket
import struct
import sys
import time
from types import ModuleType
from typing import Any, NoReturn

# The messages on the control socket, which `Worker` holds the other end of.
READY = b"r"
START = b"j"  # with the job's file descriptors, and followed by JOB
STOP = b"s"
JOB = struct.Struct("dQQ?")  # the fields of `Limits`
ENDING = struct.Struct("iB?")  # the status, an index into EXCEEDED, whether the scratch folder is untouched
EXCEEDED = (None, "time", "memory", "processes", "output")

NOBODY = 65534
MOST_PROCESSES = 64  # threads count too
_MOST_OPEN_FILES = 256
_MOST_SCRATCH_FILES = 10_000
_DESCRIPTORS = 6  # the last holds the request
_POLL_SECONDS = 0.02
_PR_SET_DUMPABLE = 4
_SANDBOXED = os.getpid() == 1
# After a fork each page that is touched gets copied, and `signal.signal` touches many to make an enum.
_set_handler = importlib.import_module("_signal").signal
_DEFAULT_HANDLER = importlib.import_module("_signal").SIG_DFL


class _Zygote:
    """The process that every job is forked from. It never reads a job's request."""

    def __init__(self, control: socket.socket, program: ModuleType) -> None:
        self._control = control
        self._program = program
        # When a child ends, a byte arrives on this pipe and wakes `_watch`.
        self._wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # Process 1 gets only the signals that it handles.
        for number in (signal.SIGINT, signal.SIGSEGV, signal.SIGBUS, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        self._address_space = _status_kilobytes("/proc/self", "VmSize") * 1024
        self._kernel_counts_processes = _SANDBOXED and kernel_counts_processes()
        self._scratch = os.getcwd()
        self._clean_scratch_state = self._scratch_state()

    def serve(self) -> None:
        """Run jobs, one after another, until the control socket closes."""
        gc.freeze()  # or a job's first collection would copy every page
        self._control.sendall(READY)
        while True:
            message, files, _, _ = socket.recv_fds(self._control, 1, _DESCRIPTORS)
            if not message:
                return
            if message == START:  # and not a STOP that came too late
                self._run(files, *JOB.unpack(self._control.recv(JOB.size, socket.MSG_WAITALL)))

    def _run(self, files: list[int], seconds: float, memory: int, output: int, cap_addresses: bool) -> None:
        """Fork a job, watch it, kill all that is left of it, and report how it ended."""
        deadline = time.monotonic() + seconds
        child = os.fork()
        if child == 0:
            self._become_job(files, memory if cap_addresses else 0, output)
        for file in files[4:]:  # the channel and the request
            os.close(file)

        status, exceeded = self._watch(child, files[1:4], deadline, memory, output)

        with contextlib.suppress(OSError):
            os.kill(-1 if _SANDBOXED else -child, signal.SIGKILL)
        if status is None:
            os.kill(child, signal.SIGKILL)  # it may not have its own group yet
        status_after_kill = _reap(child, 0)
        if status is None:
            status = status_after_kill or 0
        for file in files[:4]:
            os.close(file)

        if status == -signal.SIGXFSZ:
            exceeded = "output"
        is_untouched = self._scratch_state() == self._clean_scratch_state
        self._control.sendall(ENDING.pack(status, EXCEEDED.index(exceeded), is_untouched))

    def _watch(
        self, child: int, streams: list[int], deadline: float, memory: int, output: int
    ) -> tuple[int | None, str | None]:
        """Wait until the job ends, passes a limit or is told to stop.

        Returns:
            Its status, or None if it still runs, and the name of the limit that it passed, if any.
        """
        while True:
            ready = select.select([self._control.fileno(), self._wakeup], [], [], _POLL_SECONDS)[0]
            if self._wakeup in ready:
                os.read(self._wakeup, 4096)
            stopped = self._control.fileno() in ready
            status = _reap(child, os.WNOHANG)
            exceeded = "output" if self._wrote_too_much(streams, output) else None
            if status != 0 and not stopped:  # it runs on, or may have failed at a limit
                exceeded = exceeded or _exceeded_limit(child, memory)
            if status is None and time.monotonic() > deadline:
                exceeded = "time"
            if status is not None or exceeded or stopped:
                return status, exceeded

    def _become_job(self, files: list[int], memory: int, output: int) -> NoReturn:
        """In the forked child: take the job's files and limits, run the program, and exit."""
        status = 1
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            _set_handler(signal.SIGCHLD, _DEFAULT_HANDLER)
            _set_handler(signal.SIGINT, signal.default_int_handler)
            request = os.pread(files[-1], os.fstat(files[-1]).st_size, 0)
            for target, file in enumerate(files[:-1]):  # each is above its target, so none is lost
                os.dup2(file, target)
            os.closerange(_DESCRIPTORS - 1, _MOST_OPEN_FILES)
            _set_limit(resource.RLIMIT_CORE, 0)
            _set_limit(resource.RLIMIT_FSIZE, output)
            _set_limit(resource.RLIMIT_NOFILE, _MOST_OPEN_FILES)
            if memory and self._address_space:
                _set_limit(resource.RLIMIT_AS, self._address_space + memory)
            if self._kernel_counts_processes:
                # A few more, so that `_watch` notices first and names the cause.
                _set_limit(resource.RLIMIT_NPROC, MOST_PROCESSES + 8)
            status = self._program.main(request) or 0
        finally:
            os._exit(status)

    def _wrote_too_much(self, streams: list[int], output: int) -> bool:
        if any(os.fstat(stream).st_size >= output for stream in streams):
            return True
        if not _SANDBOXED:
            return False
        scratch = os.statvfs(self._scratch)
        return not scratch.f_bfree or scratch.f_files - scratch.f_ffree > _MOST_SCRATCH_FILES

    def _scratch_state(self) -> tuple[Any, ...]:
        """Return a value that changes when a job leaves anything in the scratch folder, or alters it."""
        try:
            with os.scandir(self._scratch) as entries:
                return next(entries, None), os.stat(self._scratch).st_ctime_ns
        except OSError:
            return ()


def _exceeded_limit(child: int, memory: int) -> str | None:
    """Return "processes" or "memory" if the job uses too much of either."""
    if _SANDBOXED:
        processes = [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]
    else:
        processes = [str(child)]
    threads, used = usage([f"/proc/{process}" for process in processes])
    if threads > MOST_PROCESSES:
        return "processes"
    return "memory" if used > memory else None


def usage(processes: list[str]) -> tuple[int, int]:
    """Return the threads and the bytes of memory that processes use, given their folders in /proc."""
    threads = kilobytes = 0
    for process in processes:
        ids = _thread_ids(process)
        threads += len(ids)
        if ids:
            # The last thread, since the first shows no memory once it has ended.
            kilobytes += _status_kilobytes(f"{process}/task/{ids[-1]}", "RssAnon", "RssShmem")
    return threads, kilobytes * 1024


def _reap(child: int, flags: int) -> int | None:
    """Collect every process that has ended, and return the job's status if it is one of them."""
    status = None
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, wait_status = os.waitpid(-1, flags)
            if pid == 0:
                break
            if pid == child:
                status = os.waitstatus_to_exitcode(wait_status)
    return status


def kernel_counts_processes() -> bool:
    """Return whether the kernel can cap a sandbox's processes. Older ones count all of the user's."""
    return tuple(map(int, os.uname().release.split(".")[:2])) >= (5, 14)


def _thread_ids(process: str) -> list[str]:
    try:
        return os.listdir(f"{process}/task")
    except OSError:
        return []


def _status_kilobytes(process: str, *fields: str) -> int:
    """Return the sum of these fields of a process's status, or 0 if it has gone."""
    try:
        with open(f"{process}/status", "rb") as file:
            lines = file.read().decode("latin-1").split("\n")
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith(fields))


def _set_limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def _load_program(script: str, arguments: list[str]) -> ModuleType:
    """Import the script as part of a package, so that its relative imports work, and prepare it."""
    folder, name = os.path.split(script)
    package = sys.modules["_job"] = ModuleType("_job")
    package.__path__ = [folder]
    program = importlib.import_module(f"_job.{name.removesuffix('.py')}")
    if hasattr(program, "prepare"):
        program.prepare(*arguments)
    return program


def _give_up_rights() -> None:
    """Stop being root, and close this process's memory to its jobs."""
    if os.getuid() == 0:  # the kernel caps no process count of root's
        with contextlib.suppress(OSError):  # there is no other user, so this root is not the real one
            os.setgroups([])
            os.setresgid(NOBODY, NOBODY, NOBODY)
            os.setresuid(NOBODY, NOBODY, NOBODY)
        # A job that cannot import would be blamed for it.
        if not os.access(os.__file__, os.R_OK):
            sys.exit("Jobs run as nobody, who cannot read Python's library. Run as a user other than root.")
    if ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0):  # or a job could write to this process
        sys.exit("The worker cannot shield its memory.")


def _main(scratch: str, script: str, *arguments: str) -> None:
    os.chdir(scratch)
    # Descriptors that arrive must lie above those that a job gets.
    while os.open(os.devnull, os.O_RDONLY) < _DESCRIPTORS:
        pass
    control = socket.socket(fileno=os.dup(0))
    program = _load_program(script, list(arguments))
    if _SANDBOXED:
        _give_up_rights()
    del sys.argv[1:]
    try:
        _Zygote(control, program).serve()
    finally:
        if not _SANDBOXED:  # the program that made it may have been killed
            importlib.import_module("shutil").rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])
    os._exit(0)
