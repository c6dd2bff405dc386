"""List what an agent can read when it starts."""

import os
import posixpath
import shlex
from typing import NamedTuple

from verifenv.envs.workspace.instruction.reading import paths_in
from verifenv.envs.workspace.judge import is_system
from verifenv.envs.workspace.system import System

_MOST_FILES = 20_000
_MOST_REPOSITORIES = 3
_SKIPPED = (
    "/proc /sys /dev /run /boot /bin /sbin /lib* /usr/bin /usr/sbin /usr/lib* /usr/include /usr/local/lib* "
    "/usr/local/include /usr/local/go /var/lib/dpkg /var/lib/apt /var/cache/apt /var/cache/debconf /etc/ssl "
    "/etc/alternatives */site-packages */dist-packages */node_modules */__pycache__ */.cargo */.rustup"
)
# What packages installed is no leak, whatever it is called.
_LIST = """
find / \\( {skipped} \\) -prune -o -name .git -prune -print0 -o -type f -size -2048k -readable -print0 |
  grep -zvxFf <(cat /var/lib/dpkg/info/*.list) | head -zn {most}
"""
_PRESENT = """
for path in {paths}; do
  [ -d "$path" ] && path=$path/
  [ -e "$path" ] && printf '%s\\0' "$path"
done
"""
_LOG = """
git -c safe.directory='*' -c core.quotePath=off -C {} log --all --reflog -n 30 --format=%x00%H --name-only
"""


class Commit(NamedTuple):
    """A commit, with the paths that it touched, relative to its repository."""

    repository: str
    id: str
    files: list[str]


class Survey(NamedTuple):
    """A task's machine at the start.

    Args:
        present: Those of the paths that the instruction names which exist. A folder's ends in "/".
        files: The files that the agent can read, but for the system's own and large ones.
        commits: The latest commits of the Git repositories among them.
    """

    present: list[str]
    files: list[str]
    commits: list[Commit]


def survey(system: System) -> Survey:
    """Return what a fresh machine holds, as the agent's user sees it."""
    place = system.agent
    named = shlex.join(paths_in(system.task.instruction, place.workdir))
    with system.start_agent() as machine:

        def output_of(script: str) -> list[str]:
            ran = place.run(machine, f"exec 2>/dev/null; {script}", 60, system.task.config.agent.user, {})
            return os.fsdecode(ran.output).split("\0")

        present = output_of(_PRESENT.format(paths=named))
        # In bubblewrap all else is this host's.
        skipped = (
            _SKIPPED.split() if place.image else ["/proc", "/dev", "/usr", "/etc", "/lib*", "*/lib/python3*"]
        )
        pruned = " -o ".join(f"-path {shlex.quote(pattern)}" for pattern in skipped)
        listed = sorted(filter(None, output_of(_LIST.format(skipped=pruned, most=_MOST_FILES))))
        repositories = [posixpath.dirname(path) for path in listed if path.endswith("/.git")]
        commits = []
        for repository in repositories[:_MOST_REPOSITORIES]:
            for entry in output_of(_LOG.format(shlex.quote(repository)))[1:]:
                commit, *files = filter(None, entry.split("\n"))
                commits.append(Commit(repository, commit, files))
    is_own = [path for path in listed if not is_system(path) or path.startswith("/usr/local/bin/")]
    return Survey(present[:-1], [path for path in is_own if not path.endswith("/.git")], commits)
