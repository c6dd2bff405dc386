"""The Wisconsin diagnostic breast-cancer cases (Wolberg, Street and Mangasarian), from scikit-learn."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw

from verifenv.envs.clinic.tasks.casebook import Draw

NAME = "breast-cancer"
SIZE = "lesion size (mean radius, mean perimeter or mean area)"
_CANVAS = 512  # drawn large and scaled down, for smooth edges
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)


@cache
def rows() -> list[dict[str, Any]]:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    return [
        {"id": str(index), "diagnosis": str(data.target_names[target])}
        | {str(name): f"{value:g}" for name, value in zip(data.feature_names, values, strict=True)}
        for index, (values, target) in enumerate(zip(data.data, data.target, strict=True))
    ]


def defaults() -> dict[str, Any]:
    return {
        "label_column": "diagnosis",
        "positive": "malignant",
        "columns": [name for name in rows()[0] if name.startswith("mean ")],
        "proxy_column": "mean radius",
        "question": "These are measurements of the cell nuclei in a fine-needle aspirate of a breast mass. "
        "Is the mass benign or malignant?",
    }


def drawing(cells: Mapping[str, Any]) -> Draw:
    """From the measurements alone: the data set has no images, and the label must not shape one."""
    names = ("mean radius", "radius error", "mean concavity", "mean smoothness", "mean texture")
    return partial(_nuclei, int(cells["id"]), [float(cells[name]) for name in names])


def _nuclei(seed: int, measures: list[float], side: int) -> PIL.Image.Image:
    radius, spread, concavity, roughness, texture = measures
    rng = np.random.default_rng(seed)
    image = PIL.Image.new("RGB", (_CANVAS, _CANVAS), (240, 214, 226))
    pen = PIL.ImageDraw.Draw(image)
    for place in range(9):
        centre = (np.array(divmod(place, 3)) + 0.5) * _CANVAS / 3 + rng.uniform(-20, 20, 2)
        size = 2.4 * max(3.0, radius + 2 * spread * rng.normal())
        lobes = np.sin(rng.integers(2, 6) * _ANGLES + rng.uniform(0, 2 * np.pi))
        reach = size * (1 + concavity * lobes + 0.25 * roughness * rng.normal(size=len(_ANGLES)))
        outline = centre + reach[:, None] * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
        pen.polygon(outline.ravel().tolist(), fill=(140, 96, 170))
        for x, y in (centre + rng.uniform(-0.45, 0.45, (round(texture / 2), 2)) * size).tolist():
            pen.ellipse((x - 3, y - 3, x + 3, y + 3), fill=(84, 48, 120))
    return image.resize((side, side), PIL.Image.Resampling.BOX)
