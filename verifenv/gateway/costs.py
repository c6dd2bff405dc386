"""Bound the tokens that a call could cost, before it is sent."""

import json
import math
from typing import NamedTuple

from verifenv.gateway.images import Image, image_size
from verifenv.gateway.records import Completion, Request, Status

# The most tokens that a chat template and one turn are assumed to add to a prompt.
_TEMPLATE_TOKENS = 128
_TURN_TOKENS = 8

# The dearest count of an image that we know, that of gpt-4o-mini.
_IMAGE_TOKENS = 2833
_TILE_TOKENS = 5667
_TILE_PIXELS = 512
_MOST_TILES = 8


class Estimate(NamedTuple):
    """The most tokens that each part of a call costs on the servers that we know."""

    text: int = 0
    images: int = 0
    output: int = 0

    @classmethod
    def of(cls, request: Request, output: int) -> "Estimate":
        """Return the estimate for a request whose reply has at most `output` tokens."""
        texts = [request.system or "", json.dumps(request.schema)]
        texts += [message.content for message in request.messages]
        text_tokens = sum(len(text.encode()) + _TURN_TOKENS for text in texts)  # a token is at least a byte
        images = [image for message in request.messages for image in message.images]
        return cls(_TEMPLATE_TOKENS + text_tokens, sum(map(_image_tokens, images)), output)


class Tariff:
    """Corrects estimates for one server, which may count more than any that we know."""

    def __init__(self) -> None:
        self.knows_images = False
        self._image_factor = 1.0
        self._extra_tokens = 0

    def worst_case(self, estimate: Estimate) -> int:
        """Return the most tokens that a call could cost on this server."""
        images = math.ceil(estimate.images * self._image_factor)
        return estimate.text + images + estimate.output + self._extra_tokens

    def learn(self, estimate: Estimate, completion: Completion) -> None:
        """Take in what a call did cost."""
        input_tokens = completion.input_tokens or 0
        if completion.status is Status.BLOCKED and not input_tokens:
            return  # a filter answered, so the prompt was never counted
        if estimate.images:
            self.knows_images = True
            if input_tokens > estimate.text + estimate.images:
                self._image_factor = max(self._image_factor, input_tokens / estimate.images)
        cost = input_tokens + (completion.output_tokens or 0)
        self._extra_tokens += max(0, cost - self.worst_case(estimate))


def _image_tokens(image: Image) -> int:
    size = image_size(image)
    tiles = _MOST_TILES if size is None else math.prod(math.ceil(edge / _TILE_PIXELS) for edge in size)
    return _IMAGE_TOKENS + _TILE_TOKENS * min(tiles, _MOST_TILES)
