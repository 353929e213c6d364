import numpy as np
import pytest
from studies import PHONES

import conjoint_widgets as cw
from conjoint_widgets.core.labels import natural_order, values_of


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        (["$1.49", "$1.99"], (1.49, 1.99)),
        (["1,49 €", "12,00 €"], (1.49, 12)),
        (["$999", "$1,299"], (999, 1299)),
        (["999 €", "1.299 €"], (999, 1299)),
        (["1 year", "3 years"], (1, 3)),
        (["Free", "$5"], (0, 5)),
        (["-5%", "10%"], (-5, 10)),
        (["Brand 1", "Brand 2"], None),
        (["512 MB", "2 GB"], None),
        (["None", "NA"], None),
    ],
)
def test_labels_know_their_value(labels, values):
    attribute = cw.Study({"A": labels})["A"]
    assert attribute.levels == tuple(labels)
    assert attribute.values == values == values_of(labels)


@pytest.mark.parametrize(
    "ordered", [["$79", "$129", "$1,000"], ["low", "medium", "high"], ["No", "Yes"], ["a2", "A10", "b1"]]
)
def test_natural_order(ordered):
    assert natural_order(reversed(ordered)) == ordered


@pytest.mark.parametrize(
    ("attributes", "rules", "message"),
    [
        ({}, {}, "needs attributes"),
        ({"A": ["x"]}, {}, "at least two levels"),
        ({"A": "xy"}, {}, "as a list"),
        ({"A": [1, 1.0]}, {}, '"1" twice'),
        ({"A": [1, 2], "a": [1, 2]}, {}, "Two attributes"),
        ({"A": ["x", "y"]}, {"price": "A"}, "cannot be the price"),
        ({"Price": [1, 2]}, {"price": "Prise"}, 'Did you mean "Price"'),
        ({"A": [1, 2], "B": [1, 2]}, {"prohibit": [{"A": 1}]}, "two attributes"),
        ({"A": ["Black", "Red"], "B": [1, 2]}, {"prohibit": [{"A": "Blak", "B": 1}]}, 'Did you mean "Black"'),
        ({"A": [1, 2], "B": [1, 2]}, {"include": [{"A": 1}]}, 'Add "B"'),
        ({"A": [1, 2, 3]}, {"ranked": {"A": [1, 2]}}, "every level"),
    ],
)
def test_faulty_studies_are_refused_with_a_remedy(attributes, rules, message):
    with pytest.raises(cw.ConjointError, match=message):
        cw.Study(attributes, **rules)


def test_a_prohibition_can_list_several_levels():
    study = PHONES.replace(prohibit=[{"brand": "a", "Price": [100, "105"]}])
    assert study.forbids(np.array([[0, 2, 0], [0, 0, 1], [0, 0, 2], [1, 0, 0]])).tolist() == [1, 1, 0, 0]


def test_a_study_comes_back_from_its_file(tmp_path):
    study = cw.Study(
        {"Marke ü": ["None", "NA", '"x"'], "Price": {"Cheap": 1.5, "Dear": 3}, "Size": [1, 2.5]},
        price="Price",
        none="dual",
        prohibit=[{"Marke ü": "NA", "Size": 2.5}],
        include=[{"Marke ü": "None", "Price": "Dear", "Size": 1}],
        ranked={"Size": [2.5, 1]},
    )
    assert cw.read_study(cw.write_study(study, tmp_path / "study.toml")) == study


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[attributes]\nA = [x]", "not valid TOML.*line 2"),
        ("[atributes]\nA = [1, 2]", 'Did you mean "attributes"'),
        ("[study]\nnon = true\n[attributes]\nA = [1, 2]", 'no setting "non". Did you mean "none"'),
        ("[attributes]\nA = [1]", "at least two levels"),
        ("", "no attributes"),
    ],
)
def test_faulty_study_files_are_named(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(cw.ConjointError, match=rf"s\.toml.*{message}"):
        cw.read_study(tmp_path / "s.toml")
