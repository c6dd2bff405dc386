"""Read from an instruction which files it names, and which of them the agent is to write."""

import posixpath
import re
from collections.abc import Collection


def paths_in(instruction: str, workdir: str) -> list[str]:
    """Return the absolute path of each file or folder that an instruction names, in order."""
    found = re.findall(r"(?<![\w/])/[\w./-]*\w|(?<=`)[\w./-]+\.\w+(?=`)", instruction)
    return list(dict.fromkeys(posixpath.join(workdir, path) for path in found))


def outputs_in(instruction: str, workdir: str, present: Collection[str] | None = None) -> list[str]:
    """Return the files that the agent is to write or mend, the likeliest first."""
    return [path for path in paths_in(instruction, workdir) if path not in (present or ())][::-1]
