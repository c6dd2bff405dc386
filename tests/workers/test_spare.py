import os
import sys
from pathlib import Path

from verifenv.workers.spare import start_spare
from verifenv.workers.worker import Job, Worker


def test_a_spare_process_serves_one_start_with_the_path_as_it_is_by_then():
    start_spare("colorsys")
    Path("late.py").write_text("def load():\n    print('last words', flush=True)\n    return eval\n")
    sys.path.append(os.getcwd())
    worker = Worker(Job("late", __import__("late").load, quiet=True))
    has_imported = "'colorsys' in __import__('sys').modules"
    assert worker.call(has_imported, 60) is True
    assert "last words" in worker.stop()
    assert worker.call(has_imported, 60) is False
    worker.stop()
