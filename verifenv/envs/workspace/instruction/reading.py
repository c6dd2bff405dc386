"""Read from an instruction which files it names, and which of them the agent is to write."""

import posixpath
import re
from collections.abc import Collection
from itertools import islice

from verifenv.envs.workspace.instruction.mentions import CODE, DATA, Mention, Role, mentions_in, suffix_of
from verifenv.envs.workspace.instruction.passages import passages_of

_MOST_MENTIONS = 1_000
_NOT_THE_AGENTS = ("/dev/", "/proc/", "/sys/", "/tests/", "/logs/verifier/", "/bin/", "/usr/bin/")
_OUTPUT_NAME = re.compile(r"(?i)(?<![a-z])(?:out|output|results?|answers?|solution|report|summary)(?![a-z])")
_TEST_NAME = re.compile(r"(?i)(?<![a-z])(?:tests?|conftest|check|verify|validate)(?![a-z])[^/]*+$")


def paths_in(instruction: str, workdir: str) -> list[str]:
    """Return the absolute path of each file or folder that an instruction names, in order.

    A relative name gives two paths where the text leaves open whether it is in a folder named before.

    >>> paths_in("Sum `a.csv` in /data/, and write the total to out/../sum.txt.", "/app")
    ['/data/a.csv', '/data', '/app/sum.txt']
    """
    mentions = Reading(instruction, workdir).mentions
    return list(dict.fromkeys(path for mention in mentions for path in mention.paths))


def outputs_in(instruction: str, workdir: str, present: Collection[str] | None = None) -> list[str]:
    """Return the files that the agent is to write or mend, the likeliest first.

    Args:
        instruction: The task's text.
        workdir: The folder in which commands start.
        present: Those of `paths_in` that exist at the start, with "/" after a folder. None if unknown.

    >>> outputs_in("Write the number of lines in app.log to count.txt", "/app")
    ['/app/count.txt']
    """
    return Reading(instruction, workdir, present).outputs


def inputs_in(instruction: str, workdir: str) -> list[str]:
    """Return the data files that the agent is only to read, where it is to write something else.

    >>> inputs_in("Write the number of lines in app.log to count.txt", "/app")
    ['/app/app.log']
    """
    reading = Reading(instruction, workdir)
    changed = {
        path for each in reading.mentions if each.role in (Role.WRITE, Role.MEND) for path in each.paths
    }
    named = dict.fromkeys(path for each in reading.mentions for path in each.paths)
    is_new_work = any(path not in reading.mended for path in reading.outputs)
    return [
        path
        for path in named
        if is_new_work and suffix_of(path) in DATA and path not in {*changed, *reading.outputs}
    ]


class Reading:
    """What an instruction says about files. Its arguments are those of `outputs_in`.

    Attributes:
        passages: Its sentences and blocks.
        mentions: The names of files in its sentences, in order.
        outputs: What `outputs_in` returns.
        mended: Those outputs that hold something at the start.
    """

    def __init__(self, instruction: str, workdir: str, present: Collection[str] | None = None) -> None:
        self.passages = passages_of(instruction)
        self.mentions = list(islice(mentions_in(self.passages, workdir), _MOST_MENTIONS))
        self._present = None if present is None else frozenset(present)
        self._roles: dict[str, list[Role]] = {}
        for mention in self.mentions:
            if not self.is_folder(mention):
                self._roles.setdefault(self.path_of(mention), []).append(mention.role)
        filled = (each for each in self.mentions if self.is_folder(each) and each.role is Role.WRITE)
        self._filled_folders = [
            folder for folder in dict.fromkeys(map(self.path_of, filled)) if folder != workdir
        ]
        self.outputs = self._outputs()
        self.mended = [path for path in self.outputs if path in self._roles and self._is_mended(path)]

    def path_of(self, mention: Mention) -> str:
        """Return the one path that a mention stands for."""
        return next(filter(self._exists, mention.paths), mention.paths[0])

    def is_folder(self, mention: Mention) -> bool:
        """Return whether a mention stands for a folder. What exists overrules the wording."""
        path = self.path_of(mention)
        return self._exists(f"{path}/") or (mention.is_folder and not self._exists(path))

    def _exists(self, path: str) -> bool:
        return path in (self._present or ())

    def _outputs(self) -> list[str]:
        paths = [
            path
            for path, roles in self._roles.items()
            if Role.KEEP not in roles and not path.startswith(_NOT_THE_AGENTS)
        ]
        asked = list(filter(self._is_asked_for, paths))
        asked.sort(key=lambda path: Role.WRITE not in self._roles[path])
        in_folders = [posixpath.join(folder, "output.txt") for folder in self._filled_folders]
        return asked or in_folders or list(filter(self._may_be_output, reversed(paths)))

    def _is_asked_for(self, path: str) -> bool:
        roles = self._roles[path]
        if (
            posixpath.dirname(path) in self._filled_folders
            and Role.READ not in roles
            and not self._exists(path)
        ):
            return True
        first = next((role for role in roles if role is not Role.NONE), Role.NONE)
        if self._present is not None and not self._exists(path):
            return Role.WRITE in roles or (Role.MEND in roles and suffix_of(path) not in DATA)
        if suffix_of(path) in DATA:
            return first is Role.MEND or (first is Role.WRITE and self._is_unread(path))
        if first is Role.WRITE and not self._exists(path):
            return True
        return (first is Role.WRITE or Role.MEND in roles) and not _TEST_NAME.search(path)

    def _is_unread(self, path: str) -> bool:
        """Return whether a data file is new, or was laid there only to be written."""
        roles = self._roles[path]
        if not self._exists(path):
            return roles[0] is Role.WRITE or bool(_OUTPUT_NAME.search(path))
        is_only_written = roles[0] is Role.WRITE and not {Role.READ, Role.MEND} & set(roles)
        return is_only_written and bool(_OUTPUT_NAME.search(posixpath.basename(path)))

    def _is_mended(self, path: str) -> bool:
        roles = self._roles[path]
        if self._present is None:
            return Role.WRITE not in roles and (Role.MEND in roles or suffix_of(path) in CODE)
        return self._exists(path) and not (suffix_of(path) in DATA and self._is_unread(path))

    def _may_be_output(self, path: str) -> bool:
        """Return whether a file could be what is wanted, where no sentence plainly asks for one."""
        if suffix_of(path) in CODE:
            return not _TEST_NAME.search(path)
        if Role.READ in self._roles[path] or self._exists(path):
            return False
        return self._present is not None or bool(_OUTPUT_NAME.search(path))
