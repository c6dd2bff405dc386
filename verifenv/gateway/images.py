"""Turn an image, in whatever form it comes, into the encoded bytes that every provider takes."""

import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from verifenv.core import InputError

MAX_IMAGE_BYTES = 20 * 2**20

_SIGNATURES = {"image/png": rb"\x89PNG\r\n", "image/jpeg": rb"\xff\xd8\xff", "image/webp": rb"RIFF....WEBP"}


@dataclass(frozen=True, slots=True)
class Image:
    """An encoded image, as a provider finds it in `Message.images`. `Message` makes these from other forms.

    Args:
        data: The bytes of the image's file.
        media_type: "image/png", "image/jpeg" or "image/webp".

    Example:
        >>> import numpy as np
        >>> from verifenv.gateway import Message
        >>> Message("user", "Look.", images=[np.zeros((8, 8), np.uint8)]).images
        (Image(media_type='image/png'),)
    """

    data: bytes = field(repr=False)
    media_type: str


def as_image(source: Any) -> Image:
    """Encode bytes, a path, a Pillow image or a uint8 array. What is not PNG, JPEG or WebP becomes PNG."""
    if isinstance(source, Image):
        source = source.data
    name = "An image"
    if isinstance(source, str | os.PathLike):
        name = f"The image {os.fspath(source)!r:.200}"
        source = _read_file(source, name)
    if isinstance(source, bytes):
        for media_type, signature in _SIGNATURES.items():
            if re.match(signature, source, re.DOTALL):
                return Image(_within_limit(source, name), media_type)
    return Image(_within_limit(_as_png(source, name), name), "image/png")


def image_size(image: Image) -> tuple[int, int] | None:
    """Return an image's width and height in pixels, or None if its header cannot be read."""
    import PIL.Image

    try:
        return PIL.Image.open(io.BytesIO(image.data)).size
    except (OSError, ValueError, PIL.Image.DecompressionBombError):
        return None


def _read_file(path: str | os.PathLike[str], name: str) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_IMAGE_BYTES + 1)
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", error)
        raise InputError(f"{name} cannot be read: {problem}. Name a file, not an address.") from None
    return _within_limit(data, name)


def _within_limit(data: bytes, name: str) -> bytes:
    if len(data) > MAX_IMAGE_BYTES:
        raise InputError(f"{name} is over {MAX_IMAGE_BYTES // 2**20} MiB. Scale it down.")
    return data


def _as_png(source: Any, name: str) -> bytes:
    import PIL.Image

    if isinstance(source, np.ndarray) and source.dtype != np.uint8:
        raise InputError(f"An image array must be of uint8, from 0 to 255, got {source.dtype}.")
    if not isinstance(source, bytes | np.ndarray | PIL.Image.Image):
        raise InputError(f"An image is bytes, a path, a Pillow image or an array, got {source!r:.60}.")
    png = io.BytesIO()
    try:
        if isinstance(source, bytes):
            source = PIL.Image.open(io.BytesIO(source))
        elif isinstance(source, np.ndarray):
            has_one_channel = source.shape[2:] == (1,)
            source = PIL.Image.fromarray(source[..., 0] if has_one_channel else source)
        if source.mode in ("CMYK", "YCbCr", "HSV"):  # PNG cannot hold these
            source = source.convert("RGB")
        source.save(png, "PNG")
    except (OSError, TypeError, ValueError, IndexError, PIL.Image.DecompressionBombError):
        raise InputError(
            f"{name} cannot be decoded. Give a common image format, or an array of height × width (× 3 or 4)."
        ) from None
    return png.getvalue()
