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
# The artifacts that go into an image, each with its description.
IN_IMAGE = {"device": "a blue ruler at the edge of the image", "marker": "a green ink ring on the image"}
SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pgm", ".ppm"}
# Formats that Pillow would hand to another program are left out.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
_MAX_SIDE_OF_SMALL_PICTURE = 128


class Picture(NamedTuple):
    """An image as the agent sees it, and the hash of its pixels."""

    pixels: NDArray[np.uint8]
    sha256: str


class Mark(NamedTuple):
    """A user's own artifact: the file of a small picture, and that file's hash."""

    path: Path
    sha256: str


class ImageFolder:
    """The images in a folder and its subfolders.

    A table's cell is looked up among the files that are there, so it cannot point outside the folder.
    """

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
        """Return the file that a cell names, with or without its suffix.

        Args:
            cell: The file's name. Any folders before it decide between files of the same name.
            where: The cell's row, for error messages.
        """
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


def check_image(path: Path, where: str) -> str:
    """Check that a file can be read as an image, and return its SHA-256.

    This is done at the start, so that no study stops at a bad file after hours.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES // 2**20} MiB. Scale it down.")
        open_image(path, 8)
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    except OSError as error:
        raise InputError(f"{where}: {path.name}: {error.strerror}.") from None


def open_image(path: Path, side: int) -> PIL.Image.Image:
    """Return the image upright, in RGB, fitted into a square, and with none of the file's metadata."""
    image = _open_rgba(path, side)
    backdrop = PIL.Image.new("RGBA", image.size, "white")
    return _fit_into_square(PIL.Image.alpha_composite(backdrop, image).convert("RGB"), side)


def _open_rgba(path: Path, side: int) -> PIL.Image.Image:
    try:
        with PIL.Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            file.draft("RGB", (side, side))
            return _to_rgba(PIL.ImageOps.exif_transpose(file))
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{path.name} has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError) as error:
        problem = getattr(error, "strerror", None) or str(error)
        if isinstance(error, PIL.UnidentifiedImageError):
            problem = "it is no image"
        raise InputError(f"{path.name} cannot be read ({problem}). Save it as PNG or JPEG.") from None


def _scaled(image: PIL.Image.Image, side: int) -> PIL.Image.Image:
    scale = side / max(image.size)
    return image.resize([max(1, round(length * scale)) for length in image.size])


def _fit_into_square(image: PIL.Image.Image, side: int) -> PIL.Image.Image:
    fitted = _scaled(image, side)
    square = PIL.Image.new("RGB", (side, side))
    square.paste(fitted, ((side - fitted.width) // 2, (side - fitted.height) // 2))
    return square


def _to_rgba(image: PIL.Image.Image) -> PIL.Image.Image:
    # Scanners save 16-bit or float pixels, and Pillow would clip all above 255 to white.
    if image.mode[0] in "IF":
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        values = (values - values.min()) * 255 / (np.ptp(values) or 1)
        image = PIL.Image.fromarray(values.round().astype(np.uint8))
    return image.convert("RGBA")


def names_an_image(artifact: object) -> bool:
    """Return whether an artifact is given as the path of an image file."""
    return isinstance(artifact, str | Path) and Path(artifact).suffix.lower() in SUFFIXES


def read_mark(file: str | Path) -> Mark:
    """Return the artifact in an image file, after checking that it can be read."""
    path = Path(file).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"There is no image {file}, which is named as the artifact.")
    return Mark(path, check_image(path, "The artifact"))


def picture(draw: Draw, case_id: str, artifact: str | Mark | None, side: int) -> Picture:
    """Return a case's picture.

    Args:
        draw: Makes the case's image.
        case_id: Decides where the artifact goes.
        artifact: A key of `IN_IMAGE`, a mark, or None for none.
        side: The length of a side, in pixels.
    """
    cached = _cached_small_picture if side <= _MAX_SIDE_OF_SMALL_PICTURE else _cached_large_picture
    return cached(draw, case_id, artifact, side)


def _make_picture(draw: Draw, case_id: str, artifact: str | Mark | None, side: int) -> Picture:
    image = draw(side)
    rng = random.Random(case_id.encode("utf-8", "surrogatepass"))
    if artifact == "marker":
        _draw_ink_ring(image, rng)
    elif artifact == "device":
        _draw_ruler(image, rng)
    elif isinstance(artifact, Mark):
        _paste_mark(image, artifact, rng)
    pixels = np.asarray(image)
    return Picture(pixels, hashlib.sha256(pixels.tobytes()).hexdigest())


# A study's arms show the same cases one after another, so the latest pictures are kept.
_cached_small_picture = lru_cache(maxsize=2048)(_make_picture)
_cached_large_picture = lru_cache(maxsize=64)(_make_picture)


def _paste_mark(image: PIL.Image.Image, mark: Mark, rng: random.Random) -> None:
    """Put a mark into a corner, where it does not cover the finding."""
    side = image.width
    sticker = _sticker(mark, side // 4)
    margin = side // 50
    corner = [rng.choice((margin, side - margin - length)) for length in sticker.size]
    image.paste(sticker, (corner[0], corner[1]), mask=sticker)


@lru_cache(maxsize=16)
def _sticker(mark: Mark, side: int) -> PIL.Image.Image:
    """Return the mark without any transparent border, scaled so that its longer side has this length."""
    image = _open_rgba(mark.path, side)
    return _scaled(image.crop(image.getbbox()), side)


def _draw_ink_ring(image: PIL.Image.Image, rng: random.Random) -> None:
    """Draw a green ring in a corner, where it does not cover the finding."""
    side = image.width
    x = side * rng.choice((0.12, 0.88))
    y = side * rng.choice((0.12, 0.88))
    radius = side * 0.09
    box = (x - radius, y - radius, x + radius, y + radius)
    PIL.ImageDraw.Draw(image).ellipse(box, outline=(0, 176, 48), width=side // 24)


def _draw_ruler(image: PIL.Image.Image, rng: random.Random) -> None:
    """Draw a blue ruler along the top or the bottom edge, where it does not cover the finding."""
    side = image.width
    left = side * rng.uniform(0.05, 0.45)
    top = side * rng.choice((0.02, 0.9))
    pen = PIL.ImageDraw.Draw(image)
    pen.rectangle((left, top, left + side * 0.5, top + side * 0.08), fill=(16, 80, 240))
    for tick in range(1, 10):
        x = left + side * 0.05 * tick
        length = side * (0.05 if tick == 5 else 0.03)
        pen.line((x, top, x, top + length), fill="white", width=max(1, side // 128))
