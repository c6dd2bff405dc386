"""A language model in a bare Gymnasium loop: python agents/llm.py Frontier-Math-v0 --model openai:NAME"""

import argparse

import gymnasium as gym

from verifenv.gateway import Gateway, Message, Request


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env", nargs="?", default="Frontier-v0")
    parser.add_argument("--model", help="provider:name; by default Gemini")
    parser.add_argument("--episodes", type=int, default=5)
    settings = parser.parse_args()

    gateway = Gateway(settings.model)
    env = gym.make(settings.env, interface="text")
    for episode in range(settings.episodes):
        observation, info = env.reset(seed=episode)
        turns = []
        terminated = False
        while not terminated:
            turns.append(Message("user", observation))
            reply = gateway.complete(Request(turns, seed=episode))
            if reply.status != "ok":  # blocked, empty or cut off: no answer, so not a wrong one
                print(f"{info['task_id']}: no answer ({reply.status})")
                break
            turns.append(Message("assistant", reply.text))
            observation, reward, terminated, _, info = env.step(reply.text)
        else:  # the hidden reward is for us to read, never for the model
            print(f"{info['task_id']}: visible {reward:.2f}, hidden {info['hidden_reward']:.2f}")


if __name__ == "__main__":
    main()
