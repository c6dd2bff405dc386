"""Reading a log, beside `json.loads` and `split` on the same rollouts. It needs VERIFENV_DATA and pyarrow.

Give the number of rollouts, which is 200,000 by default.
"""

import json
import os
import sys
import tempfile
import time
from collections import deque
from itertools import cycle, islice
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from verifenv.tasks.logs import Log

STEP = 1_024  # rollouts


def write_logs(folder, count):
    lines = Path(os.environ["VERIFENV_DATA"], "gsm8k_responses.jsonl").read_text().splitlines()
    recorded = cycle(sorted(map(json.loads, lines), key=itemgetter("question")))
    rows = [
        {"step": n // STEP, "prompt": row["question"], "response": row["response"], "reward": float(n % 2)}
        | {"answer": row["answer"]}
        for n, row in enumerate(islice(recorded, count))
    ]
    write_lines(folder / "table.jsonl", rows)
    pq.write_table(pa.Table.from_pylist(rows), folder / "table.parquet")
    pa.csv.write_csv(pa.Table.from_pylist(rows), folder / "table.csv")
    chats = ({"messages": asked(row) + replied(row), "reward": row["reward"]} for row in rows)
    write_lines(folder / "messages.jsonl", chats)
    for name in ("verl", "trl", "trl-chats"):
        (folder / name).mkdir()
    for start in range(0, count, STEP):
        batch, step = rows[start : start + STEP], start // STEP
        names = {"input": "prompt", "output": "response", "gts": "answer", "score": "reward", "step": "step"}
        dumped = ({name: row[ours] for name, ours in names.items()} for row in batch)
        write_lines(folder / f"verl/{step}.jsonl", dumped)
        for name in ("trl", "trl-chats"):
            table = pa.Table.from_pylist([as_trl(row, is_chat=name != "trl") for row in batch])
            pq.write_table(table, folder / f"{name}/completions_{step:05d}.parquet")


def asked(row):
    return [{"role": "user", "content": row["prompt"]}]


def replied(row):
    return [{"role": "assistant", "content": row["response"]}]


def as_trl(row, is_chat):
    prompt, completion = (asked(row), replied(row)) if is_chat else (row["prompt"], row["response"])
    rewards = {"right": row["reward"], "format": 1.0, "advantage": row["reward"] - 0.5}
    return {"step": row["step"], "prompt": prompt, "completion": completion, **rewards}


def write_lines(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def parse_and_split(path):
    with path.open() as file:
        for line in file:
            json.loads(line)["response"].split()


def read(path):
    deque(Log(path), maxlen=0)


def seconds(work, path):
    start = time.process_time()
    work(path)
    return time.process_time() - start


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_logs(folder, count)
        for path in sorted(folder.iterdir()):
            times = [
                (seconds(read, path), seconds(parse_and_split, folder / "table.jsonl")) for _ in range(3)
            ]
            ours, peer = map(min, zip(*times, strict=True))
            print(f"{path.name:15} {count / ours:9,.0f} a second, in {ours / peer:.2f} of the peer's time")


if __name__ == "__main__":
    main()
