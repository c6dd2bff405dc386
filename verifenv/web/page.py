"""The page's files, and a static copy of them."""

import json
from importlib import resources
from pathlib import Path

from verifenv.core import InputError
from verifenv.web.bench import bench

_DATA_GOES_HERE = b"<!-- data -->"


def files() -> dict[str, bytes]:
    """Return the page's files by name, with the style sheet that the reports have."""
    own = {file.name: file.read_bytes() for file in (resources.files("verifenv.web") / "static").iterdir()}
    return own | {"look.css": (resources.files("verifenv.reports") / "templates" / "look.css").read_bytes()}


def export(folder: Path) -> list[str]:
    """Write a copy of the page that needs no server, and return the names of its files."""
    from verifenv.web.lessons import lessons

    folder = folder.expanduser()
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(f"--export {folder} is not an empty folder. Move it away, or choose another.")
    copy = files()
    embedded = b""
    for name, document in {"bench": bench(), "lessons": lessons()}.items():
        # A page on the disk may not fetch, so it holds its data too, with nothing that could end the tag.
        data = json.dumps(document).replace("<", "\\u003c").encode()
        copy[f"data/{name}.json"] = data
        embedded += b'<script type="application/json" id="data-%b">%b</script>\n' % (name.encode(), data)
    copy["index.html"] = copy["index.html"].replace(_DATA_GOES_HERE, embedded)
    (folder / "data").mkdir(parents=True, exist_ok=True)
    for name, data in copy.items():
        (folder / name).write_bytes(data)
    return sorted(copy)
