"""What a sandbox sees of the machine, and how a worker's process is started with and without one."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from verifenv.sandbox.program import Program
from verifenv.sandbox.seccomp import compiled_filter

SCRATCH_BYTES = 64 * 2**20
_SCRATCH = "/scratch"
_ZYGOTE = Path(__file__).with_name("zygote.py")
# Not all of /usr: people keep their own work in /usr/src and /usr/local.
_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/bin", "/lib", "/lib64")
_PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
_PYTHON_LIBRARIES = {Path(sys.base_prefix, name).resolve() for name in ("lib", sys.platlibdir)}


def unnamed_file(content: bytes = b"") -> IO[bytes]:
    """A file, not a pipe: no writer blocks on it, and the kernel caps its size."""
    if hasattr(os, "memfd_create"):
        file: IO[bytes] = open(os.memfd_create("verifenv"), "r+b")  # noqa: SIM115
    else:
        file = tempfile.TemporaryFile()  # noqa: SIM115
    if content:
        file.write(content)
        file.seek(0)
    return file


def start_unsandboxed(program: Program, scratch: str, **streams: Any) -> subprocess.Popen[bytes]:
    folders = os.pathsep.join(dict.fromkeys(str(package.parent) for package in program.packages))
    command = _python(_ZYGOTE, scratch, program.script, *program.arguments)
    return subprocess.Popen(command, env=_variables(scratch, folders), **streams)


def start_sandboxed(program: Program, **streams: Any) -> tuple[subprocess.Popen[bytes], int | None]:
    """Bubblewrap's process, and the id of the first one inside, if it came to that."""
    with contextlib.ExitStack() as stack:
        rules = stack.enter_context(unnamed_file(compiled_filter()))
        (news, news_end), (gate_end, gate) = (_pipe(stack) for _ in range(2))
        passed = {"--seccomp": rules.fileno(), "--info-fd": news_end.fileno()}
        # No --die-with-parent, which fires when the starting thread ends. A worker ends with its socket.
        options = "--unshare-all --unshare-user --as-pid-1 --new-session --hostname sandbox --cap-drop ALL"
        if is_root := os.geteuid() == 0:
            options += " --cap-add CAP_SETUID --cap-add CAP_SETGID"
            passed["--userns-block-fd"] = gate_end.fileno()
        command = [
            str(program.bubblewrap),
            *options.split(),
            *(str(word) for pair in passed.items() for word in pair),
            *map(str, _with_open_parents(_mounts(program))),
            *("--chdir", "/"),
            *_python("/run/zygote.py", _SCRATCH, f"/run/job/{program.script.name}", *program.arguments),
        ]
        variables = _variables(_SCRATCH, "/run/packages")
        process = subprocess.Popen(command, env=variables, pass_fds=tuple(passed.values()), **streams)
        news_end.close()
        inside = _first_process(news)
        if is_root and inside:
            _map_nobody(inside)
            with contextlib.suppress(BrokenPipeError):
                gate.write(b"go")
        return process, inside


def _python(*arguments: object) -> list[str]:
    return [str(_PYTHON), "-S", "-P", "-B", "-X", "utf8", *map(str, arguments)]


def _variables(scratch: str, packages: str) -> dict[str, str]:
    return {
        "PATH": f"{_PYTHON.parent}:/usr/bin:/bin",
        "HOME": scratch,
        "TMPDIR": scratch,
        "LANG": "C.UTF-8",
        "PYTHONPATH": packages,
        "PYTHONHASHSEED": "0",
        # Each thread's buffers would count against the limit of memory.
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
        **({"LD_LIBRARY_PATH": ":".join(map(str, _PYTHON_LIBRARIES))} if _needs_library_path() else {}),
    }


def _needs_library_path() -> bool:
    """Some builds of Python find their own shared library through this variable alone."""
    listed = {Path(folder).resolve() for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder}
    return bool(listed & _PYTHON_LIBRARIES)


def _with_open_parents(mounts: Iterator[tuple[Any, ...]]) -> Iterator[object]:
    """Bubblewrap makes the folders above a mount for their owner alone, who is not the job's user."""
    for mount in mounts:
        yield from ("--dir", Path(mount[-1]).parent, *mount)


def _mounts(program: Program) -> Iterator[tuple[Any, ...]]:
    for path in map(Path, _SYSTEM):
        yield ("--symlink", path.readlink(), path) if path.is_symlink() else ("--ro-bind-try", path, path)
    system = [Path(path).resolve() for path in _SYSTEM]
    own = sorted({_PYTHON, *_PYTHON_LIBRARIES, *program.readable})
    for path in [Path("/etc/ld.so.cache"), *own]:
        if not any(path.is_relative_to(folder) for folder in system):
            yield "--ro-bind-try", path, path
    # Installed packages may hold a data set's tests, or this package's own.
    for folder in sorted({p.resolve() for lib in [*system, *own] for p in lib.glob("python*/*-packages")}):
        if folder.is_dir() and any(map(folder.is_relative_to, [*system, *own])):
            yield "--tmpfs", folder, "--remount-ro", folder
    yield "--ro-bind", _ZYGOTE, "/run/zygote.py", "--ro-bind", program.script.parent, "/run/job"
    for package in program.packages:
        yield "--ro-bind", package, f"/run/packages/{package.name}"
    yield "--proc", "/proc", "--remount-ro", "/proc"
    for device in ("/dev/null", "/dev/random", "/dev/urandom"):
        yield "--dev-bind", device, device
    for name, target in {"fd": "fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}.items():
        yield "--symlink", f"/proc/self/{target}", f"/dev/{name}"
    yield "--perms", "1777", "--size", SCRATCH_BYTES, "--tmpfs", _SCRATCH, "--symlink", _SCRATCH, "/dev/shm"
    if not any(path.is_relative_to("/tmp") for path in own):
        yield "--symlink", _SCRATCH, "/tmp"
    yield "--remount-ro", "/"


def _pipe(stack: contextlib.ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return stack.enter_context(open(reader, "rb", 0)), stack.enter_context(open(writer, "wb", 0))


def _first_process(news: IO[bytes]) -> int | None:
    text = b""
    while not text.rstrip().endswith(b"}"):
        if not (more := news.read(4096)):
            return None
        text += more
    return int(json.loads(text)["child-pid"])


def _map_nobody(process: int) -> None:
    """Give root's worker another user to become. Inside a container there may be none."""
    for name in ("uid_map", "gid_map"):
        try:
            Path(f"/proc/{process}/{name}").write_text("0 0 1\n65534 65534 1\n")
        except OSError:
            with contextlib.suppress(OSError):  # bubblewrap then says what is wrong
                Path(f"/proc/{process}/setgroups").write_text("deny")
                Path(f"/proc/{process}/{name}").write_text("0 0 1\n")
