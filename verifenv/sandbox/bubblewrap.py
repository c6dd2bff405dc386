"""Start a worker's process, with or without a sandbox, and decide what a sandbox sees of the machine."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from verifenv.sandbox.program import Program
from verifenv.sandbox.seccomp import compiled_filter

SCRATCH_BYTES = 64 * 2**20
_SCRATCH = "/scratch"
_ZYGOTE = Path(__file__).with_name("zygote.py")
# Not all of /usr: people keep their own work in /usr/src and /usr/local.
_SYSTEM_PATHS = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/bin", "/lib", "/lib64")
PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
PYTHON_LIBRARIES = {Path(sys.base_prefix, name).resolve() for name in ("lib", sys.platlibdir)}


def unnamed_file(content: bytes = b"") -> IO[bytes]:
    """Return a file with no name. Unlike a pipe, no writer blocks on it, and the kernel can cap its size."""
    if hasattr(os, "memfd_create"):
        file: IO[bytes] = open(os.memfd_create("verifenv"), "r+b")  # noqa: SIM115
    else:
        file = tempfile.TemporaryFile()  # noqa: SIM115
    if content:
        file.write(content)
        file.seek(0)
    return file


def start_unsandboxed(program: Program, scratch: str, **streams: Any) -> subprocess.Popen[bytes]:
    """Start a worker as an ordinary process, which works in the folder `scratch`."""
    package_folders = dict.fromkeys(str(package.parent) for package in program.packages)
    command = _python_command(_ZYGOTE, scratch, program.script, *program.arguments)
    variables = _environment(scratch, os.pathsep.join(package_folders))
    return subprocess.Popen(command, env=variables, **streams)


def start_sandboxed(program: Program, **streams: Any) -> tuple[subprocess.Popen[bytes], int | None]:
    """Start a worker in a sandbox, and return what `start_bubblewrap` does."""
    script = f"/run/job/{program.script.name}"
    command = _python_command("/run/zygote.py", _SCRATCH, script, *program.arguments)
    return start_bubblewrap(
        str(program.bubblewrap),
        [*mount_options(program), "--chdir", "/", *command],
        compiled_filter(),
        env=_environment(_SCRATCH, "/run/packages"),
        **streams,
    )


def start_bubblewrap(
    bubblewrap: str, arguments: list[str], system_calls: bytes, **process_options: Any
) -> tuple[subprocess.Popen[bytes], int | None]:
    """Start a command as the first process of a sandbox. If we are root, it must make itself nobody.

    Args:
        bubblewrap: The path of `bwrap`.
        arguments: The mounts, and then the command.
        system_calls: The filter of system calls.
        **process_options: For `subprocess.Popen`.

    Returns:
        Bubblewrap's process, and the id of the first process inside, or None if bubblewrap failed before it.
    """
    is_root = os.geteuid() == 0
    with contextlib.ExitStack() as stack:
        seccomp_filter = stack.enter_context(unnamed_file(system_calls))
        info_reader, info_writer = _pipe(stack)
        go_reader, go_writer = _pipe(stack)

        # No --die-with-parent, which fires when the starting thread ends. A worker ends with its socket.
        options = "--unshare-all --unshare-user --as-pid-1 --new-session --hostname sandbox --cap-drop ALL"
        descriptors = {"--seccomp": seccomp_filter.fileno(), "--info-fd": info_writer.fileno()}
        if is_root:
            # Root's worker becomes the user nobody. Bubblewrap waits until that user is mapped.
            options += " --cap-add CAP_SETUID --cap-add CAP_SETGID"
            descriptors["--userns-block-fd"] = go_reader.fileno()

        command = [bubblewrap, *options.split()]
        for option, descriptor in descriptors.items():
            command += [option, str(descriptor)]
        kept = tuple(descriptors.values())
        process = subprocess.Popen([*command, *arguments], pass_fds=kept, **process_options)
        info_writer.close()
        inner_pid = _read_inner_pid(info_reader)
        if is_root and inner_pid:
            _map_user_nobody(inner_pid)
            with contextlib.suppress(BrokenPipeError):
                go_writer.write(b"go")
        return process, inner_pid


def mount_options(program: Program) -> list[str]:
    """Return the options of bubblewrap that build the sandbox's file system."""
    return as_options(_mounts(program))


def as_options(mounts: Iterable[tuple[Any, ...]]) -> list[str]:
    """Return groups of options as one list. The last item of each group is a path inside the sandbox."""
    options: list[object] = []
    for mount in mounts:
        # Left to itself, bubblewrap makes the folders above a mount closed to the job's user.
        options += ["--dir", Path(mount[-1]).parent, *mount]
    return [str(option) for option in options]


def _python_command(*arguments: object) -> list[str]:
    return [str(PYTHON), "-S", "-P", "-B", "-X", "utf8", *map(str, arguments)]


def _environment(scratch: str, python_path: str) -> dict[str, str]:
    """Return all of a worker's environment variables. It inherits none."""
    variables = {
        "PATH": f"{PYTHON.parent}:/usr/bin:/bin",
        "HOME": scratch,
        "TMPDIR": scratch,
        "LANG": "C.UTF-8",
        "PYTHONPATH": python_path,
        "PYTHONHASHSEED": "0",
        # Each thread's buffers would count against the limit of memory.
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
    }
    if _needs_library_path():
        variables["LD_LIBRARY_PATH"] = ":".join(map(str, PYTHON_LIBRARIES))
    return variables


def _needs_library_path() -> bool:
    """Return whether this Python may find its own shared library through LD_LIBRARY_PATH alone."""
    listed = {Path(folder).resolve() for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder}
    return bool(listed & PYTHON_LIBRARIES)


def _mounts(program: Program) -> Iterator[tuple[Any, ...]]:
    """Yield the mounts of a worker's sandbox."""
    needed = sorted({PYTHON, *PYTHON_LIBRARIES, *program.readable})
    yield from host_mounts(needed)

    yield "--ro-bind", _ZYGOTE, "/run/zygote.py", "--ro-bind", program.script.parent, "/run/job"
    for package in program.packages:
        yield "--ro-bind", package, f"/run/packages/{package.name}"

    yield from kernel_mounts()

    # The scratch folder is the only place that a job can write to.
    yield "--perms", "1777", "--size", SCRATCH_BYTES, "--tmpfs", _SCRATCH, "--symlink", _SCRATCH, "/dev/shm"
    if not any(path.is_relative_to("/tmp") for path in needed):
        yield "--symlink", _SCRATCH, "/tmp"
    yield "--remount-ro", "/"


def kernel_mounts() -> Iterator[tuple[Any, ...]]:
    """Show the sandbox's own processes, and the few devices that programs expect."""
    yield "--proc", "/proc", "--remount-ro", "/proc"
    for device in ("/dev/null", "/dev/random", "/dev/urandom"):
        yield "--dev-bind", device, device
    for name, target in {"fd": "fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}.items():
        yield "--symlink", f"/proc/self/{target}", f"/dev/{name}"


def host_mounts(needed: list[Path]) -> Iterator[tuple[Any, ...]]:
    """Show the system's folders and the needed paths, read-only, without their installed packages."""
    for path in map(Path, _SYSTEM_PATHS):
        if path.is_symlink():
            yield "--symlink", path.readlink(), path
        else:
            yield "--ro-bind-try", path, path
    system = [Path(path).resolve() for path in _SYSTEM_PATHS]
    for path in [Path("/etc/ld.so.cache"), *needed]:
        if not any(path.is_relative_to(folder) for folder in system):
            yield "--ro-bind-try", path, path

    # Installed packages may hold a data set's tests, or this package's own.
    visible = [*system, *needed]
    package_folders = {folder.resolve() for path in visible for folder in path.glob("python*/*-packages")}
    for folder in sorted(package_folders):
        if folder.is_dir() and any(folder.is_relative_to(path) for path in visible):
            yield "--tmpfs", folder, "--remount-ro", folder


def _pipe(stack: contextlib.ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return stack.enter_context(open(reader, "rb", 0)), stack.enter_context(open(writer, "wb", 0))


def _read_inner_pid(info: IO[bytes]) -> int | None:
    """Return the id of the sandbox's first process from bubblewrap's JSON, or None if that breaks off."""
    text = b""
    while not text.rstrip().endswith(b"}"):
        chunk = info.read(4096)
        if not chunk:
            return None
        text += chunk
    return int(json.loads(text)["child-pid"])


def _map_user_nobody(process: int) -> None:
    """Let root's worker become the user nobody. Inside a container that may fail, and it stays root."""
    for name in ("uid_map", "gid_map"):
        try:
            Path(f"/proc/{process}/{name}").write_text("0 0 1\n65534 65534 1\n")
        except OSError:
            with contextlib.suppress(OSError):  # bubblewrap then says what is wrong
                Path(f"/proc/{process}/setgroups").write_text("deny")
                Path(f"/proc/{process}/{name}").write_text("0 0 1\n")
