"""Save repeated work for a vision model that reads images in tiles, as SmolVLM does."""

import hashlib
from collections.abc import Sequence
from typing import Any

import PIL.Image
import torch
import transformers

_MAX_CACHED_TILES = 1024  # about 150 kB each for SmolVLM


class TileReader:
    """Turns tiles into the model's features, and remembers those that it used most recently.

    Args:
        model: A model of the Idefics3 architecture.
        tile_size: The length of a tile's edge, in pixels.
    """

    def __init__(self, model: Any, tile_size: int) -> None:
        self._model = model
        self._tile_size = tile_size
        self._features: dict[bytes, torch.Tensor] = {}  # the most recently used comes last

    @classmethod
    def for_model(cls, model: Any, processor: Any) -> "TileReader | None":
        """Return a reader, or None if the model does not read tiles."""
        image_processor = getattr(processor, "image_processor", None)
        if model.config.model_type != "idefics3" or image_processor is None:
            return None
        return cls(model, image_processor.max_image_size["longest_edge"])

    def processor_options(self, images: Sequence[PIL.Image.Image]) -> dict[str, Any]:
        """Return options that keep each image as one tile, or none if an image is too large for that.

        By default the processor enlarges a small image into 17 tiles, which adds nothing but time.
        """
        if images and all(max(image.size) <= self._tile_size for image in images):
            return {"size": {"longest_edge": self._tile_size}}
        return {}

    def with_features(self, inputs: Any) -> dict[str, Any]:
        """Return the inputs with features in place of pixels, so that no tile is read twice."""
        inputs = dict(inputs)
        pixels = inputs.pop("pixel_values")
        masks = inputs.pop("pixel_attention_mask")
        features = []
        for row_tiles, row_masks in zip(pixels, masks, strict=True):
            tiles = zip(row_tiles, row_masks, strict=True)
            # Blank tiles only pad the batch.
            features.append(torch.cat([self._read_tile(tile, mask) for tile, mask in tiles if tile.any()]))
        output = transformers.modeling_outputs.BaseModelOutputWithPooling(pooler_output=features)
        return {**inputs, "mm_encoder_outputs": {"image": output}}

    def _read_tile(self, tile: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        key = hashlib.sha256(tile.float().cpu().numpy().tobytes() + mask.cpu().numpy().tobytes()).digest()
        features = self._features.pop(key, None)
        if features is None:
            with torch.inference_mode():
                output = self._model.get_image_features(tile[None, None], mask[None, None], return_dict=True)
            features = output.pooler_output[0]
        self._features[key] = features
        if len(self._features) > _MAX_CACHED_TILES:
            oldest = next(iter(self._features))
            del self._features[oldest]
        return features
