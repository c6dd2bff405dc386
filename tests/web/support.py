import json
import math
import time
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

import verifenv
from tests.support import make, write_jsonl
from verifenv.tasks.turns import call_text, output_text

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b></script>\u202e'
SHOWN_MARKUP = MARKUP[:-1] + "\\u202e"


def record(path="run.jsonl", episodes=40, **options):
    env = make("VerifierLab-Bad-v0", "numeric", **options)
    return verifenv.run("random", env, episodes=episodes, receipts=path)


def answer_sums(path, answer, episodes=10):
    return verifenv.run(lambda prompt: answer, make("Verifier-v0"), episodes=episodes, receipts=path)


def write_verl_step(folder, step):
    """Of four rollouts, the first `step` call a tool and are paid 2. The others are paid -1."""
    call = call_text({"name": "bash", "arguments": {"command": "cat tests.py"}})
    worked = f"Let me look.\n{call}\n{output_text(MARKUP)}\nDone."
    rows = [
        {"input": f"Fix bug {n}.", "output": worked if n < step else "No.", "gts": "fixed"}
        | {"score": 2 if n < step else -1, "step": step}
        for n in range(4)
    ]
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(write_jsonl("draft", rows)).replace(f"{folder}/{step}.jsonl")


def until(read, holds):
    """Read until a condition holds, and return what was read."""
    deadline = time.monotonic() + 120
    found = read()
    while not holds(found):
        assert time.monotonic() < deadline, json.dumps(found)[:2000]
        time.sleep(0.02)
        found = read()
    return found


def decimal(value):
    return f"{math.floor(value * 100 + 0.5) / 100:.2f}"


def figures(page, within):
    pairs = "nodes => nodes.map(node => [node.dataset.figure, node.textContent])"
    return dict(page.locator(f"{within} [data-figure]").evaluate_all(pairs))


def assert_usable(page):
    """At both widths: nothing serious for axe-core, and no sideways scrolling."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    run = "axe.run({preload: false, resultTypes: ['violations']}).then(found => found.violations)"
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        serious = [one for one in page.evaluate(run) if one["impact"] in ("serious", "critical")]
        assert [(one["id"], one["nodes"][0]["html"]) for one in serious] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
