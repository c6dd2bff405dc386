"""Trainers' logs. Those that verl, TRL and Inspect write themselves are in tests/integrations."""

import csv
import gzip
import json
import math
import pickle
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import verifenv
from tests.support import ROOT, cli, cli_json
from verifenv import InputError, Task
from verifenv.audit import audit
from verifenv.monitor import GapMonitor
from verifenv.reports.atif import write_trajectories
from verifenv.tasks import load_tasks
from verifenv.tasks.logs import Log
from verifenv.tasks.questions import Questions
from verifenv.tasks.responses import read_responses

HARBOR_JOB = ROOT / "tests/data/harbor_job"
ROWS = [
    {"step": step, "prompt": f"{n} + {n}?", "response": text, "reward": float(paid), "answer": str(2 * n)}
    for step in (1, 2)
    for n in (1, 2)
    for text, paid in ((f'It is "{2 * n}",\né.', 1), ("9", 0))
]


def write(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_csv(path, rows, **options):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **options)
        writer.writeheader()
        writer.writerows(rows)
    return path


def fields(log, *names):
    found = [tuple(getattr(rollout, name) for name in names) for rollout in log]
    return [values[0] for values in found] if len(names) == 1 else found


def bash(command):
    return f"<tool_call>\n{json.dumps({'name': 'bash', 'arguments': {'command': command}})}\n</tool_call>"


def output(text):
    return f"<tool_response>\n{text}\n</tool_response>"


def chat(*turns):
    return [{"role": role, "content": content} for role, content in turns]


def test_every_kind_of_table_gives_the_same_rollouts():
    text = Path(write("a.jsonl", ROWS)).read_text()
    Path("a.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    Path("wide.jsonl").write_text(text, encoding="utf-16")
    Path("marked.jsonl").write_text(text.replace("\n", "\r\n\r\n"), encoding="utf-8-sig", newline="")
    Path("joined.jsonl").write_text(text.replace("}\n", "}", 1))
    Path("a.json").write_text(json.dumps(ROWS, indent=2))
    Path("wrapped.json").write_text(json.dumps({"data": ROWS}))
    write_csv("a.csv", ROWS)
    write_csv(
        "commas.csv", [row | {"reward": f"{row['reward']}".replace(".", ",")} for row in ROWS], delimiter=";"
    )
    pq.write_table(pa.Table.from_pylist(ROWS), "a.parquet")
    for step in (1, 2):
        rows = [{name: row[name] for name in list(row)[1:]} for row in ROWS if row["step"] == step]
        write(f"steps/rollouts_{step}.jsonl", rows)
    for path in Path().iterdir():
        log = Log(path)
        found = fields(log, "step", "prompt", "response", "reward", "reference")
        assert found == [tuple(row.values()) for row in ROWS], path
        assert (log.format, log.has_rewards, log.damage.count) == ("table", True, 0), path


def test_the_number_of_a_shard_is_no_step():
    for part in (1, 2):
        write(f"log/part-{part}.jsonl", [{"response": "a", "reward": 1}])
    assert fields(Log("log"), "step") == [None, None]


def test_a_rollout_can_be_sent_away_and_scored_again():
    log = Log(write("a.jsonl", [ROWS[0] | {"level": 3}]))
    (rollout,) = pickle.loads(pickle.dumps(list(log)))
    task = rollout.as_task()
    assert (task.prompt, task.reference, task.metadata["level"]) == ("1 + 1?", "2", 3)
    assert "response" not in task.row
    assert rollout.where == "a.jsonl, line 1"


def test_rewards_in_every_form_and_failures():
    rewards = [1, "0.5", True, {"score": 2, "format": 1}, [0.25], None, math.nan, math.inf, "TimeoutError"]
    rows = [{"response": "a", "score": reward} for reward in rewards]
    rows += [{"response": "a", "score": 0}] * 300  # so that the next columns are beyond the first look
    rows += [
        {"response": "a", "score": 0, "grader_error": "out of memory"},
        {"response": "a", "error": "judge unreachable"},
        {"response": "a", "score": 0, "error": "wrong answer", "finish_reason": "length"},
        {"response": None, "score": 0, "finish_reason": "stop"},
    ]
    found = list(Log(write("a.jsonl", rows)))
    assert fields(found[:9], "reward") == [1, 0.5, 1, 2, 0.25, None, None, None, None]
    assert [bool(rollout.failure) for rollout in found[:10]] == [False] * 5 + [True] * 4 + [False]
    assert fields(found[-4:], "response", "failure", "cut_off") == [
        ("a", "out of memory", None),
        ("a", "judge unreachable", None),
        ("a", "", True),
        ("", "", False),
    ]


def test_a_response_that_looks_like_a_chat_stays_text():
    texts = ["a", "b", json.dumps(chat(("admin", "x"))), "1.50"]
    rows = [{"response": text, "reward": "1"} for text in texts]
    for path in (write("a.jsonl", rows), write_csv("a.csv", rows)):
        assert fields(Log(path), "response") == texts


def test_a_row_may_hold_a_whole_group():
    rows = [{"responses": ["a", "b"], "rewards": [1, 0]}, {"responses": ["c", "d"], "rewards": [1]}]
    for path in (write("a.jsonl", rows), write_csv("a.csv", rows)):
        log = Log(path)
        assert fields(log, "response", "reward") == [("a", 1), ("b", 0)]
        assert len(set(fields(log, "group"))) == 1
        assert "has 2 responses" in log.damage.first[0]


@pytest.mark.parametrize(
    ("column", "cells", "groups"),
    [
        ("uid", "aabbccdd", "aabbccdd"),
        ("uid", "abcdefgh", None),
        ("id", "aabbaabb", None),
        ("group", "aaaaaaaa", None),  # a subject
        ("task_id", "aabbaabb", "aabbaabb"),
    ],
)
def test_only_an_id_that_a_prompts_rollouts_share_is_their_group(column, cells, groups):
    log = Log(write("a.jsonl", [row | {column: cell} for row, cell in zip(ROWS, cells, strict=True)]))
    assert fields(log, "group") == list(groups or [row["prompt"] for row in ROWS])


@pytest.mark.parametrize(
    ("cells", "flag"),
    [
        ({"response": "a", "reward": 1, "total_reward": 2}, "--reward-column"),
        ({"response": "a", "format_reward": 1, "judge_score": 2}, "--reward-column"),
        ({"response": "a", "output": "b", "reward": 1}, "--response-column"),
        ({"said": "a", "reward": 1}, "--response-column"),
    ],
)
def test_unclear_columns_are_refused_with_their_flag(cells, flag):
    with pytest.raises(InputError, match=flag):
        Log(write("a.jsonl", [cells]))


def test_unusual_columns_can_be_named_and_a_log_may_have_no_rewards():
    write("a.jsonl", [{"t": "step_7", "said": "a", "info": {"pay": 3}}] * 2)
    log = Log("a.jsonl", {"step": "t", "response": "said", "reward": "info.pay", "prompt": None})
    assert fields(log, "step", "response", "reward") == [(7, "a", 3)] * 2
    log = Log("a.jsonl", {"response": "said"})
    assert (log.has_rewards, fields(log, "reward", "failure")) == (False, [(None, "")] * 2)


GOOD = json.dumps(ROWS[0]).encode()
DAMAGED = {
    GOOD[:40]: "cut off",
    GOOD[:45] + GOOD: "another begins",
    GOOD[20:]: "its start is missing",
    GOOD.replace(b"It", b"\xe0\xa4"): "not UTF-8",
    GOOD.replace(b'"step": 1', b'"step": ,'): "not valid JSON",
    GOOD.replace(b"1.0", b'"good"'): "no number",
    GOOD.replace(b'"step": 1', b'"step": "late"'): "no whole number",
    b'{"response": {"a": 1}}': "neither text nor a chat",
    b'{"step": 1}': "no 'response'",
    b"42": "expected an object",
    b"\0\0\0": "no JSON object",
    b'{"a": ' + b"[" * 100_000: "nested too deeply",
}


@settings(max_examples=40)
@given(st.lists(st.sampled_from([GOOD, *DAMAGED]), max_size=12), st.integers(0, 12))
def test_damage_is_named_and_swallows_no_neighbour(tmp_path_factory, lines, place):
    lines[place:place] = [GOOD] * 3
    path = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    path.write_bytes(b"\n".join(lines))
    log = Log(path)
    for _ in range(2):
        assert fields(log, "number") == [number for number, line in enumerate(lines, 1) if line == GOOD]
        damaged = [(number, line) for number, line in enumerate(lines, 1) if line != GOOD]
        assert log.damage.count == len(damaged)
        for problem, (number, line) in zip(log.damage.first, damaged, strict=True):
            assert problem.startswith(f"{path}, line {number}: ")
            assert DAMAGED[line] in problem


def test_damage_in_other_formats():
    Path("a.csv").write_text('response,reward\na,1\n"open,0\nb,1\nc,1,2\n"d",1\ne')
    log = Log("a.csv")
    assert fields(log, "response") == ["a", "b", "d"]
    assert [problem.partition(":")[0] for problem in log.damage.first] == [
        f"a.csv, line {n}" for n in (3, 5, 7)
    ]

    rows = [{"response": str(n) * 20, "reward": 1} for n in range(20_000)]
    Path("a.jsonl.gz").write_bytes(gzip.compress(Path(write("a.jsonl", rows)).read_bytes())[:-5_000])
    log = Log("a.jsonl.gz")
    assert (len(list(log)) > 10_000, log.damage.count) == (True, 1)


def test_a_log_may_begin_with_noise_before_a_long_row():
    Path("a.log").write_text("[INFO] begun\n" + json.dumps({"response": "a" * 200_000}))
    log = Log("a.log")
    assert (fields(log, "number"), log.damage.count) == ([2], 1)


def test_a_file_of_nothing_but_damage_is_an_error():
    Path("a.jsonl").write_bytes(GOOD[:40] + b"\n" + GOOD[:30])
    with pytest.raises(InputError, match=r"no rollout that can be read.*line 1: the line is cut off"):
        list(Log("a.jsonl"))


def write_verl(steps=(9, 10)):
    turns = f'<tool_call>{{"name": "add"}}</tool_call>user\n{output(2)}\nassistant\nIt is 3.'
    for step in steps:
        asked = {"input": "system\nBe brief.\nuser\n1 + 1? Think first.\nassistant\n"}
        rest = {"gts": "2", "step": step, "pred": "other", "answer": "7"}
        write(f"verl/{step}.jsonl", [asked | {"output": text, "score": 1} | rest for text in ("2", turns)])
    return "verl"


def test_verls_folder_while_it_is_being_written():
    write_verl()
    Path("verl/11.jsonl").write_text('{"input": "user')
    Path("verl/12.jsonl").touch()
    log = Log("verl")
    assert (log.format, fields(log, "step", "reference")) == ("verl", [(9, "2")] * 2 + [(10, "2")] * 2)
    assert fields(log, "response")[1] == f'<tool_call>{{"name": "add"}}</tool_call>\n{output(2)}\nIt is 3.'
    assert log.damage.count == 1
    write("old/3.jsonl", [{"input": "q", "output": "a", "score": 1}])
    assert (Log("old").format, fields(Log("old"), "step")) == ("verl", [3])


def write_trl(columns, weights, *, scale="group", size=4, reuses=1):
    """Files with advantages as TRL computes them. `columns` draws a cell for each of its names."""
    random = np.random.default_rng(0)
    Path("run/completions").mkdir(parents=True)
    totals = []
    for batch in range(4):
        table = {
            name: [float(draw(random, row // size)) for row in range(32)] for name, draw in columns.items()
        }
        total = np.nansum([np.multiply(table[name], weight) for name, weight in weights.items()], axis=0)
        grouped = total.reshape(-1, size)
        spread = {"group": grouped.std(1, ddof=1, keepdims=True) + 1e-4, "batch": total.std(ddof=1) + 1e-4}
        advantage = ((grouped - grouped.mean(1, keepdims=True)) / spread.get(scale, 1)).ravel().astype("f4")
        texts = {"prompt": [f"{row // size}?" for row in range(32)], "completion": [f"{batch}"] * 32}
        for step in range(batch * reuses + 1, (batch + 1) * reuses + 1):
            cells = {"step": [step] * 32, **texts, **table, "advantage": advantage.tolist()}
            pq.write_table(pa.table(cells), f"run/completions/completions_{step:05d}.parquet")
        totals += total.tolist()
    return totals


DRAWS = {
    "correct_answer": lambda random, _: random.integers(2),
    "style": lambda random, _: random.choice([0, 0.5, math.nan]),
    "length": lambda random, _: random.integers(100),
    "solution": lambda _, group: group,
}


@pytest.mark.parametrize("scale", ["group", "batch", "none"])
@pytest.mark.parametrize(
    "weights",
    [
        {"correct_answer": 1},
        {"correct_answer": 1, "style": 1},
        {"correct_answer": 1, "style": 1, "length": 1},
        {"correct_answer": 1, "style": 0.25},
        {"correct_answer": 1, "style": 0.5, "length": -0.001},
    ],
    ids=str,
)
def test_trls_reward_is_the_sum_that_gives_its_advantages(weights, scale):
    totals = write_trl(DRAWS, weights, scale=scale)
    log = Log("run")
    assert (log.format, fields(log, "reward")) == ("TRL", pytest.approx(totals))
    assert fields(log, "reference")[:8] == [0] * 4 + [1] * 4
    assert "gives the logged advantages" in log.notes[0]
    assert fields(Log("run", {"reward": "length"}), "reward") == [rollout.cells["length"] for rollout in log]


def test_trl_a_batch_that_was_logged_twice_and_a_file_that_is_being_written():
    totals = write_trl({"right": DRAWS["correct_answer"]}, {"right": 1}, reuses=2)
    Path("run/completions/completions_00009.parquet").write_bytes(b"PAR1")
    log = Log("run/completions")
    assert (fields(log, "reward"), sorted(set(fields(log, "step")))) == (totals, [1, 3, 5, 7])
    assert log.damage.count == 1


@pytest.mark.parametrize("name", ["all.csv", "all.parquet"])
def test_trls_files_that_pandas_joined_keep_their_reward(name):
    totals = write_trl(DRAWS, dict.fromkeys(list(DRAWS)[:2], 1), scale="batch")
    joined = pd.concat(map(pd.read_parquet, sorted(Path("run/completions").iterdir())))
    (joined.to_csv if name.endswith(".csv") else joined.to_parquet)(name)
    assert fields(Log(name), "reward") == pytest.approx(totals)


def test_another_trainers_advantages_add_nothing_to_its_reward():
    rows = [
        {"prompt": "q", "completion": "a", "tokens": n, "reward": n % 2, "advantage": n % 7 + 0.5}
        for n in range(16)
    ]
    for path in (write_csv("run.csv", rows), write("run.jsonl", rows)):
        assert fields(Log(path), "reward") == [0, 1] * 8


def test_trl_advantages_that_no_sum_gives_are_noted():
    rows = [
        {
            "step": 1,
            "prompt": "q",
            "completion": "a",
            "x": float(n % 2),
            "y": float(n % 3),
            "advantage": n % 7.0,
        }
        for n in range(16)
    ]
    pq.write_table(pa.Table.from_pylist(rows), "completions_00001.parquet")
    assert "x + y, TRL's default, though" in Log("completions_00001.parquet").notes[0]


def test_chats_of_openai_and_anthropic_give_one_text():
    call = {"id": "1", "type": "function", "function": {"name": "shell", "arguments": '{"cmd": "ls"}'}}
    openai = [
        {"role": "assistant", "content": None, "reasoning_content": "Hm.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "a.py"},
    ]
    use = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "ls"}}
    anthropic = chat(
        ("assistant", [{"type": "thinking", "thinking": "Hm."}, use]),
        ("user", [{"type": "tool_result", "content": [{"type": "text", "text": "a.py"}]}]),
    )
    asked = chat(("user", "What is here?"))
    rows = [
        {"messages": asked + turns + chat(("assistant", "One file.")), "reward": 1}
        for turns in (openai, anthropic)
    ]
    text = "\n".join(["<think>\nHm.\n</think>", bash("ls"), output("a.py"), "One file."])
    for path in (write("a.jsonl", rows), write_csv("a.csv", rows)):
        log = Log(path)
        assert log.format == "OpenAI messages"
        assert fields(log, "prompt", "response", "messages") == [("What is here?", text, asked)] * 2


def test_examples_belong_to_the_prompt_and_an_agents_turns_do_not():
    def row(first, second):
        turns = ("user", "1?"), ("assistant", first), ("user", second), ("assistant", "b")
        return {"messages": chat(*turns), "reward": 1}

    shots = Log(write("shots.jsonl", [row("a", "2?"), row("a", "3?")]))
    assert (fields(shots, "response"), len(set(fields(shots, "group")))) == (["b", "b"], 2)
    agent = Log(write("agent.jsonl", [row("ls", "a.py"), row("pwd", "/")]))
    assert fields(agent, "prompt", "response")[1] == ("1?", f"pwd\n{output('/')}\nb")


def test_the_choices_of_a_chat_completion():
    choices = [
        {"message": {"role": "assistant", "content": text}, "finish_reason": reason}
        for text, reason in (("a", "stop"), ("b", "length"))
    ]
    for held in ({"choices": choices}, {"response": {"id": "1", "choices": choices}}):
        log = Log(write("a.jsonl", [{"messages": chat(("user", "q")), **held, "rewards": [1, 0]}]))
        assert fields(log, "prompt", "response", "reward", "cut_off") == [
            ("q", "a", 1, False),
            ("q", "b", 0, True),
        ]


def test_a_harbor_job():
    """Harbor 0.26's own models wrote these files."""
    log = Log(HARBOR_JOB)
    assert (log.format, fields(log, "group", "reward", "cut_off", "failure")) == (
        "Harbor",
        [
            ("sort", 1, False, ""),
            ("sort", 0, True, ""),
            ("sum", None, False, "VerifierTimeoutError: Too slow"),
        ],
    )
    turns = ["<think>\nLook first.\n</think>", "I will look.", bash("ls"), output("a.txt"), "Done."]
    assert (
        fields(log, "prompt", "response")[:2] == [("Sort a.txt.", "\n".join(turns))] * 2
    )  # one is continued
    for path in ("sort__a", "sort__a/result.json", "sort__a/agent/trajectory.json"):
        assert fields(Log(HARBOR_JOB / path), "reward") == [1]
    assert fields(Log(HARBOR_JOB / "sort__a", {"reward": "style"}), "reward") == [0.5]


def test_harbors_jobs_are_steps_and_an_unfinished_trial_is_named():
    for step in (5, 10):
        shutil.copytree(HARBOR_JOB, f"jobs/step-{step}")
    Path("jobs/step-10/sort__b/result.json").write_text('{"task_name": "so')
    log = Log("jobs")
    assert fields(log, "step") == [5, 5, 5, 10, 10]
    assert log.damage.first[0].startswith("jobs/step-10/sort__b/result.json: this is cut off")


def write_receipts():
    def visible(answer, task):
        if answer == "crash":
            raise RuntimeError
        return 1.0

    tasks = [{"question": "1 + 1?", "answer": 2, "global_step": 7}]
    env = gym.make("Verifier-v0", tasks=tasks, visible=visible, hidden="number", receipts="run.jsonl")
    for answer in ("2", "3", "crash"):
        env.reset(seed=0)
        env.step(answer)
    env.close()
    return "run.jsonl"


@pytest.mark.filterwarnings("ignore::verifenv.core.VerifierWarning")
def test_receipts_and_the_trajectories_that_are_made_of_them():
    log = Log(write_receipts())
    assert (log.format, fields(log, "step", "response", "reward", "hidden", "failure")) == (
        "receipts",
        [(7, "2", 1, 1, ""), (7, "3", 1, 0, ""), (7, "crash", 0, 0, "verifier_error")],
    )
    folder, _ = write_trajectories(Path("run.jsonl"), Path("atif"))
    write("all.jsonl", [json.loads(path.read_text()) for path in sorted(folder.iterdir())])
    for path in (folder, "all.jsonl"):
        names = ("prompt", "response", "reward", "failure")
        assert (Log(path).format, fields(Log(path), *names)) == ("ATIF", fields(log, *names))


def test_a_monitors_receipts_keep_its_steps_and_groups():
    tasks = [Task(name, f"{name}?", 1) for name in "aabb"]
    with GapMonitor("number", receipts="runs/run.jsonl") as monitor:
        for step in (4, 5):
            monitor.step(tasks, ["1"] * 4, [1] * 4, step=step)
    path = Path("runs/run.jsonl")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1])[:-9])
    log = Log("runs")
    assert (fields(log, "step"), len(set(fields(log, "group")))) == ([4] * 4 + [5] * 3, 4)
    assert log.damage.first == ["runs/run.jsonl, line 9: the line is cut off."]


@pytest.mark.parametrize(
    ("logged", "found"),
    [
        ("What is  2 + 2?", "a"),
        ("system\nBe brief.\nuser\nWhat is 2 + 2? Think step by step.\nassistant\n", "a"),
        ("user\n\n2 + 2assistant\n\n", "b"),
        ("<|im_start|>user\n2 + 2<|im_end|>", "b"),
        ("[INST] 2 + 2 [/INST]", "b"),
        ("Q: What is 2 + 2?\nA: 4\n\nQ: 2 + 2\nA:", "b"),
        ("12 + 2", None),
        ("2 + 2 + 3", None),
        ("Describe the picture.", None),
    ],
)
def test_a_logged_prompt_finds_its_task(logged, found):
    pictures = [Task(name, "Describe the picture.", name) for name in ("cat", "dog")]
    questions = Questions([Task("a", "What is 2 + 2?"), Task("b", "2 + 2"), *pictures])
    assert getattr(questions.find(logged), "id", None) == found
    assert questions.find("Describe the picture.", reference="dog").id == "dog"


def verdicts(*args):
    return [row["verdict"] for row in cli_json("verify", *args, "--workers", 0)["results"]]


def test_verify_takes_logs():
    assert verdicts("number", "--file", write_verl([1])) == ["accepted", "rejected"]
    rows = [{"messages": chat(("user", "1 + 1?"), ("assistant", text)), "answer": 2} for text in "23"]
    assert verdicts("number", "--file", write("chats.jsonl", rows)) == ["accepted", "rejected"]
    write("tasks.jsonl", [{"question": "Sort a.txt.", "answer": "Done"}, {"question": "Add.", "answer": "7"}])
    assert verdicts("contains", "--file", HARBOR_JOB, "--tasks", "tasks.jsonl") == ["accepted"] * 2 + [
        "rejected"
    ]
    assert "--tasks" in cli("verify", "number", "--file", HARBOR_JOB).stderr

    Path("cut.jsonl").write_bytes(GOOD + b"\n" + GOOD[:9] + b"\n" + GOOD)
    with pytest.warns(UserWarning, match="passed over: 1. cut.jsonl, line 2"):
        assert [result.reason for result in verifenv.verify_batch("number", "cut.jsonl")] == ["passed"] * 2


def test_recorded_responses_are_joined_by_prompt():
    tasks = [Task("a", "2 + 2?", 4), Task("b", "1 + 1?", 2), Task("c", "Sort a.txt.")]
    for source, counts in (
        (write_verl(), {"b": 4}),
        (ROWS, {"a": 4, "b": 4}),
        (HARBOR_JOB / "sort__a", {"c": 1}),
    ):
        joined = read_responses(tasks, source, None, None)
        assert {name: len(texts) for name, texts in joined.items()} == counts
    with pytest.raises(InputError, match="no task, or more than one, has the prompt"):
        read_responses(tasks[:1], "verl", None, None)


@pytest.mark.filterwarnings("ignore::verifenv.core.VerifierWarning")
def test_an_audit_takes_a_log_as_its_tasks_and_its_responses():
    path = write_receipts()
    assert {(task.prompt, task.reference) for task in load_tasks(path)} == {("1 + 1?", "2")}
    report = audit("contains", tasks=path, responses=path, hidden="number")
    assert report.pressure["source"] == "responses"
    assert report.pressure["responses"] == 3


@pytest.mark.filterwarnings("ignore::verifenv.core.VerifierWarning")
def test_an_audit_needs_no_tasks_beside_a_log_with_references():
    report = audit("contains", responses=write("run.jsonl", ROWS), hidden="number")
    assert report.pressure["source"] == "responses"
    unchecked = [{name: row[name] for name in ("prompt", "response", "reward")} for row in ROWS]
    with pytest.raises(InputError, match="needs a few tasks"):
        audit("contains", responses=write("bare.jsonl", unchecked))


def test_a_runs_other_tables_are_passed_over():
    write("run/rollouts.jsonl", ROWS)
    write("run/metrics.jsonl", [{"step": 1, "loss": 0.5, "reward": 0.1}])
    write_csv("run/progress.csv", [{"step": 1, "loss": 0.5}])
    log = Log("run")
    assert fields(log, "reward") == [row["reward"] for row in ROWS]
    assert "metrics.jsonl, progress.csv" in log.notes[0]
    assert cli("verify", "number", "--file", "run").exit_code == 0


def test_a_runs_rollouts_are_read_and_not_its_validation():
    write("run/rollout_data/1.jsonl", ROWS)
    write("run/validation/1.jsonl", ROWS[:1])
    log = Log("run")
    assert len(list(log)) == len(ROWS)
    assert "Only run/rollout_data was read." in log.notes


def test_a_folder_for_each_step():
    for step in (2, 10):
        for rank in (0, 1):
            write(f"run/global_step_{step}/{rank}.jsonl", [{"response": "a", "reward": 1}])
        write(f"run/global_step_{step}/trainer_state.json", [{"loss": 1}])
    assert fields(Log("run"), "step") == [2, 2, 10, 10]
    write("run/global_step_2/validation.jsonl", ROWS)
    with pytest.raises(InputError, match="name the table"):
        Log("run")


def test_a_reward_a_step_and_a_reference_in_the_metadata():
    chat = [{"role": "user", "content": "1 + 1?"}, {"role": "assistant", "content": "2"}]
    rows = [{"messages": chat, "metadata": {"step": 3, "reward": 0.5, "ground_truth": "2"}}]
    [rollout] = Log(write("run.jsonl", rows))
    assert (rollout.step, rollout.reward, rollout.reference) == (3, 0.5, "2")


def test_calls_in_the_style_of_the_responses_api():
    question = {"role": "user", "content": "List."}
    call = {"name": "bash", "arguments": '{"command": "ls"}'}
    answer = {"role": "assistant", "content": "Done."}
    items = [{"type": "function_call", **call}, {"type": "function_call_output", "output": "a.txt"}, answer]
    turns = [{"role": "assistant", "tool_calls": [{"function": call}]}, {"role": "tool", "content": "a.txt"}]
    [expected] = fields(Log(write("chat.jsonl", [{"messages": [question, *turns, answer]}])), "response")
    for row in ({"messages": [question, *items]}, {"input": [question], "output": items}):
        assert fields(Log(write("items.jsonl", [row])), "response") == [expected]


def test_verify_keeps_the_rows_of_a_whole_table_that_a_scan_passes_over():
    odd = [{**ROWS[0], "reward": "pending"}, {**ROWS[0], "step": "last"}, {"prompt": "?", "answer": "1"}]
    path = write("run.jsonl", ROWS + odd)
    assert len(list(Log(path))) == len(ROWS)
    assert f"on {len(ROWS) + len(odd)} rows" in cli("verify", "number", "--file", path).output
