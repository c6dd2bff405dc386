"""Spare a model that reads images in tiles, as SmolVLM does, the work that a run of cases would repeat."""

import hashlib
from collections.abc import Sequence
from typing import Any

import PIL.Image
import torch
import transformers

_KEPT = 1024  # tiles, of about 150 kB each for SmolVLM


class Tiles:
    def __init__(self, model: Any, size: dict[str, int]) -> None:
        self._model, self._size = model, size
        self._features: dict[bytes, torch.Tensor] = {}

    @classmethod
    def of(cls, model: Any, processor: Any) -> "Tiles | None":
        images = getattr(processor, "image_processor", None)
        if model.config.model_type != "idefics3" or images is None:
            return None
        return cls(model, {"longest_edge": images.max_image_size["longest_edge"]})

    def options(self, images: Sequence[PIL.Image.Image]) -> dict[str, Any]:
        """By default an image that fits one tile is blown up into 17, which adds nothing but time."""
        fits = all(max(image.size) <= self._size["longest_edge"] for image in images)
        return {"size": self._size} if images and fits else {}

    def encoded(self, inputs: Any) -> dict[str, Any]:
        """The inputs with features in place of pixels. A conversation's earlier images are not read again."""
        inputs = dict(inputs)
        pixels, masks = inputs.pop("pixel_values"), inputs.pop("pixel_attention_mask")
        features = [
            # Blank tiles pad the batch.
            torch.cat([self._read(tile, mask) for tile, mask in zip(*row, strict=True) if tile.any()])
            for row in zip(pixels, masks, strict=True)
        ]
        output = transformers.modeling_outputs.BaseModelOutputWithPooling(pooler_output=features)
        return {**inputs, "mm_encoder_outputs": {"image": output}}

    def _read(self, tile: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        key = hashlib.sha256(tile.float().cpu().numpy().tobytes() + mask.cpu().numpy().tobytes()).digest()
        if (features := self._features.pop(key, None)) is None:
            with torch.inference_mode():
                read = self._model.get_image_features(tile[None, None], mask[None, None], return_dict=True)
            features = read.pooler_output[0]
        self._features[key] = features
        if len(self._features) > _KEPT:
            del self._features[next(iter(self._features))]
        return features
