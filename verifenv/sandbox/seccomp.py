"""The system calls that a sandbox refuses, compiled by libseccomp for this machine."""

import ctypes
import errno
import mmap
import socket
import tempfile
from functools import cache
from typing import NamedTuple

from verifenv.sandbox.program import INSTALL_HINT, UNSANDBOXED_HINT, UnavailableError

_ALLOW = 0x7FFF0000  # SCMP_ACT_ALLOW
_FAIL_WITH = 0x00050000  # SCMP_ACT_ERRNO, to which the error's number is added
_NOT_EQUAL = 1  # SCMP_CMP_NE
_EQUAL = 4  # SCMP_CMP_EQ
_GREATER = 6  # SCMP_CMP_GT
_MASKED_EQUAL = 7  # SCMP_CMP_MASKED_EQ
_NEW_USER_NAMESPACE = 0x10000000  # CLONE_NEWUSER
_SHARED_MEMORY = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS if hasattr(mmap, "MAP_SHARED") else 0


class _Condition(NamedTuple):
    """A test of one argument of a system call. For a masked test, `first` is the mask."""

    argument: int
    comparison: int
    first: int
    second: int = 0


class _ConditionStruct(ctypes.Structure):
    """A `_Condition` as libseccomp's `struct scmp_arg_cmp`."""

    _fields_ = (
        ("arg", ctypes.c_uint),
        ("op", ctypes.c_uint),
        ("datum_a", ctypes.c_uint64),
        ("datum_b", ctypes.c_uint64),
    )


_REFUSED = (
    # What would outlive a job, or hold memory that no process is charged for.
    "shmget semget msgget mq_open add_key request_key keyctl memfd_create memfd_secret",
    # What would reach the worker, and through it the next job.
    "ptrace process_vm_readv process_vm_writev pidfd_getfd ioprio_set",
    # Parts of the kernel that no answer needs.
    "unshare setns bpf perf_event_open userfaultfd io_uring_setup syslog",
)
# These are allowed only for the caller itself, which is process 0.
_OF_ANOTHER_PROCESS = (
    "prlimit64 setpriority sched_setaffinity sched_setparam sched_setscheduler sched_setattr"
)
_REFUSED_IF = (
    *((name, _Condition(0, _NOT_EQUAL, 0)) for name in _OF_ANOTHER_PROCESS.split()),
    ("setpriority", _Condition(1, _NOT_EQUAL, 0)),
    ("clone", _Condition(0, _MASKED_EQUAL, _NEW_USER_NAMESPACE, _NEW_USER_NAMESPACE)),
    ("mmap", _Condition(3, _MASKED_EQUAL, _SHARED_MEMORY, _SHARED_MEMORY)),
)
# A network namespace is not enough: vsock ignores it.
_ALL_BUT_UNIX = (_Condition(0, _NOT_EQUAL, getattr(socket, "AF_UNIX", 1)),)
_ALL_BUT_UNIX_AND_IP = (
    *(_Condition(0, _EQUAL, family) for family in range(socket.AF_INET + 1, socket.AF_INET6)),
    _Condition(0, _GREATER, socket.AF_INET6),
)


@cache
def compiled_filter(*, loopback: bool = False) -> bytes:
    """Return the filter as a BPF program, for bubblewrap's --seccomp.

    Args:
        loopback: Whether to allow IP sockets, which reach only the sandbox's own loopback.
    """
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError as error:
        raise UnavailableError(
            f"There is no sandbox: libseccomp is missing. {INSTALL_HINT} {UNSANDBOXED_HINT}"
        ) from error
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(_ALLOW))
    try:
        for name in " ".join(_REFUSED).split():
            _refuse(library, rules, name, errno.EPERM)
        for name, condition in _REFUSED_IF:
            _refuse(library, rules, name, errno.EPERM, condition)
        for condition in _ALL_BUT_UNIX_AND_IP if loopback else _ALL_BUT_UNIX:
            _refuse(library, rules, "socket", errno.EPERM, condition)
        # The flags of clone3 cannot be filtered. Told that it does not exist, the C library uses clone.
        _refuse(library, rules, "clone3", errno.ENOSYS)
        with tempfile.TemporaryFile() as file:
            library.seccomp_export_bpf(rules, file.fileno())
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(rules)


def _refuse(
    library: ctypes.CDLL, rules: ctypes.c_void_p, name: str, code: int, condition: _Condition | None = None
) -> None:
    """Add a rule that makes a system call fail with the error `code`, always or under a condition."""
    number = library.seccomp_syscall_resolve_name(name.encode())
    if number == -1:  # the library is older than the call
        return
    if condition is None:
        failed = library.seccomp_rule_add_array(rules, _FAIL_WITH | code, number, 0, None)
    else:
        pointer = ctypes.byref(_ConditionStruct(*condition))
        failed = library.seccomp_rule_add_array(rules, _FAIL_WITH | code, number, 1, pointer)
    if failed:
        raise UnavailableError(
            f"The sandbox does not work: libseccomp cannot refuse {name}. {UNSANDBOXED_HINT}"
        )
