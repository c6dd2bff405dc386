"""Find the files of installed packages, and of those that they require, for a sandbox to show."""

import re
from functools import cache
from importlib import metadata
from pathlib import Path

from verifenv.sandbox import UnavailableError


@cache
def package_files(names: str) -> tuple[Path, ...]:
    """Return the files and folders of the packages `names`, which commas or spaces separate."""
    wanted = names.replace(",", " ").split()
    queue = list(wanted)
    found: set[Path] = set()
    for name in queue:
        try:
            distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            if name in wanted:
                raise UnavailableError(f"packages names {name}, which is not installed.") from None
            continue  # it is required on another platform
        tops = {file.parts[0] for file in distribution.files or ()} or {name}
        paths = (Path(str(distribution.locate_file(top))) for top in tops - {"..", "__pycache__"})
        found |= {path for path in paths if path.exists()}
        required = (
            re.split(r"[^\w.-]", line)[0] for line in distribution.requires or () if "extra" not in line
        )
        queue += [other for other in required if other not in queue]
    return tuple(sorted(found))
