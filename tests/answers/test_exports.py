"""Simulated answers, written the way that each tool would, must come back as they were."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import PHONES, random_design

import conjoint_widgets as cw

TASKS, PEOPLE = 5, 24


def fielded(none=True, versions=8, holdout=False):
    """A design, its answers, and (respondent, task) picks and follow-ups."""
    study = PHONES.replace(none=none)
    design = random_design(study, tasks=TASKS, versions=versions)
    if holdout:
        design.levels[:, 2] = design.levels[0, 2]
        design = replace(design, holdout_tasks=(2,))
    answers = cw.simulate_answers(design, cw.simulate_respondents(study, respondents=PEOPLE, spread=1))
    picked = np.where(answers.forced >= 0, answers.forced, answers.chosen)
    shape = (PEOPLE, TASKS)
    return (
        design,
        answers,
        answers.alternative_labels[picked].reshape(shape),
        (answers.forced < 0).reshape(shape),
    )


def shuffled(frame):
    return frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)


def same(read, answers):
    expected = answers.to_frame()
    pd.testing.assert_frame_equal(read.to_frame()[expected.columns], expected)


def responses(picks, names, version="version", versions=8):
    people = np.arange(PEOPLE)
    return pd.DataFrame(picks, columns=names).assign(
        respondent=people + 1, **{version: people % versions + 1}
    )


@pytest.mark.parametrize("none", [True, "dual"])
def test_sawtooth_joins_by_version_and_name(none):
    design, answers, picks, buys = fielded(none, holdout=True)
    renumbered = np.append(0, np.random.default_rng(0).permutation(8) * 7 + 3)
    rows = design.to_frame().query("task != 3 or version == 1")
    fixed = rows["task"] == 3
    file = pd.DataFrame(
        {
            "Version (0 = Fixed Task)": renumbered[rows["version"] * ~fixed],
            "Task": rows["task"].map({1: 1, 2: 2, 3: 1, 4: 3, 5: 4}),
            "Concept": rows["alternative"],
            **{
                f"Att {n} - {a.name}": rows[a.name].map(a.index) + 1
                for n, a in enumerate(PHONES.attributes, 1)
            },
        }
    )
    names = ["CBC_Random1", "CBC_Random2", "CBC_Fixed1", "CBC_Random3", "CBC_Random4"]
    export = responses(picks, names, "sys_CBCVersion_CBC").rename(columns={"respondent": "sys_RespNum"})
    export["sys_CBCVersion_CBC"] = renumbered[export["sys_CBCVersion_CBC"]]
    export["sys_SumPageTimes"] = "0h 3m 17s"
    if none == "dual":
        export[[f"{name}_none" for name in names]] = 2 - buys
    read = cw.read_answers(shuffled(export), design=shuffled(file), study=design.study)
    same(read, answers)
    assert read.traits.to_dict("list") == {"seconds": [197] * PEOPLE}
    assert cw.read_answers(export, design=file).study.none == none
    with pytest.raises(cw.ConjointError, match="Pass the design's file"):
        cw.read_answers(export)
    with pytest.raises(cw.ConjointError, match="row 1: version 999 is not in"):
        cw.read_answers(export.assign(sys_CBCVersion_CBC=999), design=file)


def test_compact_responses_without_a_header(tmp_path):
    design, answers, picks, buys = fielded("dual")
    cells = np.stack([picks, 2 - buys], axis=2).reshape(PEOPLE, -1)
    table = np.column_stack([np.arange(PEOPLE) + 1, np.arange(PEOPLE) % 8 + 1, cells])
    np.savetxt(tmp_path / "r.csv", table, fmt="%d", delimiter=",")
    same(cw.read_answers(tmp_path / "r.csv", design=design), answers)


def test_answers_to_our_own_design_by_respondent_task_or_alternative():
    design, answers, picks, _ = fielded(holdout=True)
    by_person = responses(picks, [f"Q{t}" for t in range(1, TASKS + 1)])
    same(cw.read_answers(shuffled(by_person), design=design), answers)
    by_row = answers.row_keys().assign(version=lambda f: (f["respondent"] - 1) % 8 + 1)
    same(cw.read_answers(shuffled(by_row), design=design), answers)
    by_task = by_row.query("chosen == 1").drop(columns="chosen").rename(columns={"alternative": "choice"})
    same(cw.read_answers(shuffled(by_task), design=design), answers)


def test_it_asks_which_questions_hold_the_choices():
    design, answers, picks, _ = fielded()
    names = ["Q12", "Q5", "Q9", "Q30", "Q2"]
    export = responses(picks, names)
    with pytest.raises(cw.ConjointError, match=r'choice_columns=.*"Q12", "Q5"'):
        cw.read_answers(export, design=design)
    same(cw.read_answers(export, design=design, choice_columns=names), answers)


def test_an_answer_past_the_last_alternative_is_refused_without_none():
    design, _, picks, _ = fielded(none=False)
    picks[3, 1] = 4
    with pytest.raises(cw.ConjointError, match='row 4: the answer "4" to task 2'):
        cw.read_answers(
            responses(picks, list("abcde")), design=design, study=design.study, choice_columns=list("abcde")
        )


@pytest.mark.parametrize("kind", ["project", "embedded", "own names"])
def test_levels_in_the_export_with_shuffled_attribute_rows(kind):
    design, answers, picks, _ = fielded(none=False)
    rng, people = np.random.default_rng(0), []
    for person in range(PEOPLE):
        cells = {"ResponseId": person + 1, "IPAddress": f"192.0.2.{person}"}
        for row, a in enumerate(rng.permutation(3)):
            name = PHONES.names[a]
            for t, p in np.ndindex(TASKS, 3):
                level = PHONES.attributes[a].levels[design.levels[person % 8, t, p, a]]
                cells[f"C{t + 1}"] = f"Phone {'ABC'[picks[person, t] - 1]}"
                cells |= {
                    "project": {
                        f"feature{row}.DISPLAY_NAME": name,
                        f"feature{row}.{t + 1}.{p + 1}_CBCONJOINT": level,
                    },
                    "embedded": {f"F-{t + 1}-{row + 1}": name, f"F-{t + 1}-{p + 1}-{row + 1}": level},
                    "own names": {f"task{t + 1}_alt{p + 1}_{name}": level},
                }[kind]
        people.append(cells)
    read = cw.read_answers(shuffled(pd.DataFrame(people)))
    same(read, answers)
    assert read.traits.empty


@pytest.mark.parametrize(
    "spelling", ["{name}_{place}", "alt{place}.{name}", "{name}{place}", "{name} {letter}"]
)
def test_wide_files(spelling):
    _, answers, picks, _ = fielded()
    frame = answers.to_frame().query("none == 0")
    wide = frame.pivot(index=["respondent", "task"], columns="alternative", values=list(PHONES.names))
    wide.columns = [spelling.format(name=name, place=p, letter="ABC"[p - 1]) for name, p in wide.columns]
    wide = wide.reset_index().assign(decision=picks.ravel())
    wide = wide.assign(Q5_1=wide["respondent"] % 5, Q5_2=wide["respondent"] % 3, Q5_3=wide["respondent"] % 2)
    read = cw.read_answers(shuffled(wide), chosen="decision")
    assert sorted(read.traits) == ["Q5_1", "Q5_2", "Q5_3"]
    columns = ["respondent", "task", "chosen", *PHONES.names]
    pd.testing.assert_frame_equal(read.to_frame()[columns], answers.to_frame()[columns])


def test_conjointly_and_choicemodelr():
    _, answers, picks, _ = fielded()
    frame = answers.to_frame()
    names = {
        "respondent": "RESPONDENT_ID",
        "task": "CHOICE_SET",
        "alternative": "LABEL",
        "chosen": "CHOICE_INDICATOR",
    }
    export = frame.drop(columns="none").astype(object).fillna(0).rename(columns=names)
    same(cw.read_answers(shuffled(export.assign(SURVEY_ID=7, RESPONDENT_IP="192.0.2.1"))), answers)
    products = frame.query("none == 0").drop(columns=["none", "chosen"])
    products["y"] = picks.repeat(3) * (products["alternative"] == 1)
    read = cw.read_answers(
        products.rename(columns={"respondent": "UnitID", "task": "Set", "alternative": "Alt"})
    )
    same(read, answers)


@pytest.mark.parametrize("none", [False, True])
def test_design_rows_by_respondent_columns(tmp_path, none):
    design, answers, _, _ = fielded(none, versions=1)
    frame = answers.to_frame()
    matrix = pd.DataFrame(frame["chosen"].to_numpy().reshape(PEOPLE, -1).T, columns=range(1, PEOPLE + 1))
    for header in (False, True):
        matrix.to_excel(tmp_path / "m.xlsx", index=False, header=header)
        same(cw.read_answers(tmp_path / "m.xlsx", design=design), answers)
    shown = frame.query("respondent == 1")[["task", *PHONES.names]]
    shown["task"] = shown["task"].mask(shown["task"].duplicated())
    same(cw.read_answers(pd.concat([shown, matrix], axis=1)), answers)


def test_cho_with_none_and_a_cut_end(tmp_path):
    design, answers, picks, _ = fielded()
    lines = []
    for person in range(PEOPLE):
        lines.append(f"{person + 1} 0 3 {TASKS} 1")
        for levels, pick in zip(design.levels[person % 8] + 1, picks[person], strict=True):
            lines += ["3 1", *(" ".join(map(str, row)) for row in levels), f"{pick} 9"]
    (tmp_path / "a.cho").write_text("\n".join(lines))
    same(cw.read_answers(tmp_path / "a.cho", study=PHONES), answers)
    (tmp_path / "a.cho").write_text("\n".join(lines[:-2]))
    with pytest.raises(cw.ConjointError, match="ends at line"):
        cw.read_answers(tmp_path / "a.cho")


def test_a_design_table_comes_back_in_any_order():
    design = fielded(none=False, holdout=True)[0]
    frame = design.to_frame().assign(holdout=lambda f: f["task"] == 3, Remarks="checked")
    read = cw.read_design(shuffled(frame), design.study)
    assert np.array_equal(read.levels, design.levels)
    assert read.holdout_tasks == (2,)
    assert cw.read_design(frame).study == design.study
    with pytest.raises(cw.ConjointError, match="version 1 has no alternative 2 in its task 1"):
        cw.read_design(frame.drop(index=1))
    with pytest.raises(cw.ConjointError, match="looks like a design"):
        cw.read_answers(frame)
