import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from causalgp.errors import CausalWarning, InputError
from causalgp.files import ReadOptions, Roles, read_new_rows, read_study
from causalgp.files.output import csv_bytes
from causalgp.inputs.columns import Column

CLEAN = """t,y,dose,city,seen
yes,1.5,1200.5,Zürich,2020-01-13
no,-2.25,,New York,2020-02-01
no,0,3,Zürich,2020-03-04
"""
EXPECTED = {
    "t": ["yes", "no", "no"],
    "y": [1.5, -2.25, 0.0],
    "dose": [1200.5, np.nan, 3.0],
    "city": ["Zürich", "New York", "Zürich"],
    "seen": pd.to_datetime(["2020-01-13", "2020-02-01", "2020-03-04"]),
}


@pytest.fixture
def read(tmp_path):
    def read(text, options=None, encoding="utf-8", **roles):
        path = tmp_path / "study.csv"
        path.write_bytes(text.encode(encoding))
        return read_study(path, Roles("t", "y", **roles), options)

    return read


def with_column(values, name="x", delimiter=","):
    rows = [("t", "y", "age", name), *((i % 2, i, 30 + i % 7, value) for i, value in enumerate(values))]
    return "\n".join(delimiter.join(map(str, row)) for row in rows)


def assert_expected(study):
    assert list(study.data) == list(EXPECTED)
    for name, values in EXPECTED.items():
        np.testing.assert_equal(study.data[name].tolist(), list(values))


AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "grouped digits": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "title": "Cohort, as of May, by site, arm, and year, final\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty margins": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("New York", "New\xa0 York"),
    "case": CLEAN.replace("yes", "YES").replace("no", "No", 1),
    "decomposed": CLEAN.replace("ü", "u\u0308", 1),
    "full width": CLEAN.replace("1.5", "１．５").replace("New", "Ｎｅｗ"),
    "unseen characters": CLEAN.replace("Zürich", "Zü\u200brich\0", 1),
    "minus sign": CLEAN.replace("-2.25", "−2.25"),
    "currency": CLEAN.replace("1200.5", "$1200.5").replace(",3,", ",$3,"),
    "repeated header": CLEAN + CLEAN.splitlines()[0],
    "day first": CLEAN.replace("2020-01-13", "13/01/2020")
    .replace("2020-02-01", "1/2/2020")
    .replace("2020-03-04", "04.03.2020"),
    **{
        f"gap {word}": CLEAN.replace(",,", f",{word},") for word in ["NA", "n/a", "NULL", ".", "-", "#DIV/0!"]
    },
}


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_text_as_people_save_it(read, text):
    assert_expected(read(text))


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".dta"])
def test_other_formats(tmp_path, suffix):
    frame, path = pd.DataFrame(EXPECTED), tmp_path / f"study{suffix}"
    if suffix == ".xlsx":
        frame.to_excel(path, index=False, startrow=3, startcol=1)
    elif suffix == ".parquet":
        frame.set_index("t").to_parquet(path)
    else:
        frame.astype({"city": "category"}).to_stata(path, write_index=False, version=118)
    assert_expected(read_study(path, Roles("t", "y")))
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="cannot be read"):
        read_study(path, Roles("t", "y"))


def test_the_sheet_is_found_by_its_header_or_asked_for(tmp_path):
    book, path = Workbook(), tmp_path / "study.xlsx"
    book.active.append(["Notes", "on", "the", "study"])
    for title, value in [("first", 1.234), ("second", 5.678)]:
        sheet = book.create_sheet(title)
        sheet.append(["t", "y", "x"])
        sheet.append([1, 2, value])
        book.save(path)
        options = ReadOptions(sheet="second", decimal=",") if title == "second" else None
        assert read_study(path, Roles("t", "y"), options).data.x.tolist() == [value]
    with pytest.raises(InputError, match="--sheet"):
        read_study(path, Roles("t", "y"))


def test_a_stata_label_on_one_number_is_caught(tmp_path):
    path = tmp_path / "study.dta"
    frame = pd.DataFrame({"t": [0, 1, 0], "y": [1, 2, 3], "x": [20, 30, 99]})
    frame.to_stata(path, write_index=False, value_labels={"x": {99: "refused"}})
    with pytest.raises(InputError, match="'refused' is not a number"):
        read_study(path, Roles("t", "y"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_column([1.5, 2.5, "high", 4]), "row 4: 'high' is not a number"),
        (with_column(["pending"] * 9 + [1.5, 2.5]), "'pending' is not a number"),
        (with_column([f"{kg} kg" for kg in range(60, 80)]), "'60 kg' is not a plain number"),
        (with_column([1, 2, "10²"]), "'10²' is not a number"),
        (with_column([1.5, '"2,5"', 3.5]), "decimal mark"),
        (with_column(["1,234", "2,500"], delimiter=";"), "--decimal"),
        (with_column(["01/02/2020", "03/04/2020"]), "day or month first"),
        (with_column(["13/02/60", "14/04/61"]), "two-digit year"),
        (with_column(["2020-01-01", "2020-01-02", "soon"]), "'soon' is not a date"),
        (with_column(["2020-01-01", "2020-02-31"]), "'2020-02-31' is not a date"),
        (with_column(["a", "b,c"]), "Row 3 has 5 cells"),
        (with_column(["a", '"b', "c", "d"]), "quotation mark"),
        (with_column([1, 2], name="age"), "2 columns are named 'age'"),
        (with_column([1, 2, 3] * 4, name="site_id"), "may be an identifier"),
        (with_column(range(10_000, 70_000, 997)), "may be an identifier"),
        (CLEAN + "Total,-0.75,1203.5,,\n", "Row 5 looks like a summary"),
        (CLEAN.replace("t,y", "t,yy"), "Did you mean 'yy'"),
        ("t,y,x\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_ambiguity_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_settle_ambiguity(read):
    def x(values, options=None, delimiter=",", **roles):
        return read(with_column(values, delimiter=delimiter), options, **roles).data.x.tolist()

    assert x(["1,234", "2,500"], ReadOptions(decimal=","), ";") == [1.234, 2.5]
    assert x(["1,234", "2,500"], ReadOptions(decimal="."), ";") == [1234, 2500]
    assert x(["01/02/20"], ReadOptions(date_format="%d/%m/%y")) == [pd.Timestamp("2020-02-01")]
    assert x([1, 2, "3+"], categorical=["x"]) == ["1", "2", "3+"]
    gaps = x([1.5, "high", "-999.0"], ReadOptions(missing=["High", "-999"]))
    np.testing.assert_equal(gaps, [1.5, np.nan, np.nan])
    with pytest.raises(InputError, match="date format '%Q' cannot be used"):
        x(["01/02/20"], ReadOptions(date_format="%Q"))
    with pytest.raises(InputError, match="--encoding"):
        read(CLEAN, encoding="cp1252")
    assert_expected(read(CLEAN, ReadOptions(encoding="cp1252"), encoding="cp1252"))


def test_labels_that_resemble_gaps_are_kept(read):
    assert read(with_column(["None", "some", "None"])).data.x.tolist() == ["None", "some", "None"]
    assert read(with_column(["+", "-"])).data.x.tolist() == ["+", "-"]


def test_guesses_are_announced(read):
    with pytest.warns(CausalWarning, match="'north' as 'North'"):
        assert read(with_column(["North", "north", "North", "North.", "South"])).data.x.nunique() == 2
    with pytest.warns(CausalWarning, match="--missing=-999"):
        read(with_column([20, 30, -999]))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patientID", [7, "a9", 31]),
        ("Unnamed: 0", [1, 2, 3]),
        ("who", [f"P{i}" for i in range(30)]),
        ("k", range(100, 130)),
    ],
)
def test_identifiers_are_set_aside_unless_kept(read, name, values):
    with pytest.warns(CausalWarning, match="identifier"):
        study = read(with_column(values, name))
    assert study.covariates == ["age"]
    assert study.data[study.identifiers[0]].tolist() == list(map(str, values))
    if name == "k":
        assert read(with_column(values, name), keep=["k"]).covariates == ["age", "k"]


def test_unused_columns_are_not_checked(read):
    text = with_column([1, 2, "oops"])
    assert read(text, exclude=["x"]).left_out == {"x": "excluded"}
    assert read(text, covariates=["AGE"]).left_out == {"x": "not chosen"}
    with pytest.raises(InputError, match="two roles"):
        read(text, covariates=["y"])


def test_new_rows_take_the_fitted_types_and_spellings(tmp_path):
    columns = [Column("age", 0), Column("site", 1, "category", ("01", "North")), Column("z", 2)]
    path = tmp_path / "new.csv"
    path.write_text("z;SITE;id;age\n;NORTH;007;41,5\n;01;008;50\n")
    covariates, identifiers = read_new_rows(path, columns)
    assert covariates.dropna(axis=1).to_dict("list") == {"age": [41.5, 50], "site": ["North", "01"]}
    assert identifiers.id.tolist() == ["007", "008"]
    path.write_text("age,site,z\n40,North,True\n41,North,False\n42,North,\n")
    np.testing.assert_array_equal(read_new_rows(path, columns)[0].z, [1, 0, np.nan])
    path.write_text("age,site,z\nold,North,1\n")
    with pytest.raises(InputError, match="'old' is not a number"):
        read_new_rows(path, columns)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.floats(-90, 90), min_size=1, max_size=8), st.sampled_from(".,"))
def test_numbers_survive_exactly(tmp_path_factory, values, decimal):
    path = tmp_path_factory.mktemp("numbers") / "study.csv"
    values = [0.5, *values]
    path.write_text(with_column([repr(value).replace(".", decimal) for value in values], delimiter=";"))
    assert read_study(path, Roles("t", "y")).data.x.tolist() == values


def test_formulas_are_written_as_text():
    frame = pd.DataFrame({"=name": ["=1+1", "@a", "-5", "-a", None], "effect": -1.5})
    names, effects = zip(*csv.reader(csv_bytes(frame).decode().splitlines()), strict=True)
    assert names == ("'=name", "'=1+1", "'@a", "-5", "'-a", "")
    assert effects == ("effect", *["-1.5"] * 5)
