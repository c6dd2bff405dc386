import subprocess
import sys

import pytest

from tests.cluster.local import ISOLATED
from tests.support import ROOT, cli, write_jsonl


@pytest.mark.slow
@pytest.mark.sandbox
def test_on_a_real_cluster_of_two_nodes(tmp_path):
    inner = [
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path}/inside",
        "tests/cluster/inside.py",
    ]
    done = subprocess.run(
        [*ISOLATED, sys.executable, *inner], cwd=ROOT, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["verify exact --file a.jsonl", "bench VerifierLab-Easy-v0", "audit exact --tasks a.jsonl"]
)
@pytest.mark.parametrize(("address", "message"), [("127.0.0.1:1", "Cannot join"), ("local", "HOST:PORT")])
def test_an_address_with_no_cluster_is_refused(command, address, message, tmp_path):
    write_jsonl("a.jsonl", [{"question": "?", "answer": 1, "response": "1"}])
    result = cli(*command.split(), "--ray", address)
    assert (result.exit_code, message in result.stderr, list(tmp_path.glob("runs/*"))) == (2, True, [])
