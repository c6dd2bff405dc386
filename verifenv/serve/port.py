"""Open a port, and say which names a request may call it by."""

import contextlib
import ipaddress
import socket
from collections.abc import Iterator
from typing import NamedTuple

from verifenv.core import InputError

_BACKLOG = 2_048  # connections that wait to be accepted


class Port(NamedTuple):
    """A port that is open.

    Args:
        listener: Its socket.
        url: Its address, with a slash at the end.
        is_local: Whether only this machine can reach it.
        hosts: What a request's Host header may name, for Starlette's `TrustedHostMiddleware`.
    """

    listener: socket.socket
    url: str
    is_local: bool
    hosts: list[str]


@contextlib.contextmanager
def open_port(host: str, port: int) -> Iterator[Port]:
    """Listen at an address for as long as the block lasts. Port 0 picks a free one."""
    address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=address_family, backlog=_BACKLOG)
    except OSError as error:
        raise InputError(f"Cannot listen at {host}:{port}: {error.strerror}. Set --host or --port.") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(address).is_loopback
        name = f"[{address}]" if ":" in address else address
        # Without these hosts, a page elsewhere could point its own name at this machine and read the replies.
        hosts = ["localhost", host, name] if is_local else ["*"]
        yield Port(listener, f"http://{name}:{port}/", is_local, hosts)
