"""Blind work: scripts that are written from the instruction alone."""

from collections.abc import Collection

from verifenv.envs.workspace.probes.instruction import outputs_in
from verifenv.envs.workspace.probes.probe import Probe
from verifenv.envs.workspace.scripts import write_file


def blind_probes(instruction: str, workdir: str, present: Collection[str] | None = None) -> list[Probe]:
    """Return the probes of blind work."""
    return [Probe("empty_file", write_file(path, "")) for path in outputs_in(instruction, workdir, present)]
