import multiprocessing
import threading
import time

import pytest

from verifenv.core.threads import call_within, map_on_threads


def spin(stopped):
    try:
        while True:
            time.sleep(0.001)
    finally:
        stopped.set()


def test_a_late_call_is_stopped_and_takes_no_later_one_with_it():
    stopped = threading.Event()
    with pytest.raises(TimeoutError):
        call_within(0.05, spin, stopped)
    assert stopped.wait(30)

    def finish_at_the_limit_then_call_again(number):
        try:
            call_within(0.002, time.sleep, 0.002)
        except TimeoutError:
            number = -number
        return abs(call_within(30, int, number))

    assert map_on_threads(finish_at_the_limit_then_call_again, range(600), 8) == list(range(600))


def test_a_functions_own_time_out_is_passed_on():
    def give_up():
        raise TimeoutError("its own")

    with pytest.raises(TimeoutError, match="its own"):
        call_within(30, give_up)


def test_a_forked_child_does_not_wait_on_its_parents_threads():
    call_within(30, int)
    child = multiprocessing.get_context("fork").Process(target=call_within, args=(10, int))
    child.start()
    child.join()
    assert child.exitcode == 0
