"""However an exception cuts into the loop that hands out batches, waiting for the rest comes to an end."""

import signal
import sys
from itertools import count
from threading import Event

import pytest

from topoplan.planner.applying import workers
from topoplan.planner.applying.workers import Workers, first_ctrl_c_sets

_MOST_POLLS = 100


def interrupted_at(line_number, pool):
    """Raises at the nth line that this thread runs in `workers`. False if it runs fewer."""
    lines = count(1)

    def trace(frame, event, argument):
        if frame.f_code.co_filename != workers.__file__:
            return None
        if event == "line" and next(lines) == line_number:
            raise KeyboardInterrupt
        return trace

    usual = sys.gettrace()
    sys.settrace(trace)
    try:
        list(pool.run([[], [], []]))
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(usual)
    return False


def test_an_interrupt_at_any_line_leaves_nothing_to_wait_for(monkeypatch):
    monkeypatch.setattr(workers, "_POLL", 0.01)
    for line_number in count(1):
        pool = Workers(lambda batch: [], 2, lambda: True)
        if not interrupted_at(line_number, pool):
            break
        assert len(list(zip(pool.run([]), range(_MOST_POLLS), strict=False))) < _MOST_POLLS
    assert line_number > 10


def test_only_the_second_ctrl_c_raises():
    interrupted, usual = Event(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with first_ctrl_c_sets(interrupted):
            signal.raise_signal(signal.SIGINT)
            assert interrupted.is_set()
            with pytest.raises(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, usual)
