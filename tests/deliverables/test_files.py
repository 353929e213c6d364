"""What the exported files show, hide and refuse."""

import re
import zipfile
from dataclasses import replace
from io import BytesIO

import exports
import numpy as np
import openpyxl
import pandas as pd
import pytest
from clients import Book, values
from exports import SCRIPT
from matplotlib.image import imread

import conjoint_widgets as cw
from conjoint_widgets.charts.results import importance_chart
from conjoint_widgets.report import export_html
from conjoint_widgets.report.export_groups import groups_of
from conjoint_widgets.report.sections.deliverables import deliverables, pictures

WRITERS = pytest.mark.parametrize(
    ("write", "name"), [(cw.write_simulator, "a.html"), (cw.write_workbook, "a.xlsx")]
)


def text_of(path):
    if path.suffix == ".html":
        return path.read_text(encoding="utf-8")
    with zipfile.ZipFile(path) as book:
        return "".join(book.read(name).decode(errors="replace") for name in book.namelist())


def groups(filters=None, **traits):
    utilities = exports.individual().utilities
    people = replace(utilities.respondents, traits=pd.DataFrame(traits))
    found, left_out = groups_of(replace(utilities, respondents=people), None, filters)
    return {group.name: group.people for group in found[1:]}, left_out


@WRITERS
def test_no_identifier_or_personal_column_is_written(tmp_path, write, name):
    export = write(exports.individual(), tmp_path / name, segments=exports.classes().fit)
    assert not re.search("panelist|example.org|Mail", text_of(export.path))
    assert export.left_out == ("Mail",)
    assert export.filters == ("All respondents", "Segment 1", "Segment 2", "Country: ../x", "Country: DE")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_order_of_the_answers_file_cannot_be_read_from_the_rows(tmp_path):
    known = exports.known()
    utilities, order = known.utilities, np.arange(12)[::-1]
    backwards = utilities.select_units(utilities.units[order])
    first, second = (
        values(cw.write_workbook(known.replace(fit=fit), tmp_path / name).path, "Draws")
        for fit, name in [(utilities, "a.xlsx"), (backwards, "b.xlsx")]
    )
    assert first == second


def test_no_filter_leaves_a_few_people_in_or_out():
    assert groups(Rare=["a"] * 147 + ["b"] * 3) == ({}, ["Rare"])
    assert groups(Known=["a"] * 147 + [None] * 3) == ({}, ["Known"])
    assert groups(Age=range(150)) == ({}, ["Age"])
    sizes, _ = groups(Region=["a"] * 100 + ["b"] * 47 + ["c"] * 3)
    assert sizes == {"Region: a": 100, "Region: (all others)": 50}


def test_traits_that_together_single_someone_out_must_be_asked_for():
    traits = {"Half": ["a"] * 75 + ["b"] * 75, "Nearly": ["a"] * 76 + ["b"] * 74}
    assert groups(**traits)[1] == ["Nearly"]
    assert len(groups(["half", "Nearly"], **traits)[0]) == 4
    assert groups([], **traits) == ({}, [])
    with pytest.raises(cw.ConjointError, match="two groups of 20"):
        groups(["Rare"], Rare=["a"] * 147 + ["b"] * 3)


def test_text_stays_text_on_the_page(tmp_path, opened):
    export = cw.write_simulator(exports.awkward_text(), tmp_path / "a.html", title=SCRIPT, currency=SCRIPT)
    page = opened(export.path)
    assert list(page.shares()) == ["=2+2", SCRIPT]
    assert page.page.title() == page.page.locator("h1").inner_text() == SCRIPT
    assert page.field("A, =2+2, =A1").locator("option").all_inner_texts() == list(
        export.market.study["=A1"].levels
    )
    assert "Country: ../x" in page.page.locator("#group option").all_inner_texts()
    assert (page.page.locator("script").count(), page.page.locator("b").count()) == (2, 0)


def test_text_stays_text_in_the_workbook(tmp_path):
    export = cw.write_workbook(exports.awkward_text(), tmp_path / "a.xlsx", title="=3+3")
    cells = [cell for sheet in openpyxl.load_workbook(export.path) for row in sheet for cell in row]
    texts = {cell.value.removesuffix("\u200b") for cell in cells if cell.data_type == "s"}
    assert texts >= {*export.market.study["=A1"].levels, "=A1", "=2+2", "=3+3", "Country: ../x"}
    formulas = " ".join(re.findall(r"<f\b.*?</f>", text_of(export.path)))
    assert not re.search(r"1\+1|2\+2|3\+3|script|example", formulas)
    assert not any(cell.hyperlink for cell in cells)


def test_the_workbook_has_dropdowns_and_the_fits_figures(tmp_path):
    fit = exports.classes().fit
    path = cw.write_workbook(fit, tmp_path / "a.xlsx").path
    book = openpyxl.load_workbook(path)
    assert book.sheetnames[:4] == ["Simulator", "Importance", "Utilities", "Segments"]
    rules = book["Simulator"].data_validations.dataValidation
    brands = next(rule for rule in rules if "C8" in rule.sqref).formula1
    assert [cell.value for (cell,) in book["Coding"][brands.partition("!")[2].replace("$", "")]] == list(
        "ABC"
    )
    assert [row[1] for row in values(path, "Importance")[2:5]] == pytest.approx(
        cw.importance(fit)["importance"].tolist()
    )
    assert [row[2] for row in values(path, "Utilities")[2:13]] == pytest.approx(
        cw.mean_part_worths(fit)["part_worth"].tolist()
    )
    assert values(path, "Segments")[2][2:4] == pytest.approx(fit.weights.tolist())


def test_levels_that_cannot_be_told_apart_have_no_utility(tmp_path):
    path = cw.write_workbook(exports.tangled().fit, tmp_path / "a.xlsx").path
    worths = {row[1]: row[2] for row in values(path, "Utilities")}
    assert worths["C"] == worths["Red"] == "–"
    assert sum(Book(path).shares().values()) == pytest.approx(1)


def test_a_client_adds_a_product_moves_a_price_and_loads_a_scenario(tmp_path, opened):
    base = exports.classes()
    scenarios = cw.Scenarios(base, {"Cut": base.change({"Ours": {"Price": 100}})})
    page = opened(cw.write_simulator(scenarios, tmp_path / "a.html").path)

    def shows(market):
        return page.shares() == pytest.approx(market.shares()["share"].to_dict(), abs=1e-9)

    assert shows(scenarios.scenarios["Cut"])
    assert page.field("B, load").locator(":checked").inner_text() == "Cut"
    page.field("B, Ours, Price").fill("101")
    assert page.field("B, load").input_value() == ""
    page.field("B, load").select_option(label="Starting market")
    page.page.locator("#B").get_by_role("button", name="Add a product").click()
    assert len(page.shares()) == 5
    page.field("B, Product 4, Price, slider").press("End")
    page.field("B, Product 4, name").fill("New")
    assert shows(base.change({"New": base.products["Ours"] | {"Price": 115}}))
    page.field("B, Product 4, name").fill("Ours")
    assert not page.shares() and "name of its own" in page.messages()


def test_the_page_adds_up_our_products(tmp_path, opened):
    base = exports.classes()
    wider = base.change({"Sister": base.products["Budget"] | {"Brand": "A"}})
    page = opened(
        cw.write_simulator(cw.Scenarios(base, {"Wider": wider}, ("Ours", "Sister")), tmp_path / "a.html").path
    )
    line = base.compare(wider, together=["Ours", "Sister"]).loc[
        "Ours + Sister", ["difference", "low", "high"]
    ]
    assert page.figures("change")["Ours + Sister"] == pytest.approx(line.tolist(), abs=1e-4)


@WRITERS
def test_a_subset_of_draws_is_declared(tmp_path, monkeypatch, write, name):
    monkeypatch.setattr(export_html, "_USUAL_NUMBERS", 150_000)
    export = write(exports.individual(), tmp_path / name)
    assert f"carries {len(export.market.utilities.draws)} of the fit" in text_of(export.path)
    assert (export.market.shares() - exports.individual().shares())["share"].abs().max() < 0.005


@WRITERS
def test_a_rule_that_only_python_has_is_declared_and_starts_from_its_shares(tmp_path, write, name):
    market = exports.classes().replace(
        rule="randomized_first_choice", availability={"Rival": 0.5, "Budget": 0}
    )
    export = write(market, tmp_path / name)
    assert "uses randomized first choice and partial availability" in text_of(export.path)
    np.testing.assert_allclose(export.market.shares()["share"], market.shares()["share"], atol=1e-4)


@WRITERS
def test_the_same_fit_gives_the_same_bytes_and_bad_input_keeps_them(tmp_path, write, name):
    fit, path = exports.structured().fit, tmp_path / name
    content = write(fit, path).path.read_bytes()
    assert write(fit, path).path.read_bytes() == content
    for options, words in [
        ({"colours": ["red;}"]}, "hexadecimal"),
        ({"logo": tmp_path / "none.png"}, "logo"),
        ({"segments": fit}, "latent class"),
        ({"path": tmp_path / "a.csv"}, "must end in"),
        ({"source": "answers.csv"}, "needs a fit"),
    ]:
        with pytest.raises(cw.ConjointError, match=words):
            write(**{"source": fit, "path": path} | options)
    assert path.read_bytes() == content


def test_a_png_is_drawn_in_the_colours_given():
    chart = importance_chart(cw.importance(exports.awkward_text().fit))
    pixels = imread(BytesIO(cw.to_png(chart, ["#FF0000"])))
    assert pixels.shape[1] == 1440
    assert (pixels == (1, 0, 0, 1)).all(axis=2).mean() > 0.02


def test_a_report_writes_both_files_in_its_look(tmp_path, opened, monkeypatch):
    (tmp_path / "logo.png").write_bytes(cw.to_png(importance_chart(cw.importance(exports.classes().fit))))
    exports.people().to_frame().to_csv(tmp_path / "answers.csv", index=False)
    (tmp_path / "study.toml").write_text(
        '[answers]\nfile = "answers.csv"\n'
        '[report]\ntitle = "Phones"\nlogo = "logo.png"\ncolours = ["#A1B"]\ncurrency = "€"\npng = true\n',
        encoding="utf-8",
    )
    project = cw.Project(tmp_path / "study.toml", folder=tmp_path / "files")
    html = deliverables(project).to_html()
    assert "simulator.html" in html and "simulator.xlsx" in html
    page, book = opened(tmp_path / "files" / "simulator.html"), tmp_path / "files" / "simulator.xlsx"
    assert page.shares() == pytest.approx(Book(book).shares(), abs=0.005)
    assert page.page.locator("header img").evaluate("image => image.naturalWidth") == 1440
    assert page.page.locator("#A").evaluate("a => getComputedStyle(a).borderTopColor") == "rgb(170, 17, 187)"
    assert page.page.title() == "Phones" and "Price, €" in page.page.locator("#A").inner_text()
    assert all(text in text_of(book) for text in ("Phones", "AA11BB", "Price, €", "image1.png"))

    chart = replace(importance_chart(cw.importance(project.hb)), title="../x")
    pictures(project, cw.Section().chart(chart))
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("files/**/*.png")] == [
        "files/png/01-x.png"
    ]

    monkeypatch.setattr(export_html, "_MOST_NUMBERS", 1000)
    assert "simulator.html was not written" in deliverables(project).to_html()
