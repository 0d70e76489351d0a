import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
    "negative in brackets": CLEAN.replace("-2.25", "(2.25)"),
    "trailing minus": CLEAN.replace("-2.25", "2.25-"),
    "currency": CLEAN.replace("1200.5", "$1200.5").replace(",3,", ",$3,"),
    "repeated header": CLEAN + CLEAN.splitlines()[0],
    "day first": CLEAN.replace("2020-01-13", "13/01/2020")
    .replace("2020-02-01", "1/2/2020")
    .replace("2020-03-04", "04.03.2020"),
    **{
        f"gap {word}": CLEAN.replace(",,", f",{word},") for word in ["NA", "n/a", "NULL", ".", "?", "#DIV/0!"]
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
        (with_column(range(1, 41), name="day"), "may be an identifier"),
        (with_column([f"2019w{week}" for week in range(1, 41)]), "such as '2019w1' in row 2"),
        (with_column([f"town {chr(97 + i % 25)}" for i in range(40)]), "may be an identifier"),
        (with_column([364, " -   ", 617]), "row 3: '-' could be a zero or a gap"),
        (with_column(["$364", "$ -", "$617"]), "--zero x"),
        (with_column(['"1,3"', 2, '"2,3"']), "list of choices"),
        (with_column(["1,3", 2, "2,3"], delimiter=";").replace(";31;", ";31.5;"), "--categorical x"),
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


@pytest.mark.parametrize(
    ("spelled", "meant"),
    [
        ("01APR2018:00:58:35", "2018-04-01 00:58:35"),
        ("01apr2018", "2018-04-01"),
        *((month, "2019-08-01") for month in ["2019-08", "2019m8", "08/2019", "Aug 2019", "AUG2019"]),
        ("2019Q3", "2019-07-01"),
    ],
)
def test_dates_as_programs_export_them(read, spelled, meant):
    assert read(with_column([spelled] * 2)).data.x.tolist() == [pd.Timestamp(meant)] * 2


def test_a_dash_among_numbers_is_what_the_user_says(read):
    text = with_column(["$5", "$ -", "$7"])
    assert read(text, ReadOptions(zero=["x"])).data.x.tolist() == [5, 0, 7]
    np.testing.assert_equal(read(text, ReadOptions(missing=["x=-"])).data.x.tolist(), [5, np.nan, 7])


def test_missing_can_name_a_column(read):
    text = "t,y,age,seen\n0,77,60,2020-01-05\n1,2,77,1900-01-01 00:00\n0,3,80,2020-01-07\n1,4,65,2020-01-08\n"
    data = read(text, ReadOptions(missing=["Y=77", "seen=1900-01-01"])).data
    assert data.isna().sum().to_dict() == {"t": 0, "y": 1, "age": 0, "seen": 1}
    with pytest.warns(CausalWarning, match="'age': 77 was read as a gap in 1 "):
        assert read(text, ReadOptions(missing=["77", "1900-01-01"])).data.age.isna().sum() == 1
    with pytest.raises(InputError, match="no column 'agee'"):
        read(text, ReadOptions(missing=["agee=77"]))
    assert read(with_column([6, "<=5", 7]), ReadOptions(missing=["<=5"])).data.x.count() == 2


def test_zeros_with_rounding_noise_are_zeros(read):
    assert read(with_column([16.0**-65, 1, 0.9999999999999999, 2.5])).data.x.tolist() == [0, 1, 1, 2.5]
    assert read(with_column([1e-20, 3e-20])).data.x.tolist() == [1e-20, 3e-20]


def test_further_header_rows_are_skipped_but_not_answers(read):
    header, body = with_column(range(6)).split("\n", 1)
    with pytest.warns(CausalWarning, match="Row [23] was read as a further header"):
        study = read(f"{header}\nDid you attend?,Score,Your age,Visits\n-,points,years,\n{body}")
    assert study.data.y.tolist() == list(range(6))
    assert len(read(f"{header}\nNA,NA,NA,NA\n{body}").data) == 7
    with pytest.raises(InputError, match="'refused' is not a number"):
        read(f"{header}\n1,refused,unknown,\n{body}")


DESIGN = "arm,months,died,village,w,p,age\n" + "".join(
    f"{'abc'[i % 3]},{i + 0.5},{1 + i % 2},{i % 4:02},{1 + i % 5},0.{3 + i % 2},{30 + i % 7}\n"
    for i in range(12)
)


def test_role_columns_are_typed_and_are_not_covariates(tmp_path):
    path = tmp_path / "study.csv"
    path.write_text(DESIGN)
    roles = Roles(
        "arm", "months", event="DIED", clusters="village", weights="w", probability="p", control="a"
    )
    with pytest.raises(InputError, match=r"'died' has the values '1', '2'. Say which .* --event-value"):
        read_study(path, roles)
    study = read_study(path, replace(roles, event_value="2", id=["village"]))
    assert (study.covariates, study.event, study.control, study.event_value) == (["age"], "died", "a", "2")
    assert study.data.iloc[1].tolist() == ["b", 1.5, 1, "01", 2, 0.4, 31]
    assert read_study(path, Roles("arm", "months", exposure="w", probability=0.5)).probability == 0.5
    with pytest.raises(InputError, match="with '3' among them"):
        read_study(path, replace(roles, event_value="3"))
    with pytest.raises(InputError, match="'w' is given two roles"):
        read_study(path, replace(roles, covariates=["w"]))


def test_only_the_rows_used_are_judged(read):
    text = "t,y,age,late,id\n0,1,30,,a\n1,2,31,,b\n1,4,35,,c\n,,32,5,a\n"
    with pytest.warns(CausalWarning) as notes:
        assert read(text, id=["id"]).left_out == {"late": "empty", "id": "identifier"}
    assert ["empty" in str(note.message) for note in notes] == [True]
    with pytest.warns(CausalWarning, match="'id' is repeated in 1 of the rows"):
        read(text.replace(",,32", "0,3,32"), id=["id"])


def test_too_many_columns_are_refused_from_the_header(read):
    with pytest.raises(InputError, match="6,000 covariates; the limit is 2,000"):
        read("t,y," + ",".join(f"x{i}" for i in range(6000)) + "\nnot a row\n")


def test_stray_values_stop_with_a_remedy_that_works(read):
    scores = [77 if row in (4, 9, 50) else row % 11 for row in range(200)]
    text = with_column(scores, "pain score")
    with pytest.raises(
        InputError, match=r"'pain score', row 6: 77 lies .*0 to 10.* --missing 'pain score=77'"
    ):
        read(text)
    assert read(text, ReadOptions(missing=["pain score=77"])).data["pain score"].max() == 10
    assert read(text, keep=["pain score"]).data["pain score"].max() == 77
    days = pd.date_range("2020-01-01", periods=99).strftime("%Y-%m-%d").tolist()
    with pytest.raises(InputError, match="--missing x=1900-01-01"):
        read(with_column(["1900-01-01", *days]))


def test_repeated_rows_stop_unless_clusters_allow_for_them(read):
    header, body = with_column([f"p{row}" for row in range(60)], "id").split("\n", 1)
    with pytest.raises(InputError, match=r"Row 62 repeats row 2.* 60 of 120"):
        read(f"{header}\n{body}\n{body}", id=["id"])
    assert len(read(f"{header}\n{body}\n{body}", clusters="id").data) == 120
    header, *rows = with_column(range(200)).split("\n")
    with pytest.warns(CausalWarning, match="12 of 212 rows repeat"):
        read("\n".join([header, *rows, *rows[:12]]), keep=["x"])


def test_labels_that_resemble_gaps_are_kept(read):
    assert read(with_column(["None", "some", "None"])).data.x.tolist() == ["None", "some", "None"]
    assert read(with_column(["+", "-"])).data.x.tolist() == ["+", "-"]


def test_guesses_are_announced(read):
    with pytest.warns(CausalWarning, match="'north' as 'North'"):
        assert read(with_column(["North"] * 5 + ["north", "North.", "South"])).data.x.nunique() == 2
    with pytest.warns(CausalWarning, match="read rare labels"):
        assert read(with_column(["Tiny", "tiny", "South"])).data.x.nunique() == 2


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patientID", [7, "a9", 31]),
        ("Unnamed: 0", [1, 2, 3]),
        ("who", [f"P{i}" for i in range(30)]),
        ("Subject", range(100, 130)),
        ("contact", [f"a{i}b@example.org" for i in range(30)]),
    ],
)
def test_identifiers_are_set_aside_and_copied_only_on_request(read, name, values):
    with pytest.warns(CausalWarning, match="identifier"):
        study = read(with_column(values, name))
    assert (list(study.data), study.identifiers) == (["t", "y", "age"], [])
    study = read(with_column(values, name), id=[name])
    assert study.data[study.identifiers[0]].tolist() == list(map(str, values))
    if name == "Subject":
        assert read(with_column(values, name), keep=[name]).covariates == ["age", name]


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
    assert read_new_rows(path, columns)[1].shape == (2, 0)
    covariates, identifiers = read_new_rows(path, columns, ["id"])
    assert covariates.dropna(axis=1).to_dict("list") == {"age": [41.5, 50], "site": ["North", "01"]}
    assert identifiers.id.tolist() == ["007", "008"]
    path.write_text("age,site,z\n40,North,True\n41,North,False\n42,North,\n")
    np.testing.assert_array_equal(read_new_rows(path, columns)[0].z, [1, 0, np.nan])
    path.write_text("age,site,z\nold,North,1\n")
    with pytest.raises(InputError, match="'old' is not a number"):
        read_new_rows(path, columns)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    st.lists(st.floats(-90, 90).filter(lambda x: abs(x - round(x)) > 1e-12), min_size=1, max_size=8),
    st.sampled_from(".,"),
)
def test_numbers_survive_exactly(tmp_path_factory, values, decimal):
    path = tmp_path_factory.mktemp("numbers") / "study.csv"
    values = [0.5, *values]
    path.write_text(with_column([repr(value).replace(".", decimal) for value in values], delimiter=";"))
    assert read_study(path, Roles("t", "y", keep=["x"])).data.x.tolist() == values


def test_formulas_are_written_as_text():
    frame = pd.DataFrame({"=name": ["=1+1", "@a", "-5", "-a", None], "effect": -1.5})
    names, effects = zip(*csv.reader(csv_bytes(frame).decode().splitlines()), strict=True)
    assert names == ("'=name", "'=1+1", "'@a", "-5", "'-a", "")
    assert effects == ("effect", *["-1.5"] * 5)
