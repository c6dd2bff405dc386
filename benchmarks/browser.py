"""The viewer on a large file, in Chromium, and the pace of live scoring. It takes the guide's picture too.

python benchmarks/browser.py [STEPS]
"""

import itertools
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import httpx2
from playwright.sync_api import expect, sync_playwright

import verifenv
from verifenv.receipts.reader import Lines
from verifenv.receipts.writer import Recorder
from verifenv.web.bench import bench

PICTURE = Path(__file__).parent.parent / "docs/lab.png"
FILTERS = [
    ("verdict", "accepted"),
    ("reason", "passed"),
    ("hidden_verdict", "rejected"),
    ("order", "last"),
    ("search", "e"),
    ("search", "Kelbury"),
    ("search", "no such words"),
]


def write(path, steps):
    """Real steps of the Lab, over and over."""
    seed = verifenv.run(
        "random", gym.make("VerifierLab-Bad-v0"), episodes=5000, receipts=path.with_name("seed.jsonl")
    )
    header, *lines, _ = (line for _, line in Lines(seed.receipts))
    recorder = Recorder(header, path)
    for line in itertools.islice(itertools.cycle(lines), steps):
        recorder.add(line)
    recorder.end()


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def filtered(page, name, value):
    with page.expect_response(
        lambda response: f"{name}={value.replace(' ', '+')}&" in response.url
    ) as answer:
        field = page.locator(f"[name={name}]")
        field.fill(value) if name == "search" else field.select_option(value)
    expect(page.locator("#matching")).to_contain_text(f"{answer.value.json()['matching']:,} steps")


def scoring(url):
    asked = [
        {"scenario": s["id"], "answer": c["answer"]} for s in bench()["scenarios"] for c in s["candidates"]
    ]
    with httpx2.Client(base_url=url, trust_env=False) as client:
        for name, bodies in (
            ("the candidates", asked),
            ("10,000 characters", [a | {"answer": (a["answer"] * 200)[:10_000]} for a in asked]),
        ):
            times = [
                1000 * timed(lambda b=b, n=n: client.post("api/score", json=b | {"answer": b["answer"][n:]}))
                for n in range(4)
                for b in bodies
            ]
            print(
                f"Live scoring, {name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
            )


def main(steps=1_000_000):
    expect.set_options(timeout=600_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write(path := Path(folder, "large.jsonl"), steps)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1280, "height": 800}
        )
        started = time.perf_counter()
        server = subprocess.Popen(
            [sys.executable, "-m", "verifenv", "lab", path, "--port", "0", "--no-reader"],
            stdout=subprocess.PIPE,
            text=True,
        )
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            print(
                f"{steps:,} steps, {path.stat().st_size / 2**30:.1f} GiB. "
                f"Listening after {time.perf_counter() - started:.2f} s"
            )
            page.goto(url)
            page.wait_for_selector("#steps button")
            print(f"First screen, from the command's start: {time.perf_counter() - started:.2f} s")
            for what, selector, words in (
                ("Indexed", "#matching", f"{steps:,} steps"),
                ("Checked", "[data-integrity]", "Whole"),
            ):
                expect(page.locator(selector)).to_contain_text(words)
                print(f"{what} after {time.perf_counter() - started:.0f} s")
            for name, value in FILTERS:
                print(f"Filter {name}={value}: {timed(lambda n=name, v=value: filtered(page, n, v)):.2f} s")
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
            print(f"The server's peak memory: {int(peak) / 1024:.0f} MB")
            page.goto(f"{url}#view=bench&scenario=freshness-drift&lens=bad")
            page.wait_for_selector(".picked")
            page.screenshot(path=PICTURE)
            scoring(url)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
