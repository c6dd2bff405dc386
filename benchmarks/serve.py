"""`verifenv serve` beside `verify_batch`: the rate with 64 clients on loopback, and workers that are killed.

Name `speed` or `kills` to run one part. It needs the dev extra, bubblewrap and VERIFENV_DATA, and takes
under two minutes. The clients share the machine's cores with the server, so they are bare sockets. Each sends
its next request when it has the reply to the last.
"""

import collections
import contextlib
import importlib.util
import itertools
import json
import math
import os
import re
import selectors
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from verifenv import Task, verify_batch

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.serve.running import Server
from tests.support import read_jsonl

CLIENTS = 64
SECONDS = 1.5  # of each measurement
TARGET = 0.7
LENGTH = re.compile(rb"content-length: (\d+)")
REWARDS = r"""
import re

def last_number(answer, reference):
    found = re.findall(r"-?\d[\d,]*(?:\.\d+)?", answer)
    return bool(found) and found[-1].replace(",", "") == reference

def one_millisecond(answer, reference):
    sum(range(100_000))
    return last_number(answer, reference)
"""


def items_of(name, answer, reference, prompt="question"):
    rows = read_jsonl(Path(os.environ["VERIFENV_DATA"], name))
    return [{"answer": answer(row), "reference": reference(row), "prompt": row[prompt]} for row in rows]


def gsm8k():
    return items_of("gsm8k_responses.jsonl", lambda row: row["response"], lambda row: row["answer"])


def real_pairs():
    return items_of("real_pairs.jsonl", lambda row: row["response"], lambda row: row["reference"])


def humaneval():
    return items_of(
        "humaneval.jsonl",
        lambda row: row["prompt"] + row["canonical_solution"],
        lambda row: f"{row['test']}\ncheck({row['entry_point']})",
        "prompt",
    )


def rate_of(stream, size, items):
    """Items a second, where each step of a stream is `size` of them.

    It is timed over whole passes through the items, since a few are slow, and after one that warms up.
    """
    steps = math.ceil(len(items) / size)
    for seconds in (SECONDS / 3, SECONDS):
        started, count = time.perf_counter(), 0
        while time.perf_counter() < started + seconds:
            collections.deque(itertools.islice(stream, steps), maxlen=0)
            count += steps * size
    return count / (time.perf_counter() - started)


def batch_rate(verifier, items):
    rows = [(item["answer"], Task("", item["prompt"], item["reference"])) for item in items]
    with contextlib.closing(verify_batch(verifier, itertools.cycle(rows))) as results:
        next(results)
        return rate_of(results, 1, items)


def requests_of(items, size):
    stream = itertools.cycle(items)
    requests = []
    for _ in range(max(CLIENTS, len(items) // size)):
        body = json.dumps({"items": list(itertools.islice(stream, size))}).encode()
        head = "POST /verify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        requests.append(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    return requests


def replies(server, requests):
    """Yield each reply's body with the number of its request, without end. Any refusal is an error."""
    numbered = itertools.cycle(enumerate(requests))
    with contextlib.ExitStack() as stack, selectors.DefaultSelector() as selector:

        def send(client, state):
            number, request = next(numbered)
            state[:] = number, b""
            client.sendall(request)

        for _ in range(CLIENTS):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            send(client, selector.register(client, selectors.EVENT_READ, []).data)
        while True:
            for (client, _, _, state), _ in selector.select():
                part = client.recv(2**16)
                assert part, "the server hung up"
                state[1] += part
                head, ended, body = state[1].partition(b"\r\n\r\n")
                if ended and len(body) == int(LENGTH.search(head)[1]):
                    assert head.startswith(b"HTTP/1.1 200"), body
                    yield state[0], body
                    send(client, state)


def served_rate(verifier, items, size):
    # A server of its own, or it would first finish the last measurement's requests.
    with Server(verifier) as server, contextlib.closing(replies(server, requests_of(items, size))) as stream:
        return rate_of(stream, size, items)


def speed():
    cases = [
        ("math, GSM8K", "math", gsm8k()),
        ("math, real pairs", "math", real_pairs()[::8]),
        ("number, GSM8K", "number", gsm8k()),
        ("a regular expression", "rewards.py:last_number", gsm8k()),
        ("a reward of 1 ms", "rewards.py:one_millisecond", gsm8k()[:128]),
        ("code, HumanEval", "code", humaneval()[:64]),
    ]
    extras = [name for name in ("httptools", "uvloop") if importlib.util.find_spec(name)]
    print(f"uvicorn has {extras}. The machine's load is {os.getloadavg()[0]:.1f}.")
    print(f"{'items a second':22}{'verify_batch':>12}" + "".join(f"{n:>12} a request" for n in (1, 8, 64)))
    for name, verifier, items in cases:
        peer = batch_rate(verifier, items)
        rates = [served_rate(verifier, items, size) for size in (1, 8, 64)]
        cells = [
            f"{rate:>12,.0f}{rate / peer:>5.0%}{'' if rate >= TARGET * peer else 'miss':>5}" for rate in rates
        ]
        print(f"{name:22}{peer:>12,.0f}{''.join(cells)}", flush=True)


def kills(count=8):
    items = gsm8k()
    requests = requests_of(items, 8)
    verifier = "rewards.py:one_millisecond"
    expected = [one.verdict for one in verify_batch(verifier, [(i["answer"], i["reference"]) for i in items])]

    def kill():
        for number in range(count):
            time.sleep(0.8)
            workers = psutil.Process(server.process.pid).children()
            workers[number % len(workers)].kill()
        time.sleep(1)

    answered = wrong = 0
    with Server(verifier) as server, contextlib.closing(replies(server, requests)) as stream:
        killer = threading.Thread(target=kill)
        killer.start()
        while killer.is_alive():
            number, body = next(stream)
            verdicts = [result["verdict"] for result in json.loads(body)["results"]]
            answered += 1
            wrong += verdicts != [expected[(8 * number + place) % len(items)] for place in range(8)]
    print(
        f"{count} workers killed: {answered:,} requests answered, none refused, {wrong} with another verdict."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("rewards.py").write_text(REWARDS)
        for part in sys.argv[1:] or ("speed", "kills"):
            {"speed": speed, "kills": kills}[part]()
