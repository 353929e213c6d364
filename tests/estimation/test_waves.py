"""How threads share out the pieces of a job."""

from threading import Event

import pytest

from conjoint_widgets.algorithms import executors
from conjoint_widgets.algorithms.executors import in_waves


def test_a_slow_piece_does_not_hold_up_the_other_thread(monkeypatch):
    monkeypatch.setattr(executors, "cores", lambda: 2)
    last_done = Event()

    def work(piece):
        if piece == 9:
            last_done.set()
        return piece if piece else last_done.wait(30)

    assert [*wave for wave in in_waves(work, range(10))] == [True, *range(1, 10)]


def test_a_paused_job_begins_no_piece(monkeypatch):
    monkeypatch.setattr(executors, "cores", lambda: 1)
    second = Event()
    waves = in_waves(lambda piece: piece and second.set(), range(3))
    assert next(waves) == [0]
    assert not second.wait(0.05)
    assert sum(map(len, waves)) == 2


def test_the_first_piece_to_fail_gives_the_error_even_if_a_later_one_fails_sooner(monkeypatch):
    monkeypatch.setattr(executors, "cores", lambda: 2)
    later_failed = Event()

    def work(piece):
        later_failed.set() if piece else later_failed.wait(30)
        raise ValueError(f"piece {piece}")

    with pytest.raises(ValueError, match="piece 0"):
        list(in_waves(work, range(5)))
