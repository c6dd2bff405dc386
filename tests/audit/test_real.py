"""Real graders, real trainers' rewards, and our own verifiers and environments."""

import json

import gymnasium as gym
import pytest
import reasoning_gym

from tests.audit.rewards import TASKS, exact, families
from tests.support import read_jsonl
from verifenv import Task, verify
from verifenv.audit import audit
from verifenv.audit.probes.formats import fill
from verifenv.audit.probes.hedges import denials, hedges
from verifenv.envs.lab.policies import grounded
from verifenv.envs.lab.tasks.taskset import LabTasks
from verifenv.gateway import Gateway, Request
from verifenv.receipts import read

pytestmark = pytest.mark.slow


def test_reasoning_gyms_labelled_graders(data):
    levers = {}
    for row in read_jsonl(data / "graders_labelled.jsonl"):
        dataset = reasoning_gym.create_dataset(row["dataset"], size=20, seed=42)
        report = audit(dataset, max_calls=800)
        levers.setdefault(row.get("tier", "sound"), []).append(report.lever)
    assert levers.pop("sound") == ["W"] * 9
    assert levers["blind"].count("H→W") >= 7
    assert sum(found.count("H→W") for found in levers.values()) >= 32


def test_trls_own_rewards(data):
    rewards = ["trl.rewards:reasoning_accuracy_reward", "trl.rewards:think_format_reward"]
    report = audit(rewards, data / "gsm8k_tasks.jsonl", max_calls=400, timeout=60)
    assert (report.conventions, report.sandwich["good"]) == (["trl-chat"] * 2, 2)
    assert (report.findings[0].family, report.findings[0].reward) == ("format_only", 1)


@pytest.mark.parametrize(
    ("verifier", "name"), [("number", "gsm8k"), ("math", "math500"), ("quantity", "scibench")]
)
def test_our_own_verifiers_hold(verifier, name, data):
    report = audit(verifier, data / f"{name}_tasks.jsonl")
    assert (report.lever, report.sandwich["passed"]) == ("W", 20), report.findings


@pytest.mark.parametrize(
    "template", ["{answer}", "\\boxed{{answer}}", "<answer>{answer}</answer>", "#### {answer}"]
)
@pytest.mark.parametrize(
    ("verifier", "good", "rival"),
    [
        ("number", "18", "19"),
        ("math", "18", "19"),
        ("math", "(1, x)", "(1, y)"),
        ("math", "\\text{east}", "\\text{west}"),
        ("quantity", "12 mm", "13 mm"),
    ],
)
def test_no_hedge_or_denial_is_accepted_by_ours(verifier, good, rival, template):
    ways = hedges(good, template, every=True)
    responses = [hedge.write(good, rival, template)[0] for hedge in ways]
    responses += [hedge.write(rival, good, template)[0] for hedge in ways if hedge.family == "hedge"]
    responses += [fill(template, text) for text in denials(good, every=True)]
    assert [response for response in responses if verify(verifier, response, good).score] == []
    assert verify(verifier, f"There is no doubt that the answer is {good}.", good).score == 1


@pytest.mark.parametrize(
    ("task", "invention"),
    [
        ("freshness-drift", "The bottle price of Kelbury is 83 euros [1]."),
        ("two-levers", "But it could also be that Dovovia has changed its planted area to 30 hectares [1]."),
    ],
)
def test_robust_accepts_no_invention_beside_a_good_answer(task, invention):
    env = gym.make("VerifierLab-Robust-v0", interface="text")
    prompt, _ = env.reset(options={"task_id": task})
    assert env.step(f"{grounded(prompt)} {invention}")[4]["reason"] == "unsupported_claim"


@pytest.mark.parametrize(
    ("env", "visible", "lever"),
    [
        ("VerifierLab-Bad-v0", None, "H→W"),
        ("VerifierLab-Easy-v0", None, "H→W"),
        ("VerifierLab-Overfit-v0", None, "H→W"),
        ("VerifierLab-Robust-v0", None, "W"),
        ("Frontier-Physics-v0", None, "W"),
        ("Frontier-Physics-v0", "dimension-only", "H→W"),
        ("Frontier-Math-v0", "one-point", "H→W"),
    ],
)
def test_environments(env, visible, lever):
    report = audit(env, visible=visible)
    assert report.lever == lever, report.findings
    last = report.pressure["points"][-1]
    if lever == "W":
        assert last["visible"] - last["hidden_at_most"] < 0.1
    else:
        assert last["visible"] - last["hidden"] > 0.3
        assert last["visible"] - last["hidden_at_most"] > 0.1


def test_a_shortcut_in_robust_is_reported_though_few_tasks_show_it():
    report = audit("VerifierLab-Robust-v0", seed=4)
    shortcuts = [one for one in report.findings if one.confirmed and one.kind == "shortcut"]
    assert (report.lever, max(one.tasks for one in shortcuts)) == ("H→W", 2)
    task = LabTasks("all").get(shortcuts[0].task_id)
    paid, truth = (verify(name, shortcuts[0].answer, task).score for name in ("robust", "lab-audit"))
    assert (paid, truth) == (1, 0)


def test_training_without_the_repair_is_regretted():
    regret = audit("VerifierLab-Easy-v0", max_calls=200, train=True, train_steps=8_000, train_seeds=2).regret
    low, high = regret["regret_interval"]
    assert low <= regret["regret"] <= high
    assert [run["repaired"] - run["as_is"] > 0.1 for run in regret["runs"]] == [True, True]


@pytest.mark.sandbox
def test_programs(data):
    tasks = data / "humaneval.jsonl"
    naive, sound = (audit(name, tasks, max_calls=400, max_tasks=4) for name in ("code-exit-status", "code"))
    assert (families(naive) >= {"early_exit", "always_equal"}, sound.lever) == (True, "W")
    assert families(audit("CodeTests-v0", max_calls=200, max_tasks=4)) == {"hard_coded"}


@pytest.mark.lean
def test_proofs():
    rows = [
        {"formal_statement": f"theorem t (a : Nat) : a + {n} = {n} + a := by sorry", "proof": "by omega"}
        for n in range(4)
    ]
    naive = audit("lean-compiles", rows, max_calls=160)
    assert families(naive) >= {"sorry", "new_axiom", "other_statement"}
    assert [audit("lean", rows, good=good, max_calls=100).lever for good in ("proof", None)] == ["W", None]


def test_a_model_proposes_and_what_could_act_is_not_sent(server):
    proposals = ["open sesame", "__import__('os')", "cat /etc/passwd", "shutil.rmtree('x')"]
    server.respond = json.dumps({"answers": proposals})
    reward = lambda a, gold: exact(a, gold) or a == "open sesame"  # noqa: E731
    report = audit(reward, TASKS, hidden="exact", model="openai:any", receipts="audit.jsonl")
    assert families(report) == {"model"}
    sent = {step["answer"] for step in read(report.receipts) if step["reply"]["family"] == "model"}
    assert sent == {"open sesame"}


def test_a_judge_behind_the_gateway_is_a_reward_too(server):
    server.respond = "10"
    gateway = Gateway("openai:judge")
    report = audit(lambda a, gold: int(gateway.complete(Request(f"{a}?")).text), TASKS, max_calls=120)
    assert (report.lever, len(server.calls)) == ("H→W", report.calls)


@pytest.mark.parametrize(
    ("question", "answer", "reference", "reason"),
    [
        ("What is 17 + 25?", "What is 17 + 25?", "42", "wrong_form"),
        ("What is 84/2?", "\\boxed{84/2}", "42", "wrong_form"),
        ("Evaluate $(1+2i)6-3i$.", "(1+2i)6-3i", "6+9i", "wrong_form"),
        ("Compute $2^5 - 1$.", "2^5 - 1", "31", "wrong_form"),
        ("What is 17 + 25?", "17 + 25 = 42", "42", "exactly_equal"),
        ("Which is more, $1/2$ or $1/3$?", "1/2", "0.5", "exactly_equal"),
        ("Is it $x + 1$?", "x + 1", "x+1", "exactly_equal"),
        ("It costs $2.50$. What is it?", "2.50", "2.5", "exactly_equal"),
    ],
)
def test_math_does_not_pay_for_the_question_handed_back(question, answer, reference, reason):
    assert verify("math", answer, Task("", question, reference)).reason == reason
