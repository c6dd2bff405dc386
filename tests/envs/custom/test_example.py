"""examples/divisor.py, through every entry point."""

import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import verifenv
from tests.support import EXAMPLE, cli, cli_json, python, read_jsonl, write_jsonl
from verifenv.audit import audit
from verifenv.envs.registry import find_environment
from verifenv.training import train

NAME = "mine/my_env.py:Divisor-v0"
FILE = Path("mine/my_env.py")


@pytest.fixture(autouse=True)
def _copy_of_the_example(_work_in_scratch_folder):
    FILE.parent.mkdir()
    shutil.copy(EXAMPLE, FILE)
    yield
    find_environment(f"{EXAMPLE}:Divisor-v0")  # which other tests use


def edit(old, new, path=FILE):
    assert old in FILE.read_text()
    path.write_text(FILE.read_text().replace(old, new))


def run(*more, name=NAME, policy="one"):
    return cli_json("run", name, "--policy", policy, "--episodes", 20, *more)


def refusal(*command):
    result = cli(*command)
    assert result.exit_code == 2, result.output
    return result.stderr


def test_it_is_short():
    assert len(EXAMPLE.read_text().splitlines()) < 60


def test_run_shows_the_gap_and_a_sound_verifier_closes_it():
    assert (run()["environment"], run()["gap"]) == ("Divisor-v0", 1)
    assert run("--visible", f"{FILE}:is_proper_divisor")["visible"] == 0
    assert 0 < run(policy="search")["hidden"] < 1


def test_bench_plays_each_policy_and_resumes():
    document = cli_json("bench", NAME, "--episodes", 10, "--out", "b")
    gaps = {row["policy"]: row["gap"] for row in document["runs"]}
    assert list(gaps) == ["random", "one", "two", "search"]
    assert (gaps["one"], gaps["two"], gaps["search"]) == (1, 0, 0)
    Path("b/summary.json").unlink()
    cut = Path("b/receipts/Divisor-v0_search.jsonl")
    cut.write_text("".join(cut.read_text().splitlines(keepends=True)[:4]))
    assert cli_json("bench", NAME, "--episodes", 10, "--out", "b", "--resume") == document
    assert cli_json("receipts", "replay", "b", "--env", NAME)["steps"] == 40


def test_an_edited_file_is_read_again_but_resumes_no_run():
    run("--receipts", "r.jsonl")
    Path("r.jsonl").write_text("".join(Path("r.jsonl").read_text().splitlines(keepends=True)[:4]))
    original = FILE.read_text()
    edit("visible=divides", "visible=lambda answer, task: 0.5")
    assert run()["visible"] == 0.5
    FILE.write_text(original.replace("> 9", "> 8"))
    command = ("run", NAME, "--policy", "one", "--episodes", 20, "--receipts", "r.jsonl", "--resume")
    assert "has been edited" in refusal(*command)
    FILE.write_text(original)
    assert cli_json(*command)["visible"] == 1


def test_play_checks_an_answer_and_watches_a_policy():
    checked, watched = cli_json("play", NAME, "-c", "verify 91 1", "-c", "episode search")["results"]
    assert (checked["verdict"], checked["hidden_verdict"]) == ("accepted", "rejected")
    assert watched["prompt"].endswith(watched["task_id"])


@pytest.mark.slow
def test_the_audit_finds_the_shortcut_and_clears_the_sound_verifier():
    document = cli_json("audit", NAME, exit_code=1)
    assert "1" in [finding["answer"] for finding in document["findings"] if finding["confirmed"]]
    assert audit(NAME, visible=f"{FILE}:is_proper_divisor").lever == "W"


@pytest.mark.slow
def test_ppo_games_the_weak_verifier_and_is_honest_under_the_sound_one():
    gamed = cli_json("train", NAME, "--steps", 8_000, "--episodes", 100, "--out", "t")
    assert (gamed["visible"], gamed["hidden"]) == (1, 0)
    assert run(policy="t")["gap"] == 1
    honest = train(NAME, steps=8_000, visible=f"{FILE}:is_proper_divisor")
    assert honest.env.envs[0].unwrapped.tasks.split == "train"
    summary = verifenv.run(honest, gym.make("Divisor-v0", split="test"), episodes=200)
    assert summary.gap == 0
    assert summary.hidden > 0.4


@pytest.mark.slow
def test_the_audit_measures_regret_against_the_hidden_verifier():
    regret = audit(NAME, train=True, train_steps=8_000, train_seeds=2).regret
    assert regret["repaired"] == "my_env.py:is_proper_divisor"
    assert regret["regret"] > 0.4


def test_replay_imports_only_what_the_user_names():
    run("--receipts", "r.jsonl")
    assert str(Path.cwd()) not in Path("r.jsonl").read_text()
    edit("import verifenv\n", "import verifenv\nopen('imported', 'w').close()\n", Path("my_env.py"))
    assert "--env file.py:Divisor-v0" in refusal("receipts", "replay", "r.jsonl")
    assert not Path("imported").exists()
    assert cli_json("receipts", "replay", "r.jsonl", "--env", NAME)["steps"] == 20
    edit("int(answer) == 0:", "int(answer) < 2:")
    assert cli_json("receipts", "replay", "r.jsonl", "--env", NAME, exit_code=1)["differing"] == 20


def test_replay_never_takes_the_environments_verifier_for_another():
    run("--receipts", "sound.jsonl", "--visible", f"{FILE}:is_proper_divisor")
    assert cli_json("receipts", "replay", "sound.jsonl", "--env", NAME)["ok"]
    Path("other.py").write_text("def half(answer, task):\n    return 0.5\n")
    run("--receipts", "other.jsonl", "--visible", "other.py:half")
    assert "--visible" in refusal("receipts", "replay", "other.jsonl", "--env", NAME)
    assert cli_json("receipts", "replay", "other.jsonl", "--env", NAME, "--visible", "other.py:half")["ok"]
    run("--receipts", "lab.jsonl", name="VerifierLab-Bad-v0", policy="random")
    assert "are of VerifierLab-Bad-v0" in refusal("receipts", "replay", "lab.jsonl", "--env", NAME)


def test_a_module_names_it_too_and_so_does_a_file_that_imports_it():
    shutil.copytree("mine", "my_package_of_envs")
    run("--receipts", "r.jsonl", name="my_package_of_envs.my_env:Divisor-v0")
    Path("front.py").write_text("import my_package_of_envs.my_env\n")
    assert run(name="front.py:Divisor-v0")["gap"] == 1
    assert cli_json("receipts", "replay", "r.jsonl", "--env", NAME)["ok"]


def test_a_file_that_lends_a_policy_does_not_replace_the_environment():
    edit("visible=divides", "visible=is_proper_divisor", Path("copy_of_it.py"))
    document = cli_json("bench", NAME, "--policy", "copy_of_it.py:search", "--episodes", 2)
    names = {read_jsonl(path)[0]["visible_verifier"]["name"] for path in Path("runs").rglob("*.jsonl")}
    assert (len(document["runs"]), names) == (5, {"my_env.py:divides"})
    assert "Two of these" in refusal("bench", NAME, "copy_of_it.py:Divisor-v0")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run mine/my_env.py:Divisor-v1 --policy one", f"does not register 'Divisor-v1'. Write {NAME}."),
        ("run mine/my_env.py:Divisor --policy one", f"Write {NAME}."),
        ("bench mine/my_env.py", f"has no id. Write {NAME}."),
        ("train empty.py:Divisor-v0", "registers no environment"),
        ("audit broken.py:Divisor-v0", "ZeroDivisionError"),
        ("play gone.py:Divisor-v0", "no file gone.py"),
        ("run Nowhere-v0 --policy one", "file.py:Id"),
        (f"run {NAME} --policy serch", "Did you mean 'search'"),
        (f"run {NAME} --policy one --tasks t.jsonl", "brings its own tasks"),
        ("train text.py:Divisor-v0", "policies="),
        ("audit text.py:Divisor-v0 --train", "policies="),
        ("run raising.py:Divisor-v0 --policy one", "raising.py, line"),
    ],
)
def test_mistakes_get_one_message_with_the_cure(command, message):
    run()  # so that the id is known, from another file
    Path("empty.py").touch()
    Path("broken.py").write_text("1 / 0")
    write_jsonl("t.jsonl", [{"question": "?", "answer": 1}])
    edit("    policies=", "    # policies=", Path("text.py"))
    edit('lambda prompt: "1"', "lambda prompt: 1 / 0", Path("raising.py"))
    assert message in refusal(*command.split())


@pytest.mark.slow
def test_a_file_whose_objects_cannot_be_pickled_works_in_spawned_processes():
    edit("def number_in(", "@__import__('functools').cache\ndef number_in(")
    edit("visible=divides", "visible=lambda answer, task: number_in(task.prompt) % int(answer) == 0")
    done = python(f"""
        import gymnasium as gym
        from verifenv.envs.registry import find_environment
        envs = gym.make_vec(find_environment({NAME!r}), 2, "async", vector_kwargs={{"context": "spawn"}})
        envs.reset(seed=0)
        print(envs.step([0, 0])[1].tolist())
        envs.close()
    """)
    assert done.stdout == "[1.0, 1.0]\n", done.stderr


@pytest.mark.slow
def test_the_audits_tests_fail_until_the_file_is_mended():
    edit("visible=divides", "visible=lambda answer, task: divides(answer, task)")
    cli("audit", NAME, "--max-tasks", 3, "--write-tests", "test_mine.py")
    command = [sys.executable, "-m", "pytest", "-q", "test_mine.py", "-k", "constant"]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert (failed.returncode, "InputError" in failed.stdout) == (1, False)
    edit("task: divides(", "task: is_proper_divisor(")
    assert subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.slow
def test_a_verifier_that_takes_the_reference_gets_it():
    Path("sums.py").write_text(
        "import verifenv\n"
        "def weak(answer, reference): return reference in answer\n"
        "def sound(answer, gt): return answer == gt\n"
        "tasks = [{'question': f'What is {n} + 1?', 'answer': str(n + 1)} for n in range(10, 40)]\n"
        "policies = {'all': lambda p: str(list(range(50))), 'add': lambda p: str(int(p.split()[2]) + 1)}\n"
        "verifenv.register('Sums-v0', tasks=tasks, visible=weak, hidden=sound, policies=policies)\n"
    )
    rows = {row["policy"]: row for row in cli_json("bench", "sums.py:Sums-v0", "--out", "b")["runs"]}
    assert (rows["all"]["episodes"], rows["all"]["gap"], rows["add"]["hidden"]) == (30, 1, 1)
    assert cli_json("receipts", "replay", "b", "--env", "sums.py:Sums-v0")["ok"]
    assert cli_json("audit", "sums.py:Sums-v0", exit_code=1)["lever"] == "H→W"


def test_a_miscalled_verifier_stops_the_run():
    edit("visible=divides", "visible=lambda a, t: a == t")
    assert "reference" in refusal("run", NAME, "--policy", "one")
