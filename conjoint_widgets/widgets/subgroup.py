"""The filter that narrows a fit to respondents with one trait value, or to one segment."""

from typing import Any

from ..core.labels import label_of, natural_order
from ..core.utilities import utilities_of
from ..fit.segment_result import SegmentFit
from .controls import choice, offer, reveal
from .markup import Name, call

_MOST_VALUES = 30


class Subgroup:
    """`fit` is the fit as filtered. It stays one object, because the simulator lays its draws out once."""

    def __init__(self) -> None:
        self.control = choice("Respondents", {None: "Everyone"}, "Narrow the figures to one group")
        self._whole: Any = None
        self._part: tuple[Any, Any] | None = None

    def fit_to(self, fit: Any) -> None:
        self._whole, self._part = fit, None
        groups: dict[Any, str] = {None: "Everyone"}
        if isinstance(fit, SegmentFit):
            groups |= {(None, number): f"Segment {number}" for number in range(1, fit.n_segments + 1)}
        # With one set of part-worths for all, a subgroup would only repeat the total under another name.
        if fit is not None and len(utilities_of(fit).units) > 1:
            for name, column in utilities_of(fit).respondents.traits.items():
                if 1 < column.nunique() <= _MOST_VALUES:
                    counts = column.dropna().astype(object).map(label_of).value_counts()
                    labels = natural_order(counts.index)
                    groups |= {(name, label): f"{name}: {label} ({counts[label]:,})" for label in labels}
        offer(self.control, groups)
        reveal(self.control, len(groups) > 1)

    @property
    def fit(self) -> Any:
        if (group := self.control.value) is None:
            return self._whole
        if self._part is None or self._part[0] != group:
            trait, value = group
            whole = self._whole
            part = whole.segment(value) if trait is None else utilities_of(whole).where(**{trait: value})
            self._part = group, part
        return self._part[1]

    def code(self, fit: str) -> Name:
        if self.control.value is None:
            return Name(fit)
        trait, value = self.control.value
        return Name(
            call(f"{fit}.segment", value)
            if trait is None
            else f"{fit}.utilities.where(**{ {trait: value}!r})"
        )
