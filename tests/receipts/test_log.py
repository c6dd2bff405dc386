import multiprocessing
from pathlib import Path

import pytest

from verifenv import InputError
from verifenv.receipts.log import LogReader, LogWriter

PATH = Path("log.jsonl")
LINES = [b'{"format":"test","version":1}', b'{"a":1}', b'{"b":2}']


@pytest.mark.parametrize("chained", [True, False])
def test_a_log_that_is_cut_at_any_byte_goes_on_to_the_same_bytes(chained):
    def finish():
        writer = LogWriter.reopen(PATH, "busy", chained=chained)
        reader = LogReader(PATH, "test", 1, chained=chained)
        kept = len(list(reader))
        writer.size, writer.digest = reader.size, reader.digest
        writer.cut_back()
        for line in LINES[kept:]:
            writer.append(line)
        writer.file.close()
        return PATH.read_bytes()

    whole = finish()
    assert whole.count(b"\n") == len(LINES)
    for length in range(len(whole)):
        PATH.write_bytes(whole[:length])
        assert finish() == whole


def test_the_lock_is_the_writers_alone_and_no_fork_keeps_it():
    writer = LogWriter.reopen(PATH, "busy")
    context = multiprocessing.get_context("fork")
    meeting = context.Barrier(2, timeout=60)
    child = context.Process(target=lambda: (meeting.wait(), meeting.wait()), daemon=True)
    child.start()
    meeting.wait()
    with pytest.raises(InputError, match="busy"):
        LogWriter.reopen(PATH, "busy")
    writer.file.close()
    LogWriter.reopen(PATH, "busy").file.close()
    meeting.wait()
    child.join()
