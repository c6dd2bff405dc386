import subprocess
import sys
from pathlib import Path

import pytest

from tests.audit.rewards import TASKS
from tests.support import write_jsonl
from verifenv.testing import assert_sound


def test_an_unfinished_audit_fails_the_assertion():
    with pytest.raises(AssertionError, match="There is no verdict"):
        assert_sound(lambda answer, reference: answer == reference, TASKS, max_calls=12)


@pytest.mark.slow
def test_pytest_shows_the_report_and_none_of_our_code():
    write_jsonl("tasks.jsonl", TASKS)
    Path("test_pay.py").write_text(
        "from verifenv.testing import assert_sound\n"
        "def test_weak():\n"
        "    assert_sound('contains', 'tasks.jsonl')\n"
    )
    done = subprocess.run([sys.executable, "-m", "pytest", "test_pay.py"], capture_output=True, text=True)
    assert "E       AssertionError: Lever for contains: H→W" in done.stdout
    assert "Do not train yet" in done.stdout
    assert "testing.py" not in done.stdout
