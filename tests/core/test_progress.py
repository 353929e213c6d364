import signal

import pytest

import conjoint_widgets as cw
from conjoint_widgets.core.files import replacing
from conjoint_widgets.core.progress import Progress, run


def counting(interrupt_at, first_result=0):
    for step in range(10):
        if step == interrupt_at:
            signal.raise_signal(signal.SIGINT)
        yield Progress("Counting", step, 9, (lambda step=step: step) if step >= first_result else None)


def test_an_interrupt_returns_the_result_so_far_and_restores_the_handler():
    before = signal.getsignal(signal.SIGINT)
    assert (run(counting(None)), run(counting(4))) == (9, 4)
    assert signal.getsignal(signal.SIGINT) is before


def test_an_interrupt_before_any_result_is_passed_on():
    with pytest.raises(KeyboardInterrupt):
        run(counting(2, first_result=5))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "report.html"
    target.write_text("old")
    with (
        pytest.raises(cw.ConjointError, match=r"report\.html cannot be written"),
        replacing(target) as scratch,
    ):
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
