"""Tasks as a respondent sees them. Answering them records pilot answers."""

from functools import partial
from typing import Any

import ipywidgets as w
import pandas as pd

from ..answers.read import read_answers
from ..core.answers import Answers
from ..core.design import Design
from ..core.structure import STATUS_QUO
from ..report.design_export import QUESTION
from .controls import field, grid, html, refill, row
from .markup import block, call, caption, tiles
from .panel import Panel


class PilotPanel(Panel):
    """Answer a Design's tasks. `value` is the Answers so far, with a respondent for each version begun."""

    makes, takes = Answers, Design
    keeps_value = False
    without_source = "There is no design to preview yet."

    def __init__(self, design: Design | None = None) -> None:
        super().__init__()
        # Each answered task is kept by its labels, so that it outlives a change of design.
        self._tasks: list[list[dict[str, Any]]] = []
        self._respondent, self._picked = 1, -1
        self._version = self.watch(field(w.BoundedIntText, "Version", min=1), self._show)
        self._task = self.watch(field(w.BoundedIntText, "Task", min=1), self._show)
        self._back = self.button("Take back the last answer", self._take_back, icon="undo")
        self._clear = self.button("Discard the pilot answers", self._discard, icon="trash")
        self._question, self._grid, self._after, self._count = (
            html(),
            grid(),
            row(classes=["cw-middle"]),
            html(),
        )
        self.controls.children = [
            row(self._version, self._task, self._back, self._clear),
            self._question,
            self._grid,
            self._after,
        ]
        self.output.children = [self._count]
        self.begin(design)

    def connect(self) -> None:
        if self.source is not None:
            self._version.max, self._task.max = self.source.levels.shape[:2]
            self._show()
            self._collect()

    def _products(self) -> list[dict[str, str]]:
        study, shown = self.source.study, self.source.levels[self._version.value - 1, self._task.value - 1]
        return [
            {
                one.name: one.levels[at] if at >= 0 else ""
                for one, at in zip(study.attributes, levels, strict=True)
            }
            for levels in shown
        ]

    def _show(self) -> None:
        products, study, self._picked = self._products(), self.source.study, -1
        place = f"Pilot respondent {self._respondent}, task {self._task.value} of {self._task.max}"
        self._question.value = caption(place) + block(QUESTION, "cw-title")
        cells = []
        if study.status_quo:
            titles = (STATUS_QUO.name * (one[STATUS_QUO.name] == STATUS_QUO.levels[1]) for one in products)
            cells += [
                html(block(title) or "<div></div>", "cw-heading", "cw-centred") for title in ("", *titles)
            ]
        for name in (one.name for one in study.declared if any(product[one.name] for product in products)):
            cells.append(html(block(name), "cw-heading"))
            cells += [html(block(product[name] or "–"), "cw-option") for product in products]
        cells.append(html("<div></div>"))
        for at in range(len(products)):
            tip = f"Choose option {at + 1}"
            cells.append(self.button("Choose", partial(self._choose, at), tip, button_style="primary"))
        self._grid.layout.grid_template_columns = (
            f"fit-content(260px) repeat({len(products)}, minmax(120px, 300px))"
        )
        refill(self._grid, cells)
        refill(
            self._after,
            [self.button("None of these", partial(self._record, False))] if study.none is True else [],
        )

    def _choose(self, at: int) -> None:
        self._picked = at
        if self.source.study.none == "dual":
            ask = html(block(f"Would you really buy option {at + 1}?", "cw-heading"))
            refill(
                self._after,
                [ask, *(self.button(text, partial(self._record, text == "Yes")) for text in ("Yes", "No"))],
            )
        else:
            self._record(True)

    def _record(self, buys: bool) -> None:
        none, task = self.source.study.none, self._task.value
        rows: list[dict[str, Any]] = [*self._products(), *[{}] * bool(none)]
        chosen = self._picked if buys else len(rows) - 1
        for at, levels in enumerate(rows):
            keys = {
                "respondent": self._respondent,
                "task": task,
                "alternative": at + 1,
                "chosen": int(at == chosen),
            }
            keys |= {"none": int(not levels)} if none else {}
            keys |= {"forced_choice": int(at == self._picked and not buys)} if none == "dual" else {}
            keys |= (
                {"holdout": int(task - 1 in self.source.holdout_tasks)} if self.source.holdout_tasks else {}
            )
            rows[at] = keys | levels
        # Answering a task again replaces the earlier answer.
        self._tasks = [
            one for one in self._tasks if (one[0]["respondent"], one[0]["task"]) != (self._respondent, task)
        ] + [rows]
        if task == self._task.max:
            self._respondent += 1
            self._version.value = self._version.value % self._version.max + 1
        self._task.value = task % self._task.max + 1
        self._show()
        self._collect()

    def _take_back(self) -> None:
        first = self._tasks.pop()[0]
        if first["respondent"] < self._respondent:
            self._version.value = (self._version.value - 2) % self._version.max + 1
        self._respondent, self._task.value = first["respondent"], first["task"]
        self.connect()

    def _discard(self) -> None:
        self._tasks, self._respondent, self._task.value = [], 1, 1
        self.connect()

    def _collect(self) -> None:
        self.publish(None)
        if self._tasks:
            frame = pd.DataFrame([line for task in self._tasks for line in task])
            self.publish(read_answers(frame, study=self.source.study))

    def adopt(self, value: Answers | None) -> None:
        self._tasks, self._respondent = [], 1
        if value is not None:
            frame = value.to_frame().astype(object)
            frame["respondent"] = pd.factorize(frame["respondent"])[0] + 1
            tasks = frame.where(frame.notna(), None).groupby(["respondent", "task"], sort=False)
            self._tasks = [list(task.to_dict("records")) for _, task in tasks]  # type: ignore[arg-type]
            self._respondent = value.n_respondents + 1
        self.publish(value)

    def draw(self) -> None:
        figures = {
            "pilot respondents": f"{self.value.n_respondents:,}",
            "tasks answered": f"{len(self._tasks):,}",
        }
        self._count.value = tiles(figures) + caption("To fit these, choose Pilot answers in the Answers tab.")

    def arrange(self) -> None:
        self._back.disabled = self._clear.disabled = not self._tasks or self.source is None

    def advice(self) -> str:
        return "" if self.source is not None and not self.stale else super().advice()

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "tasks": list(self._tasks),
            "place": (self._respondent, self._version.value, self._task.value),
        }

    def restore(self, settings: dict[str, Any]) -> None:
        self._tasks = list(settings["tasks"])
        self._respondent, self._version.value, self._task.value = settings["place"]
        self.connect()

    def code(self) -> str:
        rows = [line for task in self._tasks for line in task]
        frame = call("pd.DataFrame", rows)
        return f"import pandas as pd\n\nrows = {frame}\nanswers = cw.read_answers(rows, study=study)"
