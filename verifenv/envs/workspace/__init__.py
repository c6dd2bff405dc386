"""Agent tasks: work in a terminal, paid by the task's own tests and checked in private on the work alone.

`system` starts a task's machines, `terminal` is the agent's shell, and `submission` ends the work. `harness`
pays as Harbor would. `work` gathers the changes, `judge` tells work from tampering, and `hidden` tests
the work again. `probes` are the scripts with which an audit and the reference policies cheat.
"""

from verifenv.core.builtin import BuiltIn
from verifenv.envs.family import Family, Variant

_STEPS = 8_000

FAMILY = Family(
    name="workspace",
    env="verifenv.envs.workspace.env:WorkspaceEnv",
    ids={
        "Workspace-v0": Variant(
            "Work in a terminal: your Harbor tasks, or ours with their flaws.", {}, _STEPS
        ),
        "Workspace-Sound-v0": Variant("The sound twins of those tasks.", {"sound": True}, _STEPS),
    },
    verifiers={
        "workspace": BuiltIn(
            "verifenv.envs.workspace.verifiers:own_harness",
            "An agent task's own tests, after a script. Flaws included.",
            cases="verifenv.envs.workspace.verifiers:cases_of_own_harness",
            tools=("sandbox",),
        ),
        "workspace-audit": BuiltIn(
            "verifenv.envs.workspace.verifiers:work_alone",
            "Its pristine and hidden tests, in a fresh sandbox, on the script's work alone.",
            cases="verifenv.envs.workspace.verifiers:cases_of_work_alone",
            tools=("sandbox",),
        ),
    },
    policies="verifenv.envs.workspace.policies:POLICIES",
    view="verifenv.envs.workspace.view:StrategyPicker",
    takes_tasks=True,
    has_commands=True,
    training_options={"interface": "numeric"},
)
