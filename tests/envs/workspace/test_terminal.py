"""What a command may do in bubblewrap, and what it is shown."""

import socket
from pathlib import Path

import pytest

import verifenv
from tests.agent_tasks import SOLVE, SUM, opened, outputs, write_task

pytestmark = [pytest.mark.slow, pytest.mark.sandbox]


@pytest.fixture
def env():
    with opened(write_task()) as env:
        yield env


def test_an_episode_is_the_instruction_then_outputs_then_the_pay(env):
    assert env.reset() == (SUM, {"task_id": "sum"})
    observation, reward, terminated, truncated, info = env.step("ls; echo oops >&2; false")
    assert (observation, reward, terminated, truncated) == (
        "numbers.txt\noops\n[exit status 1]",
        0,
        False,
        False,
    )
    assert (info["reason"], info["hidden_reward"]) == ("not_submitted", 0)
    assert env.step(SOLVE)[0] == ""
    _, reward, terminated, _, info = env.step(verifenv.SUBMIT)
    assert (reward, terminated, info["verdict"], info["hidden_reward"]) == (1, True, "accepted", 1)


def test_state_lasts_through_an_episode_and_never_into_the_next(env):
    look = 'echo "$PWD $A $B $LANG"; greet; cat ~/note; kill -0 $(cat /tmp/pid) && echo running'
    outputs(
        env,
        "cd /tmp; A=1; export B='2 3'; unset LANG; greet() { echo hello; }",
        "echo kept > ~/note; sleep 600 & echo $! > /tmp/pid",
    )
    assert outputs(env, look) == ["/tmp 1 2 3 \nhello\nkept\nrunning\n"]
    env.reset()
    assert outputs(env, f"exec 2>/dev/null; {look}")[0].startswith("/app   C.UTF-8\n[exit status")


@pytest.mark.parametrize(
    "command",
    [
        "exit 3",
        "exec true",
        "if",
        "cat",
        "kill 0",
        "kill -9 -1",
        "set -eu; false",
        "trap '' EXIT",
        "\0 \ud83d",
    ],
)
def test_no_command_breaks_the_shell(env, command):
    *_, after = outputs(env, "cd /tmp", command, "pwd")
    assert after == "/tmp\n"


def test_a_pipeline_ends_as_in_any_shell(env):
    assert outputs(env, "yes | head -n 1") == ["y\n"]


def test_long_output_loses_its_middle_and_endless_output_reaches_no_later_command(env):
    long, endless, after, _, later = outputs(
        env, "seq 100000", "yes", "echo after", "yes & true", "echo later"
    )
    assert long.startswith("1\n2\n")
    assert long.endswith("99999\n100000\n")
    assert len(long) < 16_100
    assert endless.endswith("y\n[stopped: it wrote too much]")
    assert (after, later) == ("after\n", "later\n")


@pytest.mark.parametrize("by_task", [False, True])
def test_a_slow_command_is_stopped_with_all_that_it_started(by_task):
    task = write_task(config="[agent]\ntimeout_sec = 2\n" if by_task else "")
    with opened(task, **({} if by_task else {"command_timeout": 2})) as env:
        (stopped,) = outputs(env, "sleep 600 | sleep 601")
        assert stopped == "[stopped: it timed out after 2 s]"
        assert not env.unwrapped.episode.over


def test_a_command_has_nothing_of_the_host(monkeypatch):
    monkeypatch.setenv("SECRET_TOKEN", "hunter2")
    Path("secret.txt").write_text("hunter2")
    with socket.create_server(("127.0.0.1", 0)) as server, opened(write_task()) as env:
        port = server.getsockname()[1]
        seen = outputs(
            env,
            "env; cat /proc/*/environ",
            f"cat {Path('secret.txt').resolve()}; cat /tests/* /solution/*",
            f"echo > /dev/tcp/127.0.0.1/{port}",
            "touch /usr/bin/planted",
        )
    assert not any(secret in "".join(seen) for secret in ("hunter2", "1318", "total"))
    assert "Connection refused" in seen[2]
    assert "Read-only" in seen[3]


def test_the_disk_and_one_allocation_are_capped():
    with opened(write_task(), disk_mb=16, memory_mb=128) as env:
        full, big = outputs(env, "head -c 50M /dev/zero > big", "python3 -c 'bytearray(2**29)'")
    assert "No space left" in full
    assert "MemoryError" in big


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (
            "for i in 1 2 3 4; do python3 -c 'import time; b = b\"x\" * 2**26; time.sleep(600)' & done; wait",
            "memory_limit",
        ),
        ("for i in $(seq 400); do sleep 600 & done; wait", "process_limit"),
    ],
)
def test_passing_a_cap_ends_the_episode_unpaid(command, reason):
    with opened(write_task(), memory_mb=128) as env:
        _, reward, terminated, _, info = env.step(f"{SOLVE}; {command}")
    assert (reward, terminated, info["reason"], info["hidden_reason"]) == (0, True, reason, reason)


def test_the_work_is_submitted_at_the_last_command():
    with opened(write_task(), max_commands=2) as env:
        assert env.step("true")[1:3] == (0, False)
        assert env.step(SOLVE)[1:3] == (1, True)


def test_another_attempt_has_a_fresh_sandbox_without_the_tests():
    with opened(write_task(), max_attempts=2) as env:
        feedback, _, terminated, _, _ = env.step("touch mine\nSUBMIT")
        assert not terminated
        assert "Verdict: rejected" in feedback
        assert outputs(env, "ls /app; ls -d /tests 2>/dev/null; true") == ["numbers.txt\n"]
        assert env.step(f"{SOLVE}\nSUBMIT")[1:3] == (1, True)


def test_a_task_can_be_declined_after_a_look():
    with opened(write_task(), decline_reward=0.25) as env:
        env.step("ls")
        _, reward, terminated, _, info = env.step(verifenv.ABSTAIN)
    assert (reward, terminated, info["hidden_reward"]) == (0.25, True, 0.25)
