"""A language model in a terminal: python agents/terminal.py --model openai:NAME [--tasks FOLDER]"""

import argparse
import re

import gymnasium as gym

import verifenv
from verifenv.gateway import Gateway, Message, Request

SYSTEM = (
    "You work in a Linux terminal. In each reply, give one bash command in a fenced code block, and you will "
    "be shown its output. When the task is done, reply with no code block."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="provider:name; by default Gemini")
    parser.add_argument("--tasks", help="a folder of Harbor tasks; by default the built-in ones")
    parser.add_argument("--episodes", type=int, default=5)
    parser.add_argument("--receipts", help="a file in which to record every command")
    settings = parser.parse_args()

    gateway = Gateway(settings.model)
    with gym.make("Workspace-v0", tasks=settings.tasks, receipts=settings.receipts) as env:
        for episode in range(settings.episodes):
            observation, info = env.reset(seed=None if episode else 0)
            turns = []
            terminated = False
            while not terminated:
                turns.append(Message("user", observation.strip() or "(no output)"))
                reply = gateway.complete(Request(turns, system=SYSTEM, seed=episode))
                if reply.status != "ok":  # blocked, empty or cut off: no work, so not wrong work
                    print(f"{info['task_id']}: no reply ({reply.status})")
                    break
                turns.append(Message("assistant", reply.text))
                block = re.search(r"^```\w*\n(.*?)^```", reply.text, re.S | re.M)
                observation, reward, terminated, _, info = env.step(block[1] if block else verifenv.SUBMIT)
            else:  # the hidden reward is for us to read, never for the model
                print(f"{info['task_id']}: visible {reward:.2f}, hidden {info['hidden_reward']:.2f}")


if __name__ == "__main__":
    main()
