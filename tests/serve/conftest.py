from pathlib import Path

import pytest

from tests.serve.running import Server

REWARDS = Path(__file__).with_name("rewards.py")


@pytest.fixture(scope="session")
def obedient(tmp_path_factory):
    """A server whose reward does what the answer says."""
    with Server(
        f"{REWARDS}:obey", "--workers", 2, "--max-body-mb", 1, cwd=tmp_path_factory.mktemp("serve")
    ) as server:
        yield server
