"""Run functions on a Ray cluster. What a lost node was doing is done again on another."""

import contextlib
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

from verifenv.core import InputError, VerifenvError
from verifenv.core.errors import import_extra

T = TypeVar("T")

_RETRIES = 8
_SECONDS_TO_REACH = 10


class Cluster:
    """A Ray cluster that this process has joined. Get one from `connected`."""

    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._call = ray.remote(num_cpus=1, max_retries=_RETRIES)(_carry_errors)

    @property
    def cores(self) -> int:
        """How many calls run at once: one at least, since an autoscaler adds nodes only for waiting work."""
        return max(1, int(self._ray.cluster_resources().get("CPU", 0)))

    def share(self, value: object) -> Any:
        """Return a stand-in for an argument that many calls take, so that each node fetches it once."""
        return self._ray.put(value)

    def submit(self, function: Callable[..., T], *args: Any) -> Callable[[], T]:
        """Start the call, and return what waits for it."""
        pending = self._call.remote(function, *args)

        def wait() -> T:
            try:
                outcome: T | VerifenvError = self._ray.get(pending)
            except self._ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                raise InputError(
                    f"The Ray cluster could not do its part: {cause:.400} "
                    "Each node needs this version of verifenv, and what your code imports."
                ) from None
            if isinstance(outcome, VerifenvError):
                raise outcome
            return outcome

        return wait


def _carry_errors(function: Callable[..., T], *args: Any) -> T | VerifenvError:
    """Return our errors as values, since Ray would wrap their messages in a traceback."""
    try:
        return function(*args)
    except VerifenvError as error:
        return error


@contextlib.contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """Join a running cluster, or use the one that this process has joined."""
    check_address(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = import_extra("ray", "ray", "Running on a Ray cluster")
    _connection.take(ray, address)
    try:
        yield Cluster(ray)
    finally:
        _connection.give_back(ray)


class _Connection:
    """This process's one connection to Ray. If we made it, the last of its users ends it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._is_ours = False

    def take(self, ray: Any, address: str) -> None:
        with self._lock:
            if not ray.is_initialized():
                _join(ray, address)
                self._is_ours = True
            self._users += 1

    def give_back(self, ray: Any) -> None:
        with self._lock:
            self._users -= 1
            if self._is_ours and not self._users:
                self._is_ours = False
                ray.shutdown()


_connection = _Connection()


def _join(ray: Any, address: str) -> None:
    try:
        if address != "auto":  # Ray itself would go on trying for many minutes
            socket.create_connection(_host_and_port(address), _SECONDS_TO_REACH).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except Exception as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {str(error).strip():.400}") from None


def check_address(address: object) -> None:
    """Refuse what cannot be the address of a running cluster."""
    if address != "auto":
        _host_and_port(address)


def _host_and_port(address: object) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{address.removeprefix('ray://')}" if isinstance(address, str) else "")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise InputError(
        f"ray (--ray) names a running cluster: HOST:PORT, ray://HOST:PORT or auto. Got {address!r}."
    )
