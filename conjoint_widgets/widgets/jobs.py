"""Panels whose value takes a while: they run a job in the background, draw it live, stop it and continue."""

import threading
from collections.abc import Sequence
from time import perf_counter
from typing import Any, ClassVar, Self

import ipywidgets as w

from ..charts.chart import Chart
from ..core.errors import ConjointError
from ..core.progress import Job, Progress
from .controls import html, lean, mark, reveal, row
from .figures import Exhibit
from .markup import caption, message
from .panel import LOCK, Panel
from .warning_filter import unwarned

# The browser shares the processor with the job, so redraws are spaced, and further if they are slow.
_LEAST_PAUSE, _LONGEST_PAUSE, _PAUSE_PER_DRAWING = 0.4, 1.5, 25


class JobPanel(Panel):
    """`start`, `stop` and `resume` do what the buttons do, and `wait` blocks until the job rests."""

    verb: ClassVar[str] = "Start"
    can_stop: ClassVar[bool] = True
    plots_results: ClassVar[bool] = False  # for a job whose records have no figures
    preparing: ClassVar[str] = "Starting. The first run after installing also compiles, for about 20 seconds."

    def __init__(self) -> None:
        super().__init__()
        self.running = False
        self.live_plot = True
        self._job: Job[Any] | None = None
        self._job_recipe, self._seconds = "", 0.0
        self._record: Progress[Any] | None = None
        self._thread: threading.Thread | None = None
        self._halt = threading.Event()
        self._start = self.button(self.verb, self.start, icon="play", button_style="primary")
        self._stop = self.button("Stop", self.stop, "Pause, and show the result so far", icon="stop")
        self._resume = self.button("Continue", self.resume, "Go on from where it stopped", icon="forward")
        self._bar, self._status = lean(w.FloatProgress, max=1), html("", "cw-status")
        buttons = [self._start, self._stop, self._resume] if self.can_stop else [self._start]
        self.run_bar = row(*buttons, self._bar, self._status, classes=["cw-middle"])
        self.live, self.exhibit = Exhibit(), Exhibit()
        self.output.children = [self.exhibit]
        self.insert(self.live, after=self._banner)
        self.live.add_class("cw-live")

    def job(self) -> Job[Any]:
        raise NotImplementedError

    def progress_charts(self, record: Progress[Any]) -> Sequence[Chart | str]:
        return ()

    @property
    def ready(self) -> bool:
        return self.source is not None and not self.source_stale

    @property
    def paused(self) -> bool:
        return self._job is not None and not self.running

    def start(self) -> Self:
        with self.acting():
            if not self.ready:
                raise ConjointError(self.without_source)
            if not self.running:
                self._job, self._job_recipe, self._seconds = self.job(), self.recipe(), 0.0
                self._bar.value, self._status.value = 0, caption(self.preparing)
                self._record = None
                self.live.show()
                self.resume()
        return self

    def stop(self) -> Self:
        if self.running and not self._halt.is_set():
            self._status.value = caption("Stopping…")
            self._halt.set()
        return self

    def resume(self) -> Self:
        with self.acting():
            if self._can_resume():
                self._halt.clear()
                self.running = True
                self._thread = threading.Thread(target=self._work, args=[self._job], daemon=True)
                self._thread.start()
        return self

    def wait(self) -> Any:
        """The value, once the job has ended or stopped. Its error is raised here too."""
        if self._thread:
            self._thread.join()
        if self.failure:
            raise self.failure
        return self.value

    def adopt(self, value: Any) -> None:
        self.stop()
        self._job, self._record, self._status.value = None, None, ""
        self.live.show()

    @property
    def is_old(self) -> bool:
        return self.running or super().is_old

    def advice(self) -> str:
        if self.running:
            return ""
        if self.paused and self.value is not None and not self.stale:
            return message("Stopped early: this is the result so far. Press Continue to finish.", "caution")
        return super().advice()

    def arrange(self) -> None:
        outdated = self.source_stale or self._job_recipe != self.recipe()
        if outdated and self.can_stop:
            self.stop()  # and not discarded: after an undo it can continue
        self._start.disabled = self.running or not self.ready
        self._stop.disabled, self._resume.disabled = not self.running, not self._can_resume()
        reveal(self._bar, self.running)
        for part in (self.live, self._status):
            mark(part, "cw-stale", outdated)
        mark(self.output, "cw-busy", self.running)

    def _can_resume(self) -> bool:
        return self.paused and self.ready and self._job_recipe == self.recipe()

    def replot(self) -> None:
        """Draw the latest record again. A running job does so by itself."""
        if self._record and not self.running:
            self.live.show(*(self.progress_charts(self._record) if self._record.figures else ()))

    @unwarned()
    def _work(self, job: Job[Any]) -> None:
        began, due = perf_counter() - self._seconds, 0.0
        record, result, failure, finished, status = self._record, None, None, True, ""
        try:
            for record in job:
                if self._halt.is_set():
                    finished = False
                    break
                if (now := perf_counter()) >= due:
                    self._report(record)
                    pause = _PAUSE_PER_DRAWING * (perf_counter() - now)
                    due = perf_counter() + min(_LONGEST_PAUSE, max(_LEAST_PAUSE, pause))
            self._seconds = perf_counter() - began
            # Said at once, because a large result takes a moment to build.
            self._status.value = status = caption(
                f"{'Finished' if finished else 'Stopped'} after {self._seconds:.1f} s."
            )
            result = record.result() if record and record.result else None
        except Exception as error:
            failure, finished = error, True
        with self.acting():
            self.running = False
            if job is not self._job:  # a value was set from Python meanwhile
                self._status.value = ""
                return
            self._job, self._record = None if finished else job, record
            self._status.value = "" if failure else status
            if failure:
                self._record = None
                self.live.show()
                raise failure
            if result is not None:
                self.publish(result, self._job_recipe)
            self.replot()

    def _report(self, record: Progress[Any]) -> None:
        self._bar.value = record.done / max(record.total, 1)
        steps = f": {record.done:,} of {record.total:,}" if record.total > 1 else ""
        self._status.value = caption(record.stage + steps)
        if self.live_plot and (record.figures or self.plots_results):
            with LOCK, self.caught():  # a chart that fails must not cost the job
                self.live.show(*self.progress_charts(record))
