import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import conjoint_widgets as cw
from conjoint_widgets.charts.canvas import text_width, wrapped
from conjoint_widgets.charts.chart import Bars, HeatMap, Lines, Series
from conjoint_widgets.charts.formats import csv_text, currency_of, money_pattern, shown
from conjoint_widgets.charts.svg import svg_pages
from conjoint_widgets.charts.validation import held_out_share_chart
from conjoint_widgets.core.table import noted

LABELS = ("<img src=x onerror=alert(1)>", "$100 to $200", "日本語", "_first #0072b2")
VALUES = np.array([0.4, -0.2, np.nan, 0.1])
SERIES = tuple(Series(name, VALUES, VALUES - 0.1, VALUES + 0.1) for name in LABELS)
CHARTS = [
    Bars(labels=LABELS, series=SERIES[:1]),
    Bars(labels=("a",) * 4, groups=LABELS, series=SERIES[:2], points=True),
    Lines(x=np.arange(4), series=SERIES),
    HeatMap(rows=LABELS, columns=("a",), values=VALUES[:, None], centre=0),
]


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("chart", CHARTS)
def test_labels_stay_text_and_drawings_repeat(chart):
    svg = cw.to_svg(chart, ["#aa0000"])
    assert set(LABELS) <= set(texts(svg))
    assert svg == cw.to_svg(chart, ["#aa0000"])
    assert "nan" not in svg


def test_bars_are_as_long_as_their_values():
    svg = cw.to_svg(Bars(labels=("a", "b"), series=(Series("", np.array([3.0, -1.0])),)), ["#aa0000"])
    bars = re.findall(r'M ([\d.]+) [\d.]+ L ([\d.]+) [^"]*" style="fill: #aa0000', svg)
    (zero, first), (also_zero, second) = np.array(bars, dtype=float)
    assert zero == also_zero
    assert (first - zero) / (second - zero) == pytest.approx(-3, abs=0.01)


@pytest.mark.parametrize("values", [[np.nan, np.nan], [0, 0], [5, 5], [1e-9, 2e-9], [np.inf, -3e9]])
def test_degenerate_values_are_drawn(values):
    series = (Series("", np.array(values, dtype=float)),)
    assert "b" in texts(cw.to_svg(Bars(labels=("a", "b"), series=series)))
    assert "x" in texts(cw.to_svg(Lines(x=np.ones(2), series=series, x_label="x")))
    assert "b" in texts(cw.to_svg(HeatMap(rows=("a",), columns=("a", "b"), values=series[0].values[None])))


@pytest.mark.parametrize("label", ["Free delivery within two working days " * 3, "日本語" * 20, "x" * 99])
def test_long_labels_wrap_and_lose_nothing(label):
    lines = wrapped(label, 200)
    assert max(map(text_width, lines)) <= 200
    assert "".join(lines).replace(" ", "") == label.replace(" ", "")


def test_a_tall_chart_breaks_into_pages_between_groups():
    labels, groups = tuple(f"L{i}" for i in range(60)), tuple(f"G{i // 6}" for i in range(60))
    pages = [
        texts(page)
        for page in svg_pages(Bars(labels=labels, groups=groups, series=(Series("", np.ones(60)),)))
    ]
    assert len(pages) > 1
    assert [text for page in pages for text in page if text in labels] == list(labels)
    assert [text for page in pages for text in page if text in groups] == list(dict.fromkeys(groups))


@pytest.mark.parametrize(
    ("value", "pattern", "text"),
    [
        (0.1234, "{:.1%}", "12.3%"),
        (-0.001, "{:.2f}", "0.00"),
        (-1234.5, "${:,.2f}", "−$1,234.50"),
        (2, "${:+.0f}", "+$2"),
        (-0.02, "{:+.0%}", "−2%"),
        (np.nan, "{:.0%}", "–"),
        (np.int64(12000), None, "12,000"),
        (3, money_pattern("CHF", 0), "CHF 3"),
        (3, money_pattern(currency_of(("1,49 €",))), "€3.00"),
    ],
)
def test_numbers_read_well(value, pattern, text):
    assert shown(value, pattern) == text


def test_held_out_alternatives_with_endless_names_are_numbered():
    names = ["x" * 90, "y", "None"] * 2
    table = pd.DataFrame({"model": "HB", "task": [1, 1, 1, 2, 2, 2], "alternative": names, "respondents": 30})
    chart = held_out_share_chart(table.assign(observed=0.3, predicted=0.3))
    assert chart.labels == ("Option 1", "Option 2", "None") * 2


def test_csv_cells_are_never_formulas():
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "-2+3", "-5%", "+1", "a=b"], "n": -1.5})
    read = pd.read_csv(io.StringIO(csv_text(frame)))
    assert read["'=a"].tolist() == ["'=1+1", "'@x", "'-2+3", "-5%", "+1", "a=b"]
    assert (read["n"] == -1.5).all()


def test_every_block_escapes_its_text():
    text = LABELS[0]
    table = noted(pd.DataFrame({text: [text]}, index=pd.Index([text], name=f"{text} ")), [f"{text}."])
    section = cw.Section(text).heading(text).paragraph(text).bullets([text]).finding(text, text).warning(text)
    section.figures({text: text}).facts({text: text}).table(table, text)
    section.chart(Bars(title=text, value_label=text, notes=(f"{text}!",), labels=LABELS, series=SERIES))
    assert "<img" not in section.to_html()
    assert section.to_html().count("&lt;img") == 23


def test_tables_join_intervals_and_show_notes_once():
    frame = pd.DataFrame({"share": [0.5], "low": [0.4], "high": [0.6]}, index=pd.Index(["A"], name="product"))
    table = noted(frame, ["Not converged."])
    html = cw.Section("Shares").table(table, formats={"share": "{:.0%}"}).table(table).to_html()
    cells = re.findall(r"<t[hd](?: [^>]*)?>([^<]*)", html)
    assert cells[:6] == ["Product", "Share", "95% interval", "A", "50%", "40% to 60%"]
    assert html.count("Not converged.") == 1
