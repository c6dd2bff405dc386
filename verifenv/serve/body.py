"""Take in a request's body, within limits of size and time."""

import asyncio
import contextlib

from starlette.types import Receive

from verifenv.serve.items import TooLargeError

SECONDS_TO_SEND = 60

_SECONDS_TO_DISCARD = 5


class HungUpError(Exception):
    """The client has gone."""


class Body:
    """A request's body, of which `size` bytes have come."""

    def __init__(self, receive: Receive) -> None:
        self.receive = receive
        self.size = 0
        self.is_read = False

    async def read(self, most: int) -> bytes:
        """Return it, or raise `TooLargeError`, `TimeoutError` or `HungUpError`."""
        parts = []
        async with asyncio.timeout(SECONDS_TO_SEND):
            while not self.is_read:
                parts.append(await self._next_part())
                if self.size > most:
                    raise too_large(most)
        return b"".join(parts)

    async def discard(self) -> None:
        """Take the rest and drop it. Most clients read a refusal only once they have sent everything."""
        with contextlib.suppress(TimeoutError, HungUpError, asyncio.CancelledError):
            async with asyncio.timeout(_SECONDS_TO_DISCARD):
                while not self.is_read:
                    await self._next_part()

    async def _next_part(self) -> bytes:
        message = await self.receive()
        if message["type"] == "http.disconnect":
            raise HungUpError
        part: bytes = message["body"]
        self.size += len(part)
        self.is_read = not message.get("more_body")
        return part


def too_large(most: int) -> TooLargeError:
    """Return the error for a body of over `most` bytes."""
    return TooLargeError(f"A body has at most {most // 2**20} MiB. Split it, or set --max-body-mb.")
