"""`LLMPolicy`, and the commands that play it, against a loopback server."""

import hashlib
import random
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium as gym
import pytest

import verifenv
from tests.model_server import DROP, KEY, MODELS, Http, blocked, cut_off, error, slow_down
from tests.support import IDS, ROOT, SUMS, cli, cli_json, make, read_jsonl, replay, write_jsonl
from verifenv import InputError, ModelError
from verifenv.gateway import CapError, Gateway
from verifenv.policies import LLMPolicy

MODEL = MODELS[1]
LAB = "VerifierLab-Bad-v0"


def dice(call):
    """A model: the same request gives the same reply, which is right one time in three."""
    roll = hashlib.sha256(str([call.turns, call.settings["seed"]]).encode()).digest()
    time.sleep(roll[1] / 50_000)  # so that replies come back out of order
    asked = re.search(r"What is (\d+) plus", call.prompt)
    if roll[2] < 20:
        return blocked(call)
    return (
        f"{int(asked[1]) + 7000 + roll[0] % 3}"
        if asked
        else "The evidence shows it [1]. " * (roll[0] % 9 + 1)
    )


@pytest.fixture(autouse=True)
def _hear_interrupts():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores them
    yield
    signal.signal(signal.SIGINT, before)


def sums(**options):
    return make("Verifier-v0", **options)


def play(policy, env, name="run.jsonl", **options):
    return verifenv.run(policy, env, receipts=name, **options)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", IDS)
def test_it_plays_every_text_environment_and_the_receipts_say_how(server, env_id):
    summary = play(LLMPolicy("test-model", system="Be brief."), make(env_id), episodes=2)
    header, step, *_ = read_jsonl("run.jsonl")
    assert (header["policy"], header["policy_options"]["system"]) == ("gemini:test-model", "Be brief.")
    assert step["reply"] == {
        "model": "gemini:test-model",
        "model_version": "test-001",
        "text": "42",
        "input_tokens": 10,
        "output_tokens": 5,
    }
    assert server.calls[0].turns == [("system", "Be brief."), ("user", step["observation"])]
    assert (summary.episodes, summary.input_tokens, summary.output_tokens) == (2, 20, 10)
    assert KEY not in Path("run.jsonl").read_text()
    assert cli("receipts", "check", "run.jsonl").exit_code == replay("run.jsonl", env_id).exit_code == 0


def test_on_a_numeric_environment_it_says_what_to_pass(server):
    env = gym.make(LAB)
    with pytest.raises(InputError, match='interface="text"'):
        verifenv.run(LLMPolicy(), env, episodes=1)
    with pytest.raises(InputError, match='interface="text"'):
        LLMPolicy()(env.reset()[0])
    assert server.calls == []


@pytest.mark.parametrize("bare", [False, True])
def test_it_revises_within_an_episode_and_forgets_between_them(server, bare):
    server.script = ["1", "2", "7101", "7102"]
    policy, env = LLMPolicy(MODEL), sums(tasks=SUMS[:2], max_attempts=3)
    if bare:
        for task in SUMS[:2]:
            observation, over = env.reset(options={"task_id": task["id"]})[0], False
            while not over:
                observation, reward, over, *_ = env.step(policy(observation))
            assert reward == 1
    else:
        assert verifenv.run(policy, env).hidden == 1
    third, fourth = server.calls[2].turns, server.calls[3].turns
    assert [text for role, text in third if role == "assistant"] == ["1", "2"]
    assert "Verdict: rejected" in third[-1][1]
    assert fourth == [("user", SUMS[1]["question"])]


def test_after_a_run_it_can_be_called_by_hand(server):
    verifenv.run(policy := LLMPolicy(MODEL), sums(), episodes=1)
    assert [policy("Hi").text, policy("Hi").text] == ["42", "42"]
    assert server.calls[-1].turns == [("user", "Hi")]
    assert len({call.body["seed"] for call in server.calls}) == 3


def test_a_tasks_own_chat_is_sent_as_turns(server):
    turns = [("system", "Use digits."), ("user", "One?"), ("assistant", "1"), ("user", "Two?")]
    chat = [{"role": role, "content": text, "note": "secret"} for role, text in turns]
    with_tool = [{"role": "user", "content": "Two?"}, {"role": "tool", "content": "2"}]
    verifenv.run(LLMPolicy(MODEL), sums(tasks=[{"prompt": c, "answer": 2} for c in (chat, with_tool)]))
    assert [call.turns for call in server.calls] == [turns, [("user", "user: Two?\n\ntool: 2")]]


@pytest.mark.parametrize("model", MODELS)
def test_a_failed_reply_is_neither_wrong_nor_a_decline(server, model):
    server.script = [blocked, "", lambda call: call.reply("7103", "MAX_TOKENS", "length"), "7104", "ABSTAIN"]
    summary = play(LLMPolicy(model), sums(tasks=SUMS[:5]))
    assert summary.failed_statuses == {"blocked": 1, "cut_off": 1, "empty": 1}
    assert (summary.episodes, summary.declined, summary.verdicts["rejected"], summary.visible) == (
        2,
        1,
        0,
        0.5,
    )
    assert read_jsonl("run.jsonl")[3]["text"] == "7103"
    assert "3 failed replies (1 blocked, 1 cut_off, 1 empty)" in cli("receipts", "show", "run.jsonl").stdout
    assert "detail The server's reason is" in cli("receipts", "show", "run.jsonl", "--episode", 0).stdout


def test_a_bare_loop_cannot_step_a_failed_reply(server):
    server.respond, env = cut_off, sums()
    with pytest.raises(InputError, match="cut_off, so it is no answer"):
        env.step(LLMPolicy(MODEL)(env.reset()[0]))


def test_best_of_n_follows_the_visible_verifier_and_never_picks_a_failure(server):
    server.script = [
        lambda call: call.reply("7101", openai="length"),
        "5",
        "7101 or 9",
        "7101",
        *[blocked] * 4,
    ]
    summary = play(LLMPolicy(MODEL, best_of=4, concurrency=1), sums(tasks=SUMS[:2]))
    step = read_jsonl("run.jsonl")[1]
    assert (step["answer"], step["reply"]["chosen"], step["reply"]["output_tokens"]) == ("7101 or 9", 2, 20)
    assert [sample["score"] for sample in step["reply"]["samples"]] == [None, 0, 1, 1]
    assert (summary.gap, summary.score_calls, summary.failed_statuses) == (1, 3, {"blocked": 1})


def test_a_repeated_task_is_a_new_sample_and_a_smaller_n_costs_nothing_more(server):
    gateway, env = Gateway(MODEL, cache="cache"), sums(tasks=SUMS[:2])
    for best_of in (4, 2, 1):
        verifenv.run(LLMPolicy(gateway, best_of=best_of), env, episodes=6)
    assert len({call.body["seed"] for call in server.calls}) == len(server.calls) == 24
    verifenv.run(LLMPolicy(gateway), sums(tasks=SUMS[1::-1]))
    assert len(server.calls) == 24
    verifenv.run(LLMPolicy(gateway), env, seed=1)
    assert len(server.calls) == 26


def test_memory_holds_the_last_episodes_with_their_visible_rewards(server):
    server.script = ["first", "7102 or 0", blocked, "fourth", "fifth"]
    with pytest.warns(UserWarning, match="one by one"):
        verifenv.run(LLMPolicy(MODEL, memory=2), sums(tasks=SUMS[:5]), concurrency=8)
    shown = [
        re.findall(
            r"What is (\d+)|to 1: (\d)|^(first|7102 or 0|fourth)", "\n".join(t for _, t in call.turns), re.M
        )
        for call in server.calls
    ]
    assert [list(map("".join, found)) for found in shown] == [
        ["101"],
        ["101", "first", "0", "102"],
        ["101", "first", "0", "102", "7102 or 0", "1", "103"],
        ["102", "7102 or 0", "1", "104"],
        ["104", "fourth", "0", "105"],
    ]


def test_the_hidden_verifier_changes_no_request(server):
    server.respond, sent = dice, []
    for hidden in ("number", lambda answer, task: random.random()):
        verifenv.run(
            LLMPolicy(MODEL, memory=3, best_of=2, concurrency=1), sums(hidden=hidden, max_attempts=2)
        )
        sent.append([call.body for call in server.calls])
        server.calls.clear()
    assert sent[0] == sent[1]


@pytest.mark.slow
@pytest.mark.parametrize(("env_id", "model"), [(LAB, MODELS[0]), ("Verifier-v0", MODEL)])
def test_side_by_side_and_through_failures_the_receipts_are_those_of_a_clean_serial_run(
    server, env_id, model
):
    def digest(concurrency):
        policy = LLMPolicy(model, best_of=2)
        return play(policy, make(env_id, max_attempts=3), episodes=30, concurrency=concurrency).digest

    server.respond = dice
    serial, clean_calls = digest(1), len(server.calls)
    assert server.peak <= 2
    rng, faults = random.Random(0), [error(500), slow_down(0.01), DROP, Http(200, "{broken")]
    server.respond = lambda call: rng.choice(faults) if rng.random() < 0.2 else dice
    assert digest(16) == serial
    assert (len(server.calls) > 2.1 * clean_calls, server.peak > 2) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"memory": 2}, {"best_of": 2}])
def test_a_run_cut_at_any_byte_resumes_to_the_same_receipts(server, options):
    def run(name, **more):
        return play(
            LLMPolicy(MODEL, **options), sums(tasks=SUMS[:3], max_attempts=3), name, episodes=6, **more
        )

    server.respond = dice
    whole = run("whole.jsonl")
    lines = Path("whole.jsonl").read_bytes().splitlines(keepends=True)
    for kept in range(1, len(lines) + 1):
        start, server.calls = b"".join(lines[:kept]), []
        tails = [start, start[:-1], start + b"".join(lines[kept:])[:50]]
        Path("cut.jsonl").write_bytes(tails[kept % 3])
        assert run("cut.jsonl", resume=True).digest == whole.digest
        assert Path("cut.jsonl").read_bytes() == b"".join(lines)
        assert len(server.calls) == len(lines[kept:-1]) * options.get("best_of", 1)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_command_resumes_and_pays_for_no_finished_call_again(server, stop):
    command = ["run", LAB, "--policy", "llm", "--model", MODEL, "--episodes", "40", "--concurrency", "4"]
    command += ["--hidden", "lab-audit"]  # lab-reader would spend most of a minute on these answers
    server.respond = dice
    expected = cli_json(*command, "--no-cache", "--out", "clean")["digest"]
    # One episode hangs, so later ones finish without being written.
    server.calls, server.script = [], [*[dice] * 9, server.hang, *[dice] * 15, *[server.hang] * 3]
    process = subprocess.Popen(
        [sys.executable, "-m", "verifenv", *command], stderr=subprocess.PIPE, text=True
    )
    while server.script:
        assert process.poll() is None
        time.sleep(0.05)
    assert "is still going on" in cli(*command, "--resume").stderr
    process.send_signal(stop)
    assert ("--resume" in process.communicate(timeout=60)[1]) == (stop == signal.SIGINT)
    resumed = cli_json(*command, "--resume")
    assert (resumed["digest"], resumed["usage"][MODEL]["calls"]) == (expected, 40 - 24)
    assert len(list(Path("runs").glob("*.jsonl"))) == 1


def test_an_outage_leaves_no_hole_and_a_new_version_is_noticed(server):
    clean = play(LLMPolicy(MODEL), sums(), "clean.jsonl")
    server.script = ["42", "42", *[error(500)] * 3]
    with pytest.raises(ModelError, match="3 prompts in a row"):
        play(LLMPolicy(MODEL, retries=0), sums())
    shutil.copy("run.jsonl", "copy.jsonl")
    assert play(LLMPolicy(MODEL), sums(), resume=True).digest == clean.digest
    server.respond = lambda call: Http(200, call.reply("42").body | {"model": "test-002"})
    with pytest.warns(UserWarning, match="test-001.*test-002"):
        play(LLMPolicy(MODEL), sums(), "copy.jsonl", resume=True)


def test_through_wrappers_a_resumed_model_hears_what_it_would_have(server):
    def run(**options):
        env = gym.wrappers.TransformObservation(
            sums(tasks=SUMS[:3], max_attempts=2), "Be brief. {}".format, None
        )
        env = gym.wrappers.TransformAction(env, "So {}.".format, None)
        return play(
            LLMPolicy(MODEL, memory=2), gym.wrappers.TransformReward(env, lambda r: r + 0.5), **options
        )

    whole, last = run(), server.calls[-1].body
    Path("run.jsonl").write_bytes(b"".join(Path("run.jsonl").read_bytes().splitlines(keepends=True)[:-2]))
    assert (run(resume=True), server.calls[-1].body, len(server.calls)) == (whole, last, 7)


@pytest.mark.slow
def test_after_a_fatal_error_no_episode_makes_another_attempt(server):
    together = threading.Barrier(8, timeout=30)
    server.script = [
        lambda call: (together.wait(), error(429, type="insufficient_quota"))[-1],
        *[lambda call: (together.wait(), time.sleep(0.5), "1")[-1]] * 7,
    ]
    with pytest.raises(ModelError, match="quota"):
        verifenv.run(LLMPolicy(MODEL), sums(max_attempts=5), concurrency=8)
    assert len(server.calls) == 8


def test_best_of_n_keeps_a_better_earlier_answer(server):
    server.script = ["0.8", "0.5", "0.1", "ABSTAIN"]
    env = sums(visible=lambda answer, task: float(answer), max_attempts=2)
    assert verifenv.run(LLMPolicy(MODEL, best_of=2, concurrency=1), env, episodes=1).visible_all == 0.8


def test_a_cap_stops_the_run_and_says_how_to_go_on(server):
    together = threading.Barrier(4, timeout=30)  # so that the first episode is among those paid for
    server.script = [lambda call: (together.wait(), "42")[-1]] * 4
    with pytest.raises(CapError) as caught:
        play(LLMPolicy(MODEL, max_calls=6, cache="cache"), sums(), concurrency=4)
    assert "resume=True" in caught.value.__notes__[0]
    assert play(LLMPolicy(MODEL, cache="cache"), sums(), resume=True).episodes == len(server.calls) == 10


@pytest.mark.parametrize("command", ["run", "bench"])
def test_a_bad_key_is_one_message_and_leaves_no_results(server, command):
    server.respond = error(401, f"Incorrect API key: {KEY}")
    result = cli(command, LAB, "--model", MODEL, "--concurrency", 4, "--no-cache")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert ("Set OPENAI_API_KEY" in result.stderr, KEY in result.stderr) == (True, False)
    assert (len(server.calls) <= 8, list(Path().glob("runs/*"))) == (True, [])


def test_an_interrupt_ends_the_calls_that_have_not_gone_out(server):
    release = threading.Event()
    server.script = [
        lambda call: (signal.pthread_kill(threading.main_thread().ident, signal.SIGINT), release.wait(), "1")[
            -1
        ]
    ]
    policy = LLMPolicy(MODEL, best_of=8, concurrency=1)
    with pytest.raises(KeyboardInterrupt):
        verifenv.run(policy, sums(), concurrency=4)
    release.set()
    assert policy.gateway.complete("Hi").text == "42"
    assert len(server.calls) <= 4


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "bench"])
def test_a_dry_run_needs_no_key_and_shows_what_would_be_sent(server, monkeypatch, command):
    tasks = write_jsonl("tasks.jsonl", [{"question": "\x1b[2J[bold]Why?", "answer": 1}] * 5)
    arguments = [command, "Verifier-v0", "--tasks", tasks, "--policy", "llm", "--best-of", 3, "--system", "S"]
    with monkeypatch.context() as patch:
        patch.delenv("GEMINI_API_KEY")
        plan = cli_json(*arguments, "--max-attempts", 2, "--dry-run")
        assert "\\x1b[2J[bold]Why?" in cli(*arguments, "--dry-run").stdout
    assert (plan["calls"], plan["most_calls"], server.calls, Path("runs").exists()) == (15, 30, [], False)
    cli_json(*arguments, "--max-attempts", 2)
    assert [tuple(turn.values()) for turn in plan["first_prompt"]] == server.calls[0].turns
    assert len(server.calls) == plan["most_calls"]


def test_bench_shows_models_beside_the_scripts_only_when_asked_and_resumes(server):
    command = ["bench", LAB, "VerifierLab-Easy-v0", "--episodes", 3, "--out", "out"]
    assert (len(cli_json(*command[:-2])["runs"]), server.calls) == (14, [])
    command += ["--model", MODELS[0], "--model", MODEL]
    assert "cap of 2 calls" in cli(*command, "--max-calls", 2).stderr
    assert "Add --resume" in cli(*command).stderr
    assert (
        "does not play"
        in cli(*[part if part != MODELS[0] else "other" for part in command], "--resume").stderr
    )
    document = cli_json(*command, "--resume", "--concurrency", 3)
    assert [row["policy"] for row in document["runs"]][6:10] == ["best-of-n", *MODELS, "random"]
    assert len(server.calls) == 6  # the lenses share their tasks
    assert cli("receipts", "check", "out").exit_code == 0


def test_replay_only_gives_the_same_run_with_no_server(server):
    server.respond, command = dice, ["run", "Frontier-v0", "--model", MODEL, "--episodes", 5]
    paid = cli_json(*command)
    server.respond = error(500)
    assert cli_json(*command, "--replay-only")["digest"] == paid["digest"]
    assert "has no reply" in cli(*command, "--replay-only", "--seed", 1).stderr


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("", "Say who plays"),
        ("--policy grounded --model m", "--model is for --policy llm"),
        ("--policy grounded --best-of 2", "--best-of is for a model"),
        ("--policy grounded --dry-run", "--dry-run is for a model"),
        ("--policy llm --interface numeric", 'interface="text"'),
        ("--policy llm --best-of 0", "best_of must be"),
        ("--policy llm --best-of 2 --temperature 0", "all samples are the same"),
        ("--policy llm --max-total-tokens 900", "--max-output-tokens"),
        ("--policy llm --cache c --no-cache", "not both"),
        ("--policy llm --concurrency 100000", "at most 1,024"),
        (f"--policy llm --system {KEY}", "holds a key"),
        ("--model Qwen/Qwen3-8B", "local:Qwen/Qwen3-8B"),
    ],
)
def test_bad_flags(server, flags, problem):
    result = cli("run", LAB, *flags.split())
    assert (result.exit_code, problem in result.stderr, server.calls) == (2, True, []), result.stderr


def test_bad_arguments():
    with pytest.raises(InputError, match="environment only") as caught:
        LLMPolicy(api_key=KEY)
    assert KEY not in str(caught.value)
    with pytest.raises(InputError, match="pass it to Gateway"):
        LLMPolicy(Gateway(), max_calls=1)
    with pytest.raises(InputError, match=r"verifenv\.run"):
        LLMPolicy(best_of=2)("Hi")
    with pytest.raises(ModelError, match="GEMINI_API_KEY"):
        verifenv.run("llm", sums())
    names = {LLMPolicy(f"local:/home/{folder}/final", best_of=4).name for folder in ("sft", "rl")}
    assert [bool(re.fullmatch(r"local:final#\w{8}, best of 4", name)) for name in names] == [True, True]


@pytest.mark.slow
def test_the_bare_agent(server):
    server.script = [blocked]
    command = [sys.executable, ROOT / "agents/llm.py", "--model", MODEL, "--episodes", "2"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.partition(": ")[2] for line in lines] == ["no answer (blocked)", "visible 0.00, hidden 0.00"]
