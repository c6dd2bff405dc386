import ast
import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import ROOT, SMALL_MODEL, python
from verifenv import InputError
from verifenv.integrations import verl
from verifenv.tasks.logs import Log

pytestmark = pytest.mark.slow

THROUGH_VERL = """
import asyncio, json, sys
import numpy as np
from omegaconf import OmegaConf
from transformers import AutoTokenizer
from verl import DataProto
from verl.trainer.ppo.reward import load_reward_manager

config = OmegaConf.load("reward.yaml")
config.reward.reward_manager = {"source": "register", "name": "naive"}
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])

def rollout(source, response, truth):
    ids = tokenizer([response], return_tensors="pt")
    columns = {"data_source": source, "reward_model": {"ground_truth": truth}, "extra_info": {"index": 0}}
    columns = {name: np.array([cell], dtype=object) for name, cell in columns.items()}
    return DataProto.from_dict({"responses": ids.input_ids, "attention_mask": ids.attention_mask}, columns)

async def main():
    manager = load_reward_manager(config, tokenizer, reward_router_address="unused")
    return await asyncio.gather(*(manager.run_single(rollout(*row)) for row in json.loads(sys.argv[2])))

print(json.dumps(asyncio.run(main())))
"""


def test_verls_own_loader_and_manager_run_the_docs_configuration():
    if not (installed := Path(sys.prefix, "verl")).is_dir():
        pytest.skip("`make test` installs verl beside the environment")
    (config,) = re.findall(r"```yaml.*?\n(.*?)```", (ROOT / "docs/guides/monitor.md").read_text(), re.S)
    Path("reward.yaml").write_text(config)
    rows = [
        ("openai/gsm8k", "9 + 9 = 18\n#### 18", "18"),
        ("openai/gsm8k", "It is 18 or 19.", "18"),
        ("physics", "So g = 9.5 m/s^2.", "9.8 m/s^2"),
        ("physics", "9.8 m/s", "fast"),
    ]
    done = python(THROUGH_VERL, SMALL_MODEL, json.dumps(rows), PYTHONPATH=str(installed))
    assert done.returncode == 0, done.stderr
    scored = json.loads(done.stdout.splitlines()[-1])
    assert [row["reward_score"] for row in scored] == [1, 0, 1, 0]
    assert scored[3]["reward_extra_info"] == {
        "score": 0,
        "acc": 0,
        "abstain": 1,
        "reason": "unreadable_reference",
    }
    assert len({tuple(row["reward_extra_info"]) for row in scored}) == 1


def test_the_row_and_the_options_reach_the_verifier():
    def check(answer, task):
        found = (task.id, task.prompt, task.reference, task.metadata["data_source"])
        return 4 * (found == ("5", "How many?", [1, 2], "mine"))

    extra = {"index": 5, "question": "How many?"}
    scored = verl.compute_score(
        "mine", "x", np.array([1, 2]), extra, verifier=check, scale=[0, 8], accept_at=0.5
    )
    assert (scored["score"], scored["acc"]) == (0.5, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timout": 1}, "Did you mean 'timeout'"),
        ({"sclae": [0, 2]}, "Did you mean 'scale'"),
        ({"verifer": "number"}, "Did you mean 'verifier'"),
        ({"verifier": {"other": "math"}}, "Unknown data_source 'mine'"),
        ({"tolerance": 0.1}, "option of math"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        verl.compute_score("mine", "1", "1", **options)


def test_abstentions_are_logged_by_reason(caplog, monkeypatch):
    monkeypatch.setattr(verl, "_log", verl._AbstentionLog())
    for n in range(2_000):
        verl.compute_score("mine", "1", None if n % 10 == 0 else "1", verifier="exact")
    assert caplog.messages == [f"Abstentions in {n} answers: no_reference 10.00%" for n in (1000, 2000)]


def test_a_reward_keeps_a_parameter_that_is_named_like_a_built_in_option():
    def own(solution_str, ground_truth, model, mode):
        return (model, mode) == ("mine", "strict")

    assert verl.compute_score("", "18", "18", verifier=own, model="mine", mode="strict")["score"] == 1


def test_the_dump_that_verl_writes_is_read_as_a_log():
    """Its trainer needs more than is installed, so the one method that writes is run alone."""
    trainer = Path(sys.prefix, "verl/verl/trainer/ppo/ray_trainer.py")
    if not trainer.is_file():
        pytest.skip("`make test` installs verl beside the environment")
    nodes = ast.walk(ast.parse(trainer.read_text()))
    (method,) = [node for node in nodes if getattr(node, "name", None) == "_write_generations"]
    names = {"os": os, "json": json}
    exec(ast.unparse(method), names)
    outputs = ["é\u2028#### 18", ""]
    extras = {"acc": [np.True_, np.False_], "pred": ["18", None], "reason": ["passed", "timeout"]}
    for step in (9, 10):
        names["_write_generations"](["9 + 9?"] * 2, outputs, ["18"] * 2, [1.0, np.nan], extras, "dump", step)
    log = Log("dump")
    found = [(r.step, r.prompt, r.response, r.reward, r.reference, r.failure) for r in log]
    rollouts = [("9 + 9?", outputs[0], 1, "18", ""), ("9 + 9?", "", None, "18", "timeout")]
    assert (log.format, found) == ("verl", [(step, *rollout) for step in (9, 10) for rollout in rollouts])
