"""`Verifier-v0`: the user's table of tasks and the user's verifiers, all given as options."""

from verifenv.envs.family import Family, Variant

FAMILY = Family(
    name="user",
    env="verifenv.envs.user.env:UserEnv",
    ids={"Verifier-v0": Variant("Your own tasks and verifiers.")},
    selected_by=("tasks",),
    takes_tasks=True,
    needs_tasks=True,
)
