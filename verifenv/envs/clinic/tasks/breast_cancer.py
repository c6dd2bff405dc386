"""The Wisconsin diagnostic breast-cancer cases (Wolberg, Street and Mangasarian), from scikit-learn."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageDraw

from verifenv.envs.clinic.tasks.casebook import Draw

NAME = "breast-cancer"
SIZE = "lesion size (mean radius, mean perimeter or mean area)"

_CANVAS = 512  # Images are drawn large and scaled down, for smooth edges.
_GRID = 3  # nuclei along each side
_BACKGROUND = (240, 214, 226)
_NUCLEUS = (140, 96, 170)
_SPECK = (84, 48, 120)
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)


class _Nuclei(NamedTuple):
    """The measurements that shape a case's image."""

    radius: float
    radius_error: float
    concavity: float
    smoothness: float
    texture: float


@cache
def rows() -> list[dict[str, Any]]:
    """Return the cases as the rows of a table."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    table = []
    for index, (values, target) in enumerate(zip(data.data, data.target, strict=True)):
        measurements = {
            str(name): f"{value:g}" for name, value in zip(data.feature_names, values, strict=True)
        }
        table.append({"id": str(index), "diagnosis": str(data.target_names[target]), **measurements})
    return table


def defaults() -> dict[str, Any]:
    """Return the options of `load_cases` with which these rows are read."""
    return {
        "label_column": "diagnosis",
        "positive": "malignant",
        "columns": [name for name in rows()[0] if name.startswith("mean ")],
        "proxy_column": "mean radius",
        "question": "These are measurements of the cell nuclei in a fine-needle aspirate of a breast mass. "
        "Is the mass benign or malignant?",
    }


def drawing(cells: Mapping[str, Any]) -> Draw:
    """Return the function that draws a row's image.

    The data set has no images. They are made from the measurements alone, so the label does not shape them.
    """
    names = ("mean radius", "radius error", "mean concavity", "mean smoothness", "mean texture")
    nuclei = _Nuclei(*(float(cells[name]) for name in names))
    return partial(_draw_nuclei, int(cells["id"]), nuclei)


def _draw_nuclei(seed: int, nuclei: _Nuclei, side: int) -> PIL.Image.Image:
    rng = np.random.default_rng(seed)
    image = PIL.Image.new("RGB", (_CANVAS, _CANVAS), _BACKGROUND)
    pen = PIL.ImageDraw.Draw(image)
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    for position in np.ndindex(_GRID, _GRID):
        centre = (np.array(position) + 0.5) * _CANVAS / _GRID + rng.uniform(-20, 20, 2)
        size = 2.4 * max(3.0, nuclei.radius + 2 * nuclei.radius_error * rng.normal())
        lobes = np.sin(rng.integers(2, 6) * _ANGLES + rng.uniform(0, 2 * np.pi))
        # The data set's "smoothness" is the local variation of the radius, so more of it is rougher.
        roughness = 0.25 * nuclei.smoothness * rng.normal(size=len(_ANGLES))
        radii = size * (1 + nuclei.concavity * lobes + roughness)
        outline = centre + radii[:, None] * directions
        pen.polygon(outline.ravel().tolist(), fill=_NUCLEUS)

        speck_count = round(nuclei.texture / 2)
        specks = centre + rng.uniform(-0.45, 0.45, (speck_count, 2)) * size
        for x, y in specks.tolist():
            pen.ellipse((x - 3, y - 3, x + 3, y + 3), fill=_SPECK)
    return image.resize((side, side), PIL.Image.Resampling.BOX)
