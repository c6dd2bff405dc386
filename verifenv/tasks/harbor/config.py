"""The keys of `task.toml` that decide how a task is run. Others are allowed, and ignored."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from verifenv.core import InputError
from verifenv.tasks.toml import as_struct, parse_toml

Seconds = Annotated[float, Meta(gt=0)]
Megabytes = Annotated[int, Meta(gt=0)]
User = Annotated[str, Meta(pattern=r"^\w[\w.:-]*\Z")] | int | None

_TEMPLATE = re.compile(r"\$\{(?P<name>[^}:]+)(?::-(?P<default>.*))?\}")
_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)([KMG])\s*", re.I)
_MEGABYTES_IN = {"K": 1 / 1024, "M": 1, "G": 1024}


class Healthcheck(Struct):
    command: str
    interval_sec: Seconds = 5.0
    timeout_sec: Seconds = 30.0
    start_period_sec: float = 0.0
    retries: int = 3


class Environment(Struct):
    build_timeout_sec: Seconds = 600.0
    docker_image: Annotated[str, Meta(pattern=r"^\w[\w./:@-]*\Z")] | None = None
    os: str = "linux"
    memory_mb: Megabytes | None = None
    memory: str | int | None = None  # as older tasks write it, such as "2G"
    gpus: int | None = None
    tpu: Any = None
    mcp_servers: list[Any] = []
    env: dict[str, str] = {}
    healthcheck: Healthcheck | None = None
    workdir: Annotated[str, Meta(pattern="^/")] | None = None

    @property
    def megabytes(self) -> int | None:
        """The memory that it asks for."""
        size = _SIZE.fullmatch(self.memory) if isinstance(self.memory, str) else None
        return self.memory_mb or (round(float(size[1]) * _MEGABYTES_IN[size[2].upper()]) if size else None)


class Collect(Struct):
    command: str
    timeout_sec: Seconds = 60.0
    user: User = None


class Verifier(Struct):
    timeout_sec: Seconds = 600.0
    env: dict[str, str] = {}
    user: User = None
    environment_mode: Literal["shared", "separate"] | None = None
    environment: Environment | None = None
    collect: list[Collect] = []


class Agent(Struct):
    timeout_sec: Seconds | None = None
    user: User = None


class Solution(Struct):
    env: dict[str, str] = {}


class Artifact(Struct):
    """A file or a folder that a separate verifier gets from the agent's machine."""

    source: str
    exclude: list[str] = []


class Config(Struct):
    agent: Agent = field(default_factory=Agent)
    environment: Environment = field(default_factory=Environment)
    verifier: Verifier = field(default_factory=Verifier)
    solution: Solution = field(default_factory=Solution)
    artifacts: list[str | Artifact] = []
    steps: list[Any] | None = None

    @property
    def is_separate(self) -> bool:
        """Whether the tests run in a machine of their own, and not in the agent's."""
        mode = self.verifier.environment_mode
        return mode == "separate" or (mode is None and self.verifier.environment is not None)

    @property
    def all_artifacts(self) -> list[Artifact]:
        """The declared artifacts, after the folder that every task has."""
        declared = [Artifact(entry) if isinstance(entry, str) else entry for entry in self.artifacts]
        is_declared = any(entry.source.rstrip("/") == "/logs/artifacts" for entry in declared)
        return declared if is_declared else [Artifact("/logs/artifacts"), *declared]


def read_config(data: bytes) -> Config:
    """Return what a `task.toml` says, or raise `InputError` if it is faulty or asks for what we lack."""
    document = parse_toml(data, "task.toml")
    try:
        config = as_struct(document, Config, lambda place: Config)
    except InputError as error:
        raise InputError(f"task.toml: {error}") from None
    if config.steps:
        raise InputError("It has several steps, and only tasks of one step can be run.")
    if config.verifier.environment_mode == "shared" and config.verifier.environment is not None:
        raise InputError("task.toml gives a shared verifier an environment of its own.")
    if any(".." in artifact.source.split("/") for artifact in config.all_artifacts):
        raise InputError("task.toml has an artifact with '..' in its path.")
    for environment in filter(None, (config.environment, config.verifier.environment)):
        _refuse_unsupported(environment)
        environment.env = without_the_host(environment.env)
    config.verifier.env = without_the_host(config.verifier.env)
    config.solution.env = without_the_host(config.solution.env)
    return config


def without_the_host(variables: Mapping[str, str]) -> dict[str, str]:
    """Return variables with each "${NAME:-default}" as its default. Harbor would read NAME from the host."""
    values = {}
    for name, value in variables.items():
        if not (name.isidentifier() and name.isascii()) or "\0" in value:
            raise InputError(f"It sets the variable {name!r:.60}, which no shell can hold.")
        template = _TEMPLATE.fullmatch(value)
        if template and template["default"] is None:
            raise InputError(
                f"It needs the host's variable {template['name']!r:.60}, and gets none of those."
            )
        values[name] = template["default"] if template else value
    return values


def _refuse_unsupported(environment: Environment) -> None:
    if environment.os.lower() != "linux":
        raise InputError(f"It needs {environment.os!r:.40}, and only Linux can be run.")
    if environment.gpus or environment.tpu:
        raise InputError("It needs an accelerator, and a sandbox has none.")
    if environment.mcp_servers:
        raise InputError("It needs MCP servers, and an agent here has only a shell.")
