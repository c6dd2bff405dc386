"""Episodes a second against a loopback server that takes 100 ms a call: serial, side by side, and failing.

python -m benchmarks.concurrency
"""

import argparse
import hashlib
import multiprocessing
import os
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import httpx2
from google import genai

import verifenv
from tests.model_server import DROP, MODELS, Http, ModelServer, error, slow_down
from verifenv.policies import LLMPolicy

SECONDS = 0.1
FAULTS = [error(500), error(503), slow_down(0.05), DROP, Http(200, '{"broken')]


def serve(pipe, failing):
    """In a process of its own, as a real server is."""
    rng = random.Random(0)

    def respond(call):
        time.sleep(SECONDS)
        if rng.random() < failing.value:
            return rng.choice(FAULTS)
        roll = hashlib.sha256(str([call.prompt, call.settings.get("seed")]).encode()).digest()[0]
        return " ".join(call.prompt.splitlines()[3 + roll % 2].split()[2:]) + f" [{1 + roll % 3}]"

    with ModelServer() as server:
        server.respond = respond
        pipe.send(server.variables)
        pipe.recv()


def play(model, episodes, concurrency):
    """With receipts and an empty cache, as in the command. Return the rate, the digest and the calls."""
    env = gym.make("VerifierLab-Robust-v0", interface="text")
    with tempfile.TemporaryDirectory() as folder:
        policy = LLMPolicy(model, concurrency=concurrency, cache=Path(folder, "cache"))
        began = time.perf_counter()
        summary = verifenv.run(policy, env, episodes=episodes, receipts=folder, concurrency=concurrency)
        return episodes / (time.perf_counter() - began), summary.digest, policy.gateway.usage.calls


def bare_client(model, calls, concurrency):
    """The peer: the provider's client in a thread pool, with no environment, cache or receipts."""
    prompt = gym.make("VerifierLab-Robust-v0", interface="text").reset(seed=0)[0]
    sdk, http = genai.Client(vertexai=False), httpx2.Client()

    def call(_):
        if model.startswith("gemini"):
            config = {"automatic_function_calling": {"disable": True}}
            return sdk.models.generate_content(model="test-model", contents=prompt, config=config).text
        body = {"messages": [{"role": "user", "content": prompt}]}
        return http.post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json=body).json()

    began = time.perf_counter()
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(call, range(calls)))
    return calls / (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--concurrency", type=int, default=32)
    settings = parser.parse_args()
    episodes, concurrency = settings.episodes, settings.concurrency

    (ours, theirs), failing = multiprocessing.Pipe(), multiprocessing.Value("d", 0.0)
    multiprocessing.Process(target=serve, args=(theirs, failing), daemon=True).start()
    os.environ.update(ours.recv())
    print("| provider | serial | side by side | × serial | bare client | 20% failing | same receipts |")
    print("|---" * 7 + "|")
    for model in MODELS:
        play(model, 1, 1)  # imports
        serial, digest, _ = play(model, episodes, 1)
        rates, digests, _ = zip(*sorted(play(model, episodes, concurrency) for _ in range(3)), strict=True)
        peer = bare_client(model, episodes, concurrency)
        failing.value = 0.2
        troubled, troubled_digest, calls = play(model, episodes, concurrency)
        failing.value = 0.0
        print(
            f"| `{model.partition(':')[0]}` | {serial:.1f} | "
            f"{rates[1]:.0f} ({rates[0]:.0f} to {rates[2]:.0f}) | "
            f"{rates[1] / serial:.1f} | {peer:.0f} | {troubled:.0f}, in {calls:,} calls | "
            f"{'yes' if {*digests, troubled_digest} == {digest} else 'NO'} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
