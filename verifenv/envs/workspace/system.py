"""Start the machines of one task: the agent's, and that of a separate verifier."""

import time
from collections.abc import Mapping
from shlex import quote
from typing import NamedTuple

from verifenv.core import InputError
from verifenv.envs.workspace.images import image_for
from verifenv.envs.workspace.settings import Settings
from verifenv.sandbox.machines.container import ContainerMachine
from verifenv.sandbox.machines.engine import Image, find_engine
from verifenv.sandbox.machines.machine import MEGABYTE, Caps, Machine, Ran
from verifenv.sandbox.machines.wrapped import HOME, WrappedMachine
from verifenv.tasks.harbor import AgentTask
from verifenv.tasks.harbor.config import Environment, Healthcheck, User
from verifenv.tasks.harbor.files import entries_of, packed

PLAIN_WORKDIR = "/app"
_USUAL_MEMORY, _MOST_MEMORY = 2_048, 8_192  # megabytes. A task may ask for more than the usual.
_CONTAINER_DISK = 4_096
_PLAIN_DISK = 512  # it is memory
_CONTAINER_PROCESSES = 1_024
_LONGEST_WAIT = 300  # seconds for a machine to become healthy
_ROOT = ("root", "0", "root:root", "0:0")

_SET_UP = """
mkdir -p /logs/agent /logs/verifier /logs/artifacts {workdir} && chmod 777 /logs/* || exit
[ -s /etc/hosts ] || echo '127.0.0.1 localhost sandbox' > /etc/hosts
[ -s /etc/passwd ] || echo "agent:x:$UID:$GROUPS::{home}:/bin/bash" > /etc/passwd
[ -s /etc/group ] || echo "agent:x:$GROUPS:" > /etc/group
"""


class Place(NamedTuple):
    """A kind of machine that a task needs. `image` is None for bubblewrap."""

    environment: Environment
    image: Image | None

    @property
    def workdir(self) -> str:
        """The folder in which commands start."""
        return self.environment.workdir or (PLAIN_WORKDIR if self.image is None else self.image.workdir)

    def user(self, named: User) -> str | None:
        """Return who runs a script, given whom `task.toml` names. None is the machine's first user."""
        if self.image is None:
            return None
        user = self.image.user if named is None else str(named)
        return None if user in _ROOT else user

    def run(
        self, machine: Machine, script: str, seconds: float, user: User, variables: Mapping[str, str]
    ) -> Ran:
        """Run a script as Harbor would: in the working folder, as this user, with these variables."""
        exports = "".join(f"export {name}={quote(value)}; " for name, value in variables.items())
        script = f"cd {quote(self.workdir)}; {exports}{script}"
        return machine.run(script, seconds, user=self.user(user), as_the_task=True)


class System:
    """A task, with the user's settings. Its images are found or built when they are first needed."""

    def __init__(self, task: AgentTask, settings: Settings) -> None:
        self.task = task
        self.settings = settings
        # Not cached_property, whose lock in Python 3.11 would let only one thread build at a time.
        self._agent: Place | None = None
        self._verifier: Place | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, System) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[str, Settings]:
        return self.task.digest, self.settings

    def check_images(self) -> None:
        """Find or build its images, or raise an `InputError` that names the task."""
        try:
            _ = self.agent, self.verifier
        except InputError as error:
            raise InputError(f"The task {self.task.name} cannot be played. {error}") from None

    @property
    def agent(self) -> Place:
        """Where the agent works."""
        if self._agent is None:
            task, environment = self.task, self.task.config.environment
            image = image_for(task.environment, environment, self.settings) if task.has_image else None
            self._agent = Place(environment, image)
        return self._agent

    @property
    def verifier(self) -> Place:
        """Where the tests run."""
        if self._verifier is None:
            own = self.task.config.verifier.environment
            image = self.agent.image
            if self.task.has_tests_image:
                image = image_for(self.task.tests, own or Environment(), self.settings)
            self._verifier = Place(own or self.agent.environment, image)
        return self._verifier

    def start_agent(self) -> Machine:
        """Return a fresh machine, as the agent finds it."""
        return self._start(self.agent, lays_files=True)

    def start_verifier(self) -> Machine:
        """Return a fresh machine for a separate verifier."""
        return self._start(self.verifier, lays_files=not self.task.has_tests_image)

    def _start(self, place: Place, *, lays_files: bool) -> Machine:
        machine = self._bare_machine(place)
        try:
            script = _SET_UP.format(workdir=quote(place.workdir), home=HOME)
            if self.task.has_solution and place.user(self.task.config.agent.user) is not None:
                script += "mkdir -p -m 777 /solution"  # a solution's script lays its files there
            _check(machine.run(script, 60), "Its sandbox cannot be set up")
            if lays_files and not (self.task.environment / "Dockerfile").is_file():
                _check(machine.put(self._files), "Its files cannot be laid in the sandbox")
            if place.environment.healthcheck is not None:
                _wait_until_healthy(machine, place, place.environment.healthcheck)
            machine.begin()
        except BaseException:
            machine.close()
            raise
        return machine

    def _bare_machine(self, place: Place) -> Machine:
        memory = self.settings.memory_mb or min(place.environment.megabytes or _USUAL_MEMORY, _MOST_MEMORY)
        disk = self.settings.disk_mb or (_PLAIN_DISK if place.image is None else _CONTAINER_DISK)
        caps = Caps(memory * MEGABYTE, disk * MEGABYTE)
        variables = place.environment.env
        if place.image is None:
            return WrappedMachine(caps, variables)
        caps = caps._replace(processes=_CONTAINER_PROCESSES)
        return ContainerMachine(find_engine(), place.image, caps, variables, network=self.settings.network)

    @property
    def _files(self) -> bytes:
        folder = self.task.environment
        entries = [entry for entry in entries_of(folder) if entry != folder / "docker-compose.yaml"]
        return packed(folder, entries, self.agent.workdir)


def _check(ran: Ran, problem: str) -> None:
    if ran.status != 0:
        raise InputError(f"{problem}: {ran.output.decode(errors='replace').strip()[-300:]}")


def _wait_until_healthy(machine: Machine, place: Place, check: Healthcheck) -> None:
    patience = min(check.start_period_sec + check.retries * check.interval_sec, _LONGEST_WAIT)
    deadline = time.monotonic() + patience
    while True:
        ran = place.run(machine, check.command, min(check.timeout_sec, _LONGEST_WAIT), None, {})
        if ran.status == 0 or time.monotonic() > deadline:
            _check(ran, "Its health check fails")
            return
        time.sleep(0.2)
