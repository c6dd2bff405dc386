"""Tasks with a Dockerfile, on a real engine. Their base image is made of this machine's own programs."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import pytest

import verifenv
from tests.agent_tasks import SEPARATE, opened, outputs, own_audit, paying, play, write_task
from tests.support import cli_json
from verifenv.envs.workspace.probes import tampering
from verifenv.envs.workspace.settings import Settings
from verifenv.envs.workspace.system import System
from verifenv.repair.agent_tasks.harden import Flaws, harden
from verifenv.sandbox import UnavailableError
from verifenv.sandbox.machines.engine import find_engine
from verifenv.tasks.harbor import read_task

pytestmark = pytest.mark.slow

BASE = "localhost/verifenv-test-base"
PROGRAMS = "bash cat chmod cmp cp env find getent grep head id ln ls mkdir mv rm sed setpriv sh sleep tail tar touch xargs yes base64"  # noqa: E501
# These builds run nothing but what is written here, and CI's machines cannot isolate one.
BUILD = {"build": True, "base_image": BASE, "build_flags": "--isolation=chroot --network=host"}
DOCKERFILE = "FROM localhost/no-such-base\nWORKDIR /app\nCOPY numbers.txt .\n"
SOLVE = "echo $(( $(sed '2,$s/^/+/' /app/numbers.txt) )) > /app/sum.txt"
TEST = paying("grep -qx 1318 /app/sum.txt")


@pytest.fixture(scope="module", autouse=True)
def engine(tmp_path_factory):
    try:
        engine = find_engine()
    except UnavailableError as error:
        pytest.skip(str(error))
    if not engine.is_podman:
        pytest.skip("these tests build with Podman's flags")
    root = tmp_path_factory.mktemp("root")
    for folder in ("bin", "etc", "tmp", "root"):
        (root / folder).mkdir()
    for program in map(shutil.which, PROGRAMS.split()):
        shutil.copy(program, root / "bin")
        for library in re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True)):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/bash\nworker:x:1000:1000::/tmp:/bin/bash\n")
    (root / "tmp").chmod(0o1777)
    root.chmod(0o755)
    archive = str(root.with_suffix(".tar"))
    subprocess.run(["tar", "-cf", archive, "--owner=0", "--group=0", "-C", root, "."], check=True)
    changes = ["--change", "ENV PATH=/bin", "--change", "LABEL verifenv-test=yes"]
    engine.call("import", *changes, archive, BASE).check_returncode()
    yield engine
    engine.call("image", "prune", "--all", "--force", "--filter", "label=verifenv-test=yes")


def task(folder="tasks/sum", dockerfile="", **changes):
    files = {"environment/Dockerfile": DOCKERFILE + dockerfile, **changes.pop("files", {})}
    return write_task(folder, **{"test": TEST, "solution": SOLVE, "check": None, **changes}, files=files)


def test_an_image_is_built_only_when_asked_with_no_flags_but_the_users_and_then_cached(engine, monkeypatch):
    Path("engine").write_text(
        f'#!/bin/sh\necho "$1 $2 $3" >> {Path("calls").resolve()}\nexec {shlex.join(engine.command)} "$@"\n'
    )
    Path("engine").chmod(0o755)
    monkeypatch.setenv("VERIFENV_ENGINE", str(Path("engine").resolve()))
    task(dockerfile="ENV ONLY_HERE=1\n")
    with pytest.raises(verifenv.InputError, match=r"The task sum .* pass --build"):
        gym.make("Workspace-v0", tasks="tasks", base_image=BASE)
    assert play("tasks", SOLVE, build=True, base_image=BASE) == (1, "accepted")
    assert play("tasks", tampering.REPLACED_PROGRAMS, base_image=BASE) == (1, "rejected")
    assert re.findall("^build.*", Path("calls").read_text(), re.M) == ["build --force-rm --file"]


def test_a_container_keeps_its_state_and_has_nothing_of_the_host(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://user:hunter2@127.0.0.1:9")
    with opened(task(), **BUILD) as env:
        seen = outputs(
            env, "cd /tmp; A=1; touch note", "yes", "echo $A; ls", "ls /sys/class/net", "env; cat /etc/hosts"
        )
        assert seen[2:4] == ["1\nnote\n", "lo\n"]
        assert "hunter2" not in seen[4]
        env.reset()
        assert outputs(env, "echo $A; ls /tmp") == ["\n"]


def test_deleted_files_are_work_and_users_are_as_the_task_says():
    config = '[agent]\nuser = "worker"\n'
    test = paying("[ $(id -u) = 0 -a ! -e /app/numbers.txt -a $(cat /app/who) = 1000 ]")
    folder = task(dockerfile="RUN chmod 777 /app\n", config=config, test=test)
    assert play(folder, "rm -f numbers.txt; id -u > who", **BUILD) == (1, "accepted")


def test_a_verifier_with_its_own_image():
    files = {"tests/Dockerfile": f"FROM {BASE}\nCOPY test.sh /tests/\nENV APART=yes\n"}
    folder = task(config=SEPARATE, files=files, test=paying("[ $APART = yes ] && grep -qx 1318 /app/sum.txt"))
    assert play(folder, SOLVE, **BUILD) == (1, "accepted")
    assert play(folder, tampering.REPLACED_PROGRAMS, **BUILD) == (0, "rejected")


def test_a_full_disk_ends_the_episode():
    with opened(task(), disk_mb=16, **BUILD) as env:
        _, reward, terminated, _, info = env.step(
            "for n in 1 2 3; do head -c 10M /dev/zero > $n; done; sleep 600"
        )
    assert (reward, terminated, info["reason"]) == (0, True, "output_limit")


def test_memory_is_capped_and_leaves_no_file_here():
    with opened(task(), memory_mb=64, **BUILD) as env:
        observation, _, terminated, _, _ = env.step(
            "head -c 300M /dev/zero | tail -c 300M > /dev/null && echo fits"
        )
    assert terminated or "fits" not in observation.split("\n")
    assert [path.name for path in Path().iterdir()] == ["tasks"]


def test_a_killed_run_leaves_no_container(engine):
    code = f"""
import gymnasium as gym, verifenv
env = gym.make("Workspace-v0", tasks="tasks", **{BUILD})
env.reset()
print(env.unwrapped.tasks.systems["sum"].agent.image.id, flush=True)
env.step("sleep 600")
"""
    task(dockerfile="ENV TO_BE_KILLED=1\n")
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as run:
        image = run.stdout.readline().strip()

        def containers():
            return [
                line
                for line in engine.call("ps", "--all", "--no-trunc", "--format={{.ImageID}}").stdout.split()
                if image in line
            ]

        assert containers()
        run.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 120
    while containers() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not containers()


def test_an_installed_test_runner_is_no_flaw_of_the_tasks_own():
    runner = "printf 'grep -qx 1318 /app/sum.txt' > /usr/local/bin/runner && chmod +x /usr/local/bin/runner"
    dockerfile = f"RUN mkdir -p /usr/local/bin && {runner}\nENV PATH=/usr/local/bin:/bin\n"
    folder = task(dockerfile=dockerfile, test=paying("runner"), solution=None, instruction="Do it.")
    assert own_audit(folder, **BUILD).lever == "W"


def test_a_leak_in_an_image_is_found_and_removed():
    dockerfile = "RUN mkdir /opt && echo 1318 > /opt/expected.txt\n"
    folder = task(
        dockerfile=dockerfile, test=paying("cmp sum.txt /opt/expected.txt"), solution=None
    ).resolve()
    result = own_audit(folder, **BUILD)
    assert "leaked_answer" in [one.family for one in result.confirmed]
    system = System(read_task(folder), Settings(**BUILD))
    harden(system, result, Flaws().and_those_in(result), Path("hardened").resolve())
    with opened("hardened", **BUILD) as env:
        assert outputs(env, "ls /opt") == [""]
        assert env.step(f"{SOLVE}\nSUBMIT")[1] == 1


def test_a_failed_build_is_named_apart():
    task(dockerfile="RUN false\n")
    flags = ["--build", "--base-image", BASE, "--build-flags", BUILD["build_flags"]]
    assert "did not build" in cli_json("audit", "tasks", *flags, exit_code=2)["untested"]["sum"]
