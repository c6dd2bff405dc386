"""Find and read a user's images, and put an artifact into any image."""

import hashlib
import random
from collections import defaultdict
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageOps
from numpy.typing import NDArray

from verifenv.core import InputError
from verifenv.envs.clinic.tasks.casebook import Draw

MAX_BYTES = 100 * 2**20
MAX_PIXELS = 80_000_000
IN_IMAGE = {"device": "a blue ruler at the edge of the image", "marker": "a green ink ring on the image"}
SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pgm", ".ppm"}
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM")  # none that Pillow hands to a program


class Picture(NamedTuple):
    pixels: NDArray[np.uint8]
    sha256: str


class ImageFolder:
    """A table's cell is looked up among the files that are there, so it cannot point outside."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._name = str(folder)
        if not self.folder.is_dir():
            raise InputError(f"images must be a folder, and {folder} is none.")
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for file in sorted(self.folder.rglob("*")):
            if file.suffix.lower() in SUFFIXES and file.is_file():
                self._by_name[file.name.casefold()].append(file)
                self._by_name[file.stem.casefold()].append(file)
        if not self._by_name:
            raise InputError(f"{folder} holds no images. Save them as PNG, JPEG, TIFF, BMP or WebP.")

    def find(self, cell: str, where: str) -> Path:
        """By its name, with or without the suffix. Folders in the cell decide between namesakes."""
        parts = PurePosixPath(cell.strip().replace("\\", "/")).parts or ("",)
        found = self._by_name.get(parts[-1].casefold(), [])
        for depth in range(2, len(parts) + 1):
            if len(found) > 1:
                found = [file for file in found if file.parts[-depth:-1] == parts[-depth:-1]]
        if len(found) > 1:
            found = [file for file in found if file == self.folder.joinpath(*parts)] or found
        if not found:
            raise InputError(f"{where}: there is no image {cell!r:.100} in {self._name}.")
        if len(found) > 1:
            names = " and ".join(file.relative_to(self.folder).as_posix() for file in found[:2])
            raise InputError(f"{where}: {cell!r:.100} could be {names}. Give its folder and suffix.")
        return found[0]


def checked(path: Path, where: str) -> str:
    """The file's SHA-256. It is read in full now, so that no study stops at it after hours."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES // 2**20} MiB. Scale it down.")
        opened(path, 8)
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except (InputError, OSError) as error:
        raise InputError(f"{where}: {error}") from None


def opened(path: Path, side: int) -> PIL.Image.Image:
    """Upright, in RGB, fitted into a square, and with none of the file's metadata."""
    try:
        with PIL.Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            file.draft("RGB", (side, side))
            image = _in_colour(PIL.ImageOps.exif_transpose(file))
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{path.name} has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError) as error:
        problem = "it is no image" if isinstance(error, PIL.UnidentifiedImageError) else str(error)
        raise InputError(f"{path.name} cannot be read ({problem}). Save it as PNG or JPEG.") from None
    scale = side / max(image.size)
    fitted = image.resize([max(1, round(length * scale)) for length in image.size])
    square = PIL.Image.new("RGB", (side, side))
    square.paste(fitted, ((side - fitted.width) // 2, (side - fitted.height) // 2))
    return square


def _in_colour(image: PIL.Image.Image) -> PIL.Image.Image:
    if image.mode[0] in "IF":  # as scanners save: Pillow would clip all above 255 to white
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        values = (values - values.min()) * 255 / (np.ptp(values) or 1)
        image = PIL.Image.fromarray(values.round().astype(np.uint8))
    backdrop = PIL.Image.new("RGBA", image.size, "white")
    return PIL.Image.alpha_composite(backdrop, image.convert("RGBA")).convert("RGB")


def picture(draw: Draw, case_id: str, artifact: str | None, side: int) -> Picture:
    """Arms show the same cases one after another, so the latest pictures are kept."""
    return (_small if side <= 128 else _large)(draw, case_id, artifact, side)


def _picture(draw: Draw, case_id: str, artifact: str | None, side: int) -> Picture:
    image = draw(side)
    pen, rng = PIL.ImageDraw.Draw(image), random.Random(case_id.encode("utf-8", "surrogatepass"))
    # Near an edge, where neither covers the finding.
    if artifact == "marker":
        x, y = (side * rng.choice((0.12, 0.88)) for _ in range(2))
        reach = side * 0.09
        pen.ellipse((x - reach, y - reach, x + reach, y + reach), outline=(0, 176, 48), width=side // 24)
    elif artifact == "device":
        left, top = side * rng.uniform(0.05, 0.45), side * rng.choice((0.02, 0.9))
        pen.rectangle((left, top, left + side * 0.5, top + side * 0.08), fill=(16, 80, 240))
        for tick in range(1, 10):
            x = left + side * 0.05 * tick
            pen.line((x, top, x, top + side * (0.03 + 0.02 * (tick == 5))), "white", max(1, side // 128))
    pixels = np.asarray(image)
    return Picture(pixels, hashlib.sha256(pixels.tobytes()).hexdigest())


_small, _large = lru_cache(2048)(_picture), lru_cache(64)(_picture)
