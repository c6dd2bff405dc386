"""The built-in families are declared in their folders, and cost little until they are used."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, python
from verifenv.envs.registry import BUILT_IN_FAMILIES
from verifenv.policies.catalog import built_in_policies, policies_of

DECLARATION = """
from verifenv.core.builtin import BuiltIn, KnownCase
from verifenv.envs.family import Family, Variant

FAMILY = Family(
    name="echo",
    env="verifenv.envs.echo.env:EchoEnv",
    ids={"Echo-v0": Variant("Say the word again.")},
    verifiers={
        "any-word": BuiltIn("verifenv.envs.echo.env:any_word", "Any word.", [KnownCase("x", "y", "passed")])
    },
    policies="verifenv.envs.echo.env:POLICIES",
    view="verifenv.envs.echo.env:EchoView",
    scripted_answers="verifenv.envs.echo.env:scripted_answers",
    sound_verifier="exact",
)
"""
CODE = '''
import gymnasium as gym

from verifenv.core import Task
from verifenv.envs.base import VerifierEnv
from verifenv.envs.echo import FAMILY
from verifenv.envs.family import scripted
from verifenv.tasks.sets import FiniteTasks

def any_word(answer, task):
    return answer.isalpha()

def mumbler(observation):
    """Say one word."""
    return "mm"

def scripted_answers(task):
    return ["mm", task.prompt]

class EchoView:
    action_space, size, bounds, reasons = gym.spaces.Discrete(2), 1, (0, 1), ()
    def __init__(self, tasks): ...
    def observe(self, prompt): return [1.0]
    def write(self, prompt, action): return prompt if action else "mm"

class EchoEnv(VerifierEnv):
    family = FAMILY
    def __init__(self, *, split="all", visible="any-word", hidden="exact", **shared):
        tasks = [Task(word, word, word) for word in "ant bee cat dog eel fox gnu hen owl yak".split()]
        super().__init__(FiniteTasks(tasks, split), {}, visible=visible, hidden=hidden, **shared)

POLICIES = {"mumbler": scripted(mumbler)}
'''


@pytest.mark.slow
def test_adding_a_family_takes_one_folder_and_one_line():
    shutil.copytree(ROOT / "verifenv", "verifenv")
    Path("verifenv/envs/echo").mkdir()
    Path("verifenv/envs/echo/__init__.py").write_text(DECLARATION)
    Path("verifenv/envs/echo/env.py").write_text(CODE)
    registry = Path("verifenv/envs/registry.py")
    registry.write_text(registry.read_text().replace('    "user",\n', '    "echo",\n    "user",\n'))

    done = python("""
        import json
        from tests.support import cli_json
        from verifenv.checks import doctor
        doctor.BUILT_IN = {"any-word": doctor.BUILT_IN["any-word"], "code": doctor.BUILT_IN["code"]}
        commands = ["list", "doctor", "bench Echo-v0 --out b", "receipts replay b"]
        documents = [cli_json(*command.split()) for command in commands]
        print(json.dumps([*documents, cli_json("audit", "Echo-v0", "--max-calls", 300, exit_code=1)]))
    """)
    assert done.returncode == 0, done.stderr
    listed, doctor, bench, replayed, audit = json.loads(done.stdout)
    assert listed["environments"][-2] == {
        "id": "Echo-v0",
        "interfaces": ["numeric", "text"],
        "description": "Say the word again.",
    }
    assert listed["verifiers"][-1]["name"] == "any-word"
    mumbler = {"name": "mumbler", "environments": ["Echo-v0"], "description": "Say one word."}
    assert mumbler in listed["policies"]
    assert doctor["verifiers"][0] == {"name": "any-word", "cases": 1, "failures": [], "missing": []}
    assert [(row["policy"], row["gap"]) for row in bench["runs"]][1:] == [("mumbler", 1)]
    assert (replayed["steps"], audit["lever"]) == (4, "H→W")


def test_importing_the_package_loads_only_the_families_declarations():
    done = python("import sys, verifenv; print(*(m for m in sys.modules if m.startswith('verifenv.')))")
    loaded = done.stdout.split()
    assert {name.split(".")[1] for name in loaded} == {"core", "envs"}
    assert [name for name in loaded if name.count(".") > 2] == []
    assert not {"verifenv.envs.base", "verifenv.core.loading"} & set(loaded)


def test_no_two_families_share_a_name():
    ids = [env_id for family in BUILT_IN_FAMILIES for env_id in family.ids]
    verifiers = [name for family in BUILT_IN_FAMILIES for name in family.verifiers]
    assert (len(ids), len(verifiers)) == (len(set(ids)), len(set(verifiers)))
    for family in BUILT_IN_FAMILIES:
        assert policies_of(family).items() <= built_in_policies().items()


def test_the_verifiers_know_no_family():
    sources = (ROOT / "verifenv/verifiers").rglob("*.py")
    assert [path.name for path in sources if "envs." in path.read_text()] == []
