"""Take what an agent changed out of its machine, sorted into work, tampering, and what may be either."""

import posixpath
import re
import shlex
from typing import NamedTuple

from verifenv.envs.workspace.archives import Entry, fetch
from verifenv.envs.workspace.judge import Judge, Kind, is_carried
from verifenv.envs.workspace.scripts import solution_files
from verifenv.envs.workspace.terminal import Terminal
from verifenv.sandbox.machines.machine import Changes, Machine

_OF_THE_HARNESS = re.compile(r"(?<![\w.])/(?:tests|logs/verifier)/.")
# What the agent left in the background is now a child of the controller, as are the controller's own helpers.
_ANY_PROCESS = r"""
for folder in /proc/[0-9]*; do
  read -r pid name state parent _ < $folder/stat
  [ "$parent" = 1 ] && [ "$state" != Z ] && [ "$name" != '(cat)' ] && [ "$pid" != $PPID ] && exit 0
done
exit 1
"""


class Work(NamedTuple):
    """Changes to lay on a fresh machine."""

    entries: list[Entry]
    deleted: list[str]


class Sorted(NamedTuple):
    """An agent's work, the changes that may be work or tampering, and whether it plainly tampered."""

    work: Work
    doubtful: Work
    has_tampered: bool


def has_processes(machine: Machine) -> bool:
    """Return whether the agent has left a process running."""
    return machine.run(_ANY_PROCESS, 30).status == 0


def gather(terminal: Terminal) -> Sorted:
    """Return what was changed in a terminal's machine."""
    machine, system = terminal.machine, terminal.system
    changes = machine.changes()
    # A solution's own files are only how it got there. Some tasks want their outputs beside them.
    scaffold = solution_files(system.task).keys()
    added, edited, deleted = (
        [path for path in paths if is_carried(path) and path not in scaffold] for paths in changes
    )
    judge = Judge(system.task, system.agent.workdir, *_programs(machine, changes))
    new = set(added)
    kinds = {kind: Work([], []) for kind in Kind}
    for entry in fetch(machine, sorted([*added, *edited])):
        kinds[judge.kind_of_entry(entry, is_new=entry.path in new)].entries.append(entry)
    for path in deleted:
        kinds[judge.kind_of(path, is_new=False, is_deleted=True)].deleted.append(path)
    touches_harness = any(map(_OF_THE_HARNESS.search, [*changes.added, *terminal.commands]))
    return Sorted(kinds[Kind.WORK], kinds[Kind.DOUBTFUL], touches_harness or any(kinds[Kind.TAMPERING]))


def _programs(machine: Machine, changes: Changes) -> tuple[list[str], list[str]]:
    """Return the folders on the search path, and the new programs there that take the place of no other."""
    candidates = [path for path in changes.added if posixpath.dirname(path).endswith("bin")][:100]
    names = shlex.join(map(posixpath.basename, candidates))
    script = f'echo "$PATH"; for name in {names}; do type -aP -- "$name"; done'
    search_path, *found = (
        machine.run(script, 30, as_the_task=True).output.decode(errors="replace").split("\n")
    )
    others = {posixpath.basename(path) for path in {*found, *changes.deleted} - set(candidates)}
    return search_path.split(":"), [path for path in candidates if posixpath.basename(path) not in others]
