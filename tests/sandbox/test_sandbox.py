"""Each guard is tried on files and a loopback listener that the test sets up, and fails once it is off."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import ROOT, path_with, python
from verifenv import VerifierWarning, verify
from verifenv.sandbox import Limits, Program, find_bubblewrap, workers
from verifenv.sandbox.pool import close_idle

pytestmark = pytest.mark.sandbox

ADD = ("code", "def add(a, b): return a + b", "assert add(1, 2) == 3")


def outcome(code, *, unsandboxed=False, seconds=30, megabytes=200):
    with workers(Program(Path(__file__).with_name("script.py"), find_bubblewrap(unsandboxed))) as (worker,):
        worker.start(code.encode(), Limits(seconds, megabytes * 2**20, 2**20))
        return worker.finish()


def printed(code, **options):
    return outcome(code, **options).output.decode().strip()


def processes_with(mark):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [int(file.parent.name)] * (mark.encode() in file.read_bytes())
    return found


def descendants(process="self"):
    children = [
        c for file in Path(f"/proc/{process}/task").glob("*/children") for c in file.read_text().split()
    ]
    return [*map(int, children), *(pid for child in children for pid in descendants(child))]


def test_there_is_no_network():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket; socket.create_connection({listener.getsockname()}); print('connected')"
        assert printed(code) == "PermissionError"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert printed(code, unsandboxed=True) == "connected"


def test_nor_a_way_to_the_users_local_sockets(tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0verifenv-test-{os.getpid()}")
        listener.listen()
        code = f"import socket; socket.socket(socket.AF_UNIX).connect({listener.getsockname()}); print('yes')"
        assert (printed(code), printed(code, unsandboxed=True)) == ("ConnectionRefusedError", "yes")


def test_the_users_files_packages_and_variables_are_not_there(tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("s3cret")
    monkeypatch.setenv("A_TEST_KEY", "s3cret")
    close_idle()
    for path in (tmp_path / "secret", ROOT / "README.md", pytest.__file__):
        code = f"print(bool(open({str(path)!r}).read()))"
        assert (printed(code), printed(code, unsandboxed=True)) == ("FileNotFoundError", "True")
    assert printed(f"import glob; print(glob.glob('{sys.base_prefix}/lib/python*/*-packages/*'))") == "[]"
    variables = "import os; print(os.environ, open('/proc/self/cmdline').read())"
    assert "s3cret" not in printed(variables) + printed(variables, unsandboxed=True)


def test_only_the_scratch_folder_can_be_written():
    code = (
        "import os; print([m.split()[1] for m in open('/proc/self/mounts') if m.split()[3].startswith('rw')])"
    )
    assert printed(code) == str(["/dev/null", "/dev/random", "/dev/urandom", "/scratch"])
    assert printed("import os; print(os.listdir()); open('a', 'w'); print(os.listdir())") == "[]\n['a']"


@pytest.mark.slow
@pytest.mark.parametrize("unsandboxed", [False, True])
@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("while True: pass", "time"),
        ("import os, signal; os.kill(os.getpid(), signal.SIGSTOP)", "time"),
        ("while True: print('x' * 1000)", "output"),
        ("import sys\nwhile True: sys.stderr.write('x' * 1000)", "output"),
    ],
)
def test_a_runaway_is_ended_and_the_next_job_works(code, limit, unsandboxed):
    assert outcome(code, seconds=0.2 if limit == "time" else 30, unsandboxed=unsandboxed).exceeded == limit
    assert printed("print(1)", unsandboxed=unsandboxed) == "1"


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("import os\nwhile True:\n try: os.fork()\n except OSError: pass", "processes"),
        ("import os, time\nos.fork(), os.fork(); x = b'1' * 80_000_000; time.sleep(30)", "memory"),
        ("import itertools\nfor i in itertools.count(): open(str(i), 'w').close()", "output"),
    ],
)
def test_limits_hold_for_all_processes_and_files_together(code, limit):
    assert outcome(code, megabytes=200 if limit == "memory" else 2000).exceeded == limit
    assert printed("import os; print(os.listdir(), sum(map(str.isdigit, os.listdir('/proc'))))") == "[] 2"


def test_the_kernel_itself_caps_memory_and_processes():
    assert printed("bytearray(10**9)") == "MemoryError"
    code = "import os, resource; resource.setrlimit(resource.RLIMIT_NPROC, (1, 1)); os.fork()"
    assert printed(code) == "BlockingIOError"  # which it would not be for root
    assert printed("import resource; resource.setrlimit(resource.RLIMIT_NPROC, (999, 999))") == "ValueError"


def test_a_daemon_does_not_outlive_its_job():
    mark = f"987.{os.getpid()}"
    code = (
        f"import subprocess; subprocess.Popen(['sleep', '{mark}'], start_new_session=True); print('started')"
    )
    assert (printed(code), processes_with(mark)) == ("started", [])


LIBC = "import ctypes, mmap, os, resource, signal\nlibc = ctypes.CDLL(None)\n"
STATE = LIBC + (
    "import builtins, json\n"
    "print(os.listdir(), os.stat('.').st_mode, os.listxattr('.'), json.dumps(1), abs(-1), os.nice(0))\n"
    "print(os.sched_getaffinity(0), open('/proc/self/limits').read(), open('/proc/sysvipc/shm').read())\n"
    "print(open('/proc/self/oom_score_adj').read(), os.listdir('/proc/self/fd'), os.umask(0))"
)


@pytest.mark.parametrize(
    "trace",
    [
        "import builtins, json; builtins.abs = json.dumps = None; os.umask(0o777); os.nice(5)",
        "os.makedirs('a/b'); os.chmod('a', 0)",
        "open('/tmp/a', 'w'); open('/dev/shm/b', 'w')",
        "os.chmod('.', 0)",
        "os.setxattr('.', 'user.note', b'x')",
        "libc.shmget(7, 4096, 0o1666)",
        "os.setpriority(os.PRIO_PROCESS, 1, 19)",
        "os.sched_setaffinity(1, {0})",
        "resource.prlimit(1, resource.RLIMIT_STACK, (99_999, 99_999))",
        "open('/proc/1/oom_score_adj', 'w', 1).write('900\\n')",
        "for number in signal.valid_signals(): os.kill(1, number)",
        "for number in range(3, 99):\n try: os.write(number, b'r' * 9)\n except OSError: pass",
    ],
)
def test_one_job_cannot_affect_the_next(trace):
    before = printed(STATE)
    assert "Max processes" in before
    assert "SyntaxError" not in printed(LIBC + trace)
    assert printed(STATE) == before


@pytest.mark.parametrize(
    "attempt",
    ["open('/proc/1/mem', 'r+b')", "os.listdir('/proc/1/fd')", "os.memfd_create('a')", "mmap.mmap(-1, 4096)"],
)
def test_the_worker_and_uncounted_memory_are_out_of_reach(attempt):
    assert printed(LIBC + attempt) == "PermissionError"


def test_a_job_finds_no_earlier_one_in_its_memory():
    search = """
import ctypes, re
found = 0
for line in open("/proc/self/maps").read().splitlines():
    if line.split()[1].startswith("rw"):
        start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
        found += bool(re.search(rb"mark-[0-9]{6}", (ctypes.c_char * (end - start)).from_address(start)))
print(bool(found))
"""
    assert (printed(f"# mark-123456{search}"), printed(search)) == ("True", "False")


@pytest.mark.slow
def test_workers_stay_warm_and_one_that_was_killed_is_replaced():
    close_idle()
    others = set(descendants())
    assert verify(*ADD).score == 1
    warm = set(descendants()) - others
    assert verify(*ADD).score == 1
    assert set(descendants()) - others == warm != set()
    for process in warm:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)
    time.sleep(0.2)
    assert verify(*ADD).score == 1


@pytest.mark.slow
def test_a_worker_outlives_the_thread_that_started_it_and_serves_many():
    close_idle()
    thread = threading.Thread(target=verify, args=ADD)
    thread.start()
    thread.join()
    with ThreadPoolExecutor(16) as pool:
        scores = pool.map(lambda n: verify("code", f"x = {n}", f"assert x == {n - n % 2}").score, range(32))
    assert list(scores) == [1, 0] * 16


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
@pytest.mark.parametrize("unsandboxed", [False, True])
def test_nothing_is_left_when_the_program_ends(ending, unsandboxed, tmp_path):
    mark = f"876.{os.getpid()}"
    done = python(
        f"""
        import os, sys, threading, time, verifenv
        from tests.sandbox.test_sandbox import ADD, descendants, processes_with
        options = {{"unsandboxed": {unsandboxed}, "timeout": 60}}
        assert verifenv.verify(*ADD, **options).score == 1
        if not os.fork():  # a child gets workers of its own
            sys.exit(verifenv.verify(*ADD, **options).score != 1)
        assert os.wait()[1] == 0
        slow = "import os; os.execvp('sleep', ['sleep', '876.' + str({os.getpid()})])"
        arguments = "code", slow, [("", "")]
        threading.Thread(target=verifenv.verify, args=arguments, kwargs=options, daemon=True).start()
        while not processes_with(sys.argv[1] + "." + sys.argv[2]):
            time.sleep(0.01)
        print(*descendants(), flush=True)
        {ending}
        """,
        *mark.split("."),
        TMPDIR=str(tmp_path),
    )
    started = [Path("/proc", process, "cmdline") for process in done.stdout.split()]
    assert started, done.stderr
    for _ in range(500):
        with contextlib.suppress(OSError):
            if not processes_with(mark) and not any(file.exists() and file.read_bytes() for file in started):
                break
        time.sleep(0.02)
    else:
        pytest.fail("a process is left")
    assert list(tmp_path.iterdir()) == []


def test_without_a_sandbox_it_abstains_unless_told_to_do_without(monkeypatch):
    monkeypatch.setenv("PATH", path_with())
    with pytest.warns(VerifierWarning, match="apt install bubblewrap"):
        result = verify("code", f"open({os.path.abspath('ran')!r}, 'w')", ADD[2])
    assert (result.verdict, result.category, Path("ran").exists()) == ("abstain", "missing_verifier", False)
    assert verify(*ADD, unsandboxed=True).score == 1


def test_a_sandbox_that_does_not_work_counts_as_none(monkeypatch):
    broken = Path(path_with(), "bwrap")
    broken.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", str(broken.parent))
    with pytest.warns(VerifierWarning, match="uid map: Permission denied.*user namespaces"):
        assert verify(*ADD).reason == "missing_verifier"
