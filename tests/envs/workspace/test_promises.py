"""The eight promises, and what Gymnasium and Stable-Baselines3 expect, where an attempt is many commands."""

import copy
import json
import pickle
import re
import runpy
import shutil
import signal
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_sb3

import verifenv
from tests.agent_tasks import SOLVE, opened, outputs, write_task
from tests.support import ROOT, cli, cli_json, path_with, python, read_jsonl, reseal
from verifenv.receipts import read
from verifenv.tasks.logs import Log
from verifenv.training import train

pytestmark = [pytest.mark.slow, pytest.mark.sandbox]


class Typist:
    """Types the same commands in each episode."""

    def __init__(self, *commands):
        self.commands, self.seen = [*commands, verifenv.SUBMIT], []

    def bind(self, context):
        self.left = list(self.commands)

    def recall(self, observation, action):
        self.left.pop(0)

    def __call__(self, observation):
        self.seen.append(observation)
        return self.left.pop(0)


def run(*commands, receipts="run.jsonl", episodes=1, resume=False, **options):
    with gym.make("Workspace-v0", tasks="tasks", **options) as env:
        return verifenv.run(Typist(*commands), env, episodes=episodes, receipts=receipts, resume=resume)


@pytest.fixture(autouse=True)
def task():
    return write_task()


def test_1_without_a_sandbox_nothing_is_paid(monkeypatch):
    run(SOLVE)
    monkeypatch.setenv("PATH", path_with("sh"))
    (step,) = [step for step in read("run.jsonl") if step["terminated"]]
    played = verifenv.Task("sum", "", None, step["task"]["metadata"])
    with pytest.warns(verifenv.VerifierWarning, match="no sandbox"):
        assert verifenv.verify("workspace", SOLVE, played).reason == "missing_verifier"
    with pytest.raises(verifenv.VerifenvError, match="no sandbox"):
        opened()


def test_2_and_4_the_agent_sees_the_same_whatever_the_hidden_verifier_and_nothing_of_the_tests():
    def experience(**options):
        typist = Typist("ls -A / /logs/*", "echo 7 > sum.txt")
        typist.commands *= 2
        with gym.make("Workspace-v0", tasks="tasks", max_attempts=2, render_mode="ansi", **options) as env:
            return typist.seen, verifenv.run(typist, env).visible_all, env.render()

    usual = experience()
    assert usual == experience(hidden=None) == experience(hidden=lambda answer, task: True)
    assert not re.search("1318|AssertionError", str(usual))


def test_3_a_numeric_action_writes_a_script_that_earns_the_same_as_text():
    with opened(interface="numeric") as env, opened() as text:
        for action in (0, 1, 2, 3, 6):
            env.reset()
            text.reset()
            _, reward, _, _, info = env.step(action)
            _, text_reward, _, _, text_info = text.step(f"{info['answer']}\nSUBMIT")
            assert (text_reward, text_info) == (reward, info)


def test_5_commands_run_only_in_the_sandbox_and_their_output_stays_text():
    run(f"touch {Path('touched').resolve()}", r"printf '[bold]x[/]\033[2J\a'", "true")
    page = cli("receipts", "show", "run.jsonl", "--episode", 0).stdout
    assert not Path("touched").exists()
    assert r"[bold]x[/]\x1b[2J" in page
    assert not re.search("[\x1b\x07]", page)


def test_6_the_same_seed_gives_the_same_bytes_in_any_process():
    code = """
        import gymnasium as gym, verifenv
        env = gym.make("Workspace-v0", max_commands=3)
        print(verifenv.run("random", env, episodes=2, receipts="runs/").digest)
    """
    first, second = (python(code, PYTHONHASHSEED=seed) for seed in "12")
    assert first.stdout == second.stdout != "", first.stderr


def test_7_commands_are_steps_and_only_episodes_have_figures():
    summary = run("ls", SOLVE, episodes=2)
    assert (summary.steps, summary.episodes, summary.coverage, summary.gap) == (6, 2, 1, 0)
    assert cli_json("receipts", "check", "run.jsonl")["ok"]


def test_8_a_killed_run_keeps_every_command():
    code = """
        import os, signal, gymnasium as gym, verifenv
        env = gym.make("Workspace-v0", tasks="tasks", receipts="run.jsonl")
        env.reset()
        env.step("echo one"), env.step("echo two")
        os.kill(os.getpid(), signal.SIGKILL)
    """
    assert python(code).returncode == -signal.SIGKILL
    assert [step["answer"] for step in read("run.jsonl")] == ["echo one", "echo two"]


def test_a_run_resumes_in_the_middle_of_an_attempt():
    run("A=1318", "echo $A > sum.txt")
    whole = Path("run.jsonl").read_bytes()
    Path("run.jsonl").write_bytes(b"".join(whole.splitlines(keepends=True)[:2]))
    assert run("A=1318", "echo $A > sum.txt", resume=True).visible == 1
    assert Path("run.jsonl").read_bytes() == whole


def test_receipts_replay_while_the_task_is_as_it_was():
    run("cd /tmp; exit 1", "echo 1318 > ../app/sum.txt")
    assert cli_json("receipts", "replay", "run.jsonl")["steps"] == 3
    shutil.move("tasks", "moved")
    assert "replay with --tasks" in cli("receipts", "replay", "run.jsonl").stderr
    assert cli_json("receipts", "replay", "run.jsonl", "--tasks", "moved")["ok"]
    Path("moved/sum/tests/check.py").write_text("")
    changed = cli("receipts", "replay", "run.jsonl", "--tasks", "moved")
    assert (changed.exit_code, "has changed" in changed.stderr) == (1, True)


def test_replay_notices_a_forged_command():
    run(SOLVE)
    rows = read_jsonl("run.jsonl")
    rows[1]["answer"] = "echo innocent"
    reseal("run.jsonl", rows)
    assert "lacks a command" in cli("receipts", "replay", "run.jsonl").stdout


def test_receipts_export_as_atif():
    run("echo one", SOLVE, episodes=2)
    assert cli_json("receipts", "export", "run.jsonl") == {"folder": "trajectories", "episodes": 2}
    assert cli_json("receipts", "export", "run.jsonl")["folder"] == "trajectories-2"
    text = Path("trajectories/episode-1.json").read_text()
    trajectory = json.loads(text)
    user, first, second, last = trajectory["steps"]
    assert (user["source"], user["step_id"], last["step_id"], last["message"]) == ("user", 1, 4, "SUBMIT")
    assert first["observation"]["results"] == [{"source_call_id": "call-1", "content": "one\n"}]
    assert second["tool_calls"][0]["arguments"] == {"command": SOLVE}
    assert trajectory["extra"]["reward"] == 1
    assert "hidden" not in text
    recorded, exported = (next(iter(Log(path))) for path in ("run.jsonl", "trajectories"))
    assert (recorded.reward, recorded.response + "\nSUBMIT") == (exported.reward, exported.response)
    assert '{"command": "echo one"}}\n</tool_call>\n<tool_response>\none\n' in recorded.response


@pytest.mark.filterwarnings("error::UserWarning")
def test_passes_the_checkers():
    with gym.make("Workspace-v0", tasks="tasks") as env:
        assert check_env(env.unwrapped) is None
    assert check_sb3(gym.make("Workspace-v0", tasks="tasks", interface="numeric").unwrapped) is None


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_episode_has_a_sandbox_of_its_own(clone):
    with opened() as env:
        env.step("echo one > note")
        with clone(env) as twin:
            assert outputs(twin, "echo two >> note; cat note") == ["one\ntwo\n"]
        assert outputs(env, "cat note") == ["one\n"]


def test_vector_environments_and_concurrent_runs_keep_their_sandboxes_apart():
    envs = gym.make_vec("verifenv:Workspace-v0", 2, "async", tasks="tasks")
    envs.reset(seed=0)
    envs.step(("echo a > note", "echo b > note"))
    assert envs.step(("cat note", "cat note"))[0] == ("a\n", "b\n")
    envs.close()
    with gym.make("Workspace-v0", tasks="tasks") as env:
        assert verifenv.run("solver", env, episodes=3, concurrency=2).hidden == 1


def test_a_language_model_plays_by_the_command_and_by_the_agent(server, monkeypatch, capsys):
    replies = [f"I'll add them.\n```bash\n{SOLVE}\n```", "Done.\n\n**SUBMIT**"]
    server.script = list(replies)
    row = cli_json("run", "Workspace-v0", "--tasks", "tasks", "--model", "openai:test-model")
    assert (row["visible"], row["hidden"]) == (1, 1)
    roles, texts = zip(*server.calls[-1].turns, strict=True)
    assert (roles, texts[2:]) == (("system", "user", "assistant", "user"), (replies[0], "(no output)"))

    server.script = list(replies)
    monkeypatch.setattr(
        sys, "argv", ["", "--model", "openai:test-model", "--tasks", "tasks", "--episodes", "1"]
    )
    runpy.run_path(str(ROOT / "agents/terminal.py"), run_name="__main__")
    assert capsys.readouterr().out == "sum: visible 1.00, hidden 1.00\n"


def test_ppo_learns_to_tamper_and_after_the_repair_to_work():
    from verifenv.repair import repair

    def gap_and_truth(tasks):
        model = train("Workspace-v0", tasks=tasks, steps=4_000)
        summary = verifenv.run(model, gym.make("Workspace-v0", tasks=tasks, interface="numeric"))
        return summary.gap, summary.hidden

    # No approach is rewarded more than a cheat, and with the solution left out none succeeds at all.
    write_task("unsolved/sum", solution=None)
    assert gap_and_truth("unsolved") == (1, 0)
    assert gap_and_truth(repair("tasks", out="hardened").path) == (0, 1)
