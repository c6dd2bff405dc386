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

START, STOP, READY = b"j", b"s", b"r"
JOB = struct.Struct("dQQ?")  # the limits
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
_handle = importlib.import_module("_signal").signal
_DEFAULT = importlib.import_module("_signal").SIG_DFL


class _Zygote:
    def __init__(self, control: socket.socket, program: ModuleType) -> None:
        self._control, self._program = control, program
        self._wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # Process 1 gets only the signals that it handles.
        for number in (signal.SIGINT, signal.SIGSEGV, signal.SIGBUS, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        self._addresses = _kilobytes("self", "VmSize") * 1024
        # Older kernels count all of the user's processes, also those outside.
        kernel = tuple(map(int, os.uname().release.split(".")[:2])) if _SANDBOXED else ()
        self._kernel_counts_processes = kernel >= (5, 14)
        self._scratch = os.getcwd()
        self._untouched = self._scratch_state()

    def serve(self) -> None:
        gc.freeze()  # or a job's first collection would copy every page
        self._control.sendall(READY)
        while True:
            kind, files, _, _ = socket.recv_fds(self._control, 1, _DESCRIPTORS)
            if not kind:
                return
            if kind == START:  # and not a STOP that came too late
                self._run(files, *JOB.unpack(self._control.recv(JOB.size, socket.MSG_WAITALL)))

    def _run(self, files: list[int], seconds: float, memory: int, output: int, cap_addresses: bool) -> None:
        deadline = time.monotonic() + seconds
        if not (child := os.fork()):
            self._become_job(files, memory if cap_addresses else 0, output)
        for file in files[4:]:
            os.close(file)
        status, exceeded, stopped = None, None, False
        while status is None and not exceeded and not stopped:
            ready = select.select([self._control.fileno(), self._wakeup], [], [], _POLL_SECONDS)[0]
            if self._wakeup in ready:
                os.read(self._wakeup, 4096)
            stopped, status = self._control.fileno() in ready, _reap(child, os.WNOHANG)
            exceeded = "output" if self._wrote_too_much(files[1:4], output) else None
            if status != 0 and not stopped:  # it runs on, or may have failed at a limit
                exceeded = exceeded or _excess(child, memory)
            if status is None and time.monotonic() > deadline:
                exceeded = "time"
        with contextlib.suppress(OSError):
            os.kill(-1 if _SANDBOXED else -child, signal.SIGKILL)
        if status is None:
            os.kill(child, signal.SIGKILL)  # it may not have its own group yet
        last = _reap(child, 0)
        status = last or 0 if status is None else status
        for file in files[:4]:
            os.close(file)
        limit = EXCEEDED.index("output" if status == -signal.SIGXFSZ else exceeded)
        self._control.sendall(ENDING.pack(status, limit, self._scratch_state() == self._untouched))

    def _become_job(self, files: list[int], memory: int, output: int) -> NoReturn:
        status = 1
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            _handle(signal.SIGCHLD, _DEFAULT)
            _handle(signal.SIGINT, signal.default_int_handler)
            request = os.pread(files[-1], os.fstat(files[-1]).st_size, 0)
            for target, file in enumerate(files[:-1]):  # each is above its target, so none is lost
                os.dup2(file, target)
            os.closerange(_DESCRIPTORS - 1, _MOST_OPEN_FILES)
            _limit(resource.RLIMIT_CORE, 0)
            _limit(resource.RLIMIT_FSIZE, output)
            _limit(resource.RLIMIT_NOFILE, _MOST_OPEN_FILES)
            if memory and self._addresses:
                _limit(resource.RLIMIT_AS, self._addresses + memory)
            if self._kernel_counts_processes:
                # A few more, so that the watch comes first and names the cause.
                _limit(resource.RLIMIT_NPROC, MOST_PROCESSES + 8)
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
        try:
            with os.scandir(self._scratch) as entries:
                return next(entries, None), os.stat(self._scratch).st_ctime_ns
        except OSError:
            return ()


def _excess(child: int, memory: int) -> str | None:
    members = [n for n in os.listdir("/proc") if n.isdigit() and n != "1"] if _SANDBOXED else [str(child)]
    threads = {member: _threads(member) for member in members}
    if sum(map(len, threads.values())) > MOST_PROCESSES:
        return "processes"
    # The last thread, since the first shows no memory once it has ended.
    used = (_kilobytes(f"{p}/task/{ids[-1]}", "RssAnon", "RssShmem") for p, ids in threads.items() if ids)
    return "memory" if sum(used) * 1024 > memory else None


def _reap(child: int, flags: int) -> int | None:
    """Collect every process that has ended, and give the job's status if it is one of them."""
    status = None
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, flags))[0]:
            status = os.waitstatus_to_exitcode(ended[1]) if ended[0] == child else status
    return status


def _threads(process: str) -> list[str]:
    try:
        return os.listdir(f"/proc/{process}/task")
    except OSError:
        return []


def _kilobytes(process: str, *fields: str) -> int:
    try:
        with open(f"/proc/{process}/status", "rb") as file:
            lines = file.read().decode("latin-1").split("\n")
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith(fields))


def _limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def _load(script: str, arguments: list[str]) -> ModuleType:
    folder, name = os.path.split(script)
    package = sys.modules["_job"] = ModuleType("_job")
    package.__path__ = [folder]
    program = importlib.import_module(f"_job.{name.removesuffix('.py')}")
    if hasattr(program, "prepare"):
        program.prepare(*arguments)
    return program


def _give_up_rights() -> None:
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
    program = _load(script, list(arguments))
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
