"""A machine that is a container."""

import os
import resource
import secrets
import shlex
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Any

from verifenv.sandbox.machines.engine import Engine, Image
from verifenv.sandbox.machines.machine import FIRST_COMMAND, Caps, Changes, LostError, Machine

LABEL = "verifenv"
_AMPLE = 16_384  # open files, and processes of all machines together
_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "no_proxy", "all_proxy")


class ContainerMachine(Machine):
    """It mounts nothing of the host's, and has no network unless `network` is true."""

    def __init__(
        self, engine: Engine, image: Image, caps: Caps, variables: Mapping[str, str], *, network: bool
    ) -> None:
        self._engine = engine
        self._image = image
        self._name = f"verifenv-{secrets.token_hex(8)}"
        options = [*_isolation(engine, network), *_limits(caps)]
        options += [f"--env={name}={value}" for name, value in variables.items()]
        super().__init__(_Container(engine, self._name, [*options, image.id], caps.disk))

    def changes(self) -> Changes:
        done = self._engine.call("diff", self._name)
        if done.returncode:
            raise LostError()
        paths: dict[str, list[str]] = {"A": [], "C": [], "D": []}
        for line in done.stdout.split("\n"):
            kind, _, path = line.partition(" ")
            paths.get(kind, []).append(path)
        if self._image.volumes and not self._engine.is_podman:  # Docker's diff does not look into them
            listed = self.run(f"find {shlex.join(self._image.volumes)} -print0", 60).output
            paths["C"] += os.fsdecode(listed).split("\0")[:-1]
        return Changes(paths["A"], paths["C"], paths["D"])


class _Container:
    """The controller ends when its input closes, as it does if we are killed, and --rm does the rest."""

    seconds_between_checks = 2.0

    def __init__(self, engine: Engine, name: str, arguments: list[str], disk: int) -> None:
        self._engine = engine
        self._name = name
        self._disk = disk
        run = ["run", "--rm", "--interactive", "--pull=never", f"--name={name}", f"--label={LABEL}"]
        pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process: subprocess.Popen[bytes] = subprocess.Popen(
            [*engine.command, *run, *arguments, *FIRST_COMMAND],
            start_new_session=True,  # so that it outlives a kill of our group, and tidies up
            cwd=tempfile.gettempdir(),  # Podman leaves a file there when a container runs out of memory
            **pipes,
        )

    def exceeded(self) -> str | None:
        # Engines can cap a container's disk only on a few file systems.
        size = self._engine.call("container", "inspect", "--size", "--format={{json .SizeRw}}", self._name)
        written = size.stdout.strip()
        return "disk" if written.isdigit() and int(written) > self._disk else None

    def kill(self) -> None:
        self._engine.call("kill", self._name)


def _isolation(engine: Engine, network: bool) -> list[str]:
    options = ["--user=0:0", "--hostname=sandbox", "--log-driver=none", "--security-opt=no-new-privileges"]
    if not network:
        options.append("--network=none")
    # Both engines would hand on the host's proxies, and Podman its list of hosts too.
    if engine.is_podman:
        return [*options, "--http-proxy=false", "--no-hosts", "--image-volume=ignore"]
    return [*options, *(f"--env={name}=" for proxy in _PROXIES for name in (proxy, proxy.upper()))]


def _limits(caps: Caps) -> list[str]:
    # Left to itself, Podman asks for more files and processes than many hosts allow, and fails.
    return [
        f"--memory={caps.memory}",
        f"--memory-swap={caps.memory}",
        f"--pids-limit={caps.processes}",
        f"--ulimit=nofile={_within_ours(resource.RLIMIT_NOFILE)}",
        f"--ulimit=nproc={_within_ours(resource.RLIMIT_NPROC)}",
        f"--ulimit=fsize={caps.disk}",
        "--ulimit=core=0",
    ]


def _within_ours(limit: int) -> int:
    ours = resource.getrlimit(limit)[1]
    return _AMPLE if ours == resource.RLIM_INFINITY else min(_AMPLE, ours)
