"""The system calls that a sandbox refuses, compiled by libseccomp for this machine."""

import ctypes
import errno
import mmap
import socket
import tempfile
from functools import cache
from typing import NamedTuple

from verifenv.sandbox.program import INSTALL, WAY_OUT, UnavailableError

_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_NOT_EQUAL, _MASKED_EQUAL = 1, 7
_NEW_USER_NAMESPACE = 0x10000000
_SHARED_MEMORY = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS if hasattr(mmap, "MAP_SHARED") else 0


class _Argument(NamedTuple):
    place: int
    comparison: int
    first: int
    second: int = 0


class _Comparison(ctypes.Structure):
    _fields_ = tuple(zip(_Argument._fields, (ctypes.c_uint,) * 2 + (ctypes.c_uint64,) * 2, strict=True))


_REFUSED = (
    # What would outlive a job, or hold memory that no process is charged for.
    "shmget semget msgget mq_open add_key request_key keyctl memfd_create memfd_secret",
    # What would reach the worker, and through it the next job.
    "ptrace process_vm_readv process_vm_writev pidfd_getfd ioprio_set",
    # Parts of the kernel that no answer needs.
    "unshare setns bpf perf_event_open userfaultfd io_uring_setup syslog",
)
_OF_ANOTHER_PROCESS = (
    "prlimit64 setpriority sched_setaffinity sched_setparam sched_setscheduler sched_setattr"
)
_REFUSED_IF = (
    *((name, _Argument(0, _NOT_EQUAL, 0)) for name in _OF_ANOTHER_PROCESS.split()),
    ("setpriority", _Argument(1, _NOT_EQUAL, 0)),
    ("clone", _Argument(0, _MASKED_EQUAL, _NEW_USER_NAMESPACE, _NEW_USER_NAMESPACE)),
    ("socket", _Argument(0, _NOT_EQUAL, getattr(socket, "AF_UNIX", 1))),  # vsock ignores network namespaces
    ("mmap", _Argument(3, _MASKED_EQUAL, _SHARED_MEMORY, _SHARED_MEMORY)),
)


@cache
def compiled_filter() -> bytes:
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError as error:
        raise UnavailableError(f"There is no sandbox: libseccomp is missing. {INSTALL} {WAY_OUT}") from error
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(_ALLOW))

    def refuse(name: str, code: int, argument: _Argument | None = None) -> None:
        number = library.seccomp_syscall_resolve_name(name.encode())
        comparison = argument and ctypes.byref(_Comparison(*argument))
        # -1: the library is older than the call.
        if number != -1 and library.seccomp_rule_add_array(
            rules, _FAIL_WITH | code, number, int(argument is not None), comparison
        ):
            raise UnavailableError(f"The sandbox does not work: libseccomp cannot refuse {name}. {WAY_OUT}")

    try:
        for name in " ".join(_REFUSED).split():
            refuse(name, errno.EPERM)
        for name, argument in _REFUSED_IF:
            refuse(name, errno.EPERM, argument)
        refuse("clone3", errno.ENOSYS)  # its flags cannot be filtered, and the C library falls back to clone
        with tempfile.TemporaryFile() as file:
            library.seccomp_export_bpf(rules, file.fileno())
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(rules)
